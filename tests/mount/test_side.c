/* Side files behave as on a local filesystem, and stay inside STORE.entryfs/files. */
#include "test_files.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

#define FILES "store.json.entryfs/files"

static const char WORKLOAD[] =
    "mkdir -p d/e/f empty && echo one > d/one && ln d/one d/e/hard && ln -s ../one d/e/soft &&"
    "ln -s /no/where dangling && mkfifo pipe && head -c 300000 /dev/zero | tr '\\0' x > big &&"
    "echo tail >> big && truncate -s 200001 big && truncate -s 5000 sparse &&"
    "dd if=d/one of=sparse bs=1 seek=4095 conv=notrunc,fsync status=none &&"
    "mv d/e d/moved && echo two >> d/moved/hard && cp -a d copy && rm -r copy/moved/f &&"
    "echo old > target && echo new > $'odd \\xff\\n.json~' && mv odd* target && ln target twin &&"
    "rm target && ! rmdir d 2>/dev/null && ! mv -T copy d 2>/dev/null && ! mkdir big/x 2>/dev/null "
    "&&"
    "chmod 751 d && chmod 400 big && chmod 2755 twin && sync d d/one &&"
    "if ((UID == 0)); then chown -h 12:34 d/one dangling empty; fi &&"
    "find . -exec touch -h -d @1000000000.123456789 {} +";
static const char SURVEY[] = "find . -printf '%p %y %m %n %U:%G %T@ %l\\n' | sort &&"
                             "find . -type f -exec cksum {} + | sort";

static void a_workload_ends_as_on_a_local_disk_and_outlasts_the_mount(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    const struct text expected = shell_output("mkdir own && cd own && %s && %s", WORKLOAD, SURVEY);
    static const char *const places[] = {"mnt/tree", "mnt/notes/tree"};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        assert_text_equal(
            shell_output("mkdir %s && cd %s && %s && %s", places[i], places[i], WORKLOAD, SURVEY),
            expected);
    const ino_t inode = status_of("mnt/tree/d/one").st_ino;
    mount_restart(mount);
    for (size_t i = 0; i < COUNT_OF(places); i++)
        assert_text_equal(shell_output("cd %s && %s", places[i], SURVEY), expected);
    assert_int_equal(status_of("mnt/tree/d/moved/hard").st_ino, inode);
    assert_file("store.json", sample_read("entryfs.json"));
}

static void only_plain_json_names_in_a_collection_are_entries(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_works(mkdir("mnt/notes/dir.json", 0755));
    assert_works(symlink("renew.json", "mnt/notes/link.json"));
    static const char *const names[] = {"root.json",
                                        "notes/.hidden.json",
                                        "notes/a.json~",
                                        "notes/4913",
                                        "notes/dir.json/in.json",
                                        "notes/a_BASE_12.json",
                                        "notes/a_LOCAL_1.json",
                                        "notes/a_REMOTE_345.json",
                                        "notes/a_BACKUP_6.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        disk_write(kept_printf("mnt/%s", names[i]), TEXT("not JSON"));
        assert_file(kept_printf(FILES "/%s", names[i]), TEXT("not JSON"));
    }
    assert_file("mnt/notes/link.json", disk_read(ENTRY));
    assert_file("store.json", sample_read("entryfs.json"));
}

static void rename_takes_its_flags(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write("mnt/a", TEXT("a"));
    assert_works(mkdir("mnt/notes/d", 0755));
    disk_write("mnt/notes/d/b", TEXT("b"));
    assert_fails(rename_with("mnt/a", "mnt/notes/d/b", RENAME_NOREPLACE), EEXIST);
    assert_works(rename_with("mnt/a", "mnt/notes/d", RENAME_EXCHANGE));
    assert_file("mnt/a/b", TEXT("b"));
    assert_file("mnt/notes/d", TEXT("a"));
    assert_works(rename_with("mnt/notes/d", "mnt/a/c", RENAME_NOREPLACE));
    assert_text(disk_list("mnt/a"), "b c");
    assert_fails(rename_with("mnt/a/c", "mnt/a/none", RENAME_EXCHANGE), ENOENT);
}

static void an_open_file_outlives_its_name(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open("mnt/file", O_RDWR | O_CREAT);
    fd_put(fd, "first");
    disk_write("mnt/next", TEXT("second"));
    CLEANUP(fd_close) int path = fd_open("mnt/next", O_PATH);
    assert_works(rename("mnt/next", "mnt/file"));
    fd_put(fd, "FIRST!");
    assert_works(ftruncate(fd, 5));
    assert_works(fchmod(fd, 0600));
    assert_works(fsync(fd));
    assert_text(fd_text(fd), "FIRST");
    assert_file("mnt/file", TEXT("second"));

    /* As for a reader whose lookup came just before the removal. */
    assert_works(unlink("mnt/file"));
    struct stat status;
    assert_works(fstat(path, &status));
    assert_int_equal(status.st_nlink, 0);
    assert_file(kept_printf("/proc/self/fd/%d", path), TEXT("second"));
    assert_text(disk_list(FILES), "");
}

static void locks_exclude_through_any_name(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int first = fd_open("mnt/lock", O_RDWR | O_CREAT);
    assert_works(link("mnt/lock", "mnt/notes/.lock"));
    CLEANUP(fd_close) int second = fd_open("mnt/notes/.lock", O_RDWR);
    assert_works(flock(first, LOCK_EX));
    assert_fails(flock(second, LOCK_SH | LOCK_NB), EWOULDBLOCK);
    const struct flock front = {.l_type = F_WRLCK, .l_len = 10};
    const struct flock rest = {.l_type = F_WRLCK, .l_start = 10};
    assert_works(fcntl(first, F_OFD_SETLK, &front));
    assert_fails(fcntl(second, F_SETLK, &front), EAGAIN);
    assert_works(fcntl(second, F_SETLK, &rest));
    fd_close(&first);
    assert_works(flock(second, LOCK_EX | LOCK_NB));
    assert_works(fcntl(second, F_SETLK, &front));
}

static void a_shared_mapping_reads_and_writes(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write("mnt/mapped", TEXT("abcdef"));
    CLEANUP(fd_close) int fd = fd_open("mnt/mapped", O_RDWR);
    char *const bytes = mmap(NULL, 6, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(bytes, MAP_FAILED);
    fd_put(fd, "AB");
    fd_close(&fd);
    bytes[5] = bytes[0];
    assert_works(msync(bytes, 6, MS_SYNC));
    assert_works(munmap(bytes, 6));
    assert_file(FILES "/mapped", TEXT("ABcdeA"));
}

static void sqlite_keeps_a_database_with_a_log(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    shell_output("sqlite3 mnt/x.db 'PRAGMA journal_mode=WAL; CREATE TABLE t(n);"
                 "INSERT INTO t VALUES (1), (2)' '.system sqlite3 mnt/x.db \"DELETE FROM t WHERE "
                 "n = 1\"' 'INSERT INTO t VALUES (40)'");
    mount_restart(mount);
    assert_text(shell_output("sqlite3 mnt/x.db 'PRAGMA integrity_check; SELECT sum(n) FROM t'"),
                "ok\n42\n");
}

static void the_daemon_follows_no_link(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_works(mkdir("outside", 0755));
    disk_write("outside/file", TEXT(NOTE("new", "Outside")));
    const char *const survey = "find outside -printf '%p %m %n %s %T@ %C@\\n'";
    const struct text before = shell_output("%s", survey);

    /* Relative links mean other places under FILES than they do in the mount. */
    assert_works(symlink("../../outside", "mnt/up"));
    assert_fails(mkdir("mnt/up/x", 0755), ENOENT);
    assert_works(symlink(scratch_path("outside/file"), "mnt/link"));
    assert_works(utimensat(AT_FDCWD, "mnt/link", NULL, AT_SYMLINK_NOFOLLOW));
    assert_works(lchown("mnt/link", getuid(), getgid()));
    assert_works(link("mnt/link", "mnt/twin"));
    assert_true(S_ISLNK(status_of(FILES "/twin").st_mode));
    assert_works(rename("mnt/link", "mnt/notes/new.json"));
    assert_notes("renew=Renew the certificate");
    assert_works(rename(ENTRY, "mnt/twin"));
    assert_true(S_ISREG(status_of("mnt/twin").st_mode));

    /* A link that takes the place of a directory or file that the kernel still knows. */
    assert_works(mkdir("mnt/d", 0755));
    disk_write("mnt/file", TEXT(""));
    CLEANUP(fd_close) int directory = fd_open("mnt/d", O_PATH);
    CLEANUP(fd_close) int file = fd_open("mnt/file", O_PATH);
    assert_works(rmdir("mnt/d"));
    assert_works(symlink(scratch_path("outside"), "mnt/d"));
    assert_works(rename("mnt/notes/new.json", "mnt/file"));
    assert_fails(mkdirat(directory, "x", 0755), ENOENT);
    disk_write(kept_printf("/proc/self/fd/%d", file), TEXT("gone"));

    /* Nor can a link take a collection's name, or an id lead anywhere. */
    assert_works(rmdir("mnt/notes"));
    assert_fails(symlink(scratch_path("outside"), "mnt/notes"), EISDIR);
    assert_fails(rename("mnt/d", "mnt/notes"), EXDEV);
    assert_works(mkdir("mnt/notes", 0755));
    disk_write("mnt/notes/%2E.%2F..%2Foutside%2Fx.json", TEXT("{\"title\":\"Id\"}"));
    assert_notes("../../outside/x=Id");
    assert_text_equal(shell_output("%s", survey), before);
}

static void hidden_names_are_taken(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write("mnt/file", TEXT(""));
    assert_works(mkdir("mnt/d", 0755));
    assert_fails(mkdir("mnt/.trash", 0755), EEXIST);
    assert_fails(rename("mnt/d", "mnt/.trash"), EROFS);
    assert_fails(rename("mnt/.trash", "mnt/e"), EROFS);
    assert_fails(rename("mnt/file", "mnt/.trash/file"), EROFS);
    assert_fails(rmdir("mnt/.by"), EROFS);
    assert_text(disk_list("mnt"), "checkpoints conversations d file notes");
}

static void more_directories_than_descriptors_do_no_harm(void **state)
{
    (void)state;
    const struct mount *const mount = mount_sample("entryfs.json", NULL);
    assert_works(prlimit(mount->pid, RLIMIT_NOFILE, &(struct rlimit){256, 256}, NULL));
    assert_works(mkdir("mnt/a", 0755));
    assert_works(mkdir("mnt/a/b", 0755));
    CLEANUP(fd_close) int directory = fd_open("mnt/a/b", O_PATH);
    CLEANUP(fd_close) int fd = fd_open("mnt/a/b/open", O_RDWR | O_CREAT);
    assert_works(unlink("mnt/a/b/open"));
    assert_works(rename("mnt/a", "mnt/notes/moved"));
    for (int i = 0; i < 400; i++) {
        assert_works(mkdir(kept_printf("mnt/%d", i), 0755));
        assert_works(symlink("x", kept_printf("mnt/%d/link", i)));
    }
    assert_works(mkdirat(directory, "c", 0755));
    assert_text(disk_list("mnt/notes/moved/b"), "c");
    assert_works(fchmod(fd, 0600));
    disk_write(ENTRY, TEXT(NOTE("renew", "Saved")));
    assert_notes("renew=Saved");
    assert_text(shell_output("find mnt -name link | wc -l"), "400\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_workload_ends_as_on_a_local_disk_and_outlasts_the_mount),
        mount_test(only_plain_json_names_in_a_collection_are_entries),
        mount_test(rename_takes_its_flags),
        mount_test(an_open_file_outlives_its_name),
        mount_test(locks_exclude_through_any_name),
        mount_test(a_shared_mapping_reads_and_writes),
        mount_test(sqlite_keeps_a_database_with_a_log),
        mount_test(the_daemon_follows_no_link),
        mount_test(hidden_names_are_taken),
        mount_test(more_directories_than_descriptors_do_no_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
