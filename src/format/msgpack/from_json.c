/*
 * Each JSON value is packed beside the old value that it corresponds to, if there is one. Equal
 * values are copied, so that only the edited ones, and the sizes around them, get new bytes.
 */
#include "base/base64.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "format/msgpack/mapping.h"
#include "format/msgpack/token.h"
#include "json/string.h"
#include "json/value.h"

#include <math.h>
#include <stdlib.h>

enum {
    VALUE_SHOWN = 60
};

struct packing {
    struct buffer *out;
    msgpack_packer packer; /* writes to `out` */
    unsigned depth;
    struct error *error;
};

/* An old value, and its first token. Where there is none, it is missing and the token is nil. */
struct old_value {
    struct text whole;
    struct text header;  /* the token's bytes */
    struct text members; /* the bytes after it */
    msgpack_object token;
};

static struct old_value old_value_of(struct text whole)
{
    struct old_value old = {.whole = whole, .members = whole};
    if (!packed_token(&old.members, &old.token))
        return (struct old_value){0};
    old.header = text_between(whole.data, old.members.data);
    return old;
}

static int bytes_write(void *buffer, const char *data, size_t size)
{
    buffer_add(buffer, (struct text){data, size});
    return 0;
}

static struct packing packing_of(struct buffer *out, unsigned depth, struct error *error)
{
    return (struct packing){out, {out, bytes_write}, depth, error};
}

static int value_refuse(const struct packing *packing, struct text value, const char *reason)
{
    const struct text shown = utf8_cut(value, VALUE_SHOWN);
    return error_set(packing->error, ERROR_INVALID, "MessagePack cannot hold %.*s%s; %s",
                     (int)shown.size, shown.data, shown.size < value.size ? "..." : "", reason);
}

/* The tag that a JSON value has, such as "$ext". Null if it has none. */
static const char *packed_tag_of(struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const char *tag = NULL;
    for (struct json_cursor at = json_cursor(value); at.is_object && !tag && json_next(&at);)
        tag = packed_tag_named(json_string(at.key, &scratch));
    return tag;
}

/* A whole number stays a float if it was one, since jq and JavaScript write 1.0 as 1. */
static int number_pack(struct packing *packing, struct text value, const struct old_value *old)
{
    CLEANUP(pointer_free) char *digits = text_copy(value);
    if (!digits)
        return error_no_memory(packing->error);
    const bool was_float =
        old->token.type == MSGPACK_OBJECT_FLOAT32 || old->token.type == MSGPACK_OBJECT_FLOAT64;
    if (was_float || strpbrk(digits, ".eE")) {
        const double number = strtod(digits, NULL), before = old->token.via.f64;
        if (was_float && number == before && !signbit(number) == !signbit(before))
            buffer_add(packing->out, old->whole);
        else
            msgpack_pack_double(&packing->packer, number);
        return isfinite(number) ? 0 : value_refuse(packing, value, "use a smaller number");
    }
    errno = 0;
    if (digits[0] == '-')
        msgpack_pack_int64(&packing->packer, strtoll(digits, NULL, 10));
    else
        msgpack_pack_uint64(&packing->packer, strtoull(digits, NULL, 10));
    return errno == ERANGE ? value_refuse(packing, value, "use a number that fits 64 bits") : 0;
}

static int string_pack(struct packing *packing, struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text plain = json_string(value, &scratch);
    packing->out->failed |= scratch.failed;
    msgpack_pack_str(&packing->packer, plain.size);
    buffer_add(packing->out, plain);
    return utf8_find_invalid(plain) ? value_refuse(packing, value, "write whole characters") : 0;
}

static int bytes_read(struct packing *packing, struct text value, struct buffer *bytes)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    if (json_type(value) != JSON_STRING || !base64_decode(bytes, json_string(value, &scratch)))
        return value_refuse(packing, value, "write bytes as a string in base64");
    packing->out->failed |= scratch.failed || bytes->failed;
    return 0;
}

/* ---- Finding the old value of each member ---- */

/* An element of an array, or a key and its value. */
struct member {
    struct text key;
    struct text value;
    uint64_t digest;      /* of the key in a map, else of the value */
    struct member *match; /* on the other side */
    struct member *next;  /* the next old one with this digest */
};

struct members {
    struct member *items;
    size_t count;
    size_t capacity;
    bool failed;
};

static void members_release(struct members *members)
{
    free(members->items);
}

static void members_add(struct members *members, struct text key, struct text value,
                        struct text identity)
{
    members->failed |= !ARRAY_APPEND(members->items, members->count, members->capacity,
                                     (struct member){key, value, .digest = json_digest(identity)});
}

static void old_members_list(struct members *members, const struct old_value *old, bool is_map)
{
    struct text rest = old->members;
    CLEANUP(buffer_release) struct buffer json = {0};
    for (uint64_t left = packed_member_count(&old->token); left > 0; left -= 1 + is_map) {
        const struct text key = is_map ? packed_value(&rest) : TEXT_NONE;
        const struct text value = packed_value(&rest);
        json.size = 0;
        if (!packed_to_json(&json, is_map ? key : value) || json.failed)
            break;
        members_add(members, key, value, buffer_text(&json));
    }
    members->failed |= json.failed;
}

/* Pairs members with equal digests, in order. False without memory. */
static bool members_match_equal(struct members *new, struct members *old)
{
    CLEANUP(map_release) struct map unmatched = {0};
    if (!map_reserve(&unmatched, old->count + 1))
        return false;
    for (size_t i = old->count; i-- > 0;) {
        struct member *const member = &old->items[i];
        member->next = map_get(&unmatched, MAP_KEY(member->digest));
        map_put(&unmatched, MAP_KEY(member->digest), member);
    }
    for (size_t i = 0; i < new->count; i++) {
        struct member *const found = map_remove(&unmatched, MAP_KEY(new->items[i].digest));
        if (!found)
            continue;
        found->match = &new->items[i];
        new->items[i].match = found;
        if (found->next && !map_put(&unmatched, MAP_KEY(found->digest), found->next))
            return false;
    }
    return true;
}

/* An element that was edited stands where the old one did, after the same neighbour. */
static void members_match_edited(struct members *new, struct members *old)
{
    for (size_t i = 0, next = 0; i < new->count; i++, next++) {
        if (new->items[i].match) {
            next = (size_t)(new->items[i].match - old->items);
        } else if (next < old->count && !old->items[next].match) {
            new->items[i].match = &old->items[next];
            old->items[next].match = &new->items[i];
        }
    }
}

/* ---- Containers ---- */

/* NOLINTBEGIN(misc-no-recursion): PACKED_DEPTH_MAX bounds the depth. */

static int value_pack(struct packing *packing, struct text value, struct text old);

/* `container` is an array, an object, or the list of pairs of a "$map". */
static int new_members_list(struct packing *packing, struct members *members, struct text container,
                            bool is_map)
{
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        struct text key = at.key, value = at.value;
        if (is_map && !at.is_object) {
            struct json_cursor pair = json_cursor(at.value);
            if (pair.is_object || json_count(at.value) != 2)
                return value_refuse(packing, at.value, "write [KEY, VALUE] in a \"$map\"");
            key = json_next(&pair) ? pair.value : TEXT_NONE;
            value = json_next(&pair) ? pair.value : TEXT_NONE;
        }
        members_add(members, key, value, is_map ? key : value);
    }
    return 0;
}

static int container_pack(struct packing *packing, struct text container, bool is_map,
                          const struct old_value *old)
{
    CLEANUP(members_release) struct members members = {0}, before = {0};
    const bool is_alike = old->token.type == (is_map ? MSGPACK_OBJECT_MAP : MSGPACK_OBJECT_ARRAY);
    if (new_members_list(packing, &members, container, is_map) < 0)
        return packing->error->code;
    if (is_alike)
        old_members_list(&before, old, is_map);
    if (members.failed || before.failed ||
        (before.count > 0 && !members_match_equal(&members, &before)))
        return error_no_memory(packing->error);
    if (!is_map)
        members_match_edited(&members, &before);

    if (is_alike && packed_member_count(&old->token) == members.count << is_map)
        buffer_add(packing->out, old->header);
    else if (is_map)
        msgpack_pack_map(&packing->packer, members.count);
    else
        msgpack_pack_array(&packing->packer, members.count);
    for (size_t i = 0; i < members.count; i++) {
        const struct member *const member = &members.items[i];
        const struct member match = member->match ? *member->match : (struct member){0};
        if ((is_map && value_pack(packing, member->key, match.key) < 0) ||
            value_pack(packing, member->value, match.value) < 0)
            return packing->error->code;
    }
    return 0;
}

static int extension_pack(struct packing *packing, struct text value, const struct old_value *old)
{
    const struct text inner = json_get(value, "value"), bytes = json_get(value, "bytes");
    struct text digits = json_get(value, "$ext");
    const bool is_negative = text_take_any(&digits, "-");
    uint64_t magnitude = 0;
    if (!json_unsigned(digits, &magnitude) || magnitude > (uint64_t)INT8_MAX + is_negative ||
        json_count(value) != 2 || !(inner.data || bytes.data))
        return value_refuse(packing, value, "write {\"$ext\": CODE, \"value\": VALUE}");
    const int8_t code = (int8_t)(is_negative ? -(int)magnitude : (int)magnitude);
    const bool is_alike = old->token.type == MSGPACK_OBJECT_EXT && old->token.via.ext.type == code;
    const struct text before =
        is_alike ? (struct text){old->token.via.ext.ptr, old->token.via.ext.size} : TEXT_NONE;

    CLEANUP(buffer_release) struct buffer payload = {0};
    struct packing nested = packing_of(&payload, packing->depth, packing->error);
    if ((inner.data ? value_pack(&nested, inner, before) : bytes_read(packing, bytes, &payload)) <
        0)
        return packing->error->code;
    if (is_alike && before.size == payload.size)
        buffer_add(packing->out, (struct text){old->header.data, old->header.size - before.size});
    else
        msgpack_pack_ext(&packing->packer, payload.size, code);
    buffer_add(packing->out, buffer_text(&payload));
    packing->out->failed |= payload.failed;
    return 0;
}

static int tagged_pack(struct packing *packing, struct text value, const char *tag,
                       const struct old_value *old)
{
    if (strcmp(tag, "$ext") == 0)
        return extension_pack(packing, value, old);
    const struct text inner = json_count(value) == 1 ? json_get(value, tag) : TEXT_NONE;
    if (strcmp(tag, "$map") == 0 && json_type(inner) == JSON_ARRAY)
        return container_pack(packing, inner, true, old);
    if (inner.data && (strcmp(tag, "$bin") == 0 || strcmp(tag, "$str") == 0)) {
        CLEANUP(buffer_release) struct buffer bytes = {0};
        if (bytes_read(packing, inner, &bytes) < 0)
            return packing->error->code;
        (strcmp(tag, "$bin") == 0 ? msgpack_pack_bin : msgpack_pack_str)(&packing->packer,
                                                                         bytes.size);
        buffer_add(packing->out, buffer_text(&bytes));
        return 0;
    }
    static const struct {
        const char *name;
        double number;
    } floats[] = {{"NaN", NAN}, {"Infinity", INFINITY}, {"-Infinity", -INFINITY}};
    for (size_t i = 0; strcmp(tag, "$float") == 0 && i < COUNT_OF(floats); i++)
        if (json_string_is(inner, text_of(floats[i].name)))
            return msgpack_pack_double(&packing->packer, floats[i].number);
    return value_refuse(packing, value,
                        "one of its keys is a tag, so write it as {\"$map\": [[KEY, VALUE]]}");
}

static int changed_pack(struct packing *packing, struct text value, const struct old_value *old)
{
    const char *const tag = packed_tag_of(value);
    switch (json_type(value)) {
    case JSON_OBJECT:
        return tag ? tagged_pack(packing, value, tag, old)
                   : container_pack(packing, value, true, old);
    case JSON_ARRAY:
        return container_pack(packing, value, false, old);
    case JSON_STRING:
        return string_pack(packing, value);
    case JSON_NUMBER:
        return number_pack(packing, value, old);
    case JSON_BOOLEAN:
        return (value.data[0] == 't' ? msgpack_pack_true : msgpack_pack_false)(&packing->packer);
    default:
        return msgpack_pack_nil(&packing->packer);
    }
}

static int value_pack(struct packing *packing, struct text value, struct text old)
{
    if (packing->depth > PACKED_DEPTH_MAX)
        return error_set(packing->error, ERROR_INVALID,
                         "a MessagePack value nests deeper than %d; flatten it", PACKED_DEPTH_MAX);
    struct buffer json = {0};
    const bool is_valid = old.data && packed_to_json(&json, old) && !json.failed;
    const bool is_same = is_valid && json_equal(buffer_text(&json), value);
    packing->out->failed |= json.failed;
    buffer_release(&json);
    if (is_same) {
        buffer_add(packing->out, old);
        return 0;
    }
    const struct old_value before = old_value_of(is_valid ? old : TEXT_NONE);
    packing->depth++;
    const int result = changed_pack(packing, value, &before);
    packing->depth--;
    return result;
}

/* NOLINTEND(misc-no-recursion) */

int packed_from_json(struct buffer *out, struct text value, struct text old, struct error *error)
{
    struct packing packing = packing_of(out, 0, error);
    if (value_pack(&packing, value, old) < 0)
        return error->code;
    return out->failed ? error_no_memory(error) : 0;
}
