#include "format/facet.h"

#include "base/time.h"
#include "format/builtin/choff/marker.h"
#include "format/text_fields.h"
#include "json/string.h"
#include "json/value.h"

/*
 * Where CHOFF keeps what it has parsed out of a text. These are read in stores of every format,
 * since an entry keeps its fields and markers when it is imported elsewhere.
 */
static const struct facet_source {
    const char *list;
    const char *member;    /* of each element; null if the elements are the values */
    unsigned markers;      /* a bit for each marker_type that says the same in the text */
    bool outranks_markers; /* if the list has values, the text is not searched for markers */
} SOURCES[] = {
    [FACET_CONTEXT] = {"choffDocument.contexts", "value", 1 << MARKER_CONTEXT, false},
    [FACET_STATE] = {"choffDocument.states", "value", 1 << MARKER_STATE | 1 << MARKER_BLENDED_STATE,
                     false},
    [FACET_ANCHOR] = {"metadata.anchors", "type", 0, false},
    [FACET_TYPE] = {"metadata.pchoff.types", NULL, 1 << MARKER_TYPE, true},
    [FACET_INSIGHT] = {"metadata.pchoff.insights", NULL, 1 << MARKER_INSIGHT, true},
    [FACET_LEVEL] = {"metadata.pchoff.levels", NULL, 1 << MARKER_LEVEL, true},
    [FACET_PATTERN] = {"metadata.pchoff.patterns", NULL, 1 << MARKER_PATTERN, true},
    [FACET_SOURCE] = {"metadata.pchoff.sources", NULL, 1 << MARKER_SOURCE, true},
};

struct visit {
    facet_visitor *visit;
    void *context;
    struct buffer scratch;
    size_t count;
};

static void visit_value(struct visit *visit, struct text value)
{
    const struct text plain =
        json_type(value) == JSON_NUMBER ? value : json_string(value, &visit->scratch);
    if (!plain.data || visit->scratch.failed)
        return;
    visit->count++;
    visit->visit(visit->context, plain);
}

static void visit_markers(struct visit *visit, struct text entry, unsigned markers)
{
    for (struct text string; (string = text_fields_next(&entry)).data;) {
        /* Every marker has a colon, so most strings need not be decoded. */
        if (!memchr(string.data, ':', string.size) && !text_find(string, TEXT("\\u003")))
            continue;
        for (struct marker_cursor at = marker_cursor(json_string(string, &visit->scratch));
             marker_next(&at);)
            if (markers & 1U << at.type)
                visit->visit(visit->context, at.name);
    }
}

static void visit_source(struct visit *visit, struct text entry, const struct facet_source *source)
{
    for (struct json_cursor at = json_cursor(json_get(entry, source->list)); json_next(&at);) {
        visit_value(visit, source->member ? json_get(at.value, source->member) : at.value);
        for (struct json_cursor part = json_cursor(json_get(at.value, "values")); json_next(&part);)
            visit_value(visit, json_get(part.value, "state"));
    }
    if (source->markers && !(source->outranks_markers && visit->count > 0))
        visit_markers(visit, entry, source->markers);
}

/* An owner's own list of tags counts beside one that the user added. */
static void visit_tags(struct visit *visit, const struct entry_type *type, struct text entry)
{
    for (const struct fields *fields = &type->fields; fields; fields = fields->otherwise)
        for (struct json_cursor at = json_cursor(json_get(entry, fields->tags));
             !at.is_object && json_next(&at);)
            visit_value(visit,
                        json_type(at.value) == JSON_OBJECT ? json_get(at.value, "name") : at.value);
}

int facet_visit(enum facet facet, const struct entry_type *type, struct text entry,
                facet_visitor *visit, void *context)
{
    struct visit state = {.visit = visit, .context = context};
    int64_t time = 0;
    if (facet == FACET_TAG) {
        visit_tags(&state, type, entry);
    } else if (facet == FACET_SESSION) {
        visit_value(&state, json_get(entry, type->fields.session));
    } else if (facet == FACET_PROJECT) {
        visit_value(&state, json_get(entry, type->fields.project));
    } else if (facet != FACET_MONTH) {
        visit_source(&state, entry, &SOURCES[facet]);
    } else if (entry_type_time(type, entry, &time)) {
        visit(context, text_of(time_format(time, "%Y-%m").string));
    }
    const bool failed = state.scratch.failed;
    buffer_release(&state.scratch);
    return failed ? -ENOMEM : 0;
}

static void visit_path(void *context, struct text path)
{
    const struct visit *const visit = context;
    const char *const slash = memrchr(path.data, '/', path.size);
    visit->visit(visit->context, path);
    if (slash)
        visit->visit(visit->context, text_between(slash + 1, text_end(path)));
}

int facet_visit_names(enum facet facet, const struct entry_type *type, struct text entry,
                      facet_visitor *visit, void *context)
{
    if (facet != FACET_PROJECT)
        return facet_visit(facet, type, entry, visit, context);
    return facet_visit(facet, type, entry, visit_path,
                       &(struct visit){.visit = visit, .context = context});
}

struct recorded_counts facet_recorded_counts(struct text entry)
{
    const struct text metadata = json_get(entry, "metadata");
    return (struct recorded_counts){json_get(metadata, "tokensProcessed"),
                                    json_get(metadata, "anchorsExtracted")};
}
