#include "daemon/process.h"

#include "fs/fs.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <syslog.h>
#include <unistd.h>

static int parent_wait(int fd, pid_t child, int *status, struct error *error)
{
    char byte = 0;
    int ending = 0;
    *status = EXIT_SUCCESS;
    if (TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1)
        return 0;
    if (TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) != child || !WIFEXITED(ending))
        return error_set(error, -ECHILD,
                         "the daemon died while starting; run it with -f to see why");
    *status = WEXITSTATUS(ending);
    return 0;
}

int daemon_fork(struct daemon *daemon, int *status, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_system(error, -errno, "start the daemon", NULL);
    const pid_t child = fork();
    const int failure = -errno;
    if (child != 0) {
        CLEANUP(fd_close) int reader = ends[0];
        fd_close(&ends[1]);
        return child < 0 ? error_system(error, failure, "start the daemon", NULL)
                         : parent_wait(reader, child, status, error);
    }
    (void)setsid();
    /* Whoever waits for the end of a pipe that we inherited would wait until the unmount. */
    const int first = STDERR_FILENO + 1;
    daemon->ready = ends[1] == first ? first : dup3(ends[1], first, O_CLOEXEC);
    if (syscall(SYS_close_range, first + 1, ~0U, 0) < 0)
        for (int fd = first + 1; fd < 1024; fd++)
            close(fd);
    daemon->uses_syslog = true;
    openlog("entryfs", LOG_PID, LOG_DAEMON);
    return 1;
}

void daemon_settle_in(void)
{
    sigset_t signals;
    fs_stop_signals(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Each open side file takes two descriptors. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Entries are made on one thread and freed on another; separate arenas would not reuse them. */
    mallopt(M_ARENA_MAX, 1);
}

void daemon_ready(struct daemon *daemon)
{
    (void)fflush(stdout);
    if (daemon->ready < 0)
        return;
    CLEANUP(fd_close) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && nothing > STDERR_FILENO; fd++)
        (void)dup2(nothing, fd);
    if (write(daemon->ready, "", 1) < 0)
        syslog(LOG_INFO, "mounted, but the command that asked for it is gone");
    fd_close(&daemon->ready);
}

void daemon_log(void *context, int priority, const char *line)
{
    const struct daemon *const daemon = context;
    if (daemon->uses_syslog)
        syslog(priority, "%s", line);
    else
        (void)fprintf(stderr, "entryfs: %s\n", line);
}
