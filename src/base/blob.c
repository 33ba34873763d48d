/* A blob is one allocation: the reference count, the size and the bytes. */
#include "base/blob.h"

#include <stdatomic.h>
#include <stdlib.h>

struct blob {
    atomic_size_t references;
    size_t size;
    char data[];
};

struct blob *blob_new(struct text text)
{
    struct blob *const blob = malloc(sizeof *blob + text.size);
    if (!blob)
        return NULL;
    atomic_init(&blob->references, 1);
    blob->size = text.size;
    if (text.size > 0)
        memcpy(blob->data, text.data, text.size);
    return blob;
}

struct blob *blob_ref(struct blob *blob)
{
    if (blob)
        atomic_fetch_add(&blob->references, 1);
    return blob;
}

void blob_drop(struct blob **blob)
{
    if (*blob && atomic_fetch_sub(&(*blob)->references, 1) == 1)
        free(*blob);
    *blob = NULL;
}

struct text blob_text(const struct blob *blob)
{
    return blob ? (struct text){blob->data, blob->size} : TEXT_NONE;
}
