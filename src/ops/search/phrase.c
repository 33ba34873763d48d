#include "ops/search/phrase.h"

#include "format/text_fields.h"
#include "ops/search/casefold.h"
#include "ops/search/prefilter.h"
#include "json/string.h"

#include <stdlib.h>

bool phrase_init(struct phrase *phrase, struct text plain)
{
    *phrase = (struct phrase){0};
    struct folder folder;
    for (fold_start_plain(&folder, plain); fold_next(&folder);)
        if (phrase->folded.size > 0 || !text_equal(folder.folded, TEXT(" ")))
            buffer_add(&phrase->folded, folder.folded);
    phrase->folded.size -= text_ends_with(buffer_text(&phrase->folded), TEXT(" "));
    return !phrase->folded.failed;
}

bool phrase_prepare(struct phrase *phrase)
{
    CLEANUP(pointer_free) struct sieve *sieve = malloc(sizeof *sieve);
    if (!sieve)
        return false;
    if (sieve_init(sieve, buffer_text(&phrase->folded)))
        phrase->sieve = TAKE(sieve);
    return true;
}

void phrase_release(struct phrase *phrase)
{
    buffer_release(&phrase->folded);
    free(TAKE(phrase->sieve));
}

bool phrase_equals(const struct phrase *phrase, struct text plain)
{
    struct text wanted = buffer_text(&phrase->folded);
    struct folder folder;
    for (fold_start_plain(&folder, plain); fold_next(&folder);) {
        const bool is_edge = wanted.size == 0 || wanted.size == phrase->folded.size;
        if (text_starts_with(wanted, folder.folded))
            wanted = text_between(wanted.data + folder.folded.size, text_end(wanted));
        else if (!is_edge || !text_equal(folder.folded, TEXT(" ")))
            return false;
    }
    return wanted.size == 0;
}

/* Leaves out `skipped` bytes of the first cluster's fold, and sets `*size` to all that it has. */
static const char *match_from(struct text wanted, struct text stored, size_t skipped, size_t *size)
{
    struct folder folder;
    fold_start_json(&folder, stored);
    if (!fold_next(&folder))
        return NULL;
    *size = folder.folded.size;
    do {
        for (size_t i = skipped; i < folder.folded.size; i++) {
            if (folder.folded.data[i] != *wanted.data++)
                return NULL;
            if (--wanted.size == 0)
                return folder.rest.data;
        }
        skipped = 0;
    } while (fold_next(&folder));
    return NULL;
}

const char *phrase_match(const struct phrase *phrase, struct text stored)
{
    const struct text wanted = {phrase->folded.data, phrase->folded.size};
    const char *end = NULL;
    /* A match can begin inside a cluster: "se" is in "ße", which folds to "sse". */
    for (size_t skipped = 0, size = wanted.size > 0; !end && skipped < size; skipped++)
        end = match_from(wanted, stored, skipped, &size);
    return end;
}

static struct text find_unsieved(const struct phrase *phrase, struct text value)
{
    for (struct text string; (string = prose_next(&value)).data;) {
        struct folder folder;
        fold_start_json(&folder, json_string_inside(string));
        do {
            const char *const end = phrase_match(phrase, folder.rest);
            if (end)
                return text_between(folder.rest.data, end);
        } while (fold_next(&folder));
    }
    return TEXT_NONE;
}

/* Follows the structure of a value, but only forwards and only as far as it is asked to. */
struct walk {
    struct text rest;   /* after the present string */
    struct text inside; /* what is left of that string, from a character on */
};

/* The first place from `at` on where a character of prose begins, or null. */
static const char *walk_to(struct walk *walk, const char *at)
{
    for (;;) {
        while (walk->inside.size == 0 || text_end(walk->inside) <= at) {
            walk->inside = json_string_inside(prose_next(&walk->rest));
            if (!walk->inside.data)
                return NULL;
        }
        if (walk->inside.data >= at)
            return walk->inside.data;
        const char *const escape =
            memchr(walk->inside.data, '\\', (size_t)(at - walk->inside.data));
        walk->inside = text_between(escape ? escape : at, text_end(walk->inside));
        if (escape)
            json_string_next(&walk->inside);
    }
}

struct text phrase_find(const struct phrase *phrase, struct text value)
{
    if (!phrase->sieve || value.size == 0)
        return find_unsieved(phrase, value);
    const char *const end = text_end(value);
    struct walk walk = {.rest = value};
    for (const char *at = value.data; at && (at = sieve_next(phrase->sieve, at, end)) < end;) {
        /* The bytes come first, since most places fail on them and need no walk. */
        const char *const match_end = phrase_match(phrase, text_between(at, end));
        const char *const next = match_end ? walk_to(&walk, at) : at + 1;
        if (next == at)
            return text_between(at, match_end);
        at = next;
    }
    return TEXT_NONE;
}
