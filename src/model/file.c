#include "model/file.h"

#include "base/heap.h"

void attributes_date(struct attributes *attributes, const struct entry *entry,
                     const struct entry_type *type)
{
    int64_t time = 0;
    if (entry_updated(entry, type, &time))
        attributes->modified = time;
}

void file_release(struct file *file)
{
    entry_drop(&file->entry);
    blob_drop(&file->verbatim);
    *file = (struct file){0};
}

struct file file_copy(const struct file *file)
{
    entry_ref(file->entry);
    blob_ref(file->verbatim);
    return *file;
}

size_t file_size(const struct file *file)
{
    return file->verbatim || !file->entry ? blob_text(file->verbatim).size
                                          : entry_view_size(file->entry);
}

void file_render(const struct file *file, struct buffer *out)
{
    CLEANUP(entry_drop) struct entry *entry = entry_ref(file->entry);
    /* An entry's file is at least about its size, and knowing more would take a pass over it. */
    if (buffer_reserve(out, file->verbatim ? blob_text(file->verbatim).size : entry_size(entry)))
        heap_expect_filling(out->data, out->capacity);
    if (file->verbatim || !entry)
        buffer_add(out, blob_text(file->verbatim));
    else if (entry_pin(&entry, &(struct error){0}) == 0)
        view_render(out, entry_text(entry));
    else
        out->failed = true;
}

int file_render_failure(const struct file *file)
{
    CLEANUP(entry_drop) struct entry *entry = entry_ref(file->entry);
    const int result = entry_pin(&entry, &(struct error){0});
    return result == 0 || result == -ENOMEM ? -ENOMEM : -EIO;
}
