/* Writes an import as a new store, or commits it to an open one. */
#include "ops/transfer/importer.h"

#include "backend/file/serialize.h"
#include "base/file.h"
#include "base/io.h"
#include "model/ordinal.h"
#include "ops/dry_run.h"
#include "ops/transfer/matching.h"
#include "ops/transfer/purged.h"
#include "ops/transfer/route.h"
#include "state/paths.h"
#include "store/imports/secrets.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/versions.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void importer_release(struct importer *importer)
{
    import_sources_release(&importer->sources);
    import_result_release(&importer->result);
    secret_hashes_release(&importer->secrets);
    size_t cursor = 0;
    for (void *name; (name = map_next(&importer->exported, &cursor));)
        free(name);
    map_release(&importer->exported);
}

int importer_needs_new_store(const char *path, struct error *error)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(path), *state_path = state_path_of(path);
    if (!resolved || !state_path)
        return error_no_memory(error);
    /* If only the state is left, store_open says what to do. */
    struct stat status;
    if (io_stat(resolved, &status) != -ENOENT || io_stat(state_path, &status) != -ENOENT)
        return 0;
    if (store_suffix_of(path) != SUFFIX_UNKNOWN)
        return 1;
    return error_set(error, -ENOENT,
                     "there is no such file; check the path, or end it in .json for a new store");
}

static int image_publish(const struct image *image, const char *given, struct error *error)
{
    CLEANUP(pointer_free) char *path = path_resolve(given);
    if (!path)
        return error_no_memory(error);
    CLEANUP(pointer_free) char *parent = path_parent(path);
    CLEANUP(pointer_free)
    char *temporary = path_printf("%s" STATE_SUFFIX "-new%d", path, (int)getpid());
    int result = parent && temporary ? file_make_directories(parent, 0700) : -ENOMEM;
    if (result >= 0)
        result = image_save_new(image, path, temporary, NULL);
    if (result == -EEXIST)
        return error_set(error, -EEXIST, "the store appeared during the import; run it again");
    return result < 0 ? error_system(error, result, "create it", NULL) : 0;
}

int importer_create(struct importer *importer, const char *path, const struct format **format,
                    struct error *error)
{
    const bool wants_lines = store_suffix_of(path) == SUFFIX_LINES;
    CLEANUP(image_drop) struct image *empty = NULL, *filled = NULL;
    const bool may_carve = !wants_lines && (!*format || *format == format_generic(SHAPE_OBJECT));
    if ((may_carve &&
         import_sources_carve(&importer->sources, NULL, importer->sources.collection, error) < 0) ||
        route_new_store(&importer->sources, *format, wants_lines, &empty, error) < 0)
        return error->code;
    if (wants_lines && empty->shape != SHAPE_LINES)
        return error_set(error, -EINVAL,
                         "the format %s is not JSON Lines; end the new store's name in .json",
                         empty->format->name);
    *format = empty->format;
    for (size_t c = 0; c < empty->count; c++)
        empty->collections[c].identity.chosen_key = importer->sources.id_key;
    if (import_merge(empty, &importer->sources, &importer->rules, &filled, &importer->result,
                     error) < 0)
        return error->code;
    return importer->is_dry ? 0 : image_publish(filled ? filled : empty, path, error);
}

struct new_store {
    struct store *store;
    struct attachments *attachments;
};

static int new_store_attach(void *context, const struct image *present, struct image **next,
                            struct error *error)
{
    const struct new_store *const made = context;
    (void)next;
    return store_keep_attachments(made->store, made->attachments, &(struct secret_hashes){0},
                                  present, error);
}

int importer_record_created(struct store *store, struct attachments *attachments,
                            struct error *error)
{
    const struct rewrite rewrite = {.edit = new_store_attach,
                                    .context = &(struct new_store){store, attachments},
                                    .pins_as_needed = true};
    if (attachments->count > 0 && store_rewrite(store, &rewrite, error) < 0)
        return error_append(error, " (the entries were imported; import again for their files)");
    CLEANUP(image_drop) struct image *image = store_image(store);
    CLEANUP(import_result_release) struct import_result result = {0};
    return image && import_result_of_image(&result, image)
               ? store_record_arrivals(store, result.arrivals, result.count, error)
               : error_no_memory(error);
}

static void exported_add(struct importer *importer, const char *name)
{
    if (name && map_get(&importer->exported, text_of(name)))
        return;
    char *const copy = name && map_reserve(&importer->exported, 1) ? strdup(name) : NULL;
    importer->failed |= !copy || !map_put(&importer->exported, text_of(copy), copy);
}

static void exported_note(void *context, const struct version *version)
{
    exported_add(context, matching_exported_name(version->key.name).string);
}

/* A file to import knows a numbered entry only by its content. */
static void origin_note(void *context, const struct version *version)
{
    const char *const origin = ordinal_origin(version->key.name);
    CLEANUP(pointer_free)
    char *path = origin ? path_printf("%s/%s", version->key.directory, origin) : NULL;
    if (origin)
        exported_add(context, path);
}

static int origins_note(struct importer *importer, struct error *error)
{
    CLEANUP(image_drop) struct image *image = store_file_image(importer->store);
    for (size_t c = 0; c < image->count; c++) {
        const struct entry_key all = {image->collections[c].directory.string, NULL};
        if (image->collections[c].identity.is_numbered &&
            store_visit_versions(importer->store, VERSIONS_TRASH, all, origin_note, importer,
                                 error) < 0)
            return error->code;
    }
    return 0;
}

static bool is_trashed(void *context, const char *directory, const char *name)
{
    const struct importer *const importer = context;
    char path[2 * sizeof(struct name)];
    (void)snprintf(path, sizeof path, "%s/%s", directory, name);
    return store_is_trashed(importer->store, (struct entry_key){directory, name}) ||
           map_get(&importer->exported, text_of(name)) ||
           map_get(&importer->exported, text_of(path));
}

static int base_find(void *context, struct entry_key key, struct entry *present,
                     struct import_base *base, struct error *error)
{
    const struct importer *const importer = context;
    return store_find_import_base(importer->store, key, present, base, error);
}

/* A merge that discovers a purged secret is done again without it. */
static int import_edit(void *context, const struct image *present, struct image **next,
                       struct error *error)
{
    struct importer *const importer = context;
    struct secret_hashes *const secrets = &importer->secrets;
    if (secrets->count == 0) {
        if (store_load_secrets(importer->store, secrets, error) < 0)
            return error->code;
        importer->known_secrets = secrets->count;
    }
    if (import_sources_carve(&importer->sources, present, store_info(importer->store)->collection,
                             error) < 0)
        return error->code;
    size_t replaced = 0;
    do {
        size_t count = 0;
        replaced = secrets->count;
        image_drop(next);
        if (purged_replace(&importer->sources, secrets, &count, error) < 0 ||
            import_merge(present, &importer->sources, &importer->rules, next, &importer->result,
                         error) < 0)
            return error->code;
        importer->purged += count;
    } while (secrets->count > replaced);
    importer->result.tally.purged = importer->purged;
    /* Before the commit, so that no entry is ever there without its files. */
    return importer->is_dry
               ? 0
               : store_keep_attachments(importer->store, &importer->sources.attachments, secrets,
                                        present, error);
}

static int import_conclude(void *context, struct error *error)
{
    const struct importer *const importer = context;
    const struct import_result *const result = &importer->result;
    if ((importer->secrets.count > importer->known_secrets &&
         store_add_secrets(importer->store, &importer->secrets, error) < 0) ||
        store_record_arrivals(importer->store, result->arrivals, result->count, error) < 0)
        return error_append(error, " (the entries were imported; import again to note that)");
    return 0;
}

int importer_merge(struct importer *importer, struct store *store, struct error *error)
{
    importer->store = store;
    importer->rules.is_trashed = is_trashed;
    importer->rules.find_base = base_find;
    importer->rules.never_merges = !store_merges(store);
    importer->rules.secrets = &importer->secrets;
    importer->rules.context = importer;
    importer->rules.has_no_size_limit = store_info(store)->unloads;
    if (store_visit_versions(store, VERSIONS_TRASH, (struct entry_key){"checkpoints", NULL},
                             exported_note, importer, error) < 0 ||
        origins_note(importer, error) < 0)
        return error->code;
    if (importer->failed)
        return error_no_memory(error);
    const struct rewrite rewrite = {.edit = import_edit,
                                    .command = "import",
                                    .conclude = import_conclude,
                                    .context = importer,
                                    .pins_as_needed = true};
    return rewrite_or_try(store, &rewrite, importer->is_dry, error);
}
