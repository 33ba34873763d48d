/* System calls for the tests of files in a mount of the sample entryfs.json. */
#pragma once

#include "support/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define ENTRY "mnt/notes/renew.json"
#define NOTE(id, title)                                                                            \
    "{\"id\":\"" id "\",\"title\":\"" title "\",\"body\":\"\",\"tags\":[],\"createdAt\":1}"

#define assert_works(call) assert_int_equal((call) < 0 ? errno : 0, 0)
#define assert_fails(call, code) assert_int_equal((call) < 0 ? errno : 0, code)
/* Each note in the store file, as ID=TITLE. */
#define assert_notes(expected)                                                                     \
    assert_text(                                                                                   \
        shell_output("entryfs sync mnt && "                                                        \
                     "jq -j '.notes | map(.id + \"=\" + .title) | join(\" \")' store.json"),       \
        expected)

static inline struct stat status_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        test_fail("cannot stat %s: %s", path, strerror(errno));
    return status;
}

static inline int fd_open(const char *path, int flags)
{
    const int fd = open(path, flags | O_CLOEXEC, 0644);
    if (fd < 0)
        test_fail("cannot open %s: %s", path, strerror(errno));
    return fd;
}

static inline void fd_put(int fd, const char *string)
{
    assert_int_equal(pwrite(fd, string, strlen(string), 0), strlen(string));
}

static inline struct text fd_text(int fd)
{
    char bytes[4096];
    const ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    assert_true(size >= 0);
    return text_of(kept_printf("%.*s", (int)size, bytes));
}

static inline int rename_with(const char *from, const char *to, unsigned flags)
{
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, flags);
}
