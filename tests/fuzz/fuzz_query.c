/*
 * Parsing and running queries. The input's first line is the query, and the rest is a text that
 * goes into a store, as a title, a tag and a message.
 *
 * A query is refused as a usage error or else runs. Its hits depend neither on how the store spells
 * its strings nor on the prefilter. They are the entries for which each clause holds by itself, and
 * negating a clause gives the others. "role:" narrows the words to what that speaker said, and a
 * whole word is also a word. A text is found by itself, and an excerpt is printable.
 */
#include "backend/file/load.h"
#include "base/utf8.h"
#include "fuzz.h"
#include "ops/search/excerpt.h"
#include "ops/search/prefilter.h"
#include "ops/search/speech.h"
#include "json/string.h"

enum {
    /* Each entry is followed by a twin whose strings have an escape for every character. */
    ENTRY_COUNT = 6,
    ALL_ENTRIES = (1 << ENTRY_COUNT) - 1,
    FIRSTS_OF_TWINS = 0x15,
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*): the linker's --wrap asks for these names. */
bool __real_prefilter_init(struct prefilter *prefilter, struct text folded);
bool __wrap_prefilter_init(struct prefilter *prefilter, struct text folded);

/*
 * Building a prefilter walks all of Unicode, which under the fuzzer's tracing takes a hundred times
 * as long as the rest. Most mutations leave the start of a phrase alone, so this keeps the results.
 * Of the phrases that are new, most go without one, except while a single input is being rerun.
 */
bool __wrap_prefilter_init(struct prefilter *prefilter, struct text folded)
{
    static struct built {
        uint64_t key;
        bool is_usable;
        struct prefilter prefilter;
    } cache[2048];
    /* A prefilter depends on no more characters than this. */
    const size_t length = PREFILTER_LENGTH > PREFILTER_ASCII ? PREFILTER_LENGTH : PREFILTER_ASCII;
    struct text rest = folded;
    for (size_t i = 0; i < length && rest.size > 0; i++)
        utf8_next(&rest);
    const uint64_t key = text_hash(text_between(folded.data, rest.data));
    struct built *const built = &cache[key % COUNT_OF(cache)];
    static unsigned misses;
    if (built->key != key && ++misses > 2 * QUERY_TERMS_MAX && misses % 16 != 0)
        return false;
    if (built->key != key)
        built->is_usable = __real_prefilter_init(&built->prefilter, folded);
    built->key = key;
    *prefilter = built->prefilter;
    return built->is_usable;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*) */

static void string_add(struct buffer *out, struct text plain, bool is_escaped)
{
    if (!is_escaped) {
        json_quote(out, plain);
        return;
    }
    buffer_add_byte(out, '"');
    while (plain.size > 0) {
        const unsigned point = (unsigned)utf8_next(&plain);
        if (point >= 0x10000)
            buffer_printf(out, "\\u%04x\\u%04X", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
        else
            buffer_printf(out, "\\u%04x", point);
    }
    buffer_add_byte(out, '"');
}

static void twins_add(struct buffer *out, struct text title, struct text message, int month)
{
    for (int is_escaped = 0; is_escaped <= 1; is_escaped++) {
        buffer_printf(out, "{\"id\": \"e%d%d\", \"timestamp\": \"2026-0%d-15T00:00:00Z\"", month,
                      is_escaped, month);
        buffer_add_string(out, ", \"title\": ");
        string_add(out, title, is_escaped);
        buffer_add_string(out, ", \"tags\": [\"ops\", ");
        string_add(out, title, is_escaped);
        buffer_add_string(out, "], \"messages\": [{\"role\": \"user\", \"content\": ");
        string_add(out, message, is_escaped);
        buffer_add_string(out, "}, {\"role\": \"assistant\", \"content\": ");
        string_add(out, TEXT("Java, or javascript_2"), is_escaped);
        buffer_add_string(out, is_escaped ? "}]}" : "}]},");
    }
}

static struct image *store_make(struct text text)
{
    CLEANUP(buffer_release) struct buffer store = {0};
    buffer_add_string(&store, "{\"format\": \"entryfs\", \"version\": 1, \"conversations\": [");
    twins_add(&store, TEXT("Tide tables"), text, 1);
    buffer_add_byte(&store, ',');
    twins_add(&store, utf8_cut(text, 12), TEXT("Grüße aus Köln [context:work] 潮"), 5);
    buffer_add_string(&store, "], \"notes\": [");
    twins_add(&store, text, TEXT(""), 9);
    buffer_add_string(&store, "]}");
    struct image *image = NULL;
    REQUIRE(image_load_text(buffer_text(&store), &(struct load_options){0}, &image,
                            &(struct error){0}) == 0);
    REQUIRE(image_count_entries(image) == ENTRY_COUNT);
    return image;
}

static void excerpt_check(const struct query *query, const struct hit *hit)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    excerpt_add(&line, query, hit, &(struct excerpt_style){40, "<", ">"});
    REQUIRE(!utf8_find_invalid(buffer_text(&line)));
    for (struct text rest = buffer_text(&line); rest.size > 0;)
        REQUIRE(utf8_is_printable(utf8_next(&rest)));
}

/* A bit for each entry that the query finds. */
static unsigned hits_find(const struct query *query, const struct image *image, bool has_excerpts)
{
    CLEANUP(hits_release) struct hits hits = {0};
    REQUIRE(search_run(query, image, &hits) == 0);
    unsigned found = 0;
    for (const struct hit *hit = hits.items; hit != NULL && hit < hits.items + hits.count; hit++) {
        size_t number = hit->index;
        for (const struct collection *at = image->collections; at < hit->collection; at++)
            number += at->count;
        REQUIRE(found >> number == 0); /* in the store's order, and each once */
        found |= 1U << number;
        if (has_excerpts)
            excerpt_check(query, hit);
    }
    REQUIRE((found & FIRSTS_OF_TWINS) == (found >> 1 & FIRSTS_OF_TWINS));
    return found;
}

/* The entries in which the query's speakers have a turn, and said the phrase unless it is null. */
static unsigned hits_spoken(const struct query *query, const struct phrase *phrase,
                            const struct image *image)
{
    unsigned found = 0, bit = 1;
    for (const struct collection *at = image->collections; at < image->collections + image->count;
         at++) {
        for (size_t i = 0; i < at->count; i++, bit <<= 1) {
            CLEANUP(buffer_release) struct buffer speech = {0};
            if (speech_gather(query, at->identity.type, entry_text(at->items[i].entry), &speech) >
                    0 &&
                (!phrase || phrase_find(phrase, buffer_text(&speech)).data))
                found |= bit;
        }
    }
    return found;
}

/* What the query must find: it tries each value of each clause alone, without a prefilter. */
static unsigned hits_model(const struct query *query, const struct image *image)
{
    const bool has_role = query_has_role(query);
    unsigned found = has_role ? hits_spoken(query, NULL, image) : ALL_ENTRIES, in_clause = 0;
    for (size_t i = 0; i < query->count; i++) {
        struct term term = query->terms[i];
        if (term.type == TERM_ROLE)
            continue;
        term.phrase.prefilter = NULL;
        term.is_negated = term.has_alternative = false;
        const unsigned alone = hits_find(&(struct query){&term, 1, 1}, image, false);
        in_clause |=
            has_role && term.type == TERM_TEXT ? hits_spoken(query, &term.phrase, image) : alone;
        if (term.phrase.is_whole) {
            term.phrase.is_whole = false;
            REQUIRE((alone & ~hits_find(&(struct query){&term, 1, 1}, image, false)) == 0);
        }
        if (query->terms[i].has_alternative)
            continue;
        found &= query->terms[i].is_negated ? ~in_clause : in_clause;
        in_clause = 0;
    }
    return found;
}

static void text_is_found_by_itself(struct text text, const struct image *image)
{
    if (text_find(text, TEXT("\"")))
        return;
    CLEANUP(buffer_release) struct buffer phrase = buffer_of(TEXT("\""));
    buffer_add(&phrase, text);
    buffer_add_byte(&phrase, '"');
    CLEANUP(query_release) struct query query = {0};
    if (query_parse(&query, buffer_text(&phrase), &(struct error){0}) == 0)
        REQUIRE((hits_find(&query, image, true) & 0x33) == 0x33);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    const char *const feed = text_find(input, TEXT("\n"));
    const struct text line = feed ? text_between(input.data, feed) : input;
    struct text text = feed ? text_between(feed + 1, text_end(input)) : input;
    if (utf8_find_invalid(text))
        text = text_between(text.data, utf8_find_invalid(text));

    CLEANUP(query_release) struct query query = {0};
    struct error error = {0};
    const int result = query_parse(&query, line, &error);
    if (result < 0) {
        REQUIRE(result == ERROR_USAGE && error.code == result && error.hint > 0);
        return 0;
    }
    REQUIRE(line.size <= QUERY_SIZE_MAX && query.count <= QUERY_TERMS_MAX);
    REQUIRE(query.count == 0 || !query.terms[query.count - 1].has_alternative);
    CLEANUP(image_drop) struct image *image = store_make(text);
    REQUIRE(hits_find(&query, image, true) == hits_model(&query, image));
    text_is_found_by_itself(text, image);
    return 0;
}
