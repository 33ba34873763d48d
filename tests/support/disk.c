#include "support/disk.h"

#include "support/fake_clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WALK_DESCRIPTORS = 32
};

static char scratch[PATH_MAX];

int scratch_setup(void **state)
{
    const char *const parent = getenv("TMPDIR");
    char pattern[PATH_MAX];
    (void)snprintf(pattern, sizeof pattern, "%s/entryfs-test-XXXXXX",
                   parent && parent[0] ? parent : "/tmp");
    if (!mkdtemp(pattern) || !realpath(pattern, scratch) || chdir(scratch) < 0)
        test_fail("cannot make %s: %s", pattern, strerror(errno));
    /* No test may reach the user's own default store. */
    unsetenv("ENTRYFS_STORE");
    setenv("XDG_DATA_HOME", scratch_path("data"), 1);
    *state = scratch;
    return 0;
}

int scratch_teardown(void **state)
{
    (void)state;
    const int result = chdir("/") < 0 ? -errno : disk_remove(scratch);
    if (result < 0)
        print_error("cannot remove %s: %s\n", scratch, strerror(-result));
    kept_release();
    fake_clock_reset();
    return result;
}

const char *scratch_path(const char *name)
{
    return kept_printf("%s/%s", scratch, name);
}

struct text disk_read(const char *path)
{
    struct buffer out = {0};
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd;
    char block[65536];
    while (fd >= 0 && (got = read(fd, block, sizeof block)) > 0)
        buffer_add(&out, (struct text){block, (size_t)got});
    if (got < 0) {
        const int code = errno;
        /* Failing skips cleanups, and an open file would keep a mount busy. */
        fd_close(&fd);
        buffer_release(&out);
        test_fail("cannot read %s: %s", path, strerror(code));
    }
    return kept_buffer(&out);
}

int disk_try_write(const char *path, struct text text)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (fd < 0)
        return -errno;
    int result = 0;
    for (size_t done = 0; result == 0 && done < text.size;) {
        const ssize_t written = write(fd, text.data + done, text.size - done);
        if (written < 0)
            result = -errno;
        else
            done += (size_t)written;
    }
    return close(fd) < 0 && result == 0 ? -errno : result;
}

void disk_write(const char *path, struct text text)
{
    const int result = disk_try_write(path, text);
    if (result < 0)
        test_fail("cannot write %s: %s", path, strerror(-result));
}

bool disk_exists(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0;
}

struct text disk_list(const char *directory)
{
    struct dirent **entries = NULL;
    const int count = scandir(directory, &entries, NULL, alphasort);
    if (count < 0)
        test_fail("cannot list %s: %s", directory, strerror(errno));
    struct buffer out = {0};
    for (int i = 0; i < count; i++) {
        const char *const name = entries[i]->d_name;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            buffer_printf(&out, "%s%s", out.size > 0 ? " " : "", name);
        free(entries[i]);
    }
    free(entries);
    return kept_buffer(&out);
}

static int open_up(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)walk;
    if (type != FTW_D && type != FTW_DNR)
        return 0;
    if (chmod(path, 0700) < 0)
        return -1;
    return type == FTW_DNR ? nftw(path, open_up, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT) : 0;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

int disk_remove(const char *path)
{
    if (nftw(path, open_up, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT) < 0 ||
        nftw(path, remove_one, WALK_DESCRIPTORS, FTW_PHYS | FTW_MOUNT | FTW_DEPTH) < 0)
        return -errno;
    return 0;
}

struct text sample_read(const char *name)
{
    const char *const given = getenv("SAMPLES_DIR");
    return disk_read(kept_printf("%s/%s", given ? given : SAMPLES_DIR, name));
}

void sample_copy(const char *name, const char *path)
{
    disk_write(path, sample_read(name));
}
