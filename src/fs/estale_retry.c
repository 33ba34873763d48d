#include "fs/estale_retry.h"

#include "base/clock.h"
#include "fs/readdir.h"

#include <stdlib.h>

/* The retry follows at once, unless the thread was killed or stopped in between. */
#define RETRY_LIFE (30 * SECOND)
#define RETRY_LAST_LIFE SECOND
/* After this many overwrites, with no longer a pause than this, another is foreseen. */
#define RUN_LENGTH 2
#define RUN_PAUSE (250 * MILLISECOND)

struct estale_retry {
    struct estale_retry *next;
    pid_t thread;
    enum retry_purpose purpose;
    bool is_foreseen; /* no ESTALE has been sent, and it may never come */
    int64_t expires;
    struct node *directory;
    struct node *node;
    struct name name;
};

static void retry_end(struct fs *fs, struct estale_retry **link)
{
    struct estale_retry *const retry = *link;
    *link = retry->next;
    if (retry->node)
        node_drop(fs, retry->node, 1);
    node_drop(fs, retry->directory, 1);
    free(retry);
}

static bool retry_is_for(const struct estale_retry *retry, const struct node *directory,
                         const char *name)
{
    return retry->directory == directory && strcmp(retry->name.string, name) == 0;
}

static struct estale_retry **retry_find(const struct request *request, const struct node *directory,
                                        const char *name, enum retry_purpose purpose)
{
    for (struct estale_retry **link = &request->fs->retries; *link; link = &(*link)->next)
        if ((*link)->thread == request->thread && (*link)->purpose == purpose &&
            retry_is_for(*link, directory, name))
            return link;
    return NULL;
}

bool estale_retry_begin(const struct request *request, struct node *directory, const char *name,
                        enum retry_purpose purpose)
{
    if (estale_retry_take(request, directory, name, purpose))
        return false;
    /* Threads of another pid namespace all arrive as 0, and cannot be told apart. */
    struct estale_retry *const retry = request->thread != 0 ? malloc(sizeof *retry) : NULL;
    if (!retry)
        return false;
    *retry = (struct estale_retry){.next = request->fs->retries,
                                   .thread = request->thread,
                                   .purpose = purpose,
                                   .expires = clock_monotonic() + RETRY_LIFE,
                                   .directory = directory,
                                   .name = name_copy(name)};
    directory->references++;
    request->fs->retries = retry;
    return true;
}

bool estale_retry_take(const struct request *request, const struct node *directory,
                       const char *name, enum retry_purpose purpose)
{
    struct estale_retry **const link = retry_find(request, directory, name, purpose);
    if (link)
        retry_end(request->fs, link);
    return link != NULL;
}

struct node **estale_retry_node(const struct request *request, const struct node *directory,
                                const char *name, enum retry_purpose purpose)
{
    struct estale_retry **const link = retry_find(request, directory, name, purpose);
    return link ? &(*link)->node : NULL;
}

void estale_retry_shorten(const struct request *request, const struct node *directory,
                          const char *name)
{
    for (struct estale_retry *retry = request->fs->retries; retry; retry = retry->next) {
        const int64_t limit = clock_monotonic() + RETRY_LAST_LIFE;
        if (retry->thread == request->thread && retry_is_for(retry, directory, name) &&
            retry->expires > limit)
            retry->expires = limit;
    }
}

void estale_retry_foresee(const struct request *request, struct node *directory, const char *name,
                          bool is_entry)
{
    struct fs *const fs = request->fs;
    struct overwrite_run *const run = &fs->overwrites;
    bool is_wrong = !is_entry;
    for (struct estale_retry **link = &fs->retries; *link; link = &(*link)->next) {
        if ((*link)->thread != request->thread)
            continue;
        /* A thread that is really retrying would get no second retry. */
        if (!(*link)->is_foreseen || retry_is_for(*link, directory, name))
            return;
        retry_end(fs, link);
        is_wrong = true;
        break;
    }
    if (run->thread != request->thread || run->length < RUN_LENGTH)
        return;
    if (is_wrong || clock_monotonic() - run->time > RUN_PAUSE)
        run->length = 0;
    else if (!readdir_has_nodes_out(fs) &&
             estale_retry_begin(request, directory, name, RETRY_WRITE))
        fs->retries->is_foreseen = true;
}

void estale_retry_note_open(const struct request *request, bool overwrites)
{
    struct overwrite_run *const run = &request->fs->overwrites;
    const bool is_same = run->thread == request->thread;
    if (overwrites)
        *run = (struct overwrite_run){request->thread, is_same ? run->length + 1 : 1,
                                      clock_monotonic()};
    else if (is_same)
        run->length = 0;
}

bool estale_retry_is_pending(struct fs *fs, const struct node *directory, const char *name)
{
    const int64_t now = fs->retries ? clock_monotonic() : 0;
    bool is_pending = false;
    for (struct estale_retry **link = &fs->retries; *link;) {
        if (now > (*link)->expires) {
            retry_end(fs, link);
        } else {
            is_pending |= retry_is_for(*link, directory, name);
            link = &(*link)->next;
        }
    }
    return is_pending;
}

void estale_retries_free(struct fs *fs)
{
    while (fs->retries)
        retry_end(fs, &fs->retries);
}
