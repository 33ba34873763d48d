/*
 * Finding a phrase. The prefilter proposes a position, phrase_match compares the case-folded text
 * there, and only then is the JSON walked to see whether the position lies in a text field.
 */
#include "ops/search/phrase.h"

#include "format/text_fields.h"
#include "ops/search/casefold.h"
#include "ops/search/prefilter.h"
#include "json/string.h"

#include <stdlib.h>

bool phrase_init(struct phrase *phrase, struct text plain)
{
    *phrase = (struct phrase){0};
    struct casefold fold;
    for (casefold_start_plain(&fold, plain); casefold_next(&fold);)
        if (phrase->folded.size > 0 || !text_equal(fold.folded, TEXT(" ")))
            buffer_add(&phrase->folded, fold.folded);
    phrase->folded.size -= text_ends_with(buffer_text(&phrase->folded), TEXT(" "));
    return !phrase->folded.failed;
}

bool phrase_prepare(struct phrase *phrase)
{
    CLEANUP(pointer_free) struct prefilter *prefilter = malloc(sizeof *prefilter);
    if (!prefilter)
        return false;
    if (prefilter_init(prefilter, buffer_text(&phrase->folded)))
        phrase->prefilter = TAKE(prefilter);
    return true;
}

void phrase_release(struct phrase *phrase)
{
    buffer_release(&phrase->folded);
    free(TAKE(phrase->prefilter));
}

bool phrase_equals(const struct phrase *phrase, struct text plain)
{
    struct text wanted = buffer_text(&phrase->folded);
    struct casefold fold;
    for (casefold_start_plain(&fold, plain); casefold_next(&fold);) {
        const bool is_edge = wanted.size == 0 || wanted.size == phrase->folded.size;
        if (text_starts_with(wanted, fold.folded))
            wanted = text_between(wanted.data + fold.folded.size, text_end(wanted));
        else if (!is_edge || !text_equal(fold.folded, TEXT(" ")))
            return false;
    }
    return wanted.size == 0;
}

/* Whether a word goes on after the first `used` bytes of the present cluster. */
static bool word_goes_on(const struct casefold *fold, size_t used)
{
    struct text rest = fold->rest;
    return used < fold->folded.size ||
           (rest.size > 0 && rest.data[0] != '"' && casefold_is_in_word(json_string_next(&rest)));
}

/*
 * Compares the phrase with the case-folded `stored`, leaving out the first `skipped` bytes of that.
 * Returns the end of the match, or null. Sets `*size` to the folded size of the first cluster.
 */
static const char *match_from(const struct phrase *phrase, struct text stored, size_t skipped,
                              size_t *size)
{
    struct text wanted = {phrase->folded.data, phrase->folded.size};
    struct casefold fold;
    casefold_start_json(&fold, stored);
    if (!casefold_next(&fold))
        return NULL;
    *size = fold.folded.size;
    do {
        for (size_t i = skipped; i < fold.folded.size; i++) {
            if (fold.folded.data[i] != *wanted.data++)
                return NULL;
            if (--wanted.size == 0)
                return phrase->is_whole && word_goes_on(&fold, i + 1) ? NULL : fold.rest.data;
        }
        skipped = 0;
    } while (casefold_next(&fold));
    return NULL;
}

const char *phrase_match(const struct phrase *phrase, struct text before, struct text stored)
{
    size_t size = phrase->folded.size > 0;
    if (phrase->is_whole)
        return size == 0 || casefold_ends_in_word(before) ? NULL
                                                          : match_from(phrase, stored, 0, &size);
    const char *end = NULL;
    /* A match can begin inside a cluster: "se" is in "ße", which folds to "sse". */
    for (size_t skipped = 0; !end && skipped < size; skipped++)
        end = match_from(phrase, stored, skipped, &size);
    return end;
}

static struct text find_unfiltered(const struct phrase *phrase, struct text value)
{
    for (struct text string; (string = text_fields_next(&value)).data;) {
        struct casefold fold;
        casefold_start_json(&fold, json_string_inside(string));
        const char *previous = fold.rest.data;
        do {
            const char *const end =
                phrase_match(phrase, text_between(previous, fold.rest.data), fold.rest);
            if (end)
                return text_between(fold.rest.data, end);
            previous = fold.rest.data;
        } while (casefold_next(&fold));
    }
    return TEXT_NONE;
}

/* Steps through the text fields of a value, only forwards and only as far as it is asked to. */
struct field_walk {
    struct text rest;   /* after the present string */
    struct text inside; /* the rest of that string, from a character boundary */
    const char *plain;  /* its start, or its last escape so far: no other escape lies between */
};

/* The first position from `at` on where a character of a text field begins, or null. */
static const char *walk_to(struct field_walk *walk, const char *at)
{
    for (;;) {
        while (walk->inside.size == 0 || text_end(walk->inside) <= at) {
            walk->inside = json_string_inside(text_fields_next(&walk->rest));
            if (!walk->inside.data)
                return NULL;
            walk->plain = walk->inside.data;
        }
        if (walk->inside.data >= at)
            return walk->inside.data;
        const char *const escape =
            memchr(walk->inside.data, '\\', (size_t)(at - walk->inside.data));
        walk->inside = text_between(escape ? escape : at, text_end(walk->inside));
        if (escape) {
            walk->plain = escape;
            json_string_next(&walk->inside);
        }
    }
}

/* A few stored bytes that end with the character before where the walk stands. */
static struct text walk_behind(const struct field_walk *walk)
{
    const char *const at = walk->inside.data;
    const ptrdiff_t utf8_size_max = 4;
    return text_between(
        at - walk->plain > SPELLING_MAX + utf8_size_max ? at - utf8_size_max : walk->plain, at);
}

struct text phrase_find(const struct phrase *phrase, struct text value)
{
    if (!phrase->prefilter || value.size == 0)
        return find_unfiltered(phrase, value);
    const char *const end = text_end(value);
    struct field_walk walk = {.rest = value};
    for (const char *at = value.data;
         at && (at = prefilter_next(phrase->prefilter, at, end)) < end;) {
        /* Compare before walking: most candidates are no match, and so need no walk. */
        const char *const match_end = phrase_match(phrase, TEXT(""), text_between(at, end));
        const char *const next = match_end ? walk_to(&walk, at) : at + 1;
        if (next == at && !(phrase->is_whole && casefold_ends_in_word(walk_behind(&walk))))
            return text_between(at, match_end);
        at = next == at ? at + 1 : next;
    }
    return TEXT_NONE;
}
