#include "save/markdown/page.h"

#include "base/utf8.h"
#include "json/diagnose.h"

#include <stdlib.h>

void page_release(struct page *page)
{
    front_matter_release(&page->front);
    free(page->passages);
    buffer_release(&page->copy);
    *page = (struct page){0};
}

/* ---- What a text must be ---- */

/* `part` is in `text`. */
static int encoding_check(struct text text, struct text part, struct error *error)
{
    const char *const nul = part.size > 0 ? memchr(part.data, 0, part.size) : NULL;
    const char *const invalid = utf8_find_invalid(nul ? text_between(part.data, nul) : part);
    if (!invalid && !nul)
        return 0;
    error_describe(error, ERROR_INVALID, "this is not UTF-8 text%s; save it as UTF-8",
                   invalid ? "" : ", since it has a NUL byte");
    return json_locate(error, text, invalid ? invalid : nul);
}

static struct text without_bom(struct text text)
{
    return text_starts_with(text, TEXT(UTF8_BOM))
               ? text_between(text.data + strlen(UTF8_BOM), text_end(text))
               : text;
}

/* Without a last character that may go on in the next write. */
static struct text whole_characters(struct text text)
{
    for (size_t back = 1; back <= 3 && back <= text.size; back++) {
        const uint8_t byte = (uint8_t)text.data[text.size - back];
        if (byte >= 0xc0)
            return (struct text){text.data, text.size - back};
        if (byte < 0x80)
            break;
    }
    return text;
}

int page_check_prefix(struct page_check *check, struct text text, struct error *error)
{
    struct text rest = whole_characters(text_between(text.data + check->checked, text_end(text)));
    if (encoding_check(text, rest, error) < 0)
        return error->code;
    const char *const end = text_end(rest);
    for (struct text tail;
         !check->is_in_body && line_shift(&rest, &tail) && text_end(tail) < end;) {
        const struct text line = text_between(text.data + check->line_start, text_end(tail));
        const size_t next = (size_t)(rest.data - text.data);
        if (check->line_start == 0) {
            check->is_in_body = !front_matter_is_delimiter(without_bom(line));
            check->yaml_start = next;
        } else if (front_matter_is_delimiter(line)) {
            CLEANUP(front_matter_release) struct front_matter front = {0};
            const struct text yaml = text_between(text.data + check->yaml_start, line.data);
            if (front_matter_parse(&front, yaml, error) < 0)
                return error->code;
            check->is_in_body = true;
        }
        check->line_start = next;
    }
    check->checked = (size_t)(end - text.data);
    return 0;
}

/* ---- The front matter and the body ---- */

/* Ends each line with LF. A CR alone ends a line only in a text that has no LF at all. */
static struct text with_lf(struct text text, struct buffer *copy)
{
    if (!text_find(text, TEXT("\r")))
        return text;
    const struct text newline = text_find(text, TEXT("\n")) ? TEXT("\r\n") : TEXT("\r");
    for (const char *at; (at = text_find(text, newline));) {
        buffer_add(copy, text_between(text.data, at));
        buffer_add_byte(copy, '\n');
        text = text_between(at + newline.size, text_end(text));
    }
    text.size -= text_ends_with(text, TEXT("\r"));
    buffer_add(copy, text);
    return buffer_text(copy);
}

int page_parse(struct page *page, struct text text, struct error *error)
{
    if (encoding_check(text, text, error) < 0)
        return error->code;
    page->body = with_lf(without_bom(text), &page->copy);
    page->body_line = 1;
    if (page->copy.failed)
        return error_no_memory(error);
    struct text rest = page->body, line;
    while (line_shift(&rest, &line) && line_trim(line).size == 0)
        page->front.offset++;
    /* After blank lines, only an id shows that --- begins front matter and is no rule. */
    if (page->body.size == 0 || !front_matter_is_delimiter(line) ||
        (page->front.offset > 0 && !text_starts_with(rest, TEXT("id:"))))
        return 0;
    const char *const yaml = rest.data;
    for (page->body_line = 3 + page->front.offset; line_shift(&rest, &line); page->body_line++) {
        if (front_matter_is_delimiter(line)) {
            page->body = rest;
            return front_matter_parse(&page->front, text_between(yaml, line.data), error);
        }
    }
    return page_refuse(error, 1, "the front matter is cut off; end it with a line of ---");
}

/* ---- Passages ---- */

struct divider_search {
    struct text rest;
    size_t line; /* of the last one that was taken */
    bool has_turns;
    const char *code_end; /* a bare heading before this is inside a code block */
    const char *searched; /* no code block that starts before this has an end */
};

/* If the line opens a code block that ends within the same text, notes where. */
static void code_block_note(struct divider_search *search, struct text line)
{
    struct fence fence = {0};
    if (line.data < search->code_end || line.data < search->searched)
        return;
    fence_follow(&fence, line);
    struct text rest = search->rest;
    while (fence.size > 0 && line_shift(&rest, &line)) {
        const enum line_type type = line_classify(line, NULL);
        if (type != LINE_TEXT && type != LINE_BARE_HEADING)
            break;
        fence_follow(&fence, line);
    }
    *(fence.size > 0 ? &search->searched : &search->code_end) = rest.data;
}

static int read_only_block_take(struct divider_search *search, struct passage *passage,
                                struct error *error)
{
    for (struct text line; line_shift(&search->rest, &line);) {
        const enum line_type type = line_classify(line, NULL);
        search->line++;
        if (type == LINE_READ_ONLY_END) {
            passage->divider = text_between(passage->divider.data, text_end(line));
            return 0;
        }
        if (type == LINE_HEADING)
            break;
    }
    return page_refuse(error, passage->line, "this read-only block has no end; put back its %s",
                       SYNTAX_READ_ONLY_END);
}

/* Takes lines up to and with the next divider. At the end, the type is DIVIDER_NONE. */
static int divider_take(struct divider_search *search, struct passage *passage, struct error *error)
{
    for (struct text line; line_shift(&search->rest, &line);) {
        *passage = (struct passage){.type = DIVIDER_READ_ONLY, line, .line = ++search->line};
        switch (line_classify(line, &passage->heading)) {
        case LINE_BARE_HEADING:
            if (line.data < search->code_end)
                break;
            /* fall through */
        case LINE_HEADING:
            passage->type = DIVIDER_HEADING;
            if (search->has_turns)
                return 0;
            break;
        case LINE_READ_ONLY:
            return read_only_block_take(search, passage, error);
        case LINE_MARK:
        case LINE_NEXT_PART:
        case LINE_READ_ONLY_END:
            return 0;
        case LINE_TEXT:
        case LINE_FENCE_ADDED:
            code_block_note(search, line);
            break;
        }
    }
    *passage = (struct passage){.divider = search->rest};
    return 0;
}

int page_divide(struct page *page, bool has_turns, struct error *error)
{
    struct divider_search search = {page->body, page->body_line - 1, has_turns, page->body.data,
                                    page->body.data};
    struct passage passage = {.line = page->body_line}, next = {0};
    page->count = 0;
    do {
        const char *const start = search.rest.data;
        passage.text_line = search.line + 1;
        if (divider_take(&search, &next, error) < 0)
            return error->code;
        passage.text = text_between(start, next.divider.data);
        while (text_ends_with(passage.text, TEXT("\n")))
            passage.text.size--;
        while (text_take_any(&passage.text, "\n"))
            passage.text_line++;
        if (!ARRAY_APPEND(page->passages, page->count, page->capacity, passage))
            return error_no_memory(error);
        passage = next;
    } while (passage.type != DIVIDER_NONE);
    return 0;
}
