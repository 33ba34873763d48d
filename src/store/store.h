/*
 * An open store: its entries as files, the durable queue of changes to them, and the committer that
 * writes those into the store file. The headers beside this one have what can be done with it.
 *
 *     store_open, [store_start], any calls from any threads, store_close
 *
 * Without store_start nothing happens in the background, and store_sync does the committing.
 */
#pragma once

#include "base/log.h"
#include "model/file.h"
#include "model/image.h"

struct store;
struct backend_class;

enum store_access {
    STORE_READ,             /* writes nothing anywhere */
    STORE_WRITE,            /* fails if the store cannot be replaced */
    STORE_WRITE_IF_ALLOWED, /* falls back to reading: see store_info.read_only_reason */
};

enum {
    STORE_DEFAULT_BACKUPS = 10
};

struct store_options {
    const char *path;
    enum store_access access;
    bool create;                 /* a missing store: in `format`, else format_default() */
    const struct format *format; /* null to detect it */
    const char *id_key;
    const char *collection; /* a valid JSON Pointer to the one collection to show, or null */
    bool starts_numbering;  /* see model/numbering.h; it is remembered until it is stopped */
    bool stops_numbering;
    unsigned backups;
    bool never_merges; /* of two changes to one entry, one stands whole */
    struct logger logger;
    const struct backend_class *backend; /* null to choose by what lies at `path` */
    struct omissions *omissions; /* for check alone: see backend/file/sieve/sieve.h; or null */
};

/* Fails with ERROR_BUSY while another process has the store open for writing. */
int store_open(const struct store_options *options, struct store **store, struct error *error);
/* Commits nothing: call store_sync first. Accepts null, and nulls the variable. */
void store_close(struct store **store);

/*
 * Told of changes that did not come through store_save and its kin: once for each file, then once
 * with a null name for its collection. It may call any function of store/lookup.h.
 */
struct store_listener {
    void (*changed)(void *context, struct entry_key key);
    void *context;
    /* Optional. Texts have moved, and whoever holds an entry that is not settled should find it
     * again. */
    void (*unloaded)(void *context);
};

/* Starts the thread that commits, and that watches for outside changes. */
int store_start(struct store *store, const struct store_listener *listener, struct error *error);
/* Ends that thread. The listener is not called after this. */
void store_stop(struct store *store);

/* Fixed for as long as the store is open. */
struct store_info {
    const char *path;       /* resolved */
    const char *given_path; /* absolute, but perhaps a symbolic link */
    const char *typed_path; /* absolute, with the links among its directories too */
    const char *state_path;
    const char *id_key;
    const char *collection; /* as chosen now or earlier, or null */
    const char *places;     /* of keyed and nested collections, when it was opened; or null */
    const char *members;    /* likewise, the keys of other collections; see image_add_members */
    const struct format *format;
    bool is_numbered;
    bool is_renamed;    /* this opening has begun to number it */
    bool is_new;        /* opening created the file */
    bool starts_afresh; /* the file was there, but no state */
    bool is_writable;
    bool unloads; /* it is not one JSON text in memory, and its entries may be unloaded */
    const char *snapshot_suffix;  /* null for .json */
    const char *read_only_reason; /* null unless writing was wanted */
    const char *notice;           /* what opening had to set aside, or null */
    mode_t mode;                  /* the store file's, when it was opened */
    uid_t user;
    gid_t group;
    int64_t modified;
};

const struct store_info *store_info(const struct store *store);

/* What a file has until someone changes that: the store's user, group and mode, and `time`. */
struct attributes store_default_attributes(const struct store *store, int64_t time);

struct store_status {
    size_t queued;
    uint64_t file_size;
    uint64_t pending_size; /* of a half-written last line */
    uint64_t commits;
    uint64_t bytes_written;
    struct error fault; /* why the store file is not being read or written; code 0 if it is */
};

void store_status(struct store *store, struct store_status *status);
