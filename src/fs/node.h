/* Nodes, which stand for the kernel's inodes, and handles, which stand for its open files. */
#pragma once

#include "fs/listing.h"
#include "fs/request.h"
#include "fs/stub.h"

/* A cache timeout in seconds. The kernel is told when something cached for this long changes. */
#define CACHE_LONG 86400.0

/* What `render` and node_content return if the node came to show another version meanwhile. */
#define RENDER_OUTDATED 1

/* The kernel knows a node by its address, or by the stub that it began as. */
struct node {
    const char *name; /* a shared name (model/shared_name.h); first, for `children` */
    const struct node_class *class;
    struct node *parent;
    struct stub *stub;     /* that it began as, or null */
    struct node *previous; /* in the list of all nodes */
    struct node *next;
    uint64_t references; /* from the kernel's lookups, children, handles and ESTALE retries */
    unsigned handles : 31;
    bool is_rendering : 1; /* some thread is making `content` */
    int fd; /* O_PATH, in STORE.entryfs/files, or -1. For a side node, use side_path_fd. */
    ino_t inode;
    ino_t lock_id;            /* `inode`, or that of the entry that the open file was renamed to */
    struct name_map children; /* the current node for each name, except those of side files */
    union {
        struct {
            struct file file;
            struct draft *draft; /* while it is open for writing */
            unsigned writers;
            pid_t opener;             /* of the draft */
            uint32_t size;            /* of `file` as it is rendered; 0 while that is not known */
            struct bookmark bookmark; /* of a large `file`, near the end of the last read */
            uint16_t time_shift;      /* nanoseconds added to its mtime: see version_select */
            bool is_refreshed : 1;    /* a version node that has been moved on for a lock holder */
            bool is_mixed : 1;        /* and whose handles may have different versions */
            bool is_expired : 1; /* its name leads to a later version: see notify_file_changed */
            bool was_opened : 1;
            bool was_pushed : 1;    /* its text has been put in the kernel's cache unasked */
            bool is_taken_over : 1; /* it was a version node, until a writer had to use it */
        } entry;
        struct {
            struct open_rename *open_rename;
            bool is_indexed; /* it is in fs->side_nodes */
        } side;
        struct {
            size_t index; /* in VIEWS */
            size_t depth;
            struct view_stat stat;
            uint64_t generation; /* of the store, when a file's node was made */
        } view;
        struct {
            struct fs *fs;
            struct name_table *names;
            bool tells_watchers; /* of the change that the name table is taking in */
            bool has_new_names;  /* and that has changed the listing */
        } pages;
        struct stubs stubs; /* if its class has `has_stubs` */
    };
    struct buffer *content; /* what `render` gave, while the file is being read; or null */
};

/* An open file or directory. */
struct handle {
    struct node *node;
    struct handle *previous; /* in the list of all handles */
    struct handle *next;
    int fd;              /* of a side file, or -1 */
    pid_t opener;        /* the process that opened a side file for writing */
    pid_t thread;        /* that opened it; 0 if unknown */
    struct file version; /* what it reads, if its node is refreshed */
    bool writes;
    bool appends;
    struct listing listing;
};

/* The result of a lookup. The node may have no reference yet: see node_new. */
struct found {
    struct node *node;
    double timeout; /* how long the kernel may cache the name */
};

struct setattr_args {
    const struct stat *values;
    int which;             /* FUSE_SET_ATTR_* */
    struct handle *handle; /* null when the file is given by name */
};

/*
 * What one class of node does. Operations return 0 or a negative errno. `stat` is required, and for
 * a directory `remove`. A request for a missing one is refused, or succeeds if there is nothing to
 * do.
 */
struct node_class {
    bool is_side; /* it stands for a real file or directory in STORE.entryfs/files */

    /* Also sets how long the kernel may cache the attributes. */
    int (*stat)(struct fs *fs, struct node *node, struct stat *status, double *timeout);
    int (*set)(struct request *request, struct node *node, const struct setattr_args *args);
    /* For entries' files: the part of `set` that changes the size. */
    int (*truncate)(struct request *request, struct node *node, size_t size);
    /* Releases what the class keeps in the node. */
    void (*release)(struct fs *fs, struct node *node);
    int (*readlink)(struct fs *fs, struct node *node, struct buffer *target);

    int (*open)(struct request *request, struct handle *handle, struct fuse_file_info *info);
    /* Adds the whole content of a file that is read from memory. May be slow work. */
    int (*render)(struct fs *fs, struct node *node, struct buffer *out);
    /* For other files. Sends the reply itself on success. `handle` is null if fs->skips_opens. */
    int (*read)(struct request *request, struct node *node, struct handle *handle, size_t size,
                off_t offset);
    int (*write)(struct request *request, struct handle *handle, struct text bytes, off_t offset);
    int (*flush)(struct request *request, struct handle *handle);
    int (*sync)(struct request *request, struct handle *handle, bool data_only);
    void (*close)(struct fs *fs, struct handle *handle);

    /* Saves what was written through a handle, because a lock is about to pass on. */
    int (*save)(struct fs *fs, struct caller *caller, struct handle *handle);
    /*
     * Makes a handle read the present text, because `holder` is getting a lock. Returns 1 if the
     * kernel has to drop what it caches of the node.
     */
    int (*refresh)(struct fs *fs, struct handle *handle, pid_t holder);
    /* Called before `stat` and `render`, with the request's handle or null. */
    void (*select)(const struct request *request, struct node *node, const struct handle *handle);

    int (*link)(struct fs *fs, struct node *node, struct node *directory, const char *name);

    /* For directories. directory.c adds the side files, and looks up and removes entries' files. */
    bool caches_listing; /* the kernel may keep it, and is told when it changes */
    bool lists_nodes;    /* its entries' sizes cost little, so a listing gives them (readdir.h) */
    bool has_stubs;      /* its files are JSON, so those that it lists can do with stubs */
    bool is_computed;    /* it takes no subdirectory, and no entry can be moved into it */
    int (*lookup)(struct fs *fs, struct node *directory, const char *name, struct found *found);
    int (*list)(struct fs *fs, struct node *directory, struct listing *listing);
    /* `flags` are those of unlinkat. */
    int (*remove)(struct fs *fs, struct node *directory, const char *name, int flags);
    /*
     * The entry that a link leads to, or -ENOENT. A file that is renamed onto it saves that entry.
     */
    int (*follow)(struct fs *fs, struct node *directory, const char *name,
                  struct view_target *target);
    /* Called when a file has been created and opened in it. */
    int (*created)(struct fs *fs, struct node *file);
    /* For one with no real directory: whether it gets a scratch directory for side files. */
    bool (*takes_side_files)(const struct node *directory);

    /* For a directory of entries' files, all three: how they read, and how they are named. */
    const struct codec *codec;
    bool (*is_entry_name)(const char *name); /* asked only about names with the codec's suffix */
    struct entry_key (*entry_key)(const struct node *directory, const char *name);

    /* Optional, for one in which a file's name is not its key. */

    /* False for a name that leads to an entry which is listed under another. */
    bool (*is_listed)(const struct node *directory, const char *name);
    /* Called before a request that makes or removes this name. */
    void (*claim)(struct request *request, struct node *directory, const char *name);
    /* Renames an entry's file to a name that is, or would be, an entry's. */
    int (*rename)(struct request *request, struct node *directory, const char *from,
                  const char *to);
};

/* With no reference yet: give it one, or call node_drop with a count of 0. Null without memory. */
struct node *node_new(struct fs *fs, const struct node_class *class, struct node *parent,
                      const char *name);
/* Makes it the current node for its name. Without memory, the next lookup makes another. */
void node_attach(struct node *node);
void node_detach(struct node *node);
/* The current node for a name, or null. `parent` may be null. */
struct node *node_child(const struct node *parent, const char *name);
/* The id of the current node or stub for a name, or 0. `parent` may be null. */
fuse_ino_t node_child_id(const struct fs *fs, const struct node *parent, const char *name);
/* Renames a node that is not attached. False without memory. */
bool node_move(struct fs *fs, struct node *node, struct node *parent, const char *name);
/* Drops references, and frees the node if none is left. */
void node_drop(struct fs *fs, struct node *node, uint64_t count);
/* The same, for the id of a node or a stub. */
void node_forget(struct fs *fs, fuse_ino_t id, uint64_t count);
/* Null for a stub that is asleep. The one that a request is about has been woken. */
struct node *node_of(const struct fs *fs, fuse_ino_t id);
fuse_ino_t node_id(const struct fs *fs, const struct node *node);
/* The inode number of anything but a side file. It depends only on the path. */
ino_t node_inode_for(const struct node *parent, const char *name);
/* Renders the file if need be, which may be slow work. The text is valid until the next call. */
int node_content(struct fs *fs, struct node *node, struct text *content);
void node_drop_content(struct node *node);
void nodes_free(struct fs *fs);

/* Null without memory. */
struct handle *handle_new(struct fs *fs, struct node *node);
void handle_free(struct fs *fs, struct handle *handle);
/* The kernel knows a handle by its address too. Null for 0. */
struct handle *handle_of_id(uint64_t id);

struct stat stat_of(ino_t inode, mode_t type, size_t size, const struct attributes *attributes);
/* Attributes with the store file's owner, and a mode that lets the same users read. */
struct stat stat_plain(const struct fs *fs, const struct node *node, mode_t type, size_t size,
                       int64_t time);
