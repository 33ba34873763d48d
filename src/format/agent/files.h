/* The paths in a coding agent's store, and the few files that its owner keeps around it. */
#pragma once

#include "format/directory/directory.h"

/* As the shell matches: a * stops at a slash. */
bool path_matches(const char *path, const char *pattern);
/* The file's name, up to its last dot. */
struct text path_stem(const char *path);

/* Returns 0 to go on. Anything else ends the visit, and is its result. */
typedef int path_visitor(void *context, const char *path);

/* Visits what matches a shell pattern below `directory`. What cannot be listed is passed over. */
int files_below(const char *directory, const char *pattern, path_visitor *visit, void *context,
                struct error *error);
/* The same from the directory that holds `root`, which is the owner's own. */
int files_beside(const char *root, const char *pattern, path_visitor *visit, void *context,
                 struct error *error);
void files_name_beside(const char *root, const char *pattern, const struct text_sink *paths);

/* For a path or a sentence. Past twice PATH_MAX, it is cut off. */
void sink_printf(const struct text_sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
