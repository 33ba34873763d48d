/* .help/README.md, and .help/COLLECTION.schema.json */
#include "format/schema.h"
#include "fs/help/readme.h"
#include "fs/views/view.h"
#include "store/lookup.h"

static const char README[] = "README.md";

static int help_read(struct view_context *context, const struct view_path *path, struct buffer *out)
{
    if (strcmp(path->part[0], README) == 0) {
        readme_add(out, context->fs);
        return 0;
    }
    CLEANUP(image_drop) struct image *image = store_file_image(context->store);
    for (size_t i = 0; i < image->count; i++) {
        const struct collection *const collection = &image->collections[i];
        if (strcmp(help_schema_name(collection).string, path->part[0]) == 0) {
            schema_add(out, image->format, collection->identity.type, collection->directory.string);
            return 0;
        }
    }
    return -ENOENT;
}

static int help_stat(struct view_context *context, const struct view_path *path,
                     struct view_stat *stat)
{
    CLEANUP(buffer_release) struct buffer content = {0};
    const int result = help_read(context, path, &content);
    stat->type = S_IFREG;
    stat->size = content.size;
    return content.failed ? -ENOMEM : result;
}

static int help_list(struct view_context *context, const struct view_path *path,
                     struct listing *listing)
{
    (void)path;
    listing_add(listing, README, S_IFREG);
    CLEANUP(image_drop) struct image *image = store_file_image(context->store);
    for (size_t i = 0; i < image->count; i++)
        listing_add(listing, help_schema_name(&image->collections[i]).string, S_IFREG);
    return 0;
}

const struct view VIEW_HELP = {
    .name = ".help",
    .summary = "this page, and a JSON Schema for each collection",
    .stat = help_stat,
    .list = help_list,
    .read = help_read,
};
