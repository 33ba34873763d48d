#include "model/name.h"

#include "base/utf8.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum {
    /* How much of a long id is kept, leaving room for two hashes, a count and a suffix. */
    STEM_KEPT = 200,
    VARIANT_STEM_KEPT = 220,
    HASH_DIGITS = 8,
};

struct name name_copy(const char *string)
{
    struct name name;
    const size_t size = strnlen(string, NAME_MAX);
    memcpy(name.string, string, size);
    name.string[size] = '\0';
    return name;
}

static struct text id_at(const struct entry_type *type, struct text entry, const char *key,
                         const char **found)
{
    /* A key that the user chose may hold dots, and is no path. */
    const struct text id =
        type->has_loose_ids ? json_member(entry, text_of(key)) : json_get(entry, key);
    if (!(json_type(id) & (JSON_STRING | JSON_NUMBER)))
        return TEXT_NONE;
    if (found)
        *found = key;
    return id;
}

struct text identity_id(const struct identity *identity, struct text entry, const char **key)
{
    const struct entry_type *const type = identity->type;
    if (identity->is_keyed)
        return TEXT_NONE;
    if (type->has_loose_ids && identity->chosen_key)
        return id_at(type, entry, identity->chosen_key, key);
    const char *const fixed[] = {type->fields.id, type->fields.other_id, NULL};
    struct text id = TEXT_NONE;
    for (const char *const *next = type->has_loose_ids ? JSON_ID_KEYS : fixed; *next && !id.data;
         next++)
        id = id_at(type, entry, *next, key);
    return id;
}

struct name identity_name(const struct identity *identity, struct text entry)
{
    const struct text id = identity_id(identity, entry, NULL);
    if (id.data)
        return name_of_id(id);
    CLEANUP(buffer_release) struct buffer label = {0};
    if (identity->type->label)
        identity->type->label(entry, &label);
    if (label.size > 0)
        return name_encode(buffer_text(&label), ".json");
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%012" PRIx64 ".json",
                   json_digest_unordered(entry) >> 16);
    return name;
}

/*
 * git mergetool names its temporary files X_BASE_PID and so on, and those must not pass for
 * entries. Returns the underscore before the pid in such a stem, or null.
 */
static const char *mergetool_mark(struct text stem)
{
    static const char *const roles[] = {"_BASE_", "_LOCAL_", "_REMOTE_", "_BACKUP_"};
    struct text front = stem;
    while (front.size > 0 && isdigit((uint8_t)front.data[front.size - 1]))
        front.size--;
    for (size_t i = 0; i < COUNT_OF(roles) && front.size < stem.size; i++)
        if (text_ends_with(front, text_of(roles[i])))
            return text_end(front) - 1;
    return NULL;
}

struct name name_encode(struct text plain, const char *suffix)
{
    char stem[NAME_MAX + 16];
    size_t size = 0, kept = 0;
    const size_t room = NAME_MAX - strlen(suffix);
    const char *const mark = mergetool_mark(plain);
    for (struct text rest = plain; rest.size > 0 && size <= room;) {
        const char *at = rest.data;
        const int32_t point = utf8_next(&rest);
        const bool is_plain = utf8_is_printable(point) && point != '/' && point != '%' &&
                              at != mark && !(point == '.' && at == plain.data);
        for (; at < rest.data; at++) {
            if (is_plain)
                stem[size++] = *at;
            else
                size += (size_t)snprintf(stem + size, 4, "%%%02X", (unsigned)(uint8_t)*at);
        }
        kept = size <= STEM_KEPT ? size : kept;
    }
    struct name name;
    if (size > 0 && size <= room) {
        memcpy(name.string, stem, size);
        memcpy(name.string + size, suffix, strlen(suffix) + 1);
    } else {
        (void)snprintf(name.string, sizeof name.string, "%.*s~%08" PRIx32 "%s", (int)kept, stem,
                       (uint32_t)text_hash(plain), suffix);
    }
    return name;
}

struct name name_of_id(struct text id)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    return name_encode(json_type(id) == JSON_STRING ? json_string(id, &scratch) : id, ".json");
}

struct text name_stem(const char *name)
{
    struct text stem = text_of(name);
    if (text_ends_with(stem, TEXT(".json")))
        stem.size -= strlen(".json");
    return stem;
}

struct name name_variant(const char *natural, uint64_t digest, unsigned attempt)
{
    const struct text stem = utf8_cut(name_stem(natural), VARIANT_STEM_KEPT);
    char count[16] = "";
    if (attempt > 1)
        (void)snprintf(count, sizeof count, "-%u", attempt);
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%.*s~%08" PRIx32 "%s.json", (int)stem.size,
                   stem.data, (uint32_t)digest, count);
    return name;
}

void name_decode(struct buffer *out, const char *name)
{
    const struct text stem = name_stem(name);
    for (size_t i = 0; i < stem.size; i++) {
        const char *const at = stem.data + i;
        if (*at == '%' && i + 2 < stem.size && isxdigit((uint8_t)at[1]) &&
            isxdigit((uint8_t)at[2])) {
            const int high = (at[1] & 0xf) + (at[1] > '9' ? 9 : 0);
            const int low = (at[2] & 0xf) + (at[2] > '9' ? 9 : 0);
            buffer_add_byte(out, (char)(high << 4 | low));
            i += 2;
        } else {
            buffer_add_byte(out, *at);
        }
    }
}

static bool is_variant(const char *name, const char *natural)
{
    const struct text stem = utf8_cut(name_stem(natural), VARIANT_STEM_KEPT);
    if (!text_starts_with(text_of(name), stem) || name[stem.size] != '~')
        return false;
    const char *rest = name + stem.size + 1;
    if (strspn(rest, "0123456789abcdef") != HASH_DIGITS)
        return false;
    rest += HASH_DIGITS;
    if (*rest == '-')
        rest += 1 + strspn(rest + 1, "0123456789");
    return strcmp(rest, ".json") == 0;
}

struct name name_respell(const char *name)
{
    CLEANUP(buffer_release) struct buffer id = {0};
    name_decode(&id, name);
    return name_encode(buffer_text(&id), ".json");
}

bool name_fits(const char *name, const char *natural)
{
    return strcmp(name, natural) == 0 || is_variant(name, natural) ||
           strcmp(name_respell(name).string, natural) == 0;
}

bool name_is_cut(const char *name)
{
    /* The cut falls between two characters, and one takes up to four escapes. */
    const char *const mark = strrchr(name, '~');
    return mark && mark - name > STEM_KEPT - 12 && mark - name <= STEM_KEPT &&
           strspn(mark + 1, "0123456789abcdef") == HASH_DIGITS &&
           strcmp(mark + 1 + HASH_DIGITS, ".json") == 0;
}

bool name_is_entry(const char *name)
{
    return name[0] != '.' && text_ends_with(text_of(name), TEXT(".json")) &&
           !mergetool_mark(name_stem(name));
}
