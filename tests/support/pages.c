#include "support/pages.h"

#include "save/markdown/page.h"

struct text awkward_text(struct random *random)
{
    static const char *const pieces[] = {
        /* clang-format off */
        "\n", "\n", "\n\n", "\r\n", "\r", " ", "  ", "\t", "word", "Grüße 潮 🌊", "\\", "\"", "'",
        "---", "\n---\n", "\n...\n", "\n## user\n", "\n## Assistant \n", "\n\\## user\n",
        "\n## user <!-- 7f15 -->\n", "\n\\\\## user <!-- 7f15 -->\n", "\n## A heading\n",
        "<!-- 7f15 -->", "<!--", "-->", "\n```\n", "\n```c\n", "\n  ~~~~\n", "`",
        ("\n" SYNTAX_READ_ONLY "\n"), (" " SYNTAX_READ_ONLY), ("\n" SYNTAX_READ_ONLY_END "\n"),
        ("\n" SYNTAX_NEXT_PART "\n"), ("\n```\n" SYNTAX_FENCE_ADDED "\n"), "&", "&amp;", "&#x1B;",
        "&amp;#xD;", "&#xA;", "\033[31m", "\x7f", "\xc2\x85", "\xe2\x80\xa8", "\xef\xbb\xbf",
        "\xed\xa0\xbe!", "title: x", ": ", " #", "[", "]]", "[[a|b]]", "- ", "\n- ", "null", "no",
        "12", "2025-04-01", "<<<<<<< HEAD\n", "*", "%", "/", "",
        /* clang-format on */
    };
    struct buffer text = {0};
    for (size_t count = random_below(random, 8); count > 0; count--) {
        const char *const piece = RANDOM_PICK(random, pieces);
        buffer_add(&text, (struct text){piece, piece[0] ? strlen(piece) : 1}); /* "" is NUL */
    }
    return kept_buffer(&text);
}

static struct text spliced(struct text text, struct text part, struct buffer *new)
{
    struct buffer out = buffer_of(text_between(text.data, part.data));
    buffer_add(&out, kept_buffer(new));
    buffer_add(&out, text_between(text_end(part), text_end(text)));
    return kept_buffer(&out);
}

/* It has words at both ends, so that it is never blank. */
static void prose_add(struct buffer *out, struct random *random)
{
    CLEANUP(buffer_release) struct buffer plain = buffer_of(TEXT("New "));
    buffer_add(&plain, awkward_text(random));
    buffer_add(&plain, TEXT("\nend"));
    prose_escape(out, buffer_text(&plain), true);
}

static struct text field_edit(struct random *random, struct text page, enum field field)
{
    const char *const start = text_find(page, text_of(kept_printf("\n%s: ", field_name(field))));
    if (!start)
        return page;
    const char *const value = start + strlen(field_name(field)) + 3;
    CLEANUP(buffer_release) struct buffer plain = buffer_of(TEXT("T"));
    buffer_add(&plain, awkward_text(random));
    struct buffer new = {0};
    buffer_add_string(&new, field == FIELD_TAGS ? "[boats, " : "");
    front_matter_add_scalar(&new, buffer_text(&plain));
    buffer_add_string(&new, field == FIELD_TAGS ? "]" : "");
    return spliced(page,
                   text_between(value, text_find(text_between(value, text_end(page)), TEXT("\n"))),
                   &new);
}

/* Where the turn ends that this passage is part of. */
static const char *turn_end(const struct page *page, size_t index)
{
    while (++index < page->count)
        if (page->passages[index].type == DIVIDER_HEADING)
            return page->passages[index].divider.data;
    return text_end(page->body);
}

struct text page_edit_randomly(struct random *random, struct text text, unsigned freedoms)
{
    CLEANUP(page_release) struct page page = {0};
    struct error error = {0};
    if (page_parse(&page, text, &error) < 0 ||
        page_divide(&page, freedoms & MAY_RESTRUCTURE, &error) < 0)
        test_fail("line %zu of a page: %s", error.line, error.message);
    const size_t index = random_below(random, page.count);
    const struct passage *const passage = &page.passages[index];
    struct buffer new = {0};
    switch (random_below(random, 6)) {
    case 0:
        return freedoms & MAY_RETITLE ? field_edit(random, text, FIELD_TITLE) : text;
    case 1:
        return freedoms & MAY_TAG ? field_edit(random, text, FIELD_TAGS) : text;
    case 2:
        return passage->type == DIVIDER_HEADING
                   ? spliced(text, text_between(passage->divider.data, turn_end(&page, index)),
                             &new)
                   : text;
    case 3:
        if (!(freedoms & MAY_RESTRUCTURE))
            return text;
        buffer_add_string(&new, random_one_in(random, 2) ? "## user\n" : "\n## assistant\n\n");
        prose_add(&new, random);
        buffer_add_byte(&new, '\n');
        return spliced(text, (struct text){turn_end(&page, index), 0}, &new);
    default:
        if (passage->text.size == 0)
            return text;
        prose_add(&new, random);
        return spliced(text, passage->text, &new);
    }
}

struct text page_essence(struct text text)
{
    struct buffer out = {0};
    bool is_read_only = false;
    for (struct text line; line_shift(&text, &line);) {
        struct heading heading;
        const enum line_type type = line_classify(line, &heading);
        is_read_only = (is_read_only || type == LINE_READ_ONLY) && type != LINE_READ_ONLY_END;
        if (type == LINE_HEADING || type == LINE_BARE_HEADING)
            line = roles_agree(heading.role, TEXT("user")) ? TEXT("## user") : TEXT("## other");
        else if (type != LINE_TEXT || is_read_only || line.size == 0 ||
                 text_starts_with(line, TEXT("created: ")) ||
                 text_starts_with(line, TEXT("updated: ")))
            continue;
        /* The fence that closes a code block goes with its note. */
        struct text rest = text, next;
        if (line_shift(&rest, &next) && line_classify(next, NULL) == LINE_FENCE_ADDED)
            continue;
        buffer_add(&out, line);
        buffer_add_byte(&out, '\n');
    }
    return kept_buffer(&out);
}
