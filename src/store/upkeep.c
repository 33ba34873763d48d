#include "store/upkeep.h"

#include "base/file.h"
#include "store/store_struct.h"
#include "json/edit.h"
#include "json/value.h"

int store_admit(const struct store *store, const struct admission *admission,
                struct buffer *document, struct error *error)
{
    const struct backend *const backend = store->commits.backend;
    return backend->class->admit ? backend->class->admit(backend, admission, document, error) : 0;
}

int store_admit_removal(const struct store *store, const struct entry *entry, struct error *error)
{
    const struct backend_class *const class = store->commits.backend->class;
    return class->admit_removal ? class->admit_removal(entry, error) : 0;
}

/* `old` is the entry of the same name before the rewrite, or null. */
static int item_admit(const struct store *store, struct collection *collection, size_t index,
                      struct entry *old, struct error *error)
{
    CLEANUP(entry_drop) struct entry *previous = entry_ref(old);
    CLEANUP(entry_drop) struct entry *entry = entry_ref(collection->items[index].entry);
    if (entry_pin(&previous, error) < 0 || entry_pin(&entry, error) < 0)
        return error->code;
    const struct admission admission = {.key = {collection->directory.string, entry_name(entry)},
                                        .previous = entry_text(previous)};
    CLEANUP(buffer_release) struct buffer document = buffer_of(entry_text(entry));
    if (document.failed)
        return error_no_memory(error);
    if (store_admit(store, &admission, &document, error) < 0)
        return error_set(error, error->code, "%s/%s: %s", admission.key.directory,
                         admission.key.name, error->message);
    return json_equal(json_document(&document), entry_text(entry))
               ? 0
               : collection_replace(collection, index, json_document(&document), true, error);
}

int store_admit_image(const struct store *store, const struct image *present, struct image *next,
                      struct error *error)
{
    for (size_t c = 0; store->commits.backend->class->admit && c < next->count; c++) {
        struct collection *const collection = &next->collections[c];
        CLEANUP(map_release) struct map names = {0};
        if (!collection_index(image_collection(present, collection->directory.string), &names))
            return error_no_memory(error);
        for (size_t i = 0; i < collection->count; i++) {
            struct entry *const entry = collection->items[i].entry;
            struct entry *const old = map_get(&names, text_of(entry_name(entry)));
            if (!entry_equal(old, entry) && item_admit(store, collection, i, old, error) < 0)
                return error->code;
        }
    }
    return 0;
}

int store_inspect(struct store *store, const struct reporter *reporter, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    struct backend *const backend = store->commits.backend;
    return backend->class->inspect ? backend->class->inspect(backend, reporter, error) : 0;
}

/* The queue and the history belong to the store that was opened, so they follow no link away. */
static void path_report(const struct store_info *info, const struct text_sink *notices)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(info->typed_path);
    if (!resolved || strcmp(resolved, info->path) == 0)
        return;
    CLEANUP(pointer_free)
    char *notice = path_printf(
        "%s now leads to %s, since a symbolic link has changed, but the mount still shows and "
        "saves to %s; mount it again to use the other",
        info->typed_path, resolved, info->path);
    if (notice)
        notices->add(notices->context, text_of(notice));
}

void store_report(struct store *store, bool only_risks, const struct text_sink *notices)
{
    path_report(&store->info, notices);
    struct backend *const backend = store->commits.backend;
    if (!backend->class->report)
        return;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    backend->class->report(backend, only_risks, notices);
}

int store_list_companions(struct store *store, const struct text_sink *paths, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    struct backend *const backend = store->commits.backend;
    return backend->class->list_companions ? backend->class->list_companions(backend, paths, error)
                                           : 0;
}

int store_reclaim(struct store *store, struct error *error)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->commits.lock);
    struct backend *const backend = store->commits.backend;
    if (backend->class->reclaim && backend->class->reclaim(backend, error) < 0)
        return error->code;
    progress_set_size(&store->progress, backend->size, false);
    return 0;
}
