#include "state/journal.h"

#include "state/sql.h"

void journal_append(struct state_db *db, const struct journal_record *record)
{
    const struct event_note *const event = &record->event;
    sql_run(db,
            "INSERT INTO queue (collection, name, sequence, base_digest, digest, additions,"
            " base_natural, natural_name, event, change, first, time, source, kind, program,"
            " last_change) VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?)",
            PARAMETERS(KEY_PARAMETERS(record->key), parameter_hash(record->sequence),
                       parameter_hash(record->base_digest), parameter_hash(record->digest),
                       parameter_number(record->additions), parameter_string(record->base_natural),
                       parameter_string(record->natural), parameter_number(event->id),
                       parameter_number(event->change), parameter_number(event->first),
                       parameter_number(event->time), parameter_number(event->source),
                       parameter_number(event->kind), parameter_string(event->program),
                       parameter_number(event->last_change)));
}

void journal_renumber(struct state_db *db, uint64_t sequence, uint64_t to)
{
    sql_run(db, "UPDATE queue SET sequence = ? WHERE sequence = ?",
            PARAMETERS(parameter_hash(to), parameter_hash(sequence)));
}

void journal_trim(struct state_db *db, uint64_t through)
{
    sql_run(db, "DELETE FROM queue WHERE sequence <= ?", PARAMETERS(parameter_hash(through)));
}

void journal_drop(struct state_db *db, struct entry_key key, uint64_t through)
{
    sql_run(db, "DELETE FROM queue WHERE collection = ? AND name = ? AND sequence <= ?",
            PARAMETERS(KEY_PARAMETERS(key), parameter_hash(through)));
}

void journal_drop_chain(struct state_db *db, uint64_t through)
{
    sql_run(db,
            "DELETE FROM queue WHERE sequence <= ?1 AND (collection, name) IN"
            " (SELECT collection, name FROM queue WHERE sequence = ?1)",
            PARAMETERS(parameter_hash(through)));
}

void journal_clear(struct state_db *db)
{
    journal_trim(db, INT64_MAX);
}

uint64_t journal_last(struct state_db *db)
{
    return (uint64_t)sql_number(db, "SELECT max(sequence) FROM queue", NULL);
}

struct rows journal_select_by_entry(struct state_db *db)
{
    return sql_query(db,
                     "SELECT collection, name, sequence, base_digest, digest, additions FROM queue"
                     " ORDER BY min(sequence) OVER (PARTITION BY collection, name), sequence",
                     NULL);
}

struct rows journal_select_renamed(struct state_db *db, const char *directory)
{
    return sql_query(db,
                     "SELECT collection, name, max(sequence), base_digest, digest, additions"
                     " FROM queue WHERE collection = ?1 AND digest = 0 AND name NOT IN (SELECT name"
                     " FROM versions WHERE collection = ?1 AND state != 'history') GROUP BY name",
                     PARAMETERS(parameter_string(directory)));
}

bool journal_next(struct rows *rows, struct journal_record *record)
{
    if (!rows_next(rows))
        return false;
    *record = (struct journal_record){.key = rows_key(rows),
                                      .sequence = rows_hash(rows, 2),
                                      .base_digest = rows_hash(rows, 3),
                                      .digest = rows_hash(rows, 4),
                                      .additions = (int32_t)rows_number(rows, 5)};
    return true;
}

/* An intent's first words fill the table's last columns, in order, whatever those are called. */
enum {
    INTENT_COLUMNS = 5
};

void journal_amend_intent(struct state_db *db, const struct intent *intent)
{
    sql_run(db, "DELETE FROM intent_words WHERE 1", NULL);
    for (int i = INTENT_COLUMNS; i < INTENT_WORDS; i++)
        if (intent->words[i] != 0)
            sql_run(db, "INSERT INTO intent_words VALUES (?, ?)",
                    PARAMETERS(parameter_number(i), parameter_hash(intent->words[i])));
}

void journal_set_intent(struct state_db *db, const struct intent *intent, uint64_t through)
{
    if (!intent) {
        sql_run(db, "DELETE FROM intent", NULL);
        return;
    }
    struct parameter parameters[1 + INTENT_COLUMNS + 1] = {parameter_hash(through)};
    for (int i = 0; i < INTENT_COLUMNS; i++)
        parameters[1 + i] = parameter_hash(intent->words[i]);
    sql_run(db, "INSERT OR REPLACE INTO intent VALUES (1, ?, ?, ?, ?, ?, ?)", parameters);
    journal_amend_intent(db, intent);
}

bool journal_intent(struct state_db *db, struct intent *intent, uint64_t *through)
{
    CLEANUP(rows_close) struct rows rows = sql_query(db, "SELECT * FROM intent", NULL);
    if (!rows_next(&rows))
        return false;
    *through = rows_hash(&rows, 1);
    for (int i = 0; i < INTENT_WORDS; i++)
        intent->words[i] =
            i < INTENT_COLUMNS
                ? rows_hash(&rows, 2 + i)
                : (uint64_t)sql_number(db, "SELECT word FROM intent_words WHERE position = ?",
                                       PARAMETERS(parameter_number(i)));
    return true;
}
