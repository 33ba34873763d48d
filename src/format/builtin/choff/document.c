#include "format/builtin/choff/document.h"

#include "base/map.h"
#include "format/builtin/choff/utf16.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* A marker that was found in the content. `raw` points into the content. */
struct located_marker {
    struct text raw;
    struct text name; /* if it was just parsed */
    struct text kept; /* else the element that the owner wrote for it */
};

struct marker_list {
    struct text content;
    struct located_marker *markers;
    size_t count;
    size_t capacity;
    bool failed;
};

static void marker_list_release(struct marker_list *found)
{
    free(found->markers);
}

static void markers_parse(struct marker_list *found, enum marker_type type)
{
    for (struct marker_cursor at = marker_cursor(found->content); marker_next(&at);)
        if (at.type == type)
            found->failed |= !ARRAY_APPEND(found->markers, found->count, found->capacity,
                                           (struct located_marker){.raw = at.raw, .name = at.name});
}

/*
 * Finds where the markers that the owner recorded now stand in the content. Several with the same
 * text are matched to its occurrences in order.
 */
static void markers_relocate(struct marker_list *found, struct text markers,
                             const char *skipped_type)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(map_release) struct map resume = {0};
    const char *const end = text_end(found->content);
    for (struct json_cursor at = json_cursor(markers); json_next(&at);) {
        const struct text string = json_get(at.value, "raw");
        const struct text raw = json_string(string, &scratch);
        if (raw.size == 0 || (skipped_type && json_get_is(at.value, "type", skipped_type)))
            continue;
        const char *const from = map_get(&resume, string);
        const char *const start = text_find(from ? text_between(from, end) : found->content, raw);
        if (start)
            found->failed |=
                !ARRAY_APPEND(found->markers, found->count, found->capacity,
                              (struct located_marker){.raw = {start, raw.size}, .kept = at.value});
        found->failed |= !map_put(&resume, string, (void *)(start ? start + raw.size : end));
    }
    found->failed |= scratch.failed;
}

static int located_compare(const void *left, const void *right)
{
    const struct located_marker *const a = left, *const b = right;
    return (a->raw.data > b->raw.data) - (a->raw.data < b->raw.data);
}

static void add_parsed(struct buffer *list, const struct located_marker *marker, size_t start)
{
    buffer_add_string(list, marker->raw.data[0] == '{' ? "{\"type\":\"simple\",\"value\":"
                                                       : "{\"value\":");
    json_quote(list, marker->name);
    buffer_printf(list, ",\"position\":{\"start\":%zu,\"end\":%zu},\"raw\":", start,
                  start + utf16_length(marker->raw));
    json_quote(list, marker->raw);
    buffer_add_byte(list, '}');
}

static void add_kept(struct buffer *list, const struct located_marker *marker, size_t start)
{
    CLEANUP(buffer_release) struct buffer moved = buffer_of(marker->kept);
    json_set_unsigned(&moved, "position.start", start);
    json_set_unsigned(&moved, "position.end", start + utf16_length(marker->raw));
    buffer_add(list, buffer_text(&moved));
    list->failed |= moved.failed;
}

/* Adds the markers to a list, in the order of the content. */
static void marker_list_write(struct marker_list *found, struct buffer *list)
{
    if (found->count > 1)
        qsort(found->markers, found->count, sizeof *found->markers, located_compare);
    const char *measured = found->content.data;
    size_t start = 0;
    for (size_t i = 0; i < found->count; i++) {
        const struct located_marker *const marker = &found->markers[i];
        start += utf16_length(text_between(measured, marker->raw.data));
        measured = marker->raw.data;
        list_next(list);
        if (marker->kept.data)
            add_kept(list, marker, start);
        else
            add_parsed(list, marker, start);
    }
    list->failed |= found->failed;
}

size_t choff_document_add_markers(struct buffer *out, struct text content, enum marker_type type)
{
    CLEANUP(marker_list_release) struct marker_list found = {.content = content};
    CLEANUP(buffer_release) struct buffer list = {0};
    markers_parse(&found, type);
    marker_list_write(&found, &list);
    buffer_add(out, list_close(&list));
    out->failed |= list.failed;
    return found.count;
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

static void store(struct marker_list *found, struct buffer *entry, const char *path)
{
    CLEANUP(buffer_release) struct buffer list = {0};
    marker_list_write(found, &list);
    list_store(&list, entry, path);
    found->count = 0;
}

void choff_document_refresh(struct buffer *entry, struct text content)
{
    static const char *const others[] = {"choffDocument.patterns", "choffDocument.directionals",
                                         "choffDocument.branches", "choffDocument.socialLayers",
                                         "choffDocument.errors"};
    CLEANUP(marker_list_release) struct marker_list found = {.content = content};
    json_set(entry, "choffDocument.text", json_get(json_document(entry), "content"));

    markers_parse(&found, MARKER_STATE);
    markers_relocate(&found, json_get(json_document(entry), "choffDocument.states"), "simple");
    store(&found, entry, "choffDocument.states");

    markers_parse(&found, MARKER_CONTEXT);
    store(&found, entry, "choffDocument.contexts");

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const struct text markers = json_get(json_document(entry), others[i]);
        if (json_type(markers) != JSON_ARRAY)
            continue;
        markers_relocate(&found, markers, NULL);
        store(&found, entry, others[i]);
    }
}
