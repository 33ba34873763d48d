/* Reading an open store. */
#include "store/internal.h"

#include "base/utf8.h"
#include "store/lookup.h"
#include "store/rewrite.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <syslog.h>

void store_log(const struct store *store, int priority, const char *format, ...)
{
    if (!store->options.log)
        return;
    char raw[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    CLEANUP(buffer_release) struct buffer line = {0};
    utf8_add_printable(&line, text_of(raw));
    store->options.log(store->options.log_context, priority, buffer_string(&line));
}

void store_log_error(const struct store *store, const struct error *error)
{
    /* The cause of a syntax error can quote the text. */
    if (error->line > 0)
        store_log(store, LOG_ERR, "%s:%zu:%zu: not valid; 'entryfs status' has the cause",
                  error->file, error->line, error->column);
    else
        store_log(store, LOG_ERR, "%s%s%s", error->file, error->file[0] ? ": " : "",
                  error->message);
}

const struct store_info *store_info(const struct store *store)
{
    return &store->info;
}

struct attributes store_default_attributes(const struct store *store, int64_t time)
{
    const struct store_info *const info = &store->info;
    return (struct attributes){info->mode & 0666, info->user, info->group, time, time};
}

void store_status(struct store *store, struct store_status *status)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    *status = store->progress.status;
    status->queued = store->dirty_count;
}

struct file store_plain_file(struct store *store, struct entry *entry)
{
    return (struct file){.entry = entry_ref(entry),
                         .serial = ++store->serial,
                         .attributes = {store->info.mode & 0666, store->info.user,
                                        store->info.group, TIME_NEVER, TIME_NEVER}};
}

static void file_settle_times(struct file *file, const struct entry_type *type, int64_t fallback)
{
    struct attributes *const attributes = &file->attributes;
    if (attributes->modified != TIME_NEVER)
        return;
    if (!entry_type_updated(type, entry_text(file->entry), &attributes->modified))
        attributes->modified = fallback;
    attributes->changed = attributes->modified;
}

struct file slot_file(const struct slot *slot, int64_t fallback)
{
    struct file file = file_copy(&slot->file);
    file_settle_times(&file, slot->table->identity.type, fallback);
    return file;
}

struct slot *store_slot(const struct store *store, struct entry_key key)
{
    return entry_table_find(map_get(&store->tables, text_of(key.directory)), key.name);
}

bool store_find(struct store *store, struct entry_key key, struct file *file)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    const struct slot *const slot = store_slot(store, key);
    if (!slot || slot->file.serial == 0)
        return false;
    *file = slot_file(slot, store->info.modified);
    return true;
}

bool store_is_trashed(struct store *store, struct entry_key key)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    const struct slot *const slot = store_slot(store, key);
    return slot && slot->is_trashed;
}

void store_mark_seen(struct store *store, struct entry_key key)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    struct slot *const slot = store_slot(store, key);
    if (slot)
        slot->is_unseen = false;
}

bool store_describe(struct store *store, const char *directory, struct identity *identity,
                    unsigned *margin)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    const struct entry_table *const table = map_get(&store->tables, text_of(directory));
    if (!table || !table->is_present)
        return false;
    if (identity)
        *identity = table->identity;
    if (margin)
        *margin = image_margin(store->base);
    return true;
}

void store_visit(struct store *store, const char *directory, file_visitor *visit, void *context)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    for (size_t c = 0; c < store->base->count; c++) {
        const char *const name = store->base->collections[c].directory.string;
        if (directory && strcmp(directory, name) != 0)
            continue;
        const struct entry_table *const table = map_get(&store->tables, text_of(name));
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i] && table->slots[i]->file.serial)
                visit(context, slot_key(table->slots[i]), &table->slots[i]->file);
    }
}

struct entry *store_last_entry(struct store *store, const char *directory)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    const struct entry_table *const table = map_get(&store->tables, text_of(directory));
    for (size_t i = table ? table->count : 0; i-- > 0;)
        if (table->slots[i] && table->slots[i]->file.entry)
            return entry_ref(table->slots[i]->file.entry);
    return NULL;
}

bool store_arrange(struct store *store, const struct image *image)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        struct entry_table *table = map_get(&store->tables, text_of(collection->directory.string));
        if (!table) {
            table = map_reserve(&store->tables, 1) ? calloc(1, sizeof *table) : NULL;
            if (!table)
                return false;
            table->directory = collection->directory;
            map_put(&store->tables, text_of(table->directory.string), table);
        }
        table->identity = collection->identity;
        table->layout = collection->layout;
        if (!entry_table_arrange(table, collection))
            return false;
    }
    return true;
}

struct image *store_capture(const struct store *store, bool with_lingering)
{
    CLEANUP(image_drop) struct image *image = image_copy_empty(store->base);
    for (size_t c = 0; image && c < image->count; c++) {
        struct collection *const collection = &image->collections[c];
        const struct entry_table *const table =
            map_get(&store->tables, text_of(collection->directory.string));
        collection->identity = table->identity;
        if (!ARRAY_RESERVE(collection->items, collection->capacity, table->count))
            return NULL;
        for (size_t i = 0; i < table->count; i++) {
            const struct slot *const slot = table->slots[i];
            struct entry *entry = slot ? slot->file.entry : NULL;
            if (slot && !entry && with_lingering)
                entry = slot->lingering;
            if (entry)
                collection_add_item(collection, (struct item){entry, slot->line});
        }
    }
    return TAKE(image);
}

struct image *store_image(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    if (store->dirty_count == 0)
        return image_ref(store->base);
    struct image *image = store_capture(store, false);
    struct error error = {0};
    if (image && image_settle(image, NULL, &error) < 0)
        image_drop(&image);
    return image;
}

struct image *store_file_image(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    return image_ref(store->base);
}

uint64_t store_generation(struct store *store)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    return store->serial;
}

int store_load_like(struct store *store, const char *path, struct image **image,
                    struct error *error)
{
    const struct load_options options = outside_options(store, path);
    CLEANUP(image_drop) struct image *loaded = NULL;
    int result = image_load_path(&options, &loaded, error);
    if (result == 0)
        result = records_name_image(store, loaded, error);
    if (result == 0)
        *image = TAKE(loaded);
    return result;
}
