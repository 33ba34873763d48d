/*
 * Gemini CLI keeps each project's files in a directory with a short name, the slug. A marker file
 * in it names the project. ../projects.json lists the slugs too, but the owner mends that list from
 * the markers, so entryfs only reads it.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Adds the project of the file at `path`. Adds nothing if it has no marker, as in old releases. */
void gemini_project_read(const char *root, const char *path, struct buffer *project);
/* Adds the project's slug, or the one that the owner would give it. */
int gemini_project_slug(const char *root, struct text project, struct buffer *slug,
                        struct error *error);
/* Writes the marker for the file at `path`, unless there is one. */
int gemini_project_mark(const char *root, const char *path, struct text project,
                        struct error *error);
