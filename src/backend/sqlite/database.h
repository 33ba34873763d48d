/*
 * A connection to an owner's database. It changes no setting that outlasts it, such as the journal
 * mode. A lock that it cannot get in time is ERROR_BUSY.
 *
 * Closing any descriptor of a file drops the process's locks on it. So while a connection is open,
 * nothing else in the process may open the database, or its -shm file.
 */
#pragma once

#include "base/time.h"
#include "format/database.h"

#include <sqlite3.h>

/* How long to wait for a lock: for a command, and where the store will soon try again. */
#define DATABASE_PATIENCE (5 * SECOND)
#define DATABASE_BRIEF_PATIENCE (250 * MILLISECOND)

enum database_access {
    DATABASE_SHARED,    /* with its owner; for writing, if the file allows that */
    DATABASE_READ_ONLY, /* likewise, but without writing */
    DATABASE_FROZEN,    /* a file that nobody changes; no lock and no log is used */
    DATABASE_SCRATCH,   /* a file of our own, which is removed if anything fails */
};

/* backend/sqlite/tables.c has one of each for each table. */
enum query {
    QUERY_LIST_ALL,
    QUERY_LIST_SLICE,
    QUERY_FETCH_BY_KEY,
    QUERY_FETCH_BY_ID,
    QUERY_INSERT,
    QUERY_UPDATE,
    QUERY_DELETE,
    QUERY_COUNT,
};

struct database {
    const char *path; /* borrowed */
    sqlite3 *connection;
    int directory;               /* see state/sqlite_open.h */
    const struct format *format; /* after database_detect */
    sqlite3_stmt *queries[2][QUERY_COUNT];
};

#define DATABASE_NONE ((struct database){.directory = -1})

/* Whether the file begins like a database. This opens it. */
bool database_is_at(const char *path);
/* Close it even after a failure. */
int database_open(struct database *database, const char *path, enum database_access access,
                  struct error *error);
/* Rolls back what is not committed, and leaves DATABASE_NONE. */
void database_close(struct database *database);
void database_set_patience(const struct database *database, int64_t patience);

/* Explains the connection's last failure, as "cannot ACTION: ...". */
int database_fail(const struct database *database, const char *action, struct error *error);
/* The first value of a query's first row. */
int database_ask(const struct database *database, const char *sql, int64_t *answer,
                 struct error *error);
/* For CLEANUP. */
void statement_finalize(sqlite3_stmt **statement);

/* Start from {0}. Releasing one that is not committed rolls it back. */
struct transaction {
    const struct database *database;
};

int transaction_begin(struct transaction *transaction, const struct database *database, bool writes,
                      struct error *error);
int transaction_commit(struct transaction *transaction, struct error *error);
void transaction_release(struct transaction *transaction);

/* From the file's header, which is read without a lock. All zero if it cannot be read. */
struct database_header {
    bool has_log;            /* it is in WAL mode, where readers never hold up a writer */
    uint32_t change_counter; /* rises with each commit, unless `has_log` */
};

struct database_header database_header(const struct database *database);
/* Moves the log into the database and empties it. ERROR_BUSY while another program uses it. */
int database_empty_log(const struct database *database, struct error *error);
/* Rebuilds the file without its free pages, which keeps writers out meanwhile. Empties the log. */
int database_vacuum(const struct database *database, struct error *error);
