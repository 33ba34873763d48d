/*
 * Turns what programs do to files into changes to the store: replacing, removing and renaming
 * entries here, and writing to them in draft.h. It has no lock: use it from one thread at a time.
 * While a change is in slow work (base/lock/slow.h), another thread may find files and note reads.
 *
 * Functions return 0 or a negative errno. ERROR_INVALID is a refusal: the text cannot be an entry,
 * and is kept with the reason (store/rejected.h).
 */
#pragma once

#include "save/codec.h"
#include "store/lookup.h"

struct edge_index;
struct save_manager;

struct caller {
    pid_t process;     /* a thread group; 0 if unknown */
    uint64_t sequence; /* raised by each change to its number for store_wait */
    pid_t thread;      /* 0 if unknown */
};

/* A save that has been journalled. */
struct saved {
    struct entry_key key;
    const char *from;          /* the name in that directory whose place it takes, or null */
    const struct codec *codec; /* null if it only follows from the save of another entry */
    pid_t process;
    bool is_by_shell;
};

struct save_manager_listener {
    /* A file appeared or disappeared, though the caller did not ask to create or remove it. */
    void (*name_changed)(void *context, struct entry_key key);
    void *context;
    void (*saved)(void *context, const struct saved *saved); /* may be null */
};

/* Null without memory. */
struct save_manager *save_manager_new(struct store *store, struct save_manager_listener listener);
/* All drafts must be closed. */
void save_manager_free(struct save_manager *saves);
/* What pages know of a graph's edges. Whoever shows pages must keep it up to date. */
struct edge_index *save_manager_edges(struct save_manager *saves);

/* As store_find and store_visit, but a file that is being created shows too, as an empty one. */
bool save_manager_find(struct save_manager *saves, struct entry_key key, struct file *file);
/* The file as a codec shows it. -ENOENT or -ENOMEM. */
int save_manager_find_as(struct save_manager *saves, const struct codec *codec,
                         struct entry_key key, struct file *file);
void save_manager_visit(struct save_manager *saves, const char *directory, file_visitor *visit,
                        void *context);
bool save_manager_has_draft(const struct save_manager *saves, struct entry_key key);
typedef void draft_visitor(void *context, struct entry_key key, pid_t opener, size_t size);
void save_manager_visit_drafts(const struct save_manager *saves, draft_visitor *visit,
                               void *context);

/* Saves a whole text at once, as when a file is renamed onto an entry. */
int save_manager_replace(struct save_manager *saves, struct caller *caller,
                         const struct codec *codec, struct entry_key key, struct text text,
                         const struct attributes *attributes);
/* The same for a text that was written as `renamed`, which has since been renamed to `key`. */
int save_manager_replace_renamed(struct save_manager *saves, struct caller *caller,
                                 const struct codec *codec, struct entry_key key, struct text text,
                                 const struct attributes *attributes, struct entry *renamed);
/* Records the refusal of a text that is too large to read and pass to save_manager_replace. */
void save_manager_refuse_oversize(struct save_manager *saves, struct caller *caller,
                                  const struct codec *codec, struct entry_key key);
/* With `expects_replacement` the delete is deferred: the store file keeps the entry briefly. */
int save_manager_remove(struct save_manager *saves, struct caller *caller, struct entry_key key,
                        bool expects_replacement);
/* Saves the newest draft of the file that has unsaved text, if there is one. */
int save_manager_sync(struct save_manager *saves, struct caller *caller, struct entry_key key);
int save_manager_rename(struct save_manager *saves, struct caller *caller, struct entry_key from,
                        struct entry_key to);

enum attribute {
    ATTRIBUTE_MODE = 1 << 0,
    ATTRIBUTE_USER = 1 << 1,
    ATTRIBUTE_GROUP = 1 << 2,
    ATTRIBUTE_MODIFIED = 1 << 3,
};

struct attribute_change {
    unsigned which;
    struct attributes values;
};

void attributes_change(struct attributes *attributes, const struct attribute_change *change);
int save_manager_set_attributes(struct save_manager *saves, struct entry_key key,
                                const struct attribute_change *change);

/* Whether the name only leads to an entry that has got another; see former_names.h. */
bool save_manager_is_former_name(const struct save_manager *saves, struct entry_key key);
void save_manager_forget_former_name(struct save_manager *saves, struct entry_key key);
