#include "save/internal.h"

#include "base/map.h"
#include "base/time.h"
#include "save/prepare.h"
#include "store/rejected.h"
#include "json/value.h"

#include <stdlib.h>

struct desk *desk_new(struct store *store, struct desk_listener listener)
{
    struct desk *const desk = malloc(sizeof *desk);
    if (desk)
        *desk = (struct desk){.store = store, .listener = listener};
    return desk;
}

void desk_free(struct desk *desk)
{
    if (desk)
        removals_release(&desk->removals);
    free(desk);
}

static bool draft_shows(const struct draft *draft)
{
    return draft->is_new && !draft->is_orphan && draft->refusal.code == 0;
}

static const struct draft *creator_of(const struct desk *desk, struct place place)
{
    const struct draft *draft = desk->drafts;
    while (draft && !(draft_shows(draft) && draft_is_at(draft, place)))
        draft = draft->next;
    return draft;
}

bool desk_find(struct desk *desk, struct place place, struct file *file)
{
    if (store_find(desk->store, place, file))
        return true;
    const struct draft *const draft = creator_of(desk, place);
    if (draft)
        *file = (struct file){.serial = SERIAL_UNSAVED, .attributes = draft->attributes};
    return draft != NULL;
}

void desk_visit(struct desk *desk, const char *directory, file_visitor *visit, void *context)
{
    store_visit(desk->store, directory, visit, context);
    for (const struct draft *draft = desk->drafts; draft; draft = draft->next) {
        const struct place place = draft_place(draft);
        CLEANUP(file_release) struct file file = {0};
        if (strcmp(place.directory, directory) == 0 && creator_of(desk, place) == draft &&
            desk_find(desk, place, &file) && file.serial == SERIAL_UNSAVED)
            visit(context, place, &file);
    }
}

bool desk_has_draft(const struct desk *desk, struct place place)
{
    for (const struct draft *draft = desk->drafts; draft; draft = draft->next)
        if (draft_is_at(draft, place))
            return true;
    return false;
}

void desk_visit_drafts(const struct desk *desk,
                       void (*visit)(void *context, struct place place, pid_t opener, size_t size),
                       void *context)
{
    for (const struct draft *draft = desk->drafts; draft; draft = draft->next)
        visit(context, draft_place(draft), draft->opener, draft->text.size);
}

struct follower desk_follower(const struct desk *desk, struct place place)
{
    unsigned margin = 0;
    store_describe(desk->store, place.directory, NULL, &margin);
    return syntax_follower(margin);
}

static int save_run(struct desk *desk, struct caller *caller, const struct save *save,
                    struct error *error)
{
    uint64_t ticket = 0;
    const int result = store_save(desk->store, save, &ticket, error);
    if (ticket > caller->ticket)
        caller->ticket = ticket;
    return result;
}

/* The entry there, or the one that this process has just removed to make way. */
static struct entry *previous_find(struct desk *desk, const struct caller *caller,
                                   struct place place)
{
    CLEANUP(file_release) struct file file = {0};
    if (store_find(desk->store, place, &file) && file.entry)
        return entry_ref(file.entry);
    const struct file *const removed = removals_find(&desk->removals, place, caller->process);
    return removed && store_is_trashed(desk->store, place) ? entry_ref(removed->entry) : NULL;
}

/* What the store keeps behind held text. git mergetool removes with mv, and writes with cp. */
static struct text last_valid(struct desk *desk, struct place place, const struct entry *previous)
{
    const struct file *const removed = removals_find_any(&desk->removals, place);
    const bool is_removed = !previous && removed && store_is_trashed(desk->store, place);
    return entry_text(is_removed ? removed->entry : previous);
}

/* Stands for a proposal and for all that its completion draws on. Never 0. */
static uint64_t proposal_key(struct desk *desk, const struct proposal *proposal)
{
    const uint64_t parts[] = {text_hash(proposal->text),
                              text_hash(text_of(proposal->place.directory)),
                              text_hash(text_of(proposal->place.name)),
                              entry_digest(proposal->previous),
                              entry_digest(proposal->renamed),
                              store_generation(desk->store)};
    return text_hash(MAP_KEY(parts)) | 1;
}

int desk_submit(struct desk *desk, struct caller *caller, const struct submission *submission,
                struct error *error)
{
    const struct text text = submission->text;
    CLEANUP(entry_drop) struct entry *previous = previous_find(desk, caller, submission->place);
    CLEANUP(buffer_release) struct buffer completed = {0};
    struct save save = {.place = submission->place,
                        .attributes = *submission->attributes,
                        .from = submission->from,
                        .from_serial = submission->from_serial};
    struct follower follower =
        submission->follower ? *submission->follower : desk_follower(desk, submission->place);
    const enum syntax syntax = syntax_follow(&follower, text);
    if (syntax == SYNTAX_WHOLE) {
        const struct proposal proposal = {submission->place, text, previous, submission->renamed,
                                          &desk->sequence};
        const uint64_t key = proposal_key(desk, &proposal);
        if (key != desk->approved &&
            proposal_complete(desk->store, &proposal, &completed, error) < 0)
            return error->code;
        save.exact = key == desk->approved ? text : buffer_text(&completed);
        desk->approved = submission->is_trial && text_equal(save.exact, text) ? key : 0;
        save.value = json_root(save.exact);
    } else if (syntax == SYNTAX_CONFLICT && !(submission->renamed && submission->from.name)) {
        save.exact = text;
        save.value = last_valid(desk, submission->place, previous);
        save.is_held = true;
    } else if (text.size > 0 || previous) {
        return syntax_explain(&follower, text, error);
    }
    if (submission->is_trial)
        return 0;
    const int result = save_run(desk, caller, &save, error);
    if (result == 0 && save.value.data && !previous && !save.from.name)
        sequence_note_addition(&desk->sequence, desk->store, save.place.directory, save.value);
    return result;
}

bool desk_bring_back(struct desk *desk, struct caller *caller, struct place place)
{
    const struct file *const removed = removals_find(&desk->removals, place, caller->process);
    CLEANUP(file_release) struct file present = {0};
    /* Held text with no valid version behind it is not in the trash. */
    if (!removed || (removed->entry ? !store_is_trashed(desk->store, place)
                                    : store_find(desk->store, place, &present)))
        return false;
    const struct save save = {.place = place,
                              .value = entry_text(removed->entry),
                              .exact = blob_text(removed->exact),
                              .is_held = removed->is_held,
                              .attributes = removed->attributes};
    /* If this fails too, the entry is still in the trash. */
    if (save_run(desk, caller, &save, &(struct error){0}) < 0)
        return false;
    desk->listener.surprised(desk->listener.context, place);
    return true;
}

/* As on any filesystem, writers of a file that has lost its name write to no entry. */
static void drafts_orphan(struct desk *desk, const struct caller *caller, struct place place)
{
    for (struct draft *draft = desk->drafts; draft; draft = draft->next) {
        if (draft_is_at(draft, place)) {
            draft->is_orphan = true;
            draft->is_discarded = draft->opener == caller->process;
        }
    }
}

static int submit_whole(struct desk *desk, struct caller *caller,
                        const struct submission *submission)
{
    struct error error = {0};
    const int result = desk_submit(desk, caller, submission, &error);
    if (result < 0) {
        rejected_add(desk->store, submission->place, submission->text, &error);
        desk_bring_back(desk, caller, submission->place);
    }
    return result;
}

int desk_replace(struct desk *desk, struct caller *caller, struct place place, struct text text,
                 const struct attributes *attributes)
{
    struct attributes stamped = *attributes;
    stamped.changed = moment_now();
    return submit_whole(desk, caller,
                        &(struct submission){.place = place, .text = text, .attributes = &stamped});
}

void desk_refuse_oversize(struct desk *desk, struct caller *caller, struct place place)
{
    struct error error = {0};
    entry_too_large(&error);
    rejected_add(desk->store, place, TEXT(""), &error);
    desk_bring_back(desk, caller, place);
}

int desk_remove(struct desk *desk, struct caller *caller, struct place place,
                bool expects_replacement)
{
    CLEANUP(file_release) struct file file = {0};
    if (!desk_find(desk, place, &file))
        return -ENOENT;
    if (file.serial != SERIAL_UNSAVED) {
        /* vim removes the entry that came back after a refusal, before it renames its backup. */
        const bool lingers =
            expects_replacement || removals_find(&desk->removals, place, caller->process);
        uint64_t ticket = 0;
        const int result = store_remove(desk->store, place, lingers, &ticket, &(struct error){0});
        if (result < 0)
            return result;
        caller->ticket = ticket > caller->ticket ? ticket : caller->ticket;
    }
    if (file.entry || file.is_held)
        removals_add(&desk->removals, place, caller->process, &file);
    drafts_orphan(desk, caller, place);
    return 0;
}

static struct draft *dirty_draft_at(const struct desk *desk, struct place place)
{
    struct draft *draft = desk->drafts;
    while (draft && !(draft->is_dirty && draft_is_at(draft, place)))
        draft = draft->next;
    return draft;
}

int desk_rename(struct desk *desk, struct caller *caller, struct place from, struct place to)
{
    /* A program that renames its file before closing it means what it has written so far. */
    struct draft *const writer = dirty_draft_at(desk, from);
    if (writer && writer->refusal.code < 0)
        return writer->refusal.code;
    int result = writer ? draft_sync(writer, caller) : 0;
    CLEANUP(file_release) struct file target = {0}, file = {0};
    CLEANUP(buffer_release) struct buffer text = {0};
    /* While that is unfinished it can move to a free name, but not replace anything. */
    if (result < 0 && (result != -EBADMSG || store_find(desk->store, to, &target)))
        return result;
    if (!desk_find(desk, from, &file))
        return -ENOENT;
    file_render(&file, &text);
    if (text.failed)
        return -ENOMEM;
    file.attributes.changed = moment_now();
    result = submit_whole(desk, caller,
                          &(struct submission){.place = to,
                                               .text = buffer_text(&text),
                                               .attributes = &file.attributes,
                                               .from = from,
                                               .from_serial = file.serial,
                                               .renamed = file.entry});
    if (result < 0)
        return result;
    for (struct draft *draft = desk->drafts; draft; draft = draft->next)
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
    attributes->changed = moment_now();
}

int desk_set_attributes(struct desk *desk, struct place place,
                        const struct attribute_change *change)
{
    CLEANUP(file_release) struct file file = {0};
    if (!desk_find(desk, place, &file))
        return -ENOENT;
    attributes_change(&file.attributes, change);
    const int result =
        file.serial == SERIAL_UNSAVED
            ? 0
            : store_set_attributes(desk->store, place, &file.attributes, &(struct error){0});
    for (struct draft *draft = desk->drafts; draft && result == 0; draft = draft->next)
        if (draft_is_at(draft, place))
            attributes_change(&draft->attributes, change);
    return result;
}
