/*
 * What the files of fs/ share.
 *
 * One thread takes the kernel's requests and handles each under `lock`, which guards everything
 * here. It never waits for a commit or for the kernel: the couriers do that.
 */
#pragma once

#include "base/map.h"
#include "base/time.h"
#include "base/work_queue.h"
#include "fs/fs.h"
#include "fs/listing.h"
#include "model/file.h"
#include "save/save_manager.h"

#include <fuse_lowlevel.h>

/* Seconds. What the kernel may cache for this long, it is told to drop when it changes. */
#define CACHE_LONG 86400.0

enum {
    CONTENTS_KEPT = 8
};

struct node_class;

/* An inode of the kernel's. Its address is its id. */
struct node {
    const struct node_class *class;
    struct node *parent;
    char *name;
    struct node *previous; /* among all nodes */
    struct node *next;
    uint64_t references; /* the kernel's lookups, children, handles and claims */
    unsigned handles;
    int fd; /* O_PATH, in STORE.entryfs/files, or -1. A side node's comes from side_path_fd. */
    ino_t inode;
    struct map children; /* the present node for each name, but for side files */
    union {
        struct {
            struct file file;
            struct draft *draft;
            unsigned writers;
        } entry;
        struct {
            struct open_rename *open_rename;
            bool is_indexed;
        } side;
        struct {
            size_t index;
            size_t depth;
            struct view_stat stat;
            uint64_t generation;
        } view;
    };
    struct buffer content; /* of a file that is read from memory, while that goes on */
};

/* An open file or directory. */
struct handle {
    struct node *node;
    struct handle *previous; /* among all handles */
    struct handle *next;
    int fd;
    pid_t opener; /* of a side file, for writing */
    bool writes;
    bool appends;
    struct listing listing;
};

struct view_state {
    struct view_context context;
    int64_t used;
};

struct fs {
    struct store *store;
    const struct store_info *info;
    struct fs_options options;
    struct fuse_session *session;
    bool is_mounted;
    struct work_queue brief_waits; /* replies once a commit is through, or has taken too long */
    struct work_queue full_waits;  /* the same with no deadline, which must not hold those up */
    struct work_queue notifier;    /* tells the kernel what to drop */

    pthread_mutex_t lock;
    struct save_manager *saves;
    struct node *root;
    struct node *nodes;
    struct handle *handles;
    struct map side_nodes;  /* by inode */
    struct node **fd_nodes; /* the side nodes that side_trim_path_fds has to look at */
    size_t fd_node_count;
    size_t fd_node_capacity;
    struct map removed_collections; /* the collections that rmdir has taken away, by name */
    struct estale_retry *retries;
    struct view_state *views;
    bool has_caches;                      /* some view may hold one */
    struct node *contents[CONTENTS_KEPT]; /* those whose content is loaded, though not open */
    bool skips_opens;                     /* the kernel does not tell of opens and closes */
    struct buffer touch_paths;            /* paths for the next toucher, each ending in NUL */
    bool is_touch_queued;
    pid_t touch_process;
    bool is_serving;
};

/* One request. */
struct request {
    struct fs *fs;
    fuse_req_t fuse;
    pid_t thread;
    uid_t user;
    gid_t group;
    struct caller caller; /* use request_caller */
};

struct setattr_args {
    const struct stat *values;
    int which; /* FUSE_SET_ATTR_* */
    struct handle *handle;
};

/* What a kind of node does. Hooks return a negative errno; a missing one refuses. */
struct node_class {
    /* Returns how long the answer may be cached, through `timeout`. */
    int (*stat)(struct fs *fs, struct node *node, struct stat *status, double *timeout);
    int (*set)(struct request *request, struct node *node, const struct setattr_args *args);
    /* Releases what the class keeps in the node. */
    void (*release)(struct fs *fs, struct node *node);
    int (*readlink)(struct fs *fs, struct node *node, struct buffer *target);

    int (*open)(struct request *request, struct handle *handle, struct fuse_file_info *info);
    /* For files that are read from memory. */
    int (*render)(struct fs *fs, struct node *node, struct buffer *out);
    /* For others. Replies by itself on success. `handle` is null when opens are unseen. */
    int (*read)(struct request *request, struct node *node, struct handle *handle, size_t size,
                off_t offset);
    int (*write)(struct handle *handle, struct text bytes, off_t offset);
    int (*flush)(struct request *request, struct handle *handle);
    int (*sync)(struct request *request, struct handle *handle, bool data_only);
    void (*close)(struct fs *fs, struct handle *handle);
};

extern const struct node_class CLASS_COLLECTION, CLASS_SIDE_DIRECTORY, CLASS_SIDE_FILE,
    CLASS_VERSION, CLASS_DRAFT, CLASS_VIEW;
extern const struct fuse_lowlevel_ops OPERATIONS;

/* A system call's result, with a failure as a negative errno. */
static inline int system_result(int result)
{
    return result < 0 ? -errno : result;
}

/* node.c */
/* With no reference yet: give it one, or call node_drop with a count of 0. Null without memory. */
struct node *node_new(struct fs *fs, const struct node_class *class, struct node *parent,
                      const char *name);
/* Makes it the present node for its name. Without memory, the next lookup makes another. */
void node_attach(struct node *node);
void node_detach(struct node *node);
struct node *node_child(const struct node *parent, const char *name);
bool node_move(struct fs *fs, struct node *node, struct node *parent, const char *name);
void node_drop(struct fs *fs, struct node *node, uint64_t count);
struct node *node_of(const struct fs *fs, fuse_ino_t id);
fuse_ino_t node_id(const struct fs *fs, const struct node *node);
/* The inode number of something that is not a side file. The same for a name, ever after. */
ino_t node_inode_for(const struct node *parent, const char *name);
/* Valid until the next call. */
int node_content(struct fs *fs, struct node *node, struct text *content);
struct handle *handle_new(struct fs *fs, struct node *node);
void handle_free(struct fs *fs, struct handle *handle);
void nodes_free(struct fs *fs);
/* Owned and readable like the store. */
struct stat stat_plain(const struct fs *fs, const struct node *node, mode_t type, size_t size,
                       int64_t time);

/* call.c */
struct request request_begin(fuse_req_t fuse);
struct caller *request_caller(struct request *request);
/* Whether the caller is a program that replaces a file by removing it first. */
bool request_replaces_by_removing(const struct request *request);
/* Replies with a result. Where a save waits for its commit, so does the reply to a change. */
void request_reply(struct request *request, int result);
/* Replies once the store file holds everything. */
void request_reply_synced(struct request *request);
/* Replies to a read. */
void request_reply_part(const struct request *request, struct text content, size_t size,
                        off_t offset);

/* claims.c: threads that were told ESTALE, and so will look a name up again and come back. */
enum retry_purpose {
    RETRY_READ,
    RETRY_WRITE,
    RETRY_RENAME,
};
/* False if it cannot be remembered, and so the call must be served as it is. */
bool estale_retry_expect(const struct request *request, struct node *directory, const char *name,
                         enum retry_purpose purpose);
/* Whether this thread has such a claim; estale_retry_take also ends it. */
bool estale_retry_take(const struct request *request, const struct node *directory,
                       const char *name, enum retry_purpose purpose);
/* Where this thread's claim to write keeps its private node; null if it has no such claim. */
struct node **estale_retry_node(const struct request *request, const struct node *directory,
                                const char *name);
/*
 * For a name that was not found. That may end the retry, or the kernel may ask once more and find
 * it, and then the retry must still not be refused.
 */
void estale_retry_shorten(const struct request *request, const struct node *directory,
                          const char *name);
bool estale_retry_is_pending(struct fs *fs, const struct node *directory, const char *name);
void estale_retries_free(struct fs *fs);

/* directory.c */
struct found {
    struct node *node;
    double timeout; /* for the name */
};
int directory_lookup(struct request *request, struct node *directory, const char *name,
                     struct found *found);
int directory_list(struct fs *fs, struct node *directory, struct listing *listing);
int root_open(struct fs *fs);
/* Whether a regular file of this name is an entry. */
bool directory_holds_entry(const struct node *directory, const char *name);
bool directory_holds_collection(const struct fs *fs, const struct node *directory,
                                const char *name);
void directory_touch(const struct node *directory);
int collection_remove(struct request *request, const char *name);
/* Ends what collection_remove did. */
void collection_restore(struct fs *fs, const char *name);

/* names.c */
/* Makes anything but a hard link. `target` is a symbolic link's. */
int name_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target);
/* The same for what is not an entry. Returns a regular file's fd. */
int name_make_side(struct request *request, struct node *directory, const char *name, mode_t mode,
                   const char *target);
int name_unlink(struct request *request, struct node *directory, const char *name);
int name_rmdir(struct request *request, struct node *directory, const char *name);

/* entry_file.c */
struct entry_key directory_entry_key(const struct node *directory, const char *name);
int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found);
/* The node of a file that opening it will create. */
int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node);
struct attribute_change attribute_change_of(const struct setattr_args *args);

/* side.c */
/* The descriptor of the directory that keeps a directory's side files. */
int side_directory(struct fs *fs, struct node *directory, bool creates);
int side_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found);
int side_list(struct fs *fs, struct node *directory, struct listing *listing);
/* Makes anything but a hard link. `target` is a symbolic link's. Returns a regular file's fd. */
int side_make(struct request *request, struct node *directory, const char *name, mode_t mode,
              const char *target);
int side_link(struct fs *fs, struct node *node, struct node *directory, const char *name);
int side_remove(struct fs *fs, struct node *directory, const char *name, int flags);
struct node *side_node_at(struct fs *fs, struct node *directory, const char *name);
/* Call before a name is removed or replaced, so that its node outlives it. */
int side_expect_removal(struct fs *fs, struct node *directory, const char *name);
/* For a collection: renames the side files that it would hide, from a time when it was not one. */
void side_move_shadowed(struct fs *fs, const struct node *collection);
/* For a virtual directory: removes the directory of its side files, if it has none left. */
void side_scratch_release(struct fs *fs, struct node *node);

/* side_node.c */
/* A name for a descriptor, for the calls that take no O_PATH one. It reaches that file alone. */
struct fd_path {
    char string[32];
};
struct fd_path fd_path_of(int fd);
/* Returns the node's `fd`, which lasts at least until the end of the request. */
int side_path_fd(struct fs *fs, struct node *node);
void side_close_path_fd(struct fs *fs, struct node *node);
/* Between requests: lets go of descriptors, if there are many. */
void side_trim_path_fds(struct fs *fs);
/* Opens the very file that a node stands for. */
int side_open(struct fs *fs, struct node *node, int flags);
int side_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout);
int side_set(struct request *request, struct node *node, const struct setattr_args *args);
void side_node_release(struct fs *fs, struct node *node);

/* promotion.c */
/* Saves a side file's content and attributes as an entry. */
int side_file_save(struct fs *fs, struct caller *caller, struct node *node, struct entry_key key);
/* After that: what is still written through its open descriptors goes to the entry too. */
int open_rename_begin(struct node *node, struct entry_key key);
void open_rename_note_write(const struct node *node);
/* These two are for a node that has a promotion. */
int open_rename_save(struct fs *fs, struct caller *caller, struct node *node);
int open_rename_set(struct fs *fs, const struct node *node, const struct setattr_args *args);

/* virtual.c */
/* -ENOENT if the root has no such virtual directory. */
int view_node_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found);
int view_node_list(struct fs *fs, struct node *directory, struct listing *listing);
bool view_name_is_reserved(const char *name);
const struct view *view_of(const struct node *node);
/* -ENOENT unless the name is a link of the view's, or was one when it was last followed. */
int view_node_follow(struct fs *fs, struct node *directory, const char *name,
                     struct view_target *target);
/* For a file just created and opened: if its name was such a link, it writes to that entry. */
int view_node_adopt(struct fs *fs, struct node *file);
int view_node_read(struct fs *fs, struct node *directory, const char *name, struct buffer *out);
int view_node_remove(struct fs *fs, struct node *directory, const char *name);
/* Frees the caches that were last used before `limit`. Returns whether any is left. */
bool views_release_caches(struct fs *fs, int64_t limit);

/* rename.c */
struct dir_name {
    struct node *directory;
    const char *name;
};
int rename_run(struct request *request, struct dir_name from, struct dir_name to, unsigned flags);

/* changes.c */
/* The store's listener; takes the lock. */
void notify_store_changed(void *context, struct entry_key key);
/* The desk's listener, and for other changes that the kernel did not see. Under the lock. */
void notify_entry_changed(void *context, struct entry_key key);
void notify_name_changed(struct fs *fs, struct node *directory, const char *name);
