#include "store/open/layout.h"

#include "backend/file/nested/carve.h"
#include "state/settings.h"
#include "store/store_struct.h"

#include <stdlib.h>

static void string_replace(const char **variable, const char *owned)
{
    free((char *)*variable);
    *variable = owned;
}

void layout_recall(struct store *store, struct state_db *db)
{
    string_replace(&store->info.collection, settings_get(db, SETTING_COLLECTION));
    string_replace(&store->info.places, settings_get(db, SETTING_PLACES));
}

static int queue_refuse(const char *option, struct error *error)
{
    return error_set(error, -EINVAL,
                     "saves are queued under the names that the store had; run 'entryfs sync' on "
                     "it without -o %s first",
                     option);
}

int layout_choose(struct store *store, bool has_queue, struct load_options *options,
                  struct error *error)
{
    struct store_info *const info = &store->info;
    const struct format *const json = format_generic(SHAPE_OBJECT), *const named =
                                                                        store->options.format;
    const char *const wanted = store->options.collection;
    const bool is_other_format = named && named != json;
    if (wanted && is_other_format)
        return error_set(error, -EINVAL,
                         "-o collection= reads the store as %s; leave out -o format=%s", json->name,
                         named->name);
    if (wanted ? !info->collection || strcmp(wanted, info->collection) != 0
               : is_other_format && info->places) {
        if (has_queue)
            return queue_refuse(wanted ? "collection=" : "format=", error);
        string_replace(&info->places, NULL);
        string_replace(&info->collection, wanted ? strdup(wanted) : NULL);
        if (wanted && !info->collection)
            return error_no_memory(error);
    }
    options->collection = info->collection;
    options->places = info->places;
    /* A store keeps the layout that it had, unless the user asks for another format. */
    options->may_carve =
        !options->remembered || (named == json && options->remembered != json && !has_queue);
    if (options->collection || options->places)
        options->forced = json;
    return 0;
}

int layout_adopt(struct store *store, struct error *error)
{
    CLEANUP(buffer_release) struct buffer places = {0};
    image_add_places(store->index.base, &places);
    if (places.size == 0 && !places.failed)
        return store->info.collection
                   ? error_set(error, -EINVAL,
                               "-o collection= is for a store that is one JSON file; leave it out")
                   : 0;
    string_replace(&store->info.places, buffer_take(&places));
    store->commits.backend->options.places = store->info.places;
    return store->info.places ? 0 : error_no_memory(error);
}

void layout_remember(const struct store *store, struct state_db *db)
{
    settings_put(db, SETTING_COLLECTION, store->info.collection);
    settings_put(db, SETTING_PLACES, store->info.places);
}
