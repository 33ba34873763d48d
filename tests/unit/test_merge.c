#include "format/builtin/forge/checksum.h"
#include "model/merge_file.h"
#include "support/random.h"
#include "test_format.h"

struct result {
    int outcome;
    struct text text;
    struct error error;
};

/* A null format merges JSON that is no entry. */
static struct result merged(const char *format, size_t type, struct text base, struct text ours,
                            struct text theirs)
{
    const struct merge merge = {{base, ours, theirs}, format ? type_of(format, type) : NULL, 0};
    struct result result = {0};
    struct buffer out = {0};
    result.outcome = merge_file(&merge, &out, &result.error);
    result.text = kept_buffer(&out);
    return result;
}

static struct result plain(const char *base, const char *ours, const char *theirs)
{
    return merged(NULL, 0, quoted(base), quoted(ours), quoted(theirs));
}

#define assert_merge(call, wanted, expected)                                                       \
    do {                                                                                           \
        const struct result got = (call);                                                          \
        assert_json(got.text, expected);                                                           \
        assert_int_equal(got.outcome, wanted);                                                     \
    } while (0)
#define assert_joins(base, ours, theirs, expected)                                                 \
    assert_merge(plain(base, ours, theirs), MERGE_CLEAN, expected)
#define assert_conflicts(base, ours, theirs, expected)                                             \
    assert_merge(plain(base, ours, theirs), MERGE_CONFLICT, expected)
#define CONFLICT(ours, theirs) "<<<<<<< ours\n" ours "=======\n" theirs ">>>>>>> theirs\n"

/* Takes their side of each conflict whose bit is set, and ours of the others. */
static struct text resolved(struct text text, uint64_t choices)
{
    struct buffer out = {0};
    bool is_kept = true;
    while (text.size > 0) {
        const char *const feed = text_find(text, TEXT("\n"));
        const struct text line = text_between(text.data, feed ? feed + 1 : text_end(text));
        text = text_between(text_end(line), text_end(text));
        if (line.data[0] == '<') {
            is_kept = !(choices & 1);
            choices >>= 1;
        } else if (line.data[0] == '=' || line.data[0] == '>') {
            is_kept = !is_kept || line.data[0] == '>';
        } else if (is_kept) {
            buffer_add(&out, line);
        }
    }
    return kept_buffer(&out);
}

static void edits_to_different_members_join(void **state)
{
    (void)state;
    assert_joins("{'a':1,'b':1}", "{'a':2,'b':1}", "{'a':1,'b':3}", "{'a':2,'b':3}");
    assert_joins("{'a':1,'b':1}", "{'b':1}", "{'a':1}", "{}");
    assert_joins("{'a':1}", "{'a':1,'o':2}", "{'t':3,'a':1,'u':4}", "{'t':3,'a':1,'o':2,'u':4}");
    assert_joins("{'m':{'a':1,'b':1}}", "{'m':{'a':2,'b':1}}", "{'m':{'a':1}}", "{'m':{'a':2}}");
    assert_joins("{'a':1,'b':1}", "{'a':2,'b':1}", "{'a':2,'b':3}", "{'a':2,'b':3}");
    assert_joins("{'a':1}", "{'n':1,'a':1}", "{'a':2,'n':1}", "{'n':1,'a':2}");
    assert_joins("{'b':1,'a':1}", "{'b':2,'a':1}", "{'a':1,'b':1}", "{'a':1,'b':2}");
    assert_joins("{'é':1,'b':1}", "{'é':1,'b':2}", "{'\\u00e9':3,'b':1}", "{'é':3,'b':2}");
    assert_joins("", "{'a':1,'o':2}", "{'a':1,'t':3}", "{'a':1,'o':2,'t':3}");
    assert_joins("{'m':null}", "{'m':{'o':1}}", "{'m':{'t':1}}", "{'m':{'o':1,'t':1}}");
}

static void tokens_and_our_layout_are_kept(void **state)
{
    (void)state;
    assert_joins("{'a':0,'b':0}", "{'a':12345678901234567890123,'b':0}",
                 "{'a':0,'b':[1.10,1E400,-0,'\\ud83e\\u0000\\/']}",
                 "{'a':12345678901234567890123,'b':[1.10,1E400,-0,'\\ud83e\\u0000\\/']}");
    assert_joins("{'a':1,'b':1}", "\xef\xbb\xbf{\r\n\t'a': [2,  3],\r\n\t'b': 1\r\n}\r\n",
                 "{\n  'a': 1,\n  'b': {'c': 4}\n}\n",
                 "\xef\xbb\xbf{\r\n\t'a': [2,  3],\r\n\t'b': {\r\n\t\t'c': 4\r\n\t}\r\n}\r\n");
    assert_joins("{'a':'é'}", "{ 'a' : '\\u00e9' }", "{'a':'x'}", "{ 'a' : 'x' }");
    assert_int_equal(plain("[1]", "[1.0]", "[1.00]").outcome, MERGE_CONFLICT);
}

static void lists_keep_what_both_added(void **state)
{
    (void)state;
    assert_joins("[1]", "[1,2,3]", "[1,4]", "[1,2,3,4]");
    assert_joins("[1,2]", "[0,1,2]", "[1,9,2,3]", "[0,1,9,2,3]");
    assert_joins("[1]", "[1,2]", "[1,2,3]", "[1,2,3]");
    assert_joins("[1]", "[1,2,3]", "[1,3]", "[1,2,3]");
    assert_joins("[]", "['x','y','o']", "['w','y','t']", "['x','w','y','o','t']");
    assert_joins("[0]", "[0,{'q':1},{'a':'ok'}]", "[0,{'q':2},{'a':'ok'}]",
                 "[0,{'q':1},{'a':'ok'},{'q':2},{'a':'ok'}]");
    assert_joins("", "[1,2,9]", "[1,3,9]", "[1,2,3,9]");
    assert_joins("[1,2,3]", "[2,3,4]", "[2,3,5]", "[2,3,4,5]");
    /* What both added comes once, also beside an element that has an id or that both moved. */
    assert_joins("[0]", "[0,{'id':1},2,3]", "[0,{'id':1},2,4]", "[0,{'id':1},2,3,4]");
    assert_joins("[0]", "[0,3,2,{'id':1}]", "[0,2,{'id':1}]", "[0,3,2,{'id':1}]");
    assert_joins("[1,2,3]", "[2,3,1,7,8]", "[2,3,1,7,9]", "[2,3,1,7,8,9]");
    assert_joins("[1,2,3]", "[2,3,8,7,1]", "[2,3,7,1]", "[2,3,8,7,1]");
}

static void list_elements_are_followed_through_edits_and_moves(void **state)
{
    (void)state;
    assert_joins("[1,2,3]", "[1,3]", "[1,2,3,4]", "[1,3,4]");
    assert_joins("[1,2]", "[1,7,8]", "[1,2,9]", "[1,7,8,9]");
    assert_joins("[1,2,3]", "[7,2,3]", "[1,8,3]", "[7,8,3]");
    assert_joins("[{'a':1,'b':1}]", "[{'a':2,'b':1}]", "[{'a':1,'b':3}]", "[{'a':2,'b':3}]");
    assert_joins("[1,2,3,4]", "[4,1,2,3]", "[1,2,3]", "[1,2,3]");
    assert_joins("[1,2,3,4]", "[4,1,2,3]", "[1,4,2,3,5]", "[4,1,2,3,5]");
    assert_joins("[0,1,0,2,0,3]", "[1,0,2,0,3,4]", "[0,1,0,2,3]", "[1,0,2,3,4]");
    assert_joins("[{'id':1,'v':0},{'id':2,'v':0}]", "[{'id':2,'v':5},{'id':1,'v':0}]",
                 "[{'id':1,'v':6},{'id':2,'v':0,'w':7}]", "[{'id':2,'v':5,'w':7},{'id':1,'v':6}]");
    assert_joins("[0]", "[{'id':1,'o':1},0]", "[0,{'id':1,'t':1}]", "[{'id':1,'o':1,'t':1},0]");
}

static void additions_survive_a_change_to_their_neighbour(void **state)
{
    (void)state;
    assert_joins("['a','old']", "['a','x']", "['a']", "['a','x']");
    assert_joins("['a','old']", "['a','x']", "['a','y','z']", "['a','x','y','z']");
    assert_joins("['old']", "['x','older']", "['old','y']", "['x','older','y']");
    assert_joins("['old']", "['x','older']", "['older','y']", "['x','older','y']");
    assert_joins("[{'a':1,'b':1}]", "[{'x':0},{'a':1,'b':2}]", "[{'a':3,'b':1},{'y':0}]",
                 "[{'x':0},{'a':3,'b':2},{'y':0}]");
    assert_joins("{}", "{'l':['x']}", "{'l':['y']}", "{'l':['x','y']}");
    assert_int_equal(plain("['old']", "['x']", "['y']").outcome, MERGE_CONFLICT);
    assert_int_equal(plain("['old']", "['older']", "[]").outcome, MERGE_CONFLICT);
}

/* A list of one string, written with | for each line break. */
static const char *lines(const char *string)
{
    struct buffer out = buffer_of(TEXT("['"));
    for (; *string; string++)
        buffer_add(&out, *string == '|' ? TEXT("\\n") : (struct text){string, 1});
    buffer_add_string(&out, "']");
    return kept_buffer(&out).data;
}

#define assert_lines_join(base, ours, theirs, expected)                                            \
    assert_joins(lines(base), lines(ours), lines(theirs), lines(expected))

static void edits_to_different_lines_join(void **state)
{
    (void)state;
    assert_lines_join("a|b|c", "A|b|c", "a|b|C", "A|b|C");
    assert_lines_join("a|b", "A|b", "a|B", "A|B");
    assert_lines_join("a|b|c", "b|c", "a|B|c", "B|c");
    assert_lines_join("a|b|c|d", "a|d", "a|b", "a");
    assert_lines_join("a|b|c", "A|B|c", "a|B|C", "A|B|C");
    assert_lines_join("a||b||c", "A||b||C", "a||B||c", "A||B||C");
    assert_lines_join("a|b", "a|b|", "A|b", "A|b|");
    assert_lines_join("a\\r|b", "a\\r|b\\r|x", "A\\r|b\\r|y", "A\\r|b\\r|x\\r|y");
    assert_lines_join("a|\\u0000\\ud83e|b", "A|\\u0000\\ud83e|b", "a\\u000a\\u0000\\ud83e|B",
                      "A|\\u0000\\ud83e|B");
    assert_int_equal(plain(lines(""), lines("x"), lines("y")).outcome, MERGE_CONFLICT);
    assert_int_equal(plain("{}", "{'s':'x\\n'}", "{'s':'y\\n'}").outcome, MERGE_CONFLICT);
}

static void lines_that_both_added_are_kept(void **state)
{
    (void)state;
    assert_lines_join("a", "a|x", "a|y", "a|x|y");
    assert_lines_join("a|", "a|x|", "a|y|", "a|x|y|");
    assert_lines_join("a|", "a|x", "a|y", "a|x|y");
    assert_lines_join("", "x|", "y|", "x|y|");
    assert_lines_join("a", "a||x", "a||y", "a||x||y");
    assert_lines_join("a", "a|x", "a|x|y", "a|x|y");
    assert_lines_join("a", "a|x|o", "a|x|t", "a|x|o|t");
    assert_lines_join("a", "B|x", "B|y", "B|x|y");
    assert_lines_join("milk", "milk, 2 l|x", "milk|y", "milk, 2 l|x|y");
}

static struct text body_won_by(enum json_merge_strategy winner, const char *base, const char *ours,
                               const char *theirs)
{
    struct buffer out = {0};
    const struct json_sides values = {quoted(lines(base)), quoted(lines(ours)),
                                      quoted(lines(theirs))};
    const struct json_merge_plan plan = {.winner = winner};
    assert_int_equal(json_merge(&out, values, &plan, &JSON_LAYOUT_COMPACT), 1);
    return kept_buffer(&out);
}

static void only_contested_lines_go_to_one_side(void **state)
{
    (void)state;
    assert_json(body_won_by(JSON_MERGE_OURS, "a|b|c", "A|o|c", "a|t|C"), lines("A|o|C"));
    assert_json(body_won_by(JSON_MERGE_THEIRS, "a|b|c", "A|o|c", "a|t|C"), lines("A|t|C"));
    assert_json(body_won_by(JSON_MERGE_THEIRS, "milk", "milk?|x", "milk!"), lines("milk!|x"));
    assert_conflicts(lines("a|b|c"), lines("A|o|c"), lines("a|t|C"),
                     "[\n" CONFLICT("  'A\\no\\nC'\n", "  'A\\nt\\nC'\n") "]");
}

static void markers_stand_around_only_what_conflicts(void **state)
{
    (void)state;
    assert_conflicts("{'a':1,'b':1,'c':1}\n", "{'a':2,'b':2,'c':1}\n", "{'a':1,'b':3,'c':3}\n",
                     "{\n  'a': 2,\n" CONFLICT("  'b': 2,\n", "  'b': 3,\n") "  'c': 3\n}\n");
    assert_conflicts("{'m':[{'r':0,'c':1}]}", "{'m':[{'r':0,'c':2}]}", "{'m':[{'r':0,'c':3},4]}",
                     "{\n  'm': [\n    {\n      'r': 0,\n" CONFLICT(
                         "      'c': 2\n", "      'c': 3\n") "    },\n    4\n  ]\n}");
    assert_conflicts("{'a':1,'b':1}", "{'b':1}", "{'a':2,'b':1}",
                     "{\n" CONFLICT("", "  'a': 2,\n") "  'b': 1\n}");
    assert_conflicts("[0,1,2]", "[0,1]", "[0,1,3]",
                     "[\n  0,\n" CONFLICT("  1\n", "  1,\n  3\n") "]");
    assert_conflicts("{'a':1}", "{'a':[]}", "{'a':{}}",
                     "{\n" CONFLICT("  'a': []\n", "  'a': {}\n") "}");
    assert_conflicts("[1]", "[\r\n\t2\r\n]\r\n", "[3]",
                     "[\r\n<<<<<<< ours\r\n\t2\r\n=======\r\n\t3\r\n>>>>>>> theirs\r\n]\r\n");
    assert_conflicts("1", "2", "3\n", CONFLICT("2\n", "3\n"));
}

static void an_edit_is_not_applied_to_an_element_that_may_be_another(void **state)
{
    (void)state;
    const struct result result =
        plain("[{'a':1,'b':1}]", "[{'a':8,'b':1},{'a':2,'b':1}]", "[{'a':1,'b':3}]");
    assert_int_equal(result.outcome, MERGE_CONFLICT);
    assert_json(compact(resolved(result.text, 1)), "[{'a':1,'b':3},{'a':2,'b':1}]");
}

#define NOTE(id, title, tags, rest)                                                                \
    quoted("{'id':'" id "','title':'" title "','body':'','tags':[" tags "]," rest "}")
#define MADE(day) "'createdAt':'2026-01-0" #day "T00:00:00Z'"
#define CHANGED(time) MADE(1) ",'updatedAt':'2026-02-01T" time "'"

static struct result note(struct text base, struct text ours, struct text theirs)
{
    return merged("entryfs", 2, base, ours, theirs);
}

static void tags_are_a_set(void **state)
{
    (void)state;
    const struct result result =
        note(NOTE("n", "t", "'a','k'", MADE(1)), NOTE("n", "t", "'b','k','z'", MADE(1)),
             NOTE("n", "t", "'z','c','k'", MADE(1)));
    assert_text_equal(result.text, NOTE("n", "t", "'b','c','k','z'", MADE(1)));
}

static void times_do_not_conflict(void **state)
{
    (void)state;
    const struct text early = NOTE("n", "new", "", CHANGED("12:00:00+05:00"));
    const struct text late = NOTE("n", "t", "'x'", CHANGED("09:00:00Z"));
    const struct text expected = NOTE("n", "new", "'x'", CHANGED("09:00:00Z"));
    assert_text_equal(note(NOTE("n", "t", "", MADE(1)), early, late).text, expected);
    assert_text_equal(note(NOTE("n", "t", "", CHANGED("01:00:00Z")), late, early).text, expected);
    assert_text_equal(note(TEXT(""), NOTE("n", "t", "", MADE(3)), NOTE("n", "t", "", MADE(2))).text,
                      NOTE("n", "t", "", MADE(2)));
    assert_int_equal(
        note(NOTE("n", "t", "", MADE(1)), NOTE("n", "t", "", MADE(2)), NOTE("n", "t", "", MADE(3)))
            .outcome,
        MERGE_CONFLICT);
    assert_merge(merged("chatgpt", 0, quoted("{'id':'c','update_time':1.5}"),
                        quoted("{'id':'c','update_time':9.5}"),
                        quoted("{'id':'c','update_time':10.25}")),
                 MERGE_CLEAN, "{'id':'c','update_time':10.25}");
}

static void a_rename_joins_an_edit_but_another_entry_does_not(void **state)
{
    (void)state;
    const struct text base = NOTE("a", "t", "", MADE(1)), edited = NOTE("a", "new", "", MADE(1));
    assert_text_equal(note(base, NOTE("b", "t", "", MADE(1)), edited).text,
                      NOTE("b", "new", "", MADE(1)));
    const struct result result = note(base, NOTE("b", "t", "", MADE(2)), edited);
    assert_int_equal(result.outcome, MERGE_REFUSED);
    assert_contains(text_of(result.error.message), "may be different entries");
    assert_text_equal(compact(resolved(result.text, 0)), NOTE("b", "t", "", MADE(2)));
    assert_text_equal(compact(resolved(result.text, UINT64_MAX)), edited);
}

static void without_a_time_only_a_bare_rename_joins_an_edit(void **state)
{
    (void)state;
    const struct text base = quoted("{'_id':'cat','does':['eats']}");
    const struct text edited = quoted("{'_id':'cat','does':['eats','purrs']}");
    const struct text renamed = quoted("{'_id':'tom','does':['eats']}");
    const struct text other = quoted("{'_id':'dog','does':['eats','barks']}");
    assert_merge(merged("jsonl", 0, base, edited, renamed), MERGE_CLEAN,
                 "{'_id':'tom','does':['eats','purrs']}");
    assert_int_equal(merged("jsonl", 0, base, edited, other).outcome, MERGE_REFUSED);
    assert_int_equal(merged("jsonl", 0, base, other, edited).outcome, MERGE_REFUSED);
}

static void an_invalid_result_is_never_clean(void **state)
{
    (void)state;
    const struct text base = quoted("{'id':'c','timestamp':1,'content':'x','messages':[]}");
    const struct result result =
        merged("entryfs", 0, base, with(base, "content", NULL), with(base, "messages", NULL));
    assert_merge(result, MERGE_REFUSED,
                 "{\n  'id': 'c',\n  'timestamp': 1,\n" CONFLICT("  'messages': []\n",
                                                                 "  'content': 'x'\n") "}");
    assert_contains(text_of(result.error.message), "\"content\"");
    assert_merge(note(TEXT("{}"), TEXT("{ }"), TEXT("{  }")), MERGE_REFUSED,
                 CONFLICT("{ }\n", "{  }\n"));
    assert_merge(note(TEXT("{}"), TEXT("{}"), TEXT("{,")), MERGE_REFUSED, CONFLICT("{}\n", "{,\n"));
}

static struct text choff_edited(struct text entry, const char *content)
{
    return derived(type_of("choff", 0), with(entry, "content", content), entry);
}

static void choff_derived_fields_follow_the_merged_content(void **state)
{
    (void)state;
    const struct text base = sample_entry("choff.json", "entries", 0);
    const struct text edited = choff_edited(base, "'[context:garden] Plant leeks.'");
    struct text other = with(base, "summary", "'By hand'");
    other = with(other, "tags", "['context:technical','anchor:decision','mine']");
    other = with(other, "choffDocument.parseTime", "9");
    const struct text expected =
        with(with(edited, "summary", "'By hand'"), "tags", "['context:garden','mine']");
    const struct result results[] = {merged("choff", 0, base, edited, other),
                                     merged("choff", 0, base, other, edited)};
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        assert_int_equal(results[i].outcome, MERGE_CLEAN);
        assert_text_equal(compact(results[i].text),
                          compact(with(expected, "choffDocument.parseTime", "9")));
    }
    const struct text ours = with(edited, "choffDocument.parseTime", "1");
    assert_text_equal(
        merged("choff", 0, base, ours, with(edited, "choffDocument.parseTime", "2")).text, ours);
}

static void choff_derived_fields_follow_content_from_both_sides(void **state)
{
    (void)state;
    const struct entry_type *const type = type_of("choff", 0);
    const struct text base = choff_edited(sample_entry("choff.json", "entries", 0), "'a\\nb\\nc'");
    const struct text ours = choff_edited(base, "'[context:garden] a\\nb\\nc'");
    const struct text theirs = choff_edited(base, "'a\\nb\\n{state:calm}[context:sea] c'");
    const struct text both =
        compact(choff_edited(base, "'[context:garden] a\\nb\\n{state:calm}[context:sea] c'"));
    assert_text_equal(compact(merged("choff", 0, base, ours, theirs).text), both);
    assert_text_equal(compact(merged("choff", 0, base, theirs, ours).text), both);

    const struct text rival = choff_edited(base, "'[context:sea] a\\nb\\nc'");
    struct buffer out = {0};
    assert_int_equal(
        merge_entry((struct json_sides){base, ours, rival}, type, JSON_MERGE_THEIRS, &out),
        MERGE_CONFLICT);
    assert_text_equal(compact(kept_buffer(&out)), compact(rival));
}

#define CHAT(current, nodes) "{'id':'c','current_node':'" current "','mapping':{" nodes "}}"
#define NODE(id, parent, children) "'" id "':{'parent':'" parent "','children':[" children "]}"

static void a_reply_to_a_deleted_message_follows_the_one_before(void **state)
{
    (void)state;
    const struct text base = quoted(CHAT("b", NODE("a", "", "'b'") "," NODE("b", "a", "")));
    const struct text replied =
        quoted(CHAT("c", NODE("a", "", "'b'") "," NODE("b", "a", "'c'") "," NODE("c", "b", "")));
    /* With the links mended by whoever deleted it, and without. */
    const char *const deleted[] = {CHAT("a", NODE("a", "", "")), CHAT("b", NODE("a", "", "'b'"))};
    for (size_t i = 0; i < COUNT_OF(deleted); i++)
        assert_merge(merged("chatgpt", 0, base, quoted(deleted[i]), replied), MERGE_CLEAN,
                     CHAT("c", NODE("a", "", "'c'") "," NODE("c", "a", "")));
}

static void a_choff_conflict_is_in_the_content_alone(void **state)
{
    (void)state;
    const struct text base = sample_entry("choff.json", "entries", 0);
    const struct text ours = choff_edited(base, "'[context:garden] Plant leeks.'");
    const struct result result =
        merged("choff", 0, base, ours, choff_edited(base, "'{state:calm}[context:sea] Sail.'"));
    assert_int_equal(result.outcome, MERGE_CONFLICT);
    assert_text_equal(resolved(result.text, 0), ours);
    assert_text_equal(resolved(result.text, UINT64_MAX),
                      with(ours, "content", "'{state:calm}[context:sea] Sail.'"));
}

static void a_forge_checksum_covers_both_edits(void **state)
{
    (void)state;
    const struct entry_type *const type = type_of("forge", 0);
    const struct text base = sample_entry("forge.json", "checkpoints", 0);
    const struct text ours = derived(type, with(base, "message", "'ours'"), base);
    const struct text theirs = derived(type, with(base, "trigger", "'Scheduled'"), base);
    const struct text both = with(ours, "trigger", "'Scheduled'");
    struct buffer checksum = {0};
    forge_checksum_add(&checksum, both);
    const struct result result = merged("forge", 0, base, ours, theirs);
    assert_int_equal(result.outcome, MERGE_CLEAN);
    assert_text_equal(result.text, with(both, "checksum", kept_buffer(&checksum).data));
}

static struct text nested(size_t depth, const char *inside)
{
    struct buffer out = {0};
    for (size_t i = 0; i < depth; i++)
        buffer_add_string(&out, "{\"k\":");
    buffer_add(&out, quoted(inside));
    for (size_t i = 0; i < depth; i++)
        buffer_add_byte(&out, '}');
    return kept_buffer(&out);
}

static void nesting_past_the_limit_is_one_conflict(void **state)
{
    (void)state;
    assert_text_equal(merged(NULL, 0, nested(31, "[]"), nested(31, "[1]"), nested(31, "[2]")).text,
                      nested(31, "[1,2]"));
    const struct result result =
        merged(NULL, 0, nested(511, "[]"), nested(511, "[1]"), nested(511, "[2]"));
    assert_int_equal(result.outcome, MERGE_CONFLICT);
    assert_text_equal(compact(resolved(result.text, 1)), nested(511, "[2]"));
}

/* `count` numbers that repeat after `period`, between two other elements. */
static struct text long_list(const char *first, size_t count, size_t period, bool is_reversed,
                             const char *last)
{
    struct buffer out = {0};
    buffer_printf(&out, "[%s", first);
    for (size_t i = 0; i < count; i++)
        buffer_printf(&out, ",%zu", (is_reversed ? count - 1 - i : i) % period);
    buffer_printf(&out, ",%s]", last);
    return kept_buffer(&out);
}

/* Comparing every element with every other would take ten thousand million steps. */
static void long_lists_merge(void **state)
{
    (void)state;
    const size_t count = 100000, periods[] = {count, 1};
    for (size_t i = 0; i < COUNT_OF(periods); i++)
        assert_text_equal(merged(NULL, 0, long_list("-1", count, periods[i], false, "-2"),
                                 long_list("-3", count, periods[i], true, "-4"),
                                 long_list("-1", count, periods[i], false, "-2,-5"))
                              .text,
                          long_list("-3", count, periods[i], true, "-4,-5"));
}

static void long_strings_merge(void **state)
{
    (void)state;
    const size_t count = 100000, periods[] = {count, 7};
    for (size_t i = 0; i < COUNT_OF(periods); i++) {
        const char *const ends[][2] = {{"a", "b"}, {"A", "b"}, {"a", "B"}, {"A", "B"}};
        const char *texts[COUNT_OF(ends)];
        for (size_t j = 0; j < COUNT_OF(ends); j++) {
            struct buffer out = buffer_of(text_of(ends[j][0]));
            for (size_t line = 0; line < count; line++)
                buffer_printf(&out, "|%zu", (j % 2 ? count - line : line) % periods[i]);
            buffer_printf(&out, "|end|%s", ends[j][1]);
            texts[j] = kept_buffer(&out).data;
        }
        assert_lines_join(texts[0], texts[1], texts[2], texts[3]);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` counts down. */
static void add_random(struct buffer *out, struct random *random, size_t depth, bool is_object)
{
    const size_t first = random_below(random, 4);
    buffer_add_byte(out, is_object ? '{' : '[');
    for (size_t i = 0, count = random_below(random, 5); i < count; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        if (is_object)
            buffer_printf(out, "\"%c\":", "abcd"[(first + i) % 4]);
        if (depth > 0 && random_one_in(random, 2))
            add_random(out, random, depth - 1, random_one_in(random, 2));
        else
            buffer_printf(out, random_one_in(random, 2) ? "%zu" : "\"%zu\"",
                          random_below(random, 3));
    }
    buffer_add_byte(out, is_object ? '}' : ']');
}

static void any_choice_of_sides_is_valid_json(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t outcomes[MERGE_REFUSED + 1] = {0};
    for (size_t trial = random_trials(5000, 500000); trial > 0; trial--) {
        struct text texts[3];
        for (size_t i = 0; i < COUNT_OF(texts); i++) {
            struct buffer out = {0};
            add_random(&out, &random, 2, trial % 2);
            texts[i] = kept_buffer(&out);
        }
        const struct result result = merged(NULL, 0, texts[0], texts[1], texts[2]);
        assert_in_range(result.outcome, MERGE_CLEAN, MERGE_CONFLICT);
        assert_int_equal(result.outcome == MERGE_CONFLICT, !!text_find(result.text, TEXT("<<<")));
        outcomes[result.outcome]++;
        const struct text chosen = resolved(result.text, random_next(&random));
        struct error error = {0};
        const char *at = NULL;
        if (json_check(chosen, &error) < 0 || json_check_strict(chosen, &at, &error) < 0)
            test_fail("%s in\n%s", error.message, result.text.data);

        /* One side's changes, whatever they are, survive an addition by the other. */
        const char *const frame = trial % 2 ? "{'z':0,%s" : "['z',%s";
        if (json_count(texts[0]) > 0 && json_count(texts[1]) > 0)
            assert_json(
                compact(plain(texts[0].data, kept_printf(frame, texts[0].data + 1), texts[1].data)
                            .text),
                kept_printf(frame, texts[1].data + 1));
        kept_release();
    }
    assert_true(outcomes[MERGE_CLEAN] > 0 && outcomes[MERGE_CONFLICT] > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_to_different_members_join),
        cmocka_unit_test(tokens_and_our_layout_are_kept),
        cmocka_unit_test(lists_keep_what_both_added),
        cmocka_unit_test(list_elements_are_followed_through_edits_and_moves),
        cmocka_unit_test(additions_survive_a_change_to_their_neighbour),
        cmocka_unit_test(edits_to_different_lines_join),
        cmocka_unit_test(lines_that_both_added_are_kept),
        cmocka_unit_test(only_contested_lines_go_to_one_side),
        cmocka_unit_test(markers_stand_around_only_what_conflicts),
        cmocka_unit_test(an_edit_is_not_applied_to_an_element_that_may_be_another),
        cmocka_unit_test(tags_are_a_set),
        cmocka_unit_test(times_do_not_conflict),
        cmocka_unit_test(a_rename_joins_an_edit_but_another_entry_does_not),
        cmocka_unit_test(without_a_time_only_a_bare_rename_joins_an_edit),
        cmocka_unit_test(an_invalid_result_is_never_clean),
        cmocka_unit_test(choff_derived_fields_follow_the_merged_content),
        cmocka_unit_test(choff_derived_fields_follow_content_from_both_sides),
        cmocka_unit_test(a_reply_to_a_deleted_message_follows_the_one_before),
        cmocka_unit_test(a_choff_conflict_is_in_the_content_alone),
        cmocka_unit_test(a_forge_checksum_covers_both_edits),
        cmocka_unit_test(nesting_past_the_limit_is_one_conflict),
        cmocka_unit_test(long_lists_merge),
        cmocka_unit_test(long_strings_merge),
        cmocka_unit_test(any_choice_of_sides_is_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
