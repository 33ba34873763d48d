/* Drafts through a codec that is not JSON: the file is the entry's value, on a line of its own. */
#include "test_save.h"
#include "json/edit.h"
#include "json/value.h"

static void line_render(struct store *from, struct entry_key key, const struct file *file,
                        struct buffer *out)
{
    (void)from, (void)key;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    buffer_add(out, json_string(json_get(entry_text(file->entry), "value"), &scratch));
    buffer_add_byte(out, '\n');
}

static size_t line_size(struct store *from, struct entry_key key, const struct file *file)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    line_render(from, key, file, &text);
    return text.size;
}

static struct prefix_check line_begin(struct store *from, struct entry_key key)
{
    (void)from, (void)key;
    return (struct prefix_check){0};
}

static enum prefix_status line_check(struct prefix_check *check, struct text text,
                                     struct error *error)
{
    (void)check;
    if (text.size == 0 || !memchr(text.data, '\n', text.size - 1))
        return PREFIX_OPEN;
    error_describe(error, ERROR_INVALID, "there is a second line");
    return PREFIX_INVALID;
}

static int line_apply(const struct prefix_check *check, struct text base, struct text text,
                      struct buffer *scratch, struct text *document, struct error *error)
{
    (void)check;
    if (!text_ends_with(text, TEXT("\n")))
        return error_set(error, ERROR_INVALID, "the line has no end");
    CLEANUP(buffer_release) struct buffer value = {0};
    json_quote(&value, (struct text){text.data, text.size - 1});
    buffer_add(scratch, base.data ? base : TEXT("{}"));
    json_set(scratch, "value", buffer_text(&value));
    *document = buffer_text(scratch);
    return 0;
}

static const struct codec CODEC_LINE = {.suffix = ".txt",
                                        .render = line_render,
                                        .size = line_size,
                                        .begin_check = line_begin,
                                        .check_prefix = line_check,
                                        .apply = line_apply};

static struct draft *line_open(const char *name, bool truncates)
{
    struct draft *draft = NULL;
    assert_int_equal(draft_open(saves, EDITOR, &CODEC_LINE, ITEM(name), &FRESH, truncates, &draft),
                     0);
    return draft;
}

static void a_save_patches_the_entry_and_keeps_what_the_file_does_not_show(void **state)
{
    (void)state;
    assert_int_equal(file_save(OTHER, "a.json", "{\"id\":\"a\",\"value\":\"1\",\"more\":7}"), 0);
    struct draft *const draft = line_open("a.json", false);
    assert_text(draft_text(draft), "1\n");
    assert_int_equal(draft_write(draft, 0, TEXT("word\n")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), 0);
    draft_close(draft);
    assert_text(file_text("a.json"), "{\"id\":\"a\",\"value\":\"word\",\"more\":7}");
}

static void a_new_entry_is_completed_as_any_other(void **state)
{
    (void)state;
    assert_int_equal(
        save_manager_replace(saves, EDITOR, &CODEC_LINE, ITEM("c.json"), TEXT("3\n"), &FRESH), 0);
    assert_pairs(pairs_sync(store), "a=1 b=2 c=3");
}

static void the_codec_refuses_at_a_write_or_at_the_close(void **state)
{
    (void)state;
    struct draft *draft = line_open("a.json", true);
    assert_int_equal(draft_write(draft, 0, TEXT("one\n")), 0);
    assert_int_equal(draft_write(draft, 4, TEXT("two\n")), -EBADMSG);
    draft_close(draft);
    assert_contains(refusals_read().reason, "second line");
    assert_text(refusals_read().text, "one\ntwo\n");

    draft = line_open("a.json", true);
    assert_int_equal(draft_write(draft, 0, TEXT("one")), 0);
    assert_int_equal(draft_flush(draft, EDITOR), -EBADMSG);
    draft_close(draft);
    assert_contains(refusals_read().reason, "no end");
    assert_pairs(pairs_sync(store), "a=1 b=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        save_test(a_save_patches_the_entry_and_keeps_what_the_file_does_not_show),
        save_test(a_new_entry_is_completed_as_any_other),
        save_test(the_codec_refuses_at_a_write_or_at_the_close),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
