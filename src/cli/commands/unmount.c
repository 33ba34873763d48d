#include "base/clock.h"
#include "base/file.h"
#include "cli/dispatch.h"
#include "cli/output.h"
#include "daemon/control_socket.h"
#include "daemon/mount_table.h"
#include "state/paths.h"

#include <poll.h>

/* A mount is busy for an instant whenever something looks at it. */
#define BUSY_PATIENCE (300 * MILLISECOND)
/* A daemon that has not begun to stop by then still serves a bind mount or another namespace. */
enum {
    STOP_PATIENCE_MILLISECONDS = 3000
};

static int detach_patiently(const char *mountpoint, struct error *error)
{
    const int64_t deadline = clock_monotonic() + BUSY_PATIENCE;
    int result = 0;
    while ((result = mount_detach(mountpoint, false, error)) == -EBUSY &&
           clock_monotonic() < deadline)
        clock_sleep(20 * MILLISECOND);
    return result;
}

static int sync_run(const struct invocation *invocation, const char *store)
{
    struct invocation sync = *invocation;
    const char *arguments[] = {store};
    sync.command = command_find("sync");
    sync.operands = arguments;
    return dispatch(&sync, 1, arguments);
}

static int dead_mount_clear(const struct invocation *invocation, const struct mounted *mounted,
                            struct error *error)
{
    if (mount_detach(mounted->mountpoint, true, error) < 0)
        return error->code;
    output_warning(invocation, "%s: cleared a mount whose daemon had died", mounted->mountpoint);
    return mounted->is_read_only ? 0 : sync_run(invocation, mounted->store);
}

static bool mounted_find(const char *path, struct mounted *mounted)
{
    if (mounts_find_path(path, mounted) && strcmp(mounted->mountpoint, path) == 0)
        return true;
    mounted_release(mounted);
    return mounts_find_store(path, mounted);
}

static int unmount_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(pointer_free) char *path = path_resolve(invocation->operands[0]);
    CLEANUP(mounted_release) struct mounted mounted = {0};
    if (!path)
        return error_no_memory(error);
    if (!mounted_find(path, &mounted)) {
        error_describe(error, -EINVAL,
                       "no store is mounted here; 'findmnt -t fuse.entryfs' lists the mounts");
        return error_in_file(error, invocation->operands[0]);
    }
    if (!mount_is_alive(mounted.mountpoint))
        return dead_mount_clear(invocation, &mounted, error);

    CLEANUP(pointer_free) char *state_path = state_path_of(mounted.store);
    CLEANUP(fd_close) int fd = state_path && !mounted.is_read_only ? wire_connect(state_path) : -1;
    CLEANUP(buffer_release) struct buffer payload = {0};
    const bool is_awaited = fd >= 0 && wire_send(fd, FRAME_AWAIT, TEXT("")) &&
                            wire_receive(fd, &payload) == FRAME_AWAIT;
    if (detach_patiently(mounted.mountpoint, error) < 0)
        return error->code;
    if (mounted.is_read_only)
        return 0;
    if (mounted_check_state(&mounted, error) < 0)
        return error->code;
    if (is_awaited && poll(&(struct pollfd){fd, POLLIN, 0}, 1, STOP_PATIENCE_MILLISECONDS) > 0)
        return dispatch_relay(invocation, fd);
    return sync_run(invocation, mounted.store);
}

const struct command COMMAND_UNMOUNT = {
    .name = "unmount",
    .synopsis = "MOUNTPOINT",
    .summary = "commit everything and take the mount away",
    .description =
        "Unmounts, and waits until the store file holds every save. If it cannot be written,\n"
        "this says why and the saves stay queued. It also clears a mount whose daemon died.",
    .example = "entryfs unmount ~/memory",
    .operands_min = 1,
    .operands_max = 1,
    .run = unmount_run,
};
