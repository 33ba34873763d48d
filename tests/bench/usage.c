#include "bench/usage.h"

#include "base/clock.h"
#include "base/file.h"
#include "bench/files.h"
#include "bench/report.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t field_read(const char *path, const char *field)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    time_read(path, &text);
    const char *const at = strstr(buffer_string(&text), LABEL("\n%s:", field));
    if (!at)
        report_failure("%s has no %s", path, field);
    return strtoll(at + strlen(field) + 2, NULL, 10);
}

int64_t usage_take_peak(pid_t pid)
{
    const int64_t peak = field_read(LABEL("/proc/%d/status", pid), "VmHWM") * 1024;
    time_write(LABEL("/proc/%d/clear_refs", pid), TEXT("5"), 1);
    return peak;
}

int64_t usage_anonymous(pid_t pid)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    (void)file_read_path(LABEL("/proc/%d/status", pid), SIZE_MAX, &text);
    const char *const status = buffer_string(&text);
    const char *const own = strstr(status, "RssAnon:"), *const shared = strstr(status, "RssShmem:");
    if (!own || !shared || !strstr(status, "Name:\tentryfs\n"))
        return 0;
    return 1024 *
           (strtoll(strchr(own, ':') + 1, NULL, 10) + strtoll(strchr(shared, ':') + 1, NULL, 10));
}

int64_t usage_written(pid_t pid)
{
    return field_read(LABEL("/proc/%d/io", pid), "write_bytes");
}

int64_t usage_read_calls(pid_t pid)
{
    return field_read(LABEL("/proc/%d/io", pid), "syscr");
}

int64_t usage_write_calls(pid_t pid)
{
    return field_read(LABEL("/proc/%d/io", pid), "syscw");
}

int64_t usage_switches(pid_t pid)
{
    CLEANUP(globfree) glob_t threads = {0};
    REQUIRE(glob(LABEL("/proc/%d/task/*/status", pid), 0, NULL, &threads) == 0);
    int64_t sum = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        sum += field_read(threads.gl_pathv[i], "voluntary_ctxt_switches") +
               field_read(threads.gl_pathv[i], "nonvoluntary_ctxt_switches");
    return sum;
}

static void *anonymous_watch_run(void *context)
{
    struct anonymous_watch *const watch = context;
    const struct label path = label_of("/proc/self/task/%d/children", getpid());
    CLEANUP(buffer_release) struct buffer children = {0};
    for (; !watch->is_ending; clock_sleep(MILLISECOND)) {
        time_read(path.string, &children);
        char *rest = (char *)buffer_string(&children);
        for (long pid; (pid = strtol(rest, &rest, 10)) > 0;) {
            const int64_t size = usage_anonymous((pid_t)pid);
            for (int64_t peak = watch->peak;
                 size > peak && !atomic_compare_exchange_weak(&watch->peak, &peak, size);)
                continue;
        }
    }
    return NULL;
}

void anonymous_watch_start(struct anonymous_watch *watch)
{
    *watch = (struct anonymous_watch){0};
    REQUIRE(pthread_create(&watch->thread, NULL, anonymous_watch_run, watch) == 0);
}

int64_t anonymous_watch_take(struct anonymous_watch *watch)
{
    /* The phase may have been over before the thread had its turn. */
    while (watch->peak == 0)
        clock_sleep(MILLISECOND);
    return atomic_exchange(&watch->peak, 0);
}

void anonymous_watch_end(struct anonymous_watch *watch)
{
    watch->is_ending = true;
    pthread_join(watch->thread, NULL);
}
