#include "save/edges.h"

#include "base/clock.h"
#include "save/validate.h"
#include "store/lookup.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* ---- Triples ---- */

void triple_add(struct buffer *out, struct edge_ends ends)
{
    const struct text parts[] = {ends.from, ends.label, ends.to};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_add_byte(out, i == 0 ? '[' : ',');
        json_quote(out, parts[i]);
    }
    buffer_add_byte(out, ']');
}

bool triple_add_of(struct buffer *out, const struct graph *graph, struct text edge)
{
    CLEANUP(buffer_release) struct buffer from = {0}, label = {0}, to = {0};
    const struct edge_ends ends = {json_string(json_get(edge, graph->from), &from),
                                   json_string(json_get(edge, graph->label), &label),
                                   json_string(json_get(edge, graph->to), &to)};
    out->failed |= from.failed || label.failed || to.failed;
    if (!ends.from.data || !ends.label.data || !ends.to.data)
        return false;
    triple_add(out, ends);
    return true;
}

struct edge_ends triple_split(struct text triple)
{
    struct text parts[3] = {0};
    struct json_cursor at = json_cursor(triple);
    for (size_t i = 0; i < COUNT_OF(parts) && json_next(&at); i++)
        parts[i] = at.value;
    return (struct edge_ends){parts[0], parts[1], parts[2]};
}

struct edge_count {
    struct edge_count *next;
    int count;
    int added; /* the sum of the positive counts */
    size_t size;
    char triple[];
};

void edge_counts_add(struct edge_counts *counts, struct text triple, int count)
{
    struct edge_count *found = map_get(&counts->by_triple, triple);
    if (!found) {
        found = map_reserve(&counts->by_triple, 1) ? malloc(sizeof *found + triple.size) : NULL;
        counts->failed |= !found;
        if (!found)
            return;
        *found = (struct edge_count){.size = triple.size};
        memcpy(found->triple, triple.data, triple.size);
        map_put(&counts->by_triple, (struct text){found->triple, found->size}, found);
        *(counts->last ? &counts->last->next : &counts->first) = found;
        counts->last = found;
    }
    found->count += count;
    found->added += count > 0 ? count : 0;
}

void edge_counts_list(const struct edge_counts *counts, struct text old_id, struct text new_id,
                      struct buffer *out)
{
    for (const struct edge_count *count = counts->first; count; count = count->next) {
        const struct edge_ends ends = triple_split((struct text){count->triple, count->size});
        CLEANUP(buffer_release) struct buffer from = {0}, label = {0}, to = {0};
        const struct edge_ends plain = {
            json_string(json_equal(ends.from, old_id) ? new_id : ends.from, &from),
            json_string(ends.label, &label),
            json_string(json_equal(ends.to, old_id) ? new_id : ends.to, &to)};
        out->failed |= from.failed || label.failed || to.failed;
        for (int i = 0; i < count->added; i++) {
            list_next(out);
            triple_add(out, plain);
        }
    }
    list_close(out);
}

void edge_counts_release(struct edge_counts *counts)
{
    while (counts->first) {
        struct edge_count *const freed = counts->first;
        counts->first = freed->next;
        free(freed);
    }
    map_release(&counts->by_triple);
    *counts = (struct edge_counts){0};
}

/* ---- Planning ---- */

struct edge_save {
    const char *directory;
    char *name;
    char *from;          /* the file that it takes over from, or null */
    struct buffer value; /* empty to remove the edge */
    struct attributes attributes;
};

void edge_saves_release(struct edge_saves *saves)
{
    for (size_t i = 0; i < saves->count; i++) {
        free(saves->items[i].name);
        free(saves->items[i].from);
        buffer_release(&saves->items[i].value);
    }
    free(saves->items);
    *saves = (struct edge_saves){0};
}

struct save edge_saves_get(const struct edge_saves *saves, size_t index)
{
    const struct edge_save *const item = &saves->items[index];
    return (struct save){.key = {item->directory, item->name},
                         .value = item->value.size > 0 ? buffer_text(&item->value) : TEXT_NONE,
                         .attributes = item->attributes,
                         .from = {item->directory, item->from},
                         .removes = item->value.size == 0};
}

struct planner {
    struct store *store;
    const struct node_change *change;
    struct identity identity;
    struct edge_saves *saves;
    struct map names;         /* that the saves use */
    struct edge_counts stays; /* the edges of the node under its new id, once the saves are made */
    struct entry **edges;     /* all in the store */
    size_t count;
    size_t capacity;
    bool failed;
};

static void planner_release(struct planner *planner)
{
    for (size_t i = 0; i < planner->count; i++)
        entry_drop(&planner->edges[i]);
    free(planner->edges);
    map_release(&planner->names);
    edge_counts_release(&planner->stays);
}

static void edge_collect(void *context, struct entry_key key, const struct file *file)
{
    struct planner *const planner = context;
    (void)key;
    if (file->entry &&
        !ARRAY_APPEND(planner->edges, planner->count, planner->capacity, entry_ref(file->entry)))
        planner->failed = true;
}

static void save_add(struct planner *planner, const char *name, const char *from, struct text value)
{
    struct edge_saves *const saves = planner->saves;
    if (!ARRAY_APPEND(saves->items, saves->count, saves->capacity,
                      (struct edge_save){planner->change->graph->edges->directory, strdup(name),
                                         from ? strdup(from) : NULL, buffer_of(value),
                                         store_default_attributes(planner->store, clock_now())})) {
        planner->failed = true;
        return;
    }
    const struct edge_save *const added = &saves->items[saves->count - 1];
    planner->failed |= !added->name || (from && !added->from) || added->value.failed ||
                       !map_put(&planner->names, text_of(added->name), added->name);
}

static struct name free_name(const struct planner *planner, struct text edge)
{
    const char *const directory = planner->change->graph->edges->directory;
    const struct name natural = identity_name(&planner->identity, edge);
    struct name name = natural;
    for (unsigned attempt = 1;; attempt++) {
        CLEANUP(file_release) struct file holder = {0};
        if (!map_get(&planner->names, text_of(name.string)) &&
            !store_find(planner->store, (struct entry_key){directory, name.string}, &holder))
            return name;
        name = name_variant(natural.string, json_digest(edge), attempt);
    }
}

static bool edge_touches(const struct graph *graph, struct text edge, struct text id)
{
    const struct text from = json_get(edge, graph->from), to = json_get(edge, graph->to);
    return (json_type(from) == JSON_STRING && json_string_equal(from, id)) ||
           (json_type(to) == JSON_STRING && json_string_equal(to, id));
}

static void edge_follow_rename(const struct node_change *change, struct buffer *edge)
{
    const char *const ends[] = {change->graph->from, change->graph->to};
    for (size_t i = 0; i < COUNT_OF(ends) && !edge->failed; i++) {
        const struct text end = json_get(json_document(edge), ends[i]);
        if (json_type(end) == JSON_STRING && json_string_equal(end, change->old_id))
            json_set(edge, ends[i], change->new_id);
    }
}

/* Notes that the store will have this edge. False if it will have an equal one anyway. */
static bool edge_stays(struct planner *planner, struct text edge)
{
    CLEANUP(buffer_release) struct buffer triple = {0};
    const bool is_edge = triple_add_of(&triple, planner->change->graph, edge);
    const bool is_first = !map_get(&planner->stays.by_triple, buffer_text(&triple));
    if (is_edge)
        edge_counts_add(&planner->stays, buffer_text(&triple), 1);
    planner->failed |= triple.failed || planner->stays.failed;
    return is_first;
}

/* An edge of the node that is in the store: it is removed, carried along, or left. */
static void present_edge_plan(struct planner *planner, const struct entry *entry)
{
    const struct node_change *const change = planner->change;
    CLEANUP(buffer_release) struct buffer triple = {0}, edge = buffer_of(entry_text(entry));
    struct edge_count *const count =
        change->counts && triple_add_of(&triple, change->graph, entry_text(entry))
            ? map_get(&change->counts->by_triple, buffer_text(&triple))
            : NULL;
    edge_follow_rename(change, &edge);
    planner->failed |= triple.failed || edge.failed;
    if (planner->failed)
        return;
    const bool is_removed = count && count->count < 0;
    if (is_removed)
        count->count++;
    const bool is_first = !is_removed && edge_stays(planner, buffer_text(&edge));
    const bool is_carried = !json_string_equal(change->old_id, change->new_id);
    if (is_removed || (is_carried && !is_first))
        save_add(planner, entry_name(entry), NULL, TEXT_NONE);
    else if (is_carried)
        save_add(planner, free_name(planner, buffer_text(&edge)).string, entry_name(entry),
                 buffer_text(&edge));
}

static int new_edge_plan(struct planner *planner, struct text triple, struct error *error)
{
    const struct graph *const graph = planner->change->graph;
    const struct edge_ends ends = triple_split(triple);
    CLEANUP(buffer_release) struct buffer edge = buffer_of(TEXT("{}")), completed = {0};
    json_set(&edge, graph->from, ends.from);
    json_set(&edge, graph->to, ends.to);
    json_set(&edge, graph->label, ends.label);
    edge_follow_rename(planner->change, &edge);
    if (edge.failed)
        return error_no_memory(error);
    if (!edge_stays(planner, buffer_text(&edge)))
        return 0;
    const struct name name = free_name(planner, buffer_text(&edge));
    const struct candidate candidate = {.key = {graph->edges->directory, name.string},
                                        .text = buffer_text(&edge),
                                        .sessions = planner->change->sessions};
    if (candidate_validate(planner->store, &candidate, &completed, error) < 0)
        return error->code;
    save_add(planner, name.string, NULL, buffer_text(&completed));
    return 0;
}

int edge_saves_plan(struct store *store, const struct node_change *change, struct edge_saves *saves,
                    struct error *error)
{
    const struct graph *const graph = change->graph;
    CLEANUP(planner_release)
    struct planner planner = {.store = store, .change = change, .saves = saves};
    bool has_work = !json_string_equal(change->old_id, change->new_id);
    const struct edge_count *const first = change->counts ? change->counts->first : NULL;
    for (const struct edge_count *count = first; count; count = count->next)
        has_work |= count->count != 0;
    if (!has_work || !store_describe(store, graph->edges->directory, &planner.identity, NULL))
        return 0;
    store_visit(store, graph->edges->directory, edge_collect, &planner);
    for (size_t i = 0; i < planner.count; i++) {
        if (entry_pin(&planner.edges[i], error) < 0)
            return error->code;
        const struct text edge = entry_text(planner.edges[i]);
        if (edge_touches(graph, edge, change->new_id) && !edge_touches(graph, edge, change->old_id))
            edge_stays(&planner, edge);
    }
    for (size_t i = 0; i < planner.count; i++)
        if (edge_touches(graph, entry_text(planner.edges[i]), change->old_id))
            present_edge_plan(&planner, planner.edges[i]);
    for (const struct edge_count *count = first; count; count = count->next)
        if (count->count > 0 &&
            new_edge_plan(&planner, (struct text){count->triple, count->size}, error) < 0)
            return error->code;
    return planner.failed ? error_no_memory(error) : 0;
}
