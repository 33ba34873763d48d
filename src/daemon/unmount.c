/* Detaches a mount, and finds out whether its daemon will report on its last commit. */
#include "daemon/unmount.h"

#include "base/clock.h"
#include "base/file.h"
#include "daemon/control_socket.h"
#include "state/paths.h"

#include <poll.h>

/* A mount is busy for an instant whenever something looks at it. */
#define BUSY_TIMEOUT (300 * MILLISECOND)
/* A daemon that has not begun to stop this long after the unmount still serves a bind mount or
 * another namespace. */
enum {
    STOP_TIMEOUT_MILLISECONDS = 3000
};

static int detach_with_retries(const char *mountpoint, struct error *error)
{
    const int64_t deadline = clock_monotonic() + BUSY_TIMEOUT;
    int result = 0;
    while ((result = mount_detach(mountpoint, false, error)) == -EBUSY &&
           clock_monotonic() < deadline)
        clock_sleep(20 * MILLISECOND);
    return result;
}

static bool mount_find(const char *path, struct mount_entry *mount)
{
    if (mount_table_find_path(path, mount) && strcmp(mount->mountpoint, path) == 0)
        return true;
    mount_entry_release(mount);
    return mount_table_find_store(path, mount);
}

int daemon_unmount(const char *given, struct mount_entry *mount, int *control, struct error *error)
{
    CLEANUP(pointer_free) char *path = path_resolve(given);
    if (!path)
        return error_no_memory(error);
    if (!mount_find(path, mount)) {
        error_describe(error, -EINVAL,
                       "no store is mounted here; 'findmnt -t fuse.entryfs' lists the mounts");
        return error_in_file(error, given);
    }
    if (!mount_is_alive(mount->mountpoint))
        return mount_detach(mount->mountpoint, true, error) < 0 ? error->code : UNMOUNT_DAEMON_DEAD;

    if (!mount_names_store(mount))
        return mount_check_state(mount, error);
    if (!mount->is_read_only)
        control_await(mount->store);
    /* Connect first: once the mount is gone, the daemon takes no more connections. */
    CLEANUP(pointer_free) char *state_path = state_path_of(mount->store);
    const int fd = *control = state_path && !mount->is_read_only ? control_connect(state_path) : -1;
    CLEANUP(buffer_release) struct buffer payload = {0};
    const bool is_awaited = fd >= 0 && control_send(fd, FRAME_AWAIT, TEXT("")) &&
                            control_receive(fd, &payload) == FRAME_AWAIT;
    if (detach_with_retries(mount->mountpoint, error) < 0 || mount_check_state(mount, error) < 0)
        return error->code;
    return is_awaited && poll(&(struct pollfd){fd, POLLIN, 0}, 1, STOP_TIMEOUT_MILLISECONDS) > 0
               ? UNMOUNT_DAEMON_STOPPING
               : UNMOUNT_DAEMON_SILENT;
}
