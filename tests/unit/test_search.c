#include "test_search.h"

#include "ops/render/links.h"
#include "ops/search/excerpt.h"
#include "ops/search/groups.h"
#include "ops/search/lookup.h"

/* A top-level array of these entries, written with ' for ". */
static struct image *image_with(const char *entries)
{
    struct buffer store = {0};
    buffer_printf(&store, "[%s]", entries);
    for (size_t i = 0; i < store.size; i++)
        if (store.data[i] == '\'')
            store.data[i] = '"';
    return image_of(kept_buffer(&store));
}

struct expectation {
    const char *query;
    const char *names;
};

static void expect(const struct image *image, const struct expectation *cases)
{
    for (; cases->query; cases++)
        if (!text_equal(found(image, cases->query), text_of(cases->names)))
            test_fail("%s\n got: %s\nwant: %s", cases->query, found(image, cases->query).data,
                      cases->names);
}

static void words_and_filters_select_native_entries(void **state)
{
    (void)state;
    CLEANUP(image_drop) struct image *image = image_of(sample_read("entryfs.json"));
    expect(image, (const struct expectation[]){
                      {"", "renew debug-2 debug-1 debug-0 gateway tide-tables "},
                      {"CERTIFICATE", "renew gateway "},
                      {"certificate\u3000friday", "gateway "},
                      {"certificate -friday", "renew "},
                      {"\"the certificate\"", "renew "},
                      {"certificate -\"the certificate\"", "gateway "},
                      {"GRÜSSE", "gateway "},
                      {"Ko\u0308ln", "gateway "},
                      {"koln", ""},
                      {"ö", "gateway "},
                      {"milestone", "debug-0 "},
                      {"tag:OPS,design", "renew tide-tables "},
                      {"tag:ops tag:design", ""},
                      {"tag:op", ""},
                      {"-tag:ops,design,milestone in:checkpoints/", "debug-2 debug-1 "},
                      {"IN:notes,conversations", "renew gateway tide-tables "},
                      {"session:debug title:\"out dns\"", "debug-1 "},
                      {"title:certificate", "renew "},
                      {"context:technical state:decisive", "tide-tables "},
                      {"after:2026 before:2026-11-03", "tide-tables "},
                      {"after:2026-11-03T15:01 before:2026-11-03T17:00+01:00", "debug-2 debug-1 "},
                      {"after:2026-12", ""},
                      {0},
                  });
}

static void keys_and_records_are_not_text(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image = image_with(
        "{'id': 'a', 'created_at': '2026-01-01', 'secret': 7, 'env_vars': {'K': 'hunter2'},"
        " 'parent': '907a70c3-1012-4037-b64c-e4228c38fb29', '\\u0072ole': 'user', 'type': 'text'},"
        "{'id': 'b', 'role': 'power user', 'children': ['Ann'], 'v': [['2026 secret', 'text 7']]}");
    expect(image, (const struct expectation[]){{"secret", "b "},
                                               {"2026", "b "},
                                               {"7", "b "},
                                               {"user", "b "},
                                               {"text", "b "},
                                               {"a", "b "},
                                               {"hunter2", ""},
                                               {"\"secret text\"", ""},
                                               {0}});
}

static void punctuation_is_part_of_a_word(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image =
        image_with("{'id': 'url', 'v': 'https:\\/\\/example.org\\/a,b'},"
                   "{'id': 'inch', 'v': 'a 5\\\" nail - tag:x'},"
                   "{'id': 'lines', 'v': 'one\\r\\n\\ttwo\\u0000six \\ud83e C:\\\\new'}");
    expect(image, (const struct expectation[]){{"https://example.org/a,b", "url "},
                                               {"5\"", "inch "},
                                               {"-", "inch "},
                                               {"\"tag:x\"", "inch "},
                                               {"\"one  two\"", "lines "},
                                               {"six", "lines "},
                                               {"c:\\new", "lines "},
                                               {"ttwo", ""},
                                               {"d83e", ""},
                                               {"after:1970", ""},
                                               {"-after:1970", "lines inch url "},
                                               {0}});
}

static void choff_filters_read_metadata_and_else_markers(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image = image_with(
        "{'id': 'parsed', 'content': '[type:stale] [level:basic]', 'choffDocument': {'contexts':"
        " [{'value': 'a-b'}], 'states': [{'values': [{'state': 'calm'}]}]}, 'metadata': {'anchors':"
        " [{'type': 'blocker'}], 'pchoff': {'types': ['analysis'], 'insights': ['direct']}}},"
        "{'id': 'marked', 'content': '[type:analysis] [insight\\u003aemergent] &pattern:stable@"
        " {source:user} {state:weighted|calm[0.6]|tense[0.4]|}'}");
    expect(image, (const struct expectation[]){{"type:analysis", "marked parsed "},
                                               {"type:stale", ""},
                                               {"level:basic insight:direct", "parsed "},
                                               {"anchor:blocker context:a-b", "parsed "},
                                               {"state:calm", "marked parsed "},
                                               {"state:weighted", ""},
                                               {"insight:emergent state:tense", "marked "},
                                               {"pattern:stable source:user", "marked "},
                                               {0}});
}

static void a_malformed_query_says_what_to_do(void **state)
{
    (void)state;
    struct buffer many = {0};
    for (size_t i = 0; i <= QUERY_TERMS_MAX; i++)
        buffer_add_string(&many, "in:x ");
    const char *const cases[][2] = {
        {"a \"b c", "the phrase \"b c has no end; add a closing quote"},
        {"\" \"", "a phrase is empty"},
        {"tag:", "tag: lacks a value"},
        {"tag:a, b", "tag: lacks a value"},
        {"after:may", "after:may names no time"},
        {"before:2026-13", "before:2026-13 names no time"},
        {"after:20260501", "after:20260501 names no time"},
        {"\xff", "not UTF-8"},
        {kept_buffer(&many).data, "limit of 64 terms"},
        {kept_printf("%4097s", "x"), "limit of 4096 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(query_release) struct query query = {0};
        struct error error = {0};
        assert_int_equal(query_parse(&query, text_of(cases[i][0]), &error), -EDOM);
        assert_contains(text_of(error.message), cases[i][1]);
    }
}

static struct text excerpt_of(const char *entry, const char *text)
{
    CLEANUP(image_drop) struct image *image = image_with(entry);
    CLEANUP(query_release) struct query query = query_of(text);
    const struct hit hit = hit_of(&image->collections[0], 0);
    struct buffer out = {0};
    excerpt_add(&out, &query, &hit, &(struct excerpt_style){24, "<", ">"});
    return kept_buffer(&out);
}

static void an_excerpt_marks_the_matches_on_one_safe_line(void **state)
{
    (void)state;
    assert_text(excerpt_of("{'title': 'Oil', 'v': 'Oil,\\n\\nGr\\u00fc\\u00dfe'}", "oil GRÜSSE -e"),
                "<Oil>, <Grüße>");
    assert_text(excerpt_of("{'v': 'zero one two three four five six seven eight'}", "four"),
                "…three <four> five six s…");
    assert_text(excerpt_of("{'v': '潮汐表を更新する潮汐表を更新する'}", "表"),
                "潮汐<表>を更新する潮汐<表>…");
    assert_text(excerpt_of("{'v': 'a\\u001b[2J\\ud83e'}", "j"), "a\ufffd[2<J>\ufffd");
    assert_text(
        excerpt_of("{'title': 'Oil', 'messages': [{'role': 'user', 'content': 'Hi'}]}", "oil"),
        "Hi");
}

static struct text link_names(const struct image *image, enum link_order order)
{
    CLEANUP(hits_release) struct hits hits = hits_of(image, "");
    CLEANUP(links_release) struct links links = {0};
    assert_int_equal(links_name(&links, &hits, order), 0);
    struct buffer names = {0};
    for (size_t i = 0; i < links.count; i++) {
        assert_ptr_equal(links_find(&links, links.items[i].name), &links.items[i]);
        buffer_printf(&names, "%s\n", links.items[i].name);
    }
    return kept_buffer(&names);
}

static void links_are_named_by_date_or_number_and_title(void **state)
{
    (void)state;
    const struct text sample = sample_read("entryfs.json");
    CLEANUP(image_drop) struct image *image = image_of(sample);
    assert_text(link_names(image, LINKS_BY_SEQUENCE),
                "2026-11-03 Renew the certificate.json\n0002 Fixed by renewing.json\n"
                "0001 Ruled out DNS.json\n0000 Reproduced the timeout.json\n"
                "2026-11-03 Grüße aus Köln. The gateway certificate expires on Friday..json\n"
                "2026-11-02 Where to keep the tide tables.json\n");
    assert_contains(link_names(image, LINKS_BY_DATE), "\n2026-11-03 Ruled out DNS.json\n");
    CLEANUP(image_drop) struct image *wide = image_of(kept_replace(sample, "r\": 2", "r\": 12345"));
    assert_contains(link_names(wide, LINKS_BY_SEQUENCE),
                    "\n12345 Fixed by renewing.json\n00001 Ruled out DNS.json\n");
}

static void any_title_makes_a_usable_name(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image = image_with(
        kept_printf("{'id': 'blank', 'title': ' \\n'}, {'title': '-rf'}, {'title': '../a/b'},"
                    "{'title': ' a\\u0000\\u001b\\n\\ud83eb '}, {'title': '%0119dé and more'}",
                    0));
    assert_text(link_names(image, LINKS_BY_DATE),
                kept_printf("%0119d….json\na b.json\n_..-a-b.json\n_-rf.json\nblank.json\n", 0));
}

static void clashing_links_keep_their_names_when_others_come_and_go(void **state)
{
    (void)state;
    const char *const twins = "{'id': 1, 'title': 'Oil'}, {'id': 2, 'title': 'Oil'}";
    CLEANUP(image_drop) struct image *two = image_with(twins);
    CLEANUP(image_drop)
    struct image *three = image_with(kept_printf("{'id': 0, 'title': 'Oil'}, %s", twins));
    const struct text names = link_names(two, LINKS_BY_DATE);
    assert_int_equal(names.size, 2 * strlen("Oil~12345678.json\n"));
    assert_true(text_starts_with(link_names(three, LINKS_BY_DATE), names));

    CLEANUP(image_drop)
    struct image *mimic =
        image_with(kept_printf("{'id': 0, 'title': '%.12s'}, %s", names.data, twins));
    assert_contains(link_names(mimic, LINKS_BY_DATE), kept_printf("%.12s-2.json", names.data));
}

static struct text grouped(const struct image *image, enum facet facet)
{
    CLEANUP(groups_release) struct groups groups = {0};
    assert_int_equal(groups_build(&groups, image, facet), 0);
    struct buffer lines = {0};
    for (size_t i = 0; i < groups.count; i++)
        buffer_printf(&lines, "%s: %s\n", groups.items[i]->name,
                      hit_names(&groups.items[i]->hits).data);
    return kept_buffer(&lines);
}

static void groups_have_names_that_a_directory_can_bear(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image = image_with(
        "{'id': 'a', 'tags': ['x/y', '..', 'x\\/y', null], 'date': '2026-06-01T00:30+01:00'},"
        "{'id': 'b', 'tags': [{'name': 'x/y'}, 7], 'session_id': 12}");
    assert_text(grouped(image, FACET_TAG), "x%2Fy: a b \n%2E.: a \n7: b \n");
    assert_text(grouped(image, FACET_MONTH), "2026-05: a \nundated: b \n");
    assert_text(grouped(image, FACET_SESSION), "12: b \n");
}

static void an_exact_id_outranks_a_prefix(void **state)
{
    (void)state;
    CLEANUP(image_drop)
    struct image *image =
        image_with("{'id': 'ab'}, {'id': 'abc'}, {'id': 'x/y'}, {'id': 42}, {'id': 'ab.json'}");
    static const struct expectation cases[] = {
        {"ab", "ab "},
        {"a", "ab abc ab.json "},
        {"ab.json", "ab "},
        {"x/", "x%2Fy "},
        {"x%2Fy.json", "x%2Fy "},
        {"4", "42 "},
        {"entries/4", "42 "},
        {"notes/ab", ""},
        {"/mnt/entries/abc.json", "abc "},
        {"b", ""},
        {"myentries/abc.json", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        CLEANUP(hits_release) struct hits hits = {0};
        assert_int_equal(lookup_entries(image, text_of(cases[i].query), &hits), 0);
        assert_text(hit_names(&hits), cases[i].names);
    }
}

static void a_large_store_is_searched_whole_and_in_order(void **state)
{
    (void)state;
    struct buffer store = {0}, expected = {0};
    for (size_t i = 0; i < 1501; i++) {
        buffer_printf(&store, "%s{\"id\": %zu, \"v\": \"%6000s\"}",
                      i == 0     ? "{\"a\": ["
                      : i == 700 ? "], \"none\": [], \"b\": ["
                                 : ",",
                      i, i % 3 == 1 ? "hay" : "needle");
        if (i % 3 != 1)
            buffer_printf(&expected, "%zu ", i);
    }
    buffer_add_string(&store, "]}");
    CLEANUP(image_drop) struct image *image = image_of(kept_buffer(&store));
    CLEANUP(query_release) struct query query = query_of("needle");
    CLEANUP(hits_release) struct hits hits = {0};
    assert_int_equal(search_run(&query, image, &hits), 0);
    assert_text_equal(hit_names(&hits), kept_buffer(&expected));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(words_and_filters_select_native_entries),
        scratch_test(keys_and_records_are_not_text),
        scratch_test(punctuation_is_part_of_a_word),
        scratch_test(choff_filters_read_metadata_and_else_markers),
        scratch_test(a_malformed_query_says_what_to_do),
        scratch_test(an_excerpt_marks_the_matches_on_one_safe_line),
        scratch_test(links_are_named_by_date_or_number_and_title),
        scratch_test(any_title_makes_a_usable_name),
        scratch_test(clashing_links_keep_their_names_when_others_come_and_go),
        scratch_test(groups_have_names_that_a_directory_can_bear),
        scratch_test(an_exact_id_outranks_a_prefix),
        scratch_test(a_large_store_is_searched_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
