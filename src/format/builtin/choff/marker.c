#include "format/builtin/choff/marker.h"

#include "base/memory.h"

static const struct syntax {
    const char *opening;
    const char *closing;
    enum marker_type type;
} SYNTAXES[] = {
    {"[context:", "]", MARKER_CONTEXT}, {"{state:", "}", MARKER_STATE},
    {"[type:", "]", MARKER_TYPE},       {"[insight:", "]", MARKER_INSIGHT},
    {"[level:", "]", MARKER_LEVEL},     {"&pattern:", "@", MARKER_PATTERN},
    {"{source:", "}", MARKER_SOURCE},
};

static bool take(struct text *text, const char *string)
{
    const struct text prefix = text_of(string);
    if (!text_starts_with(*text, prefix))
        return false;
    *text = text_between(text->data + prefix.size, text_end(*text));
    return true;
}

static bool is_name_byte(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

static bool is_weight_byte(char byte)
{
    return (byte >= '0' && byte <= '9') || byte == '.';
}

static struct text take_run(struct text *text, bool (*belongs)(char byte))
{
    struct text run = {text->data, 0};
    while (run.size < text->size && belongs(text->data[run.size]))
        run.size++;
    *text = text_between(text_end(run), text_end(*text));
    return run;
}

/* Takes |NAME[WEIGHT]. */
static bool take_component(struct text *text, struct text *name)
{
    struct text rest = *text;
    if (!take(&rest, "|"))
        return false;
    const struct text found = take_run(&rest, is_name_byte);
    if (found.size == 0 || !take(&rest, "[") || take_run(&rest, is_weight_byte).size == 0 ||
        !take(&rest, "]"))
        return false;
    *name = found;
    *text = rest;
    return true;
}

/* Takes what follows the name of a blend, as far as the closing brace. */
static struct text take_blend(struct text *text)
{
    const char *const begin = text->data;
    for (struct text name; take_component(text, &name);) {
    }
    const struct text blend = text_between(begin, text->data);
    if (blend.size > 0)
        take(text, "|");
    return blend;
}

static bool take_marker(struct marker_cursor *cursor, const struct syntax *syntax)
{
    struct text rest = cursor->rest;
    if (!take(&rest, syntax->opening))
        return false;
    const struct text name = take_run(&rest, is_name_byte);
    const struct text blend = syntax->type == MARKER_STATE ? take_blend(&rest) : TEXT_NONE;
    if (name.size == 0 || !take(&rest, syntax->closing))
        return false;
    *cursor = (struct marker_cursor){syntax->type, name, text_between(cursor->rest.data, rest.data),
                                     rest, blend};
    if (take_component(&cursor->blend, &cursor->name))
        cursor->type = MARKER_BLENDED_STATE;
    return true;
}

struct marker_cursor marker_cursor(struct text text)
{
    return (struct marker_cursor){.rest = text};
}

bool marker_next(struct marker_cursor *cursor)
{
    if (take_component(&cursor->blend, &cursor->name))
        return true;
    for (; cursor->rest.size > 0; cursor->rest.data++, cursor->rest.size--) {
        const char first = cursor->rest.data[0];
        if (first != '[' && first != '{' && first != '&')
            continue;
        for (size_t i = 0; i < COUNT_OF(SYNTAXES); i++)
            if (take_marker(cursor, &SYNTAXES[i]))
                return true;
    }
    return false;
}
