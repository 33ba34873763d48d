#include "save/draft.h"

#include "base/clock.h"
#include "base/lock/slow.h"
#include "save/draft_state.h"
#include "save/submit.h"
#include "save/thread_reads.h"
#include "store/limits.h"

#include <assert.h>
#include <stdlib.h>

/* The limit for the texts of all open drafts together. */
#define DRAFTS_BYTES_MAX ((size_t)1 << 30)

struct text draft_text(const struct draft *draft)
{
    return buffer_text(&draft->text);
}

void draft_note_read(struct draft *draft, const struct caller *caller)
{
    if (!draft->base.entry || draft->base.is_known)
        return;
    draft->base.is_known = true;
    save_base_note_read(draft->saves, caller,
                        save_base_key(draft->saves->store, draft->codec, draft_key(draft)),
                        &(struct file){.entry = draft->base.entry});
}

static void thread_note(const struct draft *draft, pid_t thread)
{
    if (thread && draft->opener_thread && thread != draft->opener_thread)
        thread_reads_distrust(last_seen_client(&draft->saves->last_seen, draft->opener));
}

void draft_note_writer(struct draft *draft, pid_t writer)
{
    thread_note(draft, writer);
    save_base_note_writer(draft->saves, draft->opener, writer,
                          save_base_key(draft->saves->store, draft->codec, draft_key(draft)));
}

static void base_forget(struct draft *draft)
{
    entry_drop(&draft->base.entry);
    draft->base.is_known = false;
}

struct attributes draft_attributes(const struct draft *draft)
{
    return draft->attributes;
}

struct entry_key draft_key(const struct draft *draft)
{
    return (struct entry_key){draft->directory.string, draft->name.string};
}

bool draft_is_at(const struct draft *draft, struct entry_key key)
{
    return !draft_is_unlinked(draft) && strcmp(draft->name.string, key.name) == 0 &&
           strcmp(draft->directory.string, key.directory) == 0;
}

void draft_move(struct draft *draft, struct entry_key to, struct entry *entry)
{
    draft->directory = name_copy(to.directory);
    draft->name = name_copy(to.name);
    draft_transition(draft, ON_RENAME);
    base_forget(draft);
    if (!draft->renamed)
        draft->renamed = entry_ref(entry);
}

void drafts_follow(struct save_manager *saves, struct entry_key from, struct entry_key to)
{
    for (struct draft *draft = saves->drafts; draft; draft = draft->next)
        if (draft->codec->patch && draft_is_at(draft, from))
            draft->name = name_copy(to.name);
        else if (draft_is_at(draft, from) && strcmp(from.name, to.name) != 0)
            draft_move(draft, to, NULL);
}

static int memory_limit_check(const struct save_manager *saves, size_t more, struct error *error)
{
    if (saves->draft_bytes + more <= DRAFTS_BYTES_MAX)
        return 0;
    return error_set(error, -ENOMEM,
                     "the files open for writing are past the limit of 1 GiB; close some");
}

static void prefix_reset(struct draft *draft, size_t prefix_size)
{
    draft->check = draft->codec->begin_check(draft->saves->store, draft_key(draft));
    draft->prefix_size = prefix_size;
    draft->is_prefix_valid = false;
}

static void draft_unlist(const struct draft *draft)
{
    struct draft **link = &draft->saves->drafts;
    while (*link != draft)
        link = &(*link)->next;
    *link = draft->next;
}

/* Adds the file's text, and pins its entry if that can be done. */
static int text_load(const struct draft *draft, struct file *file, struct buffer *text)
{
    struct store *const store = draft->saves->store;
    CLEANUP(slow_end_if) const bool is_slow = slow_begin_if(file_is_slow(file));
    const size_t size = draft->codec->size(store, draft_key(draft), file);
    if (size == CODEC_SIZE_UNKNOWN)
        return file_render_failure(file);
    if (size > 0 && memory_limit_check(draft->saves, size, &(struct error){0}) < 0)
        return -ENOMEM;
    (void)entry_pin(&file->entry, &(struct error){0});
    draft->codec->render(store, draft_key(draft), file, text);
    return text->failed ? file_render_failure(file) : 0;
}

int draft_open(struct save_manager *saves, const struct caller *caller, const struct codec *codec,
               struct entry_key key, const struct attributes *fresh, bool truncates,
               struct draft **draft)
{
    CLEANUP(file_release) struct file file = {0};
    const int found = save_manager_find_as(saves, codec, key, &file);
    const bool exists = found == 0;
    if (found < 0 && !(found == -ENOENT && fresh))
        return found;
    CLEANUP(pointer_free) struct draft *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = (struct draft){.saves = saves,
                           .next = saves->drafts,
                           .codec = codec,
                           .directory = name_copy(key.directory),
                           .name = name_copy(key.name),
                           .opener = caller->process,
                           .opener_thread = caller->thread,
                           .attributes = exists ? file.attributes : *fresh};
    draft_state_init(made, !exists || file.serial == SERIAL_UNSAVED,
                     truncates && (file.entry || file.verbatim));
    /* Readers must know of the writer while its text is loaded. */
    saves->drafts = made;
    struct buffer text = {0};
    const int loaded = truncates ? 0 : text_load(made, &file, &text);
    if (loaded < 0) {
        buffer_release(&text);
        draft_unlist(made);
        return loaded;
    }
    made->text = text;
    prefix_reset(made, 0);
    save_base_begin(saves, caller, save_base_key(saves->store, codec, key));
    if (!truncates && !file.is_unmerged && entry_is_loaded(file.entry))
        made->base.entry = entry_ref(file.entry);
    saves->draft_bytes += made->text.size;
    *draft = TAKE(made);
    return 0;
}

/*
 * Only the first refusal counts. A file that the opener had removed is restored at once, since the
 * program may look for it before it closes the draft.
 */
static int draft_refuse(struct draft *draft, const struct error *reason)
{
    if (draft->refusal.code < 0)
        return draft->refusal.code;
    struct save_manager *const saves = draft->saves;
    const bool was_new = draft_is_new(draft);
    draft->refusal = *reason;
    draft_transition(draft, ON_REFUSE);
    if (!draft_is_unlinked(draft) &&
        !save_restore_unlinked(saves, &(struct caller){.process = draft->opener},
                               draft_key(draft)) &&
        was_new)
        saves->listener.name_changed(saves->listener.context, draft_key(draft));
    return reason->code;
}

static int draft_resize(struct draft *draft, size_t size)
{
    struct save_manager *const saves = draft->saves;
    const size_t old = draft->text.size;
    struct error error = {0};
    if (size > ENTRY_SIZE_MAX)
        entry_too_large(&error);
    else if (size <= old || memory_limit_check(saves, size - old, &error) == 0)
        buffer_resize(&draft->text, size);
    if (error.code == 0 && draft->text.failed)
        error_no_memory(&error);
    if (error.code < 0)
        return draft_refuse(draft, &error);
    saves->draft_bytes = saves->draft_bytes - old + size;
    draft_transition(draft, ON_WRITE);
    draft->attributes.modified = draft->attributes.changed = clock_now();
    return 0;
}

static struct submission submission_of(struct draft *draft, struct text text, bool is_dry_run)
{
    return (struct submission){.codec = draft->codec,
                               .key = draft_key(draft),
                               .text = text,
                               .attributes = &draft->attributes,
                               .renamed = draft->renamed,
                               .check = &draft->check,
                               .draft_base = &draft->base,
                               .is_dry_run = is_dry_run};
}

/* Shells and git ignore errors at close, so whatever can be refused at a write is refused here. */
static int prefix_validate(struct draft *draft)
{
    assert(draft->prefix_size <= draft->text.size);
    const struct text prefix = {draft->text.data, draft->prefix_size};
    struct error error = {0};
    if (draft->codec->check_prefix(&draft->check, prefix, &error) == PREFIX_COMPLETE &&
        !draft->is_prefix_valid && !draft_is_unlinked(draft)) {
        const struct submission dry_run = submission_of(draft, prefix, true);
        draft->is_prefix_valid =
            save_submit(draft->saves, &(struct caller){.process = draft->opener}, &dry_run,
                        &error) == 0 &&
            store_check_room(draft->saves->store, prefix.size, &error) == 0;
    }
    return error.code < 0 ? draft_refuse(draft, &error) : 0;
}

static int bytes_put(struct draft *draft, size_t offset, struct text bytes)
{
    const size_t end = offset + bytes.size;
    const int result = draft_resize(draft, end > draft->text.size ? end : draft->text.size);
    if (result == 0)
        memcpy(draft->text.data + offset, bytes.data, bytes.size);
    return result;
}

/*
 * Keeps what is written after a refusal, for .rejected. A failed write does not move the writer's
 * offset, so the next write at that offset belongs after it, unless it repeats it.
 */
static void refused_write(struct draft *draft, size_t offset, struct text bytes)
{
    const struct text last = {draft_text(draft).data + draft->failed.start, draft->failed.size};
    size_t start = offset == DRAFT_APPEND ? draft->text.size : offset;
    if (offset == draft->failed.offset && last.size > 0)
        start = draft->failed.start + (text_starts_with(bytes, last) ? 0 : last.size);
    if (bytes_put(draft, start, bytes) == 0)
        draft->failed = (struct failed_write){offset, start, bytes.size};
}

int draft_write(struct draft *draft, size_t offset, struct text bytes)
{
    if (bytes.size > 0 && draft->refusal.code < 0)
        refused_write(draft, offset, bytes);
    if (bytes.size == 0 || draft->refusal.code < 0)
        return draft->refusal.code;
    const size_t start = offset == DRAFT_APPEND ? draft->text.size : offset;
    /* Whatever the writer has seen before, it adds to the text that the draft began with. */
    if (offset == DRAFT_APPEND && draft->base.entry)
        draft->base.is_known = true;
    int result = bytes_put(draft, start, bytes);
    if (result < 0)
        return result;
    /* Only writes that continue the prefix are checked here. Others wait for the flush. */
    if (start < draft->prefix_size)
        prefix_reset(draft, 0);
    if (start != draft->prefix_size && offset != DRAFT_APPEND)
        return 0;
    draft->prefix_size = start + bytes.size;
    result = prefix_validate(draft);
    if (result < 0)
        draft->failed = (struct failed_write){offset, start, bytes.size};
    return result;
}

int draft_truncate(struct draft *draft, size_t size)
{
    /* A refused draft is only kept for its text. */
    if (draft->refusal.code < 0 || size == draft->text.size)
        return draft->refusal.code;
    /* Editors empty a file that they have opened, and write what they read long before. */
    if (size == 0 && !draft->base.is_known)
        base_forget(draft);
    if (size < draft->prefix_size)
        prefix_reset(draft, size);
    return draft_resize(draft, size);
}

int draft_set_attributes(struct draft *draft, const struct attribute_change *change)
{
    if (draft->state == DRAFT_CLEAN || draft->state == DRAFT_NEW) {
        const int result = save_manager_set_attributes(draft->saves, draft_key(draft), change);
        if (result != -ENOENT)
            return result;
    }
    attributes_change(&draft->attributes, change);
    return 0;
}

/*
 * Whether the draft only writes back what the file has. vim does so from its backup after a
 * refusal, and would take a new modification time for another program's change.
 */
static bool draft_restores(const struct draft *draft, const struct file *file)
{
    const struct save_manager *const saves = draft->saves;
    const struct entry_key refused = {saves->refused.directory.string, saves->refused.name.string};
    if (saves->refused.process != draft->opener || !draft_is_at(draft, refused))
        return false;
    CLEANUP(buffer_release) struct buffer text = {0};
    draft->codec->render(saves->store, refused, file, &text);
    return text_equal(buffer_text(&text), draft_text(draft));
}

static int draft_save(struct draft *draft, struct caller *caller, struct error *error)
{
    struct save_manager *const saves = draft->saves;
    const struct entry_key key = draft_key(draft);
    CLEANUP(file_release) struct file before = {0};
    const bool was_listed = save_manager_find_as(saves, draft->codec, key, &before) == 0;
    if (was_listed && draft_restores(draft, &before))
        draft->attributes.modified = before.attributes.modified;
    thread_note(draft, caller->thread);
    struct caller opener = {draft->opener, caller->sequence, draft->opener_thread};
    const struct submission submission = submission_of(draft, draft_text(draft), false);
    const int result = save_submit(saves, &opener, &submission, error);
    caller->sequence = opener.sequence;
    if (result < 0)
        return result;
    draft_transition(draft, ON_SAVE);
    if (!was_listed)
        saves->listener.name_changed(saves->listener.context, key);
    return 0;
}

int draft_sync(struct draft *draft, struct caller *caller)
{
    if (draft->refusal.code < 0 || !draft_is_dirty(draft))
        return draft->refusal.code;
    /* The text cannot be saved. That is an error, unless the opener removed the file itself. */
    if (draft->state == DRAFT_UNLINKED_DIRTY)
        return draft->text.size > 0 && !draft->is_unlinked_by_opener ? -ENOENT : 0;
    /* A failure here is not final: a shell flushes before its first write, and between two. */
    const int result = draft_save(draft, caller, &(struct error){0});
    if (result < 0 && draft->text.size > 0)
        save_restore_unlinked(draft->saves, &(struct caller){.process = draft->opener},
                              draft_key(draft));
    return result;
}

int draft_flush(struct draft *draft, struct caller *caller)
{
    return caller->process == draft->opener ? draft_sync(draft, caller) : 0;
}

static void draft_finish(struct draft *draft)
{
    struct save_manager *const saves = draft->saves;
    CLEANUP(file_release) struct file stored = {0};
    const bool is_placeholder =
        draft->state == DRAFT_NEW && !store_find(saves->store, draft_key(draft), &stored);
    struct error error = {0};
    if (draft->state == DRAFT_UNLINKED_DIRTY && draft->text.size > 0)
        error_describe(&error, -ENOENT,
                       "the file was removed while it was being written; save it again");
    else if (draft->state == DRAFT_DIRTY || draft->state == DRAFT_NEW_DIRTY || is_placeholder)
        (void)draft_save(draft, &(struct caller){.process = draft->opener}, &error);
    if (error.code < 0)
        draft_refuse(draft, &error);
    if (draft->refusal.code == 0)
        return;
    save_reject(saves, draft->codec, draft_key(draft), draft_text(draft), &draft->refusal);
    saves->refused.process = draft->opener;
    saves->refused.directory = draft->directory;
    saves->refused.name = draft->name;
}

void draft_close(struct draft *draft)
{
    struct save_manager *const saves = draft->saves;
    draft_finish(draft);
    draft_unlist(draft);
    assert(saves->draft_bytes >= draft->text.size);
    saves->draft_bytes -= draft->text.size;
    buffer_release(&draft->text);
    base_forget(draft);
    entry_drop(&draft->renamed);
    free(draft);
}
