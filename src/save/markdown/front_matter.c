/*
 * libyaml reads the front matter. It is written here, because libyaml's emitter turns emoji into
 * escapes, and leaves a title such as "no" unquoted, which other readers take for a boolean.
 */
#include "save/markdown/front_matter.h"

#include "base/time.h"
#include "base/utf8.h"
#include "save/markdown/syntax.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <yaml.h>

static const char *const FIELD_NAMES[FIELD_COUNT] = {
    [FIELD_ID] = "id",           [FIELD_TITLE] = "title",     [FIELD_TYPE] = "type",
    [FIELD_CREATED] = "created", [FIELD_UPDATED] = "updated", [FIELD_TAGS] = "tags",
};

const char *field_name(enum field field)
{
    return FIELD_NAMES[field];
}

int page_locate(struct error *error, size_t line)
{
    if (line > 0 && error->code == ERROR_INVALID) {
        error->line = line;
        error->column = 1;
    }
    return error->code;
}

void front_matter_release(struct front_matter *front)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        buffer_release(&front->values[i]);
    free(front->tags);
    *front = (struct front_matter){0};
}

struct text front_matter_get(const struct front_matter *front, enum field field)
{
    return front->lines[field] ? buffer_text(&front->values[field]) : TEXT_NONE;
}

bool front_matter_is_delimiter(struct text line)
{
    if (!text_starts_with(line, TEXT("---")))
        return false;
    while (text_ends_with(line, TEXT("\r")))
        line.size--;
    return line_trim(line).size == strlen("---");
}

/* ---- Writing ---- */

static bool is_word_in(struct text text, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == text.size && strncasecmp(*words, text.data, text.size) == 0)
            return true;
    return false;
}

static bool is_line_break_or_mark(int32_t point)
{
    return point == '\n' || point == '\t' || point == 0x2028 || point == 0x2029 ||
           point == 0xfeff || point == 0xfffe || point == 0xffff;
}

/* Whether every YAML reader takes this for the same string, also inside a list. */
static bool needs_no_quotes(struct text text)
{
    static const char *const words[] = {"null", "true", "false", "yes", "no",
                                        "on",   "off",  "y",     "n",   NULL};
    if (text.size == 0 || text_ends_with(text, TEXT(" ")) || is_word_in(text, words) ||
        !(isalnum((uint8_t)text.data[0]) || (uint8_t)text.data[0] >= 0x80))
        return false;
    bool may_be_number = isdigit((uint8_t)text.data[0]);
    size_t dashes = 0;
    for (struct text rest = text; rest.size > 0;) {
        const int32_t point = utf8_next(&rest);
        if (is_line_break_or_mark(point) || (point < 0x80 && strchr(":#,[]{}?", (char)point)))
            return false;
        dashes += point == '-';
        may_be_number &= point < 0x80 && (isxdigit(point) || strchr("_.+-xo", (char)point));
    }
    /* A date has two dashes, and a UUID four. */
    return !may_be_number || dashes > 2;
}

void front_matter_add_scalar(struct buffer *out, struct text plain)
{
    CLEANUP(buffer_release) struct buffer encoded = {0};
    references_encode(&encoded, plain, "");
    out->failed |= encoded.failed;
    if (needs_no_quotes(buffer_text(&encoded))) {
        buffer_add(out, buffer_text(&encoded));
        return;
    }
    buffer_add_byte(out, '"');
    for (struct text rest = buffer_text(&encoded); rest.size > 0;) {
        const char *const at = rest.data;
        const int32_t point = utf8_next(&rest);
        if (point == '\n' || point == '\t')
            buffer_add_string(out, point == '\n' ? "\\n" : "\\t");
        else if (is_line_break_or_mark(point))
            buffer_printf(out, "\\u%04X", (unsigned)point);
        else if (point == '"' || point == '\\')
            buffer_printf(out, "\\%c", *at);
        else
            buffer_add(out, text_between(at, rest.data));
    }
    buffer_add_byte(out, '"');
}

static void key_add(struct buffer *out, enum field field)
{
    buffer_add_string(out, FIELD_NAMES[field]);
    buffer_add(out, TEXT(": "));
}

void front_matter_add(struct buffer *out, enum field field, struct text plain)
{
    key_add(out, field);
    front_matter_add_scalar(out, plain);
    buffer_add_byte(out, '\n');
}

void front_matter_add_time(struct buffer *out, enum field field, int64_t time)
{
    key_add(out, field);
    buffer_add_string(out, time_format(time, "%Y-%m-%dT%H:%M:%SZ\n").string);
}

/* ---- Reading ---- */

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct text yaml;
    struct front_matter *front;
    struct error *error;
};

static void reader_release(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
}

/* libyaml counts from 0, and starts below the first delimiter. */
static size_t line_of(const struct reader *reader, yaml_mark_t mark)
{
    return reader->front->offset + mark.line + 2;
}

static int syntax_refuse(const struct reader *reader)
{
    const yaml_parser_t *const parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        return error_no_memory(reader->error);
    /* An open quote or bracket shows only further down, so name the line that opened it. */
    const bool is_unclosed =
        parser->context && (strstr(parser->context, "flow") || parser->error == YAML_SCANNER_ERROR);
    yaml_mark_t mark = is_unclosed ? parser->context_mark : parser->problem_mark;
    for (size_t i = 0;
         parser->error == YAML_READER_ERROR && i < parser->problem_offset && i < reader->yaml.size;
         i++)
        mark.line += reader->yaml.data[i] == '\n';
    error_describe(reader->error, ERROR_INVALID,
                   "the front matter is not YAML: %s; close its quotes and brackets, and quote a "
                   "value that has a colon",
                   parser->problem ? parser->problem : "unknown fault");
    reader->error->line = line_of(reader, mark);
    reader->error->column = mark.column + 1;
    return ERROR_INVALID;
}

static int event_next(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : syntax_refuse(reader);
}

/* The present event's scalar. A null is empty. */
static struct text scalar_of(const yaml_event_t *event)
{
    static const char *const nulls[] = {"null", "~", NULL};
    const struct text value = {(const char *)event->data.scalar.value, event->data.scalar.length};
    return event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE && is_word_in(value, nulls)
               ? TEXT("")
               : value;
}

/* The tags get their addresses once the buffer has stopped moving. */
static int tag_add(struct reader *reader, struct text tag)
{
    struct front_matter *const front = reader->front;
    struct buffer *const all = &front->values[FIELD_TAGS];
    const size_t start = all->size;
    references_decode(all, tag);
    return ARRAY_APPEND(front->tags, front->tag_count, front->tag_capacity,
                        (struct text){NULL, all->size - start})
               ? 0
               : error_no_memory(reader->error);
}

/* As in "tags: boats, knots". */
static int tags_split(struct reader *reader, struct text rest)
{
    while (rest.size > 0) {
        const char *const comma = text_find(rest, TEXT(","));
        const struct text tag = line_trim(text_between(rest.data, comma ? comma : text_end(rest)));
        if (tag.size > 0 && tag_add(reader, tag) < 0)
            return -ENOMEM;
        rest = text_between(comma ? comma + 1 : text_end(rest), text_end(rest));
    }
    return 0;
}

static int tags_read(struct reader *reader)
{
    const yaml_event_t *const event = &reader->event;
    if (event->type == YAML_SCALAR_EVENT)
        return tags_split(reader, scalar_of(event));
    for (const bool is_list = event->type == YAML_SEQUENCE_START_EVENT; is_list;) {
        if (event_next(reader) < 0)
            return reader->error->code;
        if (event->type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (event->type != YAML_SCALAR_EVENT)
            break;
        /* In "- #boats", YAML takes the tag for a comment. */
        if (scalar_of(event).size == 0 && event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
            return page_refuse(reader->error, line_of(reader, event->start_mark),
                               "this tag is empty; remove it, or quote a tag that starts with #");
        if (tag_add(reader, scalar_of(event)) < 0)
            return -ENOMEM;
    }
    return page_refuse(reader->error, line_of(reader, event->start_mark),
                       "the tags must be a list of texts; write them as [one, two]");
}

/*
 * Whether "#2" or "#boats" follows the present scalar. A comment that is meant has a space: "# ".
 */
static bool scalar_is_cut_at_hash(const struct reader *reader)
{
    const yaml_event_t *const event = &reader->event;
    if (event->type != YAML_SCALAR_EVENT || event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)
        return false;
    struct text rest = reader->yaml;
    /* libyaml counts characters, not bytes. */
    for (size_t i = 0; i < event->end_mark.index && rest.size > 0; i++)
        (void)utf8_next(&rest);
    while (text_take_any(&rest, " \t")) {
    }
    return text_take_any(&rest, "#") && rest.size > 0 && !isspace((uint8_t)rest.data[0]);
}

/* The present event is the key. An editor's template may add one such as "aliases: []". */
static int unknown_read(struct reader *reader, struct text key, size_t line)
{
    const yaml_event_t *const event = &reader->event;
    struct error refusal = {0};
    page_refuse(&refusal, line,
                "a page has no place for \"%.*s\"; remove that property, or move its value into "
                "the title, the tags or the text",
                (int)utf8_cut(key, 80).size, key.data);
    bool is_empty = false;
    if (key.size > 0 && event_next(reader) == 0)
        is_empty = event->type == YAML_SEQUENCE_START_EVENT
                       ? event_next(reader) == 0 && event->type == YAML_SEQUENCE_END_EVENT
                       : event->type == YAML_SCALAR_EVENT && scalar_of(event).size == 0 &&
                             !scalar_is_cut_at_hash(reader);
    if (!is_empty)
        *reader->error = refusal;
    return is_empty ? 0 : refusal.code;
}

/* The present event is the key. */
static int field_read(struct reader *reader)
{
    const yaml_event_t *const event = &reader->event;
    struct front_matter *const front = reader->front;
    const size_t line = line_of(reader, event->start_mark);
    const struct text key = event->type == YAML_SCALAR_EVENT ? scalar_of(event) : TEXT("");
    enum field field = 0;
    while (field < FIELD_COUNT && !text_equal(key, text_of(FIELD_NAMES[field])))
        field++;
    if (field == FIELD_COUNT)
        return unknown_read(reader, key, line);
    if (front->lines[field])
        return page_refuse(reader->error, line, "\"%s\" is there twice; remove one",
                           FIELD_NAMES[field]);
    front->lines[field] = line;
    if (event_next(reader) < 0)
        return reader->error->code;
    if (scalar_is_cut_at_hash(reader))
        return page_refuse(reader->error, line,
                           "YAML takes the # and all after it for a comment; put the value in "
                           "quotes, or leave the # out");
    if (field == FIELD_TAGS)
        return tags_read(reader);
    if (event->type != YAML_SCALAR_EVENT)
        return page_refuse(reader->error, line, "\"%s\" must be a text; put it in quotes",
                           FIELD_NAMES[field]);
    references_decode(&front->values[field], scalar_of(event));
    return 0;
}

static int fields_read(struct reader *reader)
{
    const yaml_event_t *const event = &reader->event;
    unsigned mappings = 0;
    for (bool is_inside = false; event->type != YAML_STREAM_END_EVENT;) {
        if (event_next(reader) < 0)
            return reader->error->code;
        if (is_inside && event->type == YAML_MAPPING_END_EVENT)
            is_inside = false;
        else if (is_inside && field_read(reader) < 0)
            return reader->error->code;
        else if (is_inside)
            continue;
        else if (event->type == YAML_MAPPING_START_EVENT && mappings++ == 0)
            is_inside = true;
        else if (event->type == YAML_MAPPING_START_EVENT || event->type == YAML_SCALAR_EVENT ||
                 event->type == YAML_SEQUENCE_START_EVENT || event->type == YAML_ALIAS_EVENT)
            return page_refuse(reader->error, line_of(reader, event->start_mark),
                               "the front matter must have lines such as \"title: Knots\"; mend "
                               "it, or do not begin the page with ---");
    }
    return 0;
}

int front_matter_parse(struct front_matter *front, struct text yaml, struct error *error)
{
    CLEANUP(reader_release) struct reader reader = {.yaml = yaml, .front = front, .error = error};
    if (!yaml_parser_initialize(&reader.parser))
        return error_no_memory(error);
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)yaml.data, yaml.size);
    yaml_parser_set_encoding(&reader.parser, YAML_UTF8_ENCODING);
    if (fields_read(&reader) < 0)
        return error->code;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (front->values[i].failed)
            return error_no_memory(error);
    const char *next = buffer_text(&front->values[FIELD_TAGS]).data;
    for (size_t i = 0; i < front->tag_count; next += front->tags[i++].size)
        front->tags[i].data = next;
    return 0;
}
