#include "test_format.h"

#define TYPE type_of("choff", 0)

static struct text entry_at(size_t index)
{
    return sample_entry("choff.json", "entries", index);
}

/* The first occurrence of a text is the one in the content. */
static struct text edited(struct text entry, const char *old, const char *new)
{
    const struct text result = derived(TYPE, kept_replace(entry, old, new), entry);
    assert_text(problems(TYPE, result, STAGE_STORED), "");
    return result;
}

static void content_alone_becomes_a_whole_entry(void **state)
{
    (void)state;
    const struct text entry =
        completed(TYPE, quoted("{'id':'a','content':'hi [context:x]'}"), TEXT_NONE);
    assert_json(entry,
                "{'id':'a','content':'hi [context:x]','tags':['context:x'],"
                "'timestamp':'2026-12-25T10:15:00.250Z','choffDocument':{'text':'hi [context:x]',"
                "'states':[],'contexts':[{'value':'x','position':{'start':3,'end':14},"
                "'raw':'[context:x]'}],'patterns':[],'directionals':[],'branches':[],"
                "'socialLayers':[],'errors':[],'parseTime':0,'statistics':{'totalMarkers':1,"
                "'markerDensity':7.142,'branchComplexity':0}},"
                "'metadata':{'tokensProcessed':2,'anchorsExtracted':0}}");
    assert_text(problems(TYPE, entry, STAGE_STORED), "");
    assert_text_equal(derived(TYPE, entry, TEXT_NONE), entry);
    assert_member(completed(TYPE, quoted("{'content':''}"), TEXT_NONE), "tags", NULL);
}

static void fresh_fields_agree_with_the_owners(void **state)
{
    (void)state;
    static const char *const paths[] = {"choffDocument.text", "choffDocument.contexts",
                                        "metadata.tokensProcessed", "choffDocument.states"};
    for (size_t index = 0; index < 4; index++) {
        const struct text entry = entry_at(index);
        const struct text fresh =
            completed(TYPE, with(with(entry, "choffDocument", NULL), "metadata", NULL), TEXT_NONE);
        /* The third entry has a blended state, which only the owner writes. */
        for (size_t i = 0; i < COUNT_OF(paths) - (index == 2); i++)
            assert_text_equal(json_get(fresh, paths[i]), json_get(entry, paths[i]));
    }
}

static void inner_fields_are_inherited_while_their_source_stands(void **state)
{
    (void)state;
    const struct text entry = entry_at(2);
    const struct text draft = with(entry, "choffDocument.states", NULL);
    assert_text_equal(json_get(completed(TYPE, draft, entry), "choffDocument.states"),
                      json_get(entry, "choffDocument.states"));
    assert_member(completed(TYPE, with(draft, "content", "'plain'"), entry), "choffDocument.states",
                  "[]");
}

static void what_breaks_the_owner_is_refused(void **state)
{
    (void)state;
    const struct text entry = entry_at(0);
    assert_json(problems(TYPE, with(entry, "choffDocument.contexts", NULL), STAGE_STORED),
                "'choffDocument.contexts' is missing; add it as an array");
    assert_json(problems(TYPE, with(entry, "choffDocument.states", "[null]"), STAGE_DRAFT),
                "'choffDocument.states[0]' is null; make it an object");
    assert_json(problems(TYPE, kept_replace(entry, "\"decision\"", "\"idea\""), STAGE_DRAFT),
                "'metadata.anchors[0].type' is not a type of anchor; use 'decision', 'blocker', "
                "'breakthrough' or 'question'");
    assert_json(problems(TYPE, TEXT("{}"), STAGE_DRAFT),
                "'content' is missing; add it as a string");
    assert_json(envelope_problems("choff", quoted("{'version':'1','entries':[],'metadata':{},"
                                                  "'deletedEntries':[1]}")),
                "'metadata.totalWrites' is missing; add it as a number\n"
                "'deletedEntries[0]' is a number; make it a string");
}

static void only_an_edit_of_the_content_refreshes(void **state)
{
    (void)state;
    const struct text stale = with(entry_at(0), "content", "'other'");
    const struct text retagged = with(stale, "tags", "[]");
    assert_text_equal(derived(TYPE, retagged, stale), retagged);
    assert_member(derived(TYPE, stale, TEXT_NONE), "choffDocument.text", "'other'");
    const struct text both = with(stale, "choffDocument.text", "'other'");
    assert_text_equal(derived(TYPE, both, TEXT_NONE), both);
    assert_lacks(derived(TYPE, both, entry_at(0)), "tide");
    assert_text_equal(derived(TYPE, entry_at(1), entry_at(0)), entry_at(1));
}

static void an_edit_changes_only_what_follows_from_it(void **state)
{
    (void)state;
    const struct text entry = entry_at(3);
    struct text expected = with(entry, "metadata.pchoff", NULL);
    expected =
        kept_replace(kept_replace(expected, "like this", "like that"), "like this", "like that");
    assert_text_equal(edited(entry, "like this", "like that"), expected);
}

static void markers_move_in_utf16_units(void **state)
{
    (void)state;
    const struct text entry = edited(entry_at(2), "[context:planning] ", "🦀 [context:sea]  ");
    assert_member(entry, "choffDocument.contexts",
                  "[{'value':'sea','position':{'start':3,'end':16},'raw':'[context:sea]'}]");
    assert_member(entry, "choffDocument.states",
                  "[{'type':'weighted','values':[{'state':'calm','weight':0.6},{'state':'curious',"
                  "'weight':0.4}],'position':{'start':47,'end':87},"
                  "'raw':'{state:weighted|calm[0.6]|curious[0.4]|}'},{'type':'simple',"
                  "'value':'curious','position':{'start':115,'end':130},'raw':'{state:curious}'}]");
    assert_member(entry, "choffDocument.directionals",
                  "[{'type':'forward','position':{'start':107,'end':108},'raw':'→'}]");
    assert_contains(compact(json_get(entry, "metadata.anchors")), "{\"start\":115,\"end\":115}");
    assert_member(entry, "tags", "['context:sea','anchor:question']");
    assert_member(entry, "metadata.tokensProcessed", "13");
    assert_lacks(entry, "planning");
}

static void repeated_markers_take_the_occurrences_that_are_left(void **state)
{
    (void)state;
    const struct text entry = quoted(
        "{'content':'x→→','choffDocument':{'text':'→→→','errors':[{'message':'→'}],"
        "'directionals':[{'raw':'→','position':{}},{'raw':'→','position':{}},{'raw':'→'}]}}");
    const struct text result = derived(TYPE, entry, TEXT_NONE);
    assert_member(result, "choffDocument.directionals",
                  "[{'raw':'→','position':{'start':1,'end':2}},"
                  "{'raw':'→','position':{'start':2,'end':3}}]");
    assert_member(result, "choffDocument.errors", "[]");
    assert_member(result, "choffDocument.patterns", NULL);
}

static void removed_text_lives_on_nowhere(void **state)
{
    (void)state;
    static const char *const words[] = {
        "decisive", "technical", "tide", "analysis", "basic", "blocked", "gateway", "renew",
        "planning", "Köln",      "calm", "curious",  "open",  "→",       "emoji",   "ud83e"};
    for (size_t index = 0; index < 4; index++) {
        const struct text old = entry_at(index);
        const struct text replaced = derived(TYPE, with(old, "content", "'gone'"), old);
        const struct text rewritten =
            derived(TYPE, completed(TYPE, quoted("{'content':'gone'}"), old), old);
        for (size_t i = 0; i < COUNT_OF(words); i++) {
            assert_lacks(replaced, words[i]);
            assert_lacks(rewritten, words[i]);
        }
        assert_member(replaced, "metadata.anchors", "[]");
        assert_member(replaced, "tags", "[]");
        assert_text_equal(json_get(rewritten, "timestamp"), json_get(old, "timestamp"));
    }
}

static void an_anchor_goes_with_its_own_sentence(void **state)
{
    (void)state;
    const struct text entry = edited(entry_at(1), "Stuck on the harbour gateway certificate",
                                     "All is well with us at sea so");
    assert_member(entry, "metadata.anchors",
                  "[{'id':'anchor_1798196434231_2','type':'question','text':'Should we renew it by "
                  "hand','confidence':0.7875,'position':{'start':67,'end':94},'extractedAt':"
                  "'2026-12-25T11:00:34.231Z','extractionMethod':'regex','requiresAnswer':true}]");
    assert_member(entry, "metadata.anchorsExtracted", "1");
    assert_member(entry, "tags", "['context:deployment','anchor:question']");

    const struct text anchors = json_get(entry_at(1), "metadata.anchors");
    assert_text_equal(json_get(edited(entry_at(1), "hand?", "hand? No."), "metadata.anchors"),
                      anchors);
    const struct text calmer = edited(entry_at(1), "{state:blocked}", "{state:relaxed}");
    assert_int_equal(json_count(json_get(calmer, "metadata.anchors")), 2);
    assert_lacks(calmer, "blocked");
}

static void an_anchor_follows_a_corrected_sentence(void **state)
{
    (void)state;
    const struct text entry = edited(entry_at(0), "tide", "current");
    assert_contains(json_get(entry, "metadata.anchors"),
                    "\"[context:technical] We decided to keep the current tables in one file. We "
                    "decided to keep the current tables in one file\"");
    assert_lacks(entry, "tide");
    assert_member(entry, "tags", "['context:technical','anchor:decision']");
    const struct text twice =
        edited(edited(entry_at(1), "Should", "Must"), "harbour gateway", "pier");
    assert_contains(twice, "\"Must we renew it by hand\"");
    assert_contains(twice, ". Stuck on the pier certificate\"");
    assert_lacks(twice, "gateway");
}

static void a_rationale_follows_its_text_or_goes(void **state)
{
    (void)state;
    const struct text entry = with(
        completed(
            TYPE,
            quoted("{'id':'a','content':'We chose oak. Mostly because the teak is too dear.'}"),
            TEXT_NONE),
        "metadata.anchors",
        "[{'type':'decision','text':'We chose oak','rationale':'the teak is too dear'}]");
    assert_member(edited(entry, "teak", "elm"), "metadata.anchors",
                  "[{'type':'decision','text':'We chose oak','rationale':'the elm is too dear'}]");
    assert_member(edited(entry, " Mostly because the teak is too dear.", ""), "metadata.anchors",
                  "[{'type':'decision','text':'We chose oak'}]");
}

static void a_summary_that_was_edited_with_the_content_keeps_no_removed_text(void **state)
{
    (void)state;
    static const char *const words[] = {"ebb", "spring and neap"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        /* As sed does: the word changes in the content, the parsed text, the summary and the
         * anchor. */
        struct text entry = entry_at(0);
        while (text_find(entry, TEXT("tide")))
            entry = kept_replace(entry, "tide", words[i]);
        entry = derived(TYPE, entry, entry_at(0));
        const struct text replaced = derived(TYPE, with(entry, "content", "'gone'"), entry);
        assert_member(replaced, "summary", "'gone... (1 anchors)'");
        assert_lacks(replaced, "tables");
    }
}

static void what_the_owners_search_reads_is_required(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"metadata.anchors", "[{'type':'question'}]", "'metadata.anchors[0].text' is missing"},
        {"choffDocument.contexts", "[{}]", "'choffDocument.contexts[0].value' is missing"},
        {"choffDocument.contexts", "[{'value':1}]",
         "'choffDocument.contexts[0].value' is a number"},
        {"choffDocument.states", "[{'type':'simple'}]",
         "'choffDocument.states[0].value' is missing"},
        {"metadata.pchoff", "{'types':'analysis'}", "'metadata.pchoff.types' is a string"},
        {"metadata.pchoff", "{'sources':[1]}", "'metadata.pchoff.sources[0]' is a number"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_contains(problems(TYPE, with(entry_at(0), cases[i][0], cases[i][1]), STAGE_DRAFT),
                        quoted(cases[i][2]).data);
    assert_text(problems(TYPE, entry_at(2), STAGE_STORED), "");
}

static void an_anchor_that_was_no_quotation_goes_with_its_words(void **state)
{
    (void)state;
    const struct text entry =
        with(completed(TYPE, quoted("{'id':'a','content':'use {state:x} teak now'}"), TEXT_NONE),
             "metadata.anchors", "[{'type':'decision','text':'Decided: use teak'}]");
    assert_int_equal(json_count(json_get(edited(entry, "now", "soon"), "metadata.anchors")), 1);
    assert_member(edited(entry, "teak", "oak"), "metadata.anchors", "[]");
}

static void tags_of_the_user_stay(void **state)
{
    (void)state;
    const struct text entry = with(entry_at(3), "tags", "['a','context:technical','anchor:b']");
    assert_member(edited(entry, "[context:technical]", "[context:y][context:x][context:y]"), "tags",
                  "['a','context:y','context:x','anchor:b']");
}

static void the_summary_follows_only_if_it_was_the_beginning(void **state)
{
    (void)state;
    const struct text entry = edited(entry_at(3), "The summary", "A summary");
    assert_member(entry, "summary",
                  "'A summary of this entry is cut inside an emoji, which leaves half of a "
                  "surrogate pair in the stor🦀 ... (0 anchors)'");
    assert_text_equal(json_get(edited(entry, "A summary", "The summary"), "summary"),
                      json_get(entry_at(3), "summary"));
    assert_member(edited(with(entry, "summary", "'Mine'"), "A summary", "X"), "summary", "'Mine'");

    const struct text brief = quoted("{'content':'hi','summary':'hi...'}");
    assert_member(derived(TYPE, quoted("{'content':'hi all','summary':'hi all...'}"), brief),
                  "summary", "'hi all...'");
    assert_member(
        derived(TYPE, quoted("{'content':'x','summary':'Mine'}"), quoted("{'content':''}")),
        "summary", "'Mine'");
}

static struct text bookkept(struct text envelope, struct commit_summary tally)
{
    struct buffer document = {0};
    buffer_add(&document, envelope);
    tally.now = NOW;
    format_find("choff")->bookkeep(&document, &tally);
    return kept_buffer(&document);
}

static void a_commit_keeps_the_owners_records(void **state)
{
    (void)state;
    const struct text envelope =
        quoted("{'lastModified':'','deletedEntries':['a','b'],'metadata':{'totalWrites':5}}");
    const struct text deleted[] = {quoted("'\\u0062'"), quoted("'c'"), quoted("'c'"),
                                   quoted("'d'")};
    const struct text present[] = {quoted("'\\u0061'"), quoted("'d'")};
    assert_json(bookkept(envelope, (struct commit_summary){2, deleted, 4, present, 2, 0}),
                "{'lastModified':'2026-12-25T10:15:00.250Z','deletedEntries':['b','c'],"
                "'metadata':{'totalWrites':7}}");
    assert_member(bookkept(envelope, (struct commit_summary){.additions = -1}),
                  "metadata.totalWrites", "4");
    assert_member(bookkept(envelope, (struct commit_summary){.additions = -9}),
                  "metadata.totalWrites", "0");

    const struct text file = sample_read("choff.json");
    assert_text_equal(bookkept(file, (struct commit_summary){0}),
                      kept_replace(file, "11:00:34.268Z", "10:15:00.250Z"));
}

static void vacuum_forgets_deleted_ids(void **state)
{
    (void)state;
    struct buffer document = {0};
    buffer_add(&document, sample_read("choff.json"));
    format_find("choff")->vacuum(&document, NOW);
    assert_true(text_ends_with(kept_buffer(&document),
                               quoted("  'deletedEntries': [],\n  'metadata': {\n"
                                      "    'totalWrites': 5,\n"
                                      "    'lastVacuum': '2026-12-25T10:15:00.250Z'\n  }\n}")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_alone_becomes_a_whole_entry),
        cmocka_unit_test(fresh_fields_agree_with_the_owners),
        cmocka_unit_test(inner_fields_are_inherited_while_their_source_stands),
        cmocka_unit_test(what_breaks_the_owner_is_refused),
        cmocka_unit_test(only_an_edit_of_the_content_refreshes),
        cmocka_unit_test(an_edit_changes_only_what_follows_from_it),
        cmocka_unit_test(markers_move_in_utf16_units),
        cmocka_unit_test(repeated_markers_take_the_occurrences_that_are_left),
        cmocka_unit_test(removed_text_lives_on_nowhere),
        cmocka_unit_test(an_anchor_goes_with_its_own_sentence),
        cmocka_unit_test(an_anchor_follows_a_corrected_sentence),
        cmocka_unit_test(a_rationale_follows_its_text_or_goes),
        cmocka_unit_test(a_summary_that_was_edited_with_the_content_keeps_no_removed_text),
        cmocka_unit_test(what_the_owners_search_reads_is_required),
        cmocka_unit_test(an_anchor_that_was_no_quotation_goes_with_its_words),
        cmocka_unit_test(tags_of_the_user_stay),
        cmocka_unit_test(the_summary_follows_only_if_it_was_the_beginning),
        cmocka_unit_test(a_commit_keeps_the_owners_records),
        cmocka_unit_test(vacuum_forgets_deleted_ids),
    };
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
