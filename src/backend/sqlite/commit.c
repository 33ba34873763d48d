/*
 * A commit is one transaction, whose cost follows the changes and not the database:
 *
 * 1. Before it, the keys of the new entries are worked out.
 * 2. With the write lock held, each row is compared with its record before it is touched, and a
 *    difference rolls all back. The owner may have changed any other row.
 * 3. Deletes go first, since a later change may take over a key.
 * 4. After COMMIT the records take their new entries, by steps that cannot fail. They are left
 *    stale, so that they come to know their rows as the database really holds them.
 *
 * No intent is needed. After a crash the database has all of a commit or none, and replay sees that
 * from the entries.
 */
#include "backend/sqlite/commit.h"

#include <stdlib.h>

/* The records that one change leaves and enters. They are the same for an ordinary edit. */
struct move {
    struct record *from;
    struct record *to;
};

static int entry_key_add(struct buffer *key, const struct database *database, struct entry *entry,
                         struct error *error)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
    return entry_pin(&pinned, error) < 0
               ? error->code
               : key_add_for_entry(key, database->format->database, entry_text(pinned), error);
}

static int overtaken(const struct key_index *index, struct error *error)
{
    error_describe(error, ERROR_OVERTAKEN,
                   "another program changed the same rows meanwhile; try again");
    return error_in_file(error, index->database.path);
}

static int move_plan(struct key_index *index, const struct change *change, struct move *move,
                     struct error *error)
{
    CLEANUP(buffer_release) struct buffer old = {0}, new = {0};
    move->from =
        change->before ? map_get(&index->by_name, text_of(entry_name(change->before))) : NULL;
    if (change->before && !move->from)
        return overtaken(index, error);
    if (!change->after)
        return 0;
    if (entry_key_add(&new, &index->database, change->after, error) < 0 ||
        (change->before && entry_key_add(&old, &index->database, change->before, error) < 0))
        return error->code;
    move->to = text_equal(buffer_text(&old), buffer_text(&new))
                   ? move->from
                   : key_index_claim(index, buffer_text(&new));
    return move->to ? 0 : error_no_memory(error);
}

/* Deletes the record's rows if `entry` is null. */
static int record_write(struct key_index *index, struct record *record, struct entry *entry,
                        struct error *error)
{
    CLEANUP(stored_rows_release) struct stored_rows stored = {0};
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
    /* Only this commit can have made it stale, and then it has compared the rows already. */
    const bool is_checked = record->is_stale;
    key_index_mark_stale(index, record);
    if (entry_pin(&pinned, error) < 0 || key_index_fetch(index, record, &stored, error) < 0)
        return error->code;
    if (!is_checked && stored_rows_hash(&stored) != record->hash)
        return overtaken(index, error);
    if (!entry)
        return tables_remove(&index->database, &stored, error);
    int64_t id = 0;
    if (tables_put(&index->database, &stored, entry_text(pinned), &id, error) < 0)
        return error->code;
    return key_index_add_id(index, record, id) ? 0 : error_no_memory(error);
}

static int moves_write(struct key_index *index, const struct changeset *changeset,
                       const struct move *moves, struct error *error)
{
    CLEANUP(transaction_release) struct transaction transaction = {0};
    if (transaction_begin(&transaction, &index->database, true, error) < 0 ||
        key_index_list_added(index, error) < 0)
        return error->code;
    for (size_t i = 0; i < changeset->count; i++)
        if (moves[i].from && moves[i].from != moves[i].to &&
            record_write(index, moves[i].from, NULL, error) < 0)
            return error->code;
    for (size_t i = 0; i < changeset->count; i++)
        if (moves[i].to && record_write(index, moves[i].to, changeset->changes[i].after, error) < 0)
            return error->code;
    return transaction_commit(&transaction, error);
}

static void moves_adopt(struct key_index *index, const struct changeset *changeset,
                        const struct move *moves)
{
    for (size_t i = 0; i < changeset->count; i++) {
        if (moves[i].from) {
            key_index_set_entry(index, moves[i].from, NULL);
            moves[i].from->hash = 0;
        }
    }
    for (size_t i = 0; i < changeset->count; i++) {
        if (moves[i].to) {
            /* An entry of another name had this key. It is reported as deleted, and so is kept. */
            index->has_news |= moves[i].to->entry != NULL;
            key_index_set_entry(index, moves[i].to, changeset->changes[i].after);
            moves[i].to->hash = 0;
        }
    }
    text_cache_note(&index->cache, changeset);
}

int key_index_commit(struct key_index *index, const struct changeset *changeset,
                     struct error *error)
{
    if (changeset->count == 0)
        return 0;
    if (index->must_list || index->stale || index->has_news)
        return overtaken(index, error);
    CLEANUP(pointer_free) struct move *moves = calloc(changeset->count, sizeof *moves);
    if (!moves || !map_reserve(&index->by_name, changeset->count))
        return error_no_memory(error);
    for (size_t i = 0; i < changeset->count; i++)
        if (move_plan(index, &changeset->changes[i], &moves[i], error) < 0)
            return error->code;
    if (moves_write(index, changeset, moves, error) < 0)
        return error->code;
    moves_adopt(index, changeset, moves);
    return 0;
}

int database_apply(struct database *database, const struct change *change, struct error *error)
{
    CLEANUP(buffer_release) struct buffer old = {0}, new = {0};
    CLEANUP(stored_rows_release) struct stored_rows left = {0}, entered = {0};
    CLEANUP(entry_drop) struct entry *entry = entry_ref(change->after);
    if (entry_pin(&entry, error) < 0 ||
        (entry && entry_key_add(&new, database, entry, error) < 0) ||
        (change->before && entry_key_add(&old, database, change->before, error) < 0))
        return error->code;
    if (change->before && !text_equal(buffer_text(&old), buffer_text(&new)) &&
        (tables_fetch(database, buffer_text(&old), NULL, &left, error) < 0 ||
         tables_remove(database, &left, error) < 0))
        return error->code;
    if (entry && (tables_fetch(database, buffer_text(&new), NULL, &entered, error) < 0 ||
                  tables_put(database, &entered, entry_text(entry), &(int64_t){0}, error) < 0))
        return error->code;
    return 0;
}
