#include "ops/changes/revision.h"

#include "base/clock.h"
#include "store/lookup.h"
#include "store/sync.h"
#include "store/upkeep.h"
#include "json/edit.h"
#include "json/value.h"

#include <stdlib.h>

int revision_begin(struct revision *revision, struct store *store, struct error *error)
{
    *revision = (struct revision){.store = store,
                                  .hold = store_hold_still(store),
                                  .past = {.store = store, .timeline = &revision->timeline}};
    revision->mark = store_mark_log(store, true);
    return store_read_events(store, 0, &revision->timeline.events, error) < 0
               ? error->code
               : timeline_index(&revision->timeline, error);
}

void revision_clear(struct revision *revision)
{
    for (; revision->cell_count > 0; revision->cell_count--) {
        struct cell *const cell = revision->cells[revision->cell_count - 1];
        file_release(&cell->present);
        entry_drop(&cell->planned);
        entry_drop(&cell->leaving);
        free(cell);
    }
    for (; revision->remark_count > 0; revision->remark_count--)
        free(revision->remarks[revision->remark_count - 1].text);
    map_release(&revision->by_path);
}

void revision_release(struct revision *revision)
{
    lock_release(&revision->hold);
    revision_clear(revision);
    free(revision->cells);
    free(revision->remarks);
    past_release(&revision->past);
    timeline_release(&revision->timeline);
}

struct cell *revision_cell(struct revision *revision, const struct event *event)
{
    struct cell *cell = map_get(&revision->by_path, event_path(event));
    if (cell)
        return cell;
    if (!map_reserve(&revision->by_path, 1) ||
        !ARRAY_RESERVE(revision->cells, revision->cell_capacity, revision->cell_count + 1) ||
        !(cell = calloc(1, sizeof *cell)))
        return NULL;
    cell->key = event->key;
    store_find(revision->store, cell->key, &cell->present);
    cell->planned = entry_ref(cell->present.entry);
    map_put(&revision->by_path, event_path(event), cell);
    return revision->cells[revision->cell_count++] = cell;
}

const struct cell *revision_find(const struct revision *revision, struct entry_key key)
{
    char path[2 * sizeof(struct name)];
    char *const end = stpcpy(stpcpy(path, key.directory) + 1, key.name);
    return map_get(&revision->by_path, text_between(path, end));
}

int revision_remark(struct revision *revision, struct entry_key key, bool is_problem,
                    const char *text, struct error *error)
{
    const struct remark remark = {key, strdup(text), is_problem};
    if (remark.text &&
        ARRAY_APPEND(revision->remarks, revision->remark_count, revision->remark_capacity, remark))
        return 0;
    free(remark.text);
    return error_no_memory(error);
}

/*
 * The entry is a version that the store once held, or a valid merge of two. So the backend is asked
 * whether it can hold it, but not to judge it as an edit: it stands in for its own previous
 * version.
 */
static int entry_admit(struct store *store, struct entry_key key, struct entry **entry,
                       struct error *error)
{
    if (!store_describe(store, key.directory, NULL, NULL))
        return error_set(error, ERROR_INVALID, "its collection is gone from the store");
    CLEANUP(buffer_release) struct buffer document = buffer_of(entry_text(*entry));
    if (document.failed)
        return error_no_memory(error);
    if (store_admit(store, &(struct admission){.key = key, .previous = entry_text(*entry)},
                    &document, error) < 0)
        return error->code;
    if (text_equal(json_document(&document), entry_text(*entry)))
        return 0;
    entry_drop(entry);
    *entry = entry_new(json_document(&document));
    return *entry ? 0 : error_no_memory(error);
}

int revision_plan(struct revision *revision, struct cell *cell, struct entry_key key,
                  struct entry *entry, struct error *error)
{
    CLEANUP(entry_drop) struct entry *planned = entry_ref(entry);
    CLEANUP(entry_drop) struct entry *present = entry_ref(cell->present.entry);
    struct error refusal = {0};
    if (!planned && present)
        (void)store_admit_removal(revision->store, present, &refusal);
    else if (planned && entry_pin(&present, &refusal) == 0 &&
             !json_equal(entry_text(present), entry_text(planned)))
        (void)entry_admit(revision->store, key, &planned, &refusal);
    else if (planned)
        entry_assign(&planned, cell->present.entry);
    if (refusal.code == -ENOMEM)
        return error_no_memory(error);
    if (refusal.code < 0)
        return revision_remark(revision, cell->key, true, refusal.message, error);
    entry_assign(&cell->planned, planned);
    return 1;
}

/* Otherwise the two names are saved and deleted each by itself, as when two entries trade names. */
static bool cell_is_rename(const struct cell *cell)
{
    return cell->from && cell->planned && !cell->present.entry && cell->from->present.entry &&
           !cell->from->planned;
}

bool cell_action(const struct cell *cell, enum action *action)
{
    *action = cell_is_rename(cell)   ? ACTION_RENAMED
              : !cell->planned       ? ACTION_DELETED
              : !cell->present.entry ? ACTION_CREATED
                                     : ACTION_EDITED;
    return cell->planned != cell->present.entry && !(cell->to && cell_is_rename(cell->to));
}

/* The present entry is its base, so that a save which gets in first is merged. */
static struct save cell_save(struct store *store, const struct cell *cell, enum action action)
{
    const struct file *const old = action == ACTION_RENAMED ? &cell->from->present : &cell->present;
    struct save save = {.key = cell->key,
                        .value = entry_text(cell->planned),
                        .attributes =
                            old->serial ? old->attributes : store_default_attributes(store, 0),
                        .removes = action == ACTION_DELETED};
    save.attributes.modified = save.attributes.changed = clock_now();
    if (action == ACTION_EDITED)
        save.base = entry_text(cell->present.entry);
    if (action == ACTION_RENAMED) {
        save.from = cell->from->key;
        save.from_serial = old->serial;
    }
    return save;
}

int revision_apply(struct revision *revision, const char *command, struct error *error)
{
    struct store *const store = revision->store;
    CLEANUP(pointer_free) struct save *saves = calloc(revision->cell_count + 1, sizeof *saves);
    if (!saves)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < revision->cell_count; i++) {
        struct cell *const cell = revision->cells[i];
        enum action action;
        if (!cell_action(cell, &action))
            continue;
        if (entry_pin(&cell->planned, error) < 0 ||
            (action == ACTION_EDITED && entry_pin(&cell->present.entry, error) < 0))
            return error->code;
        store_mark_seen(store, cell->key);
        saves[count++] = cell_save(store, cell, action);
    }
    struct actor actor = actor_of(SOURCE_COMMAND, command);
    saves->actor = &actor;
    const int result = count > 0 ? store_save_for_command(store, saves, count, error) : 0;
    lock_release(&revision->hold);
    if (result < 0 || count == 0)
        return result;
    return store_sync(store, error) < 0
               ? error_append(error, " (the %s is made, and waits in the queue)", command)
               : 0;
}
