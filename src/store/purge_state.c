/* Purging state.db. It is written first, and memory then changes by steps that cannot fail. */
#include "model/redact.h"
#include "state/bases.h"
#include "state/file_meta.h"
#include "state/imported.h"
#include "state/rejected.h"
#include "state/versions.h"
#include "store/commit/deferred_delete.h"
#include "store/commit/tidy.h"
#include "store/imports/secrets.h"
#include "store/purge.h"
#include "store/store_struct.h"
#include "json/strict.h"

#include <stdio.h>
#include <stdlib.h>

/* A change to a slot: a text to read as, or the slot that takes over its place in the trash. */
struct amendment {
    struct slot *slot;
    struct blob *verbatim;
    struct slot *heir;
};

struct job {
    struct store *store;
    const struct purge_job *purge;
    struct secret *secret;
    struct amendment *amendments;
    size_t count;
    size_t capacity;
    /* Of the versions in hand: their keyframe, whether it holds the secret, and its successor. */
    int64_t keyframe;
    bool is_in_keyframe;
    struct packing packing;
};

static void job_release(struct job *job)
{
    for (size_t i = 0; i < job->count; i++)
        blob_drop(&job->amendments[i].verbatim);
    free(job->amendments);
    packing_release(&job->packing);
}

static void amendment_add(struct job *job, struct amendment amendment)
{
    if (ARRAY_APPEND(job->amendments, job->count, job->capacity, amendment))
        return;
    blob_drop(&amendment.verbatim);
    job->secret->failed = true;
}

void purge_report(const struct purge_job *purge, enum trace trace, struct entry_key key)
{
    char where[2 * sizeof(struct name)];
    (void)snprintf(where, sizeof where, "%s/%s", key.directory,
                   redact_name(purge->secret, key.name).string);
    purge->found(purge->context, trace, where);
}

static bool name_holds(struct secret *secret, const char *name)
{
    return strcmp(redact_name(secret, name).string, name) != 0;
}

static bool text_hides(struct job *job, const char *directory, struct text text)
{
    const struct entry_table *const table = index_table(&job->store->index, directory);
    return table && redact_cannot_reach(job->secret, table->identity.type, text);
}

static bool text_holds(struct job *job, const char *directory, struct text text)
{
    return secret_occurs(job->secret, text) || text_hides(job, directory, text);
}

/* The text without the secret. Null if it cannot be cleaned and stay valid. */
static struct entry *text_clean(struct job *job, const char *directory, struct text text)
{
    const struct entry_table *const table = index_table(&job->store->index, directory);
    CLEANUP(buffer_release) struct buffer out = {0};
    if (json_check(text, &(struct error){0}) == 0)
        redact_entry(job->secret, table ? table->identity.type : NULL, text, &out);
    const bool is_clean = out.size > 0 && !text_holds(job, directory, buffer_text(&out));
    struct entry *const entry = is_clean ? entry_new(buffer_text(&out)) : NULL;
    job->secret->failed |= is_clean && !entry;
    return entry;
}

/* A version that cannot be cleaned is dropped. */
static void version_text_purge(struct job *job, int64_t id, const char *directory, struct text text)
{
    struct state_db *const db = job->store->queue.db;
    CLEANUP(entry_drop) struct entry *entry = text_clean(job, directory, text);
    if (entry)
        versions_set_text(db, &job->packing, id, entry_text(entry), entry_digest(entry),
                          entry_view_size(entry));
    else
        versions_delete(db, id);
}

static void unmerged_version_purge(struct job *job, int64_t id, struct text text)
{
    CLEANUP(buffer_release) struct buffer out = {0};
    secret_redact_text(job->secret, text, &out);
    job->secret->failed |= out.failed;
    versions_set_text(job->store->queue.db, &job->packing, id, buffer_text(&out),
                      DIGEST_OF_UNMERGED, out.size);
}

/* If another entry has the new name, a deleted version becomes part of that one's history. */
static void version_rename(struct job *job, int64_t id, struct entry_key key, bool is_in_trash)
{
    struct store *const store = job->store;
    const struct name name = redact_name(job->secret, key.name);
    struct slot *const slot = is_in_trash ? index_slot(&store->index, key) : NULL;
    struct lock *locked = lock_take(&store->index.lock);
    struct slot *const heir = slot ? entry_table_claim(slot->table, name.string) : NULL;
    lock_release(&locked);
    job->secret->failed |= slot && !heir;
    const bool stays = heir && !heir->file.serial &&
                       !versions_find(store->queue.db, slot_key(heir), VERSION_TRASH);
    versions_rename(store->queue.db, id, name.string, stays ? VERSION_TRASH : VERSION_HISTORY);
    if (slot)
        amendment_add(job, (struct amendment){slot, NULL, stays ? heir : NULL});
}

/* A keyframe outlives its version, so it can hold a secret that no version does. */
static bool keyframe_holds(struct job *job, int64_t id, const char *directory)
{
    struct state_db *const db = job->store->queue.db;
    const int64_t keyframe = texts_keyframe(db, id);
    if (keyframe != job->keyframe) {
        CLEANUP(buffer_release) struct buffer text = {0};
        job->keyframe = keyframe;
        job->is_in_keyframe = keyframe != 0 && texts_read_keyframe(db, keyframe, &text) == 0 &&
                              text_holds(job, directory, buffer_text(&text));
        packing_release(&job->packing);
    }
    return job->is_in_keyframe;
}

static void version_purge(struct job *job, const struct version *version)
{
    static const enum trace traces[] = {[VERSION_CURRENT] = TRACE_SAVE,
                                        [VERSION_HISTORY] = TRACE_HISTORY,
                                        [VERSION_TRASH] = TRACE_TRASH};
    /* Copies, since the row is about to change. */
    const struct name directory = name_copy(version->key.directory);
    const struct name name = name_copy(version->key.name);
    const struct entry_key key = {directory.string, name.string};
    const bool is_current = version->state == VERSION_CURRENT;
    struct state_db *const db = job->store->queue.db;
    CLEANUP(buffer_release) struct buffer read = {0};
    const bool is_damaged = versions_read(db, version->id, &read) == -EIO;
    const struct text text = buffer_text(&read);
    /* What cannot be read may hold anything. */
    const bool is_in_text = is_damaged || text_holds(job, key.directory, text);
    const bool is_in_name = name_holds(job->secret, key.name);
    if (!job->purge->is_dry && keyframe_holds(job, version->id, key.directory) && !is_in_text)
        texts_replace(db, &job->packing, version->id, text);
    if ((!is_in_text && !is_in_name) || (is_current && job->purge->is_dry))
        return;
    purge_report(job->purge, traces[version->state], key);
    if (job->purge->is_dry || is_current)
        return;
    if (is_damaged)
        versions_delete(db, version->id);
    else if (is_in_text && version->digest == DIGEST_OF_UNMERGED)
        unmerged_version_purge(job, version->id, text);
    else if (is_in_text)
        version_text_purge(job, version->id, key.directory, text);
    if (is_in_name)
        version_rename(job, version->id, key, version->state == VERSION_TRASH);
}

/* Of the stamp that a refusal's name begins with. */
static int stamp_size(const char *stem)
{
    struct text rest = text_of(stem);
    if (time_parse_stamp(&rest, &(int64_t){0}) && text_take_any(&rest, "n"))
        rest.data += strspn(rest.data, "0123456789");
    return (int)(rest.data - stem);
}

static void refusal_purge(struct job *job, struct rejection rejection)
{
    struct secret *const secret = job->secret;
    const struct text reason = text_of(rejection.reason);
    const struct name name = redact_name(secret, rejection.key.name);
    const bool is_renamed = strcmp(name.string, rejection.key.name) != 0;
    const bool is_hidden = text_hides(job, rejection.key.directory, rejection.text);
    if (!is_renamed && !is_hidden && !secret_occurs(secret, rejection.text) &&
        !secret_occurs(secret, reason))
        return;
    struct name stem = name_copy(rejection.stem);
    if (is_renamed)
        (void)snprintf(stem.string, sizeof stem.string, "%.*s-purged-%lld",
                       stamp_size(rejection.stem), rejection.stem, (long long)rejection.id);
    job->purge->found(job->purge->context, TRACE_REFUSAL, stem.string);
    if (job->purge->is_dry)
        return;
    CLEANUP(buffer_release) struct buffer redacted = {0};
    secret_redact_text(secret, is_hidden ? secret->marker : rejection.text, &redacted);
    secret->failed |= redacted.failed;
    const bool keeps_reason =
        !is_renamed && !secret_occurs(secret, reason) && !secret_is_quoted(secret, reason);
    rejection.stem = stem.string;
    rejection.key.name = name.string;
    rejection.text = buffer_text(&redacted);
    rejection.reason =
        keeps_reason ? NULL : "the reason quoted text that was purged; save it again for a new one";
    rejected_update(job->store->queue.db, &rejection);
}

/* Other verbatim text has its entry's tokens, and went when the entry was replaced. */
static void slot_purge(struct job *job, struct slot *slot)
{
    const struct file *const file = &slot->file;
    if (file->serial && !file->entry && name_holds(job->secret, slot->name))
        purge_report(job->purge, TRACE_NAME, slot_key(slot));
    if (!file->is_unmerged || !secret_occurs(job->secret, blob_text(file->verbatim)))
        return;
    purge_report(job->purge, TRACE_UNMERGED, slot_key(slot));
    if (job->purge->is_dry)
        return;
    CLEANUP(buffer_release) struct buffer redacted = {0};
    secret_redact_text(job->secret, blob_text(file->verbatim), &redacted);
    struct blob *const verbatim = redacted.failed ? NULL : blob_new(buffer_text(&redacted));
    job->secret->failed |= !verbatim;
    file_meta_set_verbatim(job->store->queue.db, slot_key(slot), blob_text(verbatim));
    amendment_add(job, (struct amendment){slot, verbatim, NULL});
}

/* Without its base, a later change to an entry is a conflict, and loses nothing. */
static void bases_purge(struct job *job)
{
    struct state_db *const db = job->store->queue.db;
    CLEANUP(rows_close) struct rows rows = bases_select(db);
    for (struct owner_base base; bases_next(&rows, &base);) {
        /* Copies, since the row is about to go. */
        const struct name directory = name_copy(base.key.directory);
        const struct name name = name_copy(base.key.name);
        if (name_holds(job->secret, name.string))
            bases_forget(db, (struct entry_key){directory.string, name.string});
    }
    bases_drop_texts(db, true);
}

/* It is reported only if it is neither the entry nor one of its versions, which are so anyway. */
static void imported_purge(struct job *job, const struct imported *row)
{
    struct state_db *const db = job->store->queue.db;
    const bool is_in_text = text_holds(job, row->key.directory, row->text);
    const struct slot *const slot = is_in_text ? index_slot(&job->store->index, row->key) : NULL;
    if (slot && row->digest != entry_digest(slot->file.entry) &&
        !versions_include(db, row->key, row->digest))
        purge_report(job->purge, TRACE_HISTORY, row->key);
    if (job->purge->is_dry)
        return;
    if (name_holds(job->secret, row->key.name)) {
        imported_delete(db, row->id);
    } else if (is_in_text) {
        CLEANUP(entry_drop) struct entry *entry = text_clean(job, row->key.directory, row->text);
        imported_set_text(db, row->id, entry_text(entry), entry_digest(entry));
    }
}

static int job_record(struct job *job, struct error *error)
{
    struct state_db *const db = job->store->queue.db;
    state_db_begin(db, job->purge->is_dry ? STATE_DB_READ : STATE_DB_DURABLE);
    struct rows rows = imported_select_all(db);
    for (struct imported row; imported_next(&rows, &row);)
        imported_purge(job, &row);
    rows_close(&rows);
    if (!job->purge->is_dry)
        versions_begin_purge(db);
    rows = versions_select_all(db);
    for (struct version version; versions_next(&rows, &version);)
        version_purge(job, &version);
    rows_close(&rows);
    rows = rejected_select_texts(db, 0);
    for (struct rejection rejection; rejected_next(&rows, &rejection);)
        refusal_purge(job, rejection);
    rows_close(&rows);
    for (struct slot_cursor at = {.index = &job->store->index}; index_next_slot(&at);)
        slot_purge(job, at.slot);
    if (!job->purge->is_dry) {
        bases_purge(job);
        recorder_erase(job->store, job->secret);
        secrets_note(job->store, job->secret);
    }
    if (job->secret->failed)
        state_db_fail_no_memory(db);
    return state_db_end(db, error);
}

static void amendment_apply(struct store *store, struct amendment *amendment)
{
    struct slot *const slot = amendment->slot;
    if (amendment->verbatim) {
        blob_drop(&slot->file.verbatim);
        slot->file.verbatim = blob_ref(amendment->verbatim);
        slot->file.serial = ++store->index.serial;
        return;
    }
    slot_leave_trash(store, slot);
    if (amendment->heir) {
        slot_set_trashed(amendment->heir, true);
        entry_table_swap(slot, amendment->heir);
    }
}

static void job_apply(const struct job *job)
{
    struct store *const store = job->store;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
    for (size_t i = 0; i < job->count; i++)
        amendment_apply(store, &job->amendments[i]);
    /* A vacant slot that remembers a commit is kept, and its name with it. */
    for (struct slot_cursor at = {.index = &store->index}; index_next_slot(&at);)
        if (!at.slot->file.serial && name_holds(job->secret, at.slot->name))
            slot_forget(at.slot, TIME_NEVER);
    store->index.was_purged = true;
    /* The views cache by this. */
    store->index.serial++;
}

static void job_announce(const struct job *job)
{
    const struct store_listener *const listener = &job->store->listener;
    for (size_t i = 0; listener->changed && i < job->count; i++) {
        if (!job->amendments[i].verbatim)
            continue;
        const struct entry_key key = slot_key(job->amendments[i].slot);
        listener->changed(listener->context, key);
        listener->changed(listener->context, (struct entry_key){key.directory, NULL});
    }
}

int purge_state(struct store *store, const struct purge_job *purge, struct error *error)
{
    CLEANUP(job_release) struct job job = {.store = store, .purge = purge, .secret = purge->secret};
    CLEANUP(lock_release) struct lock *committing = lock_take(&store->commits.lock);
    struct lock *queue_locked = lock_take(&store->queue.lock);
    const int result = job_record(&job, error);
    const bool applies = result == 0 && !purge->is_dry;
    if (applies)
        job_apply(&job);
    lock_release(&queue_locked);
    if (!applies)
        return result;
    job_announce(&job);
    commit_tidy(store);
    /* Even if no row held the secret, one that was deleted may have. */
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    return state_db_compact(store->queue.db, error);
}
