/* The entryfs mounts that this process can see. */
#pragma once

#include "base/error.h"

/* Start from {0}. */
struct mounted {
    char *store;
    char *mountpoint;
    bool is_read_only;
};

void mounted_release(struct mounted *mounted);

/* The mount that an absolute, resolved path lies in. False if that is not an entryfs mount. */
bool mounts_find_path(const char *path, struct mounted *mounted);
/* A mount of a resolved store; a writable one if there is one. */
bool mounts_find_store(const char *store, struct mounted *mounted);
/* Visits every entryfs mount, dead ones too. */
void mounts_visit(void (*visit)(void *context, const struct mounted *mounted), void *context);

/*
 * Asks the daemon something, so that it has also seen every close before this. False if it is gone.
 */
bool mount_is_alive(const char *mountpoint);
/* With `lazily`, also while it is in use. */
int mount_detach(const char *mountpoint, bool lazily, struct error *error);
/* Fails if a writable mount's state directory is no longer where it was. */
int mounted_check_state(const struct mounted *mounted, struct error *error);
