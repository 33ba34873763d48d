/* The entry point: picks the command, or answers --help, --version and --complete. */
#include "cli/complete.h"
#include "cli/dispatch.h"
#include "cli/help.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct terminal terminal_detect(void)
{
    const char *const no_colour = getenv("NO_COLOR"), *const type = getenv("TERM");
    struct terminal terminal = {isatty(STDOUT_FILENO), isatty(STDERR_FILENO), false, 80, false};
    terminal.has_colour =
        terminal.is_output && !(no_colour && no_colour[0]) && !(type && strcmp(type, "dumb") == 0);
    struct stat status;
    terminal.is_output_file = fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode);
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        terminal.columns = size.ws_col;
    return terminal;
}

static bool is_one_of(const char *word, const char *a, const char *b)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

/* Whether the command line is `entryfs STORE MOUNTPOINT`, the form in which mount(8) calls it. */
static bool names_a_store(const char *word, size_t count)
{
    struct stat status;
    return count >= 2 && (word[0] == '-' || strpbrk(word, "/.") ||
                          (stat(word, &status) == 0 && S_ISREG(status.st_mode)));
}

static int command_unknown(const struct invocation *invocation, const char *word)
{
    const char *const likely = help_suggest(word);
    struct error error = {0};
    error_describe(&error, ERROR_USAGE, "'%s' is not a command; ", word);
    if (likely)
        error_append(&error, "did you mean '%s'?", likely);
    else if (word[0] != '-' && strpbrk(word, "/."))
        error_append(&error, "to mount it, write 'entryfs mount STORE MOUNTPOINT'");
    else
        error_append(&error, "'entryfs --help' lists them");
    return invocation_fail(invocation, &error);
}

static int version_print(void)
{
    return puts("entryfs " ENTRYFS_VERSION) < 0;
}

static int help_run(const struct invocation *invocation, const char *topic)
{
    if (!topic || topic[0] == '-' || strcmp(topic, "help") == 0)
        help_print_all(stdout);
    else if (command_find(topic))
        help_print(stdout, command_find(topic));
    else
        return command_unknown(invocation, topic);
    return EXIT_SUCCESS;
}

static int arguments_run(struct invocation *invocation, size_t count, const char *const *arguments)
{
    if (count == 0) {
        help_print_all(stderr);
        return EXIT_USAGE;
    }
    const char *const word = arguments[0];
    if (is_one_of(word, "--version", "-V"))
        return version_print();
    if (is_one_of(word, "--help", "-h") || strcmp(word, "help") == 0)
        return help_run(invocation, count > 1 ? arguments[1] : NULL);
    if (strcmp(word, "--complete") == 0 && count > 1) {
        complete_print(stdout, count - 1, arguments + 1);
        return EXIT_SUCCESS;
    }
    invocation->command = command_find(word);
    if (invocation->command) {
        arguments++;
        count--;
    } else if (names_a_store(word, count)) {
        invocation->command = command_find("mount");
    } else {
        return command_unknown(invocation, word);
    }
    struct error error = {0};
    if (invocation_parse(invocation, count, arguments, &error) < 0)
        return invocation_fail(invocation, &error);
    if (invocation_option(invocation, "--version"))
        return version_print();
    if (!invocation_option(invocation, "--help"))
        return dispatch(invocation, count, arguments);
    help_print(stdout, invocation->command);
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    CLEANUP(pointer_free) char *directory = getcwd(NULL, 0);

    CLEANUP(invocation_release)
    struct invocation invocation = {.out = stdout,
                                    .err = stderr,
                                    .terminal = terminal_detect(),
                                    .progress = &(struct progress){.stream = NULL},
                                    .directory = directory ? directory : "/"};
    const int status = arguments_run(&invocation, count > 0 ? (size_t)count - 1 : 0,
                                     (const char *const *)arguments + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error error = {0};
    error_system(&error, errno ? -errno : -EIO, "write to it", "standard output");
    return invocation_fail(&invocation, &error);
}
