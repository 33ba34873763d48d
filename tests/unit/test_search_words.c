/* "word:" against a model, on random texts in random spellings, with and without the prefilter. */
#include "base/map.h"
#include "ops/search/query.h"
#include "support/test.h"

static const struct piece {
    const char *spellings[2];
    bool is_wanted;
    bool is_in_word;
} PIECES[] = {
    {{"java", "\\u004aAV\\u0061"}, true, true},
    {{"n", "\\u006e"}, false, true},
    {{"_", "7"}, false, true},
    {{"é", "e\\u0301"}, false, true},
    {{"𝐀", "\\ud835\\udc00"}, false, true},
    {{"abcdefghijklmnopqrs", "ßßßßßßßßßß"}, false, true},
    {{"\\n", " "}, false, false},
    {{"\\\\", "\\\""}, false, false},
    {{"潮", "\\u6f6e"}, false, false},
    {{"🌊", "\\ud83c\\udf0a"}, false, false},
    {{"--------------------", "\", \""}, false, false},
};

static void whole_words_are_found_as_the_model_says(void **state)
{
    (void)state;
    CLEANUP(query_release) struct query query = {0};
    assert_int_equal(query_parse(&query, TEXT("word:java"), &(struct error){0}), 0);
    struct phrase unfiltered = query.terms[0].phrase;
    assert_non_null(unfiltered.prefilter);
    unfiltered.prefilter = NULL;
    for (uint64_t round = 0; round < 20000; round++) {
        const struct piece *pieces[6];
        CLEANUP(buffer_release) struct buffer json = buffer_of(TEXT("[\""));
        uint64_t random = text_hash(MAP_KEY(round));
        for (size_t i = 0; i < COUNT_OF(pieces); i++, random >>= 10) {
            pieces[i] = &PIECES[random & 6 ? (random >> 3 & 127) % COUNT_OF(PIECES) : 0];
            buffer_add_string(&json, pieces[i]->spellings[random & 1]);
        }
        buffer_add_string(&json, "\"]");
        bool is_there = false;
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            is_there |= pieces[i]->is_wanted && (i == 0 || !pieces[i - 1]->is_in_word) &&
                        (i + 1 == COUNT_OF(pieces) || !pieces[i + 1]->is_in_word);
        const struct text found = phrase_find(&query.terms[0].phrase, buffer_text(&json));
        if ((found.data != NULL) != is_there ||
            found.data != phrase_find(&unfiltered, buffer_text(&json)).data)
            fail_msg("%s", buffer_string(&json));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_words_are_found_as_the_model_says)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
