#include "store/open/layout.h"

#include "backend/file/load.h"
#include "backend/file/nested/carve.h"
#include "model/numbering.h"
#include "state/bases.h"
#include "state/settings.h"
#include "store/backend_host.h"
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
    string_replace(&store->info.members, settings_get(db, SETTING_MEMBERS));
    store->info.is_numbered = settings_has(db, SETTING_NUMBERED);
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
    info->is_renamed =
        store->options.starts_numbering && !store->options.stops_numbering && !info->is_numbered;
    if (info->is_renamed && has_queue)
        return queue_refuse("numbered", error);
    info->is_numbered = (info->is_numbered || info->is_renamed) && !store->options.stops_numbering;
    options->is_numbered = info->is_numbered;
    options->collection = info->collection;
    options->places = info->places;
    options->members = info->members;
    /* A store keeps the layout that it had, unless the user asks for another format. */
    options->may_carve =
        !options->remembered || (named == json && options->remembered != json && !has_queue);
    if (options->collection || options->places)
        options->forced = json;
    return 0;
}

/* The names that the state remembers from before are in no order, so none of them is kept. */
static int numbering_begin(const struct image *image, struct error *error)
{
    if (!image->format->is_generic || image->format->directory)
        return error_set(
            error, -EINVAL,
            "-o numbered is for json and jsonl stores, and this one is %s; leave it out",
            image->format->name);
    for (size_t c = 0; c < image->count; c++)
        if (!collection_number(&image->collections[c], NULL))
            return error_no_memory(error);
    return 0;
}

static int members_adopt(struct store *store, struct error *error)
{
    CLEANUP(buffer_release) struct buffer members = {0};
    image_add_members(store->index.base, &members);
    if (members.failed)
        return error_no_memory(error);
    string_replace(&store->info.members, members.size > 0 ? buffer_take(&members) : NULL);
    store->commits.backend->options.members = store->info.members;
    return 0;
}

int layout_adopt(struct store *store, struct error *error)
{
    if (members_adopt(store, error) < 0)
        return error->code;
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

int layout_name_entries(struct store *store, struct error *error)
{
    if (store->info.is_renamed) {
        if (numbering_begin(store->index.base, error) < 0)
            return error->code;
        /* What the owner last had is known by the old names, whose saves would seem undone. */
        bases_clear(queue_begin(&store->queue, STATE_DB_LAZY));
        if (queue_end(&store->queue, error) < 0)
            return error->code;
    }
    return store_name_image(store, store->index.base, error);
}

void layout_remember(const struct store *store, struct state_db *db)
{
    settings_put(db, SETTING_COLLECTION, store->info.collection);
    settings_put(db, SETTING_PLACES, store->info.places);
    settings_put(db, SETTING_MEMBERS, store->info.members);
    settings_put(db, SETTING_NUMBERED, store->info.is_numbered ? "yes" : NULL);
}
