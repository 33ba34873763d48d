#include "format/transcript/verify.h"

#include "json/value.h"

#include <stdlib.h>

/* What is to become of one turn. There is also one of these for the place before the first. */
struct fate {
    bool is_removed;
    size_t inserted; /* how many turns are inserted after it */
    size_t index;    /* in the result: its own, and later that of the last one inserted */
};

static bool is_spoken(const struct turn *turn)
{
    return turn && turn->role.size > 0;
}

/* The turns of the result that somebody speaks. */
struct spoken {
    const struct turn **turns;
    size_t count;
};

static struct fate *fate_of(struct fate *fates, const struct editing *editing,
                            const struct turn *turn)
{
    return is_spoken(turn) ? &fates[turn - editing->transcript->turns + 1] : fates;
}

/* Whether the turns that stay are in their places, with the right number between them. */
static bool has_turns(const struct editing *editing, struct fate *fates,
                      const struct spoken *spoken)
{
    const struct transcript *const old = editing->transcript;
    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        struct fate *const fate = fate_of(fates, editing, edit->turn);
        fate->is_removed |= edit->type == EDIT_REMOVE;
        fate->inserted += edit->type == EDIT_INSERT;
    }
    size_t count = fates->inserted;
    for (size_t i = 0; i < old->turn_count; i++) {
        const struct turn *const turn = &old->turns[i];
        if (!is_spoken(turn))
            continue;
        if (!fates[i + 1].is_removed &&
            (count >= spoken->count || !json_equal(spoken->turns[count++]->id, turn->id)))
            return false;
        fates[i + 1].index = count;
        count += fates[i + 1].inserted;
    }
    return count == spoken->count;
}

/* A text that has the owner's marks typed into it is stored as typed, and reads otherwise. */
static bool has_text(const struct turn *turn, struct text text)
{
    for (size_t i = 0; i < turn->part_count; i++) {
        const struct part *const part = &turn->parts[i];
        if (part->type == PART_TEXT && (text_equal(part->text, text) ||
                                        (part->markup && part->text.size > 0 && text.size > 0)))
            return true;
    }
    return false;
}

static bool has_texts(struct editing *editing, struct fate *fates, const struct spoken *spoken)
{
    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        const struct fate *const fate = fate_of(fates, editing, edit->turn);
        editing->current = i;
        if (edit->type == EDIT_TEXT && is_spoken(edit->turn) && !fate->is_removed &&
            !has_text(spoken->turns[fate->index - 1], edit->text))
            return false;
    }
    for (size_t i = 0; i < editing->count; i++) {
        const struct edit *const edit = &editing->edits[i];
        editing->current = i;
        if (edit->type == EDIT_INSERT &&
            !has_text(spoken->turns[fate_of(fates, editing, edit->turn)->index++], edit->text))
            return false;
    }
    return true;
}

/* The likeliest cause of wrong turns: the last removal, or else the last edit of any turn. */
static size_t find_suspect(const struct editing *editing)
{
    size_t suspect = 0;
    for (size_t i = 0; i < editing->count; i++)
        if (editing->edits[i].type == EDIT_REMOVE ||
            (editing->edits[i].type >= EDIT_TEXT && editing->edits[suspect].type != EDIT_REMOVE))
            suspect = i;
    return suspect;
}

int verify_edits(struct editing *editing, struct text result)
{
    const struct transcript *const old = editing->transcript;
    /* There, a text that gets shorter or longer moves between the list and a heading. */
    if (old->is_by_member || editing->count == 0)
        return 0;
    CLEANUP(transcript_release) struct transcript new = {0};
    if (transcript_read(&new, old->type, result, TRANSCRIPT_SHOWN) < 0)
        return error_no_memory(editing->error);
    CLEANUP(pointer_free) struct fate *fates = calloc(old->turn_count + 1, sizeof *fates);
    CLEANUP(pointer_free)
    const struct turn **turns = (const struct turn **)calloc(new.turn_count + 1, sizeof(void *));
    if (!fates || !turns)
        return error_no_memory(editing->error);
    struct spoken spoken = {turns, 0};
    for (size_t i = 0; i < new.turn_count; i++)
        if (is_spoken(&new.turns[i]))
            turns[spoken.count++] = &new.turns[i];

    if (!has_turns(editing, fates, &spoken)) {
        editing->current = find_suspect(editing);
        if (editing->edits[editing->current].type == EDIT_REMOVE)
            return error_set(editing->error, ERROR_INVALID,
                             "without this turn, another branch would be shown in place of this "
                             "one; keep the turn and change its text, or edit the JSON file");
        return error_set(editing->error, ERROR_INVALID,
                         "after this edit the chat would show other turns; edit the JSON file");
    }
    if (!has_texts(editing, fates, &spoken))
        return error_set(editing->error, ERROR_INVALID,
                         "this turn cannot hold that text; put it under a new heading");
    return 0;
}
