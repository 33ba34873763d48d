#include "backend/file/nested/guess.h"

#include "json/string.h"
#include "json/value.h"

#include <ctype.h>

enum {
    DEPTH_MAX = 32,
    TABLES_MAX = 64, /* an object with more members than this is no list of collections */
    WORD_MAX = 19,   /* a longer key without a separator was generated */
};

bool holds_only_objects(struct text value)
{
    bool has_member = false;
    for (struct json_cursor at = json_cursor(value); json_next(&at); has_member = true)
        if (!at.is_object || json_type(at.value) != JSON_OBJECT)
            return false;
    return has_member;
}

static bool is_empty(struct text container)
{
    struct json_cursor at = json_cursor(container);
    return !json_next(&at);
}

/* Whether it is an array of at least half objects. Firebase puts nulls for missing indexes. */
static bool is_list(struct text value)
{
    size_t objects = 0, others = 0;
    for (struct json_cursor at = json_cursor(value); !at.is_object && json_next(&at);) {
        objects += json_type(at.value) == JSON_OBJECT;
        others += !(json_type(at.value) & (JSON_OBJECT | JSON_NULL));
    }
    return objects > 0 && objects >= others;
}

/* Whether a key looks like data, such as 17, a UUID or an address, and not like a field's name. */
static bool is_id(struct text key)
{
    const struct text inside = json_string_inside(key);
    size_t digits = 0;
    for (size_t i = 0; i < inside.size; i++)
        digits += isdigit((uint8_t)inside.data[i]) != 0;
    return (digits > 0 && !(inside.size == 2 && inside.data[0] == 'v')) ||
           text_starts_with(inside, TEXT("-")) || text_find(inside, TEXT("@")) ||
           (inside.size > WORD_MAX && !text_find(inside, TEXT("_")));
}

static bool is_wrapper(struct text key)
{
    static const char *const words[] = {"data",     "db",     "default", "payload",
                                        "response", "result", "results", "state"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (json_string_is(key, text_of(words[i])))
            return true;
    return false;
}

/* Whether two objects have a field in common, as two entries of one collection do. */
static bool are_alike(struct text a, struct text b)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    size_t left = TABLES_MAX;
    for (struct json_cursor at = json_cursor(a); left-- > 0 && json_next(&at);)
        if (!is_id(at.key) && json_member(b, json_string(at.key, &scratch)).data)
            return true;
    return false;
}

/* Whether an object has nothing but objects and lists in it, and so no fields of its own. */
static bool is_fieldless(struct text object)
{
    for (struct json_cursor at = json_cursor(object); json_next(&at);)
        if (json_type(at.value) != JSON_OBJECT && !is_list(at.value) &&
            !(json_type(at.value) == JSON_ARRAY && is_empty(at.value)))
            return false;
    return true;
}

static bool has_collection(struct text object)
{
    for (struct json_cursor at = json_cursor(object); json_next(&at);)
        if (is_list(at.value) || holds_only_objects(at.value))
            return true;
    return false;
}

/* For an object of objects: whether those are collections or hold some, and are no entries. */
static bool holds_tables(struct text object, bool is_root)
{
    struct text first = TEXT_NONE;
    size_t count = 0, fieldless = 0, ids = 0;
    bool has_table = false;
    for (struct json_cursor at = json_cursor(object); json_next(&at);) {
        if (++count > TABLES_MAX || (count == 2 && !is_root && are_alike(first, at.value)))
            return false;
        first = count == 1 ? at.value : first;
        const bool has_no_field = is_fieldless(at.value);
        fieldless += has_no_field;
        ids += is_id(at.key);
        has_table |= (has_no_field && !is_empty(at.value)) ||
                     (is_wrapper(at.key) && has_collection(at.value));
    }
    has_table |= is_root && count == 1 && has_collection(first);
    return (is_root && fieldless == count) || (has_table && 2 * ids <= count);
}

enum role role_guess(struct text value, unsigned depth, bool among_objects)
{
    const enum json_type type = json_type(value);
    if (type == JSON_ARRAY)
        return is_list(value) || is_empty(value) ? ROLE_COLLECTION : ROLE_NONE;
    if (type != JSON_OBJECT || depth > DEPTH_MAX)
        return ROLE_NONE;
    if (is_empty(value))
        return among_objects ? ROLE_COLLECTION : ROLE_NONE;
    return holds_only_objects(value) && !holds_tables(value, depth == 0) ? ROLE_COLLECTION
                                                                         : ROLE_HOLDER;
}
