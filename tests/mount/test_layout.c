/* Whatever the layout of a saved file, the store gets the change in its own. */
#include "support/mount.h"
#include "support/random.h"
#include "json/layout.h"

#include <fcntl.h>
#include <unistd.h>

/* As a Windows editor saves it. The id is to come from the name, n.json. */
static const char SAVED[] = "\xef\xbb\xbf{\r\n\t\"l\": [\r\n\t\t1,\r\n\t\t\"é\"\r\n\t]\r\n}\r\n";

static void an_edit_changes_only_its_own_bytes(void **state)
{
    (void)state;
    static const struct {
        const char *sample, *file, *old, *new, *stored;
    } cases[] = {
        {"chatgpt.json", "conversations/8d*", "Knots for", "Nœuds for", "N\\u0153uds for"},
        {"claude.json", "conversations/7e*", "Varnish or", "Huile à", "Huile \\u00e0"},
        {"open-webui.json", "conversations/8c*", "12 kg", "12 кг", "12 кг"},
        {"mcp-memory.jsonl", "entities/Harbour*", "router", "潮", "潮"},
        {"lowdb.json", "posts/2.json", "leak", "fuite à", "fuite à"},
        {"fine-tuning.jsonl", "entries/*", "Right.", "À droite.", "À droite."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const sample = cases[i].sample;
        sample_copy(sample, sample);
        struct mount *const mount = mount_store(sample, "mnt", NULL);
        shell_output("sed -i '1s/^/\\xef\\xbb\\xbf/; s/  /\\t/g; s/$/\\r/; s/%s/%s/' mnt/%s",
                     cases[i].old, cases[i].new, cases[i].file);
        mount_stop(mount);
        assert_file(sample, kept_replace(sample_read(sample), cases[i].old, cases[i].stored));
    }
}

static void a_new_entry_looks_like_its_neighbours(void **state)
{
    (void)state;
    /* The store is `front` and `back`, and `added` is to come between them. */
    static const struct {
        const char *format, *directory, *front, *added, *back;
    } cases[] = {
        {"chatgpt", "conversations", "[{\"id\": \"\\u00e0\", \"a\": 1}, {\"id\": \"b\"}",
         ", {\"id\": \"n\", \"l\": [1, \"\\u00e9\"]}", "]"},
        {"claude", "conversations", "[{\"uuid\": \"a\"},{\"uuid\": \"b\", \"a\": 1}",
         ",{\"uuid\": \"n\", \"l\": [1, \"é\"]}", "]"},
        {"open-webui", "conversations", "[{\"id\":\"a\"}", ",{\"id\":\"n\",\"l\":[1,\"é\"]}", "]"},
        {"json", "entries", "[\n{\"id\":\"a\"},\n{\"id\":\"b\"}",
         ",\n{\"id\":\"n\",\"l\":[1,\"é\"]}", "\n]\n"},
        {"json", "entries", "[\r\n {\r\n  \"_id\": \"a\"\r\n }",
         ",\r\n {\r\n  \"_id\": \"n\",\r\n  \"l\": [\r\n   1,\r\n   \"é\"\r\n  ]\r\n }", "\r\n]"},
        {"json", "posts", "{\"posts\":[", "{\"l\":[1,\"é\"]}", "],\"tags\":[\"a\"]}"},
        {"jsonl", "entries", "{\"id\":\"a\"}", "\n{\"id\":\"n\",\"l\":[1,\"é\"]}", ""},
        {"jsonl", "entries", "{\"a\":1} \n\n{\"a\":2}", "\n{\"l\":[1,\"é\"]}", "\n"},
        {"jsonl", "entries", "\xef\xbb\xbf{\"a\": 1}\r\n{\"a\": 2}", "\r\n{\"l\": [1, \"é\"]}",
         "\r\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *const path = kept_printf("store%zu.json", i);
        const char *const file = kept_printf("mnt/%s/n.json", cases[i].directory);
        const struct text before = text_of(kept_printf("%s%s", cases[i].front, cases[i].back));
        disk_write(path, before);
        struct mount *const mount =
            mount_store(path, "mnt", kept_printf("sync,format=%s", cases[i].format));
        disk_write(file, text_of(SAVED));
        assert_text(disk_read(path),
                    kept_printf("%s%s%s", cases[i].front, cases[i].added, cases[i].back));
        shell_output("rm %s", file);
        mount_stop(mount);
        assert_file(path, before);
    }
}

static void a_memory_graph_gets_the_lines_that_its_server_would_write(void **state)
{
    (void)state;
    mount_sample("mcp-memory.jsonl", "sync");
    disk_write("mnt/entities/n.json", kept_replace(text_of(SAVED), "\"l\": [\r\n\t\t1,",
                                                   "\"entityType\": \"t\", \"observations\": ["));
    disk_write("mnt/relations/n.json",
               TEXT("{\n  \"from\": \"n\",\n  \"to\": \"n\",\n  \"relationType\": \"is\"\n}\n"));
    const struct text with_entity =
        kept_replace(sample_read("mcp-memory.jsonl"), "{\"type\":\"relation\"",
                     "{\"type\":\"entity\",\"name\":\"n\",\"entityType\":\"t\","
                     "\"observations\":[\"é\"]}\n{\"type\":\"relation\"");
    assert_text(disk_read("store.json"),
                kept_printf("%s\n{\"type\":\"relation\",\"from\":\"n\",\"to\":\"n\","
                            "\"relationType\":\"is\"}",
                            with_entity.data));
}

static void a_collection_stays_one_whatever_its_elements_become(void **state)
{
    (void)state;
    disk_write("store.json", TEXT("{\"items\":[{\"id\":\"a\"},{\"id\":\"b\"}],\"tags\":[]}"));
    struct mount *const mount = mount_store("store.json", "mnt", NULL);
    static const char *const arrays[] = {"[1,\"x\",{\"id\":\"b\"}]", "[null,null,null]"};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        disk_write("store.json", text_of(kept_printf("{\"items\":%s,\"tags\":[1]}", arrays[i])));
        for (int opening = 0; opening < 2; opening++) {
            shell_await("entryfs sync mnt && test ! -e mnt/tags && "
                        "test $(ls mnt/items | wc -l) = 3");
            shell_await(i == 0 ? "test -e mnt/items/b.json" : "test -e mnt/.trash/items/b.json");
            assert_int_equal(disk_exists("mnt/.trash/items/b.json"), i == 1);
            mount_restart(mount);
        }
    }
}

/* Past the kernel's cache: mostly on from the last read, and sometimes from anywhere. */
static void assert_reads_in_any_order(const char *path, struct text expected, struct random *random)
{
    static char bytes[200000];
    for (size_t trial = 0; trial < 8; trial++) {
        const int fd = open(path, O_RDONLY | O_DIRECT | O_CLOEXEC);
        assert_true(fd >= 0);
        for (size_t offset = 0; offset < expected.size;) {
            const size_t wanted = 1 + random_below(random, sizeof bytes);
            const size_t left = expected.size - offset, size = wanted < left ? wanted : left;
            assert_int_equal(pread(fd, bytes, wanted, (off_t)offset), size);
            assert_memory_equal(bytes, expected.data + offset, size);
            offset = random_one_in(random, 8) ? random_below(random, expected.size) : offset + size;
        }
        assert_int_equal(close(fd), 0);
    }
}

static void a_large_entry_reads_the_same_in_any_pieces(void **state)
{
    (void)state;
    struct random random = random_start();
    /* The longest string is more than is rendered in one part. */
    static const int longest[] = {10, 50000, 300000};
    for (size_t i = 0; i < COUNT_OF(longest); i++) {
        struct buffer entry = buffer_of(TEXT("{\"id\":\"a\",\"l\":[")), file = {0};
        for (int k = 0; k < 12000; k++)
            buffer_printf(&entry, "{\"n\":[%d,{}],\"s\":\"\\u00e9\\\"%*s\"},", k,
                          k == 6000 ? longest[i] : k % 40, "");
        buffer_add_string(&entry, "[]]}");
        json_render(&file, buffer_text(&entry), &JSON_LAYOUT_READABLE, 0);
        buffer_add_byte(&file, '\n');
        const struct text expected = kept_buffer(&file);
        const char *const path = kept_printf("store%zu.json", i);
        disk_write(path, text_of(kept_printf("[%s]", kept_buffer(&entry).data)));
        struct mount *const mount =
            mount_store(path, "mnt", i == 1 ? "ro,format=json" : "format=json");
        assert_file("mnt/entries/a.json", expected);
        assert_reads_in_any_order("mnt/entries/a.json", expected, &random);
        mount_stop(mount);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(an_edit_changes_only_its_own_bytes),
        mount_test(a_new_entry_looks_like_its_neighbours),
        mount_test(a_memory_graph_gets_the_lines_that_its_server_would_write),
        mount_test(a_collection_stays_one_whatever_its_elements_become),
        mount_test(a_large_entry_reads_the_same_in_any_pieces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
