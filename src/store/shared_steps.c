#include "store/shared_steps.h"

#include "state/file_meta.h"
#include "state/rejected.h"
#include "store/store_struct.h"

void record_file(struct store *store, const struct slot *slot, const struct file *file)
{
    assert(lock_is_held(RANK_QUEUE));
    const struct attributes usual = store_default_attributes(store, 0);
    struct name natural;
    file_meta_put(store->queue.db, slot_key(slot), file, slot_natural(slot, file->entry, &natural),
                  &usual);
}

void record_conflict(const struct store *store, struct entry_key key)
{
    store_log(store, LOG_WARNING, "%s/%s: conflict; the other version is in .history",
              key.directory, key.name);
}

void record_dropped_unmerged(struct store *store, struct entry_key key, struct text text)
{
    assert(lock_is_held(RANK_QUEUE));
    struct error reason = {0};
    error_describe(&reason, ERROR_INVALID,
                   "the entry changed in the store while this text was held for its conflict "
                   "markers; merge again");
    const struct name stem = rejected_add(store->queue.db, key, text, &reason);
    record_refusal(store, key, &stem);
}

void record_refusal(const struct store *store, struct entry_key key, const struct name *stem)
{
    store_log(store, LOG_WARNING, "%s/%s: refused; the reason is in .rejected/%s.why",
              key.directory, key.name, stem->string);
}
