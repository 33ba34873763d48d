/* Looking around a place in damaged text, and noting what was found there. */
#include "ops/recover/fragments_internal.h"

#include "json/token.h"

bool byte_is_one_of(char byte, const char *bytes)
{
    return byte != '\0' && strchr(bytes, byte);
}

const char *line_next(const char *at, const char *end)
{
    const char *const newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? json_skip_space(newline, end) : end;
}

struct text space_before(struct text text, const char *at)
{
    const char *begin = at;
    while (begin > text.data && json_is_space(begin[-1]))
        begin--;
    return text_between(begin, at);
}

char finder_byte_before(const struct finder *finder, const char *at)
{
    const char *const begin = space_before(finder->text, at).data;
    return begin > finder->text.data ? begin[-1] : '\n';
}

char finder_byte_after(const struct finder *finder, const char *at)
{
    at = json_skip_space(at, finder->end);
    return at < finder->end ? *at : ' ';
}

struct text finder_indent_before(const struct finder *finder, const char *at)
{
    const struct text space = space_before(finder->text, at);
    const char *begin = memrchr(space.data, '\n', space.size);
    if (begin && begin > space.data && begin[-1] == '\r')
        begin--;
    return text_between(begin ? begin : at, at);
}

bool finder_starts_entry(const struct finder *finder, const char *at)
{
    return *at == '{' && finder_byte_after(finder, at + 1) == '"';
}

const char *finder_fault_origin(const struct finder *finder, const char *start, const char *stop)
{
    if (stop > start + 1 && stop < finder->end && *stop != '\0' && stop[-1] == '"') {
        const char *const before = space_before(finder->text, stop - 1).data - 1;
        return before > start ? before : stop;
    }
    return stop > start ? stop : start + 1;
}

struct run *finder_begin_run(struct finder *finder, const char *at)
{
    struct runs *const runs = finder->runs;
    if (!ARRAY_RESERVE(runs->items, runs->capacity, runs->count + 1)) {
        runs->failed = true;
        return NULL;
    }
    if (at > finder->checked) {
        finder->after_hole |= memchr(finder->checked, 0, (size_t)(at - finder->checked)) != NULL;
        finder->checked = at;
    }
    runs->items[runs->count] = (struct run){.span = {at, 0},
                                            .first = runs->value_count,
                                            .stretch = finder->stretch,
                                            .is_array = true,
                                            .is_stale = finder->is_stale,
                                            .after_hole = finder->after_hole};
    return &runs->items[runs->count++];
}

void runs_add_value(struct runs *runs, struct text value)
{
    if (!ARRAY_RESERVE(runs->values, runs->value_capacity, runs->value_count + 1)) {
        runs->failed = true;
        return;
    }
    struct run *const run = &runs->items[runs->count - 1];
    runs->values[runs->value_count++] = value;
    run->span = text_between(run->span.data, text_end(value));
    run->count++;
}
