#include "ops/transfer/bundle.h"

#include "base/file.h"
#include "format/format.h"
#include "state/paths.h"

#include <stdlib.h>
#include <strings.h>

void bundle_release(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->count; i++)
        free(bundle->items[i].path);
    free(bundle->items);
    *bundle = (struct bundle){0};
}

static bool is_hidden(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        const struct text name = {part, strcspn(part, "/")};
        if ((*part == '.' && name.size > 1) || text_equal(name, TEXT("__MACOSX")) ||
            text_ends_with(name, TEXT(STATE_SUFFIX)))
            return true;
        part += name.size;
    }
    return false;
}

/* STEM.json, or a numbered part such as STEM-000.json */
static bool has_stem(const char *path, const char *stem)
{
    const char *rest = path_name(path);
    if (strncasecmp(rest, stem, strlen(stem)) != 0)
        return false;
    rest += strlen(stem);
    if (*rest == '-')
        rest += 1 + strspn(rest + 1, "0123456789");
    return strcasecmp(rest, ".json") == 0;
}

/* The first `export_stem` that the file has. For a null path, the first that any format has. */
static const char *export_stem_find(const char *path)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (format->export_stem && (!path || has_stem(path, format->export_stem)))
            return format->export_stem;
    return NULL;
}

bool bundle_offer(struct bundle *bundle, const char *path, uint64_t size, uint64_t index)
{
    if (is_hidden(path) || store_suffix_of(path) == SUFFIX_UNKNOWN)
        return true;
    CLEANUP(pointer_free) char *copy = strdup(path);
    return copy && ARRAY_APPEND(bundle->items, bundle->count, bundle->capacity,
                                (struct bundle_file){TAKE(copy), size, index});
}

static int file_compare(const void *left, const void *right)
{
    const struct bundle_file *const a = left, *const b = right;
    return strverscmp(a->path, b->path);
}

int bundle_choose(struct bundle *bundle, struct error *error)
{
    if (bundle->count == 0)
        return error_set(error, -ENOENT,
                         "it holds no %s.json, nor any other JSON file; check that it "
                         "is the export, and unpack any zip inside it",
                         export_stem_find(NULL));
    size_t kept = 0;
    for (size_t i = 0; i < bundle->count; i++) {
        const struct bundle_file file = bundle->items[i];
        if (!export_stem_find(file.path))
            continue;
        bundle->items[i] = bundle->items[kept];
        bundle->items[kept++] = file;
    }
    while (kept > 0 && bundle->count > kept)
        free(bundle->items[--bundle->count].path);
    qsort(bundle->items, bundle->count, sizeof *bundle->items, file_compare);
    return 0;
}

uint64_t bundle_size(const struct bundle *bundle)
{
    uint64_t total = 0;
    for (size_t i = 0; i < bundle->count; i++)
        if (__builtin_add_overflow(total, bundle->items[i].size, &total))
            return UINT64_MAX;
    return total;
}
