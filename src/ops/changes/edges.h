/* What a revision leaves dangling in a graph (format/graph.h). */
#pragma once

#include "ops/changes/revision.h"

/* Adds a problem for each edge that stays, though the revision takes away a node at its end. */
int revision_check_edges(struct revision *revision, struct error *error);
