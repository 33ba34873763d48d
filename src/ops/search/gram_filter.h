/*
 * An index of one entry's text, by which a search passes over a file without reading it: a Bloom
 * filter of the grams in its text fields. A gram is four bytes in a row of case-folded text. If the
 * filter lacks any gram of a phrase, the entry cannot hold the phrase.
 */
#pragma once

#include "ops/search/phrase.h"

struct gram_filter;

/* An empty filter, sized for a text of so many bytes. Free it with free. Null without memory. */
struct gram_filter *gram_filter_new(size_t text_size);
/* Adds the text fields of some JSON values. */
void gram_filter_add(struct gram_filter *filter, struct text values);
/* False only if phrase_find would find nothing in what was added. A null filter rules out none. */
bool gram_filter_may_hold(const struct gram_filter *filter, const struct phrase *phrase);
