#include "support/test.h"

#include "base/utf8.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHOWN_BEFORE = 60,
    SHOWN_MAX = 600,
};

static struct {
    pthread_mutex_t mutex;
    char **strings;
    size_t count;
    size_t capacity;
} kept = {.mutex = PTHREAD_MUTEX_INITIALIZER};

void test_fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
    _fail(file, line);
    abort();
}

void test_skip_without(const char *what)
{
    if (text_equal(text_of(getenv("CI")), TEXT("true")))
        test_fail("this test needs %s, and under CI=true it may not be skipped", what);
    print_message("skipped: this test needs %s\n", what);
    skip();
    abort();
}

static const char *shown(struct text text, size_t from)
{
    if (!text.data)
        return "(none)";
    struct buffer out = {0};
    utf8_add_printable(&out, utf8_cut(text_between(text.data + from, text_end(text)), SHOWN_MAX));
    return kept_buffer(&out).data;
}

void text_check_equal(struct text actual, struct text expected, const char *file, int line)
{
    if (!actual.data == !expected.data && text_equal(actual, expected))
        return;
    size_t same = 0;
    if (actual.data && expected.data)
        while (same < actual.size && same < expected.size &&
               actual.data[same] == expected.data[same])
            same++;
    const size_t from = same > SHOWN_BEFORE ? same - SHOWN_BEFORE : 0;
    test_fail_at(file, line, "texts differ at byte %zu; from byte %zu:\n  got: %s\n want: %s", same,
                 from, shown(actual, from), shown(expected, from));
}

void text_check_part(struct text actual, const char *part, bool wanted, const char *file, int line)
{
    if ((text_find(actual, text_of(part)) != NULL) != wanted)
        test_fail_at(file, line, "\"%s\" %s in: %s", part, wanted ? "is not" : "should not be",
                     shown(actual, 0));
}

static const char *keep(char *string)
{
    pthread_mutex_lock(&kept.mutex);
    const bool has_room = string && ARRAY_RESERVE(kept.strings, kept.capacity, kept.count + 1);
    if (has_room)
        kept.strings[kept.count++] = string;
    pthread_mutex_unlock(&kept.mutex);
    if (!has_room)
        test_fail("out of memory");
    return string;
}

const char *kept_vprintf(const char *format, va_list arguments)
{
    char *string = NULL;
    return keep(vasprintf(&string, format, arguments) < 0 ? NULL : string);
}

const char *kept_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *const string = kept_vprintf(format, arguments);
    va_end(arguments);
    return string;
}

struct text kept_buffer(struct buffer *buffer)
{
    const size_t size = buffer->size;
    return (struct text){keep(buffer_take(buffer)), size};
}

struct text kept_replace(struct text text, const char *old, const char *new)
{
    const char *const at = text_find(text, text_of(old));
    if (!at)
        test_fail("\"%s\" is not in: %s", old, shown(text, 0));
    struct buffer out = {0};
    buffer_add(&out, text_between(text.data, at));
    buffer_add_string(&out, new);
    buffer_add(&out, text_between(at + strlen(old), text_end(text)));
    return kept_buffer(&out);
}

void kept_release(void)
{
    pthread_mutex_lock(&kept.mutex);
    while (kept.count > 0)
        free(kept.strings[--kept.count]);
    pthread_mutex_unlock(&kept.mutex);
}
