#include "bench/files.h"

#include "base/clock.h"
#include "base/file.h"
#include "bench/report.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int64_t write_timed(const char *path, struct text text, size_t piece, bool syncs)
{
    const int64_t start = clock_monotonic();
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    REQUIRE(fd >= 0);
    for (size_t done = 0; done < text.size; done += piece) {
        const size_t left = text.size - done;
        REQUIRE(file_write(fd, (struct text){text.data + done, left < piece ? left : piece}) == 0);
    }
    REQUIRE((!syncs || fsync(fd) == 0) && close(fd) == 0);
    return clock_monotonic() - start;
}

int64_t time_write(const char *path, struct text text, size_t piece)
{
    return write_timed(path, text, piece, false);
}

int64_t time_write_synced(const char *path, struct text text)
{
    return write_timed(path, text, text.size, true);
}

int64_t time_read(const char *path, struct buffer *out)
{
    out->size = 0;
    const int64_t start = clock_monotonic();
    REQUIRE(file_read_path(path, SIZE_MAX, out) == 0);
    return clock_monotonic() - start;
}

int64_t time_sync_directory(const char *path)
{
    const int64_t start = clock_monotonic();
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    REQUIRE(fd >= 0 && fsync(fd) == 0);
    return clock_monotonic() - start;
}

int64_t size_of_file(const char *path)
{
    struct stat status;
    REQUIRE(stat(path, &status) == 0);
    return status.st_size;
}

size_t count_in_text(struct text text, const char *word)
{
    size_t count = 0;
    for (const char *at; (at = text_find(text, text_of(word))); count++)
        text = text_between(at + strlen(word), text_end(text));
    return count;
}

size_t count_in_file(const char *path, const char *word)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    REQUIRE(fd >= 0 && fstat(fd, &status) == 0);
    const size_t size = (size_t)status.st_size;
    void *const data = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, fd, 0);
    REQUIRE(data != MAP_FAILED);
    const size_t count = count_in_text((struct text){data, size}, word);
    REQUIRE(munmap(data, size) == 0);
    return count;
}
