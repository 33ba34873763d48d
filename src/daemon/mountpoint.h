/*
 * The directory under a mount. One that entryfs made is left at mode 000, so that an absent mount
 * is an error to its readers and not an empty directory.
 *
 *     mountpoint_check, mountpoint_prepare, mount, mountpoint_seal if that worked,
 *     mountpoint_release
 */
#pragma once

#include "base/error.h"

/* Start from {.fd = -1}. */
struct mountpoint {
    char *path;  /* absolute and resolved */
    int channel; /* the /dev/fuse that mount.fuse3 has mounted already; else 0 */
    int fd;      /* the directory itself, if it is to be left at mode 000 */
    bool is_new;
};

/*
 * Refuses a mountpoint that is in use or would cover the store, and clears a dead mount. Under
 * drop_privileges, `given` is "/dev/fd/N", the channel.
 */
int mountpoint_check(struct mountpoint *mountpoint, const char *given, const char *store,
                     struct error *error);
/* Makes it if it is missing, and lifts mode 000, which fusermount3 would refuse. */
int mountpoint_prepare(struct mountpoint *mountpoint, struct error *error);
/* Sets mode 000 on the directory that the mount now covers, if it is new or had that mode. */
void mountpoint_seal(struct mountpoint *mountpoint);
/* Unless mountpoint_seal was called, this undoes mountpoint_prepare. */
void mountpoint_release(struct mountpoint *mountpoint);
