#include "base/file.h"
#include "support/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

static void assert_path(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    free(actual);
}

static void more_pieces_than_one_call_takes_are_written(void **state)
{
    (void)state;
    static char letters[] = "abc";
    struct iovec pieces[3 * IOV_MAX];
    struct buffer expected = {0};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = (struct iovec){letters, i % 4};
        buffer_add(&expected, (struct text){letters, i % 4});
    }
    CLEANUP(fd_close) int fd = creat("file", 0600);
    assert_int_equal(file_write_pieces(fd, pieces, COUNT_OF(pieces)), 0);
    assert_int_equal(file_write(fd, TEXT_NONE), 0);
    assert_file("file", kept_buffer(&expected));
    assert_int_equal(file_write(-1, TEXT("a")), -EBADF);
}

static void a_file_is_read_up_to_a_limit(void **state)
{
    (void)state;
    const struct text text = text_of(kept_printf("%100000d", 1));
    disk_write("file", text);
    CLEANUP(buffer_release) struct buffer out = {0};
    assert_int_equal(file_read_path("file", text.size, &out), 0);
    assert_text_equal(buffer_text(&out), text);
    buffer_resize(&out, 0);
    assert_int_equal(file_read_path("file", text.size - 1, &out), -EFBIG);
    assert_int_equal(file_read_path("absent", SIZE_MAX, &out), -ENOENT);
    assert_int_equal(file_read_path(".", SIZE_MAX, &out), -EISDIR);
}

static void directories_are_made_once(void **state)
{
    (void)state;
    assert_int_equal(file_make_directories("a//b/c/", 0700), 1);
    assert_int_equal(file_make_directories(scratch_path("a/b/c"), 0700), 0);
    struct stat status;
    assert_int_equal(stat("a/b/c", &status), 0);
    assert_int_equal(status.st_mode, S_IFDIR | 0700);
    disk_write("file", TEXT(""));
    assert_int_equal(file_make_directories("file/d", 0700), -ENOTDIR);
}

static void a_new_name_never_replaces(void **state)
{
    (void)state;
    disk_write("a", TEXT("first"));
    disk_write("b", TEXT("second"));
    assert_int_equal(file_rename_new("a", "b"), -EEXIST);
    assert_int_equal(file_rename_new("a", "c"), 0);
    assert_text(disk_list("."), "b c");
    assert_file("b", TEXT("second"));
    assert_file("c", TEXT("first"));
}

static void access_is_copied(void **state)
{
    (void)state;
    CLEANUP(fd_close) int from = creat("from", 0600);
    CLEANUP(fd_close) int to = creat("to", 0600);
    const bool has_attributes = fsetxattr(from, "user.note", "kept", 4, 0) == 0;
    if (geteuid() == 0)
        assert_int_equal(fchown(from, 12, 34), 0);
    assert_int_equal(fchmod(from, 0640), 0);
    assert_int_equal(file_copy_access(from, to), 0);
    struct stat old, new;
    assert_int_equal(fstat(from, &old), 0);
    assert_int_equal(fstat(to, &new), 0);
    assert_int_equal(new.st_mode, S_IFREG | 0640);
    assert_int_equal(new.st_uid, old.st_uid);
    assert_int_equal(new.st_gid, old.st_gid);
    char value[8] = "";
    assert_int_equal(fgetxattr(to, "user.note", value, sizeof value), has_attributes ? 4 : -1);
    assert_string_equal(value, has_attributes ? "kept" : "");
}

static void paths_are_taken_apart(void **state)
{
    (void)state;
    assert_path(path_parent("a/b/c"), "a/b");
    assert_path(path_parent("/a"), "/");
    assert_path(path_parent("a"), ".");
    assert_string_equal(path_name("a/b.json"), "b.json");
    assert_string_equal(path_name("a"), "a");
    assert_true(path_is_within("/a/b", "/a"));
    assert_true(path_is_within("/a", "/a"));
    assert_true(path_is_within("/a", "/"));
    assert_false(path_is_within("/ab", "/a"));
    assert_false(path_is_within("/a", "/a/b"));
}

static void an_absolute_path_keeps_its_last_link(void **state)
{
    (void)state;
    assert_int_equal(mkdir("real", 0700), 0);
    assert_int_equal(symlink("real", "link"), 0);
    assert_path(path_absolute("link/new.json"), scratch_path("real/new.json"));
    assert_path(path_absolute("link//"), scratch_path("link"));
    assert_path(path_absolute("link/."), scratch_path("real"));
    assert_path(path_absolute("absent/new.json"), scratch_path("absent/new.json"));
    assert_path(path_absolute("/absent"), "/absent");
    assert_path(path_absolute("/"), "/");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(more_pieces_than_one_call_takes_are_written),
        scratch_test(a_file_is_read_up_to_a_limit),
        scratch_test(directories_are_made_once),
        scratch_test(a_new_name_never_replaces),
        scratch_test(access_is_copied),
        cmocka_unit_test(paths_are_taken_apart),
        scratch_test(an_absolute_path_keeps_its_last_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
