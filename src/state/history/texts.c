#include "state/history/texts.h"

#include "state/connection.h"
#include "state/history/delta.h"
#include "state/sql.h"

enum {
    PIECE_SIZE = 512 << 10,
    /* Few, since SQLite finds each part of a blob by walking there from the start. */
    PLAIN_PARTS = 3,
    /* Bounds what a damaged keyframe takes with it. */
    DELTAS_PER_KEYFRAME = 1000,
};

/* A row of `packed`. */
struct packed {
    int64_t id;
    int64_t base; /* 0 for a keyframe */
    size_t size;
    uint64_t hash;
};

#define ID(id) PARAMETERS(parameter_number(id))

void texts_add(struct state_db *db, int64_t version, struct text text)
{
    sql_run(db, "INSERT OR REPLACE INTO texts (version, text) VALUES (?, ?)",
            PARAMETERS(parameter_number(version), parameter_bytes(text)));
}

/* Whether the transaction is still well, given this buffer. */
static bool buffer_check(struct state_db *db, const struct buffer *buffer)
{
    return connection_check(db, buffer->failed ? SQLITE_NOMEM : SQLITE_OK);
}

/* Adds the next of so many parts of a plain text. Returns how many bytes are left, or -ENOENT. */
static int64_t plain_read(struct state_db *db, int64_t version, size_t parts, struct buffer *out)
{
    sqlite3_blob *blob = NULL;
    if (!sql_number(db, "SELECT 1 FROM texts WHERE version = ?", ID(version)) ||
        !connection_check(db, sqlite3_blob_open(db->connection.database, "main", "texts", "text",
                                                version, 0, &blob)))
        return -ENOENT;
    const size_t size = (size_t)sqlite3_blob_bytes(blob);
    const size_t most = size / parts + PIECE_SIZE;
    const size_t left = size > out->size ? size - out->size : 0, part = left < most ? left : most;
    if (part > 0 && buffer_reserve(out, left) &&
        connection_check(db,
                         sqlite3_blob_read(blob, out->data + out->size, (int)part, (int)out->size)))
        out->size += part;
    sqlite3_blob_close(blob);
    return buffer_check(db, out) ? (int64_t)(left - part) : -ENOENT;
}

static bool packed_find(struct state_db *db, int64_t id, struct packed *packed)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT base, size, hash FROM packed WHERE id = ?", ID(id));
    if (!rows_next(&rows))
        return false;
    *packed = (struct packed){id, rows_number(&rows, 0), (size_t)rows_number(&rows, 1),
                              rows_hash(&rows, 2)};
    return true;
}

static bool piece_read(struct state_db *db, int64_t id, struct buffer *out)
{
    CLEANUP(rows_close)
    struct rows rows = sql_query(db, "SELECT bytes FROM pieces WHERE packed = ? AND start = ?",
                                 PARAMETERS(parameter_number(id), parameter_hash(out->size)));
    const struct text bytes = rows_next(&rows) ? rows_bytes(&rows, 0) : TEXT_NONE;
    buffer_add(out, bytes);
    return buffer_check(db, out) && bytes.size > 0;
}

static bool packed_decode(struct state_db *db, const struct lease *lease,
                          const struct packed *packed, struct text base, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    while (piece_read(db, packed->id, &bytes))
        lease_yield(lease);
    lease_release(lease);
    const bool is_whole = delta_decode(base, buffer_text(&bytes), packed->size, packed->hash, out);
    lease_acquire(lease);
    return buffer_check(db, out) && is_whole;
}

static bool keyframe_read(struct state_db *db, const struct lease *lease, int64_t id,
                          struct buffer *out)
{
    struct packed packed;
    return packed_find(db, id, &packed) && packed_decode(db, lease, &packed, TEXT_NONE, out);
}

static int64_t packed_of(struct state_db *db, int64_t version)
{
    return sql_number(db, "SELECT id FROM packed WHERE version = ?", ID(version));
}

int texts_read(struct state_db *db, const struct lease *lease, int64_t version, struct buffer *out)
{
    /* It goes round again only if the text was replaced or dropped during a break. */
    for (int64_t tried = 0;;) {
        out->size = 0;
        if (plain_read(db, version, 1, out) == 0)
            return 0;
        struct packed packed;
        if (!packed_find(db, packed_of(db, version), &packed))
            return -ENOENT;
        if (packed.id == tried)
            return -EIO;
        tried = packed.id;
        CLEANUP(buffer_release) struct buffer base = {0};
        if ((packed.base == 0 || keyframe_read(db, lease, packed.base, &base)) &&
            packed_decode(db, lease, &packed, buffer_text(&base), out))
            return 0;
    }
}

int64_t texts_keyframe(struct state_db *db, int64_t version)
{
    return sql_number(db, "SELECT coalesce(base, id) FROM packed WHERE version = ?", ID(version));
}

int texts_read_keyframe(struct state_db *db, int64_t keyframe, struct buffer *out)
{
    return keyframe_read(db, NULL, keyframe, out) ? 0 : -EIO;
}

void packing_release(struct packing *packing)
{
    buffer_release(&packing->text);
    packing->keyframe = 0;
}

/*
 * Deltas grow as the entry drifts from its keyframe. Another is worth it while it is no larger than
 * the average so far, the keyframe included. Returns that size, or 0 if a keyframe is due.
 */
static size_t delta_limit(struct state_db *db, int64_t keyframe)
{
    return (size_t)sql_number(
        db,
        "SELECT iif(count < ?2, min(stored / 2, (stored + sum) / (count + 1)), 0) FROM packed,"
        " (SELECT count(*) AS count, coalesce(sum(stored), 0) AS sum FROM packed WHERE base = ?1)"
        " WHERE id = ?1",
        PARAMETERS(parameter_number(keyframe), parameter_number(DELTAS_PER_KEYFRAME)));
}

/* Fills in `packed`, and encodes `text` as `bytes`. False unless they give `text` back. */
static bool packed_encode(struct packed *packed, const struct packing *packing, size_t limit,
                          struct buffer *text, struct buffer *bytes)
{
    if (limit > 0)
        delta_encode(buffer_text(&packing->text), buffer_text(text), bytes);
    const bool is_delta = limit > 0 && bytes->size <= limit;
    if (!is_delta)
        delta_encode(TEXT_NONE, buffer_text(text), bytes);
    *packed = (struct packed){packed->id, is_delta ? packing->keyframe : 0, text->size,
                              text_hash(buffer_text(text))};
    return delta_decode(is_delta ? buffer_text(&packing->text) : TEXT_NONE, buffer_text(bytes),
                        packed->size, packed->hash, text);
}

static void pieces_write(struct state_db *db, const struct lease *lease, int64_t id,
                         struct text bytes)
{
    for (size_t offset = 0; offset < bytes.size; offset += PIECE_SIZE) {
        const size_t left = bytes.size - offset;
        const struct text piece = {bytes.data + offset, left < PIECE_SIZE ? left : PIECE_SIZE};
        sql_run(db, "INSERT INTO pieces SELECT id, ?2, ?3 FROM packed WHERE id = ?1",
                PARAMETERS(parameter_number(id), parameter_hash(offset), parameter_bytes(piece)));
        lease_yield(lease);
    }
}

/* False if the row, its base or the plain text has gone meanwhile. */
static bool packed_attach(struct state_db *db, const struct packed *packed, int64_t version,
                          size_t stored)
{
    sql_run(db,
            "UPDATE packed SET version = ?2, base = nullif(?3, 0), size = ?4, hash = ?5,"
            " stored = ?6 WHERE id = ?1 AND EXISTS (SELECT 1 FROM texts WHERE version = ?2)"
            " AND (?3 = 0 OR EXISTS (SELECT 1 FROM packed WHERE id = ?3))"
            " AND ?6 = (SELECT sum(length(bytes)) FROM pieces WHERE packed = ?1)",
            PARAMETERS(parameter_number(packed->id), parameter_number(version),
                       parameter_number(packed->base), parameter_hash(packed->size),
                       parameter_hash(packed->hash), parameter_hash(stored)));
    if (packed_of(db, version) != packed->id)
        return false;
    sql_run(db, "DELETE FROM texts WHERE version = ?", ID(version));
    return true;
}

void texts_pack(struct state_db *db, const struct lease *lease, struct packing *packing,
                int64_t version)
{
    /* The row comes first, so that texts_drop_unfinished cancels all that follows. */
    sql_run(db, "INSERT INTO packed DEFAULT VALUES", NULL);
    struct packed packed = {.id = sql_last_row(db)};
    CLEANUP(buffer_release) struct buffer text = {0}, bytes = {0};
    int64_t left = 0;
    while ((left = plain_read(db, version, PLAIN_PARTS, &text)) > 0)
        lease_yield(lease);
    if (packing->text.size == 0 && !keyframe_read(db, lease, packing->keyframe, &packing->text))
        packing_release(packing);
    const size_t limit = delta_limit(db, packing->keyframe);

    lease_release(lease);
    const bool is_verified = left == 0 && packed_encode(&packed, packing, limit, &text, &bytes);
    lease_acquire(lease);

    if (buffer_check(db, &text) && buffer_check(db, &bytes) && is_verified)
        pieces_write(db, lease, packed.id, buffer_text(&bytes));
    if (!is_verified || !packed_attach(db, &packed, version, bytes.size)) {
        sql_run(db, "DELETE FROM packed WHERE id = ?", ID(packed.id));
    } else if (packed.base == 0) {
        packing_release(packing);
        *packing = (struct packing){packed.id, text};
        text = (struct buffer){0};
    }
}

void texts_replace(struct state_db *db, struct packing *packing, int64_t version, struct text text)
{
    const bool was_packed = packed_of(db, version) != 0;
    sql_run(db, "UPDATE packed SET version = NULL WHERE version = ?", ID(version));
    texts_add(db, version, text);
    if (was_packed)
        texts_pack(db, NULL, packing, version);
}

void texts_drop_unfinished(struct state_db *db)
{
    sql_run(db, "DELETE FROM packed WHERE version IS NULL AND stored IS NULL", NULL);
}
