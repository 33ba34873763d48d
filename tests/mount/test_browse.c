/* Mounting and reading: each file equals its entry, and the store is left alone. */
#include "support/mount.h"

#include "json/value.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const struct sample {
    const char *file;
    const char *directories;
    struct {
        const char *member;
        const char *directory;
    } collections[3];
} SAMPLES[] = {
    {"entryfs.json",
     "checkpoints conversations notes",
     {{"conversations", "conversations"}, {"checkpoints", "checkpoints"}, {"notes", "notes"}}},
    {"choff.json", "conversations", {{"entries", "conversations"}}},
    {"forge.json", "checkpoints", {{"checkpoints", "checkpoints"}}},
    {"jotter.json", "notes", {{"notes", "notes"}}},
};

/* The samples have a 2-space indent, so an entry's file is its lines, moved four to the left. */
static struct text entry_as_file(struct text entry)
{
    struct buffer file = {0};
    for (size_t i = 0; i < entry.size; i++) {
        buffer_add_byte(&file, entry.data[i]);
        if (entry.data[i] == '\n')
            i += 4;
    }
    buffer_add_byte(&file, '\n');
    return kept_buffer(&file);
}

static void collection_check(struct text array, const char *directory)
{
    assert_true(json_count(array) > 0);
    for (struct json_cursor at = json_cursor(array); json_next(&at);) {
        const struct text id = json_get(at.value, "id");
        const char *const path =
            kept_printf("mnt/%s/%.*s.json", directory, (int)id.size - 2, id.data + 1);
        const struct text expected = entry_as_file(at.value);
        struct stat status;
        assert_int_equal(stat(path, &status), 0);
        assert_true(S_ISREG(status.st_mode));
        assert_int_equal(status.st_size, expected.size);
        assert_file(path, expected);
    }
    assert_text(shell_output("ls -A mnt/%s | wc -l", directory),
                kept_printf("%zu\n", json_count(array)));
    /* Node is a second opinion. Unlike jq, it takes a lone surrogate. */
    shell_output("node -e 'for (const file of process.argv.slice(1))"
                 " JSON.parse(fs.readFileSync(file))' mnt/%s/*",
                 directory);
}

static void every_file_equals_its_entry_and_the_store_is_untouched(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SAMPLES); i++) {
        const struct sample *const sample = &SAMPLES[i];
        sample_copy(sample->file, sample->file);
        const char *const describe = kept_printf("stat -c '%%i %%y %%z' %s", sample->file);
        const struct text before = shell_output("%s", describe);
        const struct text store = sample_read(sample->file);
        struct mount *const mount = mount_store(sample->file, "mnt", NULL);
        assert_text(disk_list("mnt"), sample->directories);
        for (size_t j = 0; j < COUNT_OF(sample->collections) && sample->collections[j].member; j++)
            collection_check(json_get(json_root(store), sample->collections[j].member),
                             sample->collections[j].directory);
        assert_text(disk_list("mnt/.backups"), "");
        mount_stop(mount);
        assert_file(sample->file, store);
        assert_text_equal(shell_output("%s", describe), before);
    }
}

static void printable_escapes_are_shown_as_utf8(void **state)
{
    (void)state;
    disk_write("store.json", TEXT("{\"version\":1,\"notes\":[{\"id\":\"a\",\"title\":"
                                  "\"K\\u00f6ln \\ud83e\\udd80 \\ud83e \\u001b\",\"body\":\"\","
                                  "\"tags\":[],\"createdAt\":\"2026-10-01T08:00:00Z\"}]}"));
    mount_store("store.json", "mnt", NULL);
    assert_file("mnt/notes/a.json",
                TEXT("{\n  \"id\": \"a\",\n  \"title\": \"Köln 🦀 \\ud83e \\u001b\",\n"
                     "  \"body\": \"\",\n  \"tags\": [],\n"
                     "  \"createdAt\": \"2026-10-01T08:00:00Z\"\n}\n"));
    assert_text(shell_output("TZ=UTC date -r mnt/notes/a.json +%%FT%%T"), "2026-10-01T08:00:00\n");
}

static void dot_directories_resolve_but_are_listed_only_on_request(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("jotter.json", NULL);
    assert_text(disk_list("mnt"), "notes");
    shell_output("cd mnt && ls -d .backups/ .trash/ .history/ .rejected/ .search/ .by/ .text/");
    mount->options = "show_hidden";
    mount_restart(mount);
    assert_text(
        disk_list("mnt"),
        ".attachments .backups .by .help .history .markdown .rejected .search .text .trash notes");
}

static void df_shows_the_room_of_the_stores_disk(void **state)
{
    (void)state;
    mount_sample("jotter.json", NULL);
    struct statvfs inside;
    struct statvfs outside;
    assert_int_equal(statvfs("mnt", &inside), 0);
    assert_int_equal(statvfs(".", &outside), 0);
    assert_int_equal(inside.f_blocks * inside.f_frsize, outside.f_blocks * outside.f_frsize);
    assert_int_equal(inside.f_namemax, 255);
}

static void a_read_only_mount_writes_nothing_anywhere(void **state)
{
    (void)state;
    assert_int_equal(mkdir("home", 0700), 0);
    sample_copy("entryfs.json", "home/store.json");
    struct mount *const mount = mount_store("home/store.json", "mnt", "ro");
    assert_contains(disk_read("mnt/notes/renew.json"), "Every 90 days.");
    assert_int_equal(disk_try_write("mnt/notes/renew.json", TEXT("{\"title\":\"x\"}")), -EROFS);
    assert_int_equal(disk_try_write("mnt/notes/new.json", TEXT("{\"title\":\"x\"}")), -EROFS);
    assert_int_equal(disk_try_write("mnt/side", TEXT("x")), -EROFS);
    assert_true(unlink("mnt/notes/renew.json") < 0 && errno == EROFS);
    shell_output("entryfs status mnt && entryfs check mnt && entryfs sync mnt && ls mnt/.backups");
    assert_contains(shell_run("entryfs backup mnt").err, "read-only");
    mount_stop(mount);
    assert_text(disk_list("home"), "store.json");
    assert_file("home/store.json", sample_read("entryfs.json"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(every_file_equals_its_entry_and_the_store_is_untouched),
        mount_test(printable_escapes_are_shown_as_utf8),
        mount_test(dot_directories_resolve_but_are_listed_only_on_request),
        mount_test(df_shows_the_room_of_the_stores_disk),
        mount_test(a_read_only_mount_writes_nothing_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
