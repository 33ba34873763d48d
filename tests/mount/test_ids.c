/* Ids that make poor file names, and entries that share an id or have none. */
#include "support/mount.h"

#include <glob.h>

/* A store is `open`, entries of the form {ID"n":N,REST"t":"old"} with `separator`, and `close`. */
struct shell {
    const char *directory, *key, *open, *rest, *separator, *close;
    bool takes_numbers;
};

static const struct shell SHELLS[] = {
    {"entries", "id", "", "", "\n", "\n", true},
    {"posts", "_id", "{\"posts\":[", "", ",", "]}", true},
    {"conversations", "id", "[", "\"mapping\":{},\"current_node\":null,", ",", "]", true},
    {"conversations", "uuid", "[", "\"chat_messages\":[],", ",", "]", true},
    {"conversations", "id", "[", "\"chat\":{\"messages\":[]},", ",", "]", true},
    {"entities", "name", "", "\"type\":\"entity\",\"entityType\":\"x\",\"observations\":[],", "\n",
     "", false},
};

/* An id as JSON, and its name. A * stands for a hash. */
static const struct {
    const char *id, *name;
} IDS[] = {
    {"\"twin\"", "twin"},
    {"\"twin\"", "twin~*"},
    {"\"\"", "~*"},
    {"\".\"", "%2E"},
    {"\"..\"", "%2E."},
    {"\"a/b\"", "a%2Fb"},
    {"\"a%2Fb\"", "a%252Fb"},
    {"\"n\\u0000l\"", "n%00l"},
    {"\"half\\ud83e\"", "half%ED%A0%BE"},
    {"\"half\\ud83f\"", "half%ED%A0%BF"},
    {"\"潮\"", "潮"},
    {"7", "7"},
    {"\"7\"", "7~*"},
    {"1.50", "1.50"},
    {"12345678901234567890123", "12345678901234567890123"},
};

static const char *entry_make(const struct shell *shell, const char *id, size_t number)
{
    return kept_printf("{%s\"n\":%zu,%s\"t\":\"old\"}",
                       id ? kept_printf("\"%s\":%s,", shell->key, id) : "", number, shell->rest);
}

/* IDS, then two of 400 bytes that differ in the last, then an entry without one. */
static struct text store_make(const struct shell *shell)
{
    struct buffer text = {0};
    buffer_add_string(&text, shell->open);
    for (size_t i = 0; i < COUNT_OF(IDS) + 2; i++) {
        const char *const id = i < COUNT_OF(IDS) ? IDS[i].id : kept_printf("\"%0400zu\"", i);
        if (id[0] == '"' || shell->takes_numbers)
            buffer_printf(&text, "%s%s", entry_make(shell, id, i), shell->separator);
    }
    buffer_printf(&text, "%s%s", entry_make(shell, NULL, 99), shell->close);
    return kept_buffer(&text);
}

/* Each file's name, with the number of the entry in it. */
static struct text roll_call(const struct shell *shell)
{
    return shell_output("cd mnt/%s && grep -oE '\"n\": ?[0-9]+' -- * | tr -d ' '",
                        shell->directory);
}

static void names_check(const struct shell *shell)
{
    for (size_t i = 0; i < COUNT_OF(IDS); i++) {
        if (!shell->takes_numbers && (IDS[i].id[0] != '"' || strcmp(IDS[i].name, "7~*") == 0))
            continue;
        glob_t found;
        assert_int_equal(
            glob(kept_printf("mnt/%s/%s.json", shell->directory, IDS[i].name), 0, NULL, &found), 0);
        assert_int_equal(found.gl_pathc, 1);
        assert_contains(disk_read(found.gl_pathv[0]), kept_printf("\"n\": %zu,", i));
        globfree(&found);
    }
    assert_text(
        shell_output("grep -l '\"n\": \\(15\\|16\\|99\\),' mnt/%s/* | wc -l", shell->directory),
        "3\n");
}

static struct text edited(struct text text, const char *word)
{
    while (text_find(text, TEXT("\"old\"")))
        text = kept_replace(text, "\"old\"", kept_printf("\"%s\"", word));
    return text;
}

static void awkward_ids_survive_edits_and_remounts(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SHELLS); i++) {
        const struct shell *const shell = &SHELLS[i];
        const char *const path = kept_printf("store%zu.json", i);
        const struct text original = store_make(shell);
        disk_write(path, original);
        struct mount *const mount = mount_store(path, "mnt", NULL);
        names_check(shell);
        const struct text names = roll_call(shell);

        shell_output("sed -i s/old/sed/ mnt/%s/* && entryfs sync mnt", shell->directory);
        assert_file(path, edited(original, "sed"));
        mount_restart(mount);
        assert_text_equal(roll_call(shell), names);

        /* The temporary file is an entry too, and so has an id for a moment. */
        shell_output("set -e; cd mnt/%s; for f in *; do sed 's/\"sed\"/\"moved\"/' \"./$f\" "
                     ">tmp.json; mv tmp.json \"./$f\"; done; entryfs sync ..",
                     shell->directory);
        assert_file(path, edited(original, "moved"));
        assert_text_equal(roll_call(shell), names);
        mount_stop(mount);
    }
}

static void a_value_that_is_no_id_is_never_overwritten(void **state)
{
    (void)state;
    const struct text original = TEXT("{\"_id\":\"a\",\"t\":\"old\"}\n"
                                      "{\"_id\":{\"$oid\":\"5f1d\"},\"t\":\"old\"}\n"
                                      "{\"_id\":null,\"t\":\"old\"}\n");
    disk_write("store.jsonl", original);
    mount_store("store.jsonl", "mnt", NULL);
    shell_output("set -e; cd mnt/entries; for f in *; do sed s/old/new/ $f >tmp.json; "
                 "mv tmp.json $f; done; entryfs sync ..");
    assert_file("store.jsonl", edited(original, "new"));
}

static void names_stay_when_neighbours_change(void **state)
{
    (void)state;
    const struct shell *const shell = &SHELLS[0];
    const struct text original = store_make(shell);
    disk_write("store.jsonl", original);
    struct mount *const mount = mount_store("store.jsonl", "mnt", NULL);
    shell_output("touch mnt/entries/*");
    const struct text names = roll_call(shell);

    /* The owner reverses the lines, and puts new twins in front. */
    shell_output("{ printf '{\"id\":\"%%s\"}\\n' twin a/b; tac store.jsonl; } >next && "
                 "mv next store.jsonl");
    shell_await("test -e mnt/entries/a%%2Fb~*.json");
    assert_text_equal(roll_call(shell), names);

    shell_output("rm mnt/entries/twin.json");
    mount_stop(mount);
    shell_output("sed -i '1i {\"id\":\"..\"}' store.jsonl");
    mount_start(mount);
    assert_text_equal(roll_call(shell), kept_replace(names, "twin.json:\"n\":0\n", ""));
}

static void an_entry_without_an_id_is_the_same_in_any_key_order(void **state)
{
    (void)state;
    disk_write("store.jsonl", TEXT("{\"a\":[1,2],\"b\":{\"c\":\"é\",\"d\":2}}\n"
                                   "{\"a\":[2,1],\"b\":{\"c\":\"é\",\"d\":2}}\n"
                                   "{\"a\":[1,2],\"b\":{\"d\":\"é\",\"c\":2}}\n"));
    disk_write("sorted.jsonl", TEXT("{\"b\":{\"d\":2,\"c\":\"\\u00e9\"},\"a\":[1,2]}\n"
                                    "{\"b\":{\"d\":2,\"c\":\"\\u00e9\"},\"a\":[2,1]}\n"
                                    "{\"b\":{\"c\":2,\"d\":\"\\u00e9\"},\"a\":[1,2]}\n"));
    mount_store("store.jsonl", "mnt", NULL);
    mount_store("sorted.jsonl", "sorted", NULL);
    assert_text_equal(disk_list("sorted/entries"), disk_list("mnt/entries"));
    assert_lacks(disk_list("mnt/entries"), "~");
    assert_contains(shell_output("entryfs import mnt sorted.jsonl"), "Added 0,");
}

static void a_chosen_key_gives_the_first_entry_its_id(void **state)
{
    (void)state;
    disk_write("store.jsonl", TEXT(""));
    mount_store("store.jsonl", "mnt", "sync,format=jsonl,id=slug");
    disk_write("mnt/entries/first.json", TEXT("{}"));
    assert_text(disk_read("store.jsonl"), "{\"slug\":\"first\"}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(awkward_ids_survive_edits_and_remounts),
        mount_test(a_value_that_is_no_id_is_never_overwritten),
        mount_test(names_stay_when_neighbours_change),
        mount_test(an_entry_without_an_id_is_the_same_in_any_key_order),
        mount_test(a_chosen_key_gives_the_first_entry_its_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
