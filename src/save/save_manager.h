/*
 * Where files become changes to the store: drafts, and replacing, removing and renaming entries the
 * way real programs do it. One thread at a time.
 *
 * Everything returns a negative errno, and ERROR_INVALID for a refusal, whose text and reason are
 * kept in the store. A caller's ticket is raised to that of any change that the store file still
 * lacks.
 */
#pragma once

#include "store/lookup.h"
#include "store/store.h"

struct save_manager;
struct draft;

struct caller {
    pid_t process; /* a thread group; 0 if unknown */
    uint64_t sequence;
};

struct save_manager_listener {
    /* A name has come or gone, though nobody asked to create or remove it. */
    void (*name_changed)(void *context, struct entry_key key);
    void *context;
};

/* Null without memory. */
struct save_manager *save_manager_new(struct store *store, struct save_manager_listener listener);
/* All drafts must be closed. */
void save_manager_free(struct save_manager *saves);

/* As store_find and store_visit, but a file that is being created shows too, as an empty one. */
bool save_manager_find(struct save_manager *saves, struct entry_key key, struct file *file);
void save_manager_visit(struct save_manager *saves, const char *directory, file_visitor *visit,
                        void *context);
bool save_manager_has_draft(const struct save_manager *saves, struct entry_key key);
void save_manager_visit_drafts(const struct save_manager *saves,
                               void (*visit)(void *context, struct entry_key key, pid_t opener,
                                             size_t size),
                               void *context);

/* Saves a whole text at once, as when a file is renamed onto an entry. */
int save_manager_replace(struct save_manager *saves, struct caller *caller, struct entry_key key,
                         struct text text, const struct attributes *attributes);
/* Instead of that, for a text that is too large to read. */
void save_manager_refuse_oversize(struct save_manager *saves, struct caller *caller,
                                  struct entry_key key);
/* With `expects_replacement`, the store file keeps the entry for a moment. */
int save_manager_remove(struct save_manager *saves, struct caller *caller, struct entry_key key,
                        bool expects_replacement);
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

/*
 * ---- A draft is one writer's private copy of a file. ----
 *
 * It follows its file through a rename. Whatever else replaces the file meanwhile, the last save
 * wins. If another process removes the file, saving fails with -ENOENT.
 */

/* `fresh` is for a file that does not exist yet; null makes that -ENOENT. */
int draft_open(struct save_manager *saves, const struct caller *caller, struct entry_key key,
               const struct attributes *fresh, bool truncates, struct draft **draft);
struct text draft_text(const struct draft *draft);
struct attributes draft_attributes(const struct draft *draft);
struct entry_key draft_key(const struct draft *draft);

#define DRAFT_APPEND SIZE_MAX
/* Refuses as soon as what was written from the start can no longer become an entry. */
int draft_write(struct draft *draft, size_t offset, struct text bytes);
int draft_truncate(struct draft *draft, size_t size);
int draft_set_attributes(struct draft *draft, const struct attribute_change *change);
/* Saves, if the caller is the opener. Another process's flush neither saves nor fails. */
int draft_flush(struct draft *draft, struct caller *caller);
/* Saves, whoever asks. */
int draft_sync(struct draft *draft, struct caller *caller);
/* Saves what is unsaved, or else records the refusal, and frees the draft. */
void draft_close(struct draft *draft);
