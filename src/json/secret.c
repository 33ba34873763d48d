/*
 * The text is searched as it is. Then it is decoded by one layer (JSON escapes, CRLF or UTF-16) and
 * searched again, recursively. To replace the secret, the bytes found in a decoded layer are
 * marked, and the marks are carried back to the bytes that they were decoded from.
 */
#include "json/secret.h"

#include "base/utf8.h"
#include "json/strict.h"
#include "json/string.h"
#include "json/token.h"

#include <ctype.h>
#include <stdlib.h>

/* How many times a text is decoded. Tool calls in a chat are JSON in a string, sometimes twice. */
enum {
    LAYERS_MAX = 4
};

/* Whether a suffix of `first` is a prefix of `second`. */
static bool runs_into(struct text first, struct text second)
{
    for (size_t size = 1; size <= first.size && size <= second.size; size++)
        if (text_ends_with(first, (struct text){second.data, size}))
            return true;
    return false;
}

int secret_init(struct secret *secret, struct text plain, struct error *error)
{
    static const char *const markers[] = {SECRET_MARKER, "(purged)", "***", "###", "___"};
    if (plain.size < SECRET_SIZE_MIN)
        return error_set(error, -EINVAL,
                         "the secret is shorter than %d bytes, and would match other text; give "
                         "all of it on standard input",
                         SECRET_SIZE_MIN);
    if (plain.size > SECRET_SIZE_MAX)
        return error_set(error, -EINVAL,
                         "the secret is longer than %d KiB; give nothing else on standard input",
                         SECRET_SIZE_MAX >> 10);
    if (utf8_find_invalid(plain) || memchr(plain.data, 0, plain.size))
        return error_set(error, -EINVAL, "the secret is not UTF-8 text; convert it with iconv");
    for (size_t i = 0; i < COUNT_OF(markers); i++) {
        const struct text marker = text_of(markers[i]);
        if (text_find(marker, plain) || text_find(plain, marker) || runs_into(marker, plain) ||
            runs_into(plain, marker))
            continue;
        *secret = (struct secret){.plain = plain, .marker = marker};
        return 0;
    }
    return error_set(error, -EINVAL,
                     "the secret holds every marker that could replace it; give a part of it");
}

struct secret secret_of_hash(const struct secret_hash *hash)
{
    return (struct secret){.hash = hash, .marker = text_of(hash->marker)};
}

/* ---- Decoding one layer ---- */

/*
 * Takes one unit, such as a byte or an escape, off `rest`. Returns it decoded, perhaps in `bytes`.
 */
typedef struct text unit_decoder(struct text *rest, char bytes[4]);

static struct text bytes_take(struct text *rest, size_t size)
{
    const struct text taken = {rest->data, size};
    *rest = text_between(text_end(taken), text_end(*rest));
    return taken;
}

static bool starts_escape(struct text text)
{
    if (text.size < 2 || text.data[0] != '\\' || text.data[1] == '\0')
        return false;
    if (text.data[1] != 'u')
        return strchr("\"\\/bfnrt", text.data[1]) != NULL;
    size_t size = 2;
    while (size < 6 && size < text.size && isxdigit((unsigned char)text.data[size]))
        size++;
    return size == 6;
}

static struct text escape_decode(struct text *rest, char bytes[4])
{
    if (!starts_escape(*rest))
        return bytes_take(rest, 1);
    const bool may_be_pair =
        rest->size >= 12 && starts_escape((struct text){rest->data + 6, rest->size - 6});
    struct text escape = {rest->data, may_be_pair || rest->size < 6 ? rest->size : 6};
    const int32_t point = json_string_next(&escape);
    *rest = text_between(escape.data, text_end(*rest));
    return (struct text){bytes, utf8_encode(point, bytes)};
}

static struct text line_end_decode(struct text *rest, char bytes[4])
{
    if (!text_starts_with(*rest, TEXT("\r\n")))
        return bytes_take(rest, 1);
    bytes_take(rest, 2);
    return (struct text){bytes, utf8_encode('\n', bytes)};
}

/* `high` is the index of a unit's high byte. */
static struct text utf16_decode(struct text *rest, char bytes[4], size_t high)
{
    int32_t units[2] = {0};
    for (size_t i = 0; i < 2 && 2 * i + 1 < rest->size; i++)
        units[i] = (uint8_t)rest->data[2 * i + high] << 8 | (uint8_t)rest->data[2 * i + 1 - high];
    const bool is_pair = (units[0] & 0xfc00) == 0xd800 && (units[1] & 0xfc00) == 0xdc00;
    const int32_t point =
        is_pair ? 0x10000 + ((units[0] & 0x3ff) << 10) + (units[1] & 0x3ff) : units[0];
    bytes_take(rest, is_pair ? 4 : rest->size > 1 ? 2 : 1);
    return (struct text){bytes, utf8_encode(point, bytes)};
}

static struct text utf16le_decode(struct text *rest, char bytes[4])
{
    return utf16_decode(rest, bytes, 1);
}

static struct text utf16be_decode(struct text *rest, char bytes[4])
{
    return utf16_decode(rest, bytes, 0);
}

/* ---- Finding ---- */

/*
 * A text that has been decoded `depth` times. `marks`, unless null, has a byte for each byte of the
 * text, which the search sets to 1 where the secret is.
 */
struct layer {
    struct text text;
    char *marks;
    size_t depth;
};

static bool has_byte(struct text text, char byte)
{
    return text.size > 0 && memchr(text.data, byte, text.size);
}

/*
 * Copies the marks of a decoded text, `inner`, to the layer that it was decoded from. In the
 * outermost layer a unit is marked whole, since half an escape would not be valid.
 */
static void marks_carry(const struct layer *layer, unit_decoder *decode, const char *inner)
{
    char bytes[4];
    for (struct text rest = layer->text; rest.size > 0;) {
        char *const marks = layer->marks + (rest.data - layer->text.data);
        const size_t size_before = rest.size, decoded = decode(&rest, bytes).size;
        const size_t size = size_before - rest.size;
        if (memchr(inner, 1, decoded) || (layer->depth == 0 && memchr(marks, 1, size)))
            memset(marks, 1, size);
        inner += decoded;
    }
}

static const char *plain_find(const struct secret *secret, struct text text)
{
    return secret->hash ? secret_hash_find(secret->hash, text) : text_find(text, secret->plain);
}

/* NOLINTBEGIN(misc-no-recursion): LAYERS_MAX bounds it. */

static bool layer_search(struct secret *secret, const struct layer *layer);

static bool inner_layer_search(struct secret *secret, const struct layer *layer,
                               unit_decoder *decode)
{
    CLEANUP(buffer_release) struct buffer decoded = {0};
    char bytes[4];
    for (struct text rest = layer->text; rest.size > 0;) {
        const char *const escape =
            decode == escape_decode ? memchr(rest.data, '\\', rest.size) : rest.data;
        buffer_add(&decoded, bytes_take(&rest, escape ? (size_t)(escape - rest.data) : rest.size));
        if (rest.size > 0)
            buffer_add(&decoded, decode(&rest, bytes));
    }
    CLEANUP(pointer_free) char *inner = layer->marks ? calloc(decoded.size + 1, 1) : NULL;
    if (decoded.failed || (layer->marks && !inner)) {
        secret->failed = true;
        return false;
    }
    const bool found =
        layer_search(secret, &(struct layer){buffer_text(&decoded), inner, layer->depth + 1});
    if (inner)
        marks_carry(layer, decode, inner);
    return found;
}

static bool layer_search(struct secret *secret, const struct layer *layer)
{
    const struct text text = layer->text;
    const size_t size = secret->hash ? secret->hash->size : secret->plain.size;
    if (text.size < size)
        return false;
    bool found = false;
    for (const char *at = text.data; (at = plain_find(secret, text_between(at, text_end(text))));
         at += size) {
        if (!layer->marks)
            return true;
        memset(layer->marks + (at - text.data), 1, size);
        found = true;
    }
    if (layer->depth < LAYERS_MAX && has_byte(text, '\\'))
        found |= inner_layer_search(secret, layer, escape_decode);
    if (layer->depth <= LAYERS_MAX && (secret->hash || has_byte(secret->plain, '\n')) &&
        text_find(text, TEXT("\r\n")))
        found |= inner_layer_search(secret, layer, line_end_decode);
    /* Text in UTF-16 shows by its NUL bytes, which JSON never has. */
    if (layer->depth == 0 && has_byte(text, '\0'))
        found |= inner_layer_search(secret, layer, utf16le_decode) ||
                 inner_layer_search(secret, layer, utf16be_decode);
    return found;
}

/* NOLINTEND(misc-no-recursion) */

bool secret_occurs(struct secret *secret, struct text text)
{
    return layer_search(secret, &(struct layer){.text = text});
}

bool secret_is_quoted(const struct secret *secret, struct text text)
{
    for (size_t i = 0; i + SECRET_SIZE_MIN <= text.size; i++)
        if (text_find(secret->plain, (struct text){text.data + i, SECRET_SIZE_MIN}))
            return true;
    return false;
}

/* ---- Replacing ---- */

/* Marks for each byte of `text`, for the caller to free. Null if the secret does not occur. */
static char *marks_make(struct secret *secret, struct text text)
{
    if (!secret_occurs(secret, text))
        return NULL;
    char *const marks = calloc(text.size, 1);
    if (marks)
        layer_search(secret, &(struct layer){text, marks, 0});
    secret->failed |= !marks;
    return marks;
}

static void bytes_redact(struct secret *secret, struct text text, struct buffer *out)
{
    CLEANUP(pointer_free) char *marks = marks_make(secret, text);
    size_t at = 0;
    for (const char *mark; marks && (mark = memchr(marks + at, 1, text.size - at));) {
        buffer_add(out, text_between(text.data + at, text.data + (mark - marks)));
        buffer_add(out, secret->marker);
        for (at = (size_t)(mark - marks); at < text.size && marks[at];)
            at++;
    }
    if (at < text.size)
        buffer_add(out, (struct text){text.data + at, text.size - at});
}

void secret_redact_json(struct secret *secret, struct text json, struct buffer *out)
{
    const char *copied = json.data;
    struct text rest = json;
    for (struct text token; (token = json_token(&rest)).size > 0;) {
        const bool is_string = *token.data == '"';
        const struct text part = is_string ? json_string_inside(token) : token;
        if (!secret_occurs(secret, part))
            continue;
        buffer_add(out, text_between(copied, part.data));
        if (is_string)
            bytes_redact(secret, part, out);
        else
            buffer_add_byte(out, '0');
        copied = text_end(part);
    }
    buffer_add(out, text_between(copied, text_end(json)));
}

void secret_redact_text(struct secret *secret, struct text text, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer json = {0};
    if (json_check(text, &(struct error){0}) == 0) {
        secret_redact_json(secret, text, &json);
        secret->failed |= json.failed;
        text = buffer_text(&json);
    }
    bytes_redact(secret, text, out);
}

void secret_blank(struct secret *secret, struct buffer *bytes)
{
    CLEANUP(pointer_free) char *marks = marks_make(secret, buffer_text(bytes));
    for (size_t i = 0; marks && i < bytes->size; i++)
        if (marks[i])
            bytes->data[i] = '\0';
}
