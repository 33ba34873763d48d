/* Forks the daemon, sets up its process, and reports that it is ready. */
#include "daemon/process.h"

#include "fs/fs.h"

#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static int parent_wait(int fd, pid_t child, int *status, struct error *error)
{
    char byte = 0;
    int ending = 0;
    *status = EXIT_SUCCESS;
    if (TEMP_FAILURE_RETRY(read(fd, &byte, 1)) == 1)
        return PROCESS_IS_PARENT;
    if (TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) != child || !WIFEXITED(ending))
        return error_set(error, -ECHILD,
                         "the daemon died while starting; run it with -f to see why");
    *status = WEXITSTATUS(ending);
    return PROCESS_IS_PARENT;
}

int daemon_process_fork(struct daemon_process *process, int *kept, int *status, struct error *error)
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
    /* Close inherited descriptors, or a program that reads a pipe of ours to its end would wait
     * until the unmount. */
    const int first = STDERR_FILENO + 1;
    /* Its number may be needed for the pipe. */
    const int copy = *kept > 0 ? fcntl(*kept, F_DUPFD, first + 2) : -1;
    process->ready_fd = ends[1] == first ? first : dup3(ends[1], first, O_CLOEXEC);
    if (copy >= 0)
        *kept = dup3(copy, first + 1, O_CLOEXEC);
    const int closed = first + 1 + (copy >= 0);
    if (syscall(SYS_close_range, closed, ~0U, 0) < 0)
        for (int fd = closed; fd < 1024; fd++)
            close(fd);
    process->is_forked = true;
    openlog("entryfs", LOG_PID, LOG_DAEMON);
    return PROCESS_IS_DAEMON;
}

void daemon_process_configure(void)
{
    sigset_t signals;
    fs_stop_signals(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* With io_uring, libfuse 3.18 would call the handlers on its own threads, without the lock. */
    (void)setenv("FUSE_URING_ENABLE", "0", 1);
    /* Each open side file takes two descriptors. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &files);
    }
    /* Entries are made on one thread and freed on another; separate arenas would not reuse them. */
    mallopt(M_ARENA_MAX, 1);
    /*
     * malloc would put off joining small free blocks, and then join them all at once under the lock
     * that every thread needs. After a large job that holds up requests for tens of milliseconds.
     */
    mallopt(M_MXFAST, 0);
}

/* The readiness message of sd_notify(3), which is not worth a dependency on libsystemd. */
static void service_manager_notify(void)
{
    const struct text name = text_of(getenv("NOTIFY_SOCKET")), message = TEXT("READY=1");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (name.size == 0 || name.size > sizeof address.sun_path || !strchr("/@", name.data[0]))
        return;
    memcpy(address.sun_path, name.data, name.size);
    if (name.data[0] == '@')
        address.sun_path[0] = '\0';
    /* A manager that hears nothing reports that itself. */
    CLEANUP(fd_close) int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd >= 0)
        (void)sendto(fd, message.data, message.size, MSG_NOSIGNAL, (struct sockaddr *)&address,
                     (socklen_t)(offsetof(struct sockaddr_un, sun_path) + name.size));
}

void daemon_process_announce_ready(struct daemon_process *process)
{
    (void)fflush(stdout);
    if (!process->is_forked) {
        service_manager_notify();
        return;
    }
    /*
     * Not before the mount. An automounter lets only its own process group reach the mountpoint,
     * and makes any other wait until the mount is there.
     */
    (void)setsid();
    CLEANUP(fd_close) int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO && nothing > STDERR_FILENO; fd++)
        (void)dup2(nothing, fd);
    if (write(process->ready_fd, "", 1) < 0)
        syslog(LOG_INFO, "mounted, but the command that asked for it is gone");
    fd_close(&process->ready_fd);
}

void daemon_process_log(void *context, int priority, const char *line)
{
    const struct daemon_process *const process = context;
    if (process->is_forked)
        syslog(priority, "%s", line);
    else
        (void)fprintf(stderr, "entryfs: %s\n", line);
}
