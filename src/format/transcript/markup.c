#include "format/transcript/markup.h"

#include <stdlib.h>

enum {
    CONTEXT_SIZE = 16, /* bytes beside a mark by which it is found again in an edited text */
    MISSES_MAX = 256,  /* each search in vain reads the rest of that text */
};

struct mark {
    struct text stored;
    size_t begin; /* in the shown text */
    size_t end;
};

struct shown {
    struct buffer text;
    struct mark *marks;
    size_t count;
    size_t capacity;
};

static void shown_release(struct shown *shown)
{
    buffer_release(&shown->text);
    free(shown->marks);
}

/* Shows the text up to the end of the next mark. False at the end of the text. */
static bool show_next(const struct markup *markup, struct mark_scan *scan, struct buffer *out,
                      struct mark *mark)
{
    const struct text stored = scan->rest.size > 0 ? markup->find(scan) : TEXT_NONE;
    if (!stored.data) {
        buffer_add(out, scan->rest);
        return false;
    }
    buffer_add(out, text_between(scan->rest.data, stored.data));
    scan->rest = text_between(text_end(stored), text_end(scan->rest));
    const size_t begin = out->size;
    markup->show(scan, stored, out);
    scan->count++;
    *mark = (struct mark){stored, begin, out->size};
    return true;
}

void markup_show(const struct markup *markup, struct mark_scan scan, struct buffer *out)
{
    for (struct mark mark; show_next(markup, &scan, out, &mark);) {
    }
}

static void plain_add(const struct markup *markup, struct buffer *out, struct text plain)
{
    if (markup->escape)
        markup->escape(out, plain);
    else
        buffer_add(out, plain);
}

/* Two versions of a shown text, and how many bytes they share at their starts and ends. */
struct versions {
    struct text old;
    struct text new;
    size_t front;
    size_t back;
    size_t misses;
};

static struct versions versions_of(struct text old, struct text new)
{
    struct versions versions = {.old = old, .new = new};
    const size_t shorter = old.size < new.size ? old.size : new.size;
    while (versions.front < shorter && old.data[versions.front] == new.data[versions.front])
        versions.front++;
    while (versions.front + versions.back < shorter &&
           old.data[old.size - 1 - versions.back] == new.data[new.size - 1 - versions.back])
        versions.back++;
    return versions;
}

/* As locate, by the mark's words and so many bytes before and after them. */
static size_t search(struct versions *versions, const struct mark *mark, size_t before,
                     size_t after, size_t done)
{
    const struct text old = versions->old, new = versions->new;
    const struct text wanted =
        text_between(old.data + mark->begin - before, old.data + mark->end + after);
    const char *const from = new.data + (done > before ? done - before : 0);
    const char *const found =
        versions->misses < MISSES_MAX ? text_find(text_between(from, text_end(new)), wanted) : NULL;
    versions->misses += !found;
    return found ? (size_t)(found - new.data) + before : SIZE_MAX;
}

/* Where a mark's words begin in the new version, at or after `done`. SIZE_MAX if they are gone. */
static size_t locate(struct versions *versions, const struct mark *mark, size_t done)
{
    const struct text old = versions->old, new = versions->new;
    if (mark->end <= versions->front)
        return mark->begin;
    if (mark->begin >= old.size - versions->back) {
        const size_t begin = new.size - (old.size - mark->begin);
        return begin >= done ? begin : SIZE_MAX;
    }
    const size_t before = mark->begin < CONTEXT_SIZE ? mark->begin : CONTEXT_SIZE;
    const size_t after = old.size - mark->end < CONTEXT_SIZE ? old.size - mark->end : CONTEXT_SIZE;
    const size_t begin = search(versions, mark, before, 0, done);
    return begin != SIZE_MAX ? begin : search(versions, mark, 0, after, done);
}

static void add_with_marks(const struct markup *markup, const struct shown *shown,
                           struct text edited, struct buffer *out)
{
    struct versions versions = versions_of(buffer_text(&shown->text), edited);
    size_t done = 0;
    for (size_t i = 0; i < shown->count; i++) {
        const struct mark *const mark = &shown->marks[i];
        const size_t begin = locate(&versions, mark, done);
        if (begin == SIZE_MAX)
            continue;
        plain_add(markup, out, text_between(edited.data + done, edited.data + begin));
        buffer_add(out, mark->stored);
        done = begin + mark->end - mark->begin;
    }
    plain_add(markup, out, text_between(edited.data + done, text_end(edited)));
}

void markup_store(const struct markup *markup, struct mark_scan scan, struct text edited,
                  struct buffer *out)
{
    CLEANUP(shown_release) struct shown shown = {0};
    struct mark_scan reading = scan;
    for (struct mark mark; show_next(markup, &reading, &shown.text, &mark);)
        out->failed |= !ARRAY_APPEND(shown.marks, shown.count, shown.capacity, mark);
    out->failed |= shown.text.failed;
    if (out->failed || edited.size == 0)
        return;
    CLEANUP(buffer_release) struct buffer marked = {0}, again = {0};
    add_with_marks(markup, &shown, edited, &marked);
    scan.rest = buffer_text(&marked);
    markup_show(markup, scan, &again);
    out->failed |= marked.failed || again.failed;
    /* Marks can depend on each other, as the two tags of a link do. */
    if (text_equal(buffer_text(&again), edited))
        buffer_add(out, buffer_text(&marked));
    else
        plain_add(markup, out, edited);
}

struct text markup_find_between(const struct mark_scan *scan, struct text opening,
                                struct text closing)
{
    const char *const begin = scan->is_full ? NULL : text_find(scan->rest, opening);
    const char *const close =
        begin ? text_find(text_between(begin, text_end(scan->rest)), closing) : NULL;
    return close ? text_between(begin, close + closing.size) : TEXT_NONE;
}

void markup_add_note(struct buffer *out, const char *label, struct text name)
{
    buffer_printf(out, "*[%s%s", label, name.size > 0 ? ": " : "");
    buffer_add(out, name);
    buffer_add(out, TEXT("]*"));
}

bool markup_is_web_address(struct text address)
{
    return text_starts_with(address, TEXT("https://")) ||
           text_starts_with(address, TEXT("http://"));
}

void markup_end_link(struct buffer *out, struct text address)
{
    buffer_add(out, TEXT("]("));
    for (size_t i = 0; i < address.size; i++) {
        const char byte = address.data[i];
        if ((uint8_t)byte <= ' ' || strchr("()<>\\", byte))
            buffer_printf(out, "%%%02X", (unsigned)byte);
        else
            buffer_add_byte(out, byte);
    }
    buffer_add_byte(out, ')');
}

void markup_add_link(struct buffer *out, struct text words, struct text address)
{
    if (!markup_is_web_address(address)) {
        buffer_add(out, words);
        return;
    }
    buffer_add_byte(out, '[');
    for (words = words.size > 0 ? words : address; words.size > 0; words.data++, words.size--) {
        if (*words.data && strchr("[]\\", *words.data))
            buffer_add_byte(out, '\\');
        buffer_add_byte(out, *words.data);
    }
    markup_end_link(out, address);
}

struct text markup_attribute(struct text tag, const char *name)
{
    const struct text key = text_of(name);
    const char *const end = text_end(tag);
    for (const char *at = tag.data; (at = text_find(text_between(at, end), TEXT("=\"")));) {
        const struct text before = text_between(tag.data, at);
        const char *const begin = at + 2;
        at = text_find(text_between(begin, end), TEXT("\""));
        if (!at)
            break;
        if (before.size > key.size && text_ends_with(before, key) &&
            (uint8_t)before.data[before.size - key.size - 1] <= ' ')
            return text_between(begin, at);
    }
    return TEXT_NONE;
}
