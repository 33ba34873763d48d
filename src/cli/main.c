#include "cli/dispatch.h"
#include "cli/help.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct terminal terminal_detect(void)
{
    const char *const no_colour = getenv("NO_COLOR"), *const kind = getenv("TERM");
    struct terminal terminal = {isatty(STDOUT_FILENO), isatty(STDERR_FILENO), false, 80};
    terminal.has_colour =
        terminal.is_output && !(no_colour && no_colour[0]) && !(kind && strcmp(kind, "dumb") == 0);
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        terminal.columns = size.ws_col;
    return terminal;
}

static bool is_one_of(const char *word, const char *a, const char *b)
{
    return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

/* `entryfs STORE MOUNTPOINT`, as mount(8) calls it. */
static bool names_a_store(const char *word, size_t count)
{
    struct stat status;
    return count >= 2 && (word[0] == '-' || strpbrk(word, "/.") ||
                          (stat(word, &status) == 0 && S_ISREG(status.st_mode)));
}

static int command_unknown(const struct invocation *invocation, const char *word)
{
    const struct command *const likely = help_suggest(word);
    struct error error = {0};
    if (likely)
        error_describe(&error, ERROR_USAGE, "'%s' is not a command; did you mean '%s'?", word,
                       likely->name);
    else
        error_describe(&error, ERROR_USAGE, "'%s' is not a command; 'entryfs --help' lists them",
                       word);
    return invocation_fail(invocation, &error);
}

static int arguments_run(struct invocation *invocation, size_t count, const char *const *arguments)
{
    if (count == 0) {
        help_print_all(stderr);
        return EXIT_USAGE;
    }
    const char *const word = arguments[0];
    if (is_one_of(word, "--version", "-V"))
        return puts("entryfs " ENTRYFS_VERSION) < 0;
    if (is_one_of(word, "--help", "-h") || strcmp(word, "help") == 0) {
        const struct command *const topic = count > 1 ? command_find(arguments[1]) : NULL;
        if (count > 1 && !topic)
            return command_unknown(invocation, arguments[1]);
        if (topic)
            help_print(stdout, topic);
        else
            help_print_all(stdout);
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
                                    .directory = directory ? directory : "/",
                                    .caller = getpid()};
    const int status = arguments_run(&invocation, count > 0 ? (size_t)count - 1 : 0,
                                     (const char *const *)arguments + 1);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    struct error error = {0};
    error_system(&error, errno ? -errno : -EIO, "write to it", "standard output");
    return invocation_fail(&invocation, &error);
}
