/* Drafts: when they are saved, when they are refused, and what is kept of them. */
#include "store/lookup.h"
#include "test_save.h"

static void text_is_refused_at_the_first_byte_that_dooms_it(void **state)
{
    (void)state;
    static const struct {
        const char *good;
        const char *fatal;
    } cases[] = {
        {"", "j"},
        {"{\"value\": \"3\"", "\""},
        {"{\"value\": \"3\",", "}"},
        {"{\"value\": \"3\"} ", "{"},
        {"{\"id\": \"stranger\"", "}"},
        {"{\"value\": 1, \"value\": 2", "}"},
        {"{\n<<<<<<", " "},
        {"{ ", "<"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct draft *const draft = draft_begin(EDITOR, "a.json");
        size_t at = 0;
        for (; cases[i].good[at]; at++)
            assert_int_equal(draft_write(draft, at, (struct text){&cases[i].good[at], 1}), 0);
        assert_int_equal(draft_write(draft, at, text_of(cases[i].fatal)), -EBADMSG);
        draft_close(draft);
        assert_int_equal(refusals_read().count, i + 1);
        assert_text(refusals_read().text, kept_printf("%s%s", cases[i].good, cases[i].fatal));
    }
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void a_refusal_is_final_and_later_lines_are_kept_in_order(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT("{\n")), 0);
    /*
     * The offset stays where the first write failed. One line is tried twice, and then with more.
     */
    static const char *const writes[] = {"oops\n", "two\n", "two\n", "two\nthree\n", "}\n"};
    for (size_t i = 0; i < COUNT_OF(writes); i++)
        assert_int_equal(draft_write(draft, 2, text_of(writes[i])), -EBADMSG);
    assert_int_equal(draft_truncate(draft, 0), -EBADMSG);
    assert_int_equal(draft_sync(draft, EDITOR), -EBADMSG);
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    assert_int_equal(refusals_read().count, 0);
    draft_close(draft);
    assert_text(refusals_read().text, "{\noops\ntwo\nthree\n}\n");
    assert_contains(refusals_read().reason, "items/a.json:2:1:");
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void scattered_writes_are_judged_at_the_flush(void **state)
{
    (void)state;
    assert_int_equal(file_save(EDITOR, "a.json", "{\"id\":\"a\",\"value\":\"long\"}"), 0);
    struct draft *draft = NULL;
    assert_int_equal(draft_open(saves, EDITOR, &CODEC_JSON, ITEM("a.json"), NULL, false, &draft),
                     0);
    assert_int_equal(draft_write(draft, 19, TEXT("3\"}")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    assert_int_equal(draft_truncate(draft, 22), 0);
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "a=3 b=2");
    assert_int_equal(refusals_read().count, 0);
}

static void text_that_is_written_over_is_scanned_again(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    assert_int_equal(draft_write(draft, 1, TEXT("?")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void only_the_openers_flush_saves_or_fails(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    assert_int_equal(draft_write(draft, DRAFT_APPEND, TEXT("{\"id\": \"a\", ")), 0);
    assert_int_equal(draft_flush(draft, OTHER), 0);
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    assert_int_equal(draft_write(draft, DRAFT_APPEND, TEXT("\"value\": \"3\"}\n")), 0);
    assert_int_equal(draft_flush(draft, OTHER), 0);
    assert_pairs(pairs_of_store(store), "a=1 b=2");

    struct caller editor = *EDITOR;
    assert_int_equal(draft_flush(draft, &editor), 0);
    assert_true(editor.sequence > 0);
    assert_text(file_text("a.json"), A3);
    draft_close(draft);
    assert_int_equal(refusals_read().count, 0);
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1");
}

static void closing_saves_what_no_flush_did(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "a=3 b=2");
}

static void empty_and_cut_off_text_are_recorded_at_the_close(void **state)
{
    (void)state;
    draft_close(draft_begin(EDITOR, "a.json"));
    assert_contains(refusals_read().reason, "empty");
    assert_int_equal(file_save(EDITOR, "a.json", "{\"value\": "), -EBADMSG);
    assert_contains(refusals_read().reason, "cut off");
    assert_int_equal(refusals_read().count, 2);
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void opening_without_writing_changes_nothing(void **state)
{
    (void)state;
    const uint64_t generation = store_generation(store);
    const int64_t modified = file_attributes("a.json").modified;
    struct draft *draft = NULL;
    assert_int_equal(draft_open(saves, EDITOR, &CODEC_JSON, ITEM("a.json"), NULL, false, &draft),
                     0);
    assert_int_equal(draft_sync(draft, EDITOR), 0);
    draft_close(draft);
    assert_int_equal(store_generation(store), generation);
    assert_int_equal(file_attributes("a.json").modified, modified);
    assert_int_equal(draft_open(saves, EDITOR, &CODEC_JSON, ITEM("c.json"), NULL, false, &draft),
                     -ENOENT);
}

static void an_empty_new_file_shows_but_is_not_in_the_store(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "c.json");
    assert_text(file_text("c.json"), "");
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_text(file_text("c.json"), "");
    assert_int_equal(file_attributes("c.json").mode, FRESH.mode);
    assert_pairs(pairs_sync(store), "a=1 b=2");
    assert_int_equal(file_save(OTHER, "c.json", "{\"value\": \"3\"}"), 0);
    assert_pairs(pairs_sync(store), "a=1 b=2 c=3");
}

static void a_refused_new_file_vanishes(void **state)
{
    (void)state;
    assert_int_equal(file_save(EDITOR, "c.json", "junk"), -EBADMSG);
    assert_text_equal(file_text("c.json"), TEXT_NONE);
    assert_int_equal(name_changes, 1);
}

static void a_conflict_is_accepted_wherever_the_writes_divide_it(void **state)
{
    (void)state;
    static const char *const markers[] = {"<<<<<<< ours", "||||||| base", "=======", ">>>>>>> x"};
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        const struct text text = text_of(kept_printf("{\"id\": \"a\",\r\n%s\r\n?", markers[i]));
        for (size_t cut = 10; cut < text.size; cut++) {
            struct draft *const draft = draft_begin(EDITOR, "a.json");
            assert_int_equal(draft_write(draft, 0, (struct text){text.data, cut}), 0);
            assert_int_equal(draft_write(draft, cut, text_between(text.data + cut, text_end(text))),
                             0);
            assert_int_equal(draft_flush(draft, EDITOR), 0);
            draft_close(draft);
            assert_text_equal(file_text("a.json"), text);
        }
    }
    assert_pairs(pairs_sync(store), "a=1 b=2");
    assert_int_equal(refusals_read().count, 0);
}

static void attributes_set_before_the_flush_are_saved_with_the_text(void **state)
{
    (void)state;
    const struct attribute_change change = {ATTRIBUTE_MODE | ATTRIBUTE_USER | ATTRIBUTE_MODIFIED,
                                            {.mode = 0755, .user = 7, .modified = 42}};
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    assert_int_equal(draft_set_attributes(draft, &change), 0);
    assert_int_not_equal(file_attributes("a.json").mode, 0755);
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_int_equal(file_attributes("a.json").mode, 0755);
    assert_int_equal(file_attributes("a.json").user, 7);
    assert_int_equal(file_attributes("a.json").modified, 42);
}

static void a_write_moves_mtime_unless_it_only_undoes_a_refused_one(void **state)
{
    (void)state;
    const char *const text = file_text("a.json").data;
    const int64_t first = file_attributes("a.json").modified;
    assert_int_equal(file_save(EDITOR, "a.json", "junk"), -EBADMSG);
    assert_int_equal(file_save(EDITOR, "a.json", text), 0);
    assert_int_equal(file_attributes("a.json").modified, first);

    assert_int_equal(file_save(EDITOR, "a.json", A3), 0);
    const int64_t second = file_attributes("a.json").modified;
    assert_true(second > first);
    assert_int_equal(file_save(OTHER, "a.json", A3), 0);
    assert_true(file_attributes("a.json").modified > second);
}

static void a_draft_past_the_size_limit_is_refused_by_name(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, ENTRY_SIZE_MAX, TEXT(" ")), -EFBIG);
    assert_int_equal(draft_flush(draft, EDITOR), -EFBIG);
    draft_close(draft);
    assert_contains(refusals_read().reason, "256 MiB");
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        save_test(text_is_refused_at_the_first_byte_that_dooms_it),
        save_test(a_refusal_is_final_and_later_lines_are_kept_in_order),
        save_test(scattered_writes_are_judged_at_the_flush),
        save_test(text_that_is_written_over_is_scanned_again),
        save_test(only_the_openers_flush_saves_or_fails),
        save_test(closing_saves_what_no_flush_did),
        save_test(empty_and_cut_off_text_are_recorded_at_the_close),
        save_test(opening_without_writing_changes_nothing),
        save_test(an_empty_new_file_shows_but_is_not_in_the_store),
        save_test(a_refused_new_file_vanishes),
        save_test(a_conflict_is_accepted_wherever_the_writes_divide_it),
        save_test(attributes_set_before_the_flush_are_saved_with_the_text),
        save_test(a_write_moves_mtime_unless_it_only_undoes_a_refused_one),
        save_test(a_draft_past_the_size_limit_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
