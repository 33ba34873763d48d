/* Changing entries through the mount, and exactly which bytes of the store that changes. */
#include "support/mount.h"

#include "json/value.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

/* Each takes an ex substitution and a file. */
static const char *const EDITORS[] = {
    "edit() { sed -i \"$1\" \"$2\"; }",
    "edit() { vim -Nes -u NONE -i NONE -c \"%$1\" -c wq \"$2\"; }",
};

/* `text` with the value at `path` replaced by the one that `source` has there. */
static struct text with_value_of(struct text text, struct text source, const char *path)
{
    struct buffer result = {0};
    buffer_add(&result, text);
    buffer_replace(&result, json_get(json_root(buffer_text(&result)), path),
                   json_get(json_root(source), path));
    return kept_buffer(&result);
}

static struct text ids_of(const char *collection)
{
    return shell_output("jq -j '.%s | map(.id) | join(\" \")' store.json", collection);
}

static void one_word_changes_those_bytes_and_the_bookkeeping(void **state)
{
    (void)state;
    static const struct {
        const char *sample;
        const char *file;
        const char *word;
    } cases[] = {
        {"entryfs.json", "conversations/gateway.json", "Friday"},
        {"jotter.json", "notes/3f9a1c2e.json", "blue"},
        {"choff.json", "conversations/conv_1798196434254_0b35046c.json", "q1kpf8"},
        {"forge.json", "checkpoints/d23f0824-128b-4f33-8c5c-7fd0a6a3a450.json", "Reproduced"},
    };
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(EDITORS); i++) {
        const size_t which = i / COUNT_OF(EDITORS);
        const char *const store = kept_printf("store-%zu.json", i);
        const struct text before = sample_read(cases[which].sample);
        disk_write(store, before);
        struct mount *const mount = mount_store(store, "mnt", NULL);
        shell_output("%s; edit s/%s/Sunday/ mnt/%s", EDITORS[i % COUNT_OF(EDITORS)],
                     cases[which].word, cases[which].file);

        const struct text after = disk_read(store);
        struct text expected = kept_replace(before, cases[which].word, "Sunday");
        if (strcmp(cases[which].sample, "choff.json") == 0)
            expected = with_value_of(expected, after, "lastModified");
        if (strcmp(cases[which].sample, "forge.json") == 0) {
            const char *const query = "jq -j '.checkpoints[0].checksum'";
            expected = kept_replace(
                expected, shell_output("%s \"%s/forge.json\"", query, SAMPLES_DIR).data,
                shell_output("jq -jc '.checkpoints[0] | del(.checksum)' %s | sha256sum | head -c64",
                             store)
                    .data);
        }
        assert_text_equal(after, expected);
        mount_stop(mount);
        assert_file(store, expected);
    }
}

static void values_that_printers_change_survive_an_edit(void **state)
{
    (void)state;
#define AWKWARD                                                                                    \
    "\"metadata\": {\"a\": 1234567890123456789, \"b\": 0.30000000000000004, \"c\": 1e400, "        \
    "\"d\": \"\\u0000\", \"e\": \"\\ud83e\", \"f\": \"\\u00e9\\/\"}"
#define ENTRY(id)                                                                                  \
    "{\"id\": \"" id "\", \"timestamp\": \"2026-01-01T00:00:00Z\", \"content\": \"word-" id        \
    "\", " AWKWARD "}"
    const struct text before =
        TEXT("{\"format\": \"entryfs\", \"version\": 1, \"conversations\": "
             "[" ENTRY("a") ", " ENTRY("b") ", " ENTRY("c") "], \"notes\": []}");
    for (size_t i = 0; i < COUNT_OF(EDITORS); i++) {
        const char *const store = kept_printf("store-%zu.json", i);
        disk_write(store, before);
        struct mount *const mount = mount_store(store, "mnt", NULL);
        shell_output("%s; edit s/word-b/changed/ mnt/conversations/b.json", EDITORS[i]);
        assert_file(store, kept_replace(before, "word-b", "changed"));
        mount_stop(mount);
    }
}

static void echo_makes_a_whole_note_that_is_in_the_store_on_return(void **state)
{
    (void)state;
    static const char *const samples[] = {"entryfs.json", "jotter.json"};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        sample_copy(samples[i], samples[i]);
        struct mount *const mount = mount_store(samples[i], "mnt", NULL);
        shell_output("echo '{\"title\":\"milk\"}' > mnt/notes/shop.json; cp %s seen.json",
                     samples[i]);
        assert_text(shell_output("jq -cS '.notes[-1] | del(.createdAt)' seen.json"),
                    "{\"body\":\"\",\"id\":\"shop\",\"tags\":[],\"title\":\"milk\"}\n");
        shell_output("jq -e '.notes[-1].createdAt | (.[:19] + \"Z\" | fromdate) > now - 600' "
                     "seen.json");
        assert_true(json_equal(json_root(disk_read("mnt/notes/shop.json")),
                               json_root(shell_output("jq '.notes[-1]' seen.json"))));
        mount_stop(mount);
    }
}

static void truncating_and_appending_edit_an_entry(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("perl -e 'open(F, \"+>>\", $ARGV[0]) && truncate(F, (-s F) - 3)"
                 " && syswrite(F, qq(, \"pinned\": true}\\n)) && close(F) or die $!' "
                 "mnt/notes/renew.json");
    assert_text(shell_output("jq -c '.notes[0] | [.title, .pinned]' store.json"),
                "[\"Renew the certificate\",true]\n");

    const struct text store = disk_read("store.json");
    const struct text file = disk_read("mnt/notes/renew.json");
    shell_output("echo >> mnt/notes/renew.json");
    assert_text(disk_read("mnt/notes/renew.json"), kept_printf("%s\n", file.data));
    assert_int_not_equal(shell_run("echo more >> mnt/notes/renew.json").status, 0);
    assert_file("store.json", store);
}

static void a_save_that_changes_no_token_does_not_rewrite_the_store(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text before = shell_output("stat -c '%%i %%y' store.json");
    shell_output("jq -c . mnt/notes/renew.json > flat && cp flat mnt/notes/renew.json &&"
                 "cmp flat mnt/notes/renew.json && entryfs sync mnt");
    assert_text_equal(shell_output("stat -c '%%i %%y' store.json"), before);
}

static void the_name_gives_the_id_of_a_copy(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("cd mnt/notes && cp renew.json again.json && cp renew.json 'a%%2Fb c.json'");
    assert_text(ids_of("notes"), "renew again a/b c");
    shell_output("cp mnt/notes/again.json kept && rm mnt/notes/again.json &&"
                 "cp kept mnt/notes/third.json");
    assert_text(ids_of("notes"), "renew a/b c third");
}

static void renaming_changes_the_id_and_keeps_the_position(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_int_equal(rename("mnt/checkpoints/debug-0.json", "mnt/checkpoints/first.json"), 0);
    assert_file("store.json", kept_replace(sample_read("entryfs.json"), "debug-0", "first"));
    assert_contains(disk_read("mnt/checkpoints/first.json"), "\"id\": \"first\"");

    assert_int_equal(rename("mnt/checkpoints/first.json", "mnt/checkpoints/debug-2.json"), 0);
    assert_text(ids_of("checkpoints"), "debug-1 debug-2");
    assert_text(disk_list("mnt/checkpoints"), "debug-1.json debug-2.json");
    assert_contains(disk_read("mnt/checkpoints/debug-2.json"), "Reproduced the timeout");
}

static void a_removed_id_returns_to_its_position(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct text file = disk_read("mnt/checkpoints/debug-1.json");
    assert_int_equal(unlink("mnt/checkpoints/debug-1.json"), 0);
    assert_text(ids_of("checkpoints"), "debug-0 debug-2");
    assert_true(access("mnt/checkpoints/debug-1.json", F_OK) < 0 && errno == ENOENT);
    disk_write("mnt/checkpoints/debug-1.json", file);
    assert_file("store.json", sample_read("entryfs.json"));
}

static void a_choff_store_keeps_its_books(void **state)
{
    (void)state;
    mount_sample("choff.json", NULL);
    const char *const books = "node -p 'const s = require(\"./store.json\");"
                              "[s.entries.length, s.metadata.totalWrites, s.deletedEntries] + []'";
    disk_write("mnt/conversations/new.json", TEXT("{\"content\": \"[context:home] Paint.\"}"));
    assert_text(shell_output("%s", books), "5,6,conv_1798196434261_51524b64\n");
    assert_text(shell_output("jq -j '.choffDocument.contexts[0].value' mnt/conversations/new.json"),
                "home");
    shell_output("rm mnt/conversations/new.json");
    assert_text(shell_output("%s", books), "4,6,conv_1798196434261_51524b64,new\n");
}

static void a_commit_keeps_the_link_and_the_permissions(void **state)
{
    (void)state;
    sample_copy("jotter.json", "real.json");
    shell_output("chmod 640 real.json && setfacl -m u:4321:r real.json &&"
                 "setfattr -n user.origin -v here real.json && ln -s real.json store.json");
    const char *const describe = "getfacl -n real.json; getfattr -d real.json; readlink store.json";
    const struct text before = shell_output("%s", describe);
    mount_store("store.json", "mnt", NULL);
    shell_output("sed -i s/blue/red/ mnt/notes/3f9a1c2e.json");
    assert_contains(disk_read("real.json"), "40 m, red.");
    assert_text_equal(shell_output("%s", describe), before);
}

static void the_next_sequence_number_follows_every_change(void **state)
{
    (void)state;
    static const struct {
        const char *change, *next;
    } steps[] = {
        {"true", "0"},
        {"add a ''", "2"},
        {"add b ',\"sequence_number\":40'", "41"},
        {"add c ',\"sequence_number\":90,\"session_id\":\"other\"'", "42"},
        {"rm b.json n2.json n3.json", "3"},
        {"add n4 ',\"sequence_number\":1'", "3"},
    };
    mount_store("store.json", "mnt", NULL);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        assert_text(
            shell_output("add() { echo \"{\\\"message\\\":\\\"m\\\"$2}\" >$1.json; };"
                         "cd mnt/checkpoints; %s; add n%zu ''; jq -j .sequence_number n%zu.json",
                         steps[i].change, i, i),
            steps[i].next);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(one_word_changes_those_bytes_and_the_bookkeeping),
        mount_test(values_that_printers_change_survive_an_edit),
        mount_test(echo_makes_a_whole_note_that_is_in_the_store_on_return),
        mount_test(truncating_and_appending_edit_an_entry),
        mount_test(a_save_that_changes_no_token_does_not_rewrite_the_store),
        mount_test(the_name_gives_the_id_of_a_copy),
        mount_test(renaming_changes_the_id_and_keeps_the_position),
        mount_test(a_removed_id_returns_to_its_position),
        mount_test(a_choff_store_keeps_its_books),
        mount_test(the_next_sequence_number_follows_every_change),
        mount_test(a_commit_keeps_the_link_and_the_permissions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
