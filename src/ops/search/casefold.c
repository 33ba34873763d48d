/* Case folding and normalising with utf8proc. ASCII takes a shortcut. */
#include "ops/search/casefold.h"

#include "base/utf8.h"
#include "json/string.h"

#include <utf8proc.h>

bool casefold_is_space(int32_t point)
{
    if (point < 0x80)
        return point == ' ' || (point >= '\t' && point <= '\r');
    const utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

bool casefold_is_joining(int32_t point)
{
    if (point < 0x300)
        return false;
    /*
     * Some letters, though they are no marks, combine with the character before them: Hangul's
     * jamo, and Kirat Rai's vowels.
     */
    if ((point >= 0x1160 && point <= 0x11ff) || point == 0x16d67 || point == 0x16d68)
        return true;
    const utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

bool casefold_is_in_word(int32_t point)
{
    static const struct {
        int32_t first, last;
    } apart[] = {
        {0x0e00, 0x0eff},   /* Thai and Lao */
        {0x3005, 0x30ff},   /* kana */
        {0x3400, 0x9fff},   /* ideographs */
        {0xf900, 0xfaff},   /* more of them */
        {0xfe00, 0xfe0f},   /* variation selectors, which follow emoji */
        {0x20000, 0x3ffff}, /* more ideographs */
    };
    for (size_t i = 0; i < COUNT_OF(apart); i++)
        if (point >= apart[i].first && point <= apart[i].last)
            return false;
    const utf8proc_category_t category = utf8proc_category(point);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_PC;
}

bool casefold_ends_in_word(struct text stored)
{
    int32_t point = ' ';
    while (stored.size > 0)
        point = json_string_next(&stored);
    return casefold_is_in_word(point);
}

void casefold_start_plain(struct casefold *fold, struct text plain)
{
    fold->rest = plain;
    fold->is_json = false;
}

void casefold_start_json(struct casefold *fold, struct text stored)
{
    fold->rest = stored;
    fold->is_json = true;
}

/* Returns the next character, or -1 at the end, and sets `*after` to what follows it. */
static inline int32_t peek(const struct casefold *fold, struct text *after)
{
    *after = fold->rest;
    if (after->size == 0 || (fold->is_json && after->data[0] == '"'))
        return -1;
    const uint8_t byte = (uint8_t)after->data[0];
    if (byte < 0x80 && byte != '\\') {
        *after = (struct text){after->data + 1, after->size - 1};
        return byte;
    }
    const int32_t point = fold->is_json ? json_string_next(after) : utf8_next(after);
    return point == UTF8_INVALID || utf8_is_surrogate(point) ? CASEFOLD_REPLACEMENT : point;
}

static void set_byte(struct casefold *fold, int32_t byte)
{
    *(char *)fold->points = (char)byte;
    fold->folded = (struct text){(const char *)fold->points, 1};
}

static void set_cluster(struct casefold *fold, struct text cluster)
{
    const utf8proc_option_t options = UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE | UTF8PROC_STABLE;
    const utf8proc_ssize_t room = COUNT_OF(fold->points) - 1;
    const utf8proc_ssize_t count = utf8proc_decompose(
        (const uint8_t *)cluster.data, (utf8proc_ssize_t)cluster.size, fold->points, room, options);
    const utf8proc_ssize_t size =
        count > 0 && count <= room ? utf8proc_reencode(fold->points, count, options) : 0;
    fold->folded = (struct text){(const char *)fold->points, size > 0 ? (size_t)size : 0};
}

bool casefold_next(struct casefold *fold)
{
    struct text after;
    const int32_t first = peek(fold, &after);
    if (first < 0)
        return false;
    fold->rest = after;
    if (casefold_is_space(first)) {
        while (casefold_is_space(peek(fold, &after)))
            fold->rest = after;
        set_byte(fold, ' ');
        return true;
    }
    int32_t next = peek(fold, &after);
    if (first < 0x80 && !casefold_is_joining(next)) {
        set_byte(fold, first >= 'A' && first <= 'Z' ? first | 0x20 : first);
        return true;
    }
    char bytes[CASEFOLD_CLUSTER_MAX * 4];
    size_t size = utf8_encode(first, bytes);
    for (size_t count = 1; count < CASEFOLD_CLUSTER_MAX && casefold_is_joining(next); count++) {
        size += utf8_encode(next, bytes + size);
        fold->rest = after;
        next = peek(fold, &after);
    }
    set_cluster(fold, (struct text){bytes, size});
    return true;
}
