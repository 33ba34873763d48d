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

static bool fits(const struct format *format, const struct sample *sample)
{
    return (format->shapes & sample->shape) || (is_empty(sample) && !format->directory) ||
           (may_be_lines(sample) && (format->shapes & SHAPE_LINES));
}

static const struct format *detect(const struct sample *sample, bool is_generic)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));) {
        if (format->is_generic == is_generic && (format->shapes & sample->shape) &&
            format->detect(sample))
            return format;
    }
    return NULL;
}

/*
 * In an array or lines, only the first entry can show the format. That entry may be untypical, so
 * the remembered format is preferred to a generic one.
 */
static const struct format *choose_by_entry(const struct sample *sample,
                                            const struct format *remembered)
{
    const struct format *const specific = detect(sample, false);
    if (specific)
        return specific;
    return remembered && (remembered->shapes & sample->shape) ? remembered : detect(sample, true);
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
        struct json_cursor first = json_cursor(at.value);
        if (json_next(&first) ? json_type(first.value) == JSON_OBJECT : !has_id)
            return true;
    }
    return false;
}

static const struct format *choose_for_object(const struct sample *sample,
                                              const struct format *remembered)
{
    const struct format *const specific = detect(sample, false);
    if (specific)
        return specific;
    const struct format *const generic = detect(sample, true);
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
                         "the file is %s, but the format %s is %s; leave out -o format=, or name "
                         "another",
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
