/* Parses a command line into an invocation, runs it, and prints its error. */
#include "cli/invocation.h"

#include "cli/options.h"
#include "cli/output.h"
#include "store/sync.h"
#include "json/value.h"

#include <stdlib.h>

static int operands_check(const struct invocation *invocation, struct error *error)
{
    const struct command *const command = invocation->command;
    if (invocation_option(invocation, "--help") || invocation_option(invocation, "--version"))
        return 0;
    if (invocation->operand_count < command->operands.min)
        return error_set(error, ERROR_USAGE, "too few arguments; write 'entryfs %s %s'",
                         command->name, command->synopsis);
    if (invocation->operand_count > command->operands.max)
        return error_set(error, ERROR_USAGE, "'%s' is one argument too many; write 'entryfs %s %s'",
                         invocation->operands[command->operands.max], command->name,
                         command->synopsis);
    /* An unset variable in a script must not stand for the working directory. */
    for (size_t i = 0; i < invocation->operand_count && !(i > 0 && command->takes_dashed); i++)
        if (!invocation->operands[i][0])
            return error_set(error, ERROR_USAGE, "a path is empty; write 'entryfs %s %s'",
                             command->name, command->synopsis);
    return 0;
}

int invocation_parse(struct invocation *invocation, size_t count, const char *const *arguments,
                     struct error *error)
{
    invocation->operands = calloc(count + 1, sizeof *invocation->operands);
    if (!invocation->operands)
        return error_no_memory(error);
    struct option_reader reader = {
        .command = invocation->command, .arguments = arguments, .count = count};
    struct given_option word;
    size_t capacity = 0;
    int result = 0;
    while ((result = options_read(&reader, &word, error)) > 0) {
        if (!word.spec)
            invocation->operands[invocation->operand_count++] = word.value;
        else if (!word.value)
            return error_set(error, ERROR_USAGE, "%s needs a value; write %s %s", word.spec->name,
                             word.spec->name, word.spec->argument);
        else if (!ARRAY_APPEND(invocation->options, invocation->option_count, capacity, word))
            return error_no_memory(error);
    }
    return result < 0 ? result : operands_check(invocation, error);
}

void invocation_release(struct invocation *invocation)
{
    free(TAKE(invocation->operands));
    free(TAKE(invocation->options));
    buffer_release(&invocation->input);
    import_sources_release(&invocation->sources);
}

const char *invocation_option_next(const struct invocation *invocation, const char *name,
                                   size_t *cursor)
{
    while (*cursor < invocation->option_count) {
        const struct given_option *const option = &invocation->options[(*cursor)++];
        if (strcmp(option->spec->name, name) == 0)
            return option->value;
    }
    return NULL;
}

const char *invocation_option(const struct invocation *invocation, const char *name)
{
    const char *last = NULL;
    size_t cursor = 0;
    for (const char *value; (value = invocation_option_next(invocation, name, &cursor));)
        last = value;
    return last;
}

bool invocation_is_dry(const struct invocation *invocation)
{
    return invocation_option(invocation, "--dry-run") != NULL;
}

int invocation_number(const struct invocation *invocation, const char *name, uint64_t *number,
                      struct error *error)
{
    const char *const value = invocation_option(invocation, name);
    if (!value || json_unsigned(text_of(value), number))
        return 0;
    return error_set(error, ERROR_USAGE, "%s is '%s'; give it a whole number", name, value);
}

int invocation_open(const struct invocation *invocation, enum store_access access,
                    struct store **store, struct error *error)
{
    struct store_options options = *invocation->store_options;
    options.path = invocation->store_path;
    options.access = access;
    invocation_progress(invocation, "Opening");
    const int result = store_open(&options, store, error);
    progress_stop(invocation->progress);
    if (result == 0 && store_info(*store)->notice)
        output_warning(invocation, "%s", store_info(*store)->notice);
    return result;
}

void invocation_progress(const struct invocation *invocation, const char *stage)
{
    progress_start(invocation->progress, invocation->terminal.is_errors ? invocation->err : NULL,
                   stage);
}

void invocation_progress_yield(const struct invocation *invocation)
{
    if (!invocation->terminal.is_output_file)
        progress_stop(invocation->progress);
}

int invocation_fail(const struct invocation *invocation, const struct error *error)
{
    progress_stop(invocation->progress);
    CLEANUP(buffer_release) struct buffer line = {0};
    struct error named = *error;
    if (error->code != ERROR_USAGE)
        error_in_file(&named, invocation->store_path);
    error_format(&named, &line);
    (void)fflush(invocation->out);
    (void)fprintf(invocation->err, "entryfs: %s\n", buffer_string(&line));
    return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
}

int invocation_run(struct invocation *invocation)
{
    struct error error = {0};
    if (invocation->command->reads_all && invocation->store)
        store_refresh_fully(invocation->store);
    const int result = invocation->command->run(invocation, &error);
    progress_stop(invocation->progress);
    return result < 0 ? invocation_fail(invocation, &error) : result;
}
