/* The grammar check, and the stricter checks that a saved entry must pass. */
#include "json/strict.h"

#include "base/utf8.h"
#include "json/diagnose.h"
#include "json/duplicate_key.h"

int json_check(struct text text, struct error *error)
{
    struct json_scanner scanner = {0};
    struct text rest = text;
    if (json_scanner_feed(&scanner, &rest) == JSON_EVENT_MORE && json_scanner_is_complete(&scanner))
        return 0;
    return json_explain(&scanner, text, rest, error);
}

int json_check_strict(struct text value, const char **at, struct error *error)
{
    struct text duplicate = TEXT_NONE;
    if (!json_find_duplicate_key(value, &duplicate))
        return error_no_memory(error);
    const char *const invalid =
        utf8_find_invalid(duplicate.data ? text_between(value.data, duplicate.data) : value);
    if (invalid) {
        *at = invalid;
        return error_set(error, ERROR_INVALID,
                         "invalid UTF-8 (byte 0x%02x); save the text as UTF-8",
                         (unsigned)(uint8_t)*invalid);
    }
    if (!duplicate.data)
        return 0;
    *at = duplicate.data;
    const struct text shown = utf8_cut(duplicate, 80);
    return error_set(error, ERROR_INVALID, "duplicate key %.*s; keep only one of them",
                     (int)shown.size, shown.data);
}
