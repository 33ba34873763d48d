/* Removing, replacing and renaming entries, and the ids that follow from names. */
#include "test_save.h"

static void an_entry_comes_back_when_its_removers_replacement_is_refused(void **state)
{
    (void)state;
    assert_int_equal(file_save(OTHER, "a.json", A3), 0);
    const int64_t modified = file_attributes("a.json").modified;
    static const char *const texts[] = {"junk", "{\"value\": ", "{\"id\": \"stranger\"}"};
    for (size_t i = 0; i < 2 * COUNT_OF(texts); i++) {
        const char *const text = texts[i / 2];
        assert_int_equal(save_manager_remove(saves, EDITOR, ITEM("a.json"), false), 0);
        assert_pairs(pairs_sync(store), "b=2");
        assert_int_equal(i % 2 ? save_manager_replace(saves, EDITOR, &CODEC_JSON, ITEM("a.json"),
                                                      text_of(text), &FRESH)
                               : file_save(EDITOR, "a.json", text),
                         -EBADMSG);
        assert_text(file_text("a.json"), A3);
        assert_int_equal(file_attributes("a.json").modified, modified);
        assert_pairs(pairs_sync(store), "a=3 b=2");
        assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
        assert_text(refusals_read().text, text);
    }
}

static void another_programs_refusal_leaves_it_in_the_trash(void **state)
{
    (void)state;
    assert_int_equal(save_manager_remove(saves, EDITOR, ITEM("a.json"), false), 0);
    assert_int_equal(file_save(OTHER, "a.json", "junk"), -EBADMSG);
    assert_pairs(pairs_sync(store), "b=2");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "a=1");
    assert_int_equal(save_manager_remove(saves, EDITOR, ITEM("a.json"), false), -ENOENT);
}

static void removing_and_recreating_is_one_update(void **state)
{
    (void)state;
    struct caller editor = *EDITOR;
    assert_int_equal(save_manager_remove(saves, &editor, ITEM("a.json"), true), 0);
    assert_int_equal(editor.sequence, 0);
    assert_text_equal(file_text("a.json"), TEXT_NONE);
    assert_int_equal(file_save(EDITOR, "a.json", A3), 0);
    assert_pairs(pairs_sync(store), "a=3 b=2");
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
}

static void a_name_that_only_passed_by_leaves_nothing(void **state)
{
    (void)state;
    assert_int_equal(file_save(EDITOR, "tmp.json", A3), 0);
    assert_pairs(pairs_sync(store), "a=1 b=2 tmp=3");
    assert_int_equal(save_manager_rename(saves, OTHER, ITEM("tmp.json"), ITEM("a.json")), 0);
    assert_text(file_text("a.json"), A3);
    assert_pairs(pairs_sync(store), "a=3 b=2");
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "");
}

static void the_name_gives_the_id_unless_the_text_names_a_stranger(void **state)
{
    (void)state;
    assert_int_equal(file_save(EDITOR, "c.json", "{\"value\": \"none\"}"), 0);
    assert_int_equal(file_save(EDITOR, "d.json", "{\"id\": \"a\", \"value\": \"live\"}"), 0);
    assert_int_equal(save_manager_remove(saves, EDITOR, ITEM("b.json"), false), 0);
    assert_int_equal(file_save(EDITOR, "e%2Ff.json", "{\"id\": \"b\", \"value\": \"gone\"}"), 0);
    assert_int_equal(file_save(EDITOR, "g.json", "{\"id\": \"h\"}"), -EBADMSG);
    assert_contains(refusals_read().reason, "id \"h\" differs from the name g.json");
    assert_pairs(pairs_sync(store), "a=1 c=none d=live e/f=gone");
}

static void two_spellings_of_a_name_cannot_share_an_id(void **state)
{
    (void)state;
    assert_int_equal(file_save(EDITOR, "%61.json", "{\"value\": \"3\"}"), -EBADMSG);
    assert_contains(refusals_read().reason, "stands for the id of a.json");
}

static void a_rename_saves_what_is_written_and_the_draft_follows(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    assert_int_equal(save_manager_rename(saves, OTHER, ITEM("a.json"), ITEM("c.json")), 0);
    assert_pairs(pairs_sync(store), "c=3 b=2");
    assert_int_equal(draft_write(draft, 0, TEXT("{\"id\": \"a\", \"value\": \"4\"}\n")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "c=4 b=2");
}

static void a_refused_draft_is_not_renamed_over_an_entry(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "b.json");
    assert_int_equal(draft_write(draft, 0, TEXT("junk")), -EBADMSG);
    assert_int_equal(save_manager_rename(saves, EDITOR, ITEM("b.json"), ITEM("a.json")), -EBADMSG);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void a_half_written_file_is_not_renamed_over_an_entry(void **state)
{
    (void)state;
    /* The file may be new, or hold an earlier text that its writer does not mean. */
    static const char *const names[] = {"tmp.json", "b.json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct draft *const draft = draft_begin(EDITOR, names[i]);
        assert_int_equal(draft_write(draft, 0, TEXT("{\"value\": ")), 0);
        assert_int_equal(save_manager_rename(saves, EDITOR, ITEM(names[i]), ITEM("a.json")),
                         -EBADMSG);
        draft_close(draft);
        assert_int_equal(refusals_read().count, i + 1);
        assert_pairs(pairs_sync(store), "a=1 b=2");
    }
}

static void of_a_rename_and_an_open_writer_the_last_wins(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    assert_int_equal(save_manager_rename(saves, OTHER, ITEM("b.json"), ITEM("a.json")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_pairs(pairs_sync(store), "a=3");
    assert_pairs(pairs_of_versions(store, VERSIONS_HISTORY), "a=1 b=2 a=2");
}

static void a_writer_learns_that_another_program_removed_its_file(void **state)
{
    (void)state;
    struct draft *const robbed = draft_begin(EDITOR, "a.json");
    struct draft *const discarded = draft_begin(OTHER, "a.json");
    assert_int_equal(draft_write(robbed, 0, TEXT(A3)), 0);
    assert_int_equal(draft_write(discarded, 0, TEXT("{}")), 0);
    assert_int_equal(save_manager_remove(saves, OTHER, ITEM("a.json"), false), 0);
    assert_int_equal(draft_flush(discarded, OTHER), 0);
    assert_int_equal(draft_flush(robbed, EDITOR), -ENOENT);
    draft_close(discarded);
    draft_close(robbed);
    assert_text(refusals_read().text, A3);
    assert_contains(refusals_read().reason, "removed while it was being written");
    assert_pairs(pairs_sync(store), "b=2");
}

static void unmerged_text_is_kept_when_its_file_is_removed_or_renamed(void **state)
{
    (void)state;
    static const char text[] = "{\n<<<<<<< ours\n\"value\": \"half resolved\"\n";
    assert_int_equal(file_save(EDITOR, "a.json", text), 0);
    assert_int_equal(save_manager_rename(saves, EDITOR, ITEM("a.json"), ITEM("c.json")), -EBADMSG);
    assert_contains(refusals_read().reason, "conflict marker; resolve");
    assert_text(file_text("a.json"), text);
    assert_int_equal(file_save(EDITOR, "d.json", text), 0);
    assert_int_equal(save_manager_remove(saves, EDITOR, ITEM("d.json"), false), 0);
    assert_int_equal(file_save(EDITOR, "d.json", "junk"), -EBADMSG);
    assert_text(file_text("d.json"), text);
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void unmerged_text_keeps_the_entry_that_another_program_moved_away(void **state)
{
    (void)state;
    assert_int_equal(save_manager_remove(saves, OTHER, ITEM("a.json"), true), 0);
    assert_int_equal(file_save(EDITOR, "a.json", "<<<<<<< ours\n"), 0);
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

static void a_chmod_by_name_outlasts_an_open_drafts_save(void **state)
{
    (void)state;
    struct draft *const draft = draft_begin(EDITOR, "a.json");
    assert_int_equal(draft_write(draft, 0, TEXT(A3)), 0);
    const struct attribute_change change = {ATTRIBUTE_MODE, {.mode = 0400}};
    assert_int_equal(save_manager_set_attributes(saves, ITEM("a.json"), &change), 0);
    draft_close(draft);
    assert_int_equal(file_attributes("a.json").mode, 0400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        save_test(an_entry_comes_back_when_its_removers_replacement_is_refused),
        save_test(another_programs_refusal_leaves_it_in_the_trash),
        save_test(removing_and_recreating_is_one_update),
        save_test(a_name_that_only_passed_by_leaves_nothing),
        save_test(the_name_gives_the_id_unless_the_text_names_a_stranger),
        save_test(two_spellings_of_a_name_cannot_share_an_id),
        save_test(a_rename_saves_what_is_written_and_the_draft_follows),
        save_test(a_refused_draft_is_not_renamed_over_an_entry),
        save_test(a_half_written_file_is_not_renamed_over_an_entry),
        save_test(of_a_rename_and_an_open_writer_the_last_wins),
        save_test(a_writer_learns_that_another_program_removed_its_file),
        save_test(unmerged_text_is_kept_when_its_file_is_removed_or_renamed),
        save_test(unmerged_text_keeps_the_entry_that_another_program_moved_away),
        save_test(a_chmod_by_name_outlasts_an_open_drafts_save),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
