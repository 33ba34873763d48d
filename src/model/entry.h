/* One version of one entry, as the store file spells it. Immutable once it has a name. */
#pragma once

#include "base/blob.h"
#include "base/error.h"
#include "json/layout.h"

#define ENTRY_SIZE_MAX ((size_t)256 << 20)

struct entry;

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

size_t entry_size(const struct entry *entry);
/* Its file's name. Null until it is named. */
const char *entry_name(const struct entry *entry);
/* Whether that is not the name that its content alone would give it. */
bool entry_is_aliased(const struct entry *entry);
/* What precedes it in the store file. Null where that is its collection's usual separator. */
struct blob *entry_gap(const struct entry *entry);

/* For whoever makes an entry, before sharing it. */

/* `natural` is the name that its content alone would give it. False without memory. */
bool entry_set_name(struct entry *entry, const char *name, const char *natural);
/* Takes a reference of its own. */
void entry_set_gap(struct entry *entry, struct blob *gap);
/* Spares computing a digest that is known. */
void entry_set_digest(struct entry *entry, uint64_t digest);

/* A value as its file reads: indented, in UTF-8, with a final newline. */
void view_render(struct buffer *out, struct text value);
size_t entry_view_size(struct entry *entry);
