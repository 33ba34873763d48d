/*
 * What must hold for every merge. fuzz_merge.c and unit/test_merge_properties.c check it, each with
 * its own inputs. Define REQUIRE(condition) first.
 */
#pragma once

#include "format/format.h"
#include "model/merge_file.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/value.h"

static inline bool is_valid(const struct entry_type *type, struct text text)
{
    struct error error = {0};
    return (type ? entry_type_validate(type, text, STAGE_STORED, &error)
                 : json_check(text, &error)) == 0;
}

static inline int file_merge(const struct entry_type *type, struct json_sides texts,
                             struct buffer *out)
{
    out->size = 0;
    return merge_file(&(struct merge){texts, type, 0}, out, &(struct error){0});
}

/* Merging with an unchanged side gives the other, byte for byte. */
static inline void check_unchanged_side(const struct entry_type *type, struct text base,
                                        struct text other)
{
    CLEANUP(buffer_release) struct buffer out = {0};
    const struct json_sides orders[] = {{base, base, other}, {base, other, base}};
    for (size_t i = 0; i < COUNT_OF(orders) && is_valid(type, other); i++) {
        REQUIRE(file_merge(type, orders[i], &out) == MERGE_CLEAN);
        REQUIRE(text_equal(buffer_text(&out), other));
        /* The same holds for the tokens when the merge has to look at every member. */
        const struct json_sides values = {json_root(base), json_root(orders[i].ours),
                                          json_root(orders[i].theirs)};
        if (json_type(values.ours) != JSON_ARRAY || json_type(values.theirs) != JSON_ARRAY)
            continue;
        out.size = 0;
        REQUIRE(json_merge(&out, values, &(struct json_merge_plan){0}, &JSON_LAYOUT_COMPACT) == 0);
        REQUIRE(json_equal(buffer_text(&out), json_root(other)));
    }
}

/* A change that both sides made is made once, even when the merge looks at every member. */
static inline void check_same_change(struct text base, struct text changed)
{
    const struct json_sides values = {json_root(base), json_root(changed), json_root(changed)};
    if (!json_merge_can_join(values))
        return;
    CLEANUP(buffer_release) struct buffer out = {0};
    REQUIRE(json_merge(&out, values, &(struct json_merge_plan){0}, &JSON_LAYOUT_COMPACT) == 0);
    REQUIRE(json_equal(buffer_text(&out), values.ours));
}

/* For any three JSON texts. A clean result is valid, and is the same whoever would have won. */
static inline void check_any_merge(const struct entry_type *type, struct json_sides texts)
{
    check_unchanged_side(type, texts.base, texts.ours);
    check_same_change(texts.base, texts.ours);
    CLEANUP(buffer_release) struct buffer out = {0}, won = {0};
    const int outcome = file_merge(type, texts, &out);
    REQUIRE(outcome >= 0);
    REQUIRE(outcome != MERGE_CLEAN || is_valid(type, buffer_text(&out)));
    const struct json_sides values = {json_root(texts.base), json_root(texts.ours),
                                      json_root(texts.theirs)};
    const enum json_merge_strategy winners[] = {JSON_MERGE_OURS, JSON_MERGE_THEIRS};
    for (size_t i = 0; i < COUNT_OF(winners) && json_merge_can_join(values); i++) {
        won.size = 0;
        if (type && merge_entry(values, type, winners[i], &won) == MERGE_REFUSED)
            continue;
        const struct json_merge_plan plan = {.winner = winners[i]};
        if (!type && json_merge(&won, values, &plan, &JSON_LAYOUT_COMPACT) == 0 &&
            json_type(values.ours) == JSON_ARRAY)
            REQUIRE(outcome == MERGE_CLEAN && json_equal(buffer_text(&won), json_document(&out)));
        REQUIRE(is_valid(NULL, buffer_text(&won)));
    }
}

/* Four versions of a note: the base, the two sides, and the one with the changes of both. */
enum version {
    BASE,
    OURS,
    THEIRS,
    BOTH,
    VERSION_COUNT,
};

/* How the places in one part of the note are written: each has a number and a word. */
struct part {
    const char *open, *before, *between, *after, *separator, *close;
};

/* Each choice is one place: it says which side changes the place, and how. */
static inline void add_part(struct buffer *note, enum version version, const struct part *part,
                            struct text choices)
{
    const char *separator = "";
    buffer_add_string(note, part->open);
    for (size_t i = 0; i < choices.size; i++) {
        const unsigned choice = (unsigned char)choices.data[i];
        const enum version side = choice & 1 ? OURS : THEIRS;
        const unsigned change = version == side || version == BOTH ? choice / 2 % 6 : 0;
        const char *const words[][2] = {{"was here"},      {"was here too"},      {NULL},
                                        {"was here", "+"}, {"was here too", "+"}, {"was here"}};
        for (size_t j = 0; j < 2 && words[change][j]; j++) {
            buffer_printf(note, "%s%s%s%zu%s%s%s", separator, part->before, j ? "new" : "", i,
                          part->between, words[change][j], part->after);
            separator = part->separator;
        }
    }
    buffer_add_string(note, part->close);
}

/* Changes to different lines, list items and members all join, the same in either order. */
static inline void check_separate_changes(struct text choices)
{
    static const struct part parts[] = {
        {",\"body\":\"Top", "\\n", " ", "", "", "\""},
        {",\"list\":[", "\"", " ", "\"", ",", "]"},
        {",\"messages\":[", "{\"id\":\"", "\",\"text\":\"", "\"}", ",", "]"},
        {",\"members\":{", "\"", "\":\"", "\"", ",", "}"},
    };
    const struct entry_type *const type = &format_find("entryfs")->types[2];
    struct buffer notes[VERSION_COUNT] = {0};
    for (enum version version = BASE; version < VERSION_COUNT; version++) {
        buffer_add_string(&notes[version], "{\"id\":\"n\",\"title\":\"t\",\"tags\":[],"
                                           "\"createdAt\":\"2026-01-01T00:00:00Z\"");
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            add_part(&notes[version], version, &parts[i], choices);
        buffer_add_byte(&notes[version], '}');
    }
    const struct text base = buffer_text(&notes[BASE]), ours = buffer_text(&notes[OURS]),
                      theirs = buffer_text(&notes[THEIRS]);
    const struct json_sides orders[] = {{base, ours, theirs}, {base, theirs, ours}};
    CLEANUP(buffer_release) struct buffer out = {0};
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        REQUIRE(file_merge(type, orders[i], &out) == MERGE_CLEAN);
        REQUIRE(text_equal(buffer_text(&out), buffer_text(&notes[BOTH])));
    }
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        buffer_release(&notes[i]);
}
