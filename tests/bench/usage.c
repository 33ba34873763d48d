#include "bench/usage.h"

#include "bench/files.h"
#include "bench/report.h"

#include <glob.h>
#include <stdlib.h>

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

int64_t usage_written(pid_t pid)
{
    return field_read(LABEL("/proc/%d/io", pid), "write_bytes");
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
