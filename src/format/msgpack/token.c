#include "format/msgpack/token.h"

#include "base/memory.h"

/* First bytes. The two fixed kinds have their count in the low four bits. */
enum {
    FIXED_MAP = 0x80,
    FIXED_ARRAY = 0x90,
    FIXED_STRING = 0xa0,
    ARRAY_16 = 0xdc,
    ARRAY_32 = 0xdd,
    MAP_16 = 0xde,
    MAP_32 = 0xdf,
};

static bool header_take(struct text *rest, msgpack_object *token)
{
    const uint8_t first = (uint8_t)rest->data[0];
    const size_t width = first < FIXED_STRING ? 0 : first == ARRAY_16 || first == MAP_16 ? 2 : 4;
    if (rest->size <= width)
        return false;
    uint32_t count = width == 0 ? first & 15U : 0;
    for (size_t i = 1; i <= width; i++)
        count = count << 8 | (uint8_t)rest->data[i];
    *token = first < FIXED_ARRAY || first >= MAP_16
                 ? (msgpack_object){MSGPACK_OBJECT_MAP, .via.map.size = count}
                 : (msgpack_object){MSGPACK_OBJECT_ARRAY, .via.array.size = count};
    *rest = text_between(rest->data + 1 + width, text_end(*rest));
    return packed_member_count(token) <= rest->size;
}

bool packed_token(struct text *rest, msgpack_object *token)
{
    if (rest->size == 0)
        return false;
    const uint8_t first = (uint8_t)rest->data[0];
    if ((first >= FIXED_MAP && first < FIXED_STRING) || (first >= ARRAY_16 && first <= MAP_32))
        return header_take(rest, token);
    /* A scalar takes no memory from the zone. */
    msgpack_zone zone = {0};
    size_t size = 0;
    if (msgpack_unpack(rest->data, rest->size, &size, &zone, token) <= MSGPACK_UNPACK_CONTINUE)
        return false;
    *rest = text_between(rest->data + size, text_end(*rest));
    /* The library counts the code into an extension's size, which can overflow. */
    return token->type != MSGPACK_OBJECT_EXT || token->via.ext.size < size;
}

uint64_t packed_member_count(const msgpack_object *token)
{
    if (token->type == MSGPACK_OBJECT_MAP)
        return 2 * (uint64_t)token->via.map.size;
    return token->type == MSGPACK_OBJECT_ARRAY ? token->via.array.size : 0;
}

struct text packed_value(struct text *rest)
{
    const char *const begin = rest->data;
    for (uint64_t left = 1; left > 0; left--) {
        msgpack_object token;
        if (!packed_token(rest, &token))
            return TEXT_NONE;
        left += packed_member_count(&token);
    }
    return text_between(begin, rest->data);
}

const char *packed_tag_named(struct text key)
{
    static const char *const tags[] = {"$bin", "$str", "$float", "$map", "$ext", "$opaque"};
    for (size_t i = 0; key.size > 0 && key.data[0] == '$' && i < COUNT_OF(tags); i++)
        if (text_equal(key, text_of(tags[i])))
            return tags[i];
    return NULL;
}
