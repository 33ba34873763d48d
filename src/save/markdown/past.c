#include "save/markdown/past.h"

#include "format/transcript/transcript.h"
#include "model/resolve.h"
#include "save/markdown/page_name.h"
#include "save/markdown/render.h"
#include "store/versions.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

/* Goes through an entry's versions, from the newest. */
struct past {
    struct store *store;
    int64_t ids[HISTORY_KEPT];
    size_t count;
    struct buffer text;
};

static void past_release(struct past *past)
{
    buffer_release(&past->text);
}

static void version_note(void *context, const struct version *version)
{
    struct past *const past = context;
    if (version->digest != DIGEST_OF_UNMERGED)
        past->ids[past->count++] = version->id;
}

/* What cannot be read counts as not there. */
static struct past past_begin(struct store *store, struct entry_key key)
{
    struct past past = {.store = store};
    (void)store_visit_recent(store, key, HISTORY_KEPT, version_note, &past, &(struct error){0});
    return past;
}

/* Missing at the end. Valid until the next call. */
static struct text past_next(struct past *past)
{
    buffer_release(&past->text);
    return past->count > 0 &&
                   store_read_version(past->store, past->ids[--past->count], &past->text,
                                      &(struct error){0}) == 0 &&
                   !past->text.failed
               ? json_document(&past->text)
               : TEXT_NONE;
}

struct entry *past_trashed(struct store *store, struct entry_key key)
{
    CLEANUP(entry_drop) struct entry *kept = store_load_trashed(store, key);
    CLEANUP(entry_drop) struct entry *entry = kept ? entry_new(entry_text(kept)) : NULL;
    return entry && entry_set_name(entry, key.name, key.name) ? TAKE(entry) : NULL;
}

bool past_has_name(struct store *store, struct entry_key key, const struct entry_type *type,
                   const struct entry *present, const char *page_name)
{
    CLEANUP(past_release) struct past past = past_begin(store, key);
    for (struct text text = entry_text(present); text.data; text = past_next(&past)) {
        struct name plain;
        if (page_plain_name(type, text, key.name, &plain) &&
            (strcmp(plain.string, page_name) == 0 ||
             strcmp(page_hashed_name(plain.string, key.name).string, page_name) == 0))
            return true;
    }
    return false;
}

bool past_has_title(struct store *store, struct entry_key key, const struct entry_type *type,
                    struct text title)
{
    CLEANUP(past_release) struct past past = past_begin(store, key);
    for (struct text text; (text = past_next(&past)).data;)
        if (json_string_is(entry_type_title(type, text), title))
            return true;
    return false;
}

bool past_has_shown(struct store *store, struct entry_key key, const struct entry_type *type,
                    struct text text)
{
    CLEANUP(past_release) struct past past = past_begin(store, key);
    for (struct text entry; (entry = past_next(&past)).data;) {
        CLEANUP(transcript_release) struct transcript transcript = {0};
        CLEANUP(buffer_release) struct buffer page = {0};
        if (transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN) == 0)
            page_render(&page, &(struct page_source){.transcript = &transcript}, NULL);
        if (text_find(buffer_text(&page), text))
            return true;
    }
    return false;
}

/* Of the page's anchors, how many neither entry has. `other` may be missing. */
static size_t anchors_missing(const struct entry_type *type, struct text entry, struct text other,
                              const struct page *page)
{
    CLEANUP(transcript_release) struct transcript first = {0}, second = {0};
    if (transcript_read(&first, type, entry, TRANSCRIPT_SHOWN) < 0 ||
        (other.data && transcript_read(&second, type, other, TRANSCRIPT_SHOWN) < 0))
        return page->count;
    size_t missing = 0;
    for (size_t i = 0; i < page->count; i++) {
        const struct text anchor = page->passages[i].heading.anchor;
        missing += page->passages[i].type == DIVIDER_HEADING && anchor.size > 0 &&
                   !transcript_find(&first, anchor) &&
                   !(other.data && transcript_find(&second, anchor));
    }
    return missing;
}

bool past_revive(struct store *store, struct entry_key key, const struct entry_type *type,
                 struct text entry, const struct page *page, struct buffer *out)
{
    CLEANUP(past_release) struct past past = past_begin(store, key);
    CLEANUP(buffer_release) struct buffer after = buffer_of(entry), merged = {0};
    struct text before = past_next(&past);
    for (; before.data && anchors_missing(type, before, entry, page) > 0;
         before = past_next(&past)) {
        buffer_release(&after);
        after = buffer_of(before);
    }
    if (!before.data || after.failed)
        return false;
    /* As git reverts a commit: what has changed since `after` stays. */
    const struct side base = {json_digest(buffer_text(&after)), buffer_text(&after), AUTHOR_USER};
    const struct side ours = {json_digest(before), before, AUTHOR_SAVING};
    const struct side theirs = {json_digest(entry), entry, AUTHOR_OWNER};
    const enum resolution resolution = resolve(&base, &ours, &theirs, type, &merged);
    const bool is_merged = resolution == RESOLVED_MERGED || resolution == CONFLICT_MERGED;
    if (merged.failed || (!is_merged && resolution != RESOLVED_OURS))
        return false;
    buffer_add(out, is_merged ? json_document(&merged) : before);
    return !out->failed;
}
