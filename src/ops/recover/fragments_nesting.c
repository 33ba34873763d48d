/*
 * Counting brackets across damage, to tell how deep a later segment begins.
 *
 * The count forgives what the scanner refuses. A quote opens or closes a string only where the
 * punctuation next to it agrees, and a bracket or comma that does not fit shows which bracket was
 * lost. It is still a guess, since damage can remove any number of brackets.
 */
#include "ops/recover/fragments_internal.h"

void nesting_set(struct nesting *nesting, const struct json_scanner *scanner, const char *at)
{
    nesting->at = at;
    nesting->depth = scanner->depth;
    nesting->is_unsure = scanner->depth == 0;
    nesting->in_string = scanner->state >= JSON_STATE_STRING && scanner->state <= JSON_STATE_HEX;
    memcpy(nesting->is_object, scanner->is_object, scanner->depth * sizeof(bool));
}

/* The depth of the innermost open array or object, not looking outside the entry. */
static unsigned innermost(const struct finder *finder, bool is_object)
{
    unsigned depth = finder->nesting.depth;
    while (depth > finder->entry_depth && finder->nesting.is_object[depth - 1] != is_object)
        depth--;
    return depth;
}

static void bracket_count(struct finder *finder, const char *at)
{
    struct nesting *const nesting = &finder->nesting;
    if ((*at == '{' || *at == '[') && nesting->depth < JSON_DEPTH_MAX) {
        nesting->is_object[nesting->depth++] = *at == '{';
    } else if (*at == ',' && finder_byte_after(finder, at + 1) == '{') {
        nesting->depth = innermost(finder, false);
    } else if (*at == '}') {
        const unsigned depth = innermost(finder, true);
        nesting->depth = depth - (depth > finder->entry_depth);
    } else if (*at == ']') {
        /* Inside an entry, an array that lost its start is likelier than the collection's end. */
        const unsigned depth = innermost(finder, false);
        const bool may_end = depth == nesting->depth || finder_byte_before(finder, at) == '}';
        if (depth > finder->entry_depth || (depth > 1 && may_end))
            nesting->depth = depth - 1;
    }
}

void nesting_advance(struct finder *finder, const char *to)
{
    struct nesting *const nesting = &finder->nesting;
    for (; nesting->at < to; nesting->at++) {
        const char *const at = nesting->at;
        if (*at == '\0' || *at == '\n') {
            nesting->is_unsure |= *at == '\0';
            nesting->in_string = false;
        } else if (*at == '\\' && at + 1 < to) {
            nesting->at++;
        } else if (*at == '"') {
            nesting->in_string = nesting->in_string
                                     ? !byte_is_one_of(finder_byte_after(finder, at + 1), ",:]}")
                                     : byte_is_one_of(finder_byte_before(finder, at), "{[,:");
        } else if (!nesting->in_string) {
            bracket_count(finder, at);
        }
    }
    /* A string that runs into a segment has lost its end, and may have hidden brackets. */
    nesting->is_unsure |= nesting->in_string && *to == '{';
}
