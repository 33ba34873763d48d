#include "base/clock.h"
#include "fs/internal.h"

#include <stdlib.h>

/* The retry follows at once, unless the thread was killed or stopped in between. */
#define CLAIM_LIFE (30 * SECOND)
#define CLAIM_LAST_LIFE SECOND

struct claim {
    struct claim *next;
    pid_t thread;
    enum purpose purpose;
    int64_t expires;
    struct node *directory;
    struct node *node;
    struct name name;
};

static void claim_end(struct fs *fs, struct claim **link)
{
    struct claim *const claim = *link;
    *link = claim->next;
    if (claim->node)
        node_drop(fs, claim->node, 1);
    node_drop(fs, claim->directory, 1);
    free(claim);
}

static bool claim_is_for(const struct claim *claim, const struct node *directory, const char *name)
{
    return claim->directory == directory && strcmp(claim->name.string, name) == 0;
}

static struct claim **claim_find(const struct call *call, const struct node *directory,
                                 const char *name, enum purpose purpose)
{
    for (struct claim **link = &call->fs->claims; *link; link = &(*link)->next)
        if ((*link)->thread == call->thread && (*link)->purpose == purpose &&
            claim_is_for(*link, directory, name))
            return link;
    return NULL;
}

bool claim_add(const struct call *call, struct node *directory, const char *name,
               enum purpose purpose)
{
    /* Threads of another pid namespace all arrive as 0, and cannot be told apart. */
    struct claim *const claim = call->thread != 0 ? malloc(sizeof *claim) : NULL;
    if (!claim)
        return false;
    *claim = (struct claim){
        call->fs->claims, call->thread, purpose,        clock_monotonic() + CLAIM_LIFE,
        directory,        NULL,         name_copy(name)};
    directory->references++;
    call->fs->claims = claim;
    return true;
}

bool claim_take(const struct call *call, const struct node *directory, const char *name,
                enum purpose purpose)
{
    struct claim **const link = claim_find(call, directory, name, purpose);
    if (link)
        claim_end(call->fs, link);
    return link != NULL;
}

struct node **claim_node(const struct call *call, const struct node *directory, const char *name)
{
    struct claim **const link = claim_find(call, directory, name, PURPOSE_WRITE);
    return link ? &(*link)->node : NULL;
}

void claims_shorten(const struct call *call, const struct node *directory, const char *name)
{
    for (struct claim *claim = call->fs->claims; claim; claim = claim->next) {
        const int64_t limit = clock_monotonic() + CLAIM_LAST_LIFE;
        if (claim->thread == call->thread && claim_is_for(claim, directory, name) &&
            claim->expires > limit)
            claim->expires = limit;
    }
}

bool claims_cover(struct fs *fs, const struct node *directory, const char *name)
{
    const int64_t now = fs->claims ? clock_monotonic() : 0;
    bool is_covered = false;
    for (struct claim **link = &fs->claims; *link;) {
        if (now > (*link)->expires) {
            claim_end(fs, link);
        } else {
            is_covered |= claim_is_for(*link, directory, name);
            link = &(*link)->next;
        }
    }
    return is_covered;
}

void claims_free(struct fs *fs)
{
    while (fs->claims)
        claim_end(fs, &fs->claims);
}
