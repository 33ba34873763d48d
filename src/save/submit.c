#include "save/submit.h"

#include "base/lock/slow.h"
#include "model/keyed.h"
#include "save/validate.h"
#include "store/mutation.h"
#include "store/rejected.h"
#include "store/versions.h"
#include "json/value.h"

#include <stdlib.h>

void save_announce(const struct save_manager *saves, const struct caller *caller,
                   const struct codec *codec, const struct save *save)
{
    if (!saves->listener.saved)
        return;
    const struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    const bool is_moved = save->from.name && strcmp(save->from.directory, save->key.directory) == 0;
    struct saved saved = {save->key, is_moved ? save->from.name : NULL, codec, caller->process,
                          client && client->process.is_shell};
    saves->listener.saved(saves->listener.context, &saved);
    saved.key = save->from;
    if (save->from.name && !is_moved)
        saves->listener.saved(saves->listener.context, &saved);
}

void save_reject(struct save_manager *saves, const struct codec *codec, struct entry_key key,
                 struct text text, const struct error *reason)
{
    CLEANUP(buffer_release) struct buffer path = {0};
    struct error located = *reason;
    if (codec->locate) {
        codec->locate(saves->store, key, &path);
        error_in_file(&located, buffer_string(&path));
    }
    store_reject(saves->store, key, text, &located);
}

struct actor *save_actor(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, struct entry_key from)
{
    const struct client *const client = last_seen_client(&saves->last_seen, caller->process);
    const struct process unknown = {.id = caller->process};
    CLEANUP(file_release) struct file replaced = {0};
    const bool replaces = from.name && store_find(saves->store, key, &replaced);
    return bursts_join(&saves->bursts, client ? &client->process : &unknown, key, from, replaces);
}

int save_journal(struct save_manager *saves, struct caller *caller, const struct codec *codec,
                 const struct save *save, const struct edge_saves *edges, struct error *error)
{
    const size_t count = 1 + (edges ? edges->count : 0);
    CLEANUP(pointer_free) struct save *all = calloc(count, sizeof *all);
    if (!all)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        all[i] = i + 1 < count ? edge_saves_get(edges, i) : *save;
    all->actor = save_actor(saves, caller, save->key, save->from);
    uint64_t sequence = 0;
    const int result = store_save_all(saves->store, all, count, &sequence, error);
    if (sequence > caller->sequence)
        caller->sequence = sequence;
    for (size_t i = 0; i < count && result == 0; i++)
        save_announce(saves, caller, i + 1 < count ? NULL : codec, &all[i]);
    return result;
}

/* A copy of the file that `process` removed lately, but for what a purge has taken out since. */
static bool unlinked_find(struct save_manager *saves, struct entry_key key, pid_t process,
                          struct file *file)
{
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, process);
    if (!removed)
        return false;
    if (store_may_have_purged(saves->store, key, removed->is_unmerged ? NULL : removed->entry))
        *file = (struct file){.entry = store_load_trashed(saves->store, key),
                              .attributes = removed->attributes};
    else
        *file = file_copy(removed);
    return file->entry || file->is_unmerged;
}

/* The entry that `process` removed lately, if it is still in the trash. Drop the reference. */
static struct entry *unlinked_entry(struct save_manager *saves, struct entry_key key, pid_t process)
{
    CLEANUP(file_release) struct file file = {0};
    return unlinked_find(saves, key, process, &file) && store_is_trashed(saves->store, key)
               ? entry_ref(file.entry)
               : NULL;
}

int save_plan_edges(struct save_manager *saves, const struct save *save, const struct entry *old,
                    struct edge_counts *counts, struct edge_saves *edges, struct error *error)
{
    struct identity identity;
    if (!store_describe(saves->store, save->key.directory, &identity, NULL))
        return 0;
    const struct text id = identity_id(&identity, save->value, NULL);
    /* Of two nodes with one id, the one with the natural name has the edges. */
    const bool has_old = old && identity.type->graph && !entry_is_aliased(old);
    const struct text old_id = has_old ? identity_id(&identity, entry_text(old), NULL) : id;
    const struct node_change change = {graph_of_nodes(identity.type), old_id, id, counts,
                                       &saves->sessions};
    return change.graph && json_type(old_id) == JSON_STRING && json_type(id) == JSON_STRING
               ? edge_saves_plan(saves->store, &change, edges, error)
               : 0;
}

bool save_find_previous(struct save_manager *saves, const struct caller *caller,
                        struct entry_key key, struct file *file)
{
    if (store_find(saves->store, key, file) && file->entry)
        return true;
    file_release(file);
    if (store_is_trashed(saves->store, key) && unlinked_find(saves, key, caller->process, file) &&
        file->entry)
        return true;
    file_release(file);
    return false;
}

/* Drop the reference. */
static struct entry *previous_find(struct save_manager *saves, const struct caller *caller,
                                   struct entry_key key)
{
    CLEANUP(file_release) struct file file = {0};
    return save_find_previous(saves, caller, key, &file) ? entry_ref(file.entry) : NULL;
}

static int previous_pin(struct entry **previous, struct error *error)
{
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(!entry_is_loaded(*previous));
    return entry_pin(previous, error);
}

/* A hash of the candidate, and of everything that its validation depends on. Never 0. */
static uint64_t candidate_hash(struct save_manager *saves, const struct candidate *candidate)
{
    const uint64_t parts[] = {text_hash(candidate->text),
                              text_hash(text_of(candidate->key.directory)),
                              text_hash(text_of(candidate->key.name)),
                              entry_digest(candidate->previous),
                              entry_digest(candidate->renamed),
                              candidate->keeps_label,
                              store_generation(saves->store)};
    return text_hash(MAP_KEY(parts)) | 1;
}

/* Sets the entry and the file's text in `save`. Those point into `candidate` or `completed`. */
static int save_prepare(struct save_manager *saves, const struct candidate *candidate,
                        bool is_dry_run, struct buffer *completed, struct save *save,
                        struct error *error)
{
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(candidate->text.size > SLOW_TEXT_SIZE);
    const uint64_t hash = candidate_hash(saves, candidate);
    const bool is_validated = hash == saves->validated_hash;
    if (!is_validated && candidate_validate(saves->store, candidate, completed, error) < 0)
        return error->code;
    save->verbatim = is_validated ? candidate->text : buffer_text(completed);
    save->value = json_root(save->verbatim);
    saves->validated_hash = is_dry_run && text_equal(save->verbatim, candidate->text) ? hash : 0;
    return 0;
}

/*
 * Gives a saved entry the name that its content asks for, if that is free. Should this fail, or a
 * crash come first, the entry is as safe under the name that it has.
 */
static void name_follow_content(struct save_manager *saves, struct caller *caller,
                                struct entry_key key, const struct entry *replaced)
{
    struct identity identity;
    CLEANUP(file_release) struct file file = {0};
    CLEANUP(file_release) struct file holder = {0};
    if (!store_describe(saves->store, key.directory, &identity, NULL) ||
        !(identity.type->label || strchr(key.name, '%')) || !store_find(saves->store, key, &file) ||
        !file.entry || entry_pin(&file.entry, &(struct error){0}) < 0)
        return;
    const struct name natural = entry_natural_name(file.entry, &identity);
    const struct entry_key target = {key.directory, natural.string};
    /* An id's name stays, unless it escapes what needs no escape, as "a%20b.json" does. */
    const bool is_misnamed = name_fits(key.name, natural.string)
                                 ? strchr(key.name, '%') && !strchr(natural.string, '%')
                                 : identity.type->label != NULL;
    const struct save save = {.key = target,
                              .value = entry_text(file.entry),
                              .verbatim = blob_text(file.verbatim),
                              .attributes = file.attributes,
                              .from = key,
                              .from_serial = file.serial};
    if (!is_misnamed || store_find(saves->store, target, &holder) ||
        save_journal(saves, caller, &CODEC_JSON, &save, NULL, &(struct error){0}) < 0)
        return;
    const bool was_natural =
        replaced && name_fits(key.name, entry_natural_name(replaced, &identity).string);
    former_names_add(&saves->former_names, key, natural.string, was_natural);
    saves->listener.name_changed(saves->listener.context, key);
    saves->listener.name_changed(saves->listener.context, target);
}

/* What save_at returns, having saved nothing, if it finds that `key` was not meant. */
#define SAVE_IS_OF_NEW_ENTRY 1

/* `key` is where the store has the entry. With `needs_base`, only an edit of it is saved. */
static int save_at(struct save_manager *saves, struct caller *caller,
                   const struct submission *submission, struct entry_key key, bool needs_base,
                   struct error *error)
{
    const struct codec *const codec = submission->codec;
    const struct text text = submission->text;
    struct save save = {.key = key,
                        .attributes = *submission->attributes,
                        .from = submission->from,
                        .from_serial = submission->from_serial};
    CLEANUP(entry_drop) struct entry *previous = previous_find(saves, caller, save.key);
    if (previous_pin(&previous, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer applied = {0}, completed = {0};
    CLEANUP(save_base_release) struct save_base base = {0};
    struct prefix_check check =
        submission->check ? *submission->check : codec->begin_check(saves->store, save.key);
    const enum prefix_status status = codec->check_prefix(&check, text, error);
    if (status == PREFIX_INVALID)
        return error->code;
    /* Renaming an unmerged entry is refused. An empty new file is saved with no entry. */
    if (status == PREFIX_UNMERGED && !(submission->renamed && save.from.name)) {
        save.verbatim = text;
        /* Any process may have removed it: git mergetool removes with mv, and writes with cp. */
        if (!previous)
            previous = unlinked_entry(saves, key, ANY_PROCESS);
        save.value = entry_text(previous);
        save.is_unmerged = true;
    } else if (text.size > 0 || previous) {
        struct candidate candidate = {save.key,         text,
                                      previous,         submission->renamed,
                                      &saves->sessions, submission->keeps_label};
        if (codec->apply(&check, entry_text(previous), text, &applied, &candidate.text, error) < 0)
            return error->code;
        if (!submission->is_dry_run)
            base = save_base_find(saves, caller, submission->key, json_root(candidate.text),
                                  previous, submission->draft_base);
        if (needs_base && !base.entry)
            return SAVE_IS_OF_NEW_ENTRY;
        save.is_base_secret = base.entry && !entry_equal(base.entry, previous) &&
                              store_may_have_purged(saves->store, key, base.entry);
        /* Completion goes by what the writer changed, not by what others did meanwhile. */
        if (base.entry && previous && store_merges(saves->store) && !save.is_base_secret)
            candidate.previous = base.entry;
        save.base = entry_text(base.entry);
        if (save_prepare(saves, &candidate, submission->is_dry_run, &completed, &save, error) < 0)
            return error->code;
    }
    if (submission->is_dry_run)
        return 0;
    CLEANUP(edge_saves_release) struct edge_saves edges = {0};
    const bool is_rename = save.from.name && strcmp(save.from.directory, save.key.directory) == 0;
    if (is_rename && save_plan_edges(saves, &save, submission->renamed, NULL, &edges, error) < 0)
        return error->code;
    const int result = save_journal(saves, caller, submission->origin ? submission->origin : codec,
                                    &save, &edges, error);
    if (result == 0 && save.value.data && !previous && !save.from.name)
        session_cache_note_addition(&saves->sessions, saves->store, save.key.directory, save.value);
    if (result < 0)
        return result;
    save_base_end(saves, caller, submission->key, &base, save.is_unmerged ? TEXT_NONE : save.value,
                  previous, submission->draft_base);
    if (strcmp(key.name, submission->key.name) != 0)
        saves->listener.name_changed(saves->listener.context, key);
    if (!save.is_unmerged)
        name_follow_content(saves, caller, key, previous);
    return 0;
}

/*
 * A former name leads to its entry. But if it also spells another entry, then a rename, or a
 * program that has not read the file, means to make that one.
 */
int save_submit(struct save_manager *saves, struct caller *caller,
                const struct submission *submission, struct error *error)
{
    if (submission->codec->patch)
        return submission->codec->patch(saves, caller, submission, error);
    const struct entry_key given = submission->key;
    const struct former_name *const former =
        former_names_find(&saves->former_names, saves->store, given);
    const bool is_rename = submission->from.name && !submission->keeps_label;
    int result = SAVE_IS_OF_NEW_ENTRY;
    if (former && !is_rename) {
        const struct name present = former->present;
        result =
            save_at(saves, caller, submission, (struct entry_key){given.directory, present.string},
                    former->was_natural && !submission->is_dry_run, error);
    }
    return result == SAVE_IS_OF_NEW_ENTRY ? save_at(saves, caller, submission, given, false, error)
                                          : result;
}

bool save_restore_unlinked(struct save_manager *saves, struct caller *caller, struct entry_key key)
{
    save_base_refuse(saves, caller, key);
    key = former_names_follow(&saves->former_names, saves->store, key);
    CLEANUP(file_release) struct file removed = {0};
    CLEANUP(file_release) struct file present = {0};
    /* An unmerged file that never had a valid version is not in the trash. */
    if (!unlinked_find(saves, key, caller->process, &removed) ||
        (removed.entry ? !store_is_trashed(saves->store, key)
                       : store_find(saves->store, key, &present)))
        return false;
    const struct save save = {.key = key,
                              .value = entry_text(removed.entry),
                              .verbatim = blob_text(removed.verbatim),
                              .is_unmerged = removed.is_unmerged,
                              .attributes = removed.attributes};
    /* If this fails too, the entry is still in the trash. */
    if (save_journal(saves, caller, &CODEC_JSON, &save, NULL, &(struct error){0}) < 0)
        return false;
    saves->listener.name_changed(saves->listener.context, key);
    return true;
}
