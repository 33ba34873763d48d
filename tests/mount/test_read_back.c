/* A file reads back as it was saved, with its attributes, also after a remount. */
#include "test_files.h"

#include <sys/mman.h>
#include <sys/xattr.h>

#define CONFLICT                                                                                   \
    "{\n<<<<<<< ours\n  \"title\": \"A\"\n=======\n  \"title\": \"B\"\n>>>>>>> theirs\n}\n"

static const char *attributes_of(const char *path)
{
    const struct stat status = status_of(path);
    return kept_printf("%o %u:%u %jd.%09ld %ju", status.st_mode, status.st_uid, status.st_gid,
                       (intmax_t)status.st_mtime, status.st_mtim.tv_nsec, (uintmax_t)status.st_ino);
}

static void any_layout_reads_back_exactly(void **state)
{
    (void)state;
    static const char *const texts[] = {
        NOTE("0", "minified"),
        "\xEF\xBB\xBF" NOTE("1", "a BOM") "\n",
        "{\r\n\t\"id\": \"2\",\r\n\t\"title\": \"tabs\",\r\n\t\"body\": \"\",\r\n\t\"tags\": [ ],"
        "\r\n\t\"createdAt\": 1.0e0\r\n}\r\n",
        "\n\n " NOTE("3", "\\u00fc \\/") " \n\n",
    };
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        disk_write(kept_printf("mnt/notes/%zu.json", i), text_of(texts[i]));
    for (int round = 0; round < 3; round++) {
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            const char *const path = kept_printf("mnt/notes/%zu.json", i);
            assert_int_equal(status_of(path).st_size, strlen(texts[i]));
            assert_text(disk_read(path), texts[i]);
        }
        if (round == 0)
            mount_kill(mount);
        else
            mount_stop(mount);
        mount_start(mount);
    }
    assert_contains(disk_read("store.json"),
                    "    {\n      \"id\": \"2\",\n      \"title\": \"tabs\",");
    assert_lacks(disk_read("store.json"), "\xEF\xBB\xBF");
}

static void a_change_while_unmounted_drops_the_saved_text_and_moves_mtime(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(NOTE("renew", "Ours")));
    disk_write("mnt/notes/other.json", TEXT(NOTE("other", "Stays")));
    shell_output("touch -d @1000 mnt/notes/*.json");
    const ino_t inode = status_of(ENTRY).st_ino;
    mount_stop(mount);
    disk_write("store.json", kept_replace(disk_read("store.json"), "Ours", "Them"));
    mount_start(mount);
    assert_contains(disk_read(ENTRY), "{\n  \"id\": \"renew\",\n  \"title\": \"Them\",\n");
    assert_true(status_of(ENTRY).st_mtime > 1000);
    assert_int_equal(status_of(ENTRY).st_ino, inode);
    assert_file("mnt/notes/other.json", TEXT(NOTE("other", "Stays")));
    assert_int_equal(status_of("mnt/notes/other.json").st_mtime, 1000);
}

static void attributes_of_entries_collections_and_the_root_outlast_the_mount(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    static const char *const paths[] = {
        ENTRY, "mnt/notes/empty.json", "mnt/notes",
        "mnt", "mnt/checkpoints",      "mnt/checkpoints/debug-1.json"};
    const uid_t owner = getuid() == 0 ? 4321 : getuid();
    const struct timespec time = {1234567890, 123456789};
    const char *before[COUNT_OF(paths)];
    assert_works(mknod(paths[1], S_IFREG | 0600, 0));
    /* The last two are left as they are. */
    for (size_t i = 0; i + 2 < COUNT_OF(paths); i++) {
        assert_works(chown(paths[i], owner, getgid()));
        assert_works(chmod(paths[i], 0751));
        assert_works(utimensat(AT_FDCWD, paths[i], (const struct timespec[]){time, time}, 0));
        assert_contains(text_of(attributes_of(paths[i])),
                        kept_printf("751 %u:%u 1234567890.123456789 ", owner, getgid()));
    }
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        before[i] = attributes_of(paths[i]);
    mount_restart(mount);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_string_equal(attributes_of(paths[i]), before[i]);
    assert_int_equal(status_of(paths[1]).st_size, 0);
    assert_fails(setxattr(ENTRY, "user.a", "b", 1, 0), EOPNOTSUPP);
    assert_file("store.json", sample_read("entryfs.json"));
}

static void mtime_is_the_entrys_own_until_a_save_and_stands_still_after_it(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    const struct stat first = status_of(ENTRY);
    assert_int_equal(first.st_mtime, 1793721600); /* its createdAt */
    const char *previous = attributes_of(ENTRY);
    static const char *const texts[] = {NOTE("renew", "A"), NOTE("renew", "B")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        CLEANUP(fd_close) int fd = fd_open(ENTRY, O_WRONLY | O_TRUNC);
        fd_put(fd, texts[i]);
        struct stat written;
        assert_works(fstat(fd, &written));
        fd_close(&fd);
        assert_string_not_equal(attributes_of(ENTRY), previous);
        previous = attributes_of(ENTRY);
        assert_int_equal(status_of(ENTRY).st_mtim.tv_nsec, written.st_mtim.tv_nsec);
        assert_int_equal(written.st_ino, first.st_ino);
    }
    mount_restart(mount);
    assert_string_equal(attributes_of(ENTRY), previous);
}

static void times_far_from_the_present_are_kept_or_clamped(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    shell_output(
        "cd mnt/checkpoints && touch -d @0 debug-0.json && touch -d @-86400 debug-1.json &&"
        "touch -d 9999-01-01 debug-2.json");
    mount_restart(mount);
    assert_int_equal(status_of("mnt/checkpoints/debug-0.json").st_mtime, 0);
    assert_int_equal(status_of("mnt/checkpoints/debug-1.json").st_mtime, -86400);
    assert_true(status_of("mnt/checkpoints/debug-2.json").st_mtime > 9000000000);
}

static void a_collections_mtime_moves_when_its_names_change(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    static const char *const commands[] = {"cp renew.json a.json", "mv a.json b.json", "rm b.json"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        shell_output("cd mnt/notes && touch -d @1000 . && %s", commands[i]);
        assert_true(status_of("mnt/notes").st_mtime > 1000);
    }
}

static void an_entry_can_be_mapped_and_a_writer_reads_its_own_text(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text entry = disk_read(ENTRY);
    CLEANUP(fd_close) int reader = fd_open(ENTRY, O_RDONLY);
    char *const bytes = mmap(NULL, entry.size, PROT_READ, MAP_SHARED, reader, 0);
    assert_ptr_not_equal(bytes, MAP_FAILED);
    CLEANUP(fd_close) int writer = fd_open(ENTRY, O_RDWR);
    assert_text_equal(fd_text(writer), entry);
    /* Such writes could be neither judged nor refused. */
    assert_ptr_equal(mmap(NULL, entry.size, PROT_WRITE, MAP_SHARED, writer, 0), MAP_FAILED);
    assert_works(ftruncate(writer, 0));
    fd_put(writer, NOTE("renew", "Mine"));
    assert_text(fd_text(writer), NOTE("renew", "Mine"));
    assert_file(ENTRY, entry);
    fd_close(&writer);
    assert_file(ENTRY, TEXT(NOTE("renew", "Mine")));
    assert_memory_equal(bytes, entry.data, entry.size);
    assert_works(munmap(bytes, entry.size));
}

static void a_writer_that_cannot_look_the_name_up_again_still_saves(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int path = fd_open(ENTRY, O_PATH);
    disk_write(kept_printf("/proc/self/fd/%d", path), TEXT(NOTE("renew", "By descriptor")));
    assert_file(ENTRY, TEXT(NOTE("renew", "By descriptor")));
    assert_notes("renew=By descriptor");
}

static void truncating_by_name_is_a_save(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(NOTE("renew", "A") "\n\n"));
    assert_fails(truncate(ENTRY, 5), EBADMSG);
    assert_works(truncate(ENTRY, sizeof NOTE("renew", "A") - 1));
    assert_file(ENTRY, TEXT(NOTE("renew", "A")));
}

static void text_stays_unmerged_until_its_conflict_markers_are_resolved(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(CONFLICT));
    disk_write("mnt/notes/.added", TEXT(CONFLICT));
    assert_works(rename("mnt/notes/.added", "mnt/notes/added.json"));
    mount_kill(mount);
    mount_start(mount);
    assert_file(ENTRY, TEXT(CONFLICT));
    assert_file("mnt/notes/added.json", TEXT(CONFLICT));
    assert_text(shell_output("entryfs status --json mnt | jq -c '[.held[].name] | sort'"),
                "[\"added.json\",\"renew.json\"]\n");

    /* As vim saves, with text that is refused and then with text that is not. */
    assert_works(rename(ENTRY, ENTRY "~"));
    assert_file(ENTRY "~", TEXT(CONFLICT));
    assert_int_equal(disk_try_write(ENTRY, TEXT("junk")), -EBADMSG);
    assert_file(ENTRY, TEXT(CONFLICT));
    assert_works(unlink(ENTRY));
    assert_works(rename(ENTRY "~", ENTRY));
    assert_file(ENTRY, TEXT(CONFLICT));
    shell_output("entryfs sync mnt");
    assert_file("store.json", sample_read("entryfs.json"));

    disk_write(ENTRY, TEXT(NOTE("renew", "Both")));
    assert_works(unlink("mnt/notes/added.json"));
    assert_notes("renew=Both");
    assert_text(shell_output("entryfs status --json mnt | jq -c .held"), "[]\n");
}

static void unmerged_text_goes_to_the_history_when_it_is_replaced(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(CONFLICT));
    disk_write(ENTRY, TEXT(CONFLICT));
    assert_works(chmod(ENTRY, 0600));
    assert_text(disk_list("mnt/.history/notes"), "");
    disk_write(ENTRY, TEXT(CONFLICT "half resolved"));
    assert_file(shell_output("echo -n mnt/.history/notes/renew/*").data, TEXT(CONFLICT));
    disk_write(ENTRY, TEXT(NOTE("renew", "Both")));
    disk_write("mnt/notes/added.json", TEXT(CONFLICT));
    assert_works(unlink("mnt/notes/added.json"));
    mount_restart(mount);
    assert_text(shell_output("cat $(grep -l half mnt/.history/notes/renew/*)"),
                CONFLICT "half resolved");
    assert_text(shell_output("ls mnt/.history/notes/renew | wc -l"), "3\n");
    assert_text(shell_output("cat mnt/.history/notes/added/*"), CONFLICT);
}

static const char *note_path(int index)
{
    return kept_printf("mnt/notes/%d.json", index);
}

static struct text note_text(int index, int round)
{
    return text_of(kept_printf(NOTE("%d", "%*d"), index, round + 1, round));
}

/* The mount then expects this thread to overwrite the next file that it looks up. */
static void notes_overwrite(int round)
{
    for (int i = 0; i < 4; i++)
        disk_write(note_path(i), note_text(i, round));
}

static void a_thread_may_do_anything_after_a_run_of_overwrites(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    notes_overwrite(0);
    notes_overwrite(1);
    CLEANUP(fd_close) int fd = open(note_path(0), O_RDONLY | O_CLOEXEC);
    const struct text first = note_text(0, 1);
    char *const mapped = mmap(NULL, first.size, PROT_READ, MAP_SHARED, fd, 0);
    assert_ptr_not_equal(mapped, MAP_FAILED);

    notes_overwrite(2);
    assert_memory_equal(mapped, first.data, first.size);
    assert_works(munmap(mapped, first.size));
    assert_int_equal(status_of(note_path(0)).st_size, note_text(0, 2).size);
    shell_output("echo -n '%s' >%s", note_text(0, 9).data, note_path(0));
    assert_int_equal(status_of(note_path(0)).st_size, note_text(0, 9).size);
    assert_file(note_path(0), note_text(0, 9));

    notes_overwrite(3);
    assert_works(chmod(note_path(0), 0640));
    assert_text(shell_output("stat -c %%a %s", note_path(0)), "640\n");

    notes_overwrite(4);
    assert_works(rename(note_path(0), "mnt/notes/moved.json"));
    assert_int_equal(access(note_path(0), F_OK), -1);
    assert_text(shell_output("jq -j .id mnt/notes/moved.json"), "moved");

    notes_overwrite(5);
    assert_works(unlink(note_path(0)));
    assert_int_equal(access(note_path(0), F_OK), -1);
    assert_file(note_path(1), note_text(1, 5));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(any_layout_reads_back_exactly),
        mount_test(a_change_while_unmounted_drops_the_saved_text_and_moves_mtime),
        mount_test(attributes_of_entries_collections_and_the_root_outlast_the_mount),
        mount_test(mtime_is_the_entrys_own_until_a_save_and_stands_still_after_it),
        mount_test(times_far_from_the_present_are_kept_or_clamped),
        mount_test(a_collections_mtime_moves_when_its_names_change),
        mount_test(an_entry_can_be_mapped_and_a_writer_reads_its_own_text),
        mount_test(a_writer_that_cannot_look_the_name_up_again_still_saves),
        mount_test(a_thread_may_do_anything_after_a_run_of_overwrites),
        mount_test(truncating_by_name_is_a_save),
        mount_test(text_stays_unmerged_until_its_conflict_markers_are_resolved),
        mount_test(unmerged_text_goes_to_the_history_when_it_is_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
