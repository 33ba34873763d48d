#include "format/transcript/html.h"

#include "base/utf8.h"
#include "json/run.h"

#include <stdlib.h>
#include <strings.h>

enum {
    ENTITY_MAX = 12,
    LISTS_MAX = 6,
};

/* What `scan->state` holds. */
enum {
    STATE_IN_CODE_BLOCK,
    STATE_ITEM_START, /* the size of the output just after the latest bullet */
    STATE_COLUMNS,    /* in the table's first row, until the line under it is written */
    STATE_ROWS,
    STATE_LIST_DEPTH,
    STATE_LISTS, /* for each open list, the number of its next item, or 0 for bullets */
};

_Static_assert(STATE_LISTS + LISTS_MAX <= MARK_STATE_SIZE, "the state is too small");

struct element {
    const char *name;
    unsigned breaks; /* line breaks that set it off; 0 if it is inline */
    const char *open;
    const char *close;
};

static const struct element ELEMENTS[] = {
    {"p", 2, "", ""},         {"div", 2, "", ""},        {"blockquote", 2, "> ", ""},
    {"h1", 2, "# ", ""},      {"h2", 2, "## ", ""},      {"h3", 2, "### ", ""},
    {"h4", 2, "#### ", ""},   {"h5", 2, "##### ", ""},   {"h6", 2, "###### ", ""},
    {"hr", 2, "---\n\n", ""}, {"pre", 2, "```\n", ""},   {"ul", 2, "", ""},
    {"ol", 2, "", ""},        {"li", 1, "", ""},         {"table", 2, "", ""},
    {"thead", 1, "", ""},     {"tbody", 1, "", ""},      {"tr", 1, "|", ""},
    {"td", 0, " ", " |"},     {"th", 0, " ", " |"},      {"br", 0, "\n", ""},
    {"b", 0, "**", "**"},     {"strong", 0, "**", "**"}, {"i", 0, "*", "*"},
    {"em", 0, "*", "*"},      {"del", 0, "~~", "~~"},    {"code", 0, "`", "`"},
    {"a", 0, "", ""},         {"img", 0, "", ""},
};

static const struct {
    const char *entity;
    int32_t point;
} ENTITIES[] = {{"&amp;", '&'},  {"&lt;", '<'},    {"&gt;", '>'},
                {"&quot;", '"'}, {"&apos;", '\''}, {"&nbsp;", 0xa0}};

static bool is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static bool is_closing(struct text tag)
{
    return tag.data[1] == '/';
}

static const struct element *element_of(struct text tag)
{
    struct text name = {tag.data + 1 + is_closing(tag), 0};
    while (is_letter(*text_end(name)) || (*text_end(name) >= '0' && *text_end(name) <= '9'))
        name.size++;
    for (size_t i = 0; i < COUNT_OF(ELEMENTS); i++)
        if (strlen(ELEMENTS[i].name) == name.size &&
            strncasecmp(ELEMENTS[i].name, name.data, name.size) == 0)
            return &ELEMENTS[i];
    return NULL;
}

static bool is(const struct element *element, const char *name)
{
    return element && strcmp(element->name, name) == 0;
}

/* With the white space after it, where that means nothing. */
static struct text tag_at(const char *begin, const char *end)
{
    const char *at = begin + 1 + (end - begin > 1 && begin[1] == '/');
    if (at == end || !is_letter(*at))
        return TEXT_NONE;
    while (at < end && *at != '>' && *at != '<')
        at++;
    if (at == end || *at == '<')
        return TEXT_NONE;
    const struct text tag = text_between(begin, at + 1);
    const struct element *const element = element_of(tag);
    const bool takes_space =
        element && (element->breaks > 0 || element->name[0] == 't' || is(element, "br")) &&
        (is_closing(tag) || !is(element, "pre"));
    return takes_space ? text_between(begin, json_skip_space(at + 1, end)) : tag;
}

/* Takes the entity that `text` starts with, and returns its character. 0 if there is none. */
static int32_t take_entity(struct text *text)
{
    const char *const close =
        memchr(text->data, ';', text->size < ENTITY_MAX ? text->size : ENTITY_MAX);
    const struct text entity = close ? text_between(text->data, close + 1) : TEXT("");
    long point = 0;
    for (size_t i = 0; i < COUNT_OF(ENTITIES); i++)
        if (text_equal(entity, text_of(ENTITIES[i].entity)))
            point = ENTITIES[i].point;
    if (text_starts_with(entity, TEXT("&#"))) {
        const bool is_hex = (entity.data[2] | 0x20) == 'x';
        char *stop = NULL;
        point = strtol(entity.data + 2 + is_hex, &stop, is_hex ? 16 : 10);
        point = stop == close && point > 0 && point <= 0x10ffff ? point : 0;
    }
    if (point == 0 || utf8_is_surrogate((int32_t)point))
        return 0;
    *text = text_between(text_end(entity), text_end(*text));
    return (int32_t)point;
}

static struct text find_mark(struct mark_scan *scan)
{
    const char *const end = text_end(scan->rest);
    for (const char *at = scan->rest.data; at < end; at++) {
        struct text rest = text_between(at, end);
        if (*at == '&' && take_entity(&rest))
            return text_between(at, rest.data);
        const struct text tag = *at == '<' ? tag_at(at, end) : TEXT_NONE;
        if (tag.data)
            return tag;
    }
    return TEXT_NONE;
}

static void add_unescaped(struct buffer *out, struct text text)
{
    while (text.size > 0) {
        const int32_t point = text.data[0] == '&' ? take_entity(&text) : 0;
        if (point) {
            utf8_add(out, point);
        } else {
            buffer_add_byte(out, text.data[0]);
            text = text_between(text.data + 1, text_end(text));
        }
    }
}

static void add_breaks(const struct mark_scan *scan, struct buffer *out, unsigned count)
{
    if (out->size == 0 || out->size == scan->state[STATE_ITEM_START])
        return;
    for (size_t i = 1; i <= out->size && count > 0 && out->data[out->size - i] == '\n'; i++)
        count--;
    buffer_add(out, (struct text){"\n\n", count});
}

static void add_bullet(struct mark_scan *scan, struct buffer *out)
{
    const size_t depth = scan->state[STATE_LIST_DEPTH];
    const size_t level = depth > LISTS_MAX ? LISTS_MAX - 1 : depth - (depth > 0);
    size_t *const number = &scan->state[STATE_LISTS + level];
    buffer_printf(out, "%*s", 4 * (int)level, "");
    if (*number > 0)
        buffer_printf(out, "%zu. ", (*number)++);
    else
        buffer_add(out, TEXT("- "));
    scan->state[STATE_ITEM_START] = out->size;
}

static void open_element(struct mark_scan *scan, const struct element *element, struct text tag,
                         struct buffer *out)
{
    size_t *const state = scan->state;
    const bool is_list = is(element, "ul") || is(element, "ol");
    add_breaks(scan, out, is_list && state[STATE_LIST_DEPTH] > 0 ? 1 : element->breaks);
    buffer_add_string(out, element->open);
    if (is_list && state[STATE_LIST_DEPTH]++ < LISTS_MAX)
        state[STATE_LISTS + state[STATE_LIST_DEPTH] - 1] = is(element, "ol");
    if (is(element, "li"))
        add_bullet(scan, out);
    if (is(element, "blockquote"))
        state[STATE_ITEM_START] = out->size;
    if (is(element, "table"))
        state[STATE_ROWS] = state[STATE_COLUMNS] = 0;
    state[STATE_COLUMNS] += is(element, "td") || is(element, "th");
    state[STATE_IN_CODE_BLOCK] = is(element, "pre");
    if (is(element, "a") && markup_is_web_address(markup_attribute(tag, "href"))) {
        scan->pending = markup_attribute(tag, "href");
        buffer_add_byte(out, '[');
    }
    if (is(element, "img"))
        markup_add_note(out, "image", markup_attribute(tag, "src"));
}

static void close_element(struct mark_scan *scan, const struct element *element, struct buffer *out)
{
    size_t *const state = scan->state;
    buffer_add_string(out, element->close);
    if (is(element, "pre")) {
        add_breaks(scan, out, 1);
        buffer_add(out, TEXT("```"));
        state[STATE_IN_CODE_BLOCK] = false;
    }
    if ((is(element, "ul") || is(element, "ol")) && state[STATE_LIST_DEPTH] > 0)
        state[STATE_LIST_DEPTH]--;
    if (is(element, "tr") && state[STATE_ROWS]++ == 0) {
        buffer_add(out, TEXT("\n|"));
        for (size_t i = 0; i < state[STATE_COLUMNS]; i++)
            buffer_add(out, TEXT("---|"));
    }
    if (is(element, "a") && scan->pending.data) {
        CLEANUP(buffer_release) struct buffer address = {0};
        add_unescaped(&address, scan->pending);
        out->failed |= address.failed;
        markup_end_link(out, buffer_text(&address));
        scan->pending = TEXT_NONE;
    }
    /* A tag that follows sets itself off, and the text's end needs no break. */
    const struct text next = scan->rest.size > 0 && scan->rest.data[0] == '<'
                                 ? tag_at(scan->rest.data, text_end(scan->rest))
                                 : TEXT_NONE;
    const struct element *const following = next.data ? element_of(next) : NULL;
    if (scan->rest.size > 0 && !(following && following->breaks > 0))
        add_breaks(scan, out, element->breaks);
}

static void show_mark(struct mark_scan *scan, struct text mark, struct buffer *out)
{
    const struct element *const element = mark.data[0] == '<' ? element_of(mark) : NULL;
    if (mark.data[0] == '&')
        add_unescaped(out, mark);
    else if (scan->state[STATE_IN_CODE_BLOCK] && !is(element, "pre"))
        buffer_add_string(out, is(element, "br") ? "\n" : "");
    else if (element && is_closing(mark))
        close_element(scan, element, out);
    else if (element)
        open_element(scan, element, mark, out);
    if (scan->is_full && !scan->pending.data && memchr(mark.data, '=', mark.size))
        markup_add_note(out, "mark", json_root(mark));
}

static void escape(struct buffer *out, struct text plain)
{
    for (size_t i = 0; i < plain.size; i++) {
        if (plain.data[i] == '&' || plain.data[i] == '<')
            buffer_add_string(out, plain.data[i] == '&' ? "&amp;" : "&lt;");
        else
            buffer_add_byte(out, plain.data[i]);
    }
}

const struct markup HTML_MARKUP = {find_mark, show_mark, escape};
