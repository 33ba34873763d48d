/*
 * An index of one entry's text, by which a search passes over a file without reading it: a Bloom
 * filter of the grams in its text fields. A gram is four bytes in a row of case-folded text. If the
 * filter lacks any gram of a phrase, the entry cannot hold the phrase.
 */
#pragma once

#include "model/entry.h"
#include "ops/search/phrase.h"

struct gram_filter;

/* An empty filter, sized for a text of so many bytes. Free it with free. Null without memory. */
struct gram_filter *gram_filter_new(size_t text_size);
/* Adds the text fields of some JSON values. */
void gram_filter_add(struct gram_filter *filter, struct text values);
/* False only if phrase_find would find nothing in what was added. A null filter rules out none. */
bool gram_filter_may_hold(const struct gram_filter *filter, const struct phrase *phrase);

/*
 * The filter of an unloaded entry's log, or null. It lasts as long as the entry. Call it once in a
 * search: the second call makes the filter, which takes longer than searching. So neither a command
 * that searches once nor a file that keeps growing pays for one.
 */
const struct gram_filter *gram_filter_of(const struct entry *entry);
