/* .trash/COLLECTION/ID.json and .history/COLLECTION/ID/STAMP.json, two views of the same table. */
#include "fs/views/view.h"

#include "base/time.h"
#include "store/lookup.h"
#include "store/versions.h"

#include <stdio.h>
#include <stdlib.h>

/* A visit of the versions below a path: lists them, or finds the last that the path names. */
struct walk {
    enum version_set set;
    const struct view_path *path;
    struct listing *listing; /* or null */
    struct version found;    /* its key is no longer valid */
};

static size_t file_depth(enum version_set set)
{
    return set == VERSIONS_TRASH ? 2 : 3;
}

/* The name at `index` in the path of a version's file. */
static struct name name_at(enum version_set set, const struct version *version, size_t index)
{
    struct name name = name_copy(index == 0 ? version->key.directory : version->key.name);
    if (set == VERSIONS_HISTORY && index == 1) {
        name.string[name_stem(name.string).size] = '\0';
    } else if (index == 2) {
        const struct time_text stamp = time_stamp(version->time, version->ordinal);
        (void)snprintf(name.string, sizeof name.string, "%s.json", stamp.string);
    }
    return name;
}

/* Earlier releases numbered the versions of one second -2, -3 and so on. Those names still open. */
static bool version_is_called(const struct version *version, const char *name)
{
    struct name former;
    (void)snprintf(former.string, sizeof former.string, "%s-%u.json",
                   time_stamp(version->time, 1).string, version->ordinal);
    return strcmp(name_at(VERSIONS_HISTORY, version, 2).string, name) == 0 ||
           (version->ordinal > 1 && strcmp(former.string, name) == 0);
}

static void version_note(void *context, const struct version *version)
{
    struct walk *const walk = context;
    const size_t depth = walk->path->depth;
    if (walk->listing) {
        const struct name name = name_at(walk->set, version, depth);
        listing_add(walk->listing, name.string,
                    depth + 1 == file_depth(walk->set) ? S_IFREG : S_IFDIR);
    } else if (depth < 3 || version_is_called(version, walk->path->part[2])) {
        walk->found = *version;
    }
}

/* Visits no more than it must, since an entry may have thousands of versions. */
static int walk_visit(struct store *store, struct walk *walk, struct entry_key key)
{
    struct error error = {0};
    if (walk->set != VERSIONS_HISTORY || walk->listing || !key.name)
        return store_visit_versions(store, walk->set, key, version_note, walk, &error);
    if (walk->path->depth < 3)
        return store_visit_recent(store, key, 1, version_note, walk, &error);
    struct text rest = text_of(walk->path->part[2]);
    int64_t time = 0;
    if (!time_parse_stamp(&rest, &time))
        return 0;
    const unsigned ordinal =
        text_take_any(&rest, "n-") ? (unsigned)strtoul(rest.data, NULL, 10) : 1;
    return store_visit_stamped(store, key, time, ordinal, version_note, walk, &error);
}

static int walk_run(struct store *store, struct walk *walk)
{
    const struct view_path *const path = walk->path;
    char name[2 * sizeof(struct name)];
    if (path->depth > 1)
        (void)snprintf(name, sizeof name, "%s%s", path->part[1],
                       walk->set == VERSIONS_HISTORY ? ".json" : "");
    const struct entry_key key = {path->depth > 0 ? path->part[0] : NULL,
                                  path->depth > 1 ? name : NULL};
    const int result = walk_visit(store, walk, key);
    return result == 0 && !walk->listing && walk->found.id == 0 ? -ENOENT : result;
}

static int set_stat(struct view_context *context, const struct view_path *path,
                    struct view_stat *stat)
{
    if (path->depth == 1 && store_describe(context->store, path->part[0], NULL, NULL))
        return 0;
    struct walk walk = {.set = context->variant, .path = path};
    const int result = walk_run(context->store, &walk);
    if (result == 0)
        *stat = (struct view_stat){path->depth == file_depth(walk.set) ? S_IFREG : S_IFDIR,
                                   walk.found.view_size, walk.found.time};
    return result;
}

static int set_list(struct view_context *context, const struct view_path *path,
                    struct listing *listing)
{
    /* A collection that the store has lost still shows here, by its versions. */
    if (path->depth == 0)
        view_list_collections(context->store, listing);
    return walk_run(context->store,
                    &(struct walk){.set = context->variant, .path = path, .listing = listing});
}

static int set_read(struct view_context *context, const struct view_path *path, struct buffer *out)
{
    struct walk walk = {.set = context->variant, .path = path};
    const int result = walk_run(context->store, &walk);
    return result < 0 ? result
                      : store_read_version(context->store, walk.found.id, out, &(struct error){0});
}

/* A file leaves the trash, but history stays as it was. */
static int set_moved_out(struct view_context *context, const struct view_path *path)
{
    const struct entry_key key = {path->part[0], path->part[1]};
    if (context->variant != VERSIONS_TRASH || !store_is_trashed(context->store, key))
        return 0;
    return store_trash_to_history(context->store, key, &(struct error){0});
}

const struct view VIEW_TRASH = {
    .name = ".trash",
    .summary = "deleted entries, as `COLLECTION/ID.json`",
    .variant = VERSIONS_TRASH,
    .stat = set_stat,
    .list = set_list,
    .read = set_read,
    .moved_out = set_moved_out,
};

const struct view VIEW_HISTORY = {
    .name = ".history",
    .summary = "earlier versions of each entry, as `COLLECTION/ID/TIME.json`",
    .variant = VERSIONS_HISTORY,
    .stat = set_stat,
    .list = set_list,
    .read = set_read,
    .moved_out = set_moved_out,
};
