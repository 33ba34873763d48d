#include "save/submit.h"

#include "save/validate.h"
#include "store/mutation.h"
#include "json/value.h"

struct follower save_manager_follower(const struct save_manager *saves, struct entry_key key)
{
    unsigned margin = 0;
    store_describe(saves->store, key.directory, NULL, &margin);
    return syntax_follower(margin);
}

static int save_run(struct save_manager *saves, struct caller *caller, const struct save *save,
                    struct error *error)
{
    uint64_t sequence = 0;
    const int result = store_save(saves->store, save, &sequence, error);
    if (sequence > caller->sequence)
        caller->sequence = sequence;
    return result;
}

/* The entry there, or the one that this process has just removed to make way. */
static struct entry *previous_find(struct save_manager *saves, const struct caller *caller,
                                   struct entry_key key)
{
    CLEANUP(file_release) struct file file = {0};
    if (store_find(saves->store, key, &file) && file.entry)
        return entry_ref(file.entry);
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, caller->process);
    return removed && store_is_trashed(saves->store, key) ? entry_ref(removed->entry) : NULL;
}

/* What the store keeps behind held text. git mergetool removes with mv, and writes with cp. */
static struct text last_valid(struct save_manager *saves, struct entry_key key,
                              const struct entry *previous)
{
    const struct file *const removed = recent_unlinks_find_any(&saves->unlinks, key);
    const bool is_removed = !previous && removed && store_is_trashed(saves->store, key);
    return entry_text(is_removed ? removed->entry : previous);
}

/* Stands for a proposal and for all that its completion draws on. Never 0. */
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

int save_submit(struct save_manager *saves, struct caller *caller,
                const struct submission *submission, struct error *error)
{
    const struct text text = submission->text;
    CLEANUP(entry_drop) struct entry *previous = previous_find(saves, caller, submission->key);
    CLEANUP(buffer_release) struct buffer completed = {0};
    struct save save = {.key = submission->key,
                        .attributes = *submission->attributes,
                        .from = submission->from,
                        .from_serial = submission->from_serial};
    struct follower follower = submission->follower ? *submission->follower
                                                    : save_manager_follower(saves, submission->key);
    const enum syntax syntax = syntax_follow(&follower, text);
    if (syntax == SYNTAX_WHOLE) {
        const struct candidate candidate = {submission->key, text, previous, submission->renamed,
                                            &saves->sessions};
        const uint64_t key = candidate_hash(saves, &candidate);
        if (key != saves->validated_hash &&
            candidate_validate(saves->store, &candidate, &completed, error) < 0)
            return error->code;
        save.verbatim = key == saves->validated_hash ? text : buffer_text(&completed);
        saves->validated_hash = submission->is_dry_run && text_equal(save.verbatim, text) ? key : 0;
        save.value = json_root(save.verbatim);
    } else if (syntax == SYNTAX_CONFLICT && !(submission->renamed && submission->from.name)) {
        save.verbatim = text;
        save.value = last_valid(saves, submission->key, previous);
        save.is_unmerged = true;
    } else if (text.size > 0 || previous) {
        return syntax_explain(&follower, text, error);
    }
    if (submission->is_dry_run)
        return 0;
    const int result = save_run(saves, caller, &save, error);
    if (result == 0 && save.value.data && !previous && !save.from.name)
        session_cache_note_addition(&saves->sessions, saves->store, save.key.directory, save.value);
    return result;
}

bool save_restore_unlinked(struct save_manager *saves, struct caller *caller, struct entry_key key)
{
    const struct file *const removed = recent_unlinks_find(&saves->unlinks, key, caller->process);
    CLEANUP(file_release) struct file present = {0};
    /* Held text with no valid version behind it is not in the trash. */
    if (!removed || (removed->entry ? !store_is_trashed(saves->store, key)
                                    : store_find(saves->store, key, &present)))
        return false;
    const struct save save = {.key = key,
                              .value = entry_text(removed->entry),
                              .verbatim = blob_text(removed->verbatim),
                              .is_unmerged = removed->is_unmerged,
                              .attributes = removed->attributes};
    /* If this fails too, the entry is still in the trash. */
    if (save_run(saves, caller, &save, &(struct error){0}) < 0)
        return false;
    saves->listener.name_changed(saves->listener.context, key);
    return true;
}
