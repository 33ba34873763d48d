/* What the ledger remembers of each file: attributes, exact text, name and position. */
#include "store/internal.h"

#include "model/naming.h"

enum {
    /* One round of the census, small enough not to hold up a save or a commit for long. */
    CENSUS_ENTRIES = 512,
    CENSUS_BYTES = 8 << 20,
};

const char *records_natural(const struct slot *slot, const struct entry *entry, struct name *name)
{
    if (!entry || !entry_is_aliased(entry))
        return NULL;
    *name = identity_name(&slot->table->identity, entry_text(entry));
    return name->string;
}

/* What follows the store file is not recorded, so that it goes on following it. */
static struct parameter unless_usual(unsigned value, unsigned usual)
{
    return value == usual ? parameter_string(NULL) : parameter_number(value);
}

static void record_delete(struct store *store, struct entry_key key)
{
    state_db_run(store->ledger, "DELETE FROM files WHERE collection = ? AND name = ?",
                 PARAMETERS(KEY_PARAMETERS(key)));
}

void records_put(struct store *store, const struct slot *slot, const struct file *file)
{
    if (!store->info.is_writable)
        return;
    if (file->serial == 0) {
        record_delete(store, slot_key(slot));
        return;
    }
    const struct attributes *const attributes = &file->attributes;
    struct name natural;
    state_db_run(
        store->ledger,
        "INSERT INTO files (collection, name, digest, bytes_hash, natural_name, mode, user, grp,"
        " modified, changed, held, exact) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (collection, name) DO UPDATE SET (digest, bytes_hash, natural_name, mode,"
        " user, grp, modified, changed, held, exact) = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12)",
        PARAMETERS(KEY_PARAMETERS(slot_key(slot)), parameter_hash(entry_digest(file->entry)),
                   parameter_hash(text_hash(entry_text(file->entry))),
                   parameter_string(records_natural(slot, file->entry, &natural)),
                   unless_usual(attributes->mode, store->info.mode & 0666),
                   unless_usual(attributes->user, store->info.user),
                   unless_usual(attributes->group, store->info.group),
                   parameter_number(attributes->modified), parameter_number(attributes->changed),
                   parameter_number(file->is_unmerged),
                   parameter_bytes(blob_text(file->verbatim))));
}

void records_put_position(struct store *store, struct entry_key key, size_t index)
{
    state_db_run(store->ledger,
                 "INSERT OR REPLACE INTO positions (collection, name, position) VALUES (?, ?, ?)",
                 PARAMETERS(KEY_PARAMETERS(key), parameter_hash(index)));
}

void records_put_positions(struct store *store)
{
    state_db_run(store->ledger, "DELETE FROM positions WHERE 1", NULL);
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        for (size_t i = 0; i < table->count; i++) {
            const struct slot *const slot = table->slots[i];
            if (slot && (!slot->stored || !slot->file.entry))
                records_put_position(store, slot_key(slot), i);
        }
    }
}

enum {
    COLUMN_COLLECTION,
    COLUMN_NAME,
    COLUMN_DIGEST,
    COLUMN_BYTES_HASH,
    COLUMN_MODE,
    COLUMN_USER,
    COLUMN_GROUP,
    COLUMN_MODIFIED,
    COLUMN_CHANGED,
    COLUMN_HELD,
    COLUMN_EXACT,
};

static void attributes_restore(struct attributes *attributes, const struct rows *row)
{
    if (rows_has(row, COLUMN_MODE))
        attributes->mode = (mode_t)rows_number(row, COLUMN_MODE);
    if (rows_has(row, COLUMN_USER))
        attributes->user = (uid_t)rows_number(row, COLUMN_USER);
    if (rows_has(row, COLUMN_GROUP))
        attributes->group = (gid_t)rows_number(row, COLUMN_GROUP);
    attributes->modified = rows_number(row, COLUMN_MODIFIED);
    attributes->changed = rows_number(row, COLUMN_CHANGED);
}

/* Returns false without memory. */
static bool record_restore(struct store *store, const struct rows *row)
{
    const struct entry_key key = {rows_string(row, COLUMN_COLLECTION),
                                  rows_string(row, COLUMN_NAME)};
    const uint64_t digest = rows_hash(row, COLUMN_DIGEST);
    struct entry_table *const table = map_get(&store->tables, text_of(key.directory));
    struct slot *const slot = table && digest == 0 ? entry_table_claim(table, key.name)
                                                   : entry_table_find(table, key.name);
    struct entry *const entry = slot ? slot->file.entry : NULL;
    const bool same_bytes = text_hash(entry_text(entry)) == rows_hash(row, COLUMN_BYTES_HASH);
    if (entry && same_bytes)
        entry_set_digest(entry, digest);
    const bool fits = slot && entry_digest(entry) == digest;
    if (!fits && rows_number(row, COLUMN_HELD))
        rejected_keep_held(store, key, rows_bytes(row, COLUMN_EXACT));
    if (!fits && !entry) {
        record_delete(store, key);
        return true;
    }
    struct file *const file = &slot->file;
    if (!entry)
        *file = store_plain_file(store, NULL);
    attributes_restore(&file->attributes, row);
    slot->is_recorded = fits && same_bytes;
    if (!fits) {
        /* Tools that compare whole seconds must see the change too. */
        const bool same_second =
            store->info.modified / SECOND == file->attributes.modified / SECOND;
        file->attributes.modified = store->info.modified + (same_second ? SECOND : 0);
        file->attributes.changed = file->attributes.modified;
        return true;
    }
    file->is_unmerged = rows_number(row, COLUMN_HELD) != 0;
    if (rows_has(row, COLUMN_EXACT))
        file->verbatim = blob_new(rows_bytes(row, COLUMN_EXACT));
    return file->verbatim || !rows_has(row, COLUMN_EXACT);
}

static void slot_record(struct store *store, const struct slot *slot, struct file *file)
{
    *file = slot_file(slot, store->info.modified);
    records_put(store, slot, file);
}

void records_restore(struct store *store)
{
    struct error error = {0};
    struct rows rows =
        state_db_query(store->ledger,
                       "SELECT collection, name, digest, bytes_hash, mode, user, grp,"
                       " modified, changed, held, exact FROM files",
                       NULL);
    while (rows_next(&rows))
        if (!record_restore(store, &rows) && error_no_memory(&error) < 0)
            state_db_fail(store->ledger, &error);
    rows_close(&rows);

    /* Names that depend on their neighbours, and changed entries, cannot wait for the census. */
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        for (size_t i = 0; i < table->count; i++) {
            struct slot *const slot = table->slots[i];
            if (!slot || slot->is_recorded || !slot->file.entry ||
                !(entry_is_aliased(slot->file.entry) ||
                  slot->file.attributes.modified != TIME_NEVER))
                continue;
            CLEANUP(file_release) struct file file = {0};
            slot_record(store, slot, &file);
            slot->file.attributes = file.attributes;
            slot->is_recorded = true;
        }
    }
}

struct census {
    struct slot *slots[CENSUS_ENTRIES];
    struct file files[CENSUS_ENTRIES];
    size_t count;
};

static void census_release(struct census *census)
{
    for (size_t i = 0; i < census->count; i++)
        file_release(&census->files[i]);
}

static void census_gather(struct store *store, struct census *census)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    size_t cursor = 0, bytes = 0;
    for (struct entry_table *table; (table = map_next(&store->tables, &cursor));) {
        for (; table->counted < table->count; table->counted++) {
            struct slot *const slot = table->slots[table->counted];
            if (census->count == CENSUS_ENTRIES || bytes >= CENSUS_BYTES)
                return;
            if (!slot || slot->is_recorded || !slot->file.entry)
                continue;
            bytes += entry_size(slot->file.entry);
            census->slots[census->count] = slot;
            census->files[census->count++] = file_copy(&slot->file);
        }
    }
}

bool records_census(struct store *store)
{
    CLEANUP(census_release) struct census census = {0};
    if (store->info.is_writable)
        census_gather(store, &census);
    if (census.count == 0)
        return false;
    for (size_t i = 0; i < census.count; i++)
        entry_digest(census.files[i].entry);

    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    struct error error = {0};
    state_db_begin(store->ledger, STATE_DB_LAZY);
    for (size_t i = 0; i < census.count; i++) {
        file_release(&census.files[i]);
        if (!census.slots[i]->is_recorded)
            slot_record(store, census.slots[i], &census.files[i]);
    }
    if (state_db_end(store->ledger, &error) < 0) {
        store_log_error(store, &error);
        return false;
    }
    CLEANUP(unlock) pthread_mutex_t *also = lock(&store->read_lock);
    for (size_t i = 0; i < census.count; i++) {
        if (census.files[i].serial)
            census.slots[i]->file.attributes = census.files[i].attributes;
        census.slots[i]->is_recorded = true;
    }
    return true;
}

/* If the ledger cannot be read the answer is no, and twins are named by their order. */
static bool name_was_held(void *context, const char *directory, const char *name, uint64_t digest)
{
    struct store *const store = context;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_READ);
    const int64_t found = state_db_number(
        store->ledger,
        "SELECT 1 FROM files WHERE (collection, name, digest) = (?1, ?2, ?3) UNION ALL SELECT 1"
        " FROM queue WHERE (collection, name) = (?1, ?2) AND ?3 IN (digest, base_digest)",
        PARAMETERS(parameter_string(directory), parameter_string(name), parameter_hash(digest)));
    return state_db_end(store->ledger, &(struct error){0}) == 0 && found;
}

/* An owner that missed a commit writes back what it replaced, which must get its old name. */
static void formers_add(struct aliases *aliases, const struct slot *slot)
{
    for (const struct recent *recent = slot->recent; recent; recent = recent->older) {
        const struct slot *const holder = entry_table_find(slot->table, recent->natural);
        if (recent->natural[0] && !(holder && (holder->stored || holder->file.entry)))
            aliases_add_former(aliases, slot->table->directory.string, recent->natural, slot->name,
                               recent->digest);
    }
}

int records_name_image(struct store *store, struct image *image, struct error *error)
{
    CLEANUP(aliases_release) struct aliases aliases = {.held = name_was_held, .context = store};
    pthread_mutex_lock(&store->write_lock);
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i])
                formers_add(&aliases, table->slots[i]);
    state_db_begin(store->ledger, STATE_DB_READ);
    /* The store file may hold an entry as it was at any point of the queue. */
    struct rows rows = state_db_query(
        store->ledger,
        "SELECT * FROM (SELECT collection, natural_name, name, digest FROM files"
        " WHERE natural_name IS NOT NULL UNION SELECT collection, natural_name, name, digest"
        " FROM queue WHERE natural_name IS NOT NULL UNION SELECT collection, base_natural, name,"
        " base_digest FROM queue WHERE base_natural IS NOT NULL) ORDER BY length(name), name",
        NULL);
    while (rows_next(&rows))
        aliases_add(&aliases, rows_string(&rows, 0), rows_string(&rows, 1), rows_string(&rows, 2),
                    rows_hash(&rows, 3));
    rows_close(&rows);
    const int result = state_db_end(store->ledger, error);
    pthread_mutex_unlock(&store->write_lock);
    return result < 0 ? result : image_name(image, &aliases, error);
}
