#include "fs/views/view.h"
#include "store/lookup.h"

extern const struct view VIEW_BACKUPS, VIEW_TRASH, VIEW_HISTORY, VIEW_REJECTED, VIEW_SEARCH,
    VIEW_BY, VIEW_TEXT, VIEW_ATTACHMENTS, VIEW_HELP;

const struct view *const VIEWS[] = {
    &VIEW_BACKUPS, &VIEW_TRASH, &VIEW_HISTORY,     &VIEW_REJECTED, &VIEW_SEARCH,
    &VIEW_BY,      &VIEW_TEXT,  &VIEW_ATTACHMENTS, &VIEW_HELP,
};

const size_t VIEW_COUNT = COUNT_OF(VIEWS);

int view_list_collections(struct store *store, struct listing *listing)
{
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    for (size_t i = 0; i < image->count; i++)
        listing_add(listing, image->collections[i].directory.string, S_IFDIR);
    return 0;
}
