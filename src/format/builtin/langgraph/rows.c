#include "format/builtin/langgraph/rows.h"

#include "base/base64.h"
#include "format/builtin/langgraph/guard.h"
#include "format/msgpack/mapping.h"
#include "format/rule.h"
#include "json/scanner.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

/* Both tables begin with the checkpoint's key. Each column is a member of the same name. */
enum {
    THREAD,
    NAMESPACE,
    CHECKPOINT_ID,
    KEY_COUNT
};
enum {
    PARENT = KEY_COUNT,
    CHECKPOINT_TYPE,
    CHECKPOINT,
    METADATA
};
enum {
    TASK = KEY_COUNT,
    INDEX,
    CHANNEL,
    WRITE_TYPE,
    WRITE_VALUE
};

enum {
    /* Containers around a value: an export, its list, the entry, its writes, and the write. */
    VALUE_MARGIN = 5,
};

enum encoding {
    ENCODING_JSON,
    ENCODING_MSGPACK,
    ENCODING_NULL,
    ENCODING_BYTES,
    ENCODING_UNKNOWN,
};

static enum encoding encoding_of(const struct cell *type)
{
    static const struct {
        const char *type;
        enum encoding encoding;
    } known[] = {{"json", ENCODING_JSON},
                 {"msgpack", ENCODING_MSGPACK},
                 {"null", ENCODING_NULL},
                 {"bytes", ENCODING_BYTES},
                 {"bytearray", ENCODING_BYTES}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_equal(cell_text(type), text_of(known[i].type)))
            return known[i].encoding;
    return type->type == CELL_NULL ? ENCODING_JSON : ENCODING_UNKNOWN;
}

bool langgraph_is_opaque(struct text value)
{
    return json_type(json_get(value, "$opaque")) == JSON_STRING && json_count(value) == 1;
}

/* ---- Rows to an entry ---- */

static bool json_fits(struct text text)
{
    struct json_scanner scanner = {.margin = VALUE_MARGIN};
    struct text rest = text;
    return json_scanner_feed(&scanner, &rest) != JSON_EVENT_ERROR &&
           json_scanner_is_complete(&scanner) && !langgraph_is_opaque(json_root(text));
}

static void value_add(struct buffer *out, enum encoding encoding, const struct cell *cell)
{
    const struct text bytes = buffer_text(&cell->bytes);
    if (encoding == ENCODING_MSGPACK && packed_to_json(out, bytes))
        return;
    if (encoding == ENCODING_JSON && json_fits(bytes)) {
        buffer_add(out, json_root(bytes));
    } else if (encoding == ENCODING_NULL && bytes.size == 0) {
        buffer_add_string(out, "null");
    } else {
        buffer_printf(out, "{\"%s\":\"", encoding == ENCODING_BYTES ? "$bin" : "$opaque");
        base64_encode(out, bytes);
        buffer_add_string(out, "\"}");
    }
}

/* Opens an object with the cells from `first` up to `value`, whose type is in the one before it. */
static void cells_add(struct buffer *out, const struct database_table *table, const struct row *row,
                      size_t first, size_t value)
{
    for (size_t i = first; i <= value; i++) {
        buffer_printf(out, "%c\"%s\":", i == first ? '{' : ',', table->columns[i]);
        if (i < value)
            cell_add_json(out, &row->cells[i]);
    }
    value_add(out, encoding_of(&row->cells[value - 1]), &row->cells[value]);
}

static int bytes_compare(struct text a, struct text b)
{
    const int order = memcmp(a.data, b.data, a.size < b.size ? a.size : b.size);
    return order != 0 ? order : (a.size > b.size) - (a.size < b.size);
}

/* By task, and then by index. */
static int write_compare(const void *left, const void *right)
{
    const struct cell *const a = (*(const struct row *const *)left)->cells;
    const struct cell *const b = (*(const struct row *const *)right)->cells;
    const struct text one = buffer_text(&a[INDEX].bytes), other = buffer_text(&b[INDEX].bytes);
    const int order = bytes_compare(buffer_text(&a[TASK].bytes), buffer_text(&b[TASK].bytes));
    const bool is_negative = text_starts_with(one, TEXT("-"));
    if (order != 0)
        return order;
    if (is_negative != text_starts_with(other, TEXT("-")))
        return is_negative ? -1 : 1;
    if (one.size != other.size)
        return (one.size < other.size) != is_negative ? -1 : 1;
    return is_negative ? bytes_compare(other, one) : bytes_compare(one, other);
}

/* An array to free, or null without memory. */
static const struct row **writes_sort(const struct row_list *writes)
{
    const size_t count = writes ? writes->count : 0;
    const struct row **const sorted = calloc(count + 1, sizeof(struct row *));
    for (size_t i = 0; sorted && i < count; i++)
        sorted[i] = &writes->items[i];
    if (sorted)
        qsort(sorted, count, sizeof(struct row *), write_compare);
    return sorted;
}

static int to_entry(struct buffer *out, struct entry_rows rows, struct error *error)
{
    CLEANUP(pointer_free) const struct row **writes = writes_sort(rows.children);
    if (!writes)
        return error_no_memory(error);
    cells_add(out, &LANGGRAPH_DATABASE.entries, rows.row, THREAD, CHECKPOINT);
    buffer_add_string(out, ",\"metadata\":");
    const struct cell *const metadata = &rows.row->cells[METADATA];
    value_add(out, metadata->type == CELL_NULL ? ENCODING_NULL : ENCODING_JSON, metadata);
    buffer_add_string(out, ",\"writes\":[");
    for (size_t i = 0; writes[i]; i++) {
        buffer_add_string(out, i > 0 ? "," : "");
        cells_add(out, &LANGGRAPH_DATABASE.children, writes[i], TASK, WRITE_VALUE);
        buffer_add_byte(out, '}');
    }
    buffer_add_string(out, "]}");
    return out->failed ? error_no_memory(error) : 0;
}

/* ---- An entry to rows ---- */

static int bytes_set(struct cell *cell, struct text base64, struct error *error)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    if (json_type(base64) != JSON_STRING ||
        !base64_decode(&cell->bytes, json_string(base64, &scratch)))
        return error_set(error, ERROR_INVALID,
                         "a value that is stored as bytes is not base64; put it back as it was");
    return scratch.failed ? error_no_memory(error) : 0;
}

/* `old` is null unless it has the same encoding. */
static int value_set(struct cell *cell, enum encoding encoding, struct text value,
                     const struct cell *old, struct error *error)
{
    const struct text before = old ? cell_text(old) : TEXT_NONE;
    cell->type = old && old->type == CELL_TEXT ? CELL_TEXT : CELL_BLOB;
    int result = 0;
    if (langgraph_is_opaque(value))
        result = bytes_set(cell, json_get(value, "$opaque"), error);
    else if (encoding == ENCODING_JSON && value.data)
        cell_splice_json(cell, value, before);
    else if (encoding == ENCODING_MSGPACK && value.data)
        result = packed_from_json(&cell->bytes, value, before, error);
    else if (encoding == ENCODING_BYTES && json_count(value) == 1)
        result = bytes_set(cell, json_get(value, "$bin"), error);
    else if (encoding != ENCODING_NULL || json_type(value) != JSON_NULL)
        result = error_set(error, ERROR_INVALID,
                           "a value does not fit its \"type\"; use \"json\" or \"msgpack\", as "
                           "the other values do");
    if (old && old->type == CELL_NULL && cell->bytes.size == 0)
        cell->type = CELL_NULL;
    return result;
}

static int typed_value_set(struct row *row, size_t column, struct text value, const struct row *old,
                           struct error *error)
{
    const enum encoding encoding = encoding_of(&row->cells[column - 1]);
    const bool is_alike = old && encoding_of(&old->cells[column - 1]) == encoding;
    return value_set(&row->cells[column], encoding, value, is_alike ? &old->cells[column] : NULL,
                     error);
}

static void cells_set(struct row *row, const struct database_table *table, struct text object,
                      size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        cell_set_json(&row->cells[i], json_get(object, table->columns[i]));
}

static int writes_set(struct row_list *writes, const struct row *checkpoint, struct text list,
                      const struct row_list *old, struct error *error)
{
    CLEANUP(pointer_free) const struct row **before = writes_sort(old);
    for (struct json_cursor at = json_cursor(list); before && json_next(&at);) {
        struct row *const write = row_list_add(writes);
        if (!write)
            return error_no_memory(error);
        for (size_t i = 0; i < KEY_COUNT; i++)
            write->cells[i] = (struct cell){checkpoint->cells[i].type,
                                            buffer_of(cell_text(&checkpoint->cells[i]))};
        cells_set(write, &LANGGRAPH_DATABASE.children, at.value, TASK, WRITE_VALUE);
        const struct row *const *const found =
            bsearch(&write, before, old ? old->count : 0, sizeof(struct row *), write_compare);
        if (typed_value_set(write, WRITE_VALUE, json_get(at.value, "value"), found ? *found : NULL,
                            error) < 0)
            return error->code;
    }
    return before ? 0 : error_no_memory(error);
}

static int to_rows(struct row *row, struct row_list *children, struct text entry,
                   struct entry_rows old, struct error *error)
{
    cells_set(row, &LANGGRAPH_DATABASE.entries, entry, THREAD, CHECKPOINT);
    const struct text metadata = json_get(entry, "metadata");
    if (typed_value_set(row, CHECKPOINT, json_get(entry, "checkpoint"), old.row, error) < 0 ||
        (json_type(metadata) > JSON_NULL &&
         value_set(&row->cells[METADATA], ENCODING_JSON, metadata,
                   old.row ? &old.row->cells[METADATA] : NULL, error) < 0))
        return error->code;
    return writes_set(children, row, json_get(entry, "writes"), old.children, error);
}

/* ---- Checking ---- */

void langgraph_inspect_rows(struct text entry, const struct reporter *reporter)
{
    const struct text list = json_get(entry, "writes");
    CLEANUP(row_release) struct row row = {0};
    CLEANUP(row_list_release) struct row_list writes = {0};
    struct error error = {0};
    if (json_get(entry, "checkpoint").data &&
        to_rows(&row, &writes, entry, (struct entry_rows){0}, &error) < 0)
        reporter->report(reporter->context,
                         &(struct problem){text_end(entry) - 1, error.message, false, error.hint});
    CLEANUP(pointer_free) const struct row **sorted = writes_sort(&writes);
    for (size_t i = 1; sorted && i < writes.count; i++)
        if (write_compare(&sorted[i - 1], &sorted[i]) == 0)
            reporter_printf(reporter, list.data, false,
                            "two writes have the same \"task_id\" and \"idx\"; change one");
}

const struct database_schema LANGGRAPH_DATABASE = {
    .entries = {"checkpoints",
                {"thread_id", "checkpoint_ns", "checkpoint_id", "parent_checkpoint_id", "type",
                 "checkpoint", "metadata"},
                .key_count = KEY_COUNT},
    .children = {"writes",
                 {"thread_id", "checkpoint_ns", "checkpoint_id", "task_id", "idx", "channel",
                  "type", "value"},
                 .key_count = INDEX + 1},
    .to_entry = to_entry,
    .to_rows = to_rows,
    .check_change = langgraph_check_change,
};
