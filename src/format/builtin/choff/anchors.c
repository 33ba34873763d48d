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
    struct text changed; /* the sentences of `new` that the range touches */
    size_t begin;
    size_t old_end;
    size_t new_end;
};

static const char SENTENCE_ENDS[] = ".!?\r\n";
static const char WORD_ENDS[] = " \t";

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
    size_t begin = front, end = new.size - back;
    while (begin > 0 && !strchr(SENTENCE_ENDS, new.data[begin - 1]))
        begin--;
    while (end < new.size && !strchr(SENTENCE_ENDS, new.data[end]))
        end++;
    return (struct revision){old,
                             new,
                             {new.data + begin, end - begin},
                             utf16_length((struct text){old.data, front}),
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
 * The owner joins sentences, so a quotation need not occur in the content as a whole. One of its
 * sentences is gone once that, or any word that it took from there, is.
 */
static bool is_gone(struct text sentence, const struct revision *revision)
{
    if (text_find(revision->new, sentence))
        return false;
    if (text_find(revision->old, sentence))
        return true;
    for (struct text word; (word = take_piece(&sentence, WORD_ENDS)).size > 0;)
        if (was_removed(word, revision))
            return true;
    return false;
}

static bool quotes_removed(struct text text, const struct revision *revision)
{
    for (struct text sentence; (sentence = take_piece(&text, SENTENCE_ENDS)).size > 0;)
        if (is_gone(sentence, revision))
            return true;
    return false;
}

bool choff_quotes_removed(struct text text, struct text old, struct text new)
{
    return quotes_removed(text, &(struct revision){.old = old, .new = new});
}

/* A longer sentence is dropped rather than followed, which bounds the time. */
#define FOLLOWED_MAX 2000

/* Adds up the bytes of the words of `text`, and of those that `other` has too. */
static size_t words_shared(struct text text, struct text other, size_t *all)
{
    size_t shared = 0;
    for (struct text word; (word = take_piece(&text, WORD_ENDS)).size > 0; *all += word.size)
        shared += text_find(other, word) ? word.size : 0;
    return shared;
}

/* Cuts off the front of a sentence that a quotation, which may start anywhere, did not have. */
static struct text front_match(struct text sentence, struct text quoted, struct text old)
{
    const char *const start = text_find(old, quoted);
    const char *begin = start;
    while (begin && begin > old.data && !strchr(SENTENCE_ENDS, begin[-1]))
        begin--;
    while (begin && begin < start && *begin == ' ')
        begin++;
    const struct text skipped = text_between(begin, start);
    if (begin && text_starts_with(sentence, skipped))
        return text_between(sentence.data + skipped.size, text_end(sentence));
    struct text rest = quoted;
    const char *const first = text_find(sentence, take_piece(&rest, WORD_ENDS));
    return first ? text_between(first, text_end(sentence)) : sentence;
}

/*
 * What a sentence that is gone was corrected to: the changed sentence of the new content that is
 * most like it, if more than half of their words agree. Missing if there is none.
 */
static struct text correction_find(struct text quoted, const struct revision *revision)
{
    struct text best = TEXT_NONE,
                rest = quoted.size <= FOLLOWED_MAX ? revision->changed : TEXT_NONE;
    size_t best_percent = 50;
    for (struct text whole; rest.size > 0 && (whole = take_piece(&rest, SENTENCE_ENDS)).size > 0;) {
        size_t all = 0;
        if (whole.size > FOLLOWED_MAX || 3 * words_shared(quoted, whole, &all) < all)
            continue;
        const struct text sentence = front_match(whole, quoted, revision->old);
        all = 0;
        const size_t shared =
            words_shared(quoted, sentence, &all) + words_shared(sentence, quoted, &all);
        if (all > 0 && 100 * shared / all > best_percent && !text_find(revision->old, whole)) {
            best_percent = 100 * shared / all;
            best = sentence;
        }
    }
    return best;
}

/* Corrects each sentence of a member that is gone. False if one has no correction. */
static bool quotation_follow(struct buffer *anchor, const char *key,
                             const struct revision *revision)
{
    CLEANUP(buffer_release) struct buffer decoded = {0}, followed = {0};
    json_decode(&decoded, json_get(json_document(anchor), key));
    anchor->failed |= decoded.failed;
    struct text rest = buffer_text(&decoded);
    const char *copied = rest.data;
    for (struct text sentence; (sentence = take_piece(&rest, SENTENCE_ENDS)).size > 0;) {
        if (!is_gone(sentence, revision))
            continue;
        const struct text correction = correction_find(sentence, revision);
        if (correction.size == 0)
            return false;
        buffer_add(&followed, text_between(copied, sentence.data));
        buffer_add(&followed, correction);
        copied = text_end(sentence);
    }
    if (followed.size > 0) {
        buffer_add(&followed, text_between(copied, text_end(rest)));
        json_set_string(anchor, key, buffer_text(&followed));
    }
    anchor->failed |= followed.failed;
    return true;
}

static bool keep_anchor(struct buffer *list, struct text anchor, const struct revision *revision)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(buffer_release) struct buffer state = {0};
    json_decode(&text, json_get(anchor, "text"));
    json_decode(&state, json_get(anchor, "choffContext"));
    list->failed |= text.failed || state.failed;
    const bool lost_state = was_removed(buffer_text(&state), revision);
    CLEANUP(buffer_release) struct buffer kept = buffer_of(anchor);
    if (text.size > 0 ? !quotation_follow(&kept, "text", revision) : lost_state)
        return false;

    if (!quotation_follow(&kept, "rationale", revision))
        json_remove(&kept, "rationale");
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
