/* What state.db remembers of a store that cannot be opened. Reading it writes nothing. */
#pragma once

#include "model/naming.h"
#include "state/state_db.h"

/* Start from {0}. */
struct state_reader {
    struct state_db *db; /* null if there is none, or it cannot be read */
    const struct format *format;
    bool format_is_chosen;
    char *id_key;
    char *collection;
    char *places;
    bool is_numbered;
    struct aliases aliases;
    int64_t written;    /* when state.db last changed */
    bool is_damaged;    /* so anything here may be missing */
    struct error fault; /* any other failure to read it so far, which may pass */
};

/* A missing database remembers nothing. */
void state_reader_open(struct state_reader *reader, const char *state_path);
void state_reader_release(struct state_reader *reader);

enum remembered_as {
    REMEMBERED_LISTED,  /* the entry was last seen with `digest` */
    REMEMBERED_TRASHED, /* it was deleted, with `digest` */
    REMEMBERED_QUEUED,  /* a change from `base_digest` to `digest` waits; 0 stands for no entry */
};

struct remembered {
    enum remembered_as type;
    struct entry_key key;
    const char *natural; /* the name that its content would give it */
    uint64_t digest;
    uint64_t base_digest;
};

typedef void remembered_visitor(void *context, const struct remembered *remembered);

/* Visits each type oldest first. */
void state_reader_visit(struct state_reader *reader, remembered_visitor *visit, void *context);
/* A kept version with this digest, or the latest for 0. Null if there is none that is whole. */
struct entry *state_reader_read(struct state_reader *reader, struct entry_key key, uint64_t digest);
