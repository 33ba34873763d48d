/* Pages as text: rendering an entry, and patching it from what is saved. */
#include "base/time.h"
#include "base/utf8.h"
#include "format/format.h"
#include "format/transcript/edit.h"
#include "save/markdown/node_page.h"
#include "save/markdown/page_name.h"
#include "save/markdown/patch.h"
#include "save/markdown/render.h"
#include "support/disk.h"
#include "support/pages.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#define NOW (1800000000 * SECOND)
#define CHAT                                                                                       \
    TEXT("{\"id\": \"c\", \"title\": \"Knots\", \"timestamp\": \"2025-04-01T10:00:00Z\", "         \
         "\"tags\": [\"boats\"], \"messages\": ["                                                  \
         "{\"id\": \"aaaa\", \"role\": \"user\", \"n\": 1.50, \"content\": \"Which "               \
         "kn\\u00f6t?\\n\"}, "                                                                     \
         "{\"id\": \"bbbb\", \"role\": \"assistant\", \"content\": [{\"type\": \"text\", "         \
         "\"text\": \"A bowline.\"}, {\"type\": \"image\"}]}]}")

static struct error error;

static const struct entry_type *type_of(const char *format, const char *directory)
{
    const struct format *const found = format_find(format);
    assert_non_null(found);
    size_t i = 0;
    while (directory && strcmp(found->types[i].directory, directory) != 0)
        i++;
    return &found->types[i];
}

#define CHATS type_of("entryfs", "conversations")
#define NOTES type_of("entryfs", "notes")

static struct text rendered_with(const struct entry_type *type, struct text entry,
                                 struct attachment_finder attachments)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    struct buffer out = {0};
    assert_int_equal(transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN), 0);
    page_render(&out, &(struct page_source){&transcript, TEXT("c"), attachments}, NULL);
    return kept_buffer(&out);
}

static struct text rendered(const struct entry_type *type, struct text entry)
{
    return rendered_with(type, entry, (struct attachment_finder){0});
}

/* Missing if the page is refused, and then `error` says why. */
static struct text patched(const struct entry_type *type, struct text entry, struct text text)
{
    CLEANUP(page_release) struct page page = {0};
    CLEANUP(buffer_release) struct buffer out = {0};
    struct patch patch = {type, entry, &page, .now = NOW};
    error = (struct error){0};
    if (page_parse(&page, text, &error) < 0 ||
        labels_read(&page.front, &patch.labels, &error) < 0 || page_patch(&patch, &out, &error) < 0)
        return TEXT_NONE;
    return kept_buffer(&out);
}

static struct text chat_with(const char *old, const char *new)
{
    return patched(CHATS, CHAT, kept_replace(rendered(CHATS, CHAT), old, new));
}

static void a_chat_reads_as_front_matter_and_turns(void **state)
{
    (void)state;
    assert_text(rendered(CHATS, CHAT), "---\nid: c\ntitle: Knots\ncreated: 2025-04-01T10:00:00Z\n"
                                       "updated: 2025-04-01T10:00:00Z\ntags: [boats]\n---\n\n"
                                       "## user <!-- aaaa -->\n\nWhich knöt?\n\n"
                                       "## assistant <!-- bbbb -->\n\nA bowline.\n\n"
                                       "[attachment: image] <!-- read-only -->\n");
}

static void an_edit_changes_only_its_string(void **state)
{
    (void)state;
    assert_text_equal(chat_with("A bowline", "A hitch"),
                      kept_replace(CHAT, "A bowline", "A hitch"));
    assert_text_equal(chat_with("title: Knots", "title: 'A: b'"),
                      kept_replace(CHAT, "Knots", "A: b"));
    assert_text_equal(chat_with("created: 2025-04-01T10:00:00Z", "created: 2024-01-02"),
                      kept_replace(CHAT, "2025-04-01T10:00:00Z", "2024-01-02T00:00:00.000Z"));
    const struct text day = kept_replace(CHAT, "T10:00:00Z", "");
    assert_text_equal(
        patched(CHATS, day, kept_replace(rendered(CHATS, day), "created: 2025", "created: 2024")),
        kept_replace(day, "2025", "2024"));
    /* The line break at the end, which the page does not show, stays. */
    assert_contains(chat_with("Which", "What"), "t?\\n\"");
}

static void tags_are_read_in_each_of_their_forms(void **state)
{
    (void)state;
    static const char *const forms[] = {"tags: [a, 'b c']", "tags:\n  - a\n  - \"b c\"",
                                        "tags: a, b c"};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        assert_true(json_equal(json_get(chat_with("tags: [boats]", forms[i]), "tags"),
                               TEXT("[\"a\",\"b c\"]")));
    assert_int_equal(json_count(json_get(chat_with("tags: [boats]\n", ""), "tags")), 0);
}

static struct text every_replaced(struct text text, const char *old, const char *new)
{
    struct buffer out = {0};
    for (const char *at; (at = text_find(text, text_of(old)));) {
        buffer_add(&out, text_between(text.data, at));
        buffer_add_string(&out, new);
        text = text_between(at + strlen(old), text_end(text));
    }
    buffer_add(&out, text);
    return kept_buffer(&out);
}

static void how_an_editor_writes_the_file_makes_no_difference(void **state)
{
    (void)state;
    const struct text page = kept_replace(rendered(CHATS, CHAT), "A bowline.", "One.\n\nTwo.");
    const struct text expected = patched(CHATS, CHAT, page);
    const struct text variants[] = {
        every_replaced(page, "\n", "\r\n"),
        every_replaced(page, "\n", "\r"),
        text_of(kept_printf(UTF8_BOM "%s", page.data)),
        text_of(kept_printf("%s\n\n", page.data)),
        text_of(kept_printf("\n%s", page.data)),
        {page.data, page.size - 1},
        every_replaced(page, "-->\n\n", "-->  \n"),
        every_replaced(page, "---\n", "--- \n"),
        kept_replace(page, "id: c\n", "# a comment\n\"id\":   'c'\n\n"),
        kept_replace(page, "id: c\n", "aliases: []\ncssclasses:\nnote: \"\"\nid: c\n"),
    };
    assert_contains(expected, "One.\\n\\nTwo.");
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        assert_text_equal(patched(CHATS, CHAT, variants[i]), expected);
}

static void a_heading_in_a_closed_code_block_is_text(void **state)
{
    (void)state;
    assert_contains(chat_with("A bowline.", "```\n## user\n```"), "\"```\\n## user\\n```\"");
    assert_int_equal(json_count(json_get(chat_with("knöt?", "\n```\n## user\nMore"), "messages")),
                     3);
}

static void what_cannot_be_applied_is_refused_with_its_line(void **state)
{
    (void)state;
    static const struct {
        const char *old, *new;
        size_t line;
        const char *reason;
    } cases[] = {
        {"title: Knots", "title: a: b", 3, "not YAML"},
        {"title: Knots", "title: \"open", 3, "not YAML"},
        {"title: Knots", "title: [a]", 3, "must be a text"},
        {"title: Knots", "title: a\ntitle: b", 4, "twice"},
        {"title: Knots", "colour: red", 3, "no place for \"colour\""},
        {"title: Knots", "aliases:\n  - Ties", 3, "no place for \"aliases\""},
        {"title: Knots", "colour: #red", 3, "no place for \"colour\""},
        {"[boats]", "[boats", 6, "not YAML"},
        {"[boats]", "[[[[boats]]]]", 6, "list of texts"},
        {"[boats]", "\n- #boats", 7, "quote a tag"},
        {"[boats]", "#boats #knots", 6, "for a comment"},
        {"title: Knots", "title: Knöts #2", 3, "for a comment"},
        {"created: 2025", "created: in 2025", 4, "not a time"},
        {"]\n---\n", "]\n", 1, "cut off"},
        {"\n## user", "\nHello\n## user", 9, "belongs to no turn"},
        {"aaaa", "cccc", 9, "no turn has the anchor cccc"},
        {"bbbb", "aaaa", 13, "twice, or has been moved"},
        {"## user", "## assistant", 9, "speaker"},
        {"A bowline", "A b\xf6wline", 15, "not UTF-8"},
        {"attachment: image", "picture", 17, "read-only"},
        {"[attachment: image] <!-- read-only -->", "", 13, "is missing"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(chat_with(cases[i].old, cases[i].new).data);
        assert_contains(text_of(error.message), cases[i].reason);
        assert_int_equal(error.line, cases[i].line);
    }
}

static void a_damaged_heading_does_not_join_two_turns(void **state)
{
    (void)state;
    static const char *const headings[] = {
        "### assistant <!-- bbbb -->", " ## assistant <!-- bbbb -->",
        "##assistant <!-- bbbb -->",   "## assistant <!-- bbbb ->",
        "## assistant <- bbbb -->",    "## assistant <!-- bbbb --> A bowline."};
    const struct text chat = kept_replace(CHAT, ", {\"type\": \"image\"}", "");
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        const struct text page =
            kept_replace(rendered(CHATS, chat), "## assistant <!-- bbbb -->", headings[i]);
        assert_null(patched(CHATS, chat, page).data);
        assert_contains(text_of(error.message), "## assistant <!-- bbbb -->");
        assert_int_equal(error.line, 13);
    }
    /* A message may speak of an anchor, and go on doing so when that turn is removed. */
    const struct text quoting = patched(
        CHATS, chat, kept_replace(rendered(CHATS, chat), "Which", "See <!-- bbbb -->. Which"));
    const struct text shorter =
        kept_replace(rendered(CHATS, quoting), "## assistant <!-- bbbb -->\n\nA bowline.", "");
    assert_int_equal(json_count(json_get(patched(CHATS, quoting, shorter), "messages")), 1);
}

static void bad_front_matter_is_refused_however_the_writes_are_cut(void **state)
{
    (void)state;
    const struct text good = TEXT(UTF8_BOM "---\r\ntitle: 潮\r\n---\r\n🌊\n---\n: [\n---\n");
    const struct text bad = TEXT("---\ntitle: a: b\n---\n");
    for (size_t step = 1; step < 8; step++) {
        struct page_check check = {0};
        for (size_t size = 0; size <= good.size; size += step)
            assert_int_equal(page_check_prefix(&check, (struct text){good.data, size}, &error), 0);
        check = (struct page_check){0};
        for (size_t size = 0; size < bad.size; size += step)
            assert_int_equal(page_check_prefix(&check, (struct text){bad.data, size}, &error), 0);
        assert_int_equal(page_check_prefix(&check, bad, &error), ERROR_INVALID);
    }
}

static void url_add(void *context, const struct part *attachment, struct buffer *url)
{
    (void)attachment;
    buffer_add_string(url, context);
}

static void a_link_to_an_attachment_is_no_edit(void **state)
{
    (void)state;
    char url[] = "../a%20b.png";
    const struct text page = rendered_with(CHATS, CHAT, (struct attachment_finder){url_add, url});
    assert_contains(page, "[attachment: image](../a%20b.png) <!-- read-only -->");
    assert_text_equal(patched(CHATS, CHAT, page), CHAT);
}

static void an_attachments_name_cannot_end_its_link(void **state)
{
    (void)state;
    const struct text chat =
        kept_replace(CHAT, "\"image\"}", "\"image\", \"name\": \"a](b) [c\\\\\"}");
    const struct text page = rendered(CHATS, chat);
    assert_contains(page, "[attachment: a\\](b) \\[c\\\\] <!--");
    assert_text_equal(patched(CHATS, chat, page), chat);
}

static void names_have_a_date_and_a_harmless_title(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{\"title\": \"a/b\\n\\u001b c \", \"createdAt\": 86400}", "1970-01-02 a-b c.md"},
        {"{\"title\": \".hidden\"}", "_.hidden.md"},
        {"{\"title\": \"-rf\"}", "_-rf.md"},
        {"{\"title\": \"a~0123456789ab\"}", "a-0123456789ab.md"},
        {"{\"body\": \"First words\"}", "First words.md"},
        {"{\"body\": \"\"}", "id.md"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct name name;
        assert_true(page_plain_name(NOTES, text_of(cases[i][0]), "id.json", &name));
        assert_string_equal(name.string, cases[i][1]);
        assert_string_equal(page_name_unhashed(page_hashed_name(name.string, "x").string).string,
                            name.string);
    }
}

/* ---- Properties ---- */

static void escaping_loses_nothing(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trial = random_trials(5000, 500000); trial > 0; trial--) {
        const struct text plain = awkward_text(&random);
        CLEANUP(buffer_release) struct buffer escaped = {0}, back = {0};
        prose_escape(&escaped, plain, true);
        prose_unescape(&back, buffer_text(&escaped), plain);
        assert_text_equal(buffer_text(&back), plain);
        assert_null(utf8_find_invalid(buffer_text(&escaped)));
        kept_release();
    }
}

static struct text random_entry(struct random *random, const struct entry_type *type)
{
    CLEANUP(buffer_release) struct buffer empty = {0};
    CLEANUP(transcript_release) struct transcript transcript = {0};
    assert_int_equal(transcript_create(type, awkward_text(random), NOW, &empty, &error), 0);
    assert_int_equal(transcript_read(&transcript, type, json_document(&empty), TRANSCRIPT_SHOWN),
                     0);
    const struct text tags[] = {awkward_text(random), TEXT("ropes")};
    struct edit edits[6] = {{EDIT_TAGS, .tags = tags, .tag_count = COUNT_OF(tags)}};
    size_t count = 1;
    if (transcript.body)
        edits[count++] = (struct edit){EDIT_BODY, .text = awkward_text(random)};
    for (size_t turns = transcript.body ? 0 : random_below(random, 6); turns > 0; turns--)
        edits[count++] = (struct edit){EDIT_INSERT, .text = awkward_text(random),
                                       .role = turns % 2 ? TEXT("user") : TEXT("assistant")};
    struct buffer entry = {0};
    if (transcript_edit(&transcript, edits, count, NOW, &entry, &(size_t){0}, &error) < 0)
        test_fail("%s", error.message);
    return json_root(kept_buffer(&entry));
}

static void random_entries_read_back_as_they_were_edited(void **state)
{
    (void)state;
    static const char *const places[][2] = {{"entryfs", "conversations"},
                                            {"entryfs", "notes"},
                                            {"chatgpt"},
                                            {"claude"},
                                            {"open-webui"}};
    struct random random = random_start();
    for (size_t trial = random_trials(400, 40000); trial > 0; trial--) {
        const char *const *const place = RANDOM_PICK(&random, places);
        const struct entry_type *const type = type_of(place[0], place[1]);
        const unsigned freedoms = MAY_RETITLE | MAY_TAG | (type == NOTES ? 0 : MAY_RESTRUCTURE);
        const struct text entry = random_entry(&random, type);
        struct text page = rendered(type, entry);
        assert_text_equal(patched(type, entry, page), entry);
        for (size_t count = 1 + random_below(&random, 3); count > 0; count--)
            page = page_edit_randomly(&random, page, freedoms);
        const struct text edited = json_root(patched(type, entry, page));
        if (!edited.data || entry_type_validate(type, edited, STAGE_DRAFT, &error) < 0)
            test_fail("line %zu: %s\n%s\n%s", error.line, error.message, entry.data, page.data);
        assert_text_equal(page_essence(rendered(type, edited)), page_essence(page));
        kept_release();
    }
}

static struct text random_neighbourhood(struct random *random, struct text id)
{
    CLEANUP(buffer_release) struct buffer node = buffer_of(TEXT("{}")), facts = {0}, triples = {0};
    json_set_string(&node, "name", id);
    json_set_string(&node, "entityType", awkward_text(random));
    for (size_t count = random_below(random, 4); count > 0; count--) {
        list_next(&facts);
        json_quote(&facts, awkward_text(random));
    }
    list_store(&facts, &node, "observations");
    for (size_t count = random_below(random, 4); count > 0; count--) {
        const struct text other = text_of(kept_printf("%zu%s", count, awkward_text(random).data));
        const struct text label = text_of(kept_printf("l%sl", awkward_text(random).data));
        list_next(&triples);
        triple_add(&triples, count % 2 ? (struct edge_ends){id, label, other}
                                       : (struct edge_ends){other, label, id});
    }
    struct buffer whole = {0};
    neighbourhood_add(&whole, buffer_text(&node), list_close(&triples));
    return kept_buffer(&whole);
}

/* Saving the page of one version over another, or over itself, gives just that version. */
static void random_nodes_read_back_as_they_were_edited(void **state)
{
    (void)state;
    const struct graph *const graph = type_of("mcp-memory", "entities")->graph;
    struct random random = random_start();
    for (size_t trial = random_trials(1000, 100000); trial > 0; trial--) {
        const struct text id = awkward_text(&random), wanted = random_neighbourhood(&random, id);
        const struct text old = trial % 2 ? wanted : random_neighbourhood(&random, id);
        CLEANUP(buffer_release) struct buffer text = {0}, node = {0}, triples = {0};
        CLEANUP(page_release) struct page page = {0};
        CLEANUP(edge_counts_release) struct edge_counts counts = {0};
        node_page_render(&text, graph, wanted, id);
        if (page_parse(&page, buffer_text(&text), &error) < 0 ||
            node_page_patch(&(struct node_patch){graph, old, .page = &page}, &node, &counts,
                            &error) < 0)
            test_fail("line %zu: %s\n%s", error.line, error.message, buffer_string(&text));
        assert_int_equal(json_digest(buffer_text(&node)), json_digest(neighbourhood_node(wanted)));
        edge_counts_list(&counts, TEXT_NONE, TEXT_NONE, &triples);
        assert_int_equal(json_count(buffer_text(&triples)),
                         json_count(neighbourhood_triples(wanted)));
        for (struct json_cursor at = json_cursor(neighbourhood_triples(wanted)); json_next(&at);)
            if (!text_find(buffer_text(&triples), at.value))
                test_fail("%.*s is not in %s", (int)at.value.size, at.value.data,
                          buffer_string(&triples));
        kept_release();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_chat_reads_as_front_matter_and_turns),
        scratch_test(an_edit_changes_only_its_string),
        scratch_test(tags_are_read_in_each_of_their_forms),
        scratch_test(how_an_editor_writes_the_file_makes_no_difference),
        scratch_test(a_heading_in_a_closed_code_block_is_text),
        scratch_test(what_cannot_be_applied_is_refused_with_its_line),
        scratch_test(a_damaged_heading_does_not_join_two_turns),
        scratch_test(bad_front_matter_is_refused_however_the_writes_are_cut),
        scratch_test(a_link_to_an_attachment_is_no_edit),
        scratch_test(an_attachments_name_cannot_end_its_link),
        scratch_test(names_have_a_date_and_a_harmless_title),
        scratch_test(escaping_loses_nothing),
        scratch_test(random_entries_read_back_as_they_were_edited),
        scratch_test(random_nodes_read_back_as_they_were_edited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
