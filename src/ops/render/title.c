/* Finding an entry's title, and cleaning it up to fit on one line. */
#include "ops/render/title.h"

#include "base/utf8.h"
#include "format/transcript/transcript.h"
#include "ops/search/casefold.h"

enum {
    OPENING_MAX = 2048
};

void title_add_own(struct buffer *out, const struct hit *hit)
{
    const struct entry_type *const type = hit->collection->identity.type;
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned_head(hit->entry);
    out->failed |= !pinned;
    const struct text title = entry_type_title(type, entry_text(pinned));
    json_decode(out, title);
    if (pinned && !title.data && type->label)
        type->label(entry_text(pinned), out);
}

void title_add_opening(struct buffer *out, const struct hit *hit)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(hit->entry);
    if (!pinned) {
        out->failed = true;
        return;
    }
    CLEANUP(transcript_release) struct transcript transcript = {0};
    out->failed |= transcript_read(&transcript, hit->collection->identity.type, entry_text(pinned),
                                   TRANSCRIPT_SHOWN) < 0;
    struct text opening = TEXT_NONE;
    for (size_t i = 0; i < transcript.turn_count && !opening.data; i++)
        opening = turn_opening(&transcript.turns[i]);
    buffer_add(out, utf8_cut(opening, OPENING_MAX));
}

/* Takes the rest of a colour code, such as "[1;32m", which a pasted log line brings along. */
static bool take_colour(struct text *rest)
{
    size_t size = 1;
    if (!text_starts_with(*rest, TEXT("[")))
        return false;
    while (size < rest->size && rest->data[size] >= '0' && rest->data[size] <= ';')
        size++;
    if (size == rest->size || rest->data[size] != 'm')
        return false;
    *rest = text_between(rest->data + size + 1, text_end(*rest));
    return true;
}

/*
 * Adds `plain` as one line, with unprintable characters taken as space. False if nothing is left.
 */
static bool add_line(struct buffer *out, struct text plain, size_t size)
{
    const size_t start = out->size;
    for (bool owes_space = false; plain.size > 0;) {
        const char *const at = plain.data;
        const int32_t point = utf8_next(&plain);
        if (point == '\033' && take_colour(&plain))
            continue;
        if (casefold_is_space(point) || !utf8_is_printable(point)) {
            owes_space = out->size > start;
            continue;
        }
        const struct text character = text_between(at, plain.data);
        if (out->size - start + owes_space + character.size > size) {
            buffer_add(out, TEXT("…"));
            break;
        }
        if (owes_space)
            buffer_add_byte(out, ' ');
        buffer_add(out, character);
        owes_space = false;
    }
    return out->size > start;
}

void title_add(struct buffer *out, const struct hit *hit, size_t size)
{
    static void (*const sources[])(struct buffer *, const struct hit *) = {title_add_own,
                                                                           title_add_opening};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        CLEANUP(buffer_release) struct buffer plain = {0};
        sources[i](&plain, hit);
        out->failed |= plain.failed;
        if (add_line(out, buffer_text(&plain), size))
            return;
    }
    add_line(out, name_stem(entry_name(hit->entry)), size);
}
