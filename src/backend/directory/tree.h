/* Walking a tree of files, and paths within one. Nothing here follows a symbolic link. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

/* Both return a negative errno to end the walk. A `path` is relative to the root. */
struct tree_visitor {
    /* Optional. Called before the directory is read; the root's path is "". */
    int (*directory)(void *context, const char *path);
    /* For all that is no directory. */
    int (*file)(void *context, const char *path, const struct stat *status);
    void *context;
};

/*
 * Visits `path` and all below it. It passes over what has gone or may not be read, hidden
 * directories, and the state of stores. Returns a negative errno.
 */
int tree_walk(const char *root, const char *path, const struct tree_visitor *visitor);
/* Removes `path` and all that a walk finds below it. Returns a negative errno. */
int tree_remove(const char *root, const char *path);
/* The same, but only the directories that hold no file. */
int tree_prune(const char *root, const char *path);

/* Whether a walk could come to this path: it is relative, and has no empty or dotted directory. */
bool tree_path_is_plain(struct text path);
/* Makes the missing directories above `path`, for the owner of `like`. -ENOTDIR at a link. */
int tree_make_parents(const char *root, const char *path, const struct stat *like, bool is_durable);
/* lstat, with -ENOENT also where a directory has become a file. */
int tree_stat(const char *root, const char *path, struct stat *status);
