#include "store/open/left_state.h"

#include "base/file.h"
#include "state/paths.h"
#include "state/reader.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

/* The digests that a state knows. */
struct digests {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

static void digest_note(void *context, const struct remembered *record)
{
    struct digests *const digests = context;
    const uint64_t digest =
        record->type == REMEMBERED_QUEUED ? record->base_digest : record->digest;
    (void)ARRAY_APPEND(digests->items, digests->count, digests->capacity, digest);
}

static int digest_compare(const void *left, const void *right)
{
    const uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static bool digests_meet(struct digests *digests, const struct image *image)
{
    qsort(digests->items, digests->count, sizeof *digests->items, digest_compare);
    for (size_t c = 0; c < image->count; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            const uint64_t digest = entry_digest(image->collections[c].items[i].entry);
            if (bsearch(&digest, digests->items, digests->count, sizeof digest, digest_compare))
                return true;
        }
    }
    return false;
}

static bool state_was_left(const char *state_path, const struct image *image)
{
    CLEANUP(pointer_free)
    char *store = strndup(state_path, strlen(state_path) - strlen(STATE_SUFFIX));
    struct stat status;
    /* In a shared directory, what others have put there is not to be opened or recommended. */
    if (!store || access(store, F_OK) == 0 || lstat(state_path, &status) < 0 ||
        !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return false;
    CLEANUP(state_reader_release) struct state_reader reader = {0};
    struct digests digests = {0};
    state_reader_open(&reader, state_path);
    state_reader_visit(&reader, digest_note, &digests);
    const bool knows = digests.count > 0 && digests_meet(&digests, image);
    free(digests.items);
    return knows;
}

static char *directory_search(const char *directory, const struct image *image)
{
    DIR *const stream = directory ? opendir(directory) : NULL;
    if (!stream)
        return NULL;
    char *left = NULL;
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream. */
    for (const struct dirent *found; !left && (found = readdir(stream));) {
        if (!text_ends_with(text_of(found->d_name), TEXT(STATE_SUFFIX)))
            continue;
        CLEANUP(pointer_free)
        char *path = path_printf("%s/%s", directory[1] ? directory : "", found->d_name);
        if (path && state_was_left(path, image))
            left = TAKE(path);
    }
    closedir(stream);
    return left;
}

char *left_state_find(const char *store_path, const struct image *image)
{
    CLEANUP(pointer_free) char *beside = path_parent(store_path);
    CLEANUP(pointer_free) char *above = beside ? path_parent(beside) : NULL;
    char *const left = directory_search(beside, image);
    return left ? left : directory_search(above, image);
}
