/* The limits are fixed, so this row does not scale. */
#include "base/clock.h"
#include "base/file.h"
#include "bench/bench.h"
#include "model/image.h"

#include <fcntl.h>
#include <unistd.h>

#define MEMORY_CAP ((size_t)1 << 30)
#define ENTRY_PATH "mnt/conversations/large.json"

static char filler[1 << 20];

static void refusal_report(const char *name, int64_t elapsed)
{
    report_limit(UNIT_TIME, (struct figure){name, elapsed}, SECOND);
}

/* Writes the front and `size` bytes of filler. Returns the first error, or 0. */
static int flood(const char *path, const char *front, char byte, size_t size)
{
    memset(filler, byte, sizeof filler);
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    REQUIRE(fd >= 0);
    int result = file_write(fd, text_of(front));
    for (size_t done = 0; done < size && result == 0; done += sizeof filler)
        result = file_write(fd, (struct text){filler, sizeof filler});
    return result;
}

static void check_refusal_time(const char *name, const char *reason)
{
    CLEANUP(buffer_release) struct buffer said = {0};
    const int64_t elapsed = job_run(
        &(struct job){ARGUMENTS(ENTRYFS_PROGRAM, "check", "bad.json"), &said, MEMORY_CAP, 1});
    if (count_in_text(buffer_text(&said), reason) == 0)
        report_failure("the refusal does not name %s: %s", reason, buffer_string(&said));
    refusal_report(name, elapsed);
}

static void write_refusal_time(const char *name, const char *front, char byte, int code)
{
    const int64_t start = clock_monotonic();
    const int result = flood(ENTRY_PATH, front, byte, 2 * ENTRY_SIZE_MAX);
    if (result != -code)
        report_failure("%s gave \"%s\", not \"%s\"", name, strerror(-result), strerror(code));
    refusal_report(name, clock_monotonic() - start);
}

void row_limits(const struct plan *plan)
{
    (void)plan;
    REQUIRE(flood("bad.json", "", '[', 1) == 0);
    check_refusal_time("check: nested too deeply", "512");
    REQUIRE(truncate("bad.json", (off_t)IMAGE_SIZE_MAX + 1) == 0);
    check_refusal_time("check: a store past 4 GiB", "4 GiB");
    REQUIRE(flood("bad.json", "[{\"id\": \"", 'x', ENTRY_SIZE_MAX + 1) == 0);
    check_refusal_time("check: an entry past 256 MiB", "256 MiB");
    REQUIRE(remove("bad.json") == 0);

    corpus_write_store(&(struct corpus){&DIALECT_NATIVE, 1}, "store.json");
    MOUNTED mount = mounting_entryfs("store.json", "mnt", NULL, MEMORY_CAP);
    write_refusal_time("write: nested too deeply", "{\"a\": ", '[', EBADMSG);
    write_refusal_time("write: an entry past 256 MiB", "{\"content\": \"", 'x', EFBIG);
    time_sync_directory(mount.directory);
    corpus_require(0, 1);
    report_limit(UNIT_BYTES, (struct figure){"peak memory", usage_take_peak(mount.pid)},
                 (int64_t)MEMORY_CAP);
}
