/*
 * One version of one entry, as its backend spells it. Reference-counted, and immutable once named.
 *
 * Its name, size, digest and time are known without its bytes. A backend may therefore leave the
 * bytes where they are, and hand out an unloaded entry. Whoever needs the text of an entry that may
 * be unloaded pins it first, and the bytes then stay in memory until the pin is dropped. A loaded
 * entry has its bytes on the heap, or borrows them from a mapped file.
 */
#pragma once

#include "base/blob.h"
#include "format/entry_type.h"
#include "json/layout.h"

#include <stdatomic.h>

#define ENTRY_SIZE_MAX ((size_t)256 << 20)

struct entry;
struct name_packer;

/* Copies a valid value of at most ENTRY_SIZE_MAX bytes. Null without memory. */
struct entry *entry_new(struct text value);
/* An entry with the tokens of `value`, in the bytes of `old` (if any) or else in `layout`. */
int entry_splice(struct text old, struct text value, const struct json_layout *layout,
                 struct entry **entry, struct error *error);
int entry_too_large(struct error *error);

/* Holds bytes that entries borrow. Any thread may drop the last reference. */
struct text_lender {
    atomic_size_t references;
    void (*free)(struct text_lender *lender);
};

void text_lender_drop(struct text_lender *lender);
/* A loaded entry's twin, which reads its text from `copy`. Null without memory. */
struct entry *entry_borrowing(const struct entry *entry, const char *copy,
                              struct text_lender *lender);
/* As entry_new, with the very text that `borrower` borrows. */
struct entry *entry_sharing(const struct entry *borrower);
/* Null unless it borrows its text. */
struct text_lender *entry_lender(const struct entry *entry);
/* False if a borrowed text no longer reads as it was written, because its disk has failed. */
bool entry_is_intact(const struct entry *entry);
/*
 * False if its text is on the heap, or it has been swapped for a twin. Whoever holds such an entry
 * for long should look for a twin that is settled, so that the space can be freed.
 */
bool entry_is_settled(const struct entry *entry);
void entry_unsettle(struct entry *entry);

/* What is known of an entry's log. Search fills in the last two: see ops/search/gram_filter.h. */
struct entry_index {
    uint64_t length;
    atomic_bool is_wanted;              /* a search has had to read the log */
    struct gram_filter *_Atomic filter; /* whoever holds the structure frees it, with free */
};

/* Where an unloaded entry's bytes are. The source must outlive the entry. */
struct entry_locator {
    /* Adds the bytes of that very version, from any thread, even after it has been replaced. */
    int (*read)(void *source, uint64_t position, struct buffer *out, struct error *error);
    void *source;
    uint64_t position;
    /* Optional. Called from any thread when the entry is freed, with the size of its text. */
    void (*release)(void *source, uint64_t position, size_t size);

    /* Optional, and only together: for an entry whose bulk is a log (see struct fields). */

    /* The entry with its log empty. It lasts as long as the entry. */
    struct text (*head)(void *source);
    /*
     * Whether `test` accepts any run of the log's items, which stand in it with space between them:
     * 1, 0 or a negative errno. It takes little memory, however long the log is.
     */
    int (*log_any)(void *source, bool (*test)(const void *context, struct text items),
                   const void *context);
    /*
     * Like log_any, but fails if what it has read is not that very version. Null if the log is too
     * long for an entry, so that the entry's text is only its head.
     */
    int (*log_any_exact)(void *source, bool (*test)(const void *context, struct text items),
                         const void *context);
    struct entry_index *index; /* lasts as long as the entry */
};

/*
 * A stand-in for a named entry, which takes no memory for the text. An aliased entry cannot have
 * one, nor an entry of a format with `bookkeep` or a type with `is_rebuilt`: their
 * texts are needed at moments when reading may not fail. Null without memory.
 */
struct entry *entry_unloaded(struct entry *entry, const struct entry_type *type,
                             struct entry_locator locator);

/* What a backend knows of an entry without having its text. */
struct entry_facts {
    size_t size;
    size_t view_size; /* as json_readable_size gives it */
    uint64_t digest;  /* not 0; it need only tell the backend's own versions apart */
    int64_t time;     /* TIME_NEVER if it does not say */
    int64_t updated;  /* likewise */
};

/* An unloaded entry whose text has never been in memory. Null without memory. */
struct entry *entry_described(const char *name, const struct entry_facts *facts,
                              struct entry_locator locator);
/* All zero for null, and for an entry that is loaded. */
struct entry_locator entry_locator_of(const struct entry *entry);
/* Swaps a reference to an unloaded entry for one to the same version with its text in memory. */
int entry_pin(struct entry **entry, struct error *error);
/* A new reference to the same version with its text in memory. Null for null, and on failure. */
struct entry *entry_pinned(struct entry *entry);
/* The same, but perhaps with its log empty, which spares reading it. Only for its text. */
struct entry *entry_pinned_head(struct entry *entry);

/* For whoever makes an entry, before sharing it. */

/* `natural` is the name that its content alone would give it. False without memory. */
bool entry_set_name(struct entry *entry, const char *name, const char *natural);
/* The same, for one of many. */
bool entry_set_packed_name(struct entry *entry, const char *name, const char *natural,
                           struct name_packer *packer);
/* Takes a reference of its own. */
void entry_set_gap(struct entry *entry, struct blob *gap);
/* Likewise. */
void entry_set_prefix(struct entry *entry, struct blob *prefix);
/* Spares computing a digest that is known. */
void entry_set_digest(struct entry *entry, uint64_t digest);

/* Its file's name, as in model/shared_name.h. Null until it is named. */
const char *entry_name(const struct entry *entry);
/* Whether that is not the name that its content alone would give it. */
bool entry_is_aliased(const struct entry *entry);
/* The size of what view_render makes of it. */
size_t entry_view_size(struct entry *entry);
/* When it says that it was made. Leaves `*time` alone, and is false, if it does not say. */
bool entry_time(const struct entry *entry, const struct entry_type *type, int64_t *time);
/* When it says that it last changed. Leaves `*time` alone, and is false, if it does not say. */
bool entry_updated(const struct entry *entry, const struct entry_type *type, int64_t *time);

/* The rest accept null, which stands for "no entry", with no text and a digest of 0. */

struct entry *entry_ref(struct entry *entry);
void entry_drop(struct entry **entry);
void entry_assign(struct entry **variable, struct entry *entry);
bool entry_is_loaded(const struct entry *entry);
/* The entry must be loaded or pinned. */
struct text entry_text(const struct entry *entry);
size_t entry_size(const struct entry *entry);
/* What precedes it in the store file. Null where that is its collection's usual separator. */
struct blob *entry_gap(const struct entry *entry);
/* Its key and the colon, as they stand in a keyed collection. Null in any other. */
struct blob *entry_prefix(const struct entry *entry);
/* json_digest: the same for the same tokens, however they are laid out or spelled. */
uint64_t entry_digest(struct entry *entry);
/* A hash that is much quicker to compute, but changes with any byte. */
uint64_t entry_bytes_hash(const struct entry *entry);
/* Whether they have the same tokens. */
bool entry_equal(struct entry *a, struct entry *b);
/* Whether their texts, and their prefixes, are the same to the byte. */
bool entry_same_bytes(const struct entry *a, const struct entry *b);

/* A value as its file reads: indented, in UTF-8, with a final newline. */
void view_render(struct buffer *out, struct text value);
