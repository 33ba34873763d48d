/* Telling ahead of a save whether there is room for it. */
#pragma once

#include "store/store.h"

/* Past either of these, a queue that cannot drain refuses saves. */
#define QUEUE_CHANGES_MAX 10000
#define QUEUE_BYTES_MAX ((uint64_t)64 << 20)

/* Fails with -ENOSPC if the disk or the queue is too full for an entry of this size. */
int store_check_room(struct store *store, size_t size, struct error *error);
