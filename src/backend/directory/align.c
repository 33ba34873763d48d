#include "backend/directory/align.h"

#include "backend/directory/profile.h"
#include "base/map.h"
#include "json/splice.h"
#include "json/value.h"

#include <stdlib.h>

/* Among how many old lines a changed record looks for its origin. */
enum {
    CANDIDATES_MAX = 64
};

struct old_record {
    uint64_t digest;
    struct old_record *twin; /* the next one with that digest */
    bool is_used;
};

struct new_record {
    struct text value;
    uint64_t digest;
    size_t origin;
};

struct alignment {
    const struct lines *lines;
    struct old_record *old;
    struct new_record *new;
    size_t count; /* of `new` */
};

static void alignment_release(struct alignment *alignment)
{
    free(alignment->old);
    free(alignment->new);
}

static void pair(struct alignment *alignment, size_t new, size_t old)
{
    alignment->new[new].origin = old;
    alignment->old[old].is_used = true;
}

/* Pairs equal records: at both ends in place, and between them wherever they have moved. */
static bool equals_pair(struct alignment *alignment)
{
    size_t begin = 0, old_end = alignment->lines->count, new_end = alignment->count;
    for (; begin < old_end && begin < new_end &&
           alignment->old[begin].digest == alignment->new[begin].digest;
         begin++)
        pair(alignment, begin, begin);
    for (; begin < old_end && begin < new_end &&
           alignment->old[old_end - 1].digest == alignment->new[new_end - 1].digest;
         old_end--, new_end--)
        pair(alignment, new_end - 1, old_end - 1);
    CLEANUP(map_release) struct map unused = {0};
    for (struct old_record *old = alignment->old + old_end; old-- > alignment->old + begin;) {
        old->twin = map_get(&unused, MAP_KEY(old->digest));
        if (!map_put(&unused, MAP_KEY(old->digest), old))
            return false;
    }
    for (size_t i = begin; i < new_end; i++) {
        struct old_record *const old = map_remove(&unused, MAP_KEY(alignment->new[i].digest));
        if (old && old->twin && !map_put(&unused, MAP_KEY(old->digest), old->twin))
            return false;
        if (old)
            pair(alignment, i, (size_t)(old - alignment->old));
    }
    return true;
}

/* How many members two objects have alike, as an edited record does with its origin. */
static size_t likeness(struct text a, struct text b)
{
    size_t alike = 0;
    struct json_cursor left = json_cursor(a), right = json_cursor(b);
    while (json_next(&left) && json_next(&right))
        alike += json_equal(left.value, right.value);
    return alike;
}

/* Pairs the new records from `begin` to `end` with the unused old ones that start at `old`. */
static void gap_pair(struct alignment *alignment, size_t begin, size_t end, size_t old)
{
    size_t old_end = old;
    while (old_end < alignment->lines->count && !alignment->old[old_end].is_used)
        old_end++;
    while (begin < end && old < old_end) {
        /* The longer side has some to spare: those that are least like the other's next. */
        const size_t news = end - begin, olds = old_end - old;
        const size_t spare = news > olds ? news - olds : olds - news;
        size_t best = 0, most = 0;
        for (size_t skip = 0; spare > 0 && skip <= spare && skip < CANDIDATES_MAX; skip++) {
            const size_t alike =
                likeness(alignment->new[begin + (news > olds ? skip : 0)].value,
                         alignment->lines->items[old + (news > olds ? 0 : skip)].record);
            best = alike > most ? skip : best;
            most = alike > most ? alike : most;
        }
        *(news > olds ? &begin : &old) += best;
        pair(alignment, begin++, old++);
    }
}

static void changes_pair(struct alignment *alignment)
{
    for (size_t begin = 0, end = 0; begin < alignment->count; begin = end + 1) {
        for (end = begin; end < alignment->count && alignment->new[end].origin == ORIGIN_NONE;)
            end++;
        if (end > begin)
            gap_pair(alignment, begin, end, begin > 0 ? alignment->new[begin - 1].origin + 1 : 0);
    }
}

static bool alignment_make(struct alignment *alignment, struct text records)
{
    const struct lines *const lines = alignment->lines;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    alignment->old = calloc(lines->count + 1, sizeof *alignment->old);
    alignment->new = calloc(json_count(records) + 1, sizeof *alignment->new);
    if (!alignment->old || !alignment->new)
        return false;
    for (size_t i = 0; i < lines->count; i++)
        alignment->old[i].digest =
            json_digest(record_of_line(lines->items[i].bytes, lines->items[i].record, &scratch));
    for (struct json_cursor at = json_cursor(records); json_next(&at);)
        alignment->new[alignment->count++] =
            (struct new_record){at.value, json_digest(at.value), ORIGIN_NONE};
    if (scratch.failed || !equals_pair(alignment))
        return false;
    changes_pair(alignment);
    return true;
}

/* Adds the bytes of a record that is new or changed. `like` is its origin, if it has one. */
static void line_render(struct buffer *out, struct text value, const struct line *like,
                        enum file_syntax syntax, bool has_crlf)
{
    const struct json_layout *const usual =
        syntax == SYNTAX_LINES ? &JSON_LAYOUT_COMPACT : &JSON_LAYOUT_INDENTED;
    if (json_type(value) == JSON_STRING) {
        json_decode(out, value);
    } else if (like && like->record.data) {
        struct json_layout layout = json_layout_detect(like->record, usual);
        json_spelling_detect(like->record, &layout.spelling);
        buffer_add(out, text_between(like->bytes.data, like->record.data));
        json_splice(out, like->record, value, &layout, 0);
        buffer_add(out, text_between(text_end(like->record), text_end(like->bytes)));
    } else {
        json_render(out, value, usual, 0);
        buffer_add_string(out, syntax == SYNTAX_DOCUMENT ? "\n" : has_crlf ? "\r" : "");
    }
}

int lines_align(struct revision *revision, struct text records, enum file_syntax syntax,
                struct error *error)
{
    const struct lines *const old = &revision->old_lines;
    struct lines *const lines = &revision->lines;
    CLEANUP(alignment_release) struct alignment alignment = {.lines = old};
    if (!alignment_make(&alignment, records))
        return error_no_memory(error);
    const bool has_crlf = old->count > 0 && text_ends_with(old->items[0].bytes, TEXT("\r"));
    for (size_t i = 0; i < alignment.count && !lines->failed; i++) {
        const struct new_record *const record = &alignment.new[i];
        const struct line *const like =
            record->origin == ORIGIN_NONE ? NULL : &old->items[record->origin];
        const bool is_same = like && alignment.old[record->origin].digest == record->digest;
        lines_add(lines, is_same ? like->bytes : TEXT(""), record->origin);
        if (is_same)
            continue;
        CLEANUP(buffer_release) struct buffer bytes = {0};
        line_render(&bytes, record->value, like, syntax, has_crlf);
        if (syntax == SYNTAX_LINES && text_find(buffer_text(&bytes), TEXT("\n")))
            return error_set(error, ERROR_INVALID,
                             "record %zu is a string with a line break, but stands for one line; "
                             "split it",
                             i + 1);
        lines_replace(lines, i, &bytes);
    }
    return lines->failed ? error_no_memory(error) : 0;
}
