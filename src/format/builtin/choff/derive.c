#include "format/builtin/choff/derive.h"

#include "base/map.h"
#include "format/builtin/choff/anchors.h"
#include "format/builtin/choff/document.h"
#include "format/builtin/choff/utf16.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

enum {
    SUMMARY_UNITS = 100,
    QUOTATION_MIN = 20, /* bytes; a shorter summary that the content starts with may be a title */
};

static void list_context_tags(struct buffer *list, struct text content)
{
    CLEANUP(map_release) struct map seen = {0};
    for (struct marker_cursor at = marker_cursor(content); marker_next(&at);) {
        if (at.type != MARKER_CONTEXT || map_get(&seen, at.name))
            continue;
        list->failed |= !map_put(&seen, at.name, list);
        list_next(list);
        /* The tag is the marker without its brackets. */
        json_quote(list, (struct text){at.raw.data + 1, at.raw.size - 2});
    }
}

static bool has_anchor(struct text anchors, struct text type)
{
    for (struct json_cursor at = json_cursor(anchors); json_next(&at);)
        if (json_string_is(json_get(at.value, "type"), type))
            return true;
    return false;
}

/* Whether this is the "anchor:TYPE" tag of anchors that were there and are all gone. */
static bool is_orphan(struct text tag, struct text old_anchors, struct text anchors)
{
    const struct text prefix = TEXT("anchor:");
    if (!text_starts_with(tag, prefix))
        return false;
    const struct text type = text_between(tag.data + prefix.size, text_end(tag));
    return has_anchor(old_anchors, type) && !has_anchor(anchors, type);
}

/* The context tags go where the first one was, else first, as the owner has them. */
static void refresh_tags(struct buffer *entry, struct text content, struct text old_anchors)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(buffer_release) struct buffer list = {0};
    const struct text tags = json_get(json_document(entry), "tags");
    const struct text anchors = json_get(json_document(entry), "metadata.anchors");
    if (tags.data && json_type(tags) != JSON_ARRAY)
        return;
    const char *first_context = NULL;
    for (struct json_cursor at = json_cursor(tags); !first_context && json_next(&at);)
        if (text_starts_with(json_string(at.value, &scratch), TEXT("context:")))
            first_context = at.value.data;
    if (!first_context)
        list_context_tags(&list, content);
    for (struct json_cursor at = json_cursor(tags); json_next(&at);) {
        const struct text tag = json_string(at.value, &scratch);
        if (at.value.data == first_context)
            list_context_tags(&list, content);
        if (!text_starts_with(tag, TEXT("context:")) && !is_orphan(tag, old_anchors, anchors))
            list_add(&list, at.value);
    }
    entry->failed |= scratch.failed || list.failed;
    if (tags.data || list.size > 0)
        list_store(&list, entry, "tags");
}

/*
 * The "... (2 anchors)" that the owner puts after the start of the content. Missing if not there.
 */
static struct text summary_tail(struct text summary)
{
    const struct text ending = TEXT(" anchors)");
    if (!text_ends_with(summary, ending))
        return TEXT_NONE;
    struct text front = {summary.data, summary.size - ending.size};
    while (front.size > 0 && front.data[front.size - 1] >= '0' && front.data[front.size - 1] <= '9')
        front.size--;
    if (!text_ends_with(front, TEXT(" (")))
        return TEXT_NONE;
    front.size -= text_ends_with(front, TEXT("... (")) ? 5 : 2;
    return text_between(text_end(front), text_end(summary));
}

/*
 * How many bytes of a summary quote the start of `old`, where an edit of both has left the two at
 * different lengths, or not quite the same. 0 for a summary in the user's own words.
 */
static size_t excerpt_size(struct text summary, struct text old, struct text new)
{
    const struct text tail = summary_tail(summary);
    struct text excerpt = {summary.data, summary.size - tail.size};
    if (!tail.data && text_ends_with(excerpt, TEXT("...")))
        excerpt.size -= 3;
    if (text_starts_with(new, excerpt))
        return 0;
    const bool is_quoted = tail.data
                               ? choff_quotes_removed(excerpt, old, new)
                               : excerpt.size >= QUOTATION_MIN && text_starts_with(old, excerpt);
    return is_quoted ? excerpt.size : 0;
}

/*
 * If the summary begins with the start of `old`, replaces that part with the start of `new`.
 * Returns whether the summary was of that sort.
 */
static bool refresh_summary(struct buffer *entry, struct text old, struct text new)
{
    CLEANUP(buffer_release) struct buffer summary = {0};
    CLEANUP(buffer_release) struct buffer before = {0};
    CLEANUP(buffer_release) struct buffer after = {0};
    json_decode(&summary, json_get(json_document(entry), "summary"));
    utf16_add_front(&before, old, SUMMARY_UNITS);
    utf16_add_front(&after, new, SUMMARY_UNITS);
    entry->failed |= summary.failed || before.failed || after.failed;
    const struct text text = buffer_text(&summary);
    /* Any text would match empty content, so look for the "..." that the owner appends. */
    const bool is_exact =
        text_starts_with(text, before.size > 0 ? buffer_text(&before) : TEXT("..."));
    size_t quoted = excerpt_size(text, old, new);
    if (!is_exact && quoted == 0)
        return false;
    if (is_exact && quoted == 0 && after.size > before.size &&
        text_starts_with(text, buffer_text(&after)))
        return true;
    if (is_exact && quoted < before.size)
        quoted = before.size;
    buffer_add(&after, text_between(text.data + quoted, text_end(text)));
    entry->failed |= after.failed;
    json_set_string(entry, "summary", buffer_text(&after));
    return true;
}

void choff_derive_first_tags(struct buffer *entry, const struct completion *completion)
{
    if (json_get(json_document(entry), "choffDocument").data ||
        json_get(completion->previous, "choffDocument").data)
        return;
    CLEANUP(buffer_release) struct buffer content = {0};
    json_decode(&content, json_get(json_document(entry), "content"));
    entry->failed |= content.failed;
    refresh_tags(entry, buffer_text(&content), TEXT_NONE);
}

static bool member_quotes_removed(struct text object, const char *key, struct text old,
                                  struct text new)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    return choff_quotes_removed(json_string(json_get(object, key), &scratch), old, new);
}

/*
 * Whether an edit of both the content and its parsed text left the summary or the anchors as they
 * were, with text that it removed. A whole other version of the entry brings its own.
 */
static bool has_leftovers(struct text entry, struct text previous)
{
    CLEANUP(buffer_release) struct buffer before = {0}, after = {0}, scratch = {0};
    if (!previous.data || json_equal(json_get(previous, "content"), json_get(entry, "content")))
        return false;
    const struct text old = json_string(json_get(previous, "content"), &before);
    const struct text new = json_string(json_get(entry, "content"), &after);
    const struct text summary = json_get(entry, "summary");
    if (json_equal(summary, json_get(previous, "summary")) &&
        excerpt_size(json_string(summary, &scratch), old, new) > 0)
        return true;
    const struct text anchors = json_get(entry, "metadata.anchors");
    if (!json_equal(anchors, json_get(previous, "metadata.anchors")))
        return false;
    for (struct json_cursor at = json_cursor(anchors); json_next(&at);)
        if (member_quotes_removed(at.value, "text", old, new) ||
            member_quotes_removed(at.value, "rationale", old, new))
            return true;
    return false;
}

void choff_derive(struct buffer *entry, struct text previous)
{
    const struct text value = json_document(entry);
    const struct text content = json_get(value, "content");
    const struct text parsed = json_get(value, "choffDocument.text");
    const struct text replaced = json_get(previous, "content");
    /*
     * When an editor saves twice without reloading, the second save has the stored content but the
     * old derived fields. So the parsed text is compared as well.
     */
    const bool is_untouched = json_equal(content, replaced) &&
                              json_equal(parsed, json_get(previous, "choffDocument.text"));
    const bool is_parsed = json_equal(content, parsed);
    if (json_type(content) != JSON_STRING || is_untouched ||
        (is_parsed && !has_leftovers(value, previous)))
        return;

    /* Copies, because each edit moves the entry's bytes. */
    CLEANUP(buffer_release) struct buffer new = {0};
    CLEANUP(buffer_release) struct buffer old = {0};
    CLEANUP(buffer_release) struct buffer last_saved = {0};
    CLEANUP(buffer_release)
    struct buffer old_anchors = buffer_of(json_get(value, "metadata.anchors"));
    json_decode(&new, content);
    json_decode(&old, parsed.data && !is_parsed ? parsed : replaced);
    json_decode(&last_saved, replaced);
    entry->failed |= new.failed || old.failed || last_saved.failed || old_anchors.failed;

    choff_document_refresh(entry, buffer_text(&new));
    choff_anchors_refresh(entry, buffer_text(&old), buffer_text(&new));
    refresh_tags(entry, buffer_text(&new), buffer_text(&old_anchors));
    if (!refresh_summary(entry, buffer_text(&old), buffer_text(&new)) && replaced.data)
        refresh_summary(entry, buffer_text(&last_saved), buffer_text(&new));
    json_set_unsigned(entry, "metadata.tokensProcessed", utf16_count_pieces(buffer_text(&new)));
    json_remove(entry, "metadata.pchoff");
}
