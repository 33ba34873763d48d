#include "ops/git/remote_format.h"

#include "base/file.h"
#include "ops/transfer/route.h"
#include "json/strict.h"
#include "json/value.h"

/* One entry that fits is enough, and each costs a run of git. */
enum {
    SAMPLES_MAX = 10
};

/* What the first entries of one directory in the commit show. */
struct sampling {
    size_t count;
    bool fits;
    struct name first;           /* the first entry's file name */
    const struct format *format; /* which that entry seems to have, or null */
};

/* With a null `type`, no entry fits. */
static int entry_sample(struct repository *repository, const char *tree, const char *name,
                        const struct format *format, const struct entry_type *type,
                        struct sampling *sampling)
{
    CLEANUP(pointer_free) char *object = path_printf("%s%s", tree, name);
    if (!object)
        return error_no_memory(repository->error);
    const int status = repository_ask(repository, "cat-file", "blob", object);
    const struct text text = buffer_text(&repository->git.output);
    /* A directory, an empty file or one with conflict markers says nothing about the format. */
    if (status != 0 || json_check(text, &(struct error){0}) < 0)
        return status < 0 ? status : 0;
    sampling->fits = type && route_is_at_home(format, type, json_root(text));
    if (sampling->count++ == 0) {
        sampling->first = name_copy(name);
        sampling->format = route_format_of(json_root(text));
    }
    return 0;
}

static int directory_sample(struct repository *repository, const char *commit,
                            const char *directory, const struct image *store,
                            struct sampling *sampling)
{
    CLEANUP(pointer_free) char *tree = path_printf("%s:%s/", commit, directory);
    if (!tree)
        return error_no_memory(repository->error);
    /* This fails if the commit has no such directory. */
    const int status = repository_ask(repository, "ls-tree", "-z", "--name-only", tree);
    if (status != 0)
        return status < 0 ? status : 0;
    CLEANUP(buffer_release) struct buffer names = repository->git.output;
    repository->git.output = (struct buffer){0};
    const struct collection *const collection = image_collection(store, directory);
    for (size_t at = 0, tries = 0; at < names.size && tries < SAMPLES_MAX && !sampling->fits;
         at += strlen(names.data + at) + 1) {
        if (!name_is_entry(names.data + at))
            continue;
        tries++;
        if (entry_sample(repository, tree, names.data + at, store->format,
                         collection ? collection->identity.type : NULL, sampling) < 0)
            return repository->error->code;
    }
    return 0;
}

static int remote_refuse(const struct image *store, const char *directory,
                         const struct sampling *sampling, struct error *error)
{
    error_describe(error, -EMEDIUMTYPE,
                   "the remote holds entries such as %s/%s, which this store of the format %s "
                   "cannot take; give another URL, or attach a new store of the remote's format",
                   directory, sampling->first.string, store->format->name);
    return sampling->format && sampling->format != store->format
               ? error_append(error, ", probably -o format=%s", sampling->format->name)
               : error->code;
}

/* A directory that is a collection in some format, but not in this store. */
static int foreign_collections_check(struct repository *repository, const char *commit,
                                     const struct image *store)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));) {
        for (size_t i = 0; i < format->type_count; i++) {
            const char *const directory = format->types[i].directory;
            struct sampling sampling = {0};
            if (directory && !image_collection(store, directory) &&
                directory_sample(repository, commit, directory, store, &sampling) < 0)
                return repository->error->code;
            if (sampling.count > 0)
                return remote_refuse(store, directory, &sampling, repository->error);
        }
    }
    return 0;
}

int remote_format_check(struct repository *repository, const char *commit,
                        const struct image *store)
{
    bool has_own = false;
    for (size_t c = 0; c < store->count; c++) {
        const char *const directory = store->collections[c].directory.string;
        struct sampling sampling = {0};
        if (directory_sample(repository, commit, directory, store, &sampling) < 0)
            return repository->error->code;
        if (sampling.count > 0 && !sampling.fits)
            return remote_refuse(store, directory, &sampling, repository->error);
        has_own |= sampling.fits;
    }
    return has_own ? 0 : foreign_collections_check(repository, commit, store);
}
