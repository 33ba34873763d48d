#include "backend/sqlite/key_index.h"

#include "backend/file/load.h"
#include "base/io.h"
#include "format/session_export.h"
#include "json/string.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    /* What verifying a record costs beyond its bytes, counted as bytes. */
    RECORD_COST = 4096
};

static struct text record_key(const struct record *record)
{
    return (struct text){record->key, record->key_size};
}

static void record_free(struct record *record)
{
    entry_drop(&record->entry);
    free(record->ids.items);
    free(record);
}

void key_index_release(struct key_index *index)
{
    text_cache_release(&index->cache);
    for (size_t i = 0; i < index->count; i++)
        record_free(index->records[i]);
    free(index->records);
    map_release(&index->by_key);
    map_release(&index->by_name);
    image_drop(&index->empty);
    database_close(&index->database);
    *index = KEY_INDEX_NONE;
}

struct record *key_index_claim(struct key_index *index, struct text key)
{
    struct record *record = map_get(&index->by_key, key);
    if (record)
        return record;
    if (!map_reserve(&index->by_key, 1) ||
        !ARRAY_RESERVE(index->records, index->capacity, index->count + 1))
        return NULL;
    record = calloc(1, sizeof *record + key.size);
    if (!record)
        return NULL;
    record->first_id = INT64_MAX;
    record->key_size = key.size;
    memcpy(record->key, key.data, key.size);
    map_put(&index->by_key, record_key(record), record);
    index->records[index->count++] = record;
    return record;
}

void key_index_mark_stale(struct key_index *index, struct record *record)
{
    if (record->is_stale)
        return;
    record->is_stale = true;
    record->next_stale = NULL;
    *(index->stale ? &index->last_stale->next_stale : &index->stale) = record;
    index->last_stale = record;
}

void key_index_set_entry(struct key_index *index, struct record *record, struct entry *entry)
{
    if (record->entry)
        map_remove(&index->by_name, text_of(entry_name(record->entry)));
    entry_assign(&record->entry, entry);
    if (entry)
        map_put(&index->by_name, text_of(entry_name(entry)), record);
}

bool key_index_add_id(const struct key_index *index, struct record *record, int64_t id)
{
    struct row_ids *const ids = &record->ids;
    record->first_id = id < record->first_id ? id : record->first_id;
    if (!index->database.format->database->keys_repeat)
        return true;
    for (size_t i = ids->count; i-- > 0 && ids->items[i] >= id;)
        if (ids->items[i] == id)
            return true;
    return ARRAY_APPEND(ids->items, ids->count, ids->capacity, id);
}

/* ---- Listing ---- */

static bool row_note(void *context, bool is_child, int64_t id, struct text key)
{
    struct key_index *const index = context;
    struct record *const record =
        is_child ? map_get(&index->by_key, key) : key_index_claim(index, key);
    if (!record)
        return is_child;
    const int64_t parts[] = {id, is_child};
    record->next_stamp += text_hash(MAP_KEY(parts));
    if (!is_child && id > index->last_id)
        index->last_id = id;
    return is_child || key_index_add_id(index, record, id);
}

static int record_compare(const void *left, const void *right)
{
    const struct record *const a = *(struct record *const *)left, *const b = *(
                                                                      struct record *const *)right;
    return (a->first_id > b->first_id) - (a->first_id < b->first_id);
}

/* Marks the records whose rowids have changed, and frees those of which nothing is left. */
static void stamps_compare(struct key_index *index)
{
    size_t kept = 0, cursor = 0;
    for (size_t i = 0; i < index->count; i++) {
        struct record *const record = index->records[i];
        if (record->next_stamp != record->stamp || (record->next_stamp == 0 && record->entry))
            key_index_mark_stale(index, record);
        record->stamp = record->next_stamp;
        if (record->stamp == 0 && !record->is_stale) {
            map_remove(&index->by_key, record_key(record));
            record_free(record);
            continue;
        }
        cursor += i < index->cursor;
        index->records[kept++] = record;
    }
    index->count = kept;
    index->cursor = cursor;
}

int key_index_list(struct key_index *index, struct error *error)
{
    const size_t known = index->count;
    for (size_t i = 0; i < known; i++)
        index->records[i]->next_stamp = index->records[i]->ids.count = 0;
    index->last_id = INT64_MIN;
    index->must_list = true;
    if (tables_list(&index->database, row_note, index, error) < 0)
        return error->code;
    if (index->count > known)
        qsort(index->records + known, index->count - known, sizeof(struct record *),
              record_compare);
    stamps_compare(index);
    index->must_list = false;
    return 0;
}

int key_index_list_added(struct key_index *index, struct error *error)
{
    /* Elsewhere rows are found by their key, so their ids need not be known. */
    if (!index->database.format->database->keys_repeat)
        return 0;
    const int result = tables_list_after(&index->database, index->last_id, row_note, index, error);
    index->must_list |= result < 0;
    return result;
}

/* ---- Reading ---- */

int key_index_fetch(struct key_index *index, const struct record *record,
                    struct stored_rows *stored, struct error *error)
{
    struct database *const database = &index->database;
    CLEANUP(transaction_release) struct transaction transaction = {0};
    if (sqlite3_get_autocommit(database->connection) &&
        transaction_begin(&transaction, database, false, error) < 0)
        return error->code;
    return tables_fetch(database, record_key(record), &record->ids, stored, error);
}

/*
 * A record keeps its name. Where several keys have one id, the first gets the natural name, and the
 * others a variant by their key.
 */
static struct name name_choose(const struct key_index *index, const struct record *record,
                               struct text text)
{
    const struct name natural = identity_name(&index->empty->collections->identity, text);
    if (record->entry && name_fits(entry_name(record->entry), natural.string))
        return name_copy(entry_name(record->entry));
    struct name name = natural;
    for (unsigned attempt = 1; map_get(&index->by_name, text_of(name.string)); attempt++)
        name = name_variant(natural.string, text_hash(record_key(record)), attempt);
    return name;
}

/* Leaves `*entry` null if the rows cannot be read. */
static int entry_make(struct key_index *index, const struct record *record,
                      const struct stored_rows *stored, struct entry **entry, struct error *error)
{
    const struct database_schema *const schema = index->database.format->database;
    CLEANUP(buffer_release) struct buffer decoded = {0};
    const struct row *row = NULL;
    if (stored_rows_decode(stored, schema, &decoded, &row, error) == -ENOMEM)
        return error->code;
    const struct text text = buffer_text(&decoded);
    if (!row || text.size > ENTRY_SIZE_MAX)
        return 0;
    if (record->entry && entry_digest(record->entry) == json_digest(text)) {
        *entry = entry_ref(record->entry);
        return 0;
    }
    const struct name name = name_choose(index, record, text);
    *entry = entry_new(text);
    if (!*entry || !entry_set_name(*entry, name.string, name.string))
        return error_no_memory(error);
    text_cache_take_one(&index->cache, entry, index->empty->collections->identity.type);
    return 0;
}

/* Returns the size of its rows, up to INT32_MAX. */
static int record_read(struct key_index *index, struct record *record, struct error *error)
{
    CLEANUP(stored_rows_release) struct stored_rows stored = {0};
    CLEANUP(entry_drop) struct entry *entry = NULL;
    if (key_index_fetch(index, record, &stored, error) < 0)
        return error->code;
    const uint64_t hash = stored_rows_hash(&stored);
    if (hash != record->hash || (hash == 0 && record->entry)) {
        if (!map_reserve(&index->by_name, 1))
            return error_no_memory(error);
        if (entry_make(index, record, &stored, &entry, error) < 0)
            return error->code;
        index->has_news |= entry != record->entry;
        key_index_set_entry(index, record, entry);
        record->hash = hash;
    }
    const size_t size = stored_rows_size(&stored);
    return size < INT32_MAX ? (int)size : INT32_MAX;
}

int key_index_read_stale(struct key_index *index, struct error *error)
{
    for (struct record *record; (record = index->stale); index->stale = record->next_stale) {
        if (record_read(index, record, error) < 0)
            return error->code;
        record->is_stale = false;
    }
    return 0;
}

int key_index_verify(struct key_index *index, size_t *left, size_t budget, struct error *error)
{
    *left = *left < index->count ? *left : index->count;
    for (size_t spent = 0; *left > 0 && spent < budget; (*left)--, index->cursor++) {
        index->cursor %= index->count;
        const int size = record_read(index, index->records[index->cursor], error);
        if (size < 0)
            return size;
        spent += RECORD_COST + (size_t)size;
    }
    return 0;
}

struct image *key_index_image(const struct key_index *index, const struct image *like)
{
    CLEANUP(image_drop) struct image *image = image_copy_empty(like);
    for (size_t i = 0; image && i < index->count; i++) {
        struct entry *const entry = index->records[i]->entry;
        if (entry && !collection_add_item(image->collections, (struct item){.entry = entry}))
            return NULL;
    }
    return TAKE(image);
}

struct image *key_index_unload(struct key_index *index, const struct image *stored)
{
    struct image *const image = text_cache_tidy(&index->cache, stored);
    for (size_t i = 0; image && i < image->collections->count; i++) {
        struct entry *const entry = image->collections->items[i].entry;
        if (entry == stored->collections->items[i].entry)
            continue;
        struct record *const record = map_get(&index->by_name, text_of(entry_name(entry)));
        if (record && entry_same_bytes(record->entry, entry))
            key_index_set_entry(index, record, entry);
    }
    return image;
}

/* Where the envelope names a session, new entries join it. That is the latest entry's. */
static int envelope_set_session(struct key_index *index, struct error *error)
{
    struct image *const empty = index->empty;
    size_t count = empty->format->session_export ? index->count : 0;
    while (count > 0 && !index->records[count - 1]->entry)
        count--;
    if (count == 0)
        return 0;
    CLEANUP(entry_drop) struct entry *latest = entry_pinned(index->records[count - 1]->entry);
    CLEANUP(buffer_release)
    struct buffer session = {0}, envelope = buffer_of(blob_text(empty->envelope));
    json_decode(&session, json_get(entry_text(latest), empty->format->types->fields.session));
    empty->format->session_export->set_session(&envelope, buffer_string(&session));
    return !latest || session.failed ? error_no_memory(error)
                                     : image_set_envelope(empty, &envelope, error);
}

int key_index_fill(struct key_index *index, const struct format *wanted, struct error *error)
{
    struct database *const database = &index->database;
    const char *const path = database->path;
    struct stat status;
    if (tables_detect(database, wanted, error) < 0 ||
        image_create(database->format, &index->empty, error) < 0)
        return error->code;
    index->cache = (struct text_cache){
        .neighbour = path,
        .use = CACHE_UNLOADS,
        .store_size = io_stat(path, &status) == 0 ? (uint64_t)status.st_size : 0};
    if (key_index_list(index, error) < 0 || key_index_read_stale(index, error) < 0)
        return error->code;
    index->has_news = false;
    return envelope_set_session(index, error);
}

int key_index_load(struct key_index *index, const char *path, enum database_access access,
                   const struct format *wanted, struct error *error)
{
    return database_open(&index->database, path, access, error) < 0
               ? error->code
               : key_index_fill(index, wanted, error);
}
