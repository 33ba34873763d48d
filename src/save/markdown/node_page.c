#include "save/markdown/node_page.h"

#include "save/markdown/page_name.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>
#include <strings.h>

#define OBSERVATIONS "## Observations"
#define RELATIONS "## Relations"
/* What would end a link, or its line. */
#define LINK_SPECIALS "\n[]|"

void neighbourhood_add(struct buffer *out, struct text node, struct text triples)
{
    buffer_add_byte(out, '[');
    buffer_add(out, node);
    buffer_add_byte(out, ',');
    buffer_add(out, triples);
    buffer_add_byte(out, ']');
}

struct text neighbourhood_node(struct text neighbourhood)
{
    return triple_split(neighbourhood).from;
}

struct text neighbourhood_triples(struct text neighbourhood)
{
    return triple_split(neighbourhood).label;
}

/* ---- Rendering ---- */

static void string_add(struct buffer *out, struct text string, const char *specials)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    references_encode(out, json_string(string, &scratch), specials);
    out->failed |= scratch.failed;
}

/* A further line is indented, if that can be told from a blank line and from a nested list. */
static void observation_add(struct buffer *out, struct text plain)
{
    buffer_add_string(out, plain.size > 0 ? "- " : "-");
    for (struct text rest = plain, line; line_shift(&rest, &line);) {
        references_encode(out, line, "");
        if (text_end(line) < text_end(plain))
            buffer_add_string(out, rest.size > 0 && !strchr(" \t\n-*+", rest.data[0]) ? "\n  "
                                                                                      : "&#xA;");
    }
    buffer_add_byte(out, '\n');
}

/* [[Harbour gateway]], or [[tcp-ip|tcp/ip]] where the page's name is not the id. */
static void link_add(struct buffer *out, struct text id)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text plain = json_string(id, &scratch);
    const struct name stem = page_stem(plain);
    buffer_add(out, TEXT("[["));
    if (!text_equal(text_of(stem.string), plain)) {
        references_encode(out, text_of(stem.string), LINK_SPECIALS);
        buffer_add_byte(out, '|');
    }
    string_add(out, id, LINK_SPECIALS);
    buffer_add(out, TEXT("]]"));
    out->failed |= scratch.failed;
}

/* "likes [[Bob]]" for an edge from the node, and "[[Bob]] likes" for one to it. */
static void relation_add(struct buffer *out, struct text triple, struct text id)
{
    const struct edge_ends ends = triple_split(triple);
    const bool is_outgoing = json_type(id) == JSON_STRING && json_string_equal(ends.from, id);
    if (!is_outgoing) {
        link_add(out, ends.from);
        buffer_add_byte(out, ' ');
    }
    string_add(out, ends.label, LINK_SPECIALS);
    if (is_outgoing) {
        buffer_add_byte(out, ' ');
        link_add(out, ends.to);
    }
}

static void string_field_add(struct buffer *out, enum field field, struct text string)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    front_matter_add(out, field, json_string(string, &scratch));
    out->failed |= scratch.failed;
}

void node_page_render(struct buffer *out, const struct graph *graph, struct text neighbourhood,
                      struct text id)
{
    const struct text node = neighbourhood_node(neighbourhood);
    const struct text name = json_get(node, graph->nodes->fields.id);
    buffer_add(out, TEXT("---\n"));
    front_matter_add(out, FIELD_ID, id);
    string_field_add(out, FIELD_TITLE, name);
    string_field_add(out, FIELD_TYPE, json_get(node, graph->kind));
    buffer_add(out, TEXT("---\n\n" OBSERVATIONS "\n\n"));
    const size_t start = out->size;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    for (struct json_cursor at = json_cursor(json_get(node, graph->nodes->facts)); json_next(&at);)
        if (json_type(at.value) == JSON_STRING)
            observation_add(out, json_string(at.value, &scratch));
    buffer_add_string(out, out->size > start ? "\n" RELATIONS "\n\n" : RELATIONS "\n\n");
    for (struct json_cursor at = json_cursor(neighbourhood_triples(neighbourhood));
         json_next(&at);) {
        buffer_add(out, TEXT("- "));
        relation_add(out, at.value, name);
        buffer_add_byte(out, '\n');
    }
    out->failed |= scratch.failed;
}

/* ---- Reading ---- */

enum list {
    LIST_NONE,
    LIST_OBSERVATIONS,
    LIST_RELATIONS,
};

/* An edge that the page started with, and how its line read. */
struct shown_edge {
    struct text triple;
    struct buffer line;
};

struct reader {
    const struct node_patch *patch;
    struct text id; /* a JSON string */
    struct shown_edge *shown;
    size_t shown_count;
    struct map by_line;
    enum list list;
    bool has_relations_heading;
    struct buffer observations; /* a JSON list */
    struct buffer observation;  /* the one that is being read */
    bool is_in_observation;
    struct edge_counts *counts;
    struct error *error;
};

static void reader_release(struct reader *reader)
{
    for (size_t i = 0; i < reader->shown_count; i++)
        buffer_release(&reader->shown[i].line);
    free(reader->shown);
    map_release(&reader->by_line);
    buffer_release(&reader->observations);
    buffer_release(&reader->observation);
}

/* Counts every edge as removed, until its line turns up. False without memory. */
static bool shown_edges_note(struct reader *reader)
{
    const struct text triples = neighbourhood_triples(reader->patch->neighbourhood);
    reader->shown = calloc(json_count(triples) + 1, sizeof *reader->shown);
    for (struct json_cursor at = json_cursor(triples); reader->shown && json_next(&at);) {
        struct shown_edge *const edge = &reader->shown[reader->shown_count++];
        edge->triple = at.value;
        relation_add(&edge->line, at.value, reader->id);
        edge_counts_add(reader->counts, at.value, -1);
        if (edge->line.failed ||
            !map_put(&reader->by_line, line_trim(buffer_text(&edge->line)), edge))
            return false;
    }
    return reader->shown;
}

static void observation_end(struct reader *reader)
{
    if (reader->is_in_observation) {
        list_next(&reader->observations);
        json_quote(&reader->observations, buffer_text(&reader->observation));
    }
    reader->observations.failed |= reader->observation.failed;
    buffer_resize(&reader->observation, 0);
    reader->is_in_observation = false;
}

/* `inside` stands between the brackets. What follows a | is the id only if the page's name fits. */
static void link_read(const struct reader *reader, struct text inside, struct buffer *id)
{
    const char *const bar = text_find(inside, TEXT("|"));
    CLEANUP(buffer_release) struct buffer target = {0}, shown = {0};
    references_decode(&target, line_trim(text_between(inside.data, bar ? bar : text_end(inside))));
    if (bar)
        references_decode(&shown, text_between(bar + 1, text_end(inside)));
    if (bar && text_equal(text_of(page_stem(buffer_text(&shown)).string), buffer_text(&target)))
        buffer_add(id, buffer_text(&shown));
    else if (reader->patch->resolve)
        reader->patch->resolve(reader->patch->context, buffer_text(&target), id);
    else
        buffer_add(id, buffer_text(&target));
    id->failed |= target.failed || shown.failed;
}

/* 1 if the item is a relation, 0 if it has another form, or -ENOMEM. */
static int relation_read(struct reader *reader, struct text item)
{
    const struct shown_edge *const shown = map_get(&reader->by_line, item);
    if (shown) {
        edge_counts_add(reader->counts, shown->triple, 1);
        return 1;
    }
    const char *const open = text_find(item, TEXT("[["));
    const char *const close = open ? text_find(text_between(open, text_end(item)), TEXT("]]")) : 0;
    if (!close)
        return 0;
    const struct text before = line_trim(text_between(item.data, open));
    const struct text after = line_trim(text_between(close + 2, text_end(item)));
    /* ![[Bob]] embeds a page, and has no label. */
    if ((before.size > 0) == (after.size > 0) || text_find(after, TEXT("[[")) ||
        line_trim(text_between(open + 2, close)).size == 0 || text_equal(before, TEXT("!")))
        return 0;
    CLEANUP(buffer_release) struct buffer own = {0}, label = {0}, other = {0}, triple = {0};
    json_decode(&own, reader->id);
    references_decode(&label, before.size > 0 ? before : after);
    link_read(reader, text_between(open + 2, close), &other);
    triple_add(&triple,
               (struct edge_ends){buffer_text(before.size > 0 ? &own : &other), buffer_text(&label),
                                  buffer_text(before.size > 0 ? &other : &own)});
    if (own.failed || label.failed || other.failed || triple.failed)
        return error_no_memory(reader->error);
    edge_counts_add(reader->counts, buffer_text(&triple), 1);
    return 1;
}

static bool is_heading(struct text line, const char *heading)
{
    line = line_trim(line);
    return line.size == strlen(heading) && strncasecmp(line.data, heading, line.size) == 0;
}

/* Takes the "- " off a line of a list. False if it has none. */
static bool bullet_take(struct text *line)
{
    struct text rest = *line;
    while (text_take_any(&rest, " \t")) {
    }
    if (!text_take_any(&rest, "-*+") || !(rest.size == 0 || text_take_any(&rest, " \t")))
        return false;
    *line = rest;
    return true;
}

static bool page_has_heading(const struct page *page, const char *heading)
{
    for (struct text rest = page->body, line; line_shift(&rest, &line);)
        if (is_heading(line, heading))
            return true;
    return false;
}

static bool was_observation(const struct reader *reader, struct text line)
{
    const struct text node = neighbourhood_node(reader->patch->neighbourhood);
    const struct text facts = json_get(node, reader->patch->graph->nodes->facts);
    for (struct json_cursor at = json_cursor(facts); json_next(&at);)
        if (json_string_is(at.value, line))
            return true;
    return false;
}

static int line_read(struct reader *reader, struct text line, size_t number)
{
    const bool is_item = bullet_take(&line);
    if (!is_item && reader->is_in_observation && line_trim(line).size > 0 &&
        (line.data[0] == ' ' || line.data[0] == '\t')) {
        buffer_add_byte(&reader->observation, '\n');
        references_decode(&reader->observation, text_between(line_trim(line).data, text_end(line)));
        return 0;
    }
    observation_end(reader);
    if (!is_item && line_trim(line).size == 0)
        return 0;
    if (!is_item && line.data[0] == '#') {
        reader->list = is_heading(line, RELATIONS) ? LIST_RELATIONS : LIST_OBSERVATIONS;
        return is_heading(line, RELATIONS) || is_heading(line, OBSERVATIONS)
                   ? 0
                   : page_refuse(reader->error, number,
                                 "this page has no place for another heading; keep \"" OBSERVATIONS
                                 "\" and \"" RELATIONS "\", and make the rest items of a list");
    }
    /* Deleting a heading must not turn one kind of line into the other. */
    if (reader->list == LIST_OBSERVATIONS && !reader->has_relations_heading &&
        map_get(&reader->by_line, line_trim(line)) && !was_observation(reader, line))
        return page_refuse(reader->error, number,
                           "this relation would become an observation; put \"" RELATIONS
                           "\" back above it");
    const bool is_observation =
        reader->list == LIST_OBSERVATIONS ||
        (reader->list == LIST_NONE && text_find(line, TEXT("[[")) && was_observation(reader, line));
    const int found = is_observation ? 0 : relation_read(reader, line_trim(line));
    if (found != 0)
        return found < 0 ? found : 0;
    /* A line without any link is an observation even here, where >> adds it. */
    if (reader->list == LIST_RELATIONS &&
        (text_find(line, TEXT("[[")) || text_find(line, TEXT("]]"))))
        return page_refuse(reader->error, number,
                           "this is not a relation; write \"- knows [[Bob]]\", or \"- [[Bob]] "
                           "knows\" for one that leads here");
    references_decode(&reader->observation, line);
    reader->is_in_observation = true;
    return 0;
}

static int fields_patch(const struct node_patch *patch, struct buffer *node, struct error *error)
{
    static const enum field lacking[] = {FIELD_CREATED, FIELD_UPDATED, FIELD_TAGS};
    const struct front_matter *const front = &patch->page->front;
    for (size_t i = 0; i < COUNT_OF(lacking); i++)
        if (front->values[lacking[i]].size > 0)
            return page_refuse(error, front->lines[lacking[i]],
                               "this page has no place for \"%s\"; make it an observation",
                               field_name(lacking[i]));
    const struct text kind = front_matter_get(front, FIELD_TYPE);
    CLEANUP(buffer_release) struct buffer old = {0};
    json_decode(&old, json_get(json_document(node), patch->graph->kind));
    if (kind.data && !text_equal(kind, buffer_text(&old)))
        json_set_string(node, patch->graph->kind, kind);
    return 0;
}

int node_page_patch(const struct node_patch *patch, struct buffer *node, struct edge_counts *counts,
                    struct error *error)
{
    const struct entry_type *const type = patch->graph->nodes;
    const struct text old = neighbourhood_node(patch->neighbourhood);
    CLEANUP(reader_release)
    struct reader reader = {patch, json_get(old, type->fields.id), .counts = counts,
                            .has_relations_heading = page_has_heading(patch->page, RELATIONS),
                            .error = error};
    buffer_add(node, old);
    if (node->failed || !shown_edges_note(&reader))
        return error_no_memory(error);
    if (fields_patch(patch, node, error) < 0)
        return error->code;
    size_t number = patch->page->body_line;
    for (struct text rest = patch->page->body, line; line_shift(&rest, &line); number++)
        if (line_read(&reader, line, number) < 0)
            return error->code;
    observation_end(&reader);

    /* What is no string was not shown, and is kept. */
    CLEANUP(buffer_release) struct buffer shown = {0};
    const struct text facts = json_get(old, type->facts);
    for (struct json_cursor at = json_cursor(facts); json_next(&at);)
        if (json_type(at.value) == JSON_STRING)
            list_add(&shown, at.value);
    CLEANUP(buffer_release) struct buffer read = buffer_of(buffer_text(&reader.observations));
    const struct text lists[] = {list_close(&shown), list_close(&read)};
    if (shown.failed || read.failed || reader.observations.failed || counts->failed)
        return error_no_memory(error);
    if (json_equal(lists[0], lists[1]))
        return node->failed ? error_no_memory(error) : 0;
    for (struct json_cursor at = json_cursor(facts); json_next(&at);)
        if (json_type(at.value) != JSON_STRING)
            list_add(&reader.observations, at.value);
    list_store(&reader.observations, node, type->facts);
    return node->failed ? error_no_memory(error) : 0;
}
