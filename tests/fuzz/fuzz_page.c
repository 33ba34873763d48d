/*
 * Markdown pages. The input is saved as the page of a chat, of a note and of a graph's node, and is
 * also put into a chat as a message.
 *
 * A save is refused with a line, or gives JSON whose own page saves as no change. Checking a text
 * as it grows refuses nothing that is accepted whole. A message stays one text, whatever it holds.
 */
#include "base/utf8.h"
#include "format/format.h"
#include "fuzz.h"
#include "save/markdown/node_page.h"
#include "save/markdown/patch.h"
#include "save/markdown/render.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#define CHAT                                                                                       \
    TEXT(                                                                                          \
        "{\"id\":\"c\",\"title\":\"Knots\",\"timestamp\":1743501600,\"messages\":["                \
        "{\"id\":\"aaaa\",\"role\":\"user\",\"content\":\"Which knot?\"},"                         \
        "{\"id\":\"bbbb\",\"role\":\"assistant\",\"content\":[{\"type\":\"text\",\"text\":\"A\"}," \
        "{\"type\":\"text\",\"text\":\"B\"},{\"type\":\"image\"}]},"                               \
        "{\"role\":\"user\",\"content\":\"Thanks\\r\\n\"}]}")
#define NOTE TEXT("{\"id\":\"n\",\"title\":\"Shop\",\"body\":\"\\nMilk\\n\",\"a\":1}")
#define NODE                                                                                       \
    TEXT("[{\"name\":\"a\",\"entityType\":\"t\",\"observations\":[\"one\"]},"                      \
         "[[\"a\",\"speaks\",\"tcp/ip\"]]]")

static const struct entry_type *type_of(const char *format_name, const char *directory)
{
    const struct entry_type *type = format_find(format_name)->types;
    while (strcmp(type->directory, directory) != 0)
        type++;
    return type;
}

static bool is_accepted(int result, const struct error *error)
{
    REQUIRE(result == 0 || (error->code == ERROR_INVALID && error->line > 0 && error->hint > 0));
    return result == 0;
}

static bool entry_save(const struct entry_type *type, struct text entry, struct page *page,
                       struct buffer *out)
{
    struct error error = {0};
    struct patch patch = {.type = type, .entry = entry, .page = page};
    return is_accepted(labels_read(&page->front, &patch.labels, &error), &error) &&
           is_accepted(page_patch(&patch, out, &error), &error);
}

/* Returns how many passages its page has. */
static size_t entry_survives_its_page(const struct entry_type *type, struct text entry)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    CLEANUP(buffer_release) struct buffer text = {0}, saved = {0};
    CLEANUP(page_release) struct page page = {0};
    REQUIRE(transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN) == 0);
    page_render(&text, &(struct page_source){.transcript = &transcript}, NULL);
    REQUIRE(page_parse(&page, buffer_text(&text), &(struct error){0}) == 0);
    REQUIRE(entry_save(type, entry, &page, &saved) && text_equal(buffer_text(&saved), entry));
    return page.count;
}

static void entry_fuzz(const char *directory, struct text entry, struct page *page)
{
    const struct entry_type *const type = type_of("entryfs", directory);
    CLEANUP(buffer_release) struct buffer saved = {0};
    if (!entry_save(type, entry, page, &saved))
        return;
    REQUIRE(!utf8_find_invalid(buffer_text(&saved)));
    entry_survives_its_page(type, json_document(&saved));
}

static void node_fuzz(const struct page *page)
{
    const struct graph *const graph = type_of("mcp-memory", "entities")->graph;
    struct error error = {0};
    CLEANUP(buffer_release) struct buffer node = {0}, triples = {0}, whole = {0}, text = {0};
    CLEANUP(edge_counts_release) struct edge_counts counts = {0}, second_counts = {0};
    if (!is_accepted(node_page_patch(&(struct node_patch){graph, NODE, .page = page}, &node,
                                     &counts, &error),
                     &error))
        return;
    edge_counts_list(&counts, TEXT_NONE, TEXT_NONE, &triples);
    neighbourhood_add(&whole, buffer_text(&node), buffer_text(&triples));
    node_page_render(&text, graph, buffer_text(&whole), TEXT("a"));
    CLEANUP(page_release) struct page own = {0};
    CLEANUP(buffer_release) struct buffer second_node = {0}, second_triples = {0};
    REQUIRE(page_parse(&own, buffer_text(&text), &error) == 0);
    REQUIRE(node_page_patch(&(struct node_patch){graph, buffer_text(&whole), .page = &own},
                            &second_node, &second_counts, &error) == 0);
    edge_counts_list(&second_counts, TEXT_NONE, TEXT_NONE, &second_triples);
    REQUIRE(text_equal(buffer_text(&second_node), buffer_text(&node)));
    REQUIRE(text_equal(buffer_text(&second_triples), buffer_text(&triples)));
}

static void message_stays_text(struct text message)
{
    CLEANUP(buffer_release) struct buffer chat = buffer_of(TEXT("{\"title\":"));
    CLEANUP(buffer_release) struct buffer escaped = {0}, back = {0};
    json_quote(&chat, message);
    buffer_add_string(&chat, ",\"messages\":[{\"role\":\"user\",\"content\":");
    json_quote(&chat, message);
    buffer_add_string(&chat, "},{\"role\":\"assistant\",\"content\":\"Yes\"}]}");
    REQUIRE(entry_survives_its_page(type_of("entryfs", "conversations"), buffer_text(&chat)) == 3);
    prose_escape(&escaped, message, true);
    prose_unescape(&back, buffer_text(&escaped), message);
    REQUIRE(text_equal(buffer_text(&back), message));
}

static bool prefixes_pass(struct text text)
{
    struct page_check check = {0};
    for (size_t size = 0; size <= text.size; size += 1 + text.size % 7)
        if (page_check_prefix(&check, (struct text){text.data, size}, &(struct error){0}) < 0)
            return false;
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct text input = {(const char *)data, size};
    if (!utf8_find_invalid(input))
        message_stays_text(input);
    const bool passes = prefixes_pass(input);
    struct error error = {0};
    CLEANUP(page_release) struct page page = {0};
    if (!is_accepted(page_parse(&page, input, &error), &error))
        return 0;
    REQUIRE(passes);
    entry_fuzz("conversations", CHAT, &page);
    entry_fuzz("notes", NOTE, &page);
    node_fuzz(&page);
    return 0;
}
