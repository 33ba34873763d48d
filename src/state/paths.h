/* STORE.entryfs, the directory of state beside a store: what is in it, and who may use it. */
#pragma once

#include "base/error.h"

#include <sys/stat.h>

/* Added to the store's name. Temporary files beside the store have it too, and more after it. */
#define STATE_SUFFIX ".entryfs"
/* The database's logs and its damaged copies have names that start with this too. */
#define STATE_DATABASE_NAME "state.db"
#define STATE_BACKUPS_NAME "backups"

enum state_file {
    STATE_FILE_DATABASE,
    STATE_FILE_LOCK,
    STATE_FILE_BACKUPS,    /* a directory of snapshots */
    STATE_FILE_SIDE_FILES, /* a directory of the mount's files that are not entries */
    STATE_FILE_SOCKET,
    STATE_FILE_GITIGNORE,
    STATE_FILE_ATTACHMENTS, /* a directory, once there are any: see attachments.h */
    STATE_FILE_RECOVERED, /* empty; its time is that of the store file that `recover` wrote last */
    STATE_FILE_MOVING,    /* temporary: an entry on its way to becoming a side file */
};

/* These two return a string to free, or null without memory. */

/* The directory for the file that `store_path` resolves to. */
char *state_path_of(const char *store_path);
char *state_file_path(const char *state_path, enum state_file file);
const char *state_file_name(enum state_file file);

/* Returns 1 if it made the directory, and 0 if that was there. */
int state_make_directory(const char *state_path, const struct stat *store, struct error *error);
/* Fills the directory with what it lacks, private and (under root) the store owner's. */
int state_prepare(const char *state_path, const struct stat *store, struct error *error);
/* Takes the lock of the one process that commits, and returns it. ERROR_BUSY if it is taken. */
int state_lock(const char *state_path, struct error *error);
/* Fills in that ERROR_BUSY. */
int state_error_busy(struct error *error);
/* Under root, gives a file of the state to the store's owner, who may be the next to mount it. */
void state_hand_over(const char *path, const struct stat *store);
/* Makes such a file durably, by way of `temporary`. Returns a negative errno; -EEXIST if taken. */
int state_save_new(struct text bytes, const char *path, const char *temporary,
                   const struct stat *store);

/* For the change log, so a failure is ignored. `rebuilt` is about to become the store file. */
void state_note_recovered(const char *state_path, const struct stat *rebuilt);
/* Whether the store file is still that one. */
bool state_is_recovered(const char *state_path, const char *store_path);
