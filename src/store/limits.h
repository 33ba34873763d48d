/* Whether a change can be accepted: the limits of the disk, the queue and the store. */
#pragma once

#include "store/store.h"

/* Past either of these, a queue that cannot drain refuses saves. */
#define QUEUE_CHANGES_MAX 10000
#define QUEUE_BYTES_MAX ((uint64_t)64 << 20)

/* Fails as store_keep_state does, or with -ENOSPC if the disk or the queue lacks this much room. */
int store_check_room(struct store *store, size_t size, struct error *error);
/* Fails with -EROFS if the store is open for reading only. */
int store_check_writable(const struct store *store, struct error *error);
/* Under the queue's lock: whether it may take a change that makes the store grow by this much. */
int limits_check_queue(struct store *store, int64_t growth, struct error *error);
