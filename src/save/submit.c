#include "save/submit.h"

#include "save/validate.h"
#include "store/mutation.h"
#include "json/value.h"

static int save_journal(struct save_manager *saves, struct caller *caller, const struct save *save,
                        struct error *error)
{
    uint64_t sequence = 0;
    const int result = store_save(saves->store, save, &sequence, error);
    if (sequence > caller->sequence)
        caller->sequence = sequence;
    return result;
}

/* The entry that a save replaces. The same process may have removed it just before. */
static struct entry *previous_find(struct save_manager *saves, const struct caller *caller,
                                   struct entry_key key)
{
    CLEANUP(file_release) struct file file = {0};
    if (store_find(saves->store, key, &file) && file.entry)
        return entry_ref(file.entry);
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, caller->process);
    return removed && store_is_trashed(saves->store, key) ? entry_ref(removed->entry) : NULL;
}

/*
 * The version that the store keeps while the file has conflict markers. Any process may have
 * removed it, because git mergetool removes with mv and then writes with cp.
 */
static struct text last_valid(struct save_manager *saves, struct entry_key key,
                              const struct entry *previous)
{
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, ANY_PROCESS);
    const bool is_removed = !previous && removed && store_is_trashed(saves->store, key);
    return entry_text(is_removed ? removed->entry : previous);
}

/* A hash of the candidate, and of everything that its validation depends on. Never 0. */
static uint64_t candidate_hash(struct save_manager *saves, const struct candidate *candidate)
{
    const uint64_t parts[] = {text_hash(candidate->text),
                              text_hash(text_of(candidate->key.directory)),
                              text_hash(text_of(candidate->key.name)),
                              entry_digest(candidate->previous),
                              entry_digest(candidate->renamed),
                              store_generation(saves->store)};
    return text_hash(MAP_KEY(parts)) | 1;
}

/* Sets the entry and the file's text in `save`. Those point into `candidate` or `completed`. */
static int save_prepare(struct save_manager *saves, const struct candidate *candidate,
                        bool is_dry_run, struct buffer *completed, struct save *save,
                        struct error *error)
{
    const uint64_t hash = candidate_hash(saves, candidate);
    const bool is_validated = hash == saves->validated_hash;
    if (!is_validated && candidate_validate(saves->store, candidate, completed, error) < 0)
        return error->code;
    save->verbatim = is_validated ? candidate->text : buffer_text(completed);
    save->value = json_root(save->verbatim);
    saves->validated_hash = is_dry_run && text_equal(save->verbatim, candidate->text) ? hash : 0;
    return 0;
}

int save_submit(struct save_manager *saves, struct caller *caller,
                const struct submission *submission, struct error *error)
{
    const struct codec *const codec = submission->codec;
    const struct text text = submission->text;
    struct save save = {.key = submission->key,
                        .attributes = *submission->attributes,
                        .from = submission->from,
                        .from_serial = submission->from_serial};
    CLEANUP(entry_drop) struct entry *previous = previous_find(saves, caller, save.key);
    if (entry_pin(&previous, error) < 0)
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
        save.value = last_valid(saves, save.key, previous);
        save.is_unmerged = true;
    } else if (text.size > 0 || previous) {
        struct candidate candidate = {save.key, text, previous, submission->renamed,
                                      &saves->sessions};
        if (codec->apply(&check, entry_text(previous), text, &applied, &candidate.text, error) < 0)
            return error->code;
        if (!submission->is_dry_run)
            base = save_base_find(saves, caller, save.key, json_root(candidate.text), previous,
                                  submission->draft_base);
        /* Completion goes by what the writer changed, not by what others did meanwhile. */
        if (base.entry && previous)
            candidate.previous = base.entry;
        save.base = entry_text(base.entry);
        if (save_prepare(saves, &candidate, submission->is_dry_run, &completed, &save, error) < 0)
            return error->code;
    }
    if (submission->is_dry_run)
        return 0;
    const int result = save_journal(saves, caller, &save, error);
    if (result == 0 && save.value.data && !previous && !save.from.name)
        session_cache_note_addition(&saves->sessions, saves->store, save.key.directory, save.value);
    if (result == 0)
        save_base_end(saves, caller, save.key, &base, save.is_unmerged ? TEXT_NONE : save.value,
                      previous, submission->draft_base);
    return result;
}

bool save_restore_unlinked(struct save_manager *saves, struct caller *caller, struct entry_key key)
{
    save_base_refuse(saves, caller, key);
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, caller->process);
    CLEANUP(file_release) struct file present = {0};
    /* An unmerged file that never had a valid version is not in the trash. */
    if (!removed || (removed->entry ? !store_is_trashed(saves->store, key)
                                    : store_find(saves->store, key, &present)))
        return false;
    const struct save save = {.key = key,
                              .value = entry_text(removed->entry),
                              .verbatim = blob_text(removed->verbatim),
                              .is_unmerged = removed->is_unmerged,
                              .attributes = removed->attributes};
    /* If this fails too, the entry is still in the trash. */
    if (save_journal(saves, caller, &save, &(struct error){0}) < 0)
        return false;
    saves->listener.name_changed(saves->listener.context, key);
    return true;
}
