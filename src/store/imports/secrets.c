#include "store/imports/secrets.h"

#include "state/purged.h"
#include "store/store_struct.h"

int store_load_secrets(struct store *store, struct secret_hashes *hashes, struct error *error)
{
    purged_load(queue_begin(&store->queue, STATE_DB_READ), hashes);
    return queue_end(&store->queue, error);
}

int store_add_secrets(struct store *store, const struct secret_hashes *hashes, struct error *error)
{
    struct state_db *const db = queue_begin(&store->queue, STATE_DB_DURABLE);
    for (size_t i = 0; i < hashes->count; i++)
        purged_add(db, &hashes->items[i]);
    return queue_end(&store->queue, error);
}

int store_forget_secret(struct store *store, struct text plain, bool is_dry, struct error *error)
{
    CLEANUP(secret_hashes_release) struct secret_hashes hashes = {0};
    struct state_db *const db =
        queue_begin(&store->queue, is_dry ? STATE_DB_READ : STATE_DB_DURABLE);
    purged_load(db, &hashes);
    for (size_t i = 0; !is_dry && i < hashes.count; i++)
        if (secret_hash_is_of(&hashes.items[i], plain))
            purged_delete(db, &hashes.items[i]);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    CLEANUP(lock_release) struct lock *locked = lock_take(&store->queue.lock);
    if (!is_dry && state_db_compact(db, error) < 0)
        return error->code;
    return secret_hashes_include(&hashes, plain);
}

void secrets_note(struct store *store, const struct secret *secret)
{
    struct state_db *const db = store->queue.db;
    CLEANUP(secret_hashes_release) struct secret_hashes hashes = {0};
    purged_load(db, &hashes);
    if (secret_hashes_include(&hashes, secret->plain))
        return;
    struct secret_hash hash;
    struct error error;
    if (secret_hash_make(&hash, secret->plain, secret->marker, &error) < 0)
        state_db_fail(db, &error);
    else
        purged_add(db, &hash);
}
