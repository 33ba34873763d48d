/* Prints --help from the table of commands. */
#include "cli/help.h"

#include "cli/settings.h"
#include "cli/suggestion.h"

enum {
    HELP_WIDTH = 79
};

/* What other programs call the same jobs, and the command to suggest for each. */
static const char *const SYNONYMS[][2] = {
    {"fsck", "check"},  {"find", "search"}, {"grep", "search"},     {"ls", "search"},
    {"list", "search"}, {"cat", "show"},    {"snapshot", "backup"}, {"repair", "recover"},
    {"gc", "vacuum"},   {"flush", "sync"},  {"info", "status"},
};

void help_print_all(FILE *out)
{
    (void)fputs("entryfs shows each entry of an AI tool's store as a file.\n\n"
                "Usage: entryfs COMMAND [ARGUMENT...]\n"
                "       entryfs STORE MOUNTPOINT [-o OPT,...]\n\n"
                "Commands:\n",
                out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i]->summary)
            (void)fprintf(out, "  %-10s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    (void)fputs("\nA TARGET is a store or its mountpoint.\n"
                "'entryfs COMMAND --help' tells more; 'entryfs --version' prints the version.\n"
                "The manual is entryfs(1), and entryfs(5) for what is in a mount.\n\n"
                "Example:\n  entryfs mount ~/memory.json ~/memory\n",
                out);
}

/* Fills each paragraph to the width. Blank lines and indented lines stay as they are. */
static void paragraphs_print(FILE *out, const char *text)
{
    size_t column = 0;
    while (*text) {
        const size_t gap = strspn(text, " \n");
        const size_t size = strcspn(text + gap, " \n");
        const bool is_laid_out = gap > 1;
        if (is_laid_out) {
            const char *const newline = memrchr(text, '\n', gap);
            column = newline ? (size_t)(text + gap - newline - 1) : column + gap;
            (void)fwrite(text, 1, gap, out);
        } else if (gap > 0) {
            column = column + 1 + size > HELP_WIDTH ? 0 : column + 1;
            (void)fputc(column ? ' ' : '\n', out);
        }
        (void)fwrite(text + gap, 1, size, out);
        column += size;
        text += gap + size;
    }
    (void)fputc('\n', out);
}

static void option_print(FILE *out, const struct option_spec *spec, const char *separator)
{
    char both[64];
    (void)snprintf(both, sizeof both, "%s%s%s", spec->name, separator,
                   spec->argument ? spec->argument : "");
    (void)fprintf(out, "  %-18s %s\n", both, spec->help);
}

void help_print(FILE *out, const struct command *command)
{
    (void)fprintf(out, "Usage: entryfs %s %s\n\n", command->name, command->synopsis);
    paragraphs_print(out, command->description);
    if (command->options)
        (void)fputs("\nOptions:\n", out);
    for (const struct option_spec *spec = command->options; spec && spec->name; spec++)
        if (spec->help)
            option_print(out, spec, " ");
    if (command == command_find("mount")) {
        (void)fputs("\nMount options, beside those of fstab:\n", out);
        size_t cursor = 0;
        for (const struct option_spec *spec; (spec = settings_next(&cursor));)
            option_print(out, spec, "");
    }
    if (strstr(command->synopsis, "TARGET"))
        (void)fputs("\nA TARGET is a store or its mountpoint. A store that is not mounted takes\n"
                    "-o format=NAME, -o id=KEY and -o collection=POINTER, as in 'entryfs mount'.\n",
                    out);
    (void)fprintf(out, "\nExample:\n  %s\n", command->example);
}

const char *help_suggest(const char *word)
{
    struct suggestion likely = {.typed = text_of(word)};
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i]->summary)
            suggestion_weigh(&likely, COMMANDS[i]->name, COMMANDS[i]->name);
    suggestion_weigh(&likely, "--help", "--help");
    suggestion_weigh(&likely, "--version", "--version");
    for (size_t i = 0; i < COUNT_OF(SYNONYMS); i++)
        if (strcmp(word, SYNONYMS[i][0]) == 0)
            return SYNONYMS[i][1];
    return likely.best;
}
