/* Renames and links across the line between side files and entries. */
#include "test_files.h"

#include "support/random.h"

#include <stdatomic.h>

#define ORIGINAL "renew=Renew the certificate"

static void a_side_file_becomes_an_entry_with_its_bytes_and_attributes(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("mkdir mnt/d && printf %%s '%s' > mnt/d/x && chmod 604 mnt/d/x && "
                 "touch -d @1234 mnt/d/x",
                 NOTE("new", "New"));
    assert_fails(rename_with("mnt/d/x", ENTRY, RENAME_NOREPLACE), EEXIST);
    assert_works(rename_with("mnt/d/x", "mnt/notes/new.json", RENAME_NOREPLACE));
    assert_file("mnt/notes/new.json", TEXT(NOTE("new", "New")));
    assert_int_equal(status_of("mnt/notes/new.json").st_mode, S_IFREG | 0604);
    assert_int_equal(status_of("mnt/notes/new.json").st_mtime, 1234);
    assert_text(disk_list("mnt/d"), "");
    assert_text(disk_list("store.json.entryfs/files/notes"), "");
    assert_notes(ORIGINAL " new=New");
}

static void a_refused_rename_leaves_both_files(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text entry = disk_read(ENTRY);
    static const char *const texts[] = {"", "junk", "{\"title\": 1}", "{\"title\": "};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        disk_write("mnt/x", text_of(texts[i]));
        assert_fails(rename("mnt/x", ENTRY), EBADMSG);
        assert_text(disk_read("mnt/x"), texts[i]);
        assert_file(ENTRY, entry);
    }
    assert_works(truncate("mnt/x", (off_t)300 << 20));
    assert_fails(rename("mnt/x", ENTRY), EFBIG);
    assert_contains(shell_output("entryfs status mnt"), "256 MiB");
    assert_file("store.json", sample_read("entryfs.json"));
}

static void an_entry_becomes_a_side_file_and_goes_to_the_trash(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    const struct text entry = disk_read(ENTRY);
    const struct stat before = status_of(ENTRY);
    CLEANUP(fd_close) int reader = fd_open(ENTRY, O_RDONLY);
    disk_write("mnt/kept.json", TEXT("replaced"));
    assert_works(rename(ENTRY, "mnt/kept.json"));
    assert_text_equal(fd_text(reader), entry);
    assert_works(futimens(reader, NULL));
    fd_close(&reader);
    assert_text(disk_list("mnt/notes"), "");
    assert_notes("");
    mount_restart(mount);
    assert_file("mnt/kept.json", entry);
    assert_file("mnt/.trash/notes/renew.json", entry);
    assert_int_equal(status_of("mnt/kept.json").st_mode, before.st_mode);
    assert_int_equal(status_of("mnt/kept.json").st_mtime, before.st_mtime);

    assert_works(rename("mnt/kept.json", ENTRY));
    assert_notes(ORIGINAL);
    assert_false(disk_exists("mnt/.trash/notes/renew.json"));
}

static void writes_after_the_rename_of_an_open_side_file_reach_the_entry(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open("mnt/notes/.temporary", O_WRONLY | O_CREAT);
    fd_put(fd, NOTE("renew", "One"));
    assert_works(rename("mnt/notes/.temporary", ENTRY));
    assert_notes("renew=One");
    fd_put(fd, NOTE("renew", "Two"));
    assert_works(fsync(fd));
    assert_file(ENTRY, TEXT(NOTE("renew", "Two")));
    fd_put(fd, "junk");
    assert_fails(fsync(fd), EBADMSG);
    assert_fails(fsync(fd), EBADMSG);
    assert_notes("renew=Two");
    fd_put(fd, NOTE("renew", "Three"));
    assert_works(close(fd));
    fd = -1;
    assert_file(ENTRY, TEXT(NOTE("renew", "Three")));
    assert_text(shell_output("ls mnt/.rejected | wc -l"), "2\n");
}

static void attributes_of_a_renamed_open_side_file_go_to_the_entry(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open("mnt/x", O_WRONLY | O_CREAT);
    fd_put(fd, NOTE("renew", "One"));
    assert_works(rename("mnt/x", ENTRY));
    /* Attributes alone do not bring back the text that a later save replaced. */
    disk_write(ENTRY, TEXT(NOTE("renew", "Later")));
    assert_works(fchmod(fd, 0600));
    assert_works(fsync(fd));
    assert_file(ENTRY, TEXT(NOTE("renew", "Later")));
    assert_int_equal(status_of(ENTRY).st_mode, S_IFREG | 0600);
}

static void an_entry_that_is_open_for_writing_moves_only_among_entries(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open(ENTRY, O_WRONLY | O_TRUNC);
    assert_fails(rename(ENTRY, "mnt/side"), EXDEV);
    assert_works(rename(ENTRY, "mnt/notes/moved.json"));
    fd_put(fd, NOTE("renew", "Written"));
    assert_works(fsync(fd));
    assert_file("mnt/notes/moved.json", TEXT(NOTE("moved", "Written")));
    assert_notes("moved=Written");
}

static void an_entry_must_fit_the_collection_that_it_moves_to(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_fails(rename("mnt/checkpoints/debug-1.json", "mnt/notes/x.json"), EBADMSG);
    assert_file("store.json", sample_read("entryfs.json"));
    assert_works(rename("mnt/conversations/tide-tables.json", "mnt/notes/tides.json"));
    assert_text(disk_list("mnt/conversations"), "gateway.json");
    assert_notes(ORIGINAL " tides=Where to keep the tide tables");
}

static void what_cannot_cross_in_one_step_is_exdev(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write("mnt/x", TEXT(NOTE("x", "X")));
    assert_works(symlink("x", "mnt/link"));
    assert_works(mkdir("mnt/d", 0755));
    assert_fails(link("mnt/x", "mnt/notes/x.json"), EXDEV);
    assert_fails(link(ENTRY, "mnt/y"), EXDEV);
    assert_fails(rename_with("mnt/x", ENTRY, RENAME_EXCHANGE), EXDEV);
    assert_fails(rename_with(ENTRY, "mnt/checkpoints/debug-1.json", RENAME_EXCHANGE), EXDEV);
    assert_fails(rename("mnt/link", ENTRY), EXDEV);
    assert_fails(rename("mnt/notes", "mnt/old"), EXDEV);
    assert_fails(rename("mnt/d", "mnt/notes"), EXDEV);
    assert_text(disk_list("mnt"), "checkpoints conversations d link notes x");
    assert_file("store.json", sample_read("entryfs.json"));
}

static void mv_copies_a_whole_collection_out_and_back(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write("mnt/checkpoints/README", TEXT("side"));
    shell_output("mv mnt/checkpoints mnt/old && entryfs sync mnt");
    assert_text(disk_list("mnt"), "conversations notes old");
    assert_text(shell_output("jq -c .checkpoints store.json"), "[]\n");
    shell_output("mv mnt/old mnt/checkpoints && entryfs sync mnt");
    assert_text(disk_list("mnt/checkpoints"), "README debug-0.json debug-1.json debug-2.json");
    assert_file("store.json", sample_read("entryfs.json"));
}

static void only_an_empty_collection_can_be_removed_and_made_again(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    assert_fails(rmdir("mnt/notes"), ENOTEMPTY);
    assert_works(rename(ENTRY, ENTRY "~"));
    assert_fails(rmdir("mnt/notes"), ENOTEMPTY);
    assert_works(unlink(ENTRY "~"));
    assert_works(rmdir("mnt/notes"));
    assert_text(disk_list("mnt"), "checkpoints conversations");
    assert_works(mkdir("mnt/notes", 0700));
    assert_int_equal(status_of("mnt/notes").st_mode, S_IFDIR | 0700);
    disk_write("mnt/notes/new.json", TEXT(NOTE("new", "New")));
    assert_notes("new=New");

    shell_output("rm -r mnt/notes");
    mount_restart(mount);
    assert_text(disk_list("mnt"), "checkpoints conversations notes");
}

static atomic_bool is_over;

static void *name_flicker(void *argument)
{
    const char *const path = argument;
    while (!is_over) {
        (void)mknod(path, S_IFREG | 0644, 0);
        (void)unlink(path);
    }
    return NULL;
}

/* The kernel tries again after one ESTALE, and would hand a second to the program. */
static void a_name_that_comes_and_goes_is_never_stale(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    char path[] = "mnt/notes/flicker.json";
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, name_flicker, path), 0);
    size_t stale = 0;
    for (size_t i = random_trials(500, 5000); i > 0; i--) {
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        stale += fd < 0 && errno == ESTALE;
        fd_close(&fd);
    }
    is_over = true;
    pthread_join(thread, NULL);
    assert_int_equal(stale, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_side_file_becomes_an_entry_with_its_bytes_and_attributes),
        mount_test(a_refused_rename_leaves_both_files),
        mount_test(an_entry_becomes_a_side_file_and_goes_to_the_trash),
        mount_test(writes_after_the_rename_of_an_open_side_file_reach_the_entry),
        mount_test(attributes_of_a_renamed_open_side_file_go_to_the_entry),
        mount_test(an_entry_that_is_open_for_writing_moves_only_among_entries),
        mount_test(an_entry_must_fit_the_collection_that_it_moves_to),
        mount_test(what_cannot_cross_in_one_step_is_exdev),
        mount_test(mv_copies_a_whole_collection_out_and_back),
        mount_test(only_an_empty_collection_can_be_removed_and_made_again),
        mount_test(a_name_that_comes_and_goes_is_never_stale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
