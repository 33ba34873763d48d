/*
 * .rejected/STAMP-ID.json, and its reason in STAMP-ID.why. The last reason is also latest.why,
 * which is not listed, so that *.why has each reason once.
 */
#include "fs/views/view.h"

#include "store/rejected.h"

#include <stdio.h>

static struct name name_with(const struct rejection *rejection, const char *suffix)
{
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%s%s", rejection->stem, suffix);
    return name;
}

struct match {
    const char *name;
    int64_t text_id;       /* 0 unless the name is that of a text */
    struct buffer *reason; /* receives the content, if the name is that of a reason */
    struct view_stat stat;
};

static void rejection_match(void *context, const struct rejection *rejection)
{
    struct match *const match = context;
    if (strcmp(name_with(rejection, rejection_suffix(rejection)).string, match->name) == 0) {
        match->text_id = rejection->id;
        match->stat = (struct view_stat){S_IFREG, rejection->size, rejection->time};
    } else if (strcmp(name_with(rejection, ".why").string, match->name) == 0 ||
               strcmp("latest.why", match->name) == 0) {
        buffer_resize(match->reason, 0); /* the newest is visited last */
        buffer_printf(match->reason, "%s\n", rejection->reason);
        match->stat = (struct view_stat){S_IFREG, match->reason->size, rejection->time};
    }
}

static int match_run(struct store *store, struct match *match)
{
    const int result = store_visit_rejected(store, rejection_match, match, &(struct error){0});
    return result == 0 && match->stat.type == 0 ? -ENOENT : result;
}

static int rejections_stat(struct view_context *context, const struct view_path *path,
                           struct view_stat *stat)
{
    CLEANUP(buffer_release) struct buffer reason = {0};
    struct match match = {.name = path->part[0], .reason = &reason};
    const int result = match_run(context->store, &match);
    *stat = match.stat;
    return result;
}

static void rejection_list(void *context, const struct rejection *rejection)
{
    listing_add(context, name_with(rejection, rejection_suffix(rejection)).string, S_IFREG);
    listing_add(context, name_with(rejection, ".why").string, S_IFREG);
}

static int rejections_list(struct view_context *context, const struct view_path *path,
                           struct listing *listing)
{
    (void)path;
    return store_visit_rejected(context->store, rejection_list, listing, &(struct error){0});
}

static int rejections_read(struct view_context *context, const struct view_path *path,
                           struct buffer *out)
{
    struct match match = {.name = path->part[0], .reason = out};
    const int result = match_run(context->store, &match);
    return result == 0 && match.text_id
               ? store_read_rejected(context->store, match.text_id, out, &(struct error){0})
               : result;
}

const struct view VIEW_REJECTED = {
    .name = ".rejected",
    .summary = "each refused text, and its reason in a `.why` file",
    .stat = rejections_stat,
    .list = rejections_list,
    .read = rejections_read,
};
