#include "cli/help.h"

#include <ctype.h>

void help_print_all(FILE *out)
{
    (void)fputs("entryfs shows each entry of one big JSON store as a file.\n\n"
                "Usage: entryfs COMMAND [ARGUMENT...]\n"
                "       entryfs STORE MOUNTPOINT [-o OPT,...]\n\n"
                "Commands:\n",
                out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i] && COMMANDS[i]->summary)
            (void)fprintf(out, "  %-10s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    (void)fputs("\nA TARGET is a store file or its mountpoint.\n"
                "'entryfs COMMAND --help' tells more; 'entryfs --version' prints the version.\n\n"
                "Example:\n  entryfs mount ~/memory.json ~/memory\n",
                out);
}

void help_print(FILE *out, const struct command *command)
{
    (void)fprintf(out, "Usage: entryfs %s %s\n\n%s\n", command->name, command->synopsis,
                  command->description);
    if (command->options)
        (void)fputs("\nOptions:\n", out);
    for (const struct option_spec *spec = command->options; spec && spec->name; spec++) {
        char both[64];
        (void)snprintf(both, sizeof both, "%s %s", spec->name,
                       spec->argument ? spec->argument : "");
        if (spec->help)
            (void)fprintf(out, "  %-18s %s\n", both, spec->help);
    }
    if (command->needs != NEEDS_NOTHING)
        (void)fputs(
            "\nA TARGET is a store file or its mountpoint. A store that is not mounted takes\n"
            "-o format=NAME and -o id=KEY, as in 'entryfs mount'.\n",
            out);
    (void)fprintf(out, "\nExample:\n  %s\n", command->example);
}

enum {
    WORD_MAX = 24
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, removals, changes and swaps of neighbours. */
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

const struct command *help_suggest(const char *word)
{
    const struct text typed = text_of(word);
    const struct command *best = NULL;
    size_t best_distance = 3;
    for (size_t i = 0; i < COMMAND_COUNT && typed.size <= WORD_MAX; i++) {
        if (!COMMANDS[i] || !COMMANDS[i]->summary)
            continue;
        const struct text name = text_of(COMMANDS[i]->name);
        const size_t cost = least(distance(typed, name),
                                  typed.size >= 3 && text_starts_with(name, typed) ? 2 : SIZE_MAX);
        if (cost < best_distance) {
            best = COMMANDS[i];
            best_distance = cost;
        }
    }
    return best;
}
