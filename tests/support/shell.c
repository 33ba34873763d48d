#include "support/shell.h"

#include "base/clock.h"
#include "support/disk.h"
#include "support/random.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STATUS_NOT_RUN = 127,
    STATUS_SIGNALLED = 128,
};

int64_t shell_patience(void)
{
    return (int64_t)random_trials(60, 3600) * SECOND;
}

pid_t shell_start(const char *command, int out, int err)
{
    const char *const script = kept_printf("export ENTRYFS=\"${ENTRYFS:-$1}\" LC_ALL=C.UTF-8; "
                                           "PATH=\"${ENTRYFS%%/*}:$PATH\"; shift; %s",
                                           command);
    const pid_t pid = fork();
    if (pid < 0)
        test_fail("cannot fork: %s", strerror(errno));
    if (pid > 0)
        return pid;
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0 &&
        dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0 &&
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) >= 0)
        execlp("bash", "bash", "-c", script, "bash", ENTRYFS_PROGRAM, NULL);
    _exit(STATUS_NOT_RUN);
}

bool shell_ends_within(pid_t pid, int64_t duration)
{
    CLEANUP(fd_close) int fd = (int)syscall(SYS_pidfd_open, pid, 0);
    struct pollfd ended = {.fd = fd, .events = POLLIN};
    return fd >= 0 && TEMP_FAILURE_RETRY(poll(&ended, 1, (int)(duration / MILLISECOND))) > 0;
}

int shell_finish(pid_t pid)
{
    if (!shell_ends_within(pid, shell_patience())) {
        kill(-pid, SIGKILL);
        /* Even SIGKILL does not end a process whose request a hung daemon has taken. */
        if (shell_ends_within(pid, SECOND))
            waitpid(pid, NULL, 0);
        return SHELL_HUNG;
    }
    int status = 0;
    if (waitpid(pid, &status, 0) < 0)
        return STATUS_NOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
}

static struct text written_to(int fd)
{
    return disk_read(kept_printf("/proc/self/fd/%d", fd));
}

/* Appending, since the processes of a pipeline share it. */
static int capture_open(void)
{
    const int fd = memfd_create("capture", MFD_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, O_APPEND) < 0)
        test_fail("cannot make a file in memory: %s", strerror(errno));
    return fd;
}

struct outcome shell_capture(const char *command)
{
    CLEANUP(fd_close) int out = capture_open();
    CLEANUP(fd_close) int err = capture_open();
    const int status = shell_finish(shell_start(command, out, err));
    return (struct outcome){status, written_to(out), written_to(err)};
}

bool has_sanitizer_report(struct text log)
{
    return text_find(log, TEXT("Sanitizer")) || text_find(log, TEXT(": runtime error: "));
}

static _Noreturn void fail_command(const char *command, const char *what, struct outcome outcome)
{
    test_fail("`%s` %s (status %d)\nstdout: %s\nstderr: %s", command, what, outcome.status,
              outcome.out.data, outcome.err.data);
}

static struct outcome run_checked(const char *command)
{
    const struct outcome outcome = shell_capture(command);
    if (outcome.status == SHELL_HUNG)
        fail_command(command, "hung", outcome);
    if (has_sanitizer_report(outcome.err) || has_sanitizer_report(outcome.out))
        fail_command(command, "tripped a sanitizer", outcome);
    return outcome;
}

struct outcome shell_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const command = kept_vprintf(format, arguments);
    va_end(arguments);
    return run_checked(command);
}

struct text shell_output(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const command = kept_printf("set -e; %s", kept_vprintf(format, arguments));
    va_end(arguments);
    const struct outcome outcome = run_checked(command);
    if (outcome.status != 0)
        fail_command(command, "failed", outcome);
    return outcome.out;
}

void shell_await(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const command = kept_vprintf(format, arguments);
    va_end(arguments);
    const int64_t deadline = clock_monotonic() + shell_patience() / 3;
    for (struct outcome outcome; (outcome = run_checked(command)).status != 0;) {
        if (clock_monotonic() > deadline)
            fail_command(command, "never succeeded", outcome);
        clock_sleep(20 * MILLISECOND);
    }
}

void shell_await_blocked(pid_t pid)
{
    const int64_t deadline = clock_monotonic() + shell_patience() / 3;
    /* A program also blocks for a moment as it starts, so one look is not enough. */
    for (int looks = 0; looks < 10;) {
        if (shell_ends_within(pid, MILLISECOND))
            test_fail("the command ended with status %d instead of waiting", shell_finish(pid));
        if (clock_monotonic() > deadline)
            test_fail("the command never came to wait");
        const char *const status = disk_read(kept_printf("/proc/%d/stat", pid)).data;
        const bool is_blocked = strstr(status, ") S ") || strstr(status, ") D ");
        looks = is_blocked && !strstr(status, "(bash)") ? looks + 1 : 0;
    }
}
