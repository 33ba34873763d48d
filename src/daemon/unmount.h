/* Taking a mount away, from another process than its daemon. */
#pragma once

#include "daemon/mount_table.h"

/* What has become of the daemon. Unless it is stopping, a writable store still needs a sync. */
enum unmount_outcome {
    UNMOUNT_DAEMON_STOPPING, /* it commits its queue, and will report on the control socket */
    UNMOUNT_DAEMON_SILENT,   /* it will not report: it is read-only, or serves another mount */
    UNMOUNT_DAEMON_DEAD,     /* it had died, and the mount that it left is cleared */
};

/*
 * `given` is a mountpoint or a mounted store. Returns an outcome or a negative errno. Either way,
 * release `mount` and close `*control`, which starts at -1 and is for control_relay.
 */
int daemon_unmount(const char *given, struct mount_entry *mount, int *control, struct error *error);
