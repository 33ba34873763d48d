#include "base/clock.h"
#include "format/builtin/chatgpt/citation.h"
#include "format/transcript/transcript.h"
#include "ops/render/transcript.h"
#include "test_format.h"

static struct text rendered(const char *format, size_t index, struct text entry)
{
    struct error error = {0};
    assert_int_equal(json_check(entry, &error), 0);
    struct buffer out = {0};
    transcript_render(type_of(format, index), entry, TEXT("ID"), &out);
    assert_false(out.failed);
    return kept_buffer(&out);
}

#define assert_transcript(format, entry, expected)                                                 \
    assert_json(rendered(format, 0, quoted(entry)), expected)

static void every_sample_reads_as_it_should(void **state)
{
    (void)state;
    static const struct {
        const char *sample, *member;
        size_t index;
        const char *format;
        size_t type;
        const char *expected;
    } cases[] = {
        {"chatgpt.json", NULL, 0, "chatgpt", 0,
         "# Knots for mooring\n\n2025-04-01 10:00 UTC\n\n## user\n\nWhich knot holds best?\n\n"
         "## assistant\n\nA bowline.\n\n*[not shown: 1 other branch]*\n"},
        {"chatgpt.json", NULL, 2, "chatgpt", 0,
         "# ID\n\n2025-06-01 10:00 UTC\n\n## user\n\nhi\n\n## assistant\n\nHello.\n\n*[not shown: "
         "1 other branch]*\n"},
        {"claude.json", NULL, 0, "claude", 0,
         "# Varnish or oil\n\n2026-05-01 10:00 UTC\n\n## human\n\nTeak deck: varnish or oil?\n\n"
         "## assistant\n\nNeither; let it go grey. Voilà.\n"},
        {"claude.json", NULL, 1, "claude", 0, "# ID\n\n2026-05-01 10:00 UTC\n"},
        {"open-webui.json", NULL, 0, "open-webui", 0,
         "# Anchor sizes\n\n2026-03-01 10:00 UTC\n\n## user\n\nWhat anchor for 9 m?\n\n"
         "## assistant\n\nAbout 12 kg.\n"},
        {"entryfs.json", "conversations", 0, "entryfs", 0,
         "# Where to keep the tide tables\n\n2026-11-02 09:15 UTC\n\n## user\n\nOne file or a "
         "database? [context:technical]\n\n## assistant\n\n{state:decisive} One file, until it "
         "hurts.\n"},
        {"entryfs.json", "conversations", 1, "entryfs", 0,
         "# ID\n\n2026-11-03 14:00 UTC\n\nGrüße aus Köln. The gateway certificate expires on "
         "Friday.\n"},
        {"entryfs.json", "checkpoints", 1, "entryfs", 1,
         "# Ruled out DNS\n\n2026-11-03 15:01 UTC\n\nRuled out DNS\n\n- session_id: debug\n"
         "- sequence_number: 1\n\n```json\n{\n  'attempts': 1\n}\n```\n"},
        {"entryfs.json", "notes", 0, "entryfs", 2,
         "# Renew the certificate\n\n2026-11-03 16:00 UTC\n\nEvery 90 days.\n"},
        {"jotter.json", "notes", 0, "jotter", 0,
         "# Order rope\n\n2026-10-01 08:00 UTC\n\n40 m, blue.\n"},
        {"choff.json", "entries", 1, "choff", 0,
         "# {state:blocked}[context:deployment] Stuck on the harbour gateway certificate. Should "
         "we "
         "renew it by ... (2 anchors)\n\n2026-12-25 11:00 "
         "UTC\n\n{state:blocked}[context:deployment]"
         " Stuck on the harbour gateway certificate.\nShould we renew it by hand?\n"},
        {"forge.json", "checkpoints", 1, "forge", 0,
         "# Auto: CodeModified\n\n2026-02-19 10:01 UTC\n\nAuto: CodeModified\n\n"
         "- session_id: 6513270e-269e-4d37-b2a7-4de452e6b438\n- sequence_number: 1\n"
         "- trigger: {'Automatic': 'CodeModified'}\n- working_dir: /srv/harbour\n"},
        {"mcp-memory.jsonl", NULL, 2, "mcp-memory", 0, "# twin\n\nthing\n\n- first\n"},
        {"mcp-memory.jsonl", NULL, 6, "mcp-memory", 1,
         "# Harbour gateway speaks tcp/ip\n\n- type: relation\n- from: Harbour gateway\n"
         "- to: tcp/ip\n- relationType: speaks\n"},
        {"fine-tuning.jsonl", NULL, 0, "jsonl", 0,
         "# ID\n\n## user\n\nPort?\n\n## assistant\n\nLeft.\n"},
        {"lowdb.json", "posts", 1, "json", 0, "# First leak\n\n- id: 2\n"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_json(rendered(cases[i].format, cases[i].type,
                             sample_entry(cases[i].sample, cases[i].member, cases[i].index)),
                    cases[i].expected);
}

static void an_environment_is_never_shown(void **state)
{
    (void)state;
    const struct text checkpoint = sample_entry("forge.json", "checkpoints", 0);
    assert_lacks(rendered("entryfs", 1, checkpoint), "C.UTF-8");
    assert_lacks(rendered("entryfs", 1, with(checkpoint, "message", "5")), "C.UTF-8");
    assert_lacks(rendered("forge", 0, with(checkpoint, "message", "5")), "C.UTF-8");
}

/* What the speakers of a tree say, run together. Each node is 'ID': PARENT and says its id. */
static struct text branch_of(const char *parents, const char *current)
{
    struct buffer entry = {0};
    buffer_printf(&entry, "{\"chat\":{\"history\":{\"currentId\":%s,\"messages\":{\"\":null",
                  quoted(current).data);
    for (struct json_cursor at = json_cursor(quoted(parents)); json_next(&at);)
        buffer_printf(&entry, ",%.*s:{\"role\":\" \",\"content\":%.*s,\"parentId\":%.*s}",
                      (int)at.key.size, at.key.data, (int)at.key.size, at.key.data,
                      (int)at.value.size, at.value.data);
    buffer_add_string(&entry, "}}}}");
    CLEANUP(transcript_release) struct transcript transcript = {0};
    assert_int_equal(transcript_read(&transcript, type_of("open-webui", 0), kept_buffer(&entry),
                                     TRANSCRIPT_SHOWN),
                     0);
    struct buffer said = {0};
    for (size_t i = 0; i < transcript.turn_count; i++)
        buffer_add(&said, turn_opening(&transcript.turns[i]));
    return kept_buffer(&said);
}

static void a_tree_is_read_along_its_current_branch(void **state)
{
    (void)state;
    const char *const tree = "{'c':'a','a':null,'b':'a','e':'d','d':'\\u0062'}";
    assert_text(branch_of(tree, "'c'"), "ac");
    assert_text(branch_of(tree, "'d'"), "abd");
    assert_text(branch_of(tree, "null"), "abde");
    assert_text(branch_of(tree, "'gone'"), "abde");
    assert_text(branch_of("{'a':null,'b':'gone','c':'b'}", "'c'"), "bc");
    assert_text(branch_of("{'a':'c','b':'a','c':'b','d':'c'}", "'d'"), "abcd");
    assert_text(branch_of("{'a':'a'}", "'a'"), "a");
    assert_text(branch_of("{'a':{}}", "'a'"), "a");
    assert_transcript("chatgpt", "{'mapping':{'a':{'parent':'a','message':{'content':'x'}}}}",
                      "# ID\n\n## unknown\n\nx\n");
    assert_transcript(
        "open-webui",
        "{'chat':{'history':{'messages':{}},'messages':[{'role':'u','content':'x'}]}}",
        "# ID\n\n## u\n\nx\n");
}

/* Searching the nodes for each parent would take minutes here. */
static void a_long_branch_takes_linear_time(void **state)
{
    (void)state;
    enum {
        LENGTH = 100000
    };
    struct buffer parents = {0};
    struct buffer expected = {0};
    buffer_add_string(&parents, "{'0':null");
    for (int i = 1; i <= LENGTH; i++)
        buffer_printf(&parents, ",'%d':'%d'", i, i - 1);
    buffer_add_byte(&parents, '}');
    for (int i = 0; i <= LENGTH; i++)
        buffer_printf(&expected, "%d", i);
    const int64_t start = clock_monotonic();
    assert_text_equal(branch_of(kept_buffer(&parents).data, "null"), kept_buffer(&expected));
    assert_true(clock_monotonic() - start < 30 * SECOND);
}

static void attachments_and_tools_are_named(void **state)
{
    (void)state;
    assert_transcript(
        "claude",
        "{'chat_messages':[null,7,{'sender':'human','text':'See','content':[],"
        "'attachments':[{'file_name':'a.txt','extracted_content':''}],'files':[{}]},"
        "{'sender':'assistant','text':'DUMP','content':[{'type':'thinking','thinking':'DUMP'},"
        "{'type':'tool_use','name':'search','input':{'q':'DUMP'}},{'type':'tool_result',"
        "'name':'search','text':'DUMP'},null,[1],{'type':'text','text':'Done'}]}]}",
        "# ID\n\n## human\n\nSee\n\n*[attachment: a.txt]*\n\n*[attachment]*\n\n## assistant\n\n"
        "*[not shown: thinking]*\n\n*[tool call: search]*\n\n*[tool result: search]*\n\nDone\n");
    assert_transcript(
        "chatgpt",
        "{'current_node':'e','mapping':{"
        "'a':{'message':{'author':{'role':'system'},'content':{'parts':['']}}},"
        "'b':{'parent':'a','message':{'author':{'role':'user'},'content':{'parts':['DUMP']},"
        "'metadata':{'is_visually_hidden_from_conversation':true}}},"
        "'c':{'parent':'b','message':{'author':{'role':'user'},'recipient':'all','content':"
        "{'parts':[{'content_type':'image_asset_pointer'},'Plot']}}},"
        "'d':{'parent':'c','message':{'author':{'role':'assistant'},'recipient':'python',"
        "'content':{'content_type':'code','text':'DUMP'}}},"
        "'e':{'parent':'d','message':{'author':{'role':'tool','name':'python'},"
        "'content':{'text':'DUMP'}}}}}",
        "# ID\n\n## user\n\n*[attachment: image_asset_pointer]*\n\nPlot\n\n## assistant\n\n"
        "*[tool call: python]*\n\n## tool\n\n*[tool result: python]*\n");
    assert_transcript("jsonl",
                      "{'messages':[{'role':'assistant','content':null,'tool_calls':"
                      "[{'function':{'name':'tide','arguments':'DUMP'}}]}]}",
                      "# ID\n\n## assistant\n\n*[tool call: tide]*\n");
    assert_transcript("open-webui",
                      "{'chat':{'messages':[{'role':'assistant','content':'<details "
                      "type=\\'tool_calls\\' id=\\'1\\' name=\\'tide\\' result=\\'DUMP\\'>\\n"
                      "<summary>DUMP</summary></details>\\nHigh <details type=\\'tool_calls\\'>"
                      "</details> <details type=\\'tool_calls\\' open'}]}}",
                      "# ID\n\n## assistant\n\n*[tool call: tide]*\nHigh *[tool call]* <details "
                      "type='tool_calls' open\n");
}

static void citation_marks_are_left_out(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a\ue200cite\ue202turn0\ue202turn1\ue201 b", "a b"},
        {"\ue203kept\ue204\ue201\ue202", "kept"},
        {"in \ue200entity\ue202[\"city\",\"Köln\",0]\ue201.", "in Köln."},
        {"in \ue200entity\ue202[\"city\",\"K\ue201.", "in ."},
        {"\ue200never closed \ue200cite\ue201!", "never closed !"},
        {"\ue205\ue1ff\xee\x88", "\ue205\ue1ff\xee\x88"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        markup_show(&CITATION_MARKUP, (struct mark_scan){.rest = text_of(cases[i][0])}, &out);
        assert_text(kept_buffer(&out), cases[i][1]);
    }
    assert_transcript("jotter", "{'body':'\\ue200x\\ue201'}", "# ID\n\n\ue200x\ue201\n");
}

static void any_other_entry_is_shown_member_by_member(void **state)
{
    (void)state;
    assert_transcript("json", "{'conversations':[{'from':'gpt','value':'Hi'}]}",
                      "# ID\n\n## gpt\n\nHi\n");
    assert_transcript("json", "{'name':'N','essay':'a\\nb','n':1e400,'messages':[ 1,\n{'a':null}]}",
                      "# N\n\n- n: 1e400\n- messages: [1, {'a': null}]\n\n## essay\n\na\nb\n");
    const char *const long_word = kept_printf("%0120d", 0);
    assert_transcript("json", kept_printf("{'x':['%s']}", long_word),
                      kept_printf("# ID\n\n## x\n\n```json\n[\n  '%s'\n]\n```\n", long_word));
    assert_transcript("jotter", "{'body':5}", "# ID\n\n- body: 5\n");
    assert_transcript("chatgpt", "'just text'", "# ID\n\njust text\n");
    assert_transcript("claude", "null", "# ID\n\n```json\nnull\n```\n");
}

static void text_cannot_steer_a_terminal(void **state)
{
    (void)state;
    assert_transcript(
        "entryfs",
        "{'title':' a\\n\\t\\u001b[2Jb ','messages':[{'role':'x\\r\\n\\u0007',"
        "'content':'\\n\\n  a\\tb\\r\\nc\\rd\\u0000\\u009b\\u202e\\ud83e\xff\\n'}]}",
        "# a \\x1b[2Jb\n\n## x \\x07\n\n  a\tb\nc\nd\\x00\\u009b\\u202e\\ud83e\\xff\n");
}

static void a_title_is_one_short_line(void **state)
{
    (void)state;
    assert_transcript("jotter", kept_printf("{'title':'%0199dé','body':''}", 0),
                      kept_printf("# %0199d…\n", 0));
    assert_transcript("jotter", "{'title':' ','body':''}", "# ID\n");
    struct buffer out = {0};
    transcript_render(type_of("json", 0), TEXT("{}"), TEXT_NONE, &out);
    assert_text(kept_buffer(&out), "# Untitled\n");
}

static void a_part_stays_inside_its_turn(void **state)
{
    (void)state;
    assert_transcript("jotter", "{'body':'````c\\n```\\nx'}", "# ID\n\n````c\n```\nx\n````\n");
    assert_transcript("jotter", "{'body':'~~~\\nx\\n~~~\\n```y```'}",
                      "# ID\n\n~~~\nx\n~~~\n```y```\n");
    assert_transcript("mcp-memory", "{'observations':['a\\nb','','c']}", "# ID\n\n- a\n  b\n- c\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_sample_reads_as_it_should),
        cmocka_unit_test(an_environment_is_never_shown),
        cmocka_unit_test(a_tree_is_read_along_its_current_branch),
        cmocka_unit_test(a_long_branch_takes_linear_time),
        cmocka_unit_test(attachments_and_tools_are_named),
        cmocka_unit_test(citation_marks_are_left_out),
        cmocka_unit_test(any_other_entry_is_shown_member_by_member),
        cmocka_unit_test(text_cannot_steer_a_terminal),
        cmocka_unit_test(a_title_is_one_short_line),
        cmocka_unit_test(a_part_stays_inside_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
