#include "json/outline.h"

#include "base/map.h"
#include "json/string.h"
#include "json/token.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* U+FDD0, a noncharacter, which Unicode sets aside for a program's own use. */
#define HASH_MARK "\xef\xb7\x90"

enum {
    HASH_SIZE = sizeof HASH_MARK - 1 + 16
};

/* A line of the outline, once it has been found. */
struct hashed_line {
    char hash[HASH_SIZE + 1];
    struct buffer text;
};

typedef void line_rewriter(struct map *lines, struct buffer *out, struct text line);

static bool is_hash(struct text line)
{
    return line.size == HASH_SIZE && text_starts_with(line, TEXT(HASH_MARK));
}

static struct text hash_of(struct text line, char room[HASH_SIZE + 1])
{
    if (line.size == 0 || is_hash(line))
        return line;
    (void)snprintf(room, HASH_SIZE + 1, HASH_MARK "%016" PRIx64, text_hash(line));
    return (struct text){room, HASH_SIZE};
}

/* Adds the value without space, and with what `rewrite` makes of each line of its strings. */
static void lines_rewrite(struct buffer *out, struct text value, line_rewriter *rewrite,
                          struct map *lines)
{
    CLEANUP(buffer_release) struct buffer scratch = {0}, string = {0};
    for (struct text token; (token = json_token(&value)).size > 0;) {
        if (*token.data != '"') {
            buffer_add(out, token);
            continue;
        }
        struct text rest = json_string(token, &scratch);
        string.size = 0;
        for (const char *feed; (feed = text_find(rest, TEXT("\n")));) {
            rewrite(lines, &string, text_between(rest.data, feed));
            buffer_add_byte(&string, '\n');
            rest = text_between(feed + 1, text_end(rest));
        }
        rewrite(lines, &string, rest);
        json_quote(out, buffer_text(&string));
    }
    out->failed |= scratch.failed || string.failed;
}

static void line_hash(struct map *lines, struct buffer *out, struct text line)
{
    (void)lines;
    char room[HASH_SIZE + 1];
    buffer_add(out, hash_of(line, room));
}

void json_outline(struct buffer *out, struct text value)
{
    lines_rewrite(out, value, line_hash, NULL);
}

static void line_learn(struct map *lines, struct buffer *out, struct text line)
{
    char room[HASH_SIZE + 1];
    const struct text hash = hash_of(line, room);
    if (hash.size == 0 || map_get(lines, hash))
        return;
    struct hashed_line *const known = map_reserve(lines, 1) ? calloc(1, sizeof *known) : NULL;
    if (known) {
        memcpy(known->hash, hash.data, HASH_SIZE);
        known->text = buffer_of(line);
        map_put(lines, (struct text){known->hash, HASH_SIZE}, known);
    }
    out->failed |= !known || known->text.failed;
}

static void line_restore(struct map *lines, struct buffer *out, struct text line)
{
    const struct hashed_line *const known = is_hash(line) ? map_get(lines, line) : NULL;
    buffer_add(out, known ? buffer_text(&known->text) : line);
}

void json_outline_fill(struct buffer *out, struct text outline, const struct text *values,
                       size_t count)
{
    CLEANUP(map_release) struct map lines = {0};
    CLEANUP(buffer_release) struct buffer unused = {0};
    for (size_t i = 0; i < count; i++)
        lines_rewrite(&unused, values[i], line_learn, &lines);
    out->failed |= unused.failed;
    lines_rewrite(out, outline, line_restore, &lines);
    size_t cursor = 0;
    for (struct hashed_line *known; (known = map_next(&lines, &cursor));) {
        buffer_release(&known->text);
        free(known);
    }
}

bool json_is_outline(struct text value)
{
    return text_find(value, TEXT(HASH_MARK)) != NULL;
}
