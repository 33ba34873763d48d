/*
 * A codec says how an entry reads as a file, and how a saved file changes the entry. Drafts and the
 * filesystem's nodes know a file's syntax only through this. Each directory of entries has one.
 *
 *     reading:  size, render
 *     saving:   begin_check, check_prefix after each write and once more on the whole text, apply
 *
 * CODEC_JSON shows a whole entry. CODEC_MARKDOWN shows a part, so it has `patch` and no `apply`.
 */
#pragma once

#include "base/lock/slow.h"
#include "save/markdown/page.h"
#include "store/store.h"
#include "json/layout_part.h"
#include "json/scanner.h"

struct caller;
struct save_manager;
struct submission;

enum prefix_status {
    PREFIX_OPEN,     /* nothing can be said until more has been written */
    PREFIX_COMPLETE, /* no later byte can change its meaning, so it can be validated at once */
    PREFIX_UNMERGED, /* JSON with git's conflict markers: the file keeps it, the entry stays */
    PREFIX_INVALID,  /* no text that starts like this can be saved */
};

/* How far a growing text has been checked, so that each byte is read once. Copy it freely. */
struct prefix_check {
    enum prefix_status status;
    size_t checked;
    struct json_scanner json; /* for CODEC_JSON */
    struct page_check page;   /* for CODEC_MARKDOWN */
};

/* The size of a file that cannot be rendered now. */
#define CODEC_SIZE_UNKNOWN SIZE_MAX

/* Whether measuring or rendering it is slow work. */
static inline bool file_is_slow(const struct file *file)
{
    return !entry_is_loaded(file->entry) || entry_size(file->entry) > SLOW_TEXT_SIZE;
}

/* Where the rendering of one version of a file can be taken up again. {0} is its start. */
struct bookmark {
    uint32_t offset;        /* in the file */
    struct json_place json; /* for CODEC_JSON */
};

struct codec {
    const char *suffix; /* of its files' names, with the dot */
    /* Adds the text of a file, which may have no entry. Failure shows in `out->failed`. */
    void (*render)(struct store *store, struct entry_key key, const struct file *file,
                   struct buffer *out);
    /* Optional. What `render` would add, if the file holds just that already; else null. */
    struct blob *(*rendered)(const struct file *file);
    /*
     * Optional. Adds a small part of what `render` would add, and moves the bookmark past it. False
     * if that would be slow work, or on failure.
     */
    bool (*render_next)(const struct file *file, size_t whole_size, struct bookmark *bookmark,
                        struct buffer *out);
    /* Exactly what `render` would add. Asked once for each version that is looked up. */
    size_t (*size)(struct store *store, struct entry_key key, const struct file *file);

    struct prefix_check (*begin_check)(struct store *store, struct entry_key key);
    /* `text` begins with that of the last call. Sets `error` only with PREFIX_INVALID. */
    enum prefix_status (*check_prefix)(struct prefix_check *check, struct text text,
                                       struct error *error);
    /*
     * Applies a saved text, which `check` has seen to its end, to `base`: the entry that it
     * replaces, or missing. `*document` becomes the text of the entry's JSON file, and points into
     * `text` or `scratch`. Fails with ERROR_INVALID, the reason and its line and column.
     */
    int (*apply)(const struct prefix_check *check, struct text base, struct text text,
                 struct buffer *scratch, struct text *document, struct error *error);

    /* The rest is optional. */

    /* Makes the whole save, with the functions of save/submit.h. It may choose another key. */
    int (*patch)(struct save_manager *saves, struct caller *caller,
                 const struct submission *submission, struct error *error);
    /* Turns the store's file into the version that this codec renders. False without memory. */
    bool (*gather)(struct save_manager *saves, struct entry_key key, struct file *file);
    /* Whether such a version holds other entries too, and so is no base for a JSON file. */
    bool (*shows_others)(struct store *store, struct entry_key key);
    /* Adds the file's path in the mount, if that is not the key. */
    void (*locate)(struct store *store, struct entry_key key, struct buffer *path);
};

extern const struct codec CODEC_JSON, CODEC_MARKDOWN;
