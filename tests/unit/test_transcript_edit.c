#include "format/builtin/chatgpt/citation.h"
#include "format/facet.h"
#include "format/text_fields.h"
#include "format/transcript/edit.h"
#include "format/transcript/html.h"
#include "ops/render/transcript.h"
#include "support/random.h"
#include "test_format.h"

#include <stdlib.h>

enum {
    EDITS_MAX = 256
};

struct subject {
    const char *format;
    size_t type;
    const char *sample, *member; /* the sample's first entry, or else */
    const char *entry;           /* this one, or else a new one */
};

static const char CLAUDE_TREE[] =
    "{'uuid':'c','name':'N','chat_messages':["
    "{'uuid':'a','sender':'human','text':'<1>','content':[{'type':'text','text':'<1>'}],"
    "'parent_message_uuid':'00000000-0000-4000-8000-000000000000'},"
    "{'uuid':'b','sender':'assistant','text':'Old','parent_message_uuid':'a'},"
    "{'uuid':'c','sender':'assistant','text':'<2>\\n\\nA tool ran.\\n\\n<3>','content':[{'type':"
    "'text','text':'<2>'},{'type':'tool_use','name':'t'},{'type':'text','text':'<3>'}],"
    "'parent_message_uuid':'a'},"
    "{'uuid':'d','sender':'human','text':'Other','parent_message_uuid':'b'},"
    "{'uuid':'e','sender':'human','text':'<4>','parent_message_uuid':'c'}]}";

#define WEBUI_QUESTION                                                                             \
    "{'id':'a','parentId':null,'childrenIds':['c','b'],'role':'user','content':'<1>'}"
#define WEBUI_ANSWER                                                                               \
    "{'id':'c','parentId':'a','childrenIds':[],'role':'assistant','content':'<2>','output':"       \
    "[{'type':'message','content':[{'type':'output_text','text':'<2>'}]}]}"

static const char WEBUI_TWICE[] =
    "{'id':'w','title':'T','chat':{'title':'T','history':{'currentId':'c','messages':{"
    "'a':" WEBUI_QUESTION ",'b':{'id':'b','parentId':'a','childrenIds':[],'role':'assistant',"
    "'content':'Old'},'c':" WEBUI_ANSWER "}},'messages':[" WEBUI_QUESTION "," WEBUI_ANSWER "]},"
    "'meta':{'tags':['x']},'tags':['y']}";

static const struct subject SUBJECTS[] = {
    {"chatgpt", .sample = "chatgpt.json"},
    {"claude", .sample = "claude.json"},
    {"claude", .entry = CLAUDE_TREE},
    {"open-webui", .sample = "open-webui.json"},
    {"open-webui", .entry = WEBUI_TWICE},
    {"librechat", .sample = "librechat.json"},
    {"deepseek", .sample = "deepseek.json"},
    {"grok", 0, "grok.json", "conversations", NULL},
    {"gemini-takeout", .sample = "gemini-takeout.json"},
    {"entryfs", 0, "entryfs.json", "conversations", NULL},
    {"entryfs", 1, "entryfs.json", "checkpoints", NULL},
    {"entryfs", 2, "entryfs.json", "notes", NULL},
    {"jotter", 0, "jotter.json", "notes", NULL},
    {"choff", 0, "choff.json", "entries", NULL},
    {"forge", 0, "forge.json", "checkpoints", NULL},
    {"jsonl", .sample = "fine-tuning.jsonl"},
    {"json", .entry = "{'conversations':[{'from':'human','value':'<1>'}]}"},
    {.format = "chatgpt"},
    {.format = "claude"},
    {.format = "open-webui"},
    {.format = "librechat"},
    {.format = "deepseek"},
    {.format = "grok"},
    {.format = "entryfs"},
    {.format = "entryfs", .type = 1},
    {.format = "entryfs", .type = 2},
    {.format = "jotter"},
    {.format = "choff"},
    {.format = "forge"},
    {.format = "jsonl"},
};

/* A new entry gets what a save would give it. */
static struct text subject_entry(const struct subject *subject)
{
    if (subject->sample)
        return sample_entry(subject->sample, subject->member, 0);
    if (subject->entry)
        return quoted(subject->entry);
    const struct entry_type *const type = type_of(subject->format, subject->type);
    struct buffer entry = {0};
    assert_int_equal(transcript_create(type, TEXT("New"), NOW, &entry, &(struct error){0}), 0);
    if (type->fields.id)
        entry_type_set_id(
            type, &entry, type->fields.id,
            quoted(type->make_id ? "'6513270e-269e-4d37-b2a7-4de452e6b438'" : "'6513270e'"));
    const struct text made = completed(type, kept_buffer(&entry), TEXT_NONE);
    assert_json(entry_type_title(type, made), "'New'");
    return made;
}

static struct transcript *read_into(struct transcript *transcript, const struct entry_type *type,
                                    struct text entry)
{
    assert_int_equal(transcript_read(transcript, type, entry, TRANSCRIPT_SHOWN), 0);
    return transcript;
}

/* The edited entry, or "N: REASON". */
static struct text edited(const struct transcript *transcript, const struct edit *edits,
                          size_t count)
{
    struct buffer out = {0};
    struct error error = {0};
    size_t refused = SIZE_MAX;
    if (transcript_edit(transcript, edits, count, NOW, &out, &refused, &error) < 0) {
        assert_int_equal(error.code, ERROR_INVALID);
        assert_true(refused < count && error.hint > 0);
        buffer_printf(&out, "%zu: %s", refused, error.message);
    }
    return kept_buffer(&out);
}

/* Makes one edit, of the turn with this index and its first text. */
static struct text edited_once(const char *format, struct text entry, enum edit_type type,
                               size_t turn, const char *text)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    read_into(&transcript, type_of(format, 0), entry);
    struct edit edit = {type, &transcript.turns[turn], .text = text_of(text), .role = TEXT("user")};
    for (size_t i = edit.turn->part_count; i-- > 0;)
        if (edit.turn->parts[i].type == PART_TEXT)
            edit.part = &edit.turn->parts[i];
    return edited(&transcript, &edit, 1);
}

static struct text replaced(struct text text, const char *old, const char *new)
{
    struct buffer out = {0};
    for (const char *at; (at = text_find(text, quoted(old)));) {
        buffer_add(&out, text_between(text.data, at));
        buffer_add(&out, quoted(new));
        text = text_between(at + strlen(old), text_end(text));
    }
    buffer_add(&out, text);
    return kept_buffer(&out);
}

static void a_text_changes_with_its_copies_and_nothing_else(void **state)
{
    (void)state;
    const struct text claude = quoted(CLAUDE_TREE), webui = quoted(WEBUI_TWICE);
    assert_text_equal(edited_once("claude", claude, EDIT_TEXT, 1, "new"),
                      replaced(claude, "<2>", "new"));
    assert_text_equal(edited_once("open-webui", webui, EDIT_TEXT, 1, "new"),
                      replaced(webui, "<2>", "new"));
    assert_text_equal(edited_once("open-webui", webui, EDIT_TITLE, 0, "U"),
                      replaced(webui, "'T'", "'U'"));
    assert_json(edited_once("jsonl",
                            quoted("{'messages':[{'role':'u','content':'a','text':'bat'}]}"),
                            EDIT_TEXT, 0, "i"),
                "{'messages':[{'role':'u','content':'i','text':'bat'}]}");
}

static void marks_outlast_an_edit_around_them(void **state)
{
    (void)state;
    const struct text chat = quoted(
        "{'mapping':{'a':{'message':{'author':{'role':'user'},'content':{'parts':['One. The "
        "first claim is here.\\ue200cite\\ue202t0\\ue201 Go to \\ue200entity\\ue202[0,\\'Ayr\\']"
        "\\ue201 now. End']}}}}}");
    assert_text_equal(edited_once("chatgpt", chat, EDIT_TEXT, 0,
                                  "Two. The first claim is here. Go to Ayr now. Fin"),
                      replaced(replaced(chat, "One", "Two"), "End", "Fin"));
    assert_text_equal(edited_once("chatgpt", chat, EDIT_TEXT, 0,
                                  "One. The first claim is here. Go to Oban now. End"),
                      replaced(chat, "\\ue200entity\\ue202[0,\\'Ayr\\']\\ue201", "Oban"));
    const struct text html = sample_entry("gemini-takeout.json", NULL, 0);
    assert_text_equal(
        edited_once("gemini-takeout", html, EDIT_TEXT, 1,
                    "A **<tiny>** one, when sun & moon pull apart.\n\n- twice a year\n"
                    "- see [the tables](https://example.org/tides?a=1&b=2)"),
        replaced(replaced(html, "small", "&lt;tiny>"), "month", "year"));
}

static void a_removal_relinks_the_neighbours(void **state)
{
    (void)state;
    const struct text chat = quoted(
        "{'mapping':{'r':{'parent':null,'children':['a']},'a':{'message':{'content':'A'},'parent':"
        "'r','children':['b','c']},'b':{'parent':'a','children':[]},'c':{'message':{'content':'C'},"
        "'parent':'a','children':[]}},'current_node':'c'}");
    assert_json(
        edited_once("chatgpt", chat, EDIT_REMOVE, 0, NULL),
        "{'mapping':{'r':{'parent':null,'children':['b','c']},'b':{'parent':'r','children':"
        "[]},'c':{'message':{'content':'C'},'parent':'r','children':[]}},'current_node':'c'}");
    assert_json(
        edited_once("chatgpt", chat, EDIT_REMOVE, 1, NULL),
        "{'mapping':{'r':{'parent':null,'children':['a']},'a':{'message':{'content':'A'},"
        "'parent':'r','children':['b']},'b':{'parent':'a','children':[]}},'current_node':'a'}");
}

static void an_edit_that_cannot_be_made_says_why(void **state)
{
    (void)state;
    const struct text activity = sample_entry("gemini-takeout.json", NULL, 0);
    assert_contains(edited_once("gemini-takeout", activity, EDIT_TITLE, 0, "x"), "prompt itself");
    assert_contains(edited_once("gemini-takeout", activity, EDIT_REMOVE, 0, NULL), "no turns that");
    assert_contains(
        edited_once("deepseek", sample_entry("deepseek.json", NULL, 0), EDIT_REMOVE, 1, NULL),
        "another branch would be shown");
    assert_contains(edited_once("claude", quoted(CLAUDE_TREE), EDIT_BODY, 0, "x"), "no place");
    assert_contains(edited_once("jsonl", quoted("{'messages':[{'role':'tool','content':'x'}]}"),
                                EDIT_TEXT, 0, "y"),
                    "no place for a text");
    assert_contains(edited_once("json", quoted("{'title':5}"), EDIT_TITLE, 0, "x"),
                    "cannot be set");
    assert_contains(edited_once("librechat",
                                quoted("{'messagesTree':[{'messageId':1,'text':'a','children':"
                                       "[{'messageId':2,'parentMessageId':1,'text':'b'}]}]}"),
                                EDIT_REMOVE, 1, NULL),
                    "nested");
    CLEANUP(transcript_release) struct transcript transcript = {0};
    const struct edit edits[] = {{EDIT_TITLE, .text = TEXT("x")},
                                 {EDIT_INSERT, .text = TEXT("x"), .role = TEXT("Notes")}};
    assert_json(edited(read_into(&transcript, type_of("claude", 0), quoted(CLAUDE_TREE)), edits, 2),
                "1: this chat can have no message from 'Notes'; use 'human' or 'assistant'");
}

static void anchors_are_short_unique_and_lasting(void **state)
{
    (void)state;
    const struct text chat = quoted("{'messages':[{'id':'7f15a','role':'u','content':'a'},{'id':'"
                                    "7f15b','role':'u','content':'b'},"
                                    "{'role':'u','content':'c'},{'role':'u','content':'c'},{'id':'-"
                                    "->','role':'u','content':''}]}");
    CLEANUP(transcript_release) struct transcript before = {0}, after = {0};
    read_into(&before, type_of("json", 0), chat);
    read_into(&after, type_of("json", 0), edited_once("json", chat, EDIT_REMOVE, 0, NULL));
    assert_string_equal(before.turns[0].anchor, "7f15");
    for (size_t i = 0; i < before.turn_count; i++) {
        const struct text anchor = text_of(before.turns[i].anchor);
        assert_int_equal(strspn(anchor.data, "0123456789abcdefn"), anchor.size);
        assert_ptr_equal(transcript_find(&before, anchor), &before.turns[i]);
        if (i > 0)
            assert_ptr_equal(transcript_find(&after, anchor), &after.turns[i - 1]);
    }
}

/* ---- Random edits ---- */

/* Each has a <NUMBER> of its own, by which a copy that was left behind is found. */
static struct text awkward_text(struct random *random)
{
    static const char *const pieces[] = {"\n",  "\r\n",  "---", "## user <!-- 7f15 -->",
                                         "```", "\"",    "\\",  " ",
                                         "é🌊",  "&amp;", "\t",  "\x1b",
                                         "<b>", "$t",    "'",   "a longer run of words"};
    static unsigned serial = 100;
    struct buffer text = {0};
    for (size_t i = random_below(random, 4); i > 0; i--)
        buffer_add_string(&text, RANDOM_PICK(random, pieces));
    buffer_printf(&text, "<%u>", serial++);
    for (size_t i = random_below(random, 4); i > 0; i--)
        buffer_add_string(&text, RANDOM_PICK(random, pieces));
    return kept_buffer(&text);
}

struct plan {
    struct edit edits[EDITS_MAX];
    size_t count;
    struct buffer expected; /* as outline_of gives it */
    struct text gone[EDITS_MAX];
    size_t gone_count;
};

static void outline_turn(struct buffer *out, struct text role)
{
    const bool is_user = text_equal(role, TEXT("user")) || text_equal(role, TEXT("human"));
    buffer_add_string(out, role.size == 0 ? "" : is_user ? "\1U" : "\1A");
}

static void outline_text(struct buffer *out, struct text text)
{
    buffer_add_byte(out, '\2');
    buffer_add(out, text);
}

static struct text outline_of(const struct transcript *transcript)
{
    struct buffer out = {0};
    for (const struct turn *turn = transcript->turns;
         turn && turn < transcript->turns + transcript->turn_count; turn++) {
        outline_turn(&out, turn->role);
        for (size_t i = 0; i < turn->part_count; i++)
            if (turn->parts[i].type == PART_TEXT)
                outline_text(&out, turn->parts[i].text);
    }
    return kept_buffer(&out);
}

static void plan_gone(struct plan *plan, struct text text)
{
    for (const char *at = text.data; at + 1 < text_end(text); at++)
        if (at[0] == '<' && at[1] >= '0' && at[1] <= '9')
            plan->gone[plan->gone_count++] = text_between(at, strchr(at, '>') + 1);
}

static void plan_inserts(struct plan *plan, struct random *random, const struct entry_type *type,
                         const struct turn *after)
{
    for (size_t i = 0; i < 2 && transcript_allows(type, EDIT_INSERT) && random_one_in(random, 4);
         i++) {
        const struct edit edit = {EDIT_INSERT, after, .text = awkward_text(random),
                                  .role =
                                      random_one_in(random, 2) ? TEXT("user") : TEXT("assistant")};
        plan->edits[plan->count++] = edit;
        outline_turn(&plan->expected, edit.role);
        outline_text(&plan->expected, edit.text);
    }
}

static void plan_turn(struct plan *plan, struct random *random, const struct entry_type *type,
                      const struct turn *turn)
{
    const bool is_removed =
        turn->role.size > 0 && transcript_allows(type, EDIT_REMOVE) && random_one_in(random, 4);
    if (is_removed)
        plan->edits[plan->count++] = (struct edit){EDIT_REMOVE, .turn = turn};
    else
        outline_turn(&plan->expected, turn->role);
    for (const struct part *part = turn->parts; part < turn->parts + turn->part_count; part++) {
        if (part->type != PART_TEXT)
            continue;
        const bool is_edited = random_one_in(random, 3);
        const struct text text = is_edited ? awkward_text(random) : part->text;
        plan->edits[plan->count++] = (struct edit){EDIT_TEXT, turn, part, .text = text};
        if (!is_removed)
            outline_text(&plan->expected, text);
        if (turn->role.size > 0 && (is_removed || is_edited))
            plan_gone(plan, part->text);
    }
}

static void plan_turns(struct plan *plan, struct random *random,
                       const struct transcript *transcript)
{
    size_t i = 0;
    for (; i < transcript->turn_count && transcript->turns[i].role.size == 0; i++)
        plan_turn(plan, random, transcript->type, &transcript->turns[i]);
    plan_inserts(plan, random, transcript->type, NULL);
    for (; i < transcript->turn_count && plan->count < EDITS_MAX - 16; i++) {
        plan_turn(plan, random, transcript->type, &transcript->turns[i]);
        plan_inserts(plan, random, transcript->type, &transcript->turns[i]);
    }
}

/* Each node's parent lists it as a child, and the owner's copy of the branch is that branch. */
static void assert_linked(const struct transcript *transcript)
{
    const struct message_tree *const tree = transcript->type->trees;
    const struct text nodes = tree->children ? json_get(transcript->entry, tree->nodes) : TEXT_NONE;
    size_t listed = 0, with_parent = 0;
    for (struct json_cursor node = json_cursor(nodes); json_next(&node);) {
        with_parent += json_type(json_get(node.value, tree->parent)) == JSON_STRING;
        for (struct json_cursor at = json_cursor(json_get(node.value, tree->children));
             json_next(&at); listed++)
            assert_text_equal(
                json_get(json_member(nodes, json_string_inside(at.value)), tree->parent), node.key);
    }
    assert_int_equal(listed, with_parent);
    const struct text copies = json_get(transcript->entry, "chat.messages");
    struct json_cursor copy = json_cursor(copies);
    for (size_t i = 0; copies.data && i < transcript->turn_count; i++)
        if (transcript->turns[i].role.size > 0)
            assert_true(json_next(&copy) && json_equal(copy.value, transcript->turns[i].node));
    assert_false(json_next(&copy));
}

/* Only where nothing but the last leaf marks the branch can a removal bring another one up. */
static struct text edit_at_random(struct random *random, const struct entry_type *type,
                                  struct text entry, const struct json_layout *layout)
{
    CLEANUP(transcript_release) struct transcript before = {0}, after = {0};
    struct plan plan = {0};
    plan_turns(&plan, random, read_into(&before, type, entry));
    const struct text expected = kept_buffer(&plan.expected);
    const struct text result = edited(&before, plan.edits, plan.count);
    if (text_find(result, TEXT("another branch would")) &&
        (type == type_of("deepseek", 0) || expected.size == 0))
        return entry;
    if (result.data[0] != '{')
        test_fail("%s\n%.*s", result.data, (int)entry.size, entry.data);
    assert_text_equal(outline_of(read_into(&after, type, result)), expected);
    if (text_equal(outline_of(&before), expected))
        assert_text_equal(result, entry);
    for (size_t i = 0; i < plan.gone_count; i++)
        assert_null(text_find(result, plan.gone[i]));
    assert_text_equal(result, laid_out(result, layout));
    assert_linked(&after);
    const struct text saved = derived(type, result, entry);
    assert_text(problems(type, saved, STAGE_STORED),
                text_equal(saved, entry) ? problems(type, entry, STAGE_STORED).data : "");
    return saved;
}

static void a_random_edit_reads_back_as_made(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = 0; trial < COUNT_OF(SUBJECTS) * random_trials(10, 2000); trial++) {
        const struct subject *const subject = &SUBJECTS[trial % COUNT_OF(SUBJECTS)];
        const struct json_layout *const layout =
            random_one_in(&random, 2) ? &JSON_LAYOUT_COMPACT : &JSON_LAYOUT_INDENTED;
        struct text entry = subject_entry(subject);
        for (size_t round = 0; round < 6; round++)
            entry = edit_at_random(&random, type_of(subject->format, subject->type),
                                   laid_out(entry, layout), layout);
        kept_release();
    }
}

static struct text soup(struct random *random, const char *const *pieces, size_t count,
                        size_t length)
{
    struct buffer text = {0};
    for (size_t i = random_below(random, length); i > 0; i--)
        buffer_add_string(&text, pieces[random_below(random, count)]);
    return kept_buffer(&text);
}

static struct text shown(const struct markup *markup, struct text stored)
{
    struct buffer out = {0};
    markup_show(markup, (struct mark_scan){.rest = stored}, &out);
    return kept_buffer(&out);
}

static void an_edit_among_any_marks_reads_back(void **state)
{
    (void)state;
    static const char *const pieces[] = {"word ",    "\n",     "<",      "&",
                                         "*",        "<p>",    "</p>",   "<li>",
                                         "<ol>",     "</ol>",  "<pre>",  "</pre>",
                                         "<tr>",     "<td>",   "</tr>",  "<a href=\"http://x\">",
                                         "</a>",     "<b>",    "</",     "&#",
                                         "65;",      "&lt;",   "\ue200", "\ue201",
                                         "\ue202",   "entity", "url",    "[0,\"N\"]",
                                         "http://y", "【",     "†",      "】"};
    enum {
        PLAIN_PIECES = 5
    };
    struct random random = random_start();
    for (size_t trial = random_trials(4000, 400000); trial > 0; trial--) {
        const struct markup *const markup = trial % 2 ? &HTML_MARKUP : &CITATION_MARKUP;
        const struct text stored = soup(&random, pieces, COUNT_OF(pieces), 24);
        struct buffer edit = buffer_of(shown(markup, stored)), out = {0};
        for (size_t i = 0; i < 2 && edit.size > 0; i++)
            buffer_replace(&edit, (struct text){edit.data + random_below(&random, edit.size), 1},
                           soup(&random, pieces, PLAIN_PIECES, 3));
        const struct text wanted = kept_buffer(&edit);
        markup_store(markup, (struct mark_scan){.rest = stored}, wanted, &out);
        const struct text result = kept_buffer(&out);
        if (markup->escape || text_equal(shown(markup, wanted), wanted))
            assert_text_equal(shown(markup, result), wanted);
        kept_release();
    }
}

static void collect_tag(void *context, struct text plain)
{
    outline_text(context, plain);
}

static void every_format_takes_a_title_and_tags(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SUBJECTS); i++) {
        const struct entry_type *const type = type_of(SUBJECTS[i].format, SUBJECTS[i].type);
        const struct text entry = subject_entry(&SUBJECTS[i]);
        const struct text tags[] = {TEXT("b \"c\""), TEXT("x"), TEXT("x")};
        const struct edit edits[] = {{EDIT_TAGS, .tags = tags, .tag_count = COUNT_OF(tags)},
                                     {EDIT_TITLE, .text = TEXT("A\nB")}};
        const bool takes_title = type != type_of("gemini-takeout", 0);
        CLEANUP(transcript_release) struct transcript transcript = {0};
        const struct text result = derived(
            type, edited(read_into(&transcript, type, entry), edits, 1 + takes_title), entry);
        assert_text(problems(type, result, STAGE_STORED), "");
        if (takes_title)
            assert_json(entry_type_title(type, result), "'A\\nB'");
        struct buffer found = {0};
        assert_int_equal(facet_visit(FACET_TAG, type, result, collect_tag, &found), 0);
        assert_text(kept_buffer(&found), "\2b \"c\"\2x");
    }
}

/* Puts a value of another kind in place of some value. */
static struct text damaged(struct random *random, struct text entry)
{
    static const char *const values[] = {
        "null",  "7",    "[]",   "{}",          "\"a\"",
        "\"c\"", "\"\"", "[{}]", "[\"zebra\"]", "{\"odd\":\"zebra\"}"};
    struct text value = entry;
    do {
        struct json_cursor at = json_cursor(value);
        for (size_t i = json_count(value) ? random_below(random, json_count(value)) + 1 : 0; i > 0;
             i--)
            json_next(&at);
        value = at.value.data ? at.value : value;
    } while (json_count(value) > 0 && !random_one_in(random, 6));
    struct buffer out = buffer_of(entry);
    buffer_replace(&out, (struct text){out.data + (value.data - entry.data), value.size},
                   text_of(RANDOM_PICK(random, values)));
    return kept_buffer(&out);
}

static bool is_searched(struct text entry, struct text wanted)
{
    for (struct text string; (string = text_fields_next(&entry)).data;)
        if (text_equal(string, wanted))
            return true;
    return false;
}

static void a_damaged_entry_is_read_whole_and_edited_or_refused(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = 0; trial < COUNT_OF(SUBJECTS) * random_trials(60, 20000); trial++) {
        const struct subject *const subject = &SUBJECTS[trial % COUNT_OF(SUBJECTS)];
        const struct entry_type *const type = type_of(subject->format, subject->type);
        const struct text entry = damaged(&random, damaged(&random, subject_entry(subject)));
        problems(type, entry, STAGE_STORED);
        struct buffer full = {0};
        transcript_render_full(type, entry, TEXT_NONE, &full);
        const struct text page = kept_buffer(&full);
        if (is_searched(entry, TEXT("\"zebra\"")))
            assert_contains(page, "zebra");

        CLEANUP(transcript_release) struct transcript transcript = {0};
        struct plan plan = {0};
        plan_turns(&plan, &random, read_into(&transcript, type, entry));
        buffer_release(&plan.expected);
        const struct text result = edited(&transcript, plan.edits, plan.count);
        if (result.data[0] == '{')
            assert_lacks(problems(type, result, STAGE_STORED), "duplicate key");
        kept_release();
    }
}

/* One pass for each edit would take minutes here. */
static void many_edits_take_one_pass(void **state)
{
    (void)state;
    enum {
        LENGTH = 6000
    };
    const struct entry_type *const type = type_of("chatgpt", 0);
    CLEANUP(pointer_free) struct edit *edits = calloc(LENGTH, sizeof *edits);
    assert_non_null(edits);
    CLEANUP(transcript_release) struct transcript empty = {0}, full = {0}, halved = {0};
    for (size_t i = 0; i < LENGTH; i++)
        edits[i] = (struct edit){EDIT_INSERT, .text = TEXT("x"), .role = TEXT("user")};
    read_into(&empty, type, subject_entry(&(struct subject){.format = "chatgpt"}));
    read_into(&full, type, edited(&empty, edits, LENGTH));
    for (size_t i = 0; i < LENGTH; i++)
        edits[i] = (struct edit){i % 2 ? EDIT_TEXT : EDIT_REMOVE, &full.turns[i],
                                 full.turns[i].parts, .text = TEXT("y")};
    assert_int_equal(read_into(&halved, type, edited(&full, edits, LENGTH))->turn_count,
                     LENGTH / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_changes_with_its_copies_and_nothing_else),
        cmocka_unit_test(marks_outlast_an_edit_around_them),
        cmocka_unit_test(a_removal_relinks_the_neighbours),
        cmocka_unit_test(an_edit_that_cannot_be_made_says_why),
        cmocka_unit_test(anchors_are_short_unique_and_lasting),
        cmocka_unit_test(a_random_edit_reads_back_as_made),
        cmocka_unit_test(an_edit_among_any_marks_reads_back),
        cmocka_unit_test(every_format_takes_a_title_and_tags),
        cmocka_unit_test(a_damaged_entry_is_read_whole_and_edited_or_refused),
        cmocka_unit_test(many_edits_take_one_pass),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
