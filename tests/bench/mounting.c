#include "bench/mounting.h"

#include "base/clock.h"
#include "bench/report.h"
#include "json/value.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct mounting daemon_start(const struct job *job, const char *directory)
{
    int ends[2];
    REQUIRE((mkdir(directory, 0755) == 0 || errno == EEXIST) && pipe2(ends, O_CLOEXEC) == 0);
    const pid_t pid = job_start(job, ends[1], STDERR_FILENO);
    fd_close(&ends[1]);
    return (struct mounting){directory, pid, ends[0], 0};
}

static bool is_mounted(const char *directory)
{
    struct stat inside, outside;
    REQUIRE(stat(directory, &inside) == 0 && stat(".", &outside) == 0);
    return inside.st_dev != outside.st_dev;
}

struct mounting mounting_entryfs(const char *store, const char *directory, const char *options,
                                 size_t memory_cap)
{
    const struct job job = {
        ARGUMENTS(ENTRYFS_PROGRAM, "mount", "-f", store, directory, options ? "-o" : NULL, options),
        .memory_cap = memory_cap};
    const int64_t start = clock_monotonic();
    struct mounting mounting = daemon_start(&job, directory);
    char banner = 0;
    if (read(mounting.output, &banner, 1) != 1 || !is_mounted(directory))
        report_failure("entryfs did not mount %s", store);
    mounting.startup = clock_monotonic() - start;
    return mounting;
}

struct mounting mounting_store(void)
{
    return mounting_entryfs("store.json", "mnt", NULL, 0);
}

struct mounting mounting_bindfs(const char *source, const char *directory)
{
    const struct job job = {.arguments =
                                ARGUMENTS("bindfs", "-f", "--no-allow-other", source, directory)};
    const struct mounting mounting = daemon_start(&job, directory);
    while (!is_mounted(directory)) {
        if (waitpid(mounting.pid, NULL, WNOHANG) != 0)
            report_failure("bindfs did not mount %s; is it installed?", source);
        clock_sleep(MILLISECOND);
    }
    return mounting;
}

void mounting_end(struct mounting *mounting)
{
    int ending = 0;
    /* Lazily, since the daemon may be touching a file itself to raise an inotify event. */
    RUN("fusermount3", "-uz", mounting->directory);
    REQUIRE(waitpid(mounting->pid, &ending, 0) > 0);
    if (ending != 0)
        report_failure("the daemon for %s did not end well", mounting->directory);
    fd_close(&mounting->output);
}

int64_t mounting_status(const struct mounting *mounting, const char *key)
{
    CLEANUP(buffer_release) struct buffer status = {0};
    uint64_t number = 0;
    RUN_INTO(&status, ENTRYFS_PROGRAM, "status", mounting->directory, "--json");
    if (!json_unsigned(json_get(json_root(buffer_text(&status)), key), &number))
        report_failure("the status has no number called %s", key);
    return (int64_t)number;
}
