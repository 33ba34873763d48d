/*
 * STORE.entryfs/attachments: the images and files that came with exports.
 *
 *     HASH.png              a file, named by the hash of its bytes as they came
 *     .labels/KEY/HASH.png  an empty file, which says that chats may mean that one by a label
 *
 * A label is the owner's id for a file, or else its name, and KEY is a hash of that. So no part of
 * a path comes from a zip. A file appears whole, and before its labels.
 *
 * Whoever changes anything here holds the store's commit lock. Readers need none. Functions that
 * return int give a negative errno.
 */
#pragma once

#include "base/buffer.h"
#include "model/name.h"

#include <sys/stat.h>

/* Where the mount shows them. */
#define ATTACHMENTS_DIRECTORY ".attachments"
#define ATTACHMENT_SIZE_MAX ((size_t)256 << 20)

/* The owner's id for the file at this path or URL, or TEXT_NONE. It points into `path`. */
struct text attachment_id(struct text path);
/* That id, or else the last component. */
struct text attachment_label(struct text path);
struct name attachment_key(struct text label);
/* The name to keep a file under. `path` can only choose among known extensions. */
struct name attachment_name(struct text bytes, const char *path);
/* True for the names and keys that these functions make. */
bool attachment_name_is_valid(const char *name);
bool attachment_is_text(struct text bytes);
/* To free; null without memory. */
char *attachment_path(const char *state_path, const char *name);

/* Start from {0}. */
struct attachment_names {
    struct name *items;
    size_t count;
    size_t capacity;
};

void attachment_names_release(struct attachment_names *names);
/* These two give a sorted list. */
int attachments_list(const char *state_path, struct attachment_names *names);
int attachments_list_keys(const char *state_path, struct attachment_names *keys);
/* The files that have a key. */
int attachments_list_of_key(const char *state_path, const char *key,
                            struct attachment_names *names);
/* The file that a chat means by this id or name. False if there is none, or it is unclear which. */
bool attachments_find(const char *state_path, struct text reference, struct name *name);
int attachments_read(const char *state_path, const char *name, struct buffer *out);

/* Adds or replaces a file. `owner` is the store's status. */
int attachments_write(const char *state_path, const char *name, struct text bytes,
                      const struct stat *owner);
/* Returns 1 if the file did not have that key. It is durable after attachments_sync. */
int attachments_add_key(const char *state_path, const char *name, const char *key,
                        const struct stat *owner);
int attachments_sync(const char *state_path);
/* Removes a key, and leaves its files. */
int attachments_remove_key(const char *state_path, const char *key);
/* Removes what an interrupted attachments_write has left. */
void attachments_tidy(const char *state_path);
