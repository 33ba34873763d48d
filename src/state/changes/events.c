#include "state/changes/events.h"

#include "model/redact.h"
#include "state/sql.h"

#include <stdio.h>

void events_add(struct state_db *db, const struct event *event)
{
    const struct event_note *const note = &event->note;
    sql_run(db, "INSERT OR REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            PARAMETERS(KEY_PARAMETERS(event->key), parameter_number(note->id),
                       parameter_number(note->change), parameter_number(note->first),
                       parameter_number(note->time), parameter_number(note->source),
                       parameter_number(note->kind), parameter_string(note->program),
                       parameter_hash(event->before), parameter_hash(event->after),
                       parameter_number(event->number), parameter_number(note->last_change)));
}

struct rows events_select(struct state_db *db, int64_t after, size_t limit)
{
    return sql_query(db,
                     "SELECT * FROM events WHERE id > ?1 UNION ALL"
                     " SELECT * FROM queued_events WHERE id > ?1 ORDER BY id LIMIT ?2",
                     PARAMETERS(parameter_number(after), parameter_hash(limit)));
}

bool events_next(struct rows *rows, struct event *event)
{
    if (!rows_next(rows))
        return false;
    *event = (struct event){.note = {.id = rows_number(rows, 2),
                                     .change = rows_number(rows, 3),
                                     .first = rows_number(rows, 4),
                                     .last_change = rows_number(rows, 12),
                                     .time = rows_number(rows, 5),
                                     .source = (enum event_source)rows_number(rows, 6),
                                     .kind = (enum event_kind)rows_number(rows, 7)},
                            .key = rows_key(rows),
                            .before = rows_hash(rows, 9),
                            .after = rows_hash(rows, 10),
                            .number = rows_number(rows, 11)};
    (void)snprintf(event->note.program, sizeof event->note.program, "%s", rows_string(rows, 8));
    return true;
}

struct event_note events_last(struct state_db *db)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(
        db,
        "SELECT max(id), max(last_change), max(time) FROM"
        " (SELECT id, last_change, time FROM events WHERE id = (SELECT max(id) FROM events)"
        " UNION ALL SELECT id, last_change, time FROM queued_events)",
        NULL);
    if (!rows_next(&rows))
        return (struct event_note){0};
    return (struct event_note){.id = rows_number(&rows, 0),
                               .last_change = rows_number(&rows, 1),
                               .time = rows_number(&rows, 2)};
}

static void queue_detach(struct state_db *db)
{
    sql_run(db, "UPDATE queue SET event = NULL, program = NULL WHERE event NOT NULL", NULL);
}

void events_clear(struct state_db *db)
{
    queue_detach(db);
    sql_run(db, "DELETE FROM events WHERE 1", NULL);
}

static void names_purge(struct state_db *db, struct secret *secret)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT name, program, id FROM events", NULL);
    while (rows_next(&rows)) {
        const struct name name = redact_name(secret, rows_string(&rows, 0));
        const bool is_in_program = secret_occurs(secret, text_of(rows_string(&rows, 1)));
        if (is_in_program || strcmp(name.string, rows_string(&rows, 0)) != 0)
            sql_run(db, "UPDATE events SET name = ?, program = iif(?, '', program) WHERE id = ?",
                    PARAMETERS(parameter_string(name.string), parameter_number(is_in_program),
                               parameter_number(rows_number(&rows, 2))));
    }
}

void events_purge(struct state_db *db, struct secret *secret)
{
    sql_run(db, "INSERT OR IGNORE INTO events SELECT * FROM queued_events", NULL);
    queue_detach(db);
    names_purge(db, secret);
    /* A digest of text with a secret in it would let anyone test guesses. */
    sql_run(db,
            "WITH kept (digest) AS MATERIALIZED"
            " (SELECT 0 UNION SELECT digest FROM versions UNION SELECT digest FROM files)"
            " UPDATE events SET base_digest = iif(base_digest IN kept, base_digest, ?1),"
            " digest = iif(digest IN kept, digest, ?1)",
            PARAMETERS(parameter_hash(DIGEST_FORGOTTEN)));
}
