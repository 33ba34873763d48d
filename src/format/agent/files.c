#include "format/agent/files.h"

#include "base/file.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

bool path_matches(const char *path, const char *pattern)
{
    return fnmatch(pattern, path, FNM_PATHNAME) == 0;
}

struct text path_stem(const char *path)
{
    const char *const name = path_name(path);
    const char *const dot = strrchr(name, '.');
    return dot ? text_between(name, dot) : text_of(name);
}

int files_below(const char *directory, const char *pattern, path_visitor *visit, void *context,
                struct error *error)
{
    CLEANUP(buffer_release) struct buffer whole = {0};
    for (const char *at = directory; *at; at++) {
        if (strchr("*?[\\", *at))
            buffer_add_byte(&whole, '\\');
        buffer_add_byte(&whole, *at);
    }
    buffer_printf(&whole, "/%s", pattern);
    const char *const string = buffer_string(&whole);
    CLEANUP(globfree) glob_t found = {0};
    if (whole.failed || glob(string, 0, NULL, &found) == GLOB_NOSPACE)
        return error_no_memory(error);
    int result = 0;
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        result = visit(context, found.gl_pathv[i]);
    return result;
}

int files_beside(const char *root, const char *pattern, path_visitor *visit, void *context,
                 struct error *error)
{
    CLEANUP(pointer_free) char *home = path_parent(root);
    return home ? files_below(home, pattern, visit, context, error) : error_no_memory(error);
}

static int add_to_sink(void *context, const char *path)
{
    const struct text_sink *const sink = context;
    sink->add(sink->context, text_of(path));
    return 0;
}

void files_name_beside(const char *root, const char *pattern, const struct text_sink *paths)
{
    struct text_sink sink = *paths;
    struct error ignored = {0};
    files_beside(root, pattern, add_to_sink, &sink, &ignored);
}

void sink_printf(const struct text_sink *sink, const char *format, ...)
{
    char text[2 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sink->add(sink->context, text_of(text));
}
