/* Like a merge, this writes the ledger first, and then changes memory by steps that cannot fail. */
#include "model/redact.h"
#include "store/internal.h"
#include "store/purge.h"
#include "store/versions.h"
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
    const struct purge_job *scrub;
    struct secret *secret;
    struct amendment *amendments;
    size_t count;
    size_t capacity;
};

static void job_release(struct job *job)
{
    for (size_t i = 0; i < job->count; i++)
        blob_drop(&job->amendments[i].verbatim);
    free(job->amendments);
}

static void amendment_add(struct job *job, struct amendment amendment)
{
    if (ARRAY_RESERVE(job->amendments, job->capacity, job->count + 1)) {
        job->amendments[job->count++] = amendment;
        return;
    }
    blob_drop(&amendment.verbatim);
    job->secret->failed = true;
}

void purge_report(const struct purge_job *scrub, enum trace trace, struct entry_key key)
{
    char where[2 * sizeof(struct name)];
    (void)snprintf(where, sizeof where, "%s/%s", key.directory,
                   redact_name(scrub->secret, key.name).string);
    scrub->found(scrub->context, trace, where);
}

static bool name_holds(struct secret *secret, const char *name)
{
    return strcmp(redact_name(secret, name).string, name) != 0;
}

static void version_text_replace(struct state_db *ledger, int64_t id, struct text text,
                                 uint64_t digest, size_t shown_size)
{
    state_db_run(
        ledger, "UPDATE versions SET digest = ?, view_size = ? WHERE id = ?",
        PARAMETERS(parameter_hash(digest), parameter_hash(shown_size), parameter_number(id)));
    state_db_run(ledger, "UPDATE texts SET text = ? WHERE version = ?",
                 PARAMETERS(parameter_bytes(text), parameter_number(id)));
}

/* A version's text must stay valid. One that cannot be cleaned so is dropped. */
static void version_text_scrub(struct job *job, int64_t id, const char *directory, struct text text)
{
    struct state_db *const ledger = job->store->ledger;
    const struct entry_table *const table = map_get(&job->store->tables, text_of(directory));
    CLEANUP(buffer_release) struct buffer out = {0};
    if (json_check(text, &(struct error){0}) == 0)
        redact_entry(job->secret, table ? table->identity.type : NULL, text, &out);
    const bool is_clean = out.size > 0 && !secret_occurs(job->secret, buffer_text(&out));
    CLEANUP(entry_drop) struct entry *entry = is_clean ? entry_new(buffer_text(&out)) : NULL;
    job->secret->failed |= is_clean && !entry;
    if (!entry) {
        state_db_run(ledger, "DELETE FROM versions WHERE id = ?", PARAMETERS(parameter_number(id)));
        return;
    }
    version_text_replace(ledger, id, entry_text(entry), entry_digest(entry),
                         entry_view_size(entry));
}

static void held_version_scrub(struct job *job, int64_t id, struct text text)
{
    CLEANUP(buffer_release) struct buffer out = {0};
    secret_redact_text(job->secret, text, &out);
    job->secret->failed |= out.failed;
    version_text_replace(job->store->ledger, id, buffer_text(&out), DIGEST_OF_UNMERGED, out.size);
}

/* If another entry has the new name, a deleted version becomes part of that one's history. */
static void version_rename(struct job *job, int64_t id, struct entry_key key, bool is_in_trash)
{
    struct store *const store = job->store;
    const struct name name = redact_name(job->secret, key.name);
    struct slot *const slot = is_in_trash ? store_slot(store, key) : NULL;
    pthread_mutex_lock(&store->read_lock);
    struct slot *const heir = slot ? entry_table_claim(slot->table, name.string) : NULL;
    pthread_mutex_unlock(&store->read_lock);
    job->secret->failed |= slot && !heir;
    const bool stays =
        heir && !heir->file.serial &&
        !state_db_number(
            store->ledger,
            "SELECT 1 FROM versions WHERE collection = ? AND name = ? AND state = 'trash'",
            PARAMETERS(KEY_PARAMETERS(slot_key(heir))));
    state_db_run(store->ledger,
                 "UPDATE versions SET name = ?1, state = ?2, ordinal = (SELECT"
                 " coalesce(max(ordinal), 0) + 1 FROM versions AS other WHERE other.name = ?1"
                 " AND other.collection = versions.collection"
                 " AND other.time / 1000000000 = versions.time / 1000000000) WHERE id = ?3",
                 PARAMETERS(parameter_string(name.string),
                            parameter_string(stays ? "trash" : "history"), parameter_number(id)));
    if (slot)
        amendment_add(job, (struct amendment){slot, NULL, stays ? heir : NULL});
}

static void version_scrub(struct job *job, const struct rows *row)
{
    /* Copies, since the row is about to change. */
    const int64_t id = rows_number(row, 0);
    const struct name directory = name_copy(rows_string(row, 1));
    const struct name name = name_copy(rows_string(row, 2));
    const struct entry_key key = {directory.string, name.string};
    const bool is_current = rows_number(row, 3), is_in_trash = rows_number(row, 4);
    const bool is_in_text = secret_occurs(job->secret, rows_bytes(row, 5));
    const bool is_in_name = name_holds(job->secret, key.name);
    if ((!is_in_text && !is_in_name) || (is_current && job->scrub->is_dry))
        return;
    purge_report(job->scrub,
                 is_current    ? TRACE_SAVE
                 : is_in_trash ? TRACE_TRASH
                               : TRACE_HISTORY,
                 key);
    if (job->scrub->is_dry || is_current)
        return;
    if (is_in_text && rows_hash(row, 6) == DIGEST_OF_UNMERGED)
        held_version_scrub(job, id, rows_bytes(row, 5));
    else if (is_in_text)
        version_text_scrub(job, id, key.directory, rows_bytes(row, 5));
    if (is_in_name)
        version_rename(job, id, key, is_in_trash);
}

static void versions_scrub(struct job *job)
{
    CLEANUP(rows_close)
    struct rows rows = state_db_query(
        job->store->ledger,
        "SELECT id, collection, name, state = 'current', state = 'trash', text, digest"
        " FROM versions CROSS JOIN texts ON version = id ORDER BY id",
        NULL);
    while (rows_next(&rows))
        version_scrub(job, &rows);
}

static void refusal_scrub(struct job *job, const struct rows *row)
{
    struct secret *const secret = job->secret;
    const int64_t id = rows_number(row, 0);
    const struct text reason = text_of(rows_string(row, 3)), text = rows_bytes(row, 4);
    const struct name name = redact_name(secret, rows_string(row, 2));
    const bool is_renamed = strcmp(name.string, rows_string(row, 2)) != 0;
    if (!is_renamed && !secret_occurs(secret, text) && !secret_occurs(secret, reason))
        return;
    struct name stem = name_copy(rows_string(row, 1));
    if (is_renamed)
        (void)snprintf(stem.string, sizeof stem.string, "%s-purged-%lld",
                       time_stamp(rows_number(row, 5), 1).string, (long long)id);
    job->scrub->found(job->scrub->context, TRACE_REFUSAL, stem.string);
    if (job->scrub->is_dry)
        return;
    CLEANUP(buffer_release) struct buffer redacted = {0};
    secret_redact_text(secret, text, &redacted);
    secret->failed |= redacted.failed;
    const bool keeps_reason =
        !is_renamed && !secret_occurs(secret, reason) && !secret_is_quoted(secret, reason);
    state_db_run(job->store->ledger,
                 "UPDATE rejected SET stem = ?, name = ?, reason = coalesce(?, reason), text = ?"
                 " WHERE id = ?",
                 PARAMETERS(parameter_string(stem.string), parameter_string(name.string),
                            parameter_string(keeps_reason ? NULL
                                                          : "the reason quoted text that was "
                                                            "purged; save it again for a new one"),
                            parameter_bytes(buffer_text(&redacted)), parameter_number(id)));
}

static void refusals_scrub(struct job *job)
{
    CLEANUP(rows_close)
    struct rows rows =
        state_db_query(job->store->ledger,
                       "SELECT id, stem, name, reason, text, time FROM rejected ORDER BY id", NULL);
    while (rows_next(&rows))
        refusal_scrub(job, &rows);
}

/* Exact text that is not held has its entry's tokens, and went when the entry was replaced. */
static void slot_scrub(struct job *job, struct slot *slot)
{
    const struct file *const file = &slot->file;
    if (file->serial && !file->entry && name_holds(job->secret, slot->name))
        purge_report(job->scrub, TRACE_NAME, slot_key(slot));
    if (!file->is_unmerged || !secret_occurs(job->secret, blob_text(file->verbatim)))
        return;
    purge_report(job->scrub, TRACE_UNMERGED, slot_key(slot));
    if (job->scrub->is_dry)
        return;
    CLEANUP(buffer_release) struct buffer redacted = {0};
    secret_redact_text(job->secret, blob_text(file->verbatim), &redacted);
    struct blob *const verbatim = redacted.failed ? NULL : blob_new(buffer_text(&redacted));
    job->secret->failed |= !verbatim;
    state_db_run(job->store->ledger, "UPDATE files SET exact = ? WHERE collection = ? AND name = ?",
                 PARAMETERS(parameter_bytes(blob_text(verbatim)), KEY_PARAMETERS(slot_key(slot))));
    amendment_add(job, (struct amendment){slot, verbatim, NULL});
}

static int job_record(struct job *job, struct error *error)
{
    struct store *const store = job->store;
    state_db_begin(store->ledger, job->scrub->is_dry ? STATE_DB_READ : STATE_DB_DURABLE);
    versions_scrub(job);
    refusals_scrub(job);
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i])
                slot_scrub(job, table->slots[i]);
    if (job->secret->failed && error_no_memory(error) < 0)
        state_db_fail(store->ledger, error);
    return state_db_end(store->ledger, error);
}

static void amendment_apply(struct store *store, struct amendment *amendment)
{
    struct slot *const slot = amendment->slot;
    if (amendment->verbatim) {
        blob_drop(&slot->file.verbatim);
        slot->file.verbatim = blob_ref(amendment->verbatim);
        slot->file.serial = ++store->serial;
        return;
    }
    slot->is_trashed = false;
    if (amendment->heir) {
        amendment->heir->is_trashed = true;
        entry_table_swap(slot, amendment->heir);
    }
}

static void job_apply(const struct job *job)
{
    struct store *const store = job->store;
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->read_lock);
    for (size_t i = 0; i < job->count; i++)
        amendment_apply(store, &job->amendments[i]);
    /* A vacant slot that remembers a commit is kept, and its name with it. */
    size_t cursor = 0;
    for (const struct entry_table *table; (table = map_next(&store->tables, &cursor));)
        for (size_t i = 0; i < table->count; i++)
            if (table->slots[i] && !table->slots[i]->file.serial &&
                name_holds(job->secret, table->slots[i]->name))
                slot_forget(table->slots[i], TIME_NEVER);
    /* The views cache by this. */
    store->serial++;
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

int purge_state(struct store *store, const struct purge_job *scrub, struct error *error)
{
    CLEANUP(job_release) struct job job = {.store = store, .scrub = scrub, .secret = scrub->secret};
    CLEANUP(unlock) pthread_mutex_t *committing = lock(&store->commit_lock);
    pthread_mutex_lock(&store->write_lock);
    const int result = job_record(&job, error);
    const bool applies = result == 0 && !scrub->is_dry;
    if (applies)
        job_apply(&job);
    pthread_mutex_unlock(&store->write_lock);
    if (!applies)
        return result;
    job_announce(&job);
    store_tidy(store);
    /* Even if no row held the secret, one that was deleted may have. */
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    return state_db_compact(store->ledger, error);
}
