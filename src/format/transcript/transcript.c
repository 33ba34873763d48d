#include "format/transcript/transcript.h"

#include "format/transcript/members.h"
#include "format/transcript/tree.h"
#include "json/marks/index.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHORT_ANCHOR = 4,
    HASH_DIGITS = 8,
};

void transcript_release(struct transcript *transcript)
{
    for (size_t i = 0; i < transcript->string_count; i++)
        free(transcript->strings[i]);
    free((void *)transcript->strings);
    free(transcript->turns);
    free(transcript->parts);
    free(transcript->copies);
    map_release(&transcript->by_anchor);
    *transcript = (struct transcript){0};
}

/* What a turn is known by. Its first part is enough, and spares a remark about other branches. */
static uint64_t turn_hash(const struct turn *turn)
{
    if (turn->id.data)
        return json_digest(turn->id);
    const uint64_t hashes[] = {text_hash(turn->role), text_hash(turn->parts->name),
                               text_hash(turn->parts->text)};
    return text_hash(MAP_KEY(hashes));
}

static void set_hashed_anchor(char anchor[ANCHOR_SIZE], uint64_t hash, size_t ordinal)
{
    for (size_t i = 0; i < HASH_DIGITS; i++)
        anchor[i] = "0123456789abcdef"[hash >> 4 * (HASH_DIGITS - 1 - i) & 0xf];
    anchor[HASH_DIGITS] = '\0';
    if (ordinal > 1)
        (void)snprintf(anchor + HASH_DIGITS, ANCHOR_SIZE - HASH_DIGITS, "n%" PRIu32,
                       (uint32_t)ordinal);
}

/* The start of the id, so that a person can find the message in the JSON. False if it is odd. */
static bool set_short_anchor(struct turn *turn)
{
    struct text id = json_type(turn->id) == JSON_NUMBER ? turn->id : json_string_inside(turn->id);
    size_t size = 0;
    for (; size < SHORT_ANCHOR && id.size > 0; size++) {
        const int32_t point = json_string_next(&id);
        if (point < 0 || point >= 0x80 || !isalnum(point))
            return false;
        turn->anchor[size] = (char)point;
    }
    return size > 0;
}

/* Of turns with one hash, the second is HASHn2. `counts` is by the index of the first. */
static bool add_anchors(struct transcript *transcript, size_t *counts)
{
    struct map *const map = &transcript->by_anchor;
    for (size_t i = 0; i < transcript->turn_count; i++) {
        struct turn *const turn = &transcript->turns[i];
        if (turn->role.size == 0)
            continue;
        const uint64_t hash = turn_hash(turn);
        set_hashed_anchor(turn->long_anchor, hash, 1);
        const struct turn *const first = map_get(map, text_of(turn->long_anchor));
        if (first)
            set_hashed_anchor(turn->long_anchor, hash, ++counts[first - transcript->turns] + 1);
        if (!set_short_anchor(turn) || map_get(map, text_of(turn->anchor)))
            memcpy(turn->anchor, turn->long_anchor, ANCHOR_SIZE);
        if (!map_put(map, text_of(turn->long_anchor), turn) ||
            !map_put(map, text_of(turn->anchor), turn))
            return false;
    }
    return true;
}

/* The arrays have stopped moving, so the turns can point into them. */
static bool finish(struct transcript *transcript, bool has_body)
{
    size_t parts = 0, copies = 0;
    for (size_t i = 0; i < transcript->turn_count; i++) {
        struct turn *const turn = &transcript->turns[i];
        turn->parts = transcript->parts + parts;
        turn->copies = turn->copy_count > 0 ? transcript->copies + copies : NULL;
        parts += turn->part_count;
        copies += turn->copy_count;
    }
    transcript->body = has_body ? transcript->parts : NULL;
    CLEANUP(pointer_free) size_t *counts = calloc(transcript->turn_count + 1, sizeof *counts);
    return counts && map_reserve(&transcript->by_anchor, 2 * transcript->turn_count) &&
           add_anchors(transcript, counts);
}

static bool add_known(struct turns *turns, const struct entry_type *type, struct text entry)
{
    if (type->turns)
        return type->turns(entry, turns);
    if (type->chat)
        return tree_add(turns, type->chat, entry);
    if (!turns_add_body(turns, entry, type->body))
        return false;
    members_add_unknown(turns, entry, TEXT_NONE);
    return true;
}

int transcript_read(struct transcript *transcript, const struct entry_type *type, struct text entry,
                    enum transcript_detail detail)
{
    *transcript = (struct transcript){.type = type, .entry = entry};
    CLEANUP(json_index_close) struct json_index index;
    json_index_open(&index, entry);
    struct turns turns = {.transcript = transcript, .is_full = detail == TRANSCRIPT_FULL};
    if (!add_known(&turns, type, entry))
        members_add_all(&turns, entry);
    if (turns.is_full)
        members_add_uncovered(&turns, entry);
    map_release(&turns.shown);
    if (!turns.failed && finish(transcript, turns.has_body))
        return 0;
    transcript_release(transcript);
    return -ENOMEM;
}

const struct turn *transcript_find(const struct transcript *transcript, struct text anchor)
{
    return map_get(&transcript->by_anchor, anchor);
}

struct text turn_opening(const struct turn *turn)
{
    for (size_t i = 0; i < turn->part_count; i++)
        if (turn->parts[i].type == PART_TEXT && json_root(turn->parts[i].text).data)
            return turn->parts[i].text;
    return TEXT_NONE;
}

const char *part_label(enum part_type type)
{
    static const char *const labels[] = {
        [PART_DOCUMENT] = "document",   [PART_ATTACHMENT] = "attachment",
        [PART_TOOL_CALL] = "tool call", [PART_TOOL_RESULT] = "tool result",
        [PART_OTHER] = "not shown",
    };
    return labels[type] ? labels[type] : "";
}
