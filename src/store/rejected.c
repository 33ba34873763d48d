#include "store/rejected.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "store/internal.h"

#include <stdio.h>
#include <syslog.h>

/* The newest is always kept; older ones go once all together are larger than this. */
#define REJECTED_BYTES_MAX ((int64_t)512 << 20)

static struct name stem_for(struct store *store, const char *name, int64_t now)
{
    /* Counting on from the newest keeps names unique after older ones have been pruned. */
    const struct text id = utf8_cut(name_stem(name), 200);
    struct name stem;
    unsigned ordinal = (unsigned)state_db_number(
        store->ledger, "SELECT count(*) FROM rejected WHERE name = ? AND time / 1000000000 = ?",
        PARAMETERS(parameter_string(name), parameter_number(now / SECOND)));
    do {
        const struct time_text stamp = time_stamp(now, ++ordinal);
        (void)snprintf(stem.string, sizeof stem.string, "%s-%.*s", stamp.string, (int)id.size,
                       id.data);
    } while (state_db_number(store->ledger, "SELECT 1 FROM rejected WHERE stem = ?",
                             PARAMETERS(parameter_string(stem.string))));
    return stem;
}

static struct name rejected_insert(struct store *store, struct entry_key key, struct text text,
                                   const struct error *reason)
{
    const int64_t now = clock_now();
    const struct name stem = stem_for(store, key.name, now);
    struct error placed = *reason;
    if (!placed.file[0])
        (void)snprintf(placed.file, sizeof placed.file, "%s/%s", key.directory, key.name);
    CLEANUP(buffer_release) struct buffer line = {0};
    error_format(&placed, &line);
    state_db_run(store->ledger,
                 "INSERT INTO rejected (collection, name, stem, time, reason, text)"
                 " VALUES (?, ?, ?, ?, ?, ?)",
                 PARAMETERS(KEY_PARAMETERS(key), parameter_string(stem.string),
                            parameter_number(now), parameter_string(buffer_string(&line)),
                            parameter_bytes(text.data ? text : TEXT(""))));
    state_db_run(
        store->ledger,
        "DELETE FROM rejected WHERE id IN (SELECT id FROM (SELECT id, row_number() OVER"
        " newest AS place, sum(length(text)) OVER newest AS bytes FROM rejected"
        " WINDOW newest AS (ORDER BY id DESC)) WHERE place > ? OR (place > 1 AND bytes > ?))",
        PARAMETERS(parameter_number(REJECTED_KEPT), parameter_number(REJECTED_BYTES_MAX)));
    return stem;
}

static void refusal_log(const struct store *store, struct entry_key key, const struct name *stem)
{
    store_log(store, LOG_WARNING, "%s/%s: refused; the reason is in .rejected/%s.why",
              key.directory, key.name, stem->string);
}

void rejected_keep_held(struct store *store, struct entry_key key, struct text text)
{
    struct error reason = {0};
    error_describe(&reason, ERROR_INVALID,
                   "the entry changed in the store while this text was held for its conflict "
                   "markers; merge again");
    const struct name stem = rejected_insert(store, key, text, &reason);
    refusal_log(store, key, &stem);
}

void store_reject(struct store *store, struct entry_key key, struct text text,
                  const struct error *reason)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    struct error error = {0};
    state_db_begin(store->ledger, STATE_DB_DURABLE);
    const struct name stem = rejected_insert(store, key, text, reason);
    if (state_db_end(store->ledger, &error) == 0) {
        refusal_log(store, key, &stem);
        return;
    }
    error_append(&error, " (%s/%s was refused, and its text could not be kept)", key.directory,
                 key.name);
    store_log_error(store, &error);
}

int store_visit_rejected(struct store *store, rejection_visitor *visit, void *context,
                         struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_READ);
    struct rows rows = state_db_query(
        store->ledger,
        "SELECT id, stem, collection, name, time, reason, length(text) FROM rejected ORDER BY id",
        NULL);
    while (rows_next(&rows))
        visit(context, &(struct rejection){.id = rows_number(&rows, 0),
                                           .stem = rows_string(&rows, 1),
                                           .key = {rows_string(&rows, 2), rows_string(&rows, 3)},
                                           .time = rows_number(&rows, 4),
                                           .reason = rows_string(&rows, 5),
                                           .size = (size_t)rows_number(&rows, 6)});
    rows_close(&rows);
    return state_db_end(store->ledger, error);
}

int store_read_rejected(struct store *store, int64_t id, struct buffer *out, struct error *error)
{
    CLEANUP(unlock) pthread_mutex_t *locked = lock(&store->write_lock);
    state_db_begin(store->ledger, STATE_DB_READ);
    struct rows rows = state_db_query(store->ledger, "SELECT text FROM rejected WHERE id = ?",
                                      PARAMETERS(parameter_number(id)));
    const bool found = rows_next(&rows);
    if (found)
        buffer_add(out, rows_bytes(&rows, 0));
    rows_close(&rows);
    const int result = state_db_end(store->ledger, error);
    if (result == 0 && !found)
        return error_set(error, -ENOENT, "that refused text is gone; list .rejected again");
    return result;
}
