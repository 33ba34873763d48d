#include "ops/maintain/settle.h"

#include "store/sync.h"
#include "store/versions.h"

struct finder {
    struct text wanted;
    struct settled *found;
    struct name other_directory; /* a second collection with such a conflict */
};

/* Whether `wanted` is `name` alone, or ends in DIRECTORY/NAME. */
static bool is_spelled(struct text wanted, const char *directory, struct text name)
{
    if (!text_ends_with(wanted, name))
        return false;
    struct text front = {wanted.data, wanted.size - name.size};
    if (!text_ends_with(front, TEXT("/")))
        return front.size == 0;
    front.size--;
    if (!text_ends_with(front, text_of(directory)))
        return false;
    front.size -= strlen(directory);
    return front.size == 0 || text_ends_with(front, TEXT("/"));
}

static void conflict_consider(void *context, const struct version *version)
{
    struct finder *const finder = context;
    const struct entry_key key = version->key;
    CLEANUP(buffer_release) struct buffer id = {0};
    name_decode(&id, key.name);
    if (!is_spelled(finder->wanted, key.directory, text_of(key.name)) &&
        !is_spelled(finder->wanted, key.directory, name_stem(key.name)) &&
        !is_spelled(finder->wanted, key.directory, buffer_text(&id)))
        return;
    if (!finder->found->name.string[0])
        *finder->found = (struct settled){name_copy(key.directory), name_copy(key.name), false};
    else if (strcmp(finder->found->directory.string, key.directory) != 0)
        finder->other_directory = name_copy(key.directory);
}

int settle_by_name(struct store *store, const char *wanted, enum conflict_side side,
                   struct settled *settled, struct error *error)
{
    *settled = (struct settled){0};
    struct finder finder = {text_of(wanted), .found = settled};
    if (store_visit_versions(store, VERSIONS_CONFLICTS, (struct entry_key){0}, conflict_consider,
                             &finder, error) < 0)
        return error->code;
    if (!settled->name.string[0])
        return error_set(error, -ENOENT,
                         "no entry called %s is in conflict; 'entryfs status' lists those that are",
                         wanted);
    if (finder.other_directory.string[0])
        return error_set(error, -EINVAL,
                         "%s is in conflict in both %s/ and %s/; put the collection in front",
                         wanted, settled->directory.string, finder.other_directory.string);
    const struct entry_key key = {settled->directory.string, settled->name.string};
    const int result = store_settle_conflicts(store, key, side, error);
    settled->has_changed = result > 0;
    return result <= 0 ? result : store_sync(store, error);
}
