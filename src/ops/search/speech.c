#include "ops/search/speech.h"

#include "format/transcript/transcript.h"
#include "json/string.h"

/* A bit for each enum speaker. */
static unsigned speakers_wanted(const struct query *query)
{
    unsigned named = 0, refused = 0;
    for (size_t i = 0; i < query->count; i++) {
        const struct term *const term = &query->terms[i];
        if (term->type == TERM_ROLE)
            *(term->is_negated ? &refused : &named) |= 1U << term->speaker;
    }
    return (named ? named : ~0U) & ~refused;
}

static void part_add(struct buffer *out, const struct part *part)
{
    if (part->stored.data)
        buffer_add(out, part->stored);
    else
        json_quote(out, part->text);
    buffer_add_byte(out, ' ');
    /* The name of a PART_OTHER is entryfs's own wording. */
    if (part->name.size > 0 && part->type != PART_OTHER) {
        json_quote(out, part->name);
        buffer_add_byte(out, ' ');
    }
}

int speech_gather(const struct query *query, const struct entry_type *type, struct text entry,
                  struct buffer *out)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    if (transcript_read(&transcript, type, entry, TRANSCRIPT_FULL) < 0)
        return -ENOMEM;
    const unsigned wanted = speakers_wanted(query);
    for (size_t i = 0; i < transcript.turn_count; i++) {
        const struct turn *const turn = &transcript.turns[i];
        for (size_t k = 0; turn->role.size > 0 && k < turn->part_count; k++) {
            /* Some formats put a tool's answer into the user's turn, and some into the model's. */
            const enum speaker speaker =
                turn->parts[k].type == PART_TOOL_RESULT ? SPEAKER_TOOL : speaker_of(turn->role);
            if (wanted & 1U << speaker)
                part_add(out, &turn->parts[k]);
        }
    }
    return out->failed ? -ENOMEM : out->size > 0;
}
