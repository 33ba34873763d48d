/* Reads options and operands. Unlike getopt_long it has no global state, which matters since the
 * daemon parses on several threads. It takes no abbreviations, and can read "-word" as an operand.
 */
#include "cli/options.h"

#include "cli/settings.h"
#include "cli/suggestion.h"

static const struct option_spec HELP = {"--help", NULL, "show the options and an example"};
static const struct option_spec VERSION = {"--version", NULL, NULL};
static const struct option_spec STORE_SETTINGS = {"-o", "OPT,...", "how to read the store"};

const struct option_spec *options_next(const struct command *command, size_t *cursor)
{
    const struct option_spec *const shared[] = {
        &HELP, &VERSION, command->needs == NEEDS_NOTHING ? NULL : &STORE_SETTINGS, NULL};
    size_t own = 0;
    while (command->options && command->options[own].name)
        own++;
    const size_t index = (*cursor)++;
    return index < own ? &command->options[index] : shared[index - own];
}

static const struct option_spec *spec_find(const struct command *command, struct text name)
{
    if (text_equal(name, TEXT("-h")))
        return &HELP;
    if (text_equal(name, TEXT("-V")) && !command->takes_dashed)
        return &VERSION;
    size_t cursor = 0;
    for (const struct option_spec *spec; (spec = options_next(command, &cursor));)
        if (text_equal(name, text_of(spec->name)))
            return spec;
    return NULL;
}

static int option_unknown(const struct command *command, const char *argument, struct error *error)
{
    const struct text name = text_between(argument, strchrnul(argument, '='));
    struct suggestion likely = {.typed = name};
    size_t cursor = 0;
    for (const struct option_spec *spec; (spec = options_next(command, &cursor));)
        if (spec->name[1] == '-')
            suggestion_weigh(&likely, spec->name, spec);
    cursor = 0;
    if (spec_find(command, TEXT("-o")))
        for (const struct option_spec *spec; (spec = settings_next(&cursor));)
            if (spec->argument || command->needs == NEEDS_NOTHING)
                suggestion_weigh(&likely, spec->name, spec);
    const struct option_spec *const meant = likely.best;
    error_describe(error, ERROR_USAGE, "unknown option %.*s; ", (int)name.size, name.data);
    if (!meant)
        return error_append(error, "see 'entryfs %s --help'", command->name);
    if (meant->name[0] == '-')
        return error_append(error, "did you mean %s?", meant->name);
    return error_append(error, "did you mean -o %s%s?", meant->name,
                        meant->argument ? meant->argument : "");
}

static int value_take(struct option_reader *reader, const struct option_spec *spec,
                      const char *attached, struct given_option *word)
{
    *word = (struct given_option){spec, spec->argument ? attached : ""};
    if (!word->value && reader->next < reader->count)
        word->value = reader->arguments[reader->next++];
    return 1;
}

static int long_read(struct option_reader *reader, const char *argument, struct given_option *word,
                     struct error *error)
{
    const char *const end = strchrnul(argument, '=');
    const struct option_spec *const spec = spec_find(reader->command, text_between(argument, end));
    if (!spec)
        return option_unknown(reader->command, argument, error);
    if (*end && !spec->argument)
        return error_set(error, ERROR_USAGE, "%s takes no value; leave out '%s'", spec->name, end);
    return value_take(reader, spec, *end ? end + 1 : NULL, word);
}

static int letter_read(struct option_reader *reader, struct given_option *word, struct error *error)
{
    const char name[] = {'-', *reader->letters++};
    const struct option_spec *const spec = spec_find(reader->command, (struct text){name, 2});
    if (!spec)
        return option_unknown(reader->command, reader->arguments[reader->next - 1], error);
    const char *const rest = *reader->letters ? reader->letters : NULL;
    reader->letters = spec->argument ? NULL : rest;
    return value_take(reader, spec, rest, word);
}

int options_read(struct option_reader *reader, struct given_option *word, struct error *error)
{
    if (reader->letters)
        return letter_read(reader, word, error);
    if (!reader->options_ended && reader->next < reader->count &&
        strcmp(reader->arguments[reader->next], "--") == 0) {
        reader->options_ended = true;
        reader->next++;
    }
    if (reader->next == reader->count)
        return 0;
    const char *const argument = reader->arguments[reader->next++];
    const bool is_dashed = !reader->options_ended && argument[0] == '-' && argument[1];
    if (is_dashed && argument[1] == '-')
        return long_read(reader, argument, word, error);
    if (is_dashed &&
        (!reader->command->takes_dashed || spec_find(reader->command, text_of(argument)))) {
        reader->letters = argument + 1;
        return letter_read(reader, word, error);
    }
    *word = (struct given_option){NULL, argument};
    return 1;
}
