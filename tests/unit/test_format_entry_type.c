#include "test_format.h"

static const struct collection {
    const char *sample;
    const char *member;
    const char *format;
    size_t type;
    size_t count;
} COLLECTIONS[] = {
    {"entryfs.json", "conversations", "entryfs", 0, 2},
    {"entryfs.json", "checkpoints", "entryfs", 1, 3},
    {"entryfs.json", "notes", "entryfs", 2, 1},
    {"choff.json", "entries", "choff", 0, 4},
    {"forge.json", "checkpoints", "forge", 0, 4},
    {"jotter.json", "notes", "jotter", 0, 2},
    {"mcp-memory.jsonl", NULL, "mcp-memory", 0, 6},
    {"chatgpt.json", NULL, "chatgpt", 0, 3},
    {"claude.json", NULL, "claude", 0, 2},
    {"open-webui.json", NULL, "open-webui", 0, 1},
    {"librechat.json", NULL, "librechat", 0, 1},
    {"deepseek.json", NULL, "deepseek", 0, 1},
    {"grok.json", "conversations", "grok", 0, 1},
    {"gemini-takeout.json", NULL, "gemini-takeout", 0, 2},
    {"lowdb.json", "posts", "json", 0, 2},
    {"fine-tuning.jsonl", NULL, "jsonl", 0, 3},
};

#define assert_draft(format, index, entry, expected)                                               \
    assert_json(problems(type_of(format, index), quoted(entry), STAGE_DRAFT), expected)
#define assert_stored(format, index, entry, expected)                                              \
    assert_json(problems(type_of(format, index), quoted(entry), STAGE_STORED), expected)
#define assert_completed(format, index, entry, previous, expected)                                 \
    assert_json(completed(type_of(format, index), quoted(entry), quoted(previous)), expected)

static void sample_entries_are_valid_and_need_nothing(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(COLLECTIONS); i++) {
        const struct collection *const from = &COLLECTIONS[i];
        const struct entry_type *const type = type_of(from->format, from->type);
        for (size_t index = 0; index < from->count; index++) {
            const struct text entry = sample_entry(from->sample, from->member, index);
            struct error error = {0};
            assert_int_equal(entry_type_validate(type, entry, STAGE_STORED, &error), 0);
            assert_text_equal(completed(type, entry, TEXT_NONE), entry);
            assert_text_equal(derived(type, entry, TEXT_NONE), entry);
            assert_text_equal(derived(type, entry, entry), entry);
        }
    }
}

/* Completion must make good every gap that validation lets by. */
static void a_draft_that_passes_completes_into_a_valid_entry(void **state)
{
    (void)state;
    size_t passed = 0;
    for (size_t i = 0; i < COUNT_OF(COLLECTIONS); i++) {
        const struct entry_type *const type = type_of(COLLECTIONS[i].format, COLLECTIONS[i].type);
        const struct text entry = sample_entry(COLLECTIONS[i].sample, COLLECTIONS[i].member, 0);
        for (unsigned dropped = 0; dropped < 1U << json_count(entry); dropped++) {
            struct text draft = entry;
            unsigned bit = 1;
            for (struct json_cursor at = json_cursor(entry); json_next(&at); bit <<= 1) {
                const char *const key = kept_printf("%.*s", (int)at.key.size - 2, at.key.data + 1);
                if ((dropped & bit) && !text_equal(text_of(key), text_of(type->fields.id)))
                    draft = with(draft, key, NULL);
            }
            if (text_find(problems(type, draft, STAGE_DRAFT), TEXT("is missing")))
                continue;
            passed++;
            const struct text previous = dropped % 3 == 0 ? entry : TEXT_NONE;
            struct error error = {0};
            if (entry_type_validate(type, derived(type, completed(type, draft, previous), previous),
                                    STAGE_STORED, &error) < 0)
                test_fail("%s: %s", draft.data, error.message);
        }
    }
    assert_true(passed > 500);
}

static void the_stage_decides_what_may_be_missing(void **state)
{
    (void)state;
    assert_draft("jotter", 0, "{'title':'milk'}", "");
    assert_draft("jotter", 0, "{}", "'title' is missing; add it as a string");
    assert_stored("jotter", 0, "{'title':'milk'}",
                  "'id' is missing; add it as a string\n"
                  "'body' is missing; add it as a string\n"
                  "'tags' is missing; add it as an array\n"
                  "'createdAt' is missing; add it as a string");
}

static void a_wrong_type_is_named_with_its_path(void **state)
{
    (void)state;
    assert_draft("jotter", 0, "{'id':7,'title':null,'tags':['a',true],'createdAt':1798193700}",
                 "'id' is a number; make it a string\n"
                 "'title' is null; make it a string\n"
                 "'tags[1]' is true or false; make it a string\n"
                 "'createdAt' is a number; make it a string");
    assert_draft(
        "entryfs", 0, "{'messages':[{'role':'user','content':1},'x',{'content':null}]}",
        "'messages[0].content' is a number; make it a string, an array, an object or null\n"
        "'messages[1]' is a string; make it an object\n"
        "'messages[2].role' is missing; add it as a string");
    assert_draft("jotter", 0, "{'titl\\u0065':[]}", "'title' is an array; make it a string");
    assert_draft("json", 0, "[{}]", "the entry is an array; make it an object, {...}");
}

static void unknown_keys_are_free(void **state)
{
    (void)state;
    assert_draft("jotter", 0, "{'title':'\\ud83e\\u0000','':1,'titles':2,'x':{'title':1e400}}", "");
    assert_stored("jsonl", 0, "{'id':null,'title':4}", "");
}

static void a_native_conversation_needs_content_or_messages(void **state)
{
    (void)state;
    assert_draft("entryfs", 0, "{'content':''}", "");
    assert_draft("entryfs", 0, "{'messages':[]}", "");
    assert_draft("entryfs", 0, "{'title':'t'}",
                 "'content' is missing; add it as a string, or add 'messages'");
}

static void times_and_numbers_have_a_form(void **state)
{
    (void)state;
    assert_draft("entryfs", 1, "{'message':'','timestamp':1798193700250}", "");
    assert_draft("entryfs", 1, "{'message':'','timestamp':'2026-12-25 11:15:00+0100'}", "");
    assert_draft("entryfs", 1, "{'message':'','timestamp':'soon','sequence_number':-1}",
                 "'timestamp' is not a time; write it like '2026-12-25T10:15:00Z'\n"
                 "'sequence_number' is not a whole number; use digits only, from 0 to "
                 "18446744073709551615");
    const char *const vague = "{'title':'','createdAt':'soon'}";
    assert_draft("jotter", 0, vague,
                 "warning: 'createdAt' is not a time; write it like '2026-12-25T10:15:00Z'");
    struct error error = {0};
    assert_int_equal(entry_type_validate(type_of("jotter", 0), quoted(vague), STAGE_DRAFT, &error),
                     0);
}

static void chat_exports_need_only_an_id(void **state)
{
    (void)state;
    assert_stored("chatgpt", 0, "{'conversation_id':'c','title':5,'mapping':[]}", "");
    assert_stored("chatgpt", 0, "{'id':7}", "");
    assert_stored("chatgpt", 0, "{}",
                  "'id' is missing; add it as a string or a number, or add 'conversation_id'");
    assert_draft("claude", 0, "{}", "");
    assert_stored("claude", 0, "{'id':'x'}", "'uuid' is missing; add it as a string or a number");
    assert_draft("open-webui", 0, "{'id':[]}", "'id' is an array; make it a string or a number");
}

static void validation_gives_the_earliest_problem_and_its_place(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t line, column;
        const char *message;
    } cases[] = {
        {"\xef\xbb\xbf{\r\n  'title': 'é', 'tags': [1],\r\n  'title': 2\r\n}", 2, 26,
         "'tags[0]' is a number; make it a string"},
        {"\n {'body': 1}", 2, 2, "'title' is missing; add it as a string"},
        {"{'title':'a','title':'b'}", 1, 14, "duplicate key 'title'; keep only one of them"},
        {"{'title':'caf\xe9'}", 1, 14, "invalid UTF-8 (byte 0xe9); save the text as UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        assert_int_equal(
            entry_type_validate(type_of("jotter", 0), quoted(cases[i].text), STAGE_DRAFT, &error),
            -EBADMSG);
        assert_json(text_of(error.message), cases[i].message);
        assert_int_equal(error.line, cases[i].line);
        assert_int_equal(error.column, cases[i].column);
    }
    struct error error = {0};
    assert_int_equal(entry_type_validate(type_of("json", 0), TEXT(""), STAGE_DRAFT, &error),
                     -EBADMSG);
}

static void completion_keeps_the_layout(void **state)
{
    (void)state;
    assert_completed(
        "jotter", 0, "{'title':'milk'}\n", NULL,
        "{'title':'milk','body':'','tags':[],'createdAt':'2026-12-25T10:15:00.250Z'}\n");
    assert_completed("entryfs", 2, "\xef\xbb\xbf{\r\n\t'title' : 'milk'\r\n}\r\n",
                     "{'body':'b','tags':['x'],'createdAt':1}",
                     "\xef\xbb\xbf{\r\n\t'title' : 'milk',\r\n\t'body' : 'b',\r\n"
                     "\t'tags' : [\r\n\t\t'x'\r\n\t],\r\n\t'createdAt' : 1\r\n}\r\n");
}

static void completion_inherits_only_required_and_valid_fields(void **state)
{
    (void)state;
    assert_completed("jotter", 0, "{'body':'new'}",
                     "{'id':'a','title':'t','body':'old','tags':[1],'createdAt':'then','x':1}",
                     "{'body':'new','tags':[],'createdAt':'then'}");
    assert_completed("jotter", 0, "[1]", NULL, "[1]");
}

static void a_checkpoint_is_numbered_in_its_session(void **state)
{
    (void)state;
    assert_completed("entryfs", 1, "{'timestamp':1}", NULL,
                     "{'timestamp':1,'session_id':'default','sequence_number':9}");
    assert_completed("entryfs", 1, "{'timestamp':1,'session_id':'a'}", NULL,
                     "{'timestamp':1,'session_id':'a','sequence_number':3}");
    assert_completed("entryfs", 1, "{'timestamp':1}", "{'session_id':'b','sequence_number':41}",
                     "{'timestamp':1,'session_id':'b','sequence_number':41}");
}

static void a_memory_line_gets_its_type_from_its_directory(void **state)
{
    (void)state;
    assert_completed("mcp-memory", 0, "{'entityType':'t'}", NULL,
                     "{'type':'entity','entityType':'t','observations':[]}");
    assert_completed("mcp-memory", 1, "{'from':'a'}", "{'type':'entity'}",
                     "{'type':'relation','from':'a'}");
    assert_draft("mcp-memory", 0, "{'type':'relation','entityType':'t'}",
                 "'type' is not 'entity'; make it that, or save a relation in relations/");
    assert_draft("mcp-memory", 1, "{'type':1,'from':'a','to':'b'}",
                 "'type' is not 'relation'; make it that, or save an entity in entities/\n"
                 "'relationType' is missing; add it as a string");
    assert_stored("mcp-memory", 0, "{'name':'','entityType':'','observations':[]}",
                  "'type' is missing; add it as 'entity'");
}

static bool has_gateway(void *context, const struct entry_type *type, struct text id)
{
    (void)context;
    return type == type_of("mcp-memory", 0) && json_string_is(id, TEXT("Harbour gateway"));
}

static void a_relation_is_named_from_its_ends_and_checked_against_them(void **state)
{
    (void)state;
    const struct entry_type *const type = type_of("mcp-memory", 1);
    const struct text relation = sample_entry("mcp-memory.jsonl", NULL, 6);
    struct buffer out = {0};
    type->label(relation, &out);
    assert_text(kept_buffer(&out), "Harbour gateway speaks tcp/ip");
    entry_type_inspect_links(type, relation, &(struct id_lookup){has_gateway, NULL},
                             &(struct reporter){problem_collect, &out, true});
    assert_json(kept_buffer(&out),
                "warning: 'to' names the missing entity 'tcp/ip'; add it, or remove the relation");
}

static void envelopes_are_inspected(void **state)
{
    (void)state;
    assert_json(envelope_problems("entryfs", quoted("{'format':'entryfs','notes':{}}")),
                "'notes' is an object; make it an array\n"
                "'version' is missing; add it as a whole number");
    assert_json(envelope_problems("jotter", quoted("{'version':1}")),
                "'notes' is missing; add it as an array");
}

static void fields_are_found_under_their_usual_keys(void **state)
{
    (void)state;
    const struct entry_type *const type = type_of("jsonl", 0);
    const struct text entry = quoted("{'title':'','name':7,'subject':'s','tags':'x','keywords':[1],"
                                     "'timestamp':'?','date':'1970-01-02','updatedAt':5}");
    int64_t moment = 0;
    assert_json(entry_type_title(type, entry), "'s'");
    assert_json(entry_type_tags(type, entry), "[1]");
    assert_true(entry_type_time(type, entry, &moment));
    assert_int_equal(moment, DAY);
    assert_true(entry_type_updated(type, entry, &moment));
    assert_int_equal(moment, 5 * SECOND);
    assert_true(entry_type_updated(type, with(entry, "updatedAt", NULL), &moment));
    assert_int_equal(moment, DAY);
    assert_false(entry_type_updated(type, TEXT("{}"), &moment));
    assert_null(entry_type_title(type, TEXT("{}")).data);

    assert_true(
        entry_type_updated(type_of("chatgpt", 0), sample_entry("chatgpt.json", NULL, 1), &moment));
    assert_int_equal(moment, 1746093660 * SECOND + 750 * MILLISECOND);
    assert_json(entry_type_tags(type_of("open-webui", 0), sample_entry("open-webui.json", NULL, 0)),
                "['boat']");
}

static void every_type_has_an_example_that_passes(void **state)
{
    (void)state;
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));) {
        for (const struct entry_type *type = format->types;
             type < format->types + format->type_count; type++) {
            assert_non_null(type->example.text);
            struct error error = {0};
            if (entry_type_validate(type, quoted(type->example.text), STAGE_DRAFT, &error) < 0)
                fail_msg("%s: %s", format->name, error.message);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sample_entries_are_valid_and_need_nothing),
        cmocka_unit_test(a_draft_that_passes_completes_into_a_valid_entry),
        cmocka_unit_test(every_type_has_an_example_that_passes),
        cmocka_unit_test(the_stage_decides_what_may_be_missing),
        cmocka_unit_test(a_wrong_type_is_named_with_its_path),
        cmocka_unit_test(unknown_keys_are_free),
        cmocka_unit_test(a_native_conversation_needs_content_or_messages),
        cmocka_unit_test(times_and_numbers_have_a_form),
        cmocka_unit_test(chat_exports_need_only_an_id),
        cmocka_unit_test(validation_gives_the_earliest_problem_and_its_place),
        cmocka_unit_test(completion_keeps_the_layout),
        cmocka_unit_test(completion_inherits_only_required_and_valid_fields),
        cmocka_unit_test(a_checkpoint_is_numbered_in_its_session),
        cmocka_unit_test(a_memory_line_gets_its_type_from_its_directory),
        cmocka_unit_test(a_relation_is_named_from_its_ends_and_checked_against_them),
        cmocka_unit_test(envelopes_are_inspected),
        cmocka_unit_test(fields_are_found_under_their_usual_keys),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
