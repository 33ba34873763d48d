/*
 * An open store: its entries as files, the durable queue of changes to them, and the committer that
 * writes those into the store file.
 *
 *     store_open, [store_start], any calls from any threads, store_close
 *
 * Without store_start nothing happens in the background, and store_sync does the committing.
 */
#pragma once

#include "model/image.h"

#include <sys/types.h>

struct store;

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
    bool create;                 /* a missing store: in `format`, else the native one */
    const struct format *format; /* null to detect it */
    const char *id_key;
    unsigned backups;
    /* Receives syslog priorities and printable lines, from any thread. May be null. */
    void (*log)(void *context, int priority, const char *line);
    void *log_context;
};

/* Fails with -EWOULDBLOCK while another process has the store open for writing. */
int store_open(const struct store_options *options, struct store **store, struct error *error);
/* Commits nothing: call store_sync first. Accepts null, and nulls the variable. */
void store_close(struct store **store);
/* "STORE.entryfs", beside the file that `path` resolves to. To free; null without memory. */
char *store_state_path(const char *path);

/* A file's place in the mount. */
struct entry_key {
    const char *directory;
    const char *name;
};

/*
 * Told of changes that did not come through store_save and its kin: once for each file, then once
 * with a null name for its collection. It may call any function here that does not wait.
 */
struct store_listener {
    void (*changed)(void *context, struct entry_key key);
    void *context;
};

/* Starts the thread that commits, and that watches for outside changes. */
int store_start(struct store *store, const struct store_listener *listener, struct error *error);
/* Ends that thread. The listener is not called after this. */
void store_stop(struct store *store);

/* ---- Reading. None of this waits for the disk. ---- */

/* Fixed for as long as the store is open. */
struct store_info {
    const char *path;       /* resolved */
    const char *given_path; /* absolute, but perhaps a symbolic link */
    const char *state_path;
    const char *id_key;
    const struct format *format;
    bool is_new; /* opening created the file */
    bool is_writable;
    const char *read_only_reason; /* null unless writing was wanted */
    const char *notice;           /* what opening had to set aside, or null */
    mode_t mode;                  /* the store file's, when it was opened */
    uid_t user;
    gid_t group;
    int64_t modified;
};

const struct store_info *store_info(const struct store *store);

struct store_status {
    size_t queued;
    uint64_t file_size;
    uint64_t commits;
    uint64_t bytes_written;
    struct error fault; /* why the store file is not being read or written; code 0 if it is */
};

void store_status(struct store *store, struct store_status *status);

struct attributes {
    mode_t mode; /* permission bits only */
    uid_t user;
    gid_t group;
    int64_t modified;
    int64_t changed;
};

/* One version of an entry's file. It holds references: end with file_release. */
struct file {
    struct entry *entry;   /* null for a placeholder, and for held text with no valid version */
    struct blob *verbatim; /* what the file reads as, where that is not the entry's view */
    bool is_unmerged;      /* `verbatim` has conflict markers, and is not in the store */
    uint64_t serial;       /* changes when the content does; 0 for no file */
    struct attributes attributes;
};

void file_release(struct file *file);
struct file file_copy(const struct file *file);
size_t file_size(const struct file *file);
void file_render(const struct file *file, struct buffer *out);

/* False if there is no such file. */
bool store_find(struct store *store, struct entry_key key, struct file *file);
bool store_is_trashed(struct store *store, struct entry_key key);
/* Someone has opened the file, so that saving over it is no conflict. */
void store_mark_seen(struct store *store, struct entry_key key);
/* False if there is no such collection. `margin` is image_margin. Both may be null. */
bool store_describe(struct store *store, const char *directory, struct identity *identity,
                    unsigned *margin);

/* Visitors run under the store's lock, and must not call into it. The file's times are not set. */
typedef void file_visitor(void *context, struct entry_key key, const struct file *file);
/* Visits a collection's files in the store's order; with a null `directory`, every one's. */
void store_visit(struct store *store, const char *directory, file_visitor *visit, void *context);

/* Null if the collection has none. Drop the reference. */
struct entry *store_last_entry(struct store *store, const char *directory);

/* The store as it reads now, queued changes included. Null without memory. */
struct image *store_image(struct store *store);
/* The store as the file was last read or written. Drop the reference. */
struct image *store_file_image(struct store *store);
/* Changes whenever store_image would. */
uint64_t store_generation(struct store *store);

/* ---- Writing. A change is durable on return; its ticket tells when the file has it too. ---- */

struct save {
    struct entry_key key;
    struct text value; /* a valid entry; missing to leave the store's version, or none, as it is */
    struct text verbatim; /* what the file is to read as; missing for the entry's view */
    bool is_unmerged;
    struct attributes attributes;
    struct entry_key from; /* if named: a file that this one takes over from, in the same step */
    uint64_t from_serial;  /* if not 0: that file's when it was read; a later version is kept */
};

/* `*ticket` is 0 if the store file need not change. */
int store_save(struct store *store, const struct save *save, uint64_t *sequence,
               struct error *error);
/* With `linger`, commits keep the entry for a moment, in case a replacement follows. */
int store_remove(struct store *store, struct entry_key key, bool linger, uint64_t *sequence,
                 struct error *error);
int store_set_attributes(struct store *store, struct entry_key key,
                         const struct attributes *attributes, struct error *error);

/* Whether the store is small enough for a save to wait for its commit. */
bool store_is_small(struct store *store);
/* Waits for the commit of a ticket, but not past `deadline`, nor while commits keep failing. */
int store_wait(struct store *store, uint64_t sequence, int64_t deadline, struct error *error);
/* Waits until the store file holds everything, or says why it cannot. */
int store_sync(struct store *store, struct error *error);

/* Takes in any outside change now, unless a commit is doing so. A failure shows in the status. */
void store_refresh(struct store *store);

/* A change to the whole store, in one commit. */
struct rewrite {
    /*
     * Makes the new store from the present one. It may be called again if the owner gets in
     * between, and must not call the functions here that wait. Leaving `*next` null changes
     * nothing.
     */
    int (*edit)(void *context, const struct image *present, struct image **next,
                struct error *error);
    void *context;
    bool skips_snapshot;
    bool skips_bookkeeping; /* the envelope stays as `edit` left it */
    bool skips_versions;    /* what goes is neither deleted nor history: it is gone, or elsewhere */
};

int store_rewrite(struct store *store, const struct rewrite *rewrite, struct error *error);
/* Loads another file as a version of this store, with the names that this store would give. */
int store_load_like(struct store *store, const char *path, struct image **image,
                    struct error *error);
