/* Ranks candidates for a mistyped word by their edit distance. */
#include "cli/suggestion.h"

#include <ctype.h>

enum {
    WORD_MAX = 24,
    /* The greatest edit distance of a suggestion. An abbreviation counts as that far. */
    COST_MAX = 2,
    ABBREVIATION_MIN = 3,
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The edit distance: how many insertions, removals, changes and swaps of neighbours turn `a` into
 * `b`. */
static size_t distance(struct text a, struct text b)
{
    size_t cost[WORD_MAX + 1][WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            const size_t change = tolower((uint8_t)a.data[i - 1]) != b.data[j - 1];
            cost[i][j] =
                least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + change);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}

static struct text undashed(struct text word)
{
    while (word.size > 0 && word.data[0] == '-')
        word = text_between(word.data + 1, text_end(word));
    return word;
}

void suggestion_weigh(struct suggestion *suggestion, const char *candidate, const void *meaning)
{
    const struct text typed = undashed(suggestion->typed), name = undashed(text_of(candidate));
    if (typed.size > WORD_MAX || name.size > WORD_MAX)
        return;
    const bool abbreviates = typed.size >= ABBREVIATION_MIN && text_starts_with(name, typed);
    const size_t cost = least(distance(typed, name), abbreviates ? COST_MAX : SIZE_MAX);
    /* Any two short words are only a few edits apart, so at most half the letters may differ. */
    const bool is_close = abbreviates || (cost <= COST_MAX && 2 * cost <= typed.size);
    if (is_close && (!suggestion->best || cost < suggestion->cost)) {
        suggestion->best = meaning;
        suggestion->cost = cost;
    }
}
