/* What an open state.db is made of, and connecting it to its files. For the files of state/. */
#pragma once

#include "base/map.h"
#include "state/held_file.h"
#include "state/history/pending.h"
#include "state/state_db.h"

#include <sqlite3.h>

/* Enough of a file's status to tell that it has changed. All zero for a missing file. */
struct file_sighting {
    uint64_t inode;
    uint64_t size;
    int64_t changed;
};

struct statement {
    const char *sql;
    sqlite3_stmt *prepared;
};

struct connection {
    sqlite3 *database;
    struct map statements;
    struct held_file file; /* also bears the locks of state/sharing.h */
    struct held_file log;
    int directory; /* the way to a path that is too long for SQLite; else -1 */
    bool is_in_memory;
    bool is_lazy;
    bool must_restart_log;
    struct file_sighting sighted[2]; /* a reader's: the database and its log, when it connected */
    bool is_sighting_sure;           /* no later change could have left them looking the same */
};

/* Lets free pages be given back a few at a time. An existing database needs a VACUUM after it. */
#define SET_AUTO_VACUUM "PRAGMA auto_vacuum = INCREMENTAL;"

#define CONNECTION_NONE ((struct connection){.file.fd = -1, .log.fd = -1, .directory = -1})

struct state_db {
    char *path;
    char *log_path;
    bool writable;
    struct connection connection;
    bool in_transaction;
    struct error failure;
    struct state_db_guard guard;
    int log_pages;     /* a writer's: the length of the log */
    int waited_pages;  /* its length when a checkpoint last waited for readers in vain */
    bool follows;      /* a reader's: see state_db_follow */
    bool has_snapshot; /* it has connected for this transaction, and holds the readers' lock */
    /* A writer's: see state/history/upkeep.h. */
    struct pending pending;
    void (*history_grown)(void *context);
    void *history_context;
};

/* These record a failure in `db`. The first also checks the database, and upgrades its schema. */
void connection_open(struct state_db *db);
/* An empty database, in place of any that is connected. */
void connection_open_memory(struct state_db *db);
/* Unless it `checkpoints`, it leaves the files as they are. */
void connection_close(struct connection *connection, bool checkpoints);
/* A query's one number. Its statement is not cached, since the connection may yet be replaced. */
int64_t connection_number(struct state_db *db, const char *sql);
struct file_sighting file_sight(const char *path);
/* The file that asks the next opening to check the database, however large. Free it. */
char *damage_mark_path(const char *path);

/* Records the first failure. Returns whether all is still well. */
bool connection_check(struct state_db *db, int status);
void connection_run(struct state_db *db, const char *sql);
/* Returns the recorded failure's code, or 0, and forgets it. */
int connection_take_failure(struct state_db *db, struct error *error);
/* For a reader that follows: takes the readers' lock, and connects anew if the files changed. */
void connection_refresh(struct state_db *db);
