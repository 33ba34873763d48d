/* Finding the fragments of damaged JSON Lines. */
#include "ops/recover/fragments_internal.h"

#include "json/token.h"

static bool ends_line(const struct finder *finder, const char *at)
{
    while (at < finder->end && byte_is_one_of(*at, " \t\r"))
        at++;
    return at == finder->end || *at == '\n';
}

/*
 * Records `value` as an entry, unless the punctuation around it shows that it is nested in one.
 * `follows` says that only space lies between it and the entry before it.
 */
static bool line_take(struct finder *finder, struct text value, bool follows)
{
    struct fragments *const found = finder->found;
    const char *const end = text_end(value);
    const char before = finder_byte_before(finder, value.data),
               after = finder_byte_after(finder, end);
    const bool starts_line = follows || value.data == finder->text.data || value.data[-1] == '\n';
    if (starts_line ? byte_is_one_of(before, ",[:") && byte_is_one_of(after, ",]}")
                    : byte_is_one_of(before, ":[") || !ends_line(finder, end))
        return false;
    const bool may_go_on =
        after == ',' && finder_byte_after(finder, json_skip_space(end, finder->end) + 1) == '"';
    const enum proof proof = starts_line && !may_go_on ? PROOF_MEMBER : PROOF_NONE;
    const bool joins = follows && found->count > 0 && proof == PROOF_MEMBER &&
                       found->items[found->count - 1].proof == PROOF_MEMBER &&
                       finder_indent_before(finder, value.data).size > 0;
    struct fragment *const fragment =
        joins ? &found->items[found->count - 1] : finder_begin_fragment(finder, value.data);
    if (!fragment)
        return false;
    fragment->proof = proof;
    fragment->is_opened |= finder->segment == 0;
    fragments_add_value(found, value);
    return true;
}

/*
 * Whether `at` looks like the start of a stale tail: the end of an old line whose beginning was
 * overwritten.
 */
static bool is_stale_line_end(const struct finder *finder, const char *at)
{
    const char *const next = line_next(at, finder->end);
    return *at != '\0' && !finder_starts_entry(finder, at) &&
           finder_byte_before(finder, next) == '}';
}

void finder_read_lines(struct finder *finder)
{
    const char *at = finder->text.data, *limit = at;
    bool follows = true;
    while ((at = json_skip_space(at, finder->end)) < finder->end && !finder->found->failed) {
        if (limit <= at) {
            limit = text_find(text_between(at, finder->end), TEXT("\n{"));
            limit = limit ? limit : finder->end;
        }
        const char *stop = at;
        const bool is_whole = *at == '{' && value_read(at, limit, &stop);
        const bool is_taken = is_whole && line_take(finder, text_between(at, stop), follows);
        if (!is_taken && follows) {
            finder->is_stale |=
                finder->segment == 0 && finder->found->count > 0 && is_stale_line_end(finder, at);
            finder->segment++;
        }
        follows = is_taken;
        const char *const next = is_whole ? stop : finder_fault_origin(finder, at, stop);
        if (!is_taken)
            finder_sweep(finder, at, next);
        at = next;
    }
    if (follows && finder->found->count > 0)
        finder->found->items[finder->found->count - 1].is_closed = true;
}

bool finder_sees_lines(const struct finder *finder, const char *front)
{
    size_t alone = 0, listed = 0;
    for (const char *at = line_next(finder->text.data, finder->end); at < finder->end;) {
        const char *const next = line_next(at, finder->end), *stop = NULL;
        if (*at == '{' && at[-1] == '\n' && at != front && value_read(at, next, &stop)) {
            const bool is_listed = byte_is_one_of(finder_byte_before(finder, at), ",[:") ||
                                   byte_is_one_of(finder_byte_after(finder, stop), ",]");
            listed += is_listed;
            alone += !is_listed && ends_line(finder, stop);
        }
        at = next;
    }
    return alone > listed;
}
