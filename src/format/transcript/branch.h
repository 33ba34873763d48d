/* Following one branch of a chat that is stored as a tree. */
#pragma once

#include "format/transcript/turns.h"

/*
 * `nodes` is an object of nodes by id, each with its parent's id at `parent_path`. Calls `add` for
 * each from the root down to `current`; if that is no node's id, down to the last leaf. A missing
 * parent or a cycle ends the way up. False, with nothing added, if there are no nodes.
 */
bool branch_add(struct turns *turns, struct text nodes, struct text current,
                const char *parent_path, void (*add)(struct turns *turns, struct text node));
