#include "format/format.h"
#include "test_format.h"

struct choice {
    const char *file;
    const char *name;
    const char *forced;
    const char *remembered;
};

/* The format's name, or the error's message. */
static struct text choose_for(struct text file, struct choice choice)
{
    struct json_cursor values = {.rest = json_root(file)};
    struct sample sample = {.shape = SHAPE_LINES,
                            .file_name = choice.name ? choice.name : "s.json"};
    if (json_next(&values))
        sample.value = values.value;
    if (json_type(sample.value) == JSON_ARRAY) {
        struct json_cursor first = json_cursor(sample.value);
        sample.shape = SHAPE_ARRAY;
        sample.value = json_next(&first) ? first.value : TEXT_NONE;
    } else if (sample.value.data && !json_next(&values)) {
        sample.shape = SHAPE_OBJECT;
        sample.is_one_line = !text_find(sample.value, TEXT("\n"));
    }
    struct error error = {0};
    const struct format *format = NULL;
    const int result = format_choose(&sample, format_find(choice.forced),
                                     format_find(choice.remembered), &format, &error);
    if (result == 0)
        return text_of(format->name);
    assert_null(format);
    assert_int_equal(result, error.code);
    return text_of(kept_printf("%s: %s", strerrorname_np(-result), error.message));
}

#define assert_choice(expected, ...)                                                               \
    assert_text(choose_for(quoted((struct choice){.file = __VA_ARGS__}.file),                      \
                           (struct choice){.file = __VA_ARGS__}),                                  \
                expected)

static struct text reversed(struct text object)
{
    struct buffer out = {0};
    buffer_add_string(&out, "{}");
    for (struct json_cursor at = json_cursor(object); json_next(&at);)
        json_set_first(&out, json_string_inside(at.key), at.value);
    return kept_buffer(&out);
}

static void every_sample_is_recognised(void **state)
{
    (void)state;
    static const char *const samples[][2] = {
        {"entryfs.json", "entryfs"},
        {"choff.json", "choff"},
        {"forge.json", "forge"},
        {"jotter.json", "jotter"},
        {"mcp-memory.jsonl", "mcp-memory"},
        {"chatgpt.json", "chatgpt"},
        {"chatgpt-shards/conversations-000.json", "chatgpt"},
        {"claude.json", "claude"},
        {"open-webui.json", "open-webui"},
        {"librechat.json", "librechat"},
        {"deepseek.json", "deepseek"},
        {"grok.json", "grok"},
        {"gemini-takeout.json", "gemini-takeout"},
        {"lowdb.json", "json"},
        {"fine-tuning.jsonl", "jsonl"},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_text(choose_for(sample_read(samples[i][0]), (struct choice){0}), samples[i][1]);
}

static void key_order_and_layout_make_no_difference(void **state)
{
    (void)state;
    static const char *const objects[] = {"entryfs", "choff", "forge", "jotter"};
    for (size_t i = 0; i < COUNT_OF(objects); i++) {
        const struct text file = json_root(sample_read(kept_printf("%s.json", objects[i])));
        assert_text(choose_for(reversed(file), (struct choice){0}), objects[i]);
        assert_text(choose_for(compact(file), (struct choice){.name = "s.jsonl"}), objects[i]);
    }
    static const char *const arrays[] = {"chatgpt", "claude", "open-webui"};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        const struct text entry = sample_entry(kept_printf("%s.json", arrays[i]), NULL, 0);
        assert_text(
            choose_for(text_of(kept_printf("[%s]", reversed(entry).data)), (struct choice){0}),
            arrays[i]);
    }
    assert_choice("entryfs", "{'\\u0066ormat':'entryf\\u0073','version':1}");
}

static void an_export_that_was_generic_keeps_its_paths(void **state)
{
    (void)state;
    assert_choice("deepseek", "[{'mapping':{},'inserted_at':1}]");
    assert_choice("json", "[{'mapping':{},'inserted_at':1}]", .remembered = "json");
    assert_choice("deepseek", "[{'mapping':{},'inserted_at':1}]", .remembered = "json",
                  .forced = "deepseek");
}

static void a_new_store_is_of_its_format_and_sound(void **state)
{
    (void)state;
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));) {
        assert_ptr_equal(format_find(format->name), format);
        if (format->directory)
            continue;
        struct buffer out = {0};
        format_add_empty_store(format, &out, NOW);
        const struct text file = kept_buffer(&out);
        const bool tells = format->shapes == SHAPE_OBJECT;
        assert_text(choose_for(file, (struct choice){.remembered = tells ? NULL : format->name}),
                    format->name);
        if (tells) {
            assert_text(envelope_problems(format->name, json_root(file)), "");
            assert_text_equal(laid_out(file, &JSON_LAYOUT_INDENTED), json_root(file));
            assert_int_equal(text_ends_with(file, TEXT("\n")),
                             format == format_find("entryfs") || format == format_find("jotter") ||
                                 format == format_find("grok"));
        }
    }
    assert_null(format_find("native"));
    assert_int_equal(cursor, 20);
}

static void a_newer_major_version_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"entryfs", "1", "2", "entryfs version 2 is newer than version 1"},
        {"choff", "'1.9.3'", "'2.0.0'", "choff version 2.0.0 is newer than version 1"},
        {"forge", "'1.1'", "'10.0'", "forge version 10.0 is newer than version 1"},
        {"jotter", "2", "99999999999999999999",
         "jotter version 99999999999999999999 is newer than version 2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct text file = sample_read(kept_printf("%s.json", cases[i][0]));
        const struct text newer = with(file, "version", cases[i][2]);
        const char *const message = kept_printf(
            "EPROTONOSUPPORT: %s, the last that this program knows; upgrade entryfs", cases[i][3]);
        assert_text(choose_for(with(file, "version", cases[i][1]), (struct choice){0}),
                    cases[i][0]);
        assert_text(choose_for(newer, (struct choice){0}), message);
        assert_text(choose_for(newer, (struct choice){.forced = cases[i][0]}), message);
        assert_text(choose_for(newer, (struct choice){.forced = "json"}), "json");
    }
}

static void notes_alone_do_not_make_jotter(void **state)
{
    (void)state;
    assert_choice("json", "{'notes':[{'id':'a','title':'t','body':'','tags':[],'createdAt':''}]}");
    assert_choice("json", "{'version':1,'notes':[{'id':1,'text':'x'}]}");
    assert_choice("json", "{'version':1,'notes':[],'users':[{'id':1}]}");
    assert_choice("json", "{'version':'1','notes':[]}");
    assert_choice("jotter", "{'version':1,'notes':[]}");
    assert_choice("jotter", "{'version':1,'notes':[{'id':'a','title':5}]}");
    assert_choice("jotter",
                  "{'version':1,'x':[],'notes':[{'id':'','title':'','body':'','tags':[],'y':1}]}");
}

static void an_object_on_one_line_may_be_a_line(void **state)
{
    (void)state;
    const char *const chat = "{'messages':[{'role':'user','content':'x'}]}";
    assert_choice("json", chat);
    assert_choice("jsonl", chat, .name = "set.JSONL");
    assert_choice("jsonl", chat, .name = "set.ndjson");
    assert_choice("json", chat, .name = "set.jsonl.json");
    assert_choice("jsonl", chat, .remembered = "jsonl");
    assert_choice("mcp-memory", chat, .remembered = "mcp-memory");
    assert_choice("jsonl", chat, .forced = "jsonl");
    assert_choice("jsonl", "{'prompt':'p','tags':['a']}");
    assert_choice("jsonl", "{'id':1,'tags':[]}");
    assert_choice("json", "{'id':1,'tags':[]}", .remembered = "json");
    assert_choice("json", "{'posts':[]}");
    assert_choice("json", "{\n'messages':[{}]}", .name = "set.jsonl", .remembered = "jsonl");
    assert_choice("mcp-memory", "{'type':'entity','name':'a','entityType':'b','observations':[]}");
    assert_choice("mcp-memory", "{'relationType':'r','from':'a','to':'b','type':'relation'}",
                  .remembered = "jsonl");
    assert_choice("jsonl", "{'type':'entity','name':'a'}");
}

static void memory_decides_only_where_content_cannot(void **state)
{
    (void)state;
    assert_choice("mcp-memory", "", .remembered = "mcp-memory");
    assert_choice("choff", " \n", .remembered = "choff");
    assert_choice("claude", "[]", .remembered = "claude");
    assert_choice("claude", "[{'uuid':'u'}]", .remembered = "claude");
    assert_choice("chatgpt", "[{'mapping':{},'current_node':null}]", .remembered = "claude");
    assert_choice("json", "[]");
    assert_choice("json", "[]", .remembered = "choff");
    assert_choice("json", "{\n'entries':[{'id':1}]}", .remembered = "choff");
    assert_choice("jsonl", "{}\n{}", .remembered = "claude");
    assert_choice("mcp-memory", "{}\n{}", .remembered = "mcp-memory");
}

static void a_forced_format_need_only_fit_the_shape(void **state)
{
    (void)state;
    assert_choice("jotter", "", .forced = "jotter", .remembered = "choff");
    assert_choice("jotter", "{'a':1}", .forced = "jotter");
    assert_choice("claude", "[{'mapping':{},'current_node':null}]", .forced = "claude");
    assert_choice("EBADMSG: the file is one array, but the format choff is one object; name the "
                  "right one with -o format=",
                  "[]", .forced = "choff");
    assert_choice("EBADMSG: the file is one object, but the format jsonl is JSON Lines; name the "
                  "right one with -o format=",
                  "{\n}", .forced = "jsonl");
}

static void a_file_that_shows_nothing_is_refused(void **state)
{
    (void)state;
    assert_choice("EBADMSG: the file is empty, so its format is unknown; name it with "
                  "-o format=NAME",
                  "", .name = "s.jsonl");
    assert_choice("EBADMSG: the file has no array of objects to show as entries; check that it is "
                  "the store",
                  "{\n'name':'package','files':['a']}");
}

static void a_suffix_counts_in_any_case_and_only_at_the_end(void **state)
{
    (void)state;
    assert_int_equal(store_suffix_of("a.jsonl/b.JSON"), SUFFIX_JSON);
    assert_int_equal(store_suffix_of("a.jsonl"), SUFFIX_LINES);
    assert_int_equal(store_suffix_of("a.NDJSON"), SUFFIX_LINES);
    assert_int_equal(store_suffix_of("a.json/b"), SUFFIX_UNKNOWN);
    assert_int_equal(store_suffix_of("a.json.bak"), SUFFIX_UNKNOWN);
    assert_int_equal(store_suffix_of(NULL), SUFFIX_UNKNOWN);
}

static void formats_are_found_and_listed_by_their_descriptors(void **state)
{
    (void)state;
    assert_ptr_equal(format_find_typed(TEXT("native")), format_default());
    assert_null(format_find("native"));
    assert_string_equal(format_names(format_allows_lines, " or ").string, "mcp-memory or jsonl");
    assert_string_equal(format_lock_suffix(NULL), ".lock");
    assert_string_equal(format_lock_suffix(format_find("json")), ".lock");
    assert_string_equal(format_lock_suffix(&(struct format){.lock_suffix = ".pid"}), ".pid");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_is_recognised),
        cmocka_unit_test(key_order_and_layout_make_no_difference),
        cmocka_unit_test(an_export_that_was_generic_keeps_its_paths),
        cmocka_unit_test(a_new_store_is_of_its_format_and_sound),
        cmocka_unit_test(a_newer_major_version_is_refused_by_name),
        cmocka_unit_test(notes_alone_do_not_make_jotter),
        cmocka_unit_test(an_object_on_one_line_may_be_a_line),
        cmocka_unit_test(memory_decides_only_where_content_cannot),
        cmocka_unit_test(a_forced_format_need_only_fit_the_shape),
        cmocka_unit_test(a_file_that_shows_nothing_is_refused),
        cmocka_unit_test(a_suffix_counts_in_any_case_and_only_at_the_end),
        cmocka_unit_test(formats_are_found_and_listed_by_their_descriptors),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
