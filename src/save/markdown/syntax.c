#include "save/markdown/syntax.h"

#include "base/simd.h"
#include "base/utf8.h"

#include <ctype.h>
#include <strings.h>

/* ---- Lines ---- */

/* The roles that a heading may name without an anchor. Equal numbers are the same speaker. */
static const struct {
    const char *name;
    int speaker;
} ROLES[] = {{"user", 1}, {"human", 1}, {"assistant", 2}, {"system", 3}};

static int speaker_of(struct text role)
{
    for (size_t i = 0; i < COUNT_OF(ROLES); i++)
        if (strlen(ROLES[i].name) == role.size &&
            strncasecmp(ROLES[i].name, role.data, role.size) == 0)
            return ROLES[i].speaker;
    return 0;
}

bool role_is_known(struct text role)
{
    return speaker_of(role) != 0;
}

bool roles_agree(struct text a, struct text b)
{
    return text_equal(a, b) || (speaker_of(a) != 0 && speaker_of(a) == speaker_of(b));
}

bool line_shift(struct text *rest, struct text *line)
{
    if (rest->size == 0)
        return false;
    const char *const end = memchr(rest->data, '\n', rest->size);
    *line = text_between(rest->data, end ? end : text_end(*rest));
    *rest = text_between(end ? end + 1 : text_end(*rest), text_end(*rest));
    return true;
}

static struct text end_trim(struct text line)
{
    while (line.size > 0 && (line.data[line.size - 1] == ' ' || line.data[line.size - 1] == '\t'))
        line.size--;
    return line;
}

struct text line_trim(struct text line)
{
    while (text_take_any(&line, " \t")) {
    }
    return end_trim(line);
}

/* `rest` is what follows "## ". */
static enum line_type heading_classify(struct text rest, struct heading *heading)
{
    *heading = (struct heading){line_trim(rest), TEXT("")};
    if (!text_ends_with(rest, TEXT("-->")))
        return role_is_known(heading->role) ? LINE_BARE_HEADING : LINE_TEXT;
    struct text front = end_trim((struct text){rest.data, rest.size - strlen("-->")});
    const char *const anchor_end = text_end(front);
    while (front.size > 0 && isalnum((uint8_t)front.data[front.size - 1]))
        front.size--;
    heading->anchor = text_between(text_end(front), anchor_end);
    front = end_trim(front);
    if (!text_ends_with(front, TEXT("<!--")))
        return LINE_TEXT;
    heading->role = line_trim((struct text){front.data, front.size - strlen("<!--")});
    return LINE_HEADING;
}

enum line_type line_classify(struct text line, struct heading *heading)
{
    static const struct {
        const char *line;
        enum line_type type;
    } comments[] = {{SYNTAX_READ_ONLY, LINE_READ_ONLY},
                    {SYNTAX_READ_ONLY_END, LINE_READ_ONLY_END},
                    {SYNTAX_NEXT_PART, LINE_NEXT_PART},
                    {SYNTAX_FENCE_ADDED, LINE_FENCE_ADDED}};
    line = end_trim(line);
    if (line.size == 0 || line.data[0] == '\\')
        return LINE_TEXT;
    if (line.data[line.size - 1] == '>') {
        for (size_t i = 0; i < COUNT_OF(comments); i++)
            if (text_equal(line, text_of(comments[i].line)))
                return comments[i].type;
        if (text_ends_with(line, TEXT(SYNTAX_READ_ONLY)))
            return LINE_MARK;
    }
    if (line.data[0] != '#' || !text_starts_with(line, TEXT("## ")))
        return LINE_TEXT;
    return heading_classify(text_between(line.data + strlen("## "), text_end(line)),
                            heading ? heading : &(struct heading){0});
}

struct text line_stray_anchor(struct text line)
{
    const char *const close = text_find(line, TEXT("-->"));
    struct text after = TEXT_NONE;
    for (const char *at, *from = line.data;
         (at = text_find(text_between(from, text_end(line)), TEXT("<!--"))); from = after.data)
        after = text_between(at + strlen("<!--"), text_end(line));
    if (!after.data && !close)
        return TEXT("");
    const char *begin =
        after.data ? line_trim(after).data : text_end(end_trim(text_between(line.data, close)));
    const char *end = begin;
    while (!after.data && begin > line.data && isalnum((uint8_t)begin[-1]))
        begin--;
    while (end < text_end(line) && isalnum((uint8_t)*end))
        end++;
    return text_between(begin, end);
}

/* Whether a line is structure, after any number of backslashes. */
static bool line_needs_backslash(struct text line)
{
    while (text_take_any(&line, "\\")) {
    }
    return line_classify(line, NULL) != LINE_TEXT;
}

void fence_follow(struct fence *fence, struct text line)
{
    size_t indent = 0, size = 0;
    while (indent < 3 && text_take_any(&line, " "))
        indent++;
    if (line.size < 3 || (line.data[0] != '`' && line.data[0] != '~'))
        return;
    const char mark = line.data[0];
    while (size < line.size && line.data[size] == mark)
        size++;
    const struct text info = line_trim(text_between(line.data + size, text_end(line)));
    if (fence->size > 0 && mark == fence->mark && size >= fence->size && info.size == 0)
        *fence = (struct fence){0};
    else if (fence->size == 0 && size >= 3 && (mark == '~' || !text_find(info, TEXT("`"))))
        *fence = (struct fence){mark, size, indent};
}

/* ---- Character references ---- */

static bool is_always_encoded(int32_t point)
{
    return (point >= 0 && point < ' ' && point != '\n' && point != '\t') ||
           (point >= 0x7f && point < 0xa0) || utf8_is_surrogate(point);
}

struct reference {
    size_t size;    /* 0 if there is none */
    size_t escapes; /* how many times "amp;" follows the & */
    int32_t point;
};

/* The reference at the front of `text`, if it is one that references_encode could have made. */
static struct reference reference_at(struct text text)
{
    struct reference found = {0};
    struct text rest = text;
    text_take_any(&rest, "&");
    for (; text_starts_with(rest, TEXT("amp;")); found.escapes++)
        rest = text_between(rest.data + strlen("amp;"), text_end(rest));
    if (!text_take_any(&rest, "#") || !text_take_any(&rest, "x"))
        return (struct reference){0};
    size_t digits = 0;
    for (; digits < 4 && text_take_any(&rest, "0123456789ABCDEF"); digits++)
        found.point = found.point * 16 + (rest.data[-1] & 0xf) + (rest.data[-1] > '9' ? 9 : 0);
    const bool is_ours = is_always_encoded(found.point) ||
                         (found.point < 0x7f && strchr("\n[]|", (char)found.point));
    if (digits > 0 && is_ours && text_take_any(&rest, ";"))
        found.size = text.size - rest.size;
    return found;
}

/*
 * Tests for the bytes that may begin something to encode. In valid UTF-8, the only such character
 * past ASCII is a control, which begins with c2.
 */
#define IS_SPECIAL(byte, high)                                                                     \
    (((byte) < ' ') | ((byte) == '&') | ((byte) == 0x7f) | ((byte) == 0xc2) | ((byte) > (high)))

/* The number of bytes at the front that are not special. */
static size_t ordinary_span(struct text text, bool is_valid)
{
    const uint8_t high = is_valid ? 0xff : 0x7f;
    size_t size = 0;
    for (; text.size - size >= sizeof(simd_bytes); size += sizeof(simd_bytes)) {
        const unsigned found = simd_bits((simd_bytes)IS_SPECIAL(simd_load(text.data + size), high));
        if (found)
            return size + (size_t)__builtin_ctz(found);
    }
    while (size < text.size && !IS_SPECIAL((uint8_t)text.data[size], high))
        size++;
    return size;
}

void references_encode(struct buffer *out, struct text plain, const char *also)
{
    const char *run = plain.data;
    const bool is_valid = !*also && !utf8_find_invalid(plain);
    for (struct text rest = plain; rest.size > 0;) {
        const char *const at = rest.data;
        const size_t ordinary = *also ? 0 : ordinary_span(rest, is_valid);
        if (ordinary > 0) {
            rest = (struct text){at + ordinary, rest.size - ordinary};
            continue;
        }
        const bool is_reference = *at == '&' && reference_at(rest).size > 0;
        const int32_t point = utf8_next(&rest);
        if (!is_reference && point != UTF8_INVALID && !is_always_encoded(point) &&
            !(point < 0x7f && strchr(also, *at)))
            continue;
        buffer_add(out, text_between(run, at));
        run = rest.data;
        if (is_reference)
            buffer_add(out, TEXT("&amp;"));
        else if (point == UTF8_INVALID)
            utf8_add(out, 0xfffd);
        else
            buffer_printf(out, "&#x%X;", (unsigned)point);
    }
    buffer_add(out, text_between(run, text_end(plain)));
}

void references_decode(struct buffer *out, struct text escaped)
{
    for (const char *at; escaped.size > 0 && (at = memchr(escaped.data, '&', escaped.size));) {
        const struct reference found = reference_at(text_between(at, text_end(escaped)));
        buffer_add(out, text_between(escaped.data, at));
        if (found.size > 0 && found.escapes == 0) {
            utf8_add(out, found.point);
            at += found.size;
        } else {
            buffer_add_byte(out, '&');
            at += found.size > 0 ? strlen("&amp;") : 1;
        }
        escaped = text_between(at, text_end(escaped));
    }
    buffer_add(out, escaped);
}

/* ---- Whole texts ---- */

/* What a page does not show of a text. */
struct margins {
    struct text newline;
    struct text before;
    struct text inside;
    struct text after;
};

static bool has_only_crlf(struct text text)
{
    bool has_any = false;
    for (struct text rest = text, line; line_shift(&rest, &line) && text_end(line) < text_end(text);
         has_any = true)
        if (!text_ends_with(line, TEXT("\r")))
            return false;
    return has_any;
}

static struct margins margins_of(struct text text)
{
    const struct text newline = has_only_crlf(text) ? TEXT("\r\n") : TEXT("\n");
    struct text inside = text;
    while (text_ends_with(inside, newline))
        inside.size -= newline.size;
    while (text_starts_with(inside, newline))
        inside = text_between(inside.data + newline.size, text_end(inside));
    return (struct margins){newline, text_between(text.data, inside.data), inside,
                            text_between(text_end(inside), text_end(text))};
}

void prose_escape(struct buffer *out, struct text plain, bool closes_fence)
{
    const struct margins margins = margins_of(plain);
    struct fence fence = {0};
    for (struct text rest = margins.inside, line; line_shift(&rest, &line);) {
        if (rest.size > 0)
            line.size -= margins.newline.size - 1;
        const size_t start = out->size;
        references_encode(out, line, "");
        if (out->failed)
            return;
        const struct text shown = {buffer_text(out).data + start, out->size - start};
        if (line_needs_backslash(shown))
            buffer_replace(out, (struct text){shown.data, 0}, TEXT("\\"));
        else
            fence_follow(&fence, shown);
        if (rest.size > 0)
            buffer_add_byte(out, '\n');
    }
    if (fence.size == 0 || !closes_fence)
        return;
    buffer_printf(out, "\n%*s", (int)fence.indent, "");
    for (size_t i = 0; i < fence.size; i++)
        buffer_add_byte(out, fence.mark);
    buffer_add(out, TEXT("\n" SYNTAX_FENCE_ADDED));
}

static bool is_added_fence(struct text line, struct text rest)
{
    struct fence fence = {0};
    struct text next;
    fence_follow(&fence, line);
    return fence.size > 0 && fence.size == line_trim(line).size && line_shift(&rest, &next) &&
           line_classify(next, NULL) == LINE_FENCE_ADDED;
}

void prose_unescape(struct buffer *out, struct text escaped, struct text original)
{
    const struct margins margins = margins_of(original.data ? original : TEXT(""));
    bool is_first = true;
    buffer_add(out, margins.before);
    for (struct text rest = escaped, line; line_shift(&rest, &line);) {
        if (is_added_fence(line, rest) || line_classify(line, NULL) == LINE_FENCE_ADDED)
            continue;
        if (!is_first)
            buffer_add(out, margins.newline);
        is_first = false;
        if (line_needs_backslash(line))
            text_take_any(&line, "\\");
        references_decode(out, line);
    }
    buffer_add(out, margins.after);
}

bool prose_is_blank(struct text text)
{
    while (text_take_any(&text, " \t\n")) {
    }
    return text.size == 0;
}
