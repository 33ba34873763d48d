#include "state/purged.h"

#include "state/sql.h"
#include "json/secret.h"

void purged_load(struct state_db *db, struct secret_hashes *hashes)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(
        db, "SELECT size, salt, rolling, digest, marker FROM purged ORDER BY rowid", NULL);
    while (rows_next(&rows)) {
        struct secret_hash hash = {.size = (size_t)rows_number(&rows, 0),
                                   .rolling = (uint16_t)rows_number(&rows, 2)};
        const struct text salt = rows_bytes(&rows, 1), digest = rows_bytes(&rows, 3);
        const struct text marker = text_of(rows_string(&rows, 4));
        if (hash.size < SECRET_SIZE_MIN || salt.size != sizeof hash.salt ||
            digest.size != sizeof hash.digest || marker.size >= sizeof hash.marker)
            continue;
        memcpy(hash.salt, salt.data, salt.size);
        memcpy(hash.digest, digest.data, digest.size);
        memcpy(hash.marker, marker.data, marker.size);
        if (!ARRAY_APPEND(hashes->items, hashes->count, hashes->capacity, hash))
            state_db_fail_no_memory(db);
    }
}

static struct parameter salt_parameter(const struct secret_hash *hash)
{
    return parameter_bytes((struct text){hash->salt, sizeof hash->salt});
}

void purged_add(struct state_db *db, const struct secret_hash *hash)
{
    sql_run(db, "INSERT OR IGNORE INTO purged VALUES (?, ?, ?, ?, ?)",
            PARAMETERS(parameter_hash(hash->size), salt_parameter(hash),
                       parameter_number(hash->rolling),
                       parameter_bytes((struct text){hash->digest, sizeof hash->digest}),
                       parameter_string(hash->marker)));
}

void purged_delete(struct state_db *db, const struct secret_hash *hash)
{
    sql_run(db, "DELETE FROM purged WHERE salt = ?", PARAMETERS(salt_parameter(hash)));
}
