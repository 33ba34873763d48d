/*
 * Search against a model that never sees JSON: it keeps the text that the store was written from,
 * folds whole strings with utf8proc, and calls strstr.
 */
#include "base/utf8.h"
#include "ops/search/gram_filter.h"
#include "ops/search/prefilter.h"
#include "support/random.h"
#include "test_search.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    ENTRIES = 40,
    STRINGS = 3, /* the title, and two messages */
};

/* Few enough for chance matches, and rich in characters that fold to one another. */
static const char *const PIECES[] = {
    "s",  "S",  "e",      "E",      "t",      "n",      "u",      "i",      "k",      "f",
    "0",  "ß",  "ẞ",      "ſ",      "\u212a", "ﬁ",      "ﬃ",      "ﬆ",      "İ",      "é",
    "É",  "ẹ",  "ü",      "ǖ",      "ẗ",      "\u0301", "\u0323", "\u0308", "σ",      "ς",
    "Σ",  "ᾳ",  "ι",      "\u0345", "я",      "Я",      "й",      "и",      "\u0306", "潮",
    "한", "하", "\u1112", "\u1161", "\u11ab", "🌊",      "𐐀",      "𐐨",      "/",      "\\",
    "\"", "\b", ";",      "\u037e", " ",      " ",      "\n",     "\u00a0", "\u09c7", "\u09be",
};

static const char *const TAGS[] = {"ops", "OPS", "größe", "GRÖSSE", "two words", "o"};
static const char *const CONTEXTS[] = {"work", "Work", "home"};

struct model {
    const char *strings[STRINGS];
    const char *tag;
    const char *context;
    int month;
};

static const char *random_text(struct random *random, size_t pieces)
{
    struct buffer text = {0};
    for (size_t i = 0; i < pieces; i++)
        buffer_add_string(&text, RANDOM_PICK(random, PIECES));
    return kept_buffer(&text).data;
}

static const char *model_fold(const char *text)
{
    utf8proc_uint8_t *mapped = NULL;
    assert_true(utf8proc_map((const utf8proc_uint8_t *)text, 0, &mapped,
                             UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                 UTF8PROC_CASEFOLD) >= 0);
    struct buffer folded = {0};
    for (const char *at = (const char *)mapped; *at; at++) {
        const bool is_wide = strncmp(at, "\u00a0", 2) == 0;
        at += is_wide;
        if (!is_wide && *at != ' ' && *at != '\n')
            buffer_add_byte(&folded, *at);
        else if (folded.size > 0 && folded.data[folded.size - 1] != ' ')
            buffer_add_byte(&folded, ' ');
    }
    free(mapped);
    folded.size -= text_ends_with(buffer_text(&folded), TEXT(" "));
    return kept_buffer(&folded).data;
}

static void add_escape(struct buffer *out, struct random *random, int32_t unit)
{
    buffer_printf(out, random_one_in(random, 2) ? "\\u%04x" : "\\u%04X", (unsigned)unit);
}

/* Spells each character in any of the ways that JSON allows. */
static void add_string(struct buffer *out, struct random *random, const char *plain)
{
    static const char shortened[] = "\"\\\b\n/";
    const size_t odds = 1 + random_below(random, 6);
    buffer_add_byte(out, '"');
    for (struct text rest = text_of(plain); rest.size > 0;) {
        const int32_t point = utf8_next(&rest);
        const char *const known = point < 0x80 ? strchr(shortened, point) : NULL;
        const bool is_escaped = random_one_in(random, odds);
        if (is_escaped && point >= 0x10000) {
            add_escape(out, random, 0xd7c0 + (point >> 10));
            add_escape(out, random, 0xdc00 + (point & 0x3ff));
        } else if (is_escaped) {
            add_escape(out, random, point);
        } else if (known && (point != '/' || random_one_in(random, 2))) {
            buffer_printf(out, "\\%c", "\"\\bn/"[known - shortened]);
        } else {
            utf8_add(out, point);
        }
    }
    buffer_add_byte(out, '"');
}

static void add_entry(struct buffer *out, struct random *random, size_t index, struct model *model)
{
    *model = (struct model){.tag = RANDOM_PICK(random, TAGS),
                            .context = RANDOM_PICK(random, CONTEXTS),
                            .month = 1 + (int)random_below(random, 9)};
    model->strings[0] = random_text(random, random_below(random, 12));
    model->strings[1] = random_text(random, random_below(random, 150));
    model->strings[2] = kept_printf("%s[context:%s]", random_text(random, random_below(random, 30)),
                                    model->context);
    buffer_printf(out,
                  "{\"id\": \"e%zu\", \"timestamp\": \"2026-0%d-15T00:00:00Z\", \"title\": ", index,
                  model->month);
    add_string(out, random, model->strings[0]);
    buffer_add_string(out, ", \"tags\": [");
    add_string(out, random, model->tag);
    /* Neither a key nor a number is text. */
    buffer_add_string(out, "], ");
    add_string(out, random, kept_printf("x%sx", random_text(random, 20)));
    buffer_add_string(out, " : 1e00, \"messages\": [");
    for (size_t i = 1; i < STRINGS; i++) {
        buffer_printf(out, "%s{\"role\": \"user\", \"content\": ", i > 1 ? ", " : "");
        add_string(out, random, model->strings[i]);
        buffer_add_byte(out, '}');
    }
    buffer_add_string(out, "]}");
}

/* Half the time a part of some entry, so that long phrases match too. It holds no quote. */
static const char *random_phrase(struct random *random, const struct model *models)
{
    for (;;) {
        const char *phrase = random_text(random, 1 + random_below(random, 2));
        if (random_one_in(random, 2)) {
            const char *const source = models[random_below(random, ENTRIES)].strings[1];
            struct text rest = text_of(random_one_in(random, 2) ? source : model_fold(source));
            rest = text_between(text_end(utf8_cut(rest, random_below(random, rest.size + 1))),
                                text_end(rest));
            phrase =
                kept_printf("%.*s", (int)utf8_cut(rest, random_below(random, 40)).size, rest.data);
        }
        if (!strchr(phrase, '"') && *model_fold(phrase))
            return phrase;
    }
}

/* Adds a clause to the query, and rules out the entries that fail it. */
static void add_clause(struct buffer *query, struct random *random, const struct model *models,
                       const struct model *folded, bool *matches)
{
    const bool is_negated = random_one_in(random, 5);
    const size_t choice = random_below(random, 12);
    const char *const phrase = random_phrase(random, models);
    const char *const tags[] = {RANDOM_PICK(random, TAGS), RANDOM_PICK(random, TAGS)};
    const char *const context = RANDOM_PICK(random, CONTEXTS);
    const int month = 1 + (int)random_below(random, 9);
    const char *const clauses[] = {kept_printf("tag:\"%s\",\"%s\"", tags[0], tags[1]),
                                   kept_printf("context:%s", context),
                                   kept_printf("after:2026-0%d", month),
                                   kept_printf("before:2026-0%d", month),
                                   kept_printf("title:\"%s\"", phrase),
                                   kept_printf("\"%s\"", phrase)};
    const size_t type = choice < COUNT_OF(clauses) ? choice : COUNT_OF(clauses) - 1;
    buffer_printf(query, " %s%s", is_negated ? "-" : "", clauses[type]);
    const char *const wanted[] = {model_fold(tags[0]), model_fold(tags[1]), model_fold(context),
                                  model_fold(phrase)};
    for (size_t i = 0; i < ENTRIES; i++) {
        const struct model *const entry = &folded[i];
        bool has_phrase = strstr(entry->tag, wanted[3]) != NULL;
        for (size_t string = 0; string < STRINGS; string++)
            has_phrase |= strstr(entry->strings[string], wanted[3]) != NULL;
        const bool holds[] = {strcmp(entry->tag, wanted[0]) == 0 ||
                                  strcmp(entry->tag, wanted[1]) == 0,
                              strcmp(entry->context, wanted[2]) == 0,
                              entry->month >= month,
                              entry->month < month,
                              strstr(entry->strings[0], wanted[3]) != NULL,
                              has_phrase};
        matches[i] &= holds[type] != is_negated;
    }
}

static struct text random_store(struct random *random, struct model *models, struct model *folded)
{
    struct buffer store = {0};
    buffer_add_string(&store, "{\"format\": \"entryfs\", \"version\": 1, \"conversations\": [");
    for (size_t i = 0; i < ENTRIES; i++) {
        buffer_add_string(&store, i > 0 ? ",\n" : "\n");
        add_entry(&store, random, i, &models[i]);
        folded[i] = (struct model){.tag = model_fold(models[i].tag),
                                   .context = model_fold(models[i].context),
                                   .month = models[i].month};
        for (size_t string = 0; string < STRINGS; string++)
            folded[i].strings[string] = model_fold(models[i].strings[string]);
    }
    buffer_add_string(&store, "]}");
    return kept_buffer(&store);
}

static void search_agrees_with_the_model(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t telling = 0, asked = 0;
    for (size_t round = random_trials(6, 100); round > 0; round--) {
        struct model models[ENTRIES], folded[ENTRIES];
        CLEANUP(image_drop) struct image *image = image_of(random_store(&random, models, folded));
        for (size_t trial = 0; trial < 80; trial++, asked++) {
            struct buffer query = {0}, expected = {0};
            bool matches[ENTRIES];
            memset(matches, true, sizeof matches);
            do
                add_clause(&query, &random, models, folded, matches);
            while (random_one_in(&random, 4));
            for (int month = 9; month > 0; month--)
                for (size_t i = ENTRIES; i-- > 0;)
                    if (matches[i] && models[i].month == month)
                        buffer_printf(&expected, "e%zu ", i);
            telling += expected.size > 0 && memchr(matches, false, sizeof matches);
            const char *const text = kept_buffer(&query).data;
            const struct text wanted = kept_buffer(&expected), actual = found(image, text);
            if (!text_equal(actual, wanted))
                test_fail("%s\n got: %s\nwant: %s", text, actual.data, wanted.data);
        }
    }
    assert_true(telling > asked / 2);
}

static void the_simd_prefilter_agrees_with_the_scalar_one(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t passes = 0;
    for (size_t trial = random_trials(150, 3000); trial > 0; trial--) {
        CLEANUP(phrase_release) struct phrase phrase = {0};
        assert_true(phrase_init(&phrase, text_of(random_text(&random, 1 + trial % 3))) &&
                    phrase_prepare(&phrase));
        CLEANUP(buffer_release) struct buffer text = {0};
        for (size_t i = 0; i < 20; i++)
            add_string(&text, &random, random_text(&random, random_below(&random, 100)));
        for (size_t i = 0; i < 50; i++)
            text.data[random_below(&random, text.size)] = (char)random_next(&random);
        /* With nothing after it, so that a sanitizer sees a read past the end. */
        CLEANUP(pointer_free) char *unpadded = malloc(text.size);
        assert_non_null(unpadded);
        const char *const end = mempcpy(unpadded, text.data, text.size);
        for (const char *at = unpadded; phrase.prefilter && at < end; passes++) {
            const char *const next = prefilter_next_scalar(phrase.prefilter, at, end);
            assert_ptr_equal(prefilter_next(phrase.prefilter, at, end), next);
            assert_ptr_equal(prefilter_next_narrow(phrase.prefilter, at, end), next);
            at = next + (next < end);
        }
    }
    assert_true(passes > 1000);
}

static void a_gram_filter_rules_out_most_entries_and_no_match(void **state)
{
    (void)state;
    struct random random = random_start();
    size_t matches = 0, misses = 0, ruled_out = 0;
    for (size_t round = random_trials(3, 60); round > 0; round--) {
        struct model models[ENTRIES];
        struct text texts[ENTRIES];
        struct gram_filter *filters[ENTRIES];
        for (size_t i = 0; i < ENTRIES; i++) {
            struct buffer text = {0};
            add_entry(&text, &random, i, &models[i]);
            texts[i] = kept_buffer(&text);
            filters[i] = gram_filter_new(64 << 10);
            assert_non_null(filters[i]);
            gram_filter_add(filters[i], texts[i]);
        }
        for (size_t trial = 0; trial < 150; trial++) {
            const char *const plain = random_phrase(&random, models);
            CLEANUP(phrase_release) struct phrase phrase = {0};
            assert_true(phrase_init(&phrase, text_of(plain)) && phrase_prepare(&phrase));
            for (size_t i = 0; i < ENTRIES && phrase.folded.size >= 4; i++) {
                const bool is_found = phrase_find(&phrase, texts[i]).data != NULL;
                const bool may_hold = gram_filter_may_hold(filters[i], &phrase);
                if (is_found && !may_hold)
                    test_fail("%s is ruled out of %s", plain, texts[i].data);
                matches += is_found;
                misses += !is_found;
                ruled_out += !may_hold;
            }
        }
        for (size_t i = 0; i < ENTRIES; i++)
            free(filters[i]);
    }
    assert_true(matches > 100 && ruled_out > misses / 2);
}

/* Every character of Unicode that folding changes, or a sample of them. */
static void a_character_is_found_by_its_casefolded_form(void **state)
{
    (void)state;
    struct random random = random_start();
    const size_t odds = random_trials(20, 1);
    for (int32_t point = '#'; point <= 0x10ffff; point++) {
        char bytes[5] = "";
        utf8_encode(point, bytes);
        int32_t parts[8];
        if (utf8proc_decompose_char(point, parts, COUNT_OF(parts),
                                    UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE, NULL) == 1 &&
            parts[0] == point)
            continue;
        const bool is_hangul = point >= 0xac00 && point <= 0xd7a3;
        if (!random_one_in(&random, is_hangul ? 20 * odds : odds) ||
            utf8proc_category(point) == UTF8PROC_CATEGORY_ZS)
            continue;
        CLEANUP(phrase_release) struct phrase phrase = {0};
        assert_true(phrase_init(&phrase, text_of(model_fold(kept_printf("%s!", bytes)))) &&
                    phrase_prepare(&phrase));
        for (size_t i = 0; i < 8; i++) {
            CLEANUP(buffer_release) struct buffer text = {0};
            add_string(&text, &random, kept_printf("-%s!%80s", bytes, ""));
            if (!phrase_find(&phrase, buffer_text(&text)).data)
                test_fail("U+%04X is not found in %s", (unsigned)point, buffer_string(&text));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(search_agrees_with_the_model),
        scratch_test(the_simd_prefilter_agrees_with_the_scalar_one),
        scratch_test(a_gram_filter_rules_out_most_entries_and_no_match),
        scratch_test(a_character_is_found_by_its_casefolded_form),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
