/* The list of built-in formats, and the ways to pick one from it without a file to look at. */
#include "format/builtin/builtin.h"
#include "format/session_export.h"

#include <stdio.h>

/* Detection tries them in this order. */
static const struct format *const FORMATS[] = {
    &FORMAT_NATIVE,         &FORMAT_CHOFF,      &FORMAT_FORGE,    &FORMAT_LANGGRAPH,
    &FORMAT_JOTTER,         &FORMAT_MCP_MEMORY, &FORMAT_CHATGPT,  &FORMAT_CLAUDE,
    &FORMAT_OPEN_WEBUI,     &FORMAT_LIBRECHAT,  &FORMAT_DEEPSEEK, &FORMAT_GROK,
    &FORMAT_GEMINI_TAKEOUT, &FORMAT_JSON,       &FORMAT_JSONL,    &FORMAT_CLAUDE_CODE,
    &FORMAT_CODEX,          &FORMAT_GEMINI_CLI, &FORMAT_PI,       &FORMAT_DIRECTORY,
};

const struct format *format_next(size_t *cursor)
{
    return *cursor < COUNT_OF(FORMATS) ? FORMATS[(*cursor)++] : NULL;
}

const struct format *format_find(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(FORMATS); i++)
        if (strcmp(FORMATS[i]->name, name) == 0)
            return FORMATS[i];
    return NULL;
}

const struct format *format_find_typed(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++)
        if (text_equal(name, text_of(FORMATS[i]->name)) ||
            (FORMATS[i]->alias && text_equal(name, text_of(FORMATS[i]->alias))))
            return FORMATS[i];
    return NULL;
}

const struct format *format_default(void)
{
    return &FORMAT_NATIVE;
}

const struct format *format_generic(enum shape shape)
{
    if (shape == SHAPE_DIRECTORY)
        return &FORMAT_DIRECTORY;
    return shape == SHAPE_LINES ? &FORMAT_JSONL : &FORMAT_JSON;
}

const struct format *format_for_sessions(void)
{
    return &FORMAT_FORGE;
}

struct format_names format_names(bool (*is_wanted)(const struct format *format),
                                 const char *separator)
{
    struct format_names names = {""};
    for (size_t i = 0; i < COUNT_OF(FORMATS); i++) {
        const size_t size = strlen(names.string);
        if (!is_wanted || is_wanted(FORMATS[i]))
            (void)snprintf(names.string + size, sizeof names.string - size, "%s%s",
                           size > 0 ? separator : "", FORMATS[i]->name);
    }
    return names;
}

bool format_allows_lines(const struct format *format)
{
    return format->shapes & SHAPE_LINES;
}
