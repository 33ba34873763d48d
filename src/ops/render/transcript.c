/* Writing the turns and parts of an entry as Markdown. */
#include "ops/render/transcript.h"

#include "base/time.h"
#include "base/utf8.h"
#include "format/transcript/transcript.h"
#include "json/run.h"
#include "json/string.h"

enum {
    NAME_BYTES_MAX = 200, /* of a title, a speaker or an attachment's name */
    QUOTE_BYTES_MAX = 60, /* of the text that another branch follows */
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

static void add_data(struct buffer *out, struct text json)
{
    buffer_add(out, TEXT("```json\n"));
    add_lines(out, json, "");
    buffer_add(out, TEXT("```\n"));
}

/* What a mark stands for is quoted, so that it cannot be taken for the speaker's own words. */
static void add_quoted(struct buffer *out, struct text text)
{
    buffer_add_byte(out, '\n');
    for (text = trim(text); text.size > 0;) {
        const struct text line = take_until(&text, "\r\n");
        buffer_add(out, line.size > 0 ? TEXT("> ") : TEXT(">"));
        add_line(out, line);
    }
}

static void add_marked(struct buffer *out, const struct part *part)
{
    const bool has_name = trim(part->name).size > 0, has_text = trim(part->text).size > 0;
    const bool has_label = part->type != PART_OTHER || !has_text;
    buffer_printf(out, "*[%s%s",
                  has_label  ? part_label(part->type)
                  : has_name ? ""
                             : "other",
                  has_label && has_name ? ": " : "");
    add_name(out, part->name);
    buffer_add(out, TEXT("]*\n"));
    if (has_text && part->is_data) {
        buffer_add_byte(out, '\n');
        add_data(out, part->text);
    } else if (has_text) {
        add_quoted(out, part->text);
    }
}

static bool is_blank(const struct part *part)
{
    return part->type == PART_TEXT && trim(part->text).size == 0;
}

static void add_turn(struct buffer *out, const struct turn *turn)
{
    bool owes_heading = trim(turn->role).size > 0;
    for (const struct part *part = turn->parts; part < turn->parts + turn->part_count; part++) {
        if (is_blank(part))
            continue;
        if (owes_heading) {
            buffer_add(out, TEXT("\n## "));
            add_name(out, turn->role);
            buffer_add_byte(out, '\n');
            owes_heading = false;
        }
        if (part->type != PART_ITEM || part == turn->parts || part[-1].type != PART_ITEM)
            buffer_add_byte(out, '\n');
        if (part->type == PART_TEXT) {
            add_lines(out, part->text, "");
        } else if (part->type == PART_ITEM) {
            buffer_add(out, TEXT("- "));
            add_lines(out, part->text, "  ");
        } else if (part->type == PART_DATA) {
            add_data(out, part->text);
        } else {
            add_marked(out, part);
        }
    }
}

static void add_branch_heading(struct buffer *out, const struct transcript *transcript,
                               size_t after)
{
    if (after == 0) {
        buffer_add(out, TEXT("\n# Another branch, from the start\n"));
        return;
    }
    const struct turn *const parent = &transcript->turns[after - 1];
    const struct text opening = trim(turn_opening(parent));
    const struct text quoted = utf8_cut(opening, QUOTE_BYTES_MAX);
    buffer_add(out, TEXT("\n# Another branch, after "));
    add_name(out, parent->role);
    buffer_add_string(out, quoted.size > 0 ? ": " : "");
    add_name(out, quoted);
    buffer_add_string(out, quoted.size < opening.size ? "…\n" : "\n");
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

static void render(const struct entry_type *type, struct text entry, struct text fallback_title,
                   enum transcript_detail detail, struct buffer *out)
{
    add_title(out, type, entry, fallback_title);
    int64_t time = 0;
    if (entry_type_time(type, entry, &time))
        buffer_printf(out, "\n%s\n", time_format(time, "%Y-%m-%d %H:%M UTC").string);
    CLEANUP(transcript_release) struct transcript transcript = {0};
    out->failed |= transcript_read(&transcript, type, entry, detail) < 0;
    for (size_t i = 0; i < transcript.turn_count; i++) {
        if (transcript.turns[i].starts_branch)
            add_branch_heading(out, &transcript, transcript.turns[i].branch_after);
        add_turn(out, &transcript.turns[i]);
    }
}

void transcript_render(const struct entry_type *type, struct text entry, struct text fallback_title,
                       struct buffer *out)
{
    render(type, entry, fallback_title, TRANSCRIPT_SHOWN, out);
}

void transcript_render_full(const struct entry_type *type, struct text entry,
                            struct text fallback_title, struct buffer *out)
{
    render(type, entry, fallback_title, TRANSCRIPT_FULL, out);
}
