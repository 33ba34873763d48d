#include "bench/process.h"

#include "base/clock.h"
#include "base/file.h"
#include "bench/report.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_NOT_STARTED = 127
};

pid_t job_start(const struct job *job, int output, int errors)
{
    const struct rlimit cap = {job->memory_cap, job->memory_cap};
    /* NOLINTBEGIN(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork): the time that fork takes
     * grows with our memory, and posix_spawn can set neither the signal nor the cap. */
    const pid_t pid = vfork();
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 && dup2(output, STDOUT_FILENO) >= 0 &&
            dup2(errors, STDERR_FILENO) >= 0 &&
            (job->memory_cap == 0 || setrlimit(RLIMIT_AS, &cap) == 0))
            execvp(job->arguments[0], (char *const *)job->arguments);
        _exit(EXIT_NOT_STARTED);
    }
    /* NOLINTEND(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    REQUIRE(pid > 0);
    return pid;
}

static void capture_read(int fd, struct buffer *out)
{
    out->size = 0;
    REQUIRE(lseek(fd, 0, SEEK_SET) == 0 && file_read(fd, SIZE_MAX, out) == 0);
}

static _Noreturn void job_fail(const struct job *job, int ending, int errors)
{
    struct buffer command = {0}, said = {0};
    for (const char *const *word = job->arguments; *word; word++)
        buffer_printf(&command, " %s", *word);
    capture_read(errors, &said);
    if (WIFSIGNALED(ending))
        report_failure("signal %d ended%s", WTERMSIG(ending), buffer_string(&command));
    if (WEXITSTATUS(ending) == EXIT_NOT_STARTED)
        buffer_add_string(&said, "is it installed? tools/bench installs what it needs");
    report_failure("status %d, not %d, from%s\n%s", WEXITSTATUS(ending), job->status,
                   buffer_string(&command), buffer_string(&said));
}

int64_t job_run(const struct job *job)
{
    CLEANUP(fd_close) int errors = memfd_create("errors", MFD_CLOEXEC);
    CLEANUP(fd_close)
    int output =
        job->output ? memfd_create("output", MFD_CLOEXEC) : open("/dev/null", O_WRONLY | O_CLOEXEC);
    REQUIRE(output >= 0 && errors >= 0);
    int ending = 0;
    const int64_t start = clock_monotonic();
    REQUIRE(waitpid(job_start(job, output, errors), &ending, 0) > 0);
    const int64_t elapsed = clock_monotonic() - start;
    if (!WIFEXITED(ending) || WEXITSTATUS(ending) != job->status)
        job_fail(job, ending, errors);
    /* A job that is meant to fail says what matters on standard error. */
    if (job->output)
        capture_read(job->status == 0 ? output : errors, job->output);
    return elapsed;
}

int64_t shell_run(const char *directory, const char *command, struct buffer *output)
{
    return RUN_INTO(output, "sh", "-c", LABEL("cd \"$0\" && %s", command), directory);
}
