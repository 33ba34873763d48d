/*
 * The steps of a purge: rewrite the store, then entryfs's copies of it, then state.db, and last
 * report the other files that still hold the secret.
 */
#include "ops/purge/purge.h"

#include "backend/file/load.h"
#include "backend/file/nested/carve.h"
#include "backend/file/serialize.h"
#include "model/naming.h"
#include "model/redact.h"
#include "ops/dry_run.h"
#include "ops/maintain/check.h"
#include "ops/purge/traces.h"

struct purger {
    const struct purge_job *job;
    const struct store_info *info;
    struct image **before; /* the store as it was before the secret was replaced */
};

static size_t errors_count(const struct findings *findings)
{
    size_t count = 0;
    for (size_t i = 0; i < findings->count; i++)
        count += !findings->items[i].is_warning;
    return count;
}

static bool findings_include(const struct findings *findings, const struct finding *finding)
{
    for (size_t i = 0; i < findings->count; i++)
        if (strcmp(findings->items[i].message, finding->message) == 0)
            return true;
    return false;
}

/*
 * Serializes `next` and loads it again, as the next reader will. Its format may then be detected
 * differently, if the secret was in something that identifies the format. A store that is not one
 * JSON text only needs its names.
 */
static int result_load(const struct purger *purger, const struct image *next, struct image **loaded,
                       struct error *error)
{
    if (purger->info->unloads) {
        *loaded = image_copy(next);
        return *loaded ? image_name(*loaded, NULL, error) : error_no_memory(error);
    }
    CLEANUP(buffer_release) struct buffer text = {0};
    image_render(next, &text);
    CLEANUP(buffer_release) struct buffer places = {0}, members = {0};
    image_add_places(next, &places);
    image_add_members(next, &members);
    const struct load_options options = {.forced = next->format,
                                         .id_key = purger->info->id_key,
                                         .members =
                                             members.size > 0 ? buffer_string(&members) : NULL,
                                         .collection = purger->info->collection,
                                         .places = places.size > 0 ? buffer_string(&places) : NULL};
    if (text.failed || places.failed || members.failed)
        return error_no_memory(error);
    if (image_load_text(buffer_text(&text), &options, loaded, error) < 0)
        return error_append(error, " (so the secret was not replaced)");
    return image_name(*loaded, NULL, error);
}

/*
 * Refuses a result that has more errors than the store had. The secret may be in an id that must be
 * a UUID, for example, or in a key that the owner needs.
 */
static int result_check(const struct purger *purger, const struct image *next, struct error *error)
{
    CLEANUP(image_drop) struct image *loaded = NULL;
    CLEANUP(findings_release) struct findings before = {0};
    CLEANUP(findings_release) struct findings after = {0};
    __typeof__(check_image) *const check = purger->info->unloads ? check_entries : check_image;
    if (result_load(purger, next, &loaded, error) < 0 || check(loaded, &after, error) < 0 ||
        (errors_count(&after) > 0 && check(*purger->before, &before, error) < 0))
        return error->code;
    const struct finding *added = NULL;
    for (size_t i = 0; i < after.count && (!added || findings_include(&before, added)); i++)
        if (!after.items[i].is_warning)
            added = &after.items[i];
    if (!added || errors_count(&after) <= errors_count(&before))
        return 0;
    return error_set(error, -EINVAL,
                     "without the secret, %s%s%s would not be valid (%.*s), so nothing was "
                     "changed; edit or remove that first, then purge again",
                     added->name ? added->directory : "the store", added->name ? "/" : "",
                     added->name ? added->name : "",
                     (int)message_cause(added->message, added->hint).size, added->message);
}

static int purge_edit(void *context, const struct image *present, struct image **next,
                      struct error *error)
{
    struct purger *const purger = context;
    image_drop(purger->before);
    *purger->before = image_copy(present);
    if (!*purger->before)
        return error_no_memory(error);
    const int result = redact_image(purger->job->secret, present, next, error);
    return result < 0 || !*next ? result : result_check(purger, *next, error);
}

static void entries_report(const struct purge_job *job, const struct image *image)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        for (size_t i = 0; i < collection->count; i++) {
            CLEANUP(entry_drop) struct entry *entry = entry_pinned(collection->items[i].entry);
            job->secret->failed |= !entry;
            if (entry && secret_occurs(job->secret, entry_text(entry)))
                purge_report(job, TRACE_ENTRY,
                             (struct entry_key){collection->directory.string, entry_name(entry)});
        }
    }
}

int purge(struct store *store, const struct purge_job *job, struct error *error)
{
    CLEANUP(image_drop) struct image *before = NULL;
    struct purger purger = {job, store_info(store), &before};
    const struct rewrite rewrite = {.edit = purge_edit,
                                    .command = "purge",
                                    .context = &purger,
                                    .pins_as_needed = true,
                                    .skips_snapshot = true,
                                    .skips_bookkeeping = true,
                                    .skips_versions = true};
    if (rewrite_or_try(store, &rewrite, job->is_dry, error) < 0)
        return error->code;
    entries_report(job, before);
    if (secret_occurs(job->secret, blob_text(before->envelope)))
        job->found(job->context, TRACE_ENVELOPE, purger.info->path);
    /* state.db comes last, since purging it also tells the views that their caches are stale. */
    if (purge_copies(store, job, error) < 0 || purge_state(store, job, error) < 0)
        return error_append(error, ", then purge again");
    return traces_find(store, job, error);
}
