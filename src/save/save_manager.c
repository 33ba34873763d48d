#include "save/save_manager.h"

#include "base/clock.h"
#include "save/draft_state.h"
#include "save/submit.h"
#include "store/mutation.h"

#include <assert.h>
#include <stdlib.h>

struct save_manager *save_manager_new(struct store *store, struct save_manager_listener listener)
{
    struct save_manager *const saves = malloc(sizeof *saves);
    if (!saves)
        return NULL;
    *saves = (struct save_manager){.store = store, .listener = listener};
    last_seen_init(&saves->last_seen);
    return saves;
}

void save_manager_free(struct save_manager *saves)
{
    if (!saves)
        return;
    assert(!saves->drafts && saves->draft_bytes == 0);
    last_seen_release(&saves->last_seen);
    former_names_release(&saves->former_names);
    recent_unlinks_release(&saves->unlinks);
    session_counter_release(&saves->sessions.counter);
    edge_index_release(&saves->edges);
    free(saves);
}

struct edge_index *save_manager_edges(struct save_manager *saves)
{
    return &saves->edges;
}

/* The newest draft of a file. With `matches`, the newest for which that is true. Null if none. */
static struct draft *draft_find(const struct save_manager *saves, struct entry_key key,
                                bool (*matches)(const struct draft *))
{
    struct draft *draft = saves->drafts;
    while (draft && !((!matches || matches(draft)) && draft_is_at(draft, key)))
        draft = draft->next;
    return draft;
}

static struct entry_key stored_key(const struct save_manager *saves, struct entry_key key)
{
    return former_names_follow(&saves->former_names, saves->store, key);
}

bool save_manager_is_former_name(const struct save_manager *saves, struct entry_key key)
{
    return former_names_find(&saves->former_names, saves->store, key) != NULL;
}

void save_manager_forget_former_name(struct save_manager *saves, struct entry_key key)
{
    former_names_remove(&saves->former_names, key);
}

bool save_manager_find(struct save_manager *saves, struct entry_key key, struct file *file)
{
    if (store_find(saves->store, stored_key(saves, key), file))
        return true;
    const struct draft *const draft = draft_find(saves, key, draft_is_new);
    if (draft)
        *file = (struct file){.serial = SERIAL_UNSAVED, .attributes = draft->attributes};
    return draft != NULL;
}

int save_manager_find_as(struct save_manager *saves, const struct codec *codec,
                         struct entry_key key, struct file *file)
{
    if (!save_manager_find(saves, key, file))
        return -ENOENT;
    return !codec->gather || codec->gather(saves, key, file) ? 0 : -ENOMEM;
}

void save_manager_visit(struct save_manager *saves, const char *directory, file_visitor *visit,
                        void *context)
{
    store_visit(saves->store, directory, visit, context);
    for (const struct draft *draft = saves->drafts; draft; draft = draft->next) {
        const struct entry_key key = draft_key(draft);
        CLEANUP(file_release) struct file file = {0};
        if (strcmp(key.directory, directory) == 0 &&
            draft_find(saves, key, draft_is_new) == draft && save_manager_find(saves, key, &file) &&
            file.serial == SERIAL_UNSAVED)
            visit(context, key, &file);
    }
}

bool save_manager_has_draft(const struct save_manager *saves, struct entry_key key)
{
    return draft_find(saves, key, NULL) != NULL;
}

void save_manager_visit_drafts(const struct save_manager *saves, draft_visitor *visit,
                               void *context)
{
    for (const struct draft *draft = saves->drafts; draft; draft = draft->next)
        visit(context, draft_key(draft), draft->opener, draft->text.size);
}

/* As on any filesystem, whoever has the file open can go on writing, but to no entry. */
static void drafts_unlink(struct save_manager *saves, const struct caller *caller,
                          struct entry_key key)
{
    for (struct draft *draft = saves->drafts; draft; draft = draft->next) {
        if (draft_is_at(draft, key)) {
            draft_transition(draft, ON_UNLINK);
            draft->is_unlinked_by_opener = draft->opener == caller->process;
        }
    }
}

static int submit_whole(struct save_manager *saves, struct caller *caller,
                        const struct submission *submission)
{
    struct error error = {0};
    /* A program that only renames has not opened any file, and so has not been met. */
    if (!last_seen_client(&saves->last_seen, caller->process))
        (void)last_seen_meet(&saves->last_seen, caller->process);
    const int result = save_submit(saves, caller, submission, &error);
    if (result < 0) {
        save_reject(saves, submission->codec, submission->key, submission->text, &error);
        save_restore_unlinked(saves, caller, submission->key);
    }
    return result;
}

int save_manager_replace(struct save_manager *saves, struct caller *caller,
                         const struct codec *codec, struct entry_key key, struct text text,
                         const struct attributes *attributes)
{
    return save_manager_replace_renamed(saves, caller, codec, key, text, attributes, NULL);
}

int save_manager_replace_renamed(struct save_manager *saves, struct caller *caller,
                                 const struct codec *codec, struct entry_key key, struct text text,
                                 const struct attributes *attributes, struct entry *renamed)
{
    struct attributes stamped = *attributes;
    stamped.changed = clock_now();
    return submit_whole(
        saves, caller,
        &(struct submission){
            .codec = codec, .key = key, .text = text, .attributes = &stamped, .renamed = renamed});
}

void save_manager_refuse_oversize(struct save_manager *saves, struct caller *caller,
                                  const struct codec *codec, struct entry_key key)
{
    struct error error = {0};
    entry_too_large(&error);
    save_reject(saves, codec, key, TEXT(""), &error);
    save_restore_unlinked(saves, caller, key);
}

int save_manager_remove(struct save_manager *saves, struct caller *caller, struct entry_key key,
                        bool expects_replacement)
{
    CLEANUP(file_release) struct file file = {0};
    if (!save_manager_find(saves, key, &file))
        return -ENOENT;
    const struct entry_key stored = stored_key(saves, key);
    if (file.serial != SERIAL_UNSAVED) {
        /* After a refusal, vim removes the restored entry and renames its backup in. */
        const bool is_deferred =
            expects_replacement || recent_unlinks_find(&saves->unlinks, stored, caller->process);
        uint64_t sequence = 0;
        (void)last_seen_meet(&saves->last_seen, caller->process);
        struct actor *const actor = save_actor(saves, caller, stored, (struct entry_key){0});
        const int result =
            store_remove(saves->store, stored, is_deferred, actor, &sequence, &(struct error){0});
        if (result < 0)
            return result;
        caller->sequence = sequence > caller->sequence ? sequence : caller->sequence;
    }
    if (file.entry || file.is_unmerged)
        recent_unlinks_add(&saves->unlinks, stored, caller->process, &file);
    if (stored.name != key.name)
        saves->listener.name_changed(saves->listener.context, stored);
    drafts_unlink(saves, caller, key);
    return 0;
}

int save_manager_sync(struct save_manager *saves, struct caller *caller, struct entry_key key)
{
    struct draft *const writer = draft_find(saves, key, draft_is_dirty);
    return writer ? draft_sync(writer, caller) : 0;
}

int save_manager_rename(struct save_manager *saves, struct caller *caller, struct entry_key from,
                        struct entry_key to)
{
    /* If the file is still being written, save that first: it is what the program means to move. */
    struct draft *const writer = draft_find(saves, from, draft_is_dirty);
    if (writer && writer->refusal.code < 0)
        return writer->refusal.code;
    int result = writer ? draft_sync(writer, caller) : 0;
    CLEANUP(file_release) struct file target = {0}, file = {0};
    CLEANUP(buffer_release) struct buffer text = {0};
    /* A file whose text is not yet valid may move to a free name, but not replace an entry. */
    if (result < 0 && (result != ERROR_INVALID || store_find(saves->store, to, &target)))
        return result;
    if (!save_manager_find(saves, from, &file))
        return -ENOENT;
    /* Whatever codec its file is read through, an entry moves as JSON, which loses nothing. */
    CODEC_JSON.render(saves->store, from, &file, &text);
    if (text.failed)
        return -ENOMEM;
    file.attributes.changed = clock_now();
    const struct name source = name_copy(stored_key(saves, from).name);
    const bool is_former_name = strcmp(source.string, from.name) != 0;
    result = submit_whole(saves, caller,
                          &(struct submission){.codec = &CODEC_JSON,
                                               .key = to,
                                               .text = buffer_text(&text),
                                               .attributes = &file.attributes,
                                               .from = {from.directory, source.string},
                                               .from_serial = file.serial,
                                               .renamed = file.entry,
                                               .keeps_label = is_former_name});
    if (result < 0)
        return result;
    if (is_former_name) {
        former_names_remove(&saves->former_names, from);
        saves->listener.name_changed(saves->listener.context,
                                     (struct entry_key){from.directory, source.string});
    }
    for (struct draft *draft = saves->drafts; draft; draft = draft->next)
        if (draft_is_at(draft, from))
            draft_move(draft, to, file.entry);
    return 0;
}

void attributes_change(struct attributes *attributes, const struct attribute_change *change)
{
    if (change->which & ATTRIBUTE_MODE)
        attributes->mode = change->values.mode;
    if (change->which & ATTRIBUTE_USER)
        attributes->user = change->values.user;
    if (change->which & ATTRIBUTE_GROUP)
        attributes->group = change->values.group;
    if (change->which & ATTRIBUTE_MODIFIED)
        attributes->modified = change->values.modified;
    attributes->changed = clock_now();
}

int save_manager_set_attributes(struct save_manager *saves, struct entry_key key,
                                const struct attribute_change *change)
{
    CLEANUP(file_release) struct file file = {0};
    if (!save_manager_find(saves, key, &file))
        return -ENOENT;
    attributes_change(&file.attributes, change);
    const int result = file.serial == SERIAL_UNSAVED
                           ? 0
                           : store_set_attributes(saves->store, stored_key(saves, key),
                                                  &file.attributes, &(struct error){0});
    for (struct draft *draft = saves->drafts; draft && result == 0; draft = draft->next)
        if (draft_is_at(draft, key))
            attributes_change(&draft->attributes, change);
    return result;
}
