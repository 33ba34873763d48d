#include "save/former_names.h"

#include "store/lookup.h"

#include <stdlib.h>

enum {
    FORMER_NAMES_MAX = 256
};

static bool former_is_at(const struct former_name *former, struct entry_key key)
{
    return strcmp(former->name.string, key.name) == 0 &&
           strcmp(former->directory.string, key.directory) == 0;
}

void former_names_remove(struct former_names *names, struct entry_key key)
{
    struct former_name **link = &names->newest;
    while (*link && !former_is_at(*link, key))
        link = &(*link)->older;
    struct former_name *const former = *link;
    if (former)
        *link = former->older;
    free(former);
}

void former_names_add(struct former_names *names, struct entry_key old, const char *present,
                      bool was_natural)
{
    former_names_remove(names, old);
    former_names_remove(names, (struct entry_key){old.directory, present});
    struct former_name *const added = malloc(sizeof *added);
    if (!added)
        return;
    *added = (struct former_name){names->newest, name_copy(old.directory), name_copy(old.name),
                                  name_copy(present), was_natural};
    names->newest = added;
    size_t count = 0;
    for (struct former_name *former = added; former; former = former->older) {
        if (strcmp(former->directory.string, old.directory) == 0 &&
            strcmp(former->present.string, old.name) == 0)
            former->present = added->present;
        if (++count == FORMER_NAMES_MAX)
            free(TAKE(former->older));
    }
}

const struct former_name *former_names_find(const struct former_names *names, struct store *store,
                                            struct entry_key key)
{
    const struct former_name *former = names->newest;
    while (former && !former_is_at(former, key))
        former = former->older;
    CLEANUP(file_release) struct file file = {0};
    if (!former || store_find(store, key, &file) || store_is_trashed(store, key))
        return NULL;
    key.name = former->present.string;
    return store_find(store, key, &file) || store_is_trashed(store, key) ? former : NULL;
}

struct entry_key former_names_follow(const struct former_names *names, struct store *store,
                                     struct entry_key key)
{
    const struct former_name *const former = former_names_find(names, store, key);
    return former ? (struct entry_key){key.directory, former->present.string} : key;
}

void former_names_release(struct former_names *names)
{
    while (names->newest) {
        struct former_name *const former = names->newest;
        names->newest = former->older;
        free(former);
    }
}
