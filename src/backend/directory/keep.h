/*
 * Keeping what the owner deletes, at no cost in space. The state has a hard link to each file that
 * is an entry, and to each file that belongs with one:
 *
 *     kept/PATH        while the store has the file
 *     archive/N/PATH   once the store has lost it. N is 1, unless that place was taken.
 *
 * The paths say everything, so the archive outlasts the loss of any other state.
 */
#pragma once

#include "backend/directory/directory_backend.h"

/* The highest N. */
unsigned archive_generations(const struct directory_backend *self);
/* Finds a free place in the archive, and makes its directories. Returns it, or a negative errno. */
int archive_make_room(const struct directory_backend *self, const char *path);

/* Links what is new, and archives what is gone. A failure goes to `keep_failure`. */
void keep_run(struct directory_backend *self);
/* Call before the file at `path` is replaced, moved or deleted on purpose, lest it be archived. */
int keep_release(struct directory_backend *self, const char *path);
/* Deletes a file of the archive. */
int archive_remove(struct directory_backend *self, unsigned place, const char *path);
/* Gives an archived file its name in the store again, with the present as its time. */
int archive_link_back(struct directory_backend *self, unsigned place, const char *from,
                      const char *to);

/* One conversation's companions, at the paths that a revision gives it. */
struct companion_move {
    unsigned place; /* where they are */
    const char *from;
    const struct summary *old;
    const char *to; /* in the store. Null deletes those that are in the archive and no entries. */
    const struct summary *wanted;
};

int companions_move(struct directory_backend *self, const struct companion_move *move);

/* The backend's `list_companions`: those in the store, and those in the archive. */
int directory_list_companions(struct backend *backend, const struct text_sink *paths,
                              struct error *error);
