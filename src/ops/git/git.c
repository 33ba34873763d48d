/* Starts git, and captures what it prints. */
#include "ops/git/git.h"

#include "base/file.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GIT_ARGUMENTS_MAX = 24,
    GIT_OUTPUT_MAX = 1 << 30,
};

void git_release(struct git *git)
{
    buffer_release(&git->output);
    buffer_release(&git->errors);
}

static bool names_a_repository(const char *variable)
{
    static const char *const names[] = {
        "GIT_DIR=",        "GIT_WORK_TREE=", "GIT_INDEX_FILE=", "GIT_OBJECT_DIRECTORY=",
        "GIT_COMMON_DIR=", "GIT_CONFIG="};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (text_starts_with(text_of(variable), text_of(names[i])))
            return true;
    return false;
}

/* The environment for git. The array is for the caller to free. Null without memory. */
static char **environment_make(void)
{
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **const variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (!names_a_repository(environ[i]))
            variables[kept++] = environ[i];
    return variables;
}

static int spawn(const struct git *git, const char *const *arguments, int output, int errors,
                 pid_t *child)
{
    const char *line[GIT_ARGUMENTS_MAX + 1] = {"git", "-C", git->directory ? git->directory : "."};
    for (size_t count = 3; *arguments; count++) {
        if (count == GIT_ARGUMENTS_MAX)
            return -E2BIG;
        line[count] = *arguments++;
    }
    CLEANUP(pointer_free) char **variables = environment_make();
    posix_spawn_file_actions_t actions;
    if (!variables || posix_spawn_file_actions_init(&actions) != 0)
        return -ENOMEM;
    int result = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (result == 0)
        result = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (result == 0)
        result = posix_spawnp(child, line[0], &actions, NULL, (char *const *)line, variables);
    posix_spawn_file_actions_destroy(&actions);
    return -result;
}

static int capture_read(int fd, struct buffer *out)
{
    return lseek(fd, 0, SEEK_SET) < 0 ? -errno : file_read(fd, GIT_OUTPUT_MAX, out);
}

int git_run(struct git *git, const char *const *arguments, struct error *error)
{
    git_release(git);
    /* Unlike pipes, memory files cannot fill up, and nobody waits for a background process of git's
     * to close them. */
    CLEANUP(fd_close) int output = memfd_create("git-output", MFD_CLOEXEC);
    CLEANUP(fd_close) int errors = memfd_create("git-errors", MFD_CLOEXEC);
    pid_t child = 0;
    int status = 0;
    int result = output < 0 || errors < 0 ? -errno : spawn(git, arguments, output, errors, &child);
    if (result == -ENOENT)
        return error_set(error, -ENOENT, "git is missing; install the git package");
    if (result == 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        result = -errno;
    if (result == 0)
        result = capture_read(output, &git->output);
    if (result == 0)
        result = capture_read(errors, &git->errors);
    if (result < 0)
        return error_system(error, result, "run git", NULL);
    if (!WIFEXITED(status))
        return error_set(error, -EINTR, "git %s was killed; try again", arguments[0]);
    return WEXITSTATUS(status);
}

const char *git_answer(struct git *git)
{
    buffer_resize(&git->output, strcspn(buffer_string(&git->output), "\n"));
    return buffer_string(&git->output);
}
