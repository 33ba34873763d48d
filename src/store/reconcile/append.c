#include "store/reconcile/append.h"

#include "base/clock.h"
#include "model/naming.h"
#include "model/numbering.h"
#include "state/appends.h"
#include "state/journal.h"
#include "state/versions.h"
#include "store/shared_steps.h"
#include "store/store_struct.h"

#include <stdlib.h>

/* One line's way into the index. */
struct addition {
    struct slot *slot;
    struct file file;
    uint32_t line;
    uint64_t sequence; /* if it is late, and so has to be committed */
};

/* One batch of appended lines, while it is taken in. */
struct arrival {
    struct store *store;
    const struct appended_lines *appended;
    int64_t time;
    struct addition *additions;
    size_t count;
    struct entry_table *table; /* whose lines are being named */
    const char *last_numbered; /* in that table; may be null */
    struct map names;          /* given in that table so far */
    struct image *base; /* the index's next, with room for the lines; null if they are late */
    struct lines_mark mark;
};

static void arrival_release(struct arrival *arrival)
{
    for (size_t i = 0; i < arrival->count; i++)
        file_release(&arrival->additions[i].file);
    free(arrival->additions);
    map_release(&arrival->names);
    image_drop(&arrival->base);
}

bool append_has_marks(const struct image *image)
{
    return image->shape == SHAPE_LINES && image->count == 1;
}

static bool name_is_taken(void *context, const char *name)
{
    const struct arrival *const arrival = context;
    const struct slot *const slot = entry_table_find(arrival->table, name);
    return (slot && slot_is_needed(slot)) || map_get(&arrival->names, text_of(name)) ||
           appends_name_has_past(arrival->store->queue.db,
                                 (struct entry_key){arrival->table->directory.string, name});
}

/*
 * An owner that is known to write its whole store may have written back the last lines, which a
 * commit had removed. That leaves the same bytes as an append would.
 */
static bool may_be_written_back(const struct store *store, const struct image *lines)
{
    for (size_t c = 0; c < lines->count; c++) {
        const struct collection *const collection = &lines->collections[c];
        for (size_t i = 0; i < collection->count && collection->identity.type->is_rebuilt; i++) {
            const struct name name =
                identity_name(&collection->identity, entry_text(collection->items[i].entry));
            const struct entry_key key = {collection->directory.string, name.string};
            const struct slot *const slot = index_slot(&store->index, key);
            if (!(slot && slot->stored) &&
                ((slot && slot_is_needed(slot)) || appends_name_has_past(store->queue.db, key)))
                return true;
        }
    }
    return false;
}

/* Names a line, and gives it a vacant slot at the end of its table. False without memory. */
static bool addition_prepare(struct arrival *arrival, const struct item *item)
{
    struct entry_table *const table = arrival->table;
    struct entry *const entry = item->entry;
    const bool is_numbered = entry_is_numbered(entry, &table->identity);
    if (!(is_numbered ? entry_number_anew(entry, &table->identity, arrival->last_numbered,
                                          name_is_taken, arrival)
                      : entry_name_anew(entry, &table->identity, name_is_taken, arrival)) ||
        !map_put(&arrival->names, text_of(entry_name(entry)), entry))
        return false;
    if (is_numbered)
        arrival->last_numbered = entry_name(entry);
    CLEANUP(lock_release) struct lock *locked = lock_take(&arrival->store->index.lock);
    struct slot *const slot = entry_table_claim_for(table, entry);
    if (!slot)
        return false;
    entry_table_move_to_end(slot);
    struct attributes attributes = store_default_attributes(arrival->store, arrival->time);
    attributes_date(&attributes, entry, table->identity.type);
    arrival->additions[arrival->count++] =
        (struct addition){slot,
                          {.entry = entry_ref(entry), .serial = 1, .attributes = attributes},
                          .line = item->line};
    return true;
}

/* Grows the base in place, since a copy for each line would take time for every entry. */
static bool base_reserve(struct arrival *arrival)
{
    struct image *const base = arrival->store->index.base;
    arrival->store->index.is_base_growing = atomic_load(&base->references) == 1;
    arrival->base = arrival->store->index.is_base_growing ? image_ref(base) : image_copy(base);
    for (size_t c = 0; arrival->base && c < base->count; c++) {
        struct collection *const collection = &arrival->base->collections[c];
        if (!ARRAY_RESERVE(collection->items, collection->capacity,
                           collection->count + arrival->appended->lines->collections[c].count + 1))
            return false;
    }
    return arrival->base != NULL;
}

/* False without memory. */
static bool arrival_prepare(struct arrival *arrival)
{
    struct live_index *const index = &arrival->store->index;
    const struct image *const lines = arrival->appended->lines;
    arrival->additions = calloc(image_count_entries(lines) + 1, sizeof *arrival->additions);
    for (size_t c = 0; arrival->additions && c < lines->count; c++) {
        const struct collection *const collection = &lines->collections[c];
        arrival->table = index_table(index, collection->directory.string);
        arrival->last_numbered = collection_last_numbered(&index->base->collections[c]);
        map_release(&arrival->names);
        for (size_t i = 0; i < collection->count; i++)
            if (!addition_prepare(arrival, &collection->items[i]))
                return false;
    }
    CLEANUP(lock_release) struct lock *locked = lock_take(&index->lock);
    return arrival->additions &&
           (arrival->appended->is_late ? index_reserve_dirty(index, arrival->count)
                                       : base_reserve(arrival));
}

static void arrival_record(struct arrival *arrival)
{
    struct store *const store = arrival->store;
    struct state_db *const db = store->queue.db;
    const struct appended_lines *const appended = arrival->appended;
    const int64_t now = store->is_open ? arrival->time : store->queue.recorder.opening.note.time;
    for (size_t i = 0; i < arrival->count; i++) {
        struct addition *const addition = &arrival->additions[i];
        const struct slot *const slot = addition->slot;
        record_file(store, slot, &addition->file);
        recorder_add(store, recorder_owner(store, now), now,
                     event_of_write(slot_key(slot), NULL, addition->file.entry));
        if (!appended->is_late)
            continue;
        versions_add_current(db, slot_key(slot), addition->file.entry);
        appends_add_late(db, slot_key(slot), appended->follows);
        addition->sequence = queue_append(&store->queue, slot, NULL, addition->file.entry, 0);
    }
    if (appended->intent)
        journal_amend_intent(db, appended->intent);
    if (!appended->is_late && append_has_marks(appended->lines)) {
        lines_mark_extend(&arrival->mark, appended->lines, UINT64_MAX);
        appends_set_marks(db, &arrival->mark, NULL);
    }
}

/* Moves a slot to just before the store file's line after the first `follows`, if there is one. */
static void late_slot_place(const struct image *base, struct slot *slot, uint64_t follows)
{
    if (!append_has_marks(base))
        return;
    const struct collection *const collection = base->collections;
    struct entry_table *const table = slot->table;
    /* A line that a queued rename has moved no longer marks a place. */
    for (uint64_t i = follows; i < collection->count; i++) {
        const struct slot *const next =
            entry_table_find(table, entry_name(collection->items[i].entry));
        if (next->state != SLOT_VACANT) {
            entry_table_move_before(slot, next);
            return;
        }
    }
}

/* The number of the last line, where lines of several collections need numbers to keep an order. */
static uint32_t last_line(const struct image *image)
{
    uint32_t last = 0;
    for (size_t c = 0; c < image->count && image->count > 1; c++)
        for (size_t i = 0; i < image->collections[c].count; i++)
            if (image->collections[c].items[i].line > last)
                last = image->collections[c].items[i].line;
    return last;
}

static void blob_assign(struct blob **variable, struct blob *blob)
{
    blob_ref(blob);
    blob_drop(variable);
    *variable = blob;
}

static void base_extend(struct arrival *arrival)
{
    struct image *const base = arrival->base;
    const uint32_t last = last_line(base);
    for (size_t i = 0; i < arrival->count; i++) {
        struct slot *const slot = arrival->additions[i].slot;
        struct collection *const collection = image_collection(base, slot->table->directory.string);
        slot->stored = slot->file.entry;
        slot->line = last + arrival->additions[i].line;
        collection_add_item(collection, (struct item){slot->stored, slot->line});
        collection->identity = slot->table->identity;
    }
    const struct collection *const frame = arrival->appended->lines->collections;
    blob_assign(&base->collections->open, frame->open);
    blob_assign(&base->collections->close, frame->close);
    blob_assign(&base->collections->blank, frame->blank);
    index_set_base(&arrival->store->index, base);
    arrival->store->commits.mark = arrival->mark;
}

static void arrival_apply(struct arrival *arrival)
{
    struct store *const store = arrival->store;
    for (size_t i = 0; i < arrival->count; i++) {
        struct addition *const addition = &arrival->additions[i];
        struct slot *const slot = addition->slot;
        struct identity *const identity = &slot->table->identity;
        if (!identity->usual_key)
            identity_id(identity, entry_text(addition->file.entry), &identity->usual_key);
        addition->file.serial = ++store->index.serial;
        slot_swap_file(slot, &addition->file, SLOT_VACANT);
        slot->has_meta = true;
        slot->changed_outside = slot->is_unseen = store->is_open;
        if (addition->sequence == 0)
            continue;
        late_slot_place(store->index.base, slot, arrival->appended->follows);
        index_mark_dirty(&store->index, slot, addition->sequence);
        progress_mark_due(&store->progress, addition->sequence,
                          store->commits.late_in_a_row < LATE_COMMITS_AWAITED);
    }
    if (arrival->base)
        base_extend(arrival);
    else
        store->commits.has_late = true;
}

static void arrival_announce(const struct arrival *arrival)
{
    const struct store_listener *const listener = &arrival->store->listener;
    for (size_t i = 0; i < arrival->count && listener->changed; i++) {
        const struct slot *const slot = arrival->additions[i].slot;
        listener->changed(listener->context, slot_key(slot));
        if (i + 1 == arrival->count || arrival->additions[i + 1].slot->table != slot->table)
            listener->changed(listener->context,
                              (struct entry_key){slot->table->directory.string, NULL});
    }
}

int append_take(struct store *store, const struct appended_lines *appended, struct error *error)
{
    assert(lock_is_held(RANK_COMMIT));
    CLEANUP(arrival_release)
    struct arrival arrival = {.store = store,
                              .appended = appended,
                              .time = store->is_open ? clock_now() : store->info.modified,
                              .mark = store->commits.mark};
    struct state_db *const db = store->queue.db;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    /* The store file has the other lines, whatever becomes of this transaction. */
    state_db_begin(db, appended->is_late ? STATE_DB_DURABLE : STATE_DB_LAZY);
    const bool declines = !appended->is_late && may_be_written_back(store, appended->lines);
    if (!declines && arrival_prepare(&arrival))
        arrival_record(&arrival);
    else if (!declines)
        state_db_fail_no_memory(db);
    const int result = state_db_end(db, error);
    struct lock *index_locked = lock_take(&store->index.lock);
    store->index.is_base_growing = false;
    if (result == 0 && !declines)
        arrival_apply(&arrival);
    lock_release(&index_locked);
    if (result < 0 || declines)
        return result < 0 ? result : 1;
    lock_release(&locked);
    arrival_announce(&arrival);
    return 0;
}

/* Moves the entries after the first `count` to an image of their own. Null without memory. */
static struct image *image_split(struct image *image, size_t count)
{
    CLEANUP(image_drop) struct image *rest = image_copy_empty(image);
    struct collection *const collection = image->collections;
    for (size_t i = count; rest && i < collection->count; i++)
        if (!collection_add_item(rest->collections, collection->items[i]))
            return NULL;
    while (rest && collection->count > count)
        collection_strike(collection, --collection->count);
    return TAKE(rest);
}

int append_set_aside(struct store *store, bool was_committed, struct error *error)
{
    struct commits *const commits = &store->commits;
    struct backend *const backend = commits->backend;
    struct image *const base = store->index.base;
    image_drop(&commits->set_aside);
    commits->mark = (struct lines_mark){0};
    if (!append_has_marks(base))
        return 0;
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
    struct lines_mark known = {0};
    const bool has_mark = (was_committed && appends_mark(db, MARKED_NEXT, &known)) ||
                          appends_mark(db, MARKED_STORE, &known);
    lines_mark_extend(&commits->mark, base, known.count);
    const bool fits =
        has_mark && commits->mark.count == known.count && commits->mark.hash == known.hash;
    /* The names in those changes would go to equal lines that are still there. */
    if (fits && was_committed)
        journal_trim(db, commits->applied);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    if (has_mark && !fits && backend->pending_size > 0)
        return error_set(error, ERROR_INVALID,
                         "the file was rewritten, and ends in the middle of a line; finish that "
                         "line, or run 'entryfs recover' on the store");
    if (!fits)
        commits->mark = lines_mark_of(base);
    if (commits->mark.count == base->collections->count)
        return 0;
    commits->set_aside = image_split(base, commits->mark.count);
    return commits->set_aside ? 0 : error_no_memory(error);
}

int append_resume(struct store *store, struct error *error)
{
    CLEANUP(image_drop) struct image *lines = TAKE(store->commits.set_aside);
    if (lines && append_take(store, &(struct appended_lines){.lines = lines}, error) < 0)
        return error->code;
    if (!append_has_marks(store->index.base))
        return 0;
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_LAZY);
    appends_set_marks(db, &store->commits.mark, NULL);
    struct rows rows = appends_select_late(db);
    struct entry_key key;
    for (uint64_t follows; appends_next_late(&rows, &key, &follows);) {
        CLEANUP(lock_release) struct lock *locked = lock_take(&store->index.lock);
        struct slot *const slot = index_slot(&store->index, key);
        if (slot && slot->state == SLOT_LIVE && !slot->stored)
            late_slot_place(store->index.base, slot, follows);
    }
    rows_close(&rows);
    return queue_end(&store->queue, error);
}

void append_mark_anew(struct store *store)
{
    if (!append_has_marks(store->index.base))
        return;
    store->commits.mark = lines_mark_of(store->index.base);
    appends_set_marks(queue_begin(&store->queue, STATE_DB_LAZY), &store->commits.mark, NULL);
    struct error error = {0};
    if (queue_end(&store->queue, &error) < 0)
        log_error(&store->options.logger, &error);
}
