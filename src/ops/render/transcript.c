/* Writing the turns and parts of an entry as Markdown. */
#include "ops/render/transcript.h"

#include "base/time.h"
#include "base/utf8.h"
#include "format/transcript/turns.h"
#include "json/run.h"
#include "json/string.h"

enum {
    NAME_BYTES_MAX = 200 /* of a title, a speaker or an attachment's name */
};

static const char *const PART_LABELS[] = {
    [PART_ATTACHMENT] = "attachment",
    [PART_TOOL_CALL] = "tool call",
    [PART_TOOL_RESULT] = "tool result",
    [PART_OTHER] = "not shown",
};

/* The context of add_turn and add_part. */
struct page {
    struct buffer *out;
    bool is_in_list;
};

/* Removes blank lines in front and white space behind. The first line keeps its indent. */
static struct text trim(struct text text)
{
    const char *const end = json_space_before(text, text_end(text)).data;
    const char *begin = json_skip_space(text.data, end);
    while (begin < end && begin > text.data && (begin[-1] == ' ' || begin[-1] == '\t'))
        begin--;
    return text_between(begin, end);
}

/* Takes the text up to a byte of `separators`, and that byte. CRLF counts as one. */
static struct text take_until(struct text *text, const char *separators)
{
    const char *const end = text_end(*text);
    const char *at = text->data;
    while (at < end && ((uint8_t)*at > ' ' || !*at || !strchr(separators, *at)))
        at++;
    const struct text taken = text_between(text->data, at);
    if (at < end)
        at += text_starts_with(text_between(at, end), TEXT("\r\n")) ? 2 : 1;
    *text = text_between(at, end);
    return taken;
}

/* Adds the text on one line, and cuts it if it is long. */
static void add_name(struct buffer *out, struct text name)
{
    name = trim(name);
    struct text rest = utf8_cut(name, NAME_BYTES_MAX);
    const bool is_cut = rest.size < name.size;
    for (const size_t start = out->size; rest.size > 0;) {
        const struct text word = take_until(&rest, " \t\r\n");
        if (word.size > 0 && out->size > start)
            buffer_add_byte(out, ' ');
        utf8_add_printable(out, word);
    }
    if (is_cut)
        buffer_add(out, TEXT("…"));
}

static void add_line(struct buffer *out, struct text line)
{
    while (line.size > 0) {
        const struct text cell = take_until(&line, "\t");
        utf8_add_printable(out, cell);
        if (text_end(cell) < line.data)
            buffer_add_byte(out, '\t');
    }
    buffer_add_byte(out, '\n');
}

/*
 * Tracks Markdown code fences. Given the fence that is open before a line, or TEXT_NONE, returns
 * the one that is open after it.
 */
static struct text fence_after(struct text open, struct text line)
{
    const char *const end = text_end(line);
    struct text fence = {json_skip_space(line.data, end), 0};
    while (text_end(fence) < end && fence.data[fence.size] == fence.data[0])
        fence.size++;
    if (fence.size < 3 || fence.data - line.data > 3 || (*fence.data != '`' && *fence.data != '~'))
        return open;
    const struct text rest = trim(text_between(text_end(fence), end));
    if (open.data)
        return rest.size == 0 && text_starts_with(fence, open) ? TEXT_NONE : open;
    return text_find(rest, TEXT("`")) ? TEXT_NONE : fence;
}

/*
 * Adds the lines of a text. If it leaves a code block open, this closes the block, which would
 * otherwise swallow the turns after it.
 */
static void add_lines(struct buffer *out, struct text text, const char *indent)
{
    struct text fence = TEXT_NONE;
    text = trim(text);
    for (const char *const first = text.data; text.size > 0;) {
        const struct text line = take_until(&text, "\r\n");
        if (line.data != first && line.size > 0)
            buffer_add_string(out, indent);
        add_line(out, line);
        fence = fence_after(fence, line);
    }
    if (fence.data) {
        buffer_add_string(out, indent);
        add_line(out, fence);
    }
}

static void add_turn(void *context, struct text speaker)
{
    struct page *const page = context;
    page->is_in_list = false;
    if (trim(speaker).size == 0)
        return;
    buffer_add(page->out, TEXT("\n## "));
    add_name(page->out, speaker);
    buffer_add_byte(page->out, '\n');
}

static void add_part(void *context, enum part_type type, struct text text)
{
    struct page *const page = context;
    struct buffer *const out = page->out;
    if (type != PART_ITEM || !page->is_in_list)
        buffer_add_byte(out, '\n');
    page->is_in_list = type == PART_ITEM;
    if (type == PART_TEXT) {
        add_lines(out, text, "");
    } else if (type == PART_ITEM) {
        buffer_add(out, TEXT("- "));
        add_lines(out, text, "  ");
    } else if (type == PART_DATA) {
        buffer_add(out, TEXT("```json\n"));
        add_lines(out, text, "");
        buffer_add(out, TEXT("```\n"));
    } else {
        buffer_printf(out, "*[%s%s", PART_LABELS[type], trim(text).size > 0 ? ": " : "");
        add_name(out, text);
        buffer_add(out, TEXT("]*\n"));
    }
}

static void add_title(struct buffer *out, const struct entry_type *type, struct text entry,
                      struct text fallback)
{
    CLEANUP(buffer_release) struct buffer own = {0};
    json_decode(&own, entry_type_title(type, entry));
    if (own.size == 0 && type->label)
        type->label(entry, &own);
    out->failed |= own.failed;
    const struct text title = trim(buffer_text(&own)).size > 0 ? buffer_text(&own) : fallback;
    buffer_add(out, TEXT("# "));
    add_name(out, trim(title).size > 0 ? title : TEXT("Untitled"));
    buffer_add_byte(out, '\n');
}

void transcript_render(const struct entry_type *type, struct text entry, struct text fallback_title,
                       struct buffer *out)
{
    add_title(out, type, entry, fallback_title);
    int64_t time = 0;
    if (entry_type_time(type, entry, &time))
        buffer_printf(out, "\n%s\n", time_format(time, "%Y-%m-%d %H:%M UTC").string);
    struct page page = {.out = out};
    if (turns_walk(type, entry, &(struct listener){add_turn, add_part, &page}) < 0)
        out->failed = true;
}
