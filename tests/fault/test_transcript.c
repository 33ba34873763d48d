/* Fails each allocation of reading and editing a chat in turn. */
#include "fault/allocator.h"
#include "format/transcript/edit.h"
#include "ops/render/transcript.h"
#include "unit/test_format.h"

static size_t allocations_left;
static bool has_failed;

static bool fail_one(enum allocator allocator)
{
    (void)allocator;
    const bool fails = allocations_left-- == 0;
    has_failed |= fails;
    return fails;
}

/* Adds the full transcript of the entry after some edits. */
static int edit_and_render(const struct entry_type *type, struct text entry, struct buffer *out)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    if (transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN) < 0)
        return -ENOMEM;
    const struct turn *const answer = &transcript.turns[1];
    const struct part *text = answer->parts;
    while (text->type != PART_TEXT)
        text++;
    const struct edit edits[] = {
        {EDIT_TAGS, .tags = &TEXT("tag"), .tag_count = 1},
        {EDIT_TEXT, answer, text, .text = TEXT("A \"new\" one")},
        {EDIT_TITLE, .text = TEXT("Title")},
        {EDIT_REMOVE, .turn = transcript.turns},
        {EDIT_INSERT, answer, .text = TEXT("Thanks"), .role = TEXT("user")},
    };
    CLEANUP(buffer_release) struct buffer edited = {0};
    const int result = transcript_edit(&transcript, edits,
                                       transcript_allows(type, EDIT_INSERT) ? COUNT_OF(edits) : 2,
                                       NOW, &edited, &(size_t){0}, &(struct error){0});
    if (result < 0)
        return result;
    transcript_render(type, buffer_text(&edited), TEXT_NONE, out);
    transcript_render_full(type, entry, TEXT_NONE, out);
    return out->failed ? -ENOMEM : 0;
}

static void an_edit_is_whole_or_fails_for_memory(void **state)
{
    (void)state;
    static const char *const formats[] = {"chatgpt",  "claude", "open-webui",    "librechat",
                                          "deepseek", "grok",   "gemini-takeout"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        const struct entry_type *const type = type_of(formats[i], 0);
        const struct text entry = sample_entry(kept_printf("%s.json", formats[i]), type->member, 0);
        CLEANUP(buffer_release) struct buffer expected = {0};
        assert_int_equal(edit_and_render(type, entry, &expected), 0);
        has_failed = true;
        for (size_t count = 0; has_failed; count++) {
            CLEANUP(buffer_release) struct buffer out = {0};
            has_failed = false;
            allocations_left = count;
            allocator_intercept(fail_one);
            const int result = edit_and_render(type, entry, &out);
            allocator_intercept(NULL);
            if (result == 0)
                assert_text_equal(buffer_text(&out), buffer_text(&expected));
            else
                assert_true(result == -ENOMEM && has_failed);
        }
    }
}

int main(void)
{
    allocator_init();
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_edit_is_whole_or_fails_for_memory)};
    return cmocka_run_group_tests(tests, NULL, release_kept);
}
