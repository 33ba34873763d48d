#include "model/entry.h"

#include "base/time.h"
#include "model/shared_name.h"
#include "json/splice.h"
#include "json/value.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

enum __attribute__((packed)) entry_form {
    FORM_OWN,      /* `text` is its text */
    FORM_BORROWED, /* `text` is a struct loan */
    FORM_UNLOADED, /* `text` is a struct absent_text */
};

struct entry {
    const char *name;           /* its file's name; shared */
    struct blob *gap;           /* what precedes it, where that is not its collection's separator */
    struct blob *prefix;        /* its key and the colon, in a keyed collection */
    _Atomic uint64_t digest;    /* 0 until asked for */
    _Atomic uint32_t view_size; /* likewise */
    atomic_uint references;
    uint32_t size;
    bool is_aliased;
    atomic_bool has_twin; /* in its place */
    enum entry_form form;
    char text[]; /* not aligned, so a structure is copied out of it */
};

struct loan {
    const char *data;
    struct text_lender *lender;
    uint64_t bytes_hash;
};

struct absent_text {
    struct entry_locator locator;
    uint64_t bytes_hash;
    int64_t time;    /* TIME_NEVER if it does not say */
    int64_t updated; /* likewise */
};

static struct absent_text absent_text_of(const struct entry *entry)
{
    struct absent_text absent;
    memcpy(&absent, entry->text, sizeof absent);
    return absent;
}

static struct loan loan_of(const struct entry *entry)
{
    struct loan loan;
    memcpy(&loan, entry->text, sizeof loan);
    return loan;
}

struct entry *entry_new(struct text value)
{
    struct entry *const entry = malloc(sizeof *entry + value.size);
    if (!entry)
        return NULL;
    *entry = (struct entry){.references = 1, .size = (uint32_t)value.size};
    memcpy(entry->text, value.data, value.size);
    return entry;
}

struct entry *entry_ref(struct entry *entry)
{
    if (entry)
        atomic_fetch_add(&entry->references, 1);
    return entry;
}

void entry_drop(struct entry **entry)
{
    struct entry *const dropped = TAKE(*entry);
    if (!dropped || atomic_fetch_sub(&dropped->references, 1) > 1)
        return;
    if (dropped->form == FORM_BORROWED)
        text_lender_drop(loan_of(dropped).lender);
    if (dropped->form == FORM_UNLOADED) {
        const struct entry_locator locator = absent_text_of(dropped).locator;
        if (locator.release)
            locator.release(locator.source, locator.position, dropped->size);
    }
    blob_drop(&dropped->gap);
    blob_drop(&dropped->prefix);
    shared_name_drop(&dropped->name);
    free(dropped);
}

void entry_assign(struct entry **variable, struct entry *entry)
{
    entry_ref(entry);
    entry_drop(variable);
    *variable = entry;
}

/* Another form of the same version, with `content` in place of its text. */
static struct entry *entry_twin(const struct entry *entry, enum entry_form form,
                                struct text content)
{
    struct entry *const twin = entry_new(content);
    if (!twin)
        return NULL;
    twin->name = shared_name_ref(entry->name);
    twin->gap = blob_ref(entry->gap);
    twin->prefix = blob_ref(entry->prefix);
    twin->digest = entry->digest;
    twin->view_size = entry->view_size;
    twin->size = entry->size;
    twin->is_aliased = entry->is_aliased;
    twin->form = form;
    return twin;
}

void text_lender_drop(struct text_lender *lender)
{
    if (atomic_fetch_sub(&lender->references, 1) == 1)
        lender->free(lender);
}

static struct entry *borrower_new(const struct entry *like, struct loan loan)
{
    struct entry *const entry =
        entry_twin(like, FORM_BORROWED, (struct text){(const char *)&loan, sizeof loan});
    if (entry)
        atomic_fetch_add(&loan.lender->references, 1);
    return entry;
}

struct entry *entry_borrowing(const struct entry *entry, const char *copy,
                              struct text_lender *lender)
{
    assert(entry_is_loaded(entry));
    return borrower_new(entry, (struct loan){copy, lender, entry_bytes_hash(entry)});
}

struct entry *entry_sharing(const struct entry *borrower)
{
    assert(borrower->form == FORM_BORROWED);
    return borrower_new(&(struct entry){.size = borrower->size}, loan_of(borrower));
}

struct text_lender *entry_lender(const struct entry *entry)
{
    return entry->form == FORM_BORROWED ? loan_of(entry).lender : NULL;
}

bool entry_is_intact(const struct entry *entry)
{
    return entry->form != FORM_BORROWED ||
           text_hash(entry_text(entry)) == loan_of(entry).bytes_hash;
}

bool entry_is_settled(const struct entry *entry)
{
    return !entry || (entry->form != FORM_OWN && !entry->has_twin);
}

void entry_unsettle(struct entry *entry)
{
    entry->has_twin = true;
}

struct entry *entry_unloaded(struct entry *entry, const struct entry_type *type,
                             struct entry_locator locator)
{
    assert(entry->name && !entry->is_aliased && !type->is_rebuilt);
    struct absent_text absent = {locator, text_hash(entry_text(entry)), TIME_NEVER, TIME_NEVER};
    entry_time(entry, type, &absent.time);
    entry_updated(entry, type, &absent.updated);
    /* Both are kept once computed, and cannot be computed later. */
    entry_digest(entry);
    entry_view_size(entry);
    return entry_twin(entry, FORM_UNLOADED, (struct text){(const char *)&absent, sizeof absent});
}

struct entry *entry_described(const char *name, const struct entry_facts *facts,
                              struct entry_locator locator)
{
    const struct absent_text absent = {locator, facts->digest, facts->time, facts->updated};
    CLEANUP(entry_drop)
    struct entry *entry = entry_new((struct text){(const char *)&absent, sizeof absent});
    if (!entry || !entry_set_name(entry, name, name))
        return NULL;
    entry->digest = facts->digest;
    entry->view_size =
        (uint32_t)(facts->view_size < ENTRY_SIZE_MAX ? facts->view_size : facts->size) + 1;
    entry->size = (uint32_t)facts->size;
    entry->form = FORM_UNLOADED;
    return TAKE(entry);
}

struct entry_locator entry_locator_of(const struct entry *entry)
{
    return entry_is_loaded(entry) ? (struct entry_locator){0} : absent_text_of(entry).locator;
}

int entry_pin(struct entry **entry, struct error *error)
{
    if (entry_is_loaded(*entry))
        return 0;
    const struct entry_locator locator = absent_text_of(*entry).locator;
    CLEANUP(buffer_release) struct buffer text = {0};
    if (locator.read(locator.source, locator.position, &text, error) < 0)
        return error->code;
    assert(text.failed || text.size == (*entry)->size);
    struct entry *const pinned =
        text.failed ? NULL : entry_twin(*entry, FORM_OWN, buffer_text(&text));
    if (!pinned)
        return error_no_memory(error);
    entry_drop(entry);
    *entry = pinned;
    return 0;
}

struct entry *entry_pinned(struct entry *entry)
{
    struct entry *pinned = entry_ref(entry);
    struct error error;
    if (entry_pin(&pinned, &error) < 0)
        entry_drop(&pinned);
    return pinned;
}

struct entry *entry_pinned_head(struct entry *entry)
{
    const struct entry_locator locator = entry_locator_of(entry);
    return locator.head ? entry_new(locator.head(locator.source)) : entry_pinned(entry);
}

bool entry_is_loaded(const struct entry *entry)
{
    return !entry || entry->form != FORM_UNLOADED;
}

struct text entry_text(const struct entry *entry)
{
    assert(entry_is_loaded(entry));
    if (!entry)
        return TEXT_NONE;
    return (struct text){entry->form == FORM_BORROWED ? loan_of(entry).data : entry->text,
                         entry->size};
}

bool entry_time(const struct entry *entry, const struct entry_type *type, int64_t *time)
{
    if (entry_is_loaded(entry))
        return entry_type_time(type, entry_text(entry), time);
    const int64_t made = absent_text_of(entry).time;
    if (made != TIME_NEVER)
        *time = made;
    return made != TIME_NEVER;
}

bool entry_updated(const struct entry *entry, const struct entry_type *type, int64_t *time)
{
    if (entry_is_loaded(entry))
        return entry_type_updated(type, entry_text(entry), time);
    const int64_t updated = absent_text_of(entry).updated;
    if (updated != TIME_NEVER)
        *time = updated;
    return updated != TIME_NEVER;
}

uint64_t entry_bytes_hash(const struct entry *entry)
{
    if (entry && entry->form == FORM_BORROWED)
        return loan_of(entry).bytes_hash;
    return entry_is_loaded(entry) ? text_hash(entry_text(entry)) : absent_text_of(entry).bytes_hash;
}

size_t entry_size(const struct entry *entry)
{
    return entry ? entry->size : 0;
}

const char *entry_name(const struct entry *entry)
{
    return entry->name;
}

bool entry_is_aliased(const struct entry *entry)
{
    return entry->is_aliased;
}

struct blob *entry_gap(const struct entry *entry)
{
    return entry ? entry->gap : NULL;
}

struct blob *entry_prefix(const struct entry *entry)
{
    return entry ? entry->prefix : NULL;
}

void entry_set_prefix(struct entry *entry, struct blob *prefix)
{
    blob_drop(&entry->prefix);
    entry->prefix = blob_ref(prefix);
}

bool entry_set_name(struct entry *entry, const char *name, const char *natural)
{
    return entry_set_packed_name(entry, name, natural, NULL);
}

bool entry_set_packed_name(struct entry *entry, const char *name, const char *natural,
                           struct name_packer *packer)
{
    entry->is_aliased = strcmp(name, natural) != 0;
    entry->name = name_packer_add(packer, name);
    return entry->name != NULL;
}

void entry_set_gap(struct entry *entry, struct blob *gap)
{
    entry->gap = blob_ref(gap);
}

void entry_set_digest(struct entry *entry, uint64_t digest)
{
    entry->digest = digest;
}

uint64_t entry_digest(struct entry *entry)
{
    if (!entry)
        return 0;
    if (entry->digest == 0)
        entry->digest = json_digest(entry_text(entry));
    return entry->digest;
}

bool entry_equal(struct entry *a, struct entry *b)
{
    if (a == b || !a || !b)
        return a == b;
    return !entry_is_loaded(a) || !entry_is_loaded(b) ? entry_digest(a) == entry_digest(b)
                                                      : json_equal(entry_text(a), entry_text(b));
}

bool entry_same_bytes(const struct entry *a, const struct entry *b)
{
    if (a == b || !a || !b)
        return a == b;
    if (!text_equal(blob_text(a->prefix), blob_text(b->prefix)))
        return false;
    if (!entry_is_loaded(a) || !entry_is_loaded(b))
        return entry_bytes_hash(a) == entry_bytes_hash(b);
    return entry_text(a).data == entry_text(b).data || text_equal(entry_text(a), entry_text(b));
}

/* Indenting can multiply deeply nested text by hundreds. Such a value stays as it is. */
static bool can_indent(struct text value)
{
    return value.size < ENTRY_SIZE_MAX / 1024 || json_readable_size(value, 0) < ENTRY_SIZE_MAX;
}

void view_render(struct buffer *out, struct text value)
{
    if (can_indent(value))
        json_render(out, value, &JSON_LAYOUT_READABLE, 0);
    else
        buffer_add(out, value);
    buffer_add_byte(out, '\n');
}

static size_t view_size(struct text value)
{
    const size_t size = json_readable_size(value, 0);
    return (size < ENTRY_SIZE_MAX ? size : value.size) + 1;
}

size_t entry_view_size(struct entry *entry)
{
    if (entry->view_size == 0)
        entry->view_size = (uint32_t)view_size(entry_text(entry));
    return entry->view_size;
}

int entry_too_large(struct error *error)
{
    return error_set(error, -EFBIG, "an entry is past the limit of 256 MiB; split it up");
}

int entry_splice(struct text old, struct text value, const struct json_layout *layout,
                 struct entry **entry, struct error *error)
{
    CLEANUP(buffer_release) struct buffer spliced = {0};
    struct json_layout own =
        layout->newline[0] && !can_indent(value) ? JSON_LAYOUT_COMPACT : *layout;
    /* The entry's own spelling counts for more than its neighbours'. */
    if (json_find_unit_escape(old) || own.spelling == JSON_SPELLING_ASCII)
        json_spelling_detect(old, &own.spelling);
    buffer_reserve(&spliced, old.size > value.size ? old.size : value.size);
    json_splice(&spliced, old, value, &own, 0);
    if (spliced.size > ENTRY_SIZE_MAX)
        return entry_too_large(error);
    struct entry *const made = spliced.failed ? NULL : entry_new(buffer_text(&spliced));
    if (!made)
        return error_no_memory(error);
    *entry = made;
    return 0;
}
