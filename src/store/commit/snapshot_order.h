/*
 * The order in which our snapshots were made. Their times give it, unless the clock has been set
 * back. Only while they do not, the file backups/.order lists the names, oldest first.
 */
#pragma once

#include "store/snapshots.h"

/* Sorts them by the order of making. Returns a negative errno. */
int snapshot_order_apply(const char *state_path, struct snapshots *snapshots);
/* Given a sorted list, makes the one called `name` the newest, there and for later lists. */
int snapshot_order_put_last(const struct store_info *info, struct snapshots *snapshots,
                            const char *name, const char *temporary);
/* For when there is no snapshot left. */
void snapshot_order_forget(const char *state_path);
