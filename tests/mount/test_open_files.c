/* Descriptors that stay open while their file or directory changes. */
#include "test_files.h"

#include <dirent.h>

#define BY_DESCRIPTOR(fd) kept_printf("/proc/self/fd/%d", fd)

static struct mount *mount_many(void)
{
    shell_output("jq -n '{items: [range(3000) | {id: \"item-\\(.)\"}]}' > store.json");
    return mount_store("store.json", "mnt", NULL);
}

static size_t names_count(DIR *stream, size_t most)
{
    size_t count = 0;
    while (count < most && readdir(stream))
        count++;
    return count;
}

/* An old reader finishes just when the kernel has begun to fill its cache anew. */
static void listing_overlaps(const char *change, const char *expected_count)
{
    DIR *const old = opendir("mnt/items");
    assert_int_equal(names_count(old, 1), 1);
    shell_output("%s", change);
    disk_list("mnt/items");
    shell_output("touch mnt/items");
    DIR *const brief = opendir("mnt/items");
    assert_int_equal(names_count(brief, 1), 1);
    names_count(old, SIZE_MAX);
    closedir(brief);
    closedir(old);
    assert_text(shell_output("ls mnt/items | wc -l"), expected_count);
}

static void an_old_listing_does_not_refill_the_cache(void **state)
{
    (void)state;
    mount_many();
    listing_overlaps("for i in {1..20}; do echo {} > mnt/items/new-$i.json; done", "3020\n");
    listing_overlaps("rm mnt/items/item-1?.json", "3010\n");
    listing_overlaps("touch mnt/items/side-{1..20}; mkdir mnt/items/d{1..10}", "3040\n");
    listing_overlaps("entryfs sync mnt; jq '.items += [range(20) | {id: \"owner-\\(.)\"}]' "
                     "store.json > next; mv next store.json; entryfs sync mnt",
                     "3060\n");
}

static void a_writer_without_a_lookup_shares_its_file_with_nobody(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text before = disk_read(ENTRY);
    CLEANUP(fd_close) int path = fd_open(ENTRY, O_PATH);
    CLEANUP(fd_close) int reader = fd_open(ENTRY, O_RDONLY);
    assert_fails(open(BY_DESCRIPTOR(path), O_WRONLY | O_TRUNC), ESTALE);
    assert_text_equal(fd_text(reader), before);
    fd_close(&reader);

    CLEANUP(fd_close) int writer = fd_open(BY_DESCRIPTOR(path), O_WRONLY | O_TRUNC);
    fd_put(writer, NOTE("renew", "First"));
    assert_fails(open(BY_DESCRIPTOR(path), O_WRONLY), ESTALE);
    assert_fails(open(BY_DESCRIPTOR(path), O_RDONLY), ESTALE);
    assert_file(ENTRY, before);
    fd_close(&writer);
    assert_notes("renew=First");
}

/* Returns the descriptor of a side file that has been renamed to notes/d.json. */
static int open_rename(void)
{
    mount_sample("entryfs.json", NULL);
    assert_works(unlink(ENTRY));
    const int fd = fd_open("mnt/notes/.tmp", O_RDWR | O_CREAT);
    fd_put(fd, NOTE("d", "One"));
    assert_works(rename("mnt/notes/.tmp", "mnt/notes/d.json"));
    return fd;
}

static void a_file_renamed_in_while_open_is_followed_further(void **state)
{
    (void)state;
    const int fd = open_rename();
    assert_works(rename("mnt/notes/d.json", "mnt/notes/e.json"));
    disk_write("mnt/notes/d.json", TEXT(NOTE("d", "New")));
    fd_put(fd, NOTE("d", "Two"));
    assert_works(fsync(fd));
    assert_notes("e=Two d=New");
    assert_works(unlink("mnt/notes/d.json"));
    assert_works(rename("mnt/notes/e.json", "mnt/notes/f.json"));
    assert_fails(rename("mnt/notes/f.json", "mnt/notes/f.bak"), EXDEV);
    shell_output("entryfs vacuum mnt");
    fd_put(fd, NOTE("d", "Six"));
    assert_works(close(fd));
    assert_notes("f=Six");
}

static void it_does_not_bring_a_removed_entry_back(void **state)
{
    (void)state;
    const int fd = open_rename();
    shell_output("rm mnt/notes/d.json");
    fd_put(fd, NOTE("d", "Two"));
    assert_fails(close(fd), ENOENT);
    assert_notes("");
    assert_text(shell_output("cat mnt/.rejected/*.json"), NOTE("d", "Two"));
}

static void it_does_not_overwrite_a_file_that_took_its_name(void **state)
{
    (void)state;
    const int fd = open_rename();
    disk_write("mnt/notes/.next", TEXT(NOTE("d", "New")));
    assert_works(rename("mnt/notes/.next", "mnt/notes/d.json"));
    fd_put(fd, NOTE("d", "Two"));
    assert_works(fchmod(fd, 0600));
    assert_works(close(fd));
    assert_notes("d=New");
    assert_int_not_equal(status_of("mnt/notes/d.json").st_mode & 0777, 0600);
}

static void attributes_go_to_the_renamed_entry(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open(ENTRY, O_RDONLY);
    assert_works(rename(ENTRY, "mnt/notes/e.json"));
    disk_write(ENTRY, TEXT(NOTE("renew", "New")));
    assert_works(fchmod(fd, 0604));
    shell_await("[ $(stat -c %%a mnt/notes/e.json) = 604 ]");
    assert_int_not_equal(status_of(ENTRY).st_mode & 0777, 0604);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(an_old_listing_does_not_refill_the_cache),
        mount_test(a_writer_without_a_lookup_shares_its_file_with_nobody),
        mount_test(a_file_renamed_in_while_open_is_followed_further),
        mount_test(it_does_not_bring_a_removed_entry_back),
        mount_test(it_does_not_overwrite_a_file_that_took_its_name),
        mount_test(attributes_go_to_the_renamed_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
