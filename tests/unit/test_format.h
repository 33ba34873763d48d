/* What the tests of formats share. JSON in them is written with ' for ". */
#pragma once

#include "base/time.h"
#include "format/format.h"
#include "format/rule.h"
#include "support/disk.h"
#include "json/edit.h"
#include "json/layout.h"
#include "json/strict.h"
#include "json/value.h"

/* 2026-12-25T10:15:00.250Z */
#define NOW (1798193700 * SECOND + 250 * MILLISECOND)

#define assert_json(actual, expected) assert_text_equal(actual, quoted(expected))
#define assert_member(entry, path, expected) assert_json(compact(json_get(entry, path)), expected)

static inline struct text quoted(const char *string)
{
    if (!string)
        return TEXT_NONE;
    struct buffer out = {0};
    for (; *string; string++)
        buffer_add_byte(&out, *string == '\'' ? '"' : *string);
    return kept_buffer(&out);
}

static inline struct text laid_out(struct text value, const struct json_layout *layout)
{
    struct buffer out = {0};
    json_render(&out, value, layout, 0);
    return kept_buffer(&out);
}

static inline struct text compact(struct text value)
{
    return value.data ? laid_out(value, &JSON_LAYOUT_COMPACT) : TEXT_NONE;
}

/* The object with a member set, or removed if `value` is null. */
static inline struct text with(struct text object, const char *path, const char *value)
{
    struct buffer document = {0};
    buffer_add(&document, object);
    if (value)
        json_set(&document, path, quoted(value));
    else
        json_remove(&document, path);
    return kept_buffer(&document);
}

static inline const struct entry_type *type_of(const char *format, size_t index)
{
    const struct format *const found = format_find(format);
    if (!found || index >= found->type_count)
        test_fail("%s has no entry type %zu", format, index);
    return &found->types[index];
}

/* An entry of a sample. `member` is null for an array and for JSON Lines. */
static inline struct text sample_entry(const char *name, const char *member, size_t index)
{
    const struct text file = sample_read(name);
    const struct text entries = member ? json_get(json_root(file), member) : json_root(file);
    struct json_cursor at = json_cursor(entries);
    if (json_type(entries) == JSON_OBJECT)
        at = (struct json_cursor){.rest = file};
    for (size_t i = 0; i <= index; i++)
        if (!json_next(&at))
            return TEXT_NONE;
    return at.value;
}

static inline void problem_collect(void *context, const struct problem *problem)
{
    struct buffer *const out = context;
    assert_non_null(problem->at);
    buffer_printf(out, "%s%s%s", out->size > 0 ? "\n" : "", problem->is_warning ? "warning: " : "",
                  problem->message);
}

/* Every message, one a line. */
static inline struct text problems(const struct entry_type *type, struct text entry,
                                   enum entry_type_stage stage)
{
    struct error error = {0};
    assert_int_equal(json_check(entry, &error), 0);
    struct buffer out = {0};
    entry_type_inspect(type, json_root(entry), stage,
                       &(struct reporter){problem_collect, &out, true});
    return kept_buffer(&out);
}

static inline struct text envelope_problems(const char *format, struct text envelope)
{
    struct buffer out = {0};
    rules_inspect(format_find(format)->envelope_rules, envelope, STAGE_STORED,
                  &(struct reporter){problem_collect, &out, true});
    return kept_buffer(&out);
}

/* Tells sessions apart by the size of their JSON. */
static inline uint64_t session_size(void *context, struct text session)
{
    (void)context;
    return session.size;
}

static inline struct text completed_with(const struct entry_type *type, struct text text,
                                         const struct completion *completion)
{
    struct buffer document = {0};
    buffer_add(&document, text);
    entry_type_complete(type, &document, completion);
    return kept_buffer(&document);
}

static inline struct text completed(const struct entry_type *type, struct text text,
                                    struct text previous)
{
    const struct text envelope = quoted("{'session_id':'6513270e-269e-4d37-b2a7-4de452e6b438'}");
    return completed_with(type, text,
                          &(struct completion){previous, envelope, NOW, session_size, NULL});
}

static inline struct text derived(const struct entry_type *type, struct text text,
                                  struct text previous)
{
    struct buffer document = {0};
    buffer_add(&document, text);
    entry_type_derive(type, &document, previous);
    return kept_buffer(&document);
}

static inline int release_kept(void **state)
{
    (void)state;
    kept_release();
    return 0;
}
