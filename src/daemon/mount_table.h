/* The entryfs mounts in the kernel's mount table: finding them, probing them, detaching them. */
#pragma once

#include "base/error.h"

/* One row of the table. Start from {0}. */
struct mount_entry {
    char *store;
    char *mountpoint;
    bool is_read_only;
    bool is_unguarded; /* it admits other users, and the kernel does not check their permissions */
};

void mount_entry_release(struct mount_entry *mount);
/* False if `store` is no path, because the mount was made under drop_privileges with no fsname. */
bool mount_names_store(const struct mount_entry *mount);

/* The mount that an absolute, resolved path lies in. False if that is not an entryfs mount. */
bool mount_table_find_path(const char *path, struct mount_entry *mount);
/* A mount of a resolved store; a writable one if there is one. */
bool mount_table_find_store(const char *store, struct mount_entry *mount);
/* Visits every entryfs mount, also those whose daemon has died. */
void mount_table_visit(void (*visit)(void *context, const struct mount_entry *mount),
                       void *context);

/* False if the daemon is gone. This sends it a request, and it takes requests in order, so
 * afterwards it has also seen every earlier close. */
bool mount_is_alive(const char *mountpoint);
/* With `lazily`, also while it is in use. */
int mount_detach(const char *mountpoint, bool lazily, struct error *error);
/* Fails if a writable mount's state directory is no longer where it was, or is not known. */
int mount_check_state(const struct mount_entry *mount, struct error *error);
