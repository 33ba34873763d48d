#include "format/builtin/choff/document.h"

#include "base/map.h"
#include "format/builtin/choff/utf16.h"
#include "format/list.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* A marker at its place in the content. */
struct placed {
    struct text raw;
    struct text name; /* if it was just parsed */
    struct text kept; /* else the element that the owner wrote for it */
};

struct placement {
    struct text content;
    struct placed *markers;
    size_t count;
    size_t capacity;
    bool failed;
};

static void placement_release(struct placement *placement)
{
    free(placement->markers);
}

static void place(struct placement *placement, struct placed marker)
{
    if (ARRAY_RESERVE(placement->markers, placement->capacity, placement->count + 1))
        placement->markers[placement->count++] = marker;
    else
        placement->failed = true;
}

static void place_parsed(struct placement *placement, enum marker_type type)
{
    for (struct marker_cursor at = marker_cursor(placement->content); marker_next(&at);)
        if (at.type == type)
            place(placement, (struct placed){.raw = at.raw, .name = at.name});
}

/* Markers with the same text take its occurrences in turn. */
static void place_kept(struct placement *placement, struct text markers, const char *skipped_type)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(map_release) struct map resume = {0};
    const char *const end = text_end(placement->content);
    for (struct json_cursor at = json_cursor(markers); json_next(&at);) {
        const struct text string = json_get(at.value, "raw");
        const struct text raw = json_string(string, &scratch);
        if (raw.size == 0 || (skipped_type && json_get_is(at.value, "type", skipped_type)))
            continue;
        const char *const from = map_get(&resume, string);
        const char *const found =
            text_find(from ? text_between(from, end) : placement->content, raw);
        if (found)
            place(placement, (struct placed){.raw = {found, raw.size}, .kept = at.value});
        placement->failed |= !map_put(&resume, string, (void *)(found ? found + raw.size : end));
    }
    placement->failed |= scratch.failed;
}

static int placed_compare(const void *left, const void *right)
{
    const struct placed *const a = left, *const b = right;
    return (a->raw.data > b->raw.data) - (a->raw.data < b->raw.data);
}

static void add_parsed(struct buffer *list, const struct placed *marker, size_t start)
{
    buffer_add_string(list, marker->raw.data[0] == '{' ? "{\"type\":\"simple\",\"value\":"
                                                       : "{\"value\":");
    json_quote(list, marker->name);
    buffer_printf(list, ",\"position\":{\"start\":%zu,\"end\":%zu},\"raw\":", start,
                  start + utf16_length(marker->raw));
    json_quote(list, marker->raw);
    buffer_add_byte(list, '}');
}

static void add_kept(struct buffer *list, const struct placed *marker, size_t start)
{
    CLEANUP(buffer_release) struct buffer moved = {0};
    buffer_add(&moved, marker->kept);
    json_set_unsigned(&moved, "position.start", start);
    json_set_unsigned(&moved, "position.end", start + utf16_length(marker->raw));
    buffer_add(list, buffer_text(&moved));
    list->failed |= moved.failed;
}

/* Adds the markers to a list, in the order of the content. */
static void placement_list(struct placement *placement, struct buffer *list)
{
    if (placement->count > 1)
        qsort(placement->markers, placement->count, sizeof *placement->markers, placed_compare);
    const char *measured = placement->content.data;
    size_t start = 0;
    for (size_t i = 0; i < placement->count; i++) {
        const struct placed *const marker = &placement->markers[i];
        start += utf16_length(text_between(measured, marker->raw.data));
        measured = marker->raw.data;
        list_next(list);
        if (marker->kept.data)
            add_kept(list, marker, start);
        else
            add_parsed(list, marker, start);
    }
    list->failed |= placement->failed;
}

size_t choff_document_add_markers(struct buffer *out, struct text content, enum marker_type type)
{
    CLEANUP(placement_release) struct placement placement = {.content = content};
    CLEANUP(buffer_release) struct buffer list = {0};
    place_parsed(&placement, type);
    placement_list(&placement, &list);
    buffer_add(out, list_close(&list));
    out->failed |= list.failed;
    return placement.count;
}

void choff_document_add(struct buffer *out, struct text content)
{
    buffer_add_string(out, "{\"text\":");
    json_quote(out, content);
    buffer_add_string(out, ",\"states\":");
    const size_t states = choff_document_add_markers(out, content, MARKER_STATE);
    buffer_add_string(out, ",\"contexts\":");
    const size_t total = states + choff_document_add_markers(out, content, MARKER_CONTEXT);
    /* Markers in 100 characters, to three places. Integers keep the locale out of it. */
    const uint64_t density = total > 0 ? total * UINT64_C(100000) / utf16_length(content) : 0;
    buffer_printf(out,
                  ",\"patterns\":[],\"directionals\":[],\"branches\":[],\"socialLayers\":[],"
                  "\"errors\":[],\"parseTime\":0,\"statistics\":{\"totalMarkers\":%zu,"
                  "\"markerDensity\":%u.%03u,%s\"branchComplexity\":0}}",
                  total, (unsigned)(density / 1000), (unsigned)(density % 1000),
                  states > 0 ? "\"dominantStateType\":\"simple\"," : "");
}

static void store(struct placement *placement, struct buffer *entry, const char *path)
{
    CLEANUP(buffer_release) struct buffer list = {0};
    placement_list(placement, &list);
    list_store(&list, entry, path);
    placement->count = 0;
}

void choff_document_refresh(struct buffer *entry, struct text content)
{
    static const char *const others[] = {"choffDocument.patterns", "choffDocument.directionals",
                                         "choffDocument.branches", "choffDocument.socialLayers",
                                         "choffDocument.errors"};
    CLEANUP(placement_release) struct placement placement = {.content = content};
    json_set(entry, "choffDocument.text", json_get(json_document(entry), "content"));

    place_parsed(&placement, MARKER_STATE);
    place_kept(&placement, json_get(json_document(entry), "choffDocument.states"), "simple");
    store(&placement, entry, "choffDocument.states");

    place_parsed(&placement, MARKER_CONTEXT);
    store(&placement, entry, "choffDocument.contexts");

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const struct text markers = json_get(json_document(entry), others[i]);
        if (json_type(markers) != JSON_ARRAY)
            continue;
        place_kept(&placement, markers, NULL);
        store(&placement, entry, others[i]);
    }
}
