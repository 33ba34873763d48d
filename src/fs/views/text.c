/* .text/COLLECTION/ID.md: each entry as a Markdown transcript. */
#include "fs/views/view.h"
#include "ops/render/transcript.h"
#include "store/lookup.h"

#include <stdio.h>
#include <stdlib.h>

#define SUFFIX ".md"

/* Only rendering tells a transcript's size, and one file is asked about many times in a row. */
struct cache {
    struct entry *entry;
    size_t size;
};

static void text_release(void *context)
{
    struct cache *const cache = context;
    entry_drop(&cache->entry);
}

/* False if the path names no entry. Release the file either way. */
static bool find_file(struct store *store, const struct view_path *path, struct file *file)
{
    if (path->depth != 2 || !text_ends_with(text_of(path->part[1]), TEXT(SUFFIX)))
        return false;
    struct name name;
    const int stem = (int)(strlen(path->part[1]) - strlen(SUFFIX));
    return snprintf(name.string, sizeof name.string, "%.*s.json", stem, path->part[1]) <=
               NAME_MAX &&
           store_find(store, (struct entry_key){path->part[0], name.string}, file) && file->entry;
}

static int render(struct store *store, const char *directory, struct entry **entry,
                  struct buffer *out)
{
    struct identity identity;
    if (!store_describe(store, directory, &identity, NULL))
        return -ENOENT;
    struct error error = {0};
    if (entry_pin(entry, &error) < 0)
        return error.code;
    transcript_render(identity.type, entry_text(*entry), name_stem(entry_name(*entry)), out);
    return out->failed ? -ENOMEM : 0;
}

static int text_stat(struct view_context *context, const struct view_path *path,
                     struct view_stat *stat)
{
    if (path->depth == 1)
        return store_describe(context->store, path->part[0], NULL, NULL) ? 0 : -ENOENT;
    CLEANUP(file_release) struct file file = {0};
    if (!find_file(context->store, path, &file))
        return -ENOENT;
    if (!context->cache)
        context->cache = calloc(1, sizeof(struct cache));
    struct cache *const cache = context->cache;
    if (!cache)
        return -ENOMEM;
    if (cache->entry != file.entry) {
        CLEANUP(buffer_release) struct buffer transcript = {0};
        const int result = render(context->store, path->part[0], &file.entry, &transcript);
        if (result < 0)
            return result;
        entry_assign(&cache->entry, file.entry);
        cache->size = transcript.size;
    }
    *stat = (struct view_stat){S_IFREG, cache->size, file.attributes.modified};
    return 0;
}

static void list_file(void *listing, struct entry_key key, const struct file *file)
{
    struct name name;
    const struct text stem = name_stem(key.name);
    (void)snprintf(name.string, sizeof name.string, "%.*s" SUFFIX, (int)stem.size, stem.data);
    if (file->entry)
        listing_add(listing, name.string, S_IFREG);
}

static int text_list(struct view_context *context, const struct view_path *path,
                     struct listing *listing)
{
    if (path->depth == 0)
        return view_list_collections(context->store, listing);
    store_visit(context->store, path->part[0], list_file, listing);
    return 0;
}

static int text_read(struct view_context *context, const struct view_path *path, struct buffer *out)
{
    CLEANUP(file_release) struct file file = {0};
    return find_file(context->store, path, &file)
               ? render(context->store, path->part[0], &file.entry, out)
               : -ENOENT;
}

const struct view VIEW_TEXT = {
    .name = ".text",
    .summary = "each entry as a transcript to read, `COLLECTION/ID.md`",
    .stat = text_stat,
    .list = text_list,
    .read = text_read,
    .release = text_release,
};
