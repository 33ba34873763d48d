#include "base/clock.h"
#include "format/builtin/chatgpt/citation.h"
#include "format/transcript/html.h"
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
        {"librechat.json", NULL, 0, "librechat", 0,
         "# Owls\n\n2026-07-01 10:00 UTC\n\n## user\n\nDo owls migrate?\n\n## assistant\n\n"
         "*[not shown: think]*\n\nSome do.\n"},
        {"deepseek.json", NULL, 0, "deepseek", 0,
         "# Caulking seams\n\n2026-02-01 01:00 UTC\n\n## user\n\n*[attachment: seam.png]*\n\n"
         "Cotton or oakum?\n\n## assistant\n\n*[not shown: thinking]*\n\n"
         "Cotton, for a seam so narrow. 棉线即可。\n\n*[not shown: 1 other branch]*\n"},
        {"grok.json", "conversations", 0, "grok", 0,
         "# Reefing\n\n2026-01-05 10:00 UTC\n\n## human\n\nWhen do I reef?\n\n"
         "*[attachment: 9e4b71c0-08ad-4c53-a6f2-3d57b1e8c490]*\n\n## assistant\n\n"
         "*[not shown: thinking]*\n\nWhen you first think of it.\n"},
        {"gemini-takeout.json", NULL, 0, "gemini-takeout", 0,
         "# Prompted What is a neap tide?\n\n2026-03-02 09:15 UTC\n\n## user\n\n"
         "What is a neap tide?\n\n*[attachment: chart-1c.png]*\n\n## assistant\n\n"
         "A **small** one, when sun & moon pull apart.\n\n- twice a month\n"
         "- see [the tables](https://example.org/tides?a=1&b=2)\n"},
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
        {"\ue200product_entity\ue202[\"p\",\"Shears\"]\ue201", "Shears"},
        {"\ue200url\ue202a [b]\ue202https://example.org/x (y)\ue201",
         "[a \\[b\\]](https://example.org/x%20%28y%29)"},
        {"\ue200url\ue202here\ue202javascript:x\ue201", "here"},
        {"\ue200navlist\ue202News\ue201", "*[not shown: navlist]*"},
        {"a【3†source】 【注意】", "a 【注意】"},
        {"\ue205\ue1ff\xee\x88", "\ue205\ue1ff\xee\x88"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        markup_show(&CITATION_MARKUP, (struct mark_scan){.rest = text_of(cases[i][0])}, &out);
        assert_text(kept_buffer(&out), cases[i][1]);
    }
    assert_transcript("jotter", "{'body':'\\ue200x\\ue201'}", "# ID\n\n\ue200x\ue201\n");
}

static void a_citation_links_to_its_source(void **state)
{
    (void)state;
    assert_transcript(
        "chatgpt",
        "{'mapping':{'a':{'message':{'author':{'role':'assistant'},'content':{'parts':"
        "['A \\ue200cite\\ue202t0\\ue201 B【1†L2】']},'metadata':{'content_references':["
        "{'matched_text':'\\ue200cite\\ue202t0\\ue201','alt':'([x](https://x.example))'},"
        "{'matched_text':'【1†L2】','title':'y','url':'https://y.example'}]}}}}}",
        "# ID\n\n## assistant\n\nA ([x](https://x.example)) B ([y](https://y.example))\n");
}

static void html_reads_as_markdown(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"<h2>T</h2>\n<p>a<br>\nb</p>c", "## T\n\na\nb\n\nc"},
        {"<ol><li><p>a</p><ul><li>b</li></ul></li><li>c</li></ol>", "1. a\n    - b\n2. c"},
        {"<pre><code class=\"c\">  a &lt; <b>b</b>\n</code></pre><p><code>x</code></p>",
         "```\n  a < b\n```\n\n`x`"},
        {"<table><tr><th>a</th>\n<th>b</th></tr><tr><td>1</td><td>2</td></tr></table>",
         "| a | b |\n|---|---|\n| 1 | 2 |"},
        {"1 < 2 & <3 &#233;&#x1F30A;&#0;&#xd800;&x; <blink>y</blink> <a",
         "1 < 2 & <3 é🌊&#0;&#xd800;&x; y <a"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer out = {0};
        markup_show(&HTML_MARKUP, (struct mark_scan){.rest = text_of(cases[i][0])}, &out);
        assert_text(kept_buffer(&out), cases[i][1]);
    }
}

static void documents_and_answers_are_shown_wherever_they_are(void **state)
{
    (void)state;
    assert_transcript(
        "claude",
        "{'chat_messages':[{'sender':'human','text':'','attachments':[{'file_name':'',"
        "'extracted_content':'a\\n\\n## b'}]},{'sender':'assistant','content':[{'type':"
        "'tool_use','name':'artifacts','input':{'title':'Plan','content':'c'}}]}]}",
        "# ID\n\n## human\n\n*[document]*\n\n> a\n>\n> ## b\n\n## assistant\n\n"
        "*[document: Plan]*\n\n> c\n");
    assert_transcript("chatgpt",
                      "{'mapping':{'a':{'message':{'author':{'role':'assistant'},'recipient':"
                      "'canmore.create_textdoc','content':{'text':"
                      "'{\\'name\\':\\'Log\\',\\'content\\':\\'c\\'}'}}}}}",
                      "# ID\n\n## assistant\n\n*[document: Log]*\n\n> c\n");
    assert_transcript("open-webui",
                      "{'chat':{'messages':[{'role':'assistant','content':'','output':[{'type':"
                      "'function_call','name':'tide'},{'type':'message','content':[{'type':"
                      "'output_text','text':'At four.'}]}]}]}}",
                      "# ID\n\n## assistant\n\n*[tool call: tide]*\n\nAt four.\n");
    assert_transcript("jotter", "{'body':'','content':'a\\nb','due':'May'}",
                      "# ID\n\n*[document: content]*\n\n> a\n> b\n\n- due: May\n");
    assert_contains(rendered("entryfs", 1, quoted("{'message':'m','why':'w'}")), "- why: w\n");
    assert_transcript("jsonl", "{'system':'Be brief','messages':[{'role':'user','content':'x'}]}",
                      "# ID\n\n- system: Be brief\n\n## user\n\nx\n");
}

/* Each message is 'ID': PARENT, and says its id. */
static struct text claude_chat(const char *parents)
{
    struct buffer list = {0};
    for (struct json_cursor at = json_cursor(quoted(parents)); json_next(&at);) {
        list_next(&list);
        buffer_printf(&list,
                      "{\"uuid\":%.*s,\"sender\":\" \",\"text\":%.*s,\"parent_message_uuid\":%.*s}",
                      (int)at.key.size, at.key.data, (int)at.key.size, at.key.data,
                      (int)at.value.size, at.value.data);
    }
    list_close(&list);
    return text_of(kept_printf("{\"uuid\":\"c\",\"chat_messages\":%s}", kept_buffer(&list).data));
}

static void a_list_with_parents_is_a_tree(void **state)
{
    (void)state;
    const struct text tree = claude_chat("{'a':null,'b':'a','c':'a','d':'c'}");
    assert_json(rendered("claude", 0, tree),
                "# ID\n\na\n\nc\n\n*[not shown: 1 other branch]*\n\nd\n");
    assert_json(rendered("claude", 0, with(tree, "current_leaf_message_uuid", "'b'")),
                "# ID\n\na\n\nb\n\n*[not shown: 1 other branch]*\n");
    assert_json(rendered("claude", 0, claude_chat("{'a':null,'b':null}")), "# ID\n\na\n\nb\n");
    assert_text(problems(type_of("claude", 0), tree, STAGE_STORED), "");

    const struct text cut = claude_chat("{'a':null,'c':'b','d':'c'}");
    assert_json(rendered("claude", 0, cut), "# ID\n\na\n\nc\n\nd\n");
    assert_json(problems(type_of("claude", 0), cut, STAGE_STORED),
                "warning: the branch is broken, since 'parent_message_uuid' names the missing "
                "message 'b'; name the message that this one follows");
    assert_contains(problems(type_of("claude", 0), claude_chat("{'a':'b','b':'a'}"), STAGE_STORED),
                    "follows one that follows it");
    assert_contains(problems(type_of("claude", 0), with(tree, "tags", "'x'"), STAGE_STORED),
                    "warning: \"tags\" is a string");
}

static void the_full_transcript_has_the_rest(void **state)
{
    (void)state;
    struct buffer out = {0};
    transcript_render_full(
        type_of("claude", 0),
        quoted(
            "{'summary':'S','chat_messages':[{'uuid':'a','sender':'human','text':'Q'},"
            "{'uuid':'b','parent_message_uuid':'a','sender':'assistant','text':'Old'},"
            "{'uuid':'c','parent_message_uuid':'a','sender':'assistant','content':["
            "{'type':'thinking','thinking':'Hm'},{'type':'tool_use','name':'t','input':{'text':1}},"
            "{'type':'tool_result','content':[{'type':'text','text':'R'}]},"
            "{'type':'odd','x':'X'}]}]}"),
        TEXT("ID"), &out);
    assert_json(
        kept_buffer(&out),
        "# ID\n\n## human\n\nQ\n\n## assistant\n\n*[thinking]*\n\n> Hm\n\n*[tool call: t]*\n\n"
        "```json\n{\n  'text': 1\n}\n```\n\n*[tool result]*\n\n> R\n\n*[odd]*\n\n"
        "```json\n{\n  'type': 'odd',\n  'x': 'X'\n}\n```\n\n"
        "# Another branch, after human: Q\n\n## assistant\n\nOld\n\n"
        "## other fields\n\n- summary: S\n- type: tool_use\n- type: tool_result\n");
    transcript_render_full(type_of("forge", 0), sample_entry("forge.json", "checkpoints", 0),
                           TEXT_NONE, &out);
    assert_lacks(kept_buffer(&out), "C.UTF-8");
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
        cmocka_unit_test(a_citation_links_to_its_source),
        cmocka_unit_test(html_reads_as_markdown),
        cmocka_unit_test(documents_and_answers_are_shown_wherever_they_are),
        cmocka_unit_test(a_list_with_parents_is_a_tree),
        cmocka_unit_test(the_full_transcript_has_the_rest),
        cmocka_unit_test(any_other_entry_is_shown_member_by_member),
        cmocka_unit_test(text_cannot_steer_a_terminal),
        cmocka_unit_test(a_title_is_one_short_line),
        cmocka_unit_test(a_part_stays_inside_its_turn),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
