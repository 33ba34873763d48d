/* One version of one entry, as the store file spells it. Immutable once it has a name. */
#pragma once

#include "base/blob.h"
#include "base/error.h"
#include "json/layout.h"

#include <stdatomic.h>

#define ENTRY_SIZE_MAX ((size_t)256 << 20)

struct entry {
    char *name;                 /* its file's name; owned */
    struct blob *gap;           /* what precedes it, where that is not its collection's separator */
    _Atomic uint64_t digest;    /* 0 until asked for */
    _Atomic uint32_t view_size; /* likewise */
    atomic_uint references;
    uint32_t size;
    bool is_aliased; /* the name is not the one that its content alone would give it */
    char text[];
};

/* Copies a valid value of at most ENTRY_SIZE_MAX bytes. Null without memory. */
struct entry *entry_new(struct text value);
/* An entry with the tokens of `value`, in the bytes of `old` (if any) or else in `layout`. */
int entry_splice(struct text old, struct text value, const struct json_layout *layout,
                 struct entry **entry, struct error *error);
int entry_too_large(struct error *error);

/* These accept null, which stands for "no entry", with no text and a digest of 0. */
struct entry *entry_ref(struct entry *entry);
void entry_drop(struct entry **entry);
void entry_assign(struct entry **variable, struct entry *entry);
struct text entry_text(const struct entry *entry);
uint64_t entry_digest(struct entry *entry);
bool entry_equal(struct entry *a, struct entry *b);

/* A value as its file reads: indented, in UTF-8, with a final newline. */
void view_render(struct buffer *out, struct text value);
size_t entry_view_size(struct entry *entry);
