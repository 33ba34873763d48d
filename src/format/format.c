#include "format/format.h"

#include "base/utf8.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>
#include <strings.h>

static const struct {
    const char *suffix;
    enum store_suffix meaning;
} SUFFIXES[] = {{".json", SUFFIX_JSON}, {".jsonl", SUFFIX_LINES}, {".ndjson", SUFFIX_LINES}};

enum store_suffix store_suffix_of(const char *path)
{
    const char *const suffix = path ? strrchr(path, '.') : NULL;
    for (size_t i = 0; suffix && i < COUNT_OF(SUFFIXES); i++)
        if (strcasecmp(suffix, SUFFIXES[i].suffix) == 0)
            return SUFFIXES[i].meaning;
    return SUFFIX_UNKNOWN;
}

static bool is_empty(const struct sample *sample)
{
    return sample->shape == SHAPE_LINES && !sample->value.data;
}

static bool may_be_lines(const struct sample *sample)
{
    return sample->shape == SHAPE_OBJECT && sample->is_one_line;
}

static bool is_entry_of(const struct format *format, enum shape shape, struct text value)
{
    return !format->is_generic && (format->shapes & shape) &&
           format->detect(&(struct sample){.shape = shape, .value = value});
}

bool format_is_export(const struct format *format)
{
    return format->shapes == SHAPE_ARRAY;
}

bool format_takes_alone(const struct format *format, struct text object)
{
    const struct fields *const fields = &format->types->fields;
    return format_is_export(format) &&
           (json_get(object, fields->id).data || json_get(object, fields->other_id).data ||
            is_entry_of(format, SHAPE_ARRAY, object));
}

static bool fits(const struct format *format, const struct sample *sample)
{
    return (format->shapes & sample->shape) || (is_empty(sample) && !format->directory) ||
           (may_be_lines(sample) && (format->shapes & SHAPE_LINES)) ||
           (sample->shape == SHAPE_OBJECT && format_takes_alone(format, sample->value));
}

/* How many sampled elements look like a format's entries. Start from {0}. */
struct votes {
    size_t elements;
    size_t objects;
    size_t accepted; /* of the objects */
    bool first;
};

static void votes_add(struct votes *votes, struct text element, bool is_accepted)
{
    const bool is_object = json_type(element) == JSON_OBJECT;
    votes->first |= votes->elements++ == 0 && is_accepted;
    votes->objects += is_object;
    votes->accepted += is_object && is_accepted;
}

static bool votes_suffice(const struct votes *votes, enum quorum quorum)
{
    if (quorum == QUORUM_ANY || votes->objects == 0)
        return votes->first || votes->accepted > 0;
    return 2 * votes->accepted >= votes->objects && (votes->first || quorum == QUORUM_HALF);
}

bool sample_agrees(const struct sample *sample, struct text array,
                   bool (*accepts)(const struct sample *sample, struct text element))
{
    struct votes votes = {0};
    for (struct json_cursor at = json_cursor(array); json_next(&at);)
        votes_add(&votes, at.value, accepts(sample, at.value));
    return votes.elements > 0 ? votes_suffice(&votes, sample->quorum) : accepts(sample, TEXT_NONE);
}

/*
 * A store keeps its format while any entry still shows it. One that was generic also keeps its
 * directories, and so its names, unless its first entry has changed too.
 */
static enum quorum quorum_for(const struct format *format, const struct format *remembered)
{
    if (format == remembered)
        return QUORUM_ANY;
    return remembered && remembered->is_generic ? QUORUM_FIRST : QUORUM_HALF;
}

static bool is_detected(const struct format *format, const struct sample *sample,
                        const struct format *remembered)
{
    struct sample asked = *sample;
    asked.quorum = quorum_for(format, remembered);
    if (format->is_generic || !(format->shapes & sample->shape) ||
        (format->was_generic && remembered && remembered->is_generic))
        return false;
    if (sample->shape == SHAPE_OBJECT)
        return format->detect(&asked);
    struct votes votes = {0};
    const size_t count = sample->other_count + 1;
    for (size_t i = 0; i < count; i++) {
        const struct text entry = i == 0 ? sample->value : sample->others[i - 1];
        votes_add(&votes, entry, is_entry_of(format, sample->shape, entry));
        /* Stops once the rest cannot change the outcome, since entries may be large. */
        if (2 * votes.accepted >= count ||
            (asked.quorum != QUORUM_ANY && 2 * (votes.objects - votes.accepted) > count))
            break;
    }
    return votes_suffice(&votes, asked.quorum);
}

static const struct format *detect_specific(const struct sample *sample,
                                            const struct format *remembered)
{
    if (remembered && sample->shape != SHAPE_OBJECT && is_detected(remembered, sample, remembered))
        return remembered;
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (is_detected(format, sample, remembered))
            return format;
    return NULL;
}

/*
 * In an array or lines, only the entries can show the format. They may be untypical, so the
 * remembered format is preferred to a generic one.
 */
static const struct format *choose_by_entry(const struct sample *sample,
                                            const struct format *remembered)
{
    const struct format *const specific = detect_specific(sample, remembered);
    if (specific)
        return specific;
    return remembered && (remembered->shapes & sample->shape) ? remembered
                                                              : format_generic(sample->shape);
}

/* The format whose array this object is one entry of, such as a chat that was exported alone. */
static const struct format *choose_for_lone_entry(const struct sample *sample,
                                                  const struct format *remembered)
{
    if (remembered && remembered->is_generic)
        return NULL;
    if (may_be_lines(sample) && (store_suffix_of(sample->file_name) == SUFFIX_LINES ||
                                 (remembered && format_allows_lines(remembered))))
        return NULL;
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (format_is_export(format) && is_entry_of(format, SHAPE_ARRAY, sample->value))
            return format;
    return remembered && format_takes_alone(remembered, sample->value) ? remembered : NULL;
}

/*
 * Whether the object has an array of objects. An empty array counts only if the object has no id,
 * since an object with an id is more likely an entry than a store.
 */
static bool has_collection(struct text object)
{
    bool has_id = false;
    for (const char *const *key = JSON_ID_KEYS; *key && !has_id; key++)
        has_id = json_get(object, *key).data != NULL;
    for (struct json_cursor at = json_cursor(object); json_next(&at);) {
        if (json_type(at.value) != JSON_ARRAY)
            continue;
        if (json_count(at.value) == 0 && !has_id)
            return true;
        for (struct json_cursor element = json_cursor(at.value); json_next(&element);)
            if (json_type(element.value) == JSON_OBJECT)
                return true;
    }
    return false;
}

static const struct format *choose_for_object(const struct sample *sample,
                                              const struct format *remembered)
{
    const struct format *specific = detect_specific(sample, remembered);
    if (!specific)
        specific = choose_for_lone_entry(sample, remembered);
    if (specific)
        return specific;
    const struct format *const json = format_generic(SHAPE_OBJECT);
    const struct format *const generic = json->detect(sample) ? json : NULL;
    if (!may_be_lines(sample))
        return generic;

    struct sample line = *sample;
    line.shape = SHAPE_LINES;
    const struct format *const lines = choose_by_entry(&line, remembered);
    if (!generic || !lines->is_generic || lines == remembered ||
        store_suffix_of(sample->file_name) == SUFFIX_LINES)
        return lines;
    return generic == remembered || has_collection(sample->value) ? generic : lines;
}

bool format_is_foreign(const struct format *found, const struct format *remembered)
{
    return remembered && found != remembered && (found->is_generic || !remembered->is_generic);
}

static const char *shapes_name(unsigned shapes)
{
    if (shapes & SHAPE_DIRECTORY)
        return "a directory";
    if (shapes & SHAPE_LINES)
        return "JSON Lines";
    if (shapes & SHAPE_OBJECT)
        return shapes & SHAPE_ARRAY ? "one object or array" : "one object";
    return "one array";
}

/* "version" may be written as 2, "2.1" or "v2.1.0". */
static int version_check(const struct format *format, struct text envelope, struct error *error)
{
    CLEANUP(buffer_release) struct buffer decoded = {0};
    const struct text version = json_get(envelope, "version");
    if (json_type(version) == JSON_NUMBER)
        buffer_add(&decoded, version);
    else
        json_decode(&decoded, version);
    if (decoded.failed)
        return error_no_memory(error);
    const char *const digits = buffer_string(&decoded);
    if (strtoll(digits + strspn(digits, "vV"), NULL, 10) <= (long long)format->newest_version)
        return 0;
    const struct text shown = utf8_cut(buffer_text(&decoded), 40);
    return error_set(error, ERROR_TOO_NEW,
                     "%s version %.*s is newer than version %u, the last that this program knows; "
                     "upgrade entryfs",
                     format->name, (int)shown.size, shown.data, format->newest_version);
}

int format_choose(const struct sample *sample, const struct format *forced,
                  const struct format *remembered, const struct format **format,
                  struct error *error)
{
    const struct format *chosen = forced;
    if (forced && !fits(forced, sample))
        return error_set(error, ERROR_INVALID,
                         "the file is %s, but the format %s is %s; name the right one with "
                         "-o format=",
                         shapes_name(sample->shape), forced->name, shapes_name(forced->shapes));
    if (!chosen && is_empty(sample))
        chosen = remembered;
    else if (!chosen && sample->shape == SHAPE_OBJECT)
        chosen = choose_for_object(sample, remembered);
    else if (!chosen)
        chosen = choose_by_entry(sample, remembered);

    if (!chosen && is_empty(sample))
        return error_set(
            error, ERROR_INVALID,
            "the file is empty, so its format is unknown; name it with -o format=NAME");
    if (!chosen)
        return error_set(error, ERROR_INVALID,
                         "the file has no array of objects to show as entries; check that it is "
                         "the store");
    if (chosen->newest_version > 0 && sample->shape == SHAPE_OBJECT &&
        version_check(chosen, sample->value, error) < 0)
        return error->code;
    *format = chosen;
    return 0;
}

const char *format_lock_suffix(const struct format *format)
{
    return format && format->lock_suffix ? format->lock_suffix : ".lock";
}

void format_add_empty_store(const struct format *format, struct buffer *out, int64_t now)
{
    if (format->create)
        format->create(out, now);
    else
        buffer_add_string(out, format->empty_store);
}
