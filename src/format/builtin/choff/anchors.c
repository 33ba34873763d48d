#include "format/builtin/choff/anchors.h"

#include "base/utf8.h"
#include "format/builtin/choff/utf16.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

/* An edit, taken as one range that was replaced. The numbers are UTF-16 positions. */
struct revision {
    struct text old;
    struct text new;
    size_t begin;
    size_t old_end;
    size_t new_end;
};

static struct revision revision_find(struct text old, struct text new)
{
    const size_t shorter = old.size < new.size ? old.size : new.size;
    size_t front = 0, back = 0;
    while (front < shorter && old.data[front] == new.data[front])
        front++;
    front = utf8_cut(old, front).size;
    while (back < shorter - front && old.data[old.size - back - 1] == new.data[new.size - back - 1])
        back++;
    while (back > 0 && ((uint8_t)old.data[old.size - back] & 0xc0) == 0x80)
        back--;
    return (struct revision){old, new, utf16_length((struct text){old.data, front}),
                             utf16_length((struct text){old.data, old.size - back}),
                             utf16_length((struct text){new.data, new.size - back})};
}

/* Text inserted just at an anchor's edge stays outside it. */
static void move_edge(struct buffer *anchor, const char *path, bool is_start,
                      const struct revision *revision)
{
    uint64_t position = 0;
    if (!json_unsigned(json_get(json_document(anchor), path), &position))
        return;
    if (position >= revision->old_end && (is_start || position > revision->begin))
        json_set_unsigned(anchor, path, position - revision->old_end + revision->new_end);
    else if (position > revision->new_end)
        json_set_unsigned(anchor, path, revision->new_end);
}

/* Takes the next run of bytes that are not separators, without the spaces around it. */
static struct text take_piece(struct text *text, const char *separators)
{
    const char *const end = text_end(*text);
    const char *begin = text->data;
    while (begin < end && (*begin == ' ' || strchr(separators, *begin)))
        begin++;
    const char *at = begin;
    while (at < end && !strchr(separators, *at))
        at++;
    *text = text_between(at, end);
    while (at > begin && at[-1] == ' ')
        at--;
    return text_between(begin, at);
}

static bool was_removed(struct text piece, const struct revision *revision)
{
    return piece.size > 0 && !text_find(revision->new, piece) && text_find(revision->old, piece);
}

/*
 * The owner joins sentences and strips markers, so an anchor's text need not occur in the content
 * as a whole. It is gone once any sentence or word that it took from there is.
 */
static bool is_gone(struct text text, const struct revision *revision)
{
    for (struct text sentence; (sentence = take_piece(&text, ".!?\r\n")).size > 0;) {
        if (text_find(revision->new, sentence))
            continue;
        if (text_find(revision->old, sentence))
            return true;
        for (struct text word; (word = take_piece(&sentence, " \t")).size > 0;)
            if (was_removed(word, revision))
                return true;
    }
    return false;
}

static bool keep_anchor(struct buffer *list, struct text anchor, const struct revision *revision)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(buffer_release) struct buffer state = {0};
    json_decode(&text, json_get(anchor, "text"));
    json_decode(&state, json_get(anchor, "choffContext"));
    list->failed |= text.failed || state.failed;
    const bool lost_state = was_removed(buffer_text(&state), revision);
    if (text.size > 0 ? is_gone(buffer_text(&text), revision) : lost_state)
        return false;

    CLEANUP(buffer_release) struct buffer kept = buffer_of(anchor);
    if (lost_state)
        json_remove(&kept, "choffContext");
    move_edge(&kept, "position.start", true, revision);
    move_edge(&kept, "position.end", text.size == 0, revision);
    list_add(list, buffer_text(&kept));
    list->failed |= kept.failed;
    return true;
}

void choff_anchors_refresh(struct buffer *entry, struct text old, struct text new)
{
    const struct text anchors = json_get(json_document(entry), "metadata.anchors");
    if (json_type(anchors) != JSON_ARRAY)
        return;
    CLEANUP(buffer_release) struct buffer list = {0};
    const struct revision revision = revision_find(old, new);
    size_t count = 0, kept = 0;
    for (struct json_cursor at = json_cursor(anchors); json_next(&at); count++)
        kept += keep_anchor(&list, at.value, &revision);
    list_store(&list, entry, "metadata.anchors");
    if (kept < count)
        json_set_unsigned(entry, "metadata.anchorsExtracted", kept);
}
