#include "model/lines_mark.h"

#include <endian.h>

void lines_mark_extend(struct lines_mark *mark, const struct image *image, uint64_t limit)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        for (size_t i = 0; i < collection->count && mark->count < limit; i++, mark->count++) {
            const uint64_t pair[] = {htole64(mark->hash),
                                     htole64(entry_bytes_hash(collection->items[i].entry))};
            mark->hash = text_hash((struct text){(const char *)pair, sizeof pair});
        }
    }
}

struct lines_mark lines_mark_of(const struct image *image)
{
    struct lines_mark mark = {0};
    lines_mark_extend(&mark, image, UINT64_MAX);
    return mark;
}
