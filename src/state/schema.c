#include "state/schema.h"

#include "state/changes/events.h"

/* Times are nanoseconds since 1970. A digest is json_digest, and 0 stands for "no entry". */
const char SCHEMA_1[] =
    "BEGIN;"
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"

    /* The journal. The text of a name's last change is its current version. */
    "CREATE TABLE queue (sequence INTEGER PRIMARY KEY, collection TEXT NOT NULL,"
    " name TEXT NOT NULL, base_digest INTEGER NOT NULL, base_natural TEXT,"
    " digest INTEGER NOT NULL, natural_name TEXT, additions INTEGER NOT NULL);"

    /* The latest commit, of the queue up to `through`. The other columns are the backend's. */
    "CREATE TABLE intent (id INTEGER PRIMARY KEY CHECK (id = 1), through INTEGER NOT NULL,"
    " temporary INTEGER NOT NULL, new_inode INTEGER NOT NULL, old_inode INTEGER NOT NULL,"
    " old_size INTEGER NOT NULL, old_modified INTEGER NOT NULL);"

    /*
     * A current version is a copy of what was saved, in case the owner replaces it unobserved. A
     * digest of 0 marks text with conflict markers.
     */
    "CREATE TABLE versions (id INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL,"
    " state TEXT NOT NULL CHECK (state IN ('current', 'history', 'trash')),"
    " time INTEGER NOT NULL, ordinal INTEGER NOT NULL DEFAULT 0, digest INTEGER NOT NULL,"
    " view_size INTEGER NOT NULL, conflict INTEGER NOT NULL DEFAULT 0);"
    "CREATE INDEX versions_by_name ON versions (collection, name);"
    "CREATE TABLE texts (version INTEGER PRIMARY KEY, text BLOB NOT NULL);"
    "CREATE TRIGGER versions_own_texts AFTER DELETE ON versions"
    " BEGIN DELETE FROM texts WHERE version = old.id; END;"

    /* What the store file cannot say about an entry's file. `held` means unmerged. */
    "CREATE TABLE files (collection TEXT NOT NULL, name TEXT NOT NULL, digest INTEGER NOT NULL,"
    " bytes_hash INTEGER NOT NULL, natural_name TEXT, mode INTEGER, user INTEGER, grp INTEGER,"
    " modified INTEGER NOT NULL, changed INTEGER NOT NULL, held INTEGER NOT NULL, exact BLOB,"
    " UNIQUE (collection, name));"
    "CREATE INDEX files_aliased ON files (natural_name) WHERE natural_name IS NOT NULL;"

    /* Where names that the store file lacks stand among those that it has. */
    "CREATE TABLE positions (collection TEXT NOT NULL, name TEXT NOT NULL,"
    " position INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;"

    "CREATE TABLE rejected (id INTEGER PRIMARY KEY AUTOINCREMENT, stem TEXT NOT NULL UNIQUE,"
    " collection TEXT NOT NULL, name TEXT NOT NULL, time INTEGER NOT NULL, reason TEXT NOT NULL,"
    " text BLOB NOT NULL);"
    "PRAGMA user_version = 1;"
    "COMMIT;";

/* clang-format off */
#define TABLES_2(TABLE)                                                                            \
    /* See state/appends.h for these two. */                                                       \
    TABLE " line_marks (file INTEGER PRIMARY KEY, count INTEGER NOT NULL, hash INTEGER NOT NULL);" \
    TABLE " late_lines (id INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL,"     \
    " follows INTEGER NOT NULL);"                                                                  \
    /* Those words of the intent that its own table has no column for, unless they are 0. */       \
    TABLE " intent_words (position INTEGER PRIMARY KEY, word INTEGER NOT NULL);"                   \
    /* See state/imported.h and state/purged.h. */                                                 \
    TABLE " imported (collection TEXT NOT NULL, name TEXT NOT NULL, replaced INTEGER NOT NULL,"    \
    " digest INTEGER NOT NULL, updated INTEGER NOT NULL, is_guess INTEGER NOT NULL, text BLOB,"    \
    " UNIQUE (collection, name, replaced));"                                                       \
    TABLE " purged (size INTEGER NOT NULL, salt BLOB NOT NULL UNIQUE, rolling INTEGER NOT NULL,"   \
    " digest BLOB NOT NULL, marker TEXT NOT NULL);"                                                \
    /* See state/changes/events.h. */                                                              \
    TABLE " events (collection TEXT NOT NULL, name TEXT NOT NULL, id INTEGER PRIMARY KEY,"         \
    " change INTEGER NOT NULL, first INTEGER NOT NULL, time INTEGER NOT NULL,"                     \
    " source INTEGER NOT NULL, kind INTEGER NOT NULL, program TEXT NOT NULL,"                      \
    " base_digest INTEGER NOT NULL, digest INTEGER NOT NULL, number INTEGER NOT NULL,"             \
    " last_change INTEGER NOT NULL);"                                                              \
    /* See state/history/texts.h for these two, and state/history/retention.h for the next two. */ \
    TABLE " packed (id INTEGER PRIMARY KEY AUTOINCREMENT, version INTEGER UNIQUE, base INTEGER,"   \
    " size INTEGER, hash INTEGER, stored INTEGER);"                                                \
    TABLE " pieces (packed INTEGER NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL,"         \
    " UNIQUE (packed, start));"                                                                    \
    TABLE " surplus (version INTEGER PRIMARY KEY, collection TEXT NOT NULL, name TEXT NOT NULL,"   \
    " time INTEGER NOT NULL, digest INTEGER NOT NULL, size INTEGER NOT NULL);"                     \
    TABLE " surplus_totals (collection TEXT NOT NULL, name TEXT NOT NULL, size INTEGER NOT NULL,"  \
    " is_saved INTEGER NOT NULL, PRIMARY KEY (collection, name)) WITHOUT ROWID;"                   \
    /* The highest id that a deleted version had, so that no id is used twice. */                  \
    TABLE " last_version (one INTEGER PRIMARY KEY CHECK (one = 1), id INTEGER NOT NULL);"          \
    /* See state/bases.h for these three. */                                                       \
    TABLE " owner_bases (collection TEXT NOT NULL, name TEXT NOT NULL, written INTEGER NOT NULL,"  \
    " read INTEGER NOT NULL, committed INTEGER NOT NULL, PRIMARY KEY (collection, name))"          \
    " WITHOUT ROWID;"                                                                              \
    TABLE " base_texts (collection TEXT NOT NULL, name TEXT NOT NULL, digest INTEGER NOT NULL,"    \
    " text BLOB NOT NULL, UNIQUE (collection, name, digest));"                                     \
    TABLE " conflict_bases (version INTEGER PRIMARY KEY, digest INTEGER NOT NULL);"

#define SPELLED(number) #number
#define DIGITS(number) SPELLED(number)

/* A save's event is part of its row in the queue, until that row goes. */
#define EVENTS_IN_QUEUE                                                                            \
    "ALTER TABLE queue ADD event INTEGER; ALTER TABLE queue ADD change INTEGER;"                   \
    "ALTER TABLE queue ADD first INTEGER; ALTER TABLE queue ADD time INTEGER;"                     \
    "ALTER TABLE queue ADD source INTEGER; ALTER TABLE queue ADD kind INTEGER;"                    \
    "ALTER TABLE queue ADD program TEXT; ALTER TABLE queue ADD last_change INTEGER;"               \
    "CREATE VIEW queued_events AS SELECT collection, name, event AS id, change, first, time,"      \
    " source, kind, program, base_digest, digest, 0 AS number, last_change FROM queue"             \
    " WHERE event NOT NULL;"                                                                       \
    "CREATE TRIGGER queue_leaves_events AFTER DELETE ON queue WHEN old.event NOT NULL BEGIN"       \
    " INSERT OR IGNORE INTO events VALUES (old.collection, old.name, old.event, old.change,"       \
    " old.first, old.time, old.source, old.kind, old.program, old.base_digest, old.digest, 0,"     \
    " old.last_change); END;"                                                                      \
    "CREATE TRIGGER events_are_bounded AFTER INSERT ON events WHEN new.id % 256 = 0 BEGIN"         \
    " DELETE FROM events WHERE id <= new.id - " DIGITS(EVENTS_KEPT) "; END;"

#define HISTORY_2                                                                                  \
    /* An entry's newest history lies beside its current version, so a save writes one page. */    \
    "DROP INDEX versions_by_name;"                                                                 \
    "CREATE INDEX versions_by_name ON versions"                                                    \
    " (collection, name, state DESC, time / 1000000000, ordinal, digest);"                         \
    "CREATE INDEX versions_in_conflict ON versions (collection, name, state) WHERE conflict;"      \
    "CREATE INDEX packed_by_base ON packed (base, stored) WHERE base IS NOT NULL;"                 \
    "CREATE INDEX surplus_by_name ON surplus (collection, name);"                                  \
    "CREATE INDEX surplus_by_time ON surplus (time);"                                              \
    "CREATE INDEX surplus_by_digest ON surplus (digest, collection, name);"                        \
    "CREATE INDEX surplus_totals_by_size ON surplus_totals (is_saved, size);"                      \
    "CREATE TRIGGER versions_keep_last_id AFTER DELETE ON versions"                                \
    " WHEN NOT EXISTS (SELECT 1 FROM versions WHERE id > old.id) BEGIN"                            \
    " INSERT INTO last_version VALUES (1, old.id)"                                                 \
    "  ON CONFLICT (one) DO UPDATE SET id = max(id, old.id); END;"                                 \
    "CREATE TRIGGER history_owns_rows AFTER DELETE ON versions WHEN old.state = 'history' BEGIN"   \
    " DELETE FROM conflict_bases WHERE version = old.id;"                                          \
    " DELETE FROM surplus WHERE version = old.id;"                                                 \
    " UPDATE packed SET version = NULL WHERE version = old.id; END;"                               \
    /* A text without a version goes unless a delta needs it, and then so does its keyframe. */    \
    "CREATE TRIGGER packed_is_released AFTER UPDATE OF version ON packed"                          \
    " WHEN new.version IS NULL BEGIN"                                                              \
    " DELETE FROM packed WHERE id = old.id"                                                        \
    "  AND NOT EXISTS (SELECT 1 FROM packed WHERE base = old.id);"                                 \
    " DELETE FROM packed WHERE id = old.base AND version IS NULL"                                  \
    "  AND NOT EXISTS (SELECT 1 FROM packed WHERE base = old.base); END;"                          \
    "CREATE TRIGGER packed_owns_pieces AFTER DELETE ON packed BEGIN"                               \
    " DELETE FROM pieces WHERE packed = old.id; END;"                                              \
    "CREATE TRIGGER surplus_grows AFTER INSERT ON surplus BEGIN"                                   \
    " INSERT INTO surplus_totals VALUES (new.collection, new.name, new.size, 0)"                   \
    "  ON CONFLICT (collection, name) DO UPDATE SET size = size + new.size; END;"                  \
    "CREATE TRIGGER surplus_shrinks AFTER DELETE ON surplus BEGIN"                                 \
    " UPDATE surplus_totals SET size = size - old.size"                                            \
    "  WHERE collection = old.collection AND name = old.name;"                                     \
    " DELETE FROM surplus_totals"                                                                  \
    "  WHERE collection = old.collection AND name = old.name AND size <= 0; END;"

const char SCHEMA_UPGRADE[] =
    "BEGIN;" TABLES_2("CREATE TABLE") EVENTS_IN_QUEUE HISTORY_2
    "PRAGMA user_version = 2;"
    "COMMIT;";

const char SCHEMA_STAND_INS[] = TABLES_2("CREATE TEMP TABLE")
    "CREATE TEMP VIEW queued_events AS SELECT * FROM events;";
/* clang-format on */
