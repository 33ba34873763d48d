/* `entryfs unmount` takes a mount away, and sees that its queue is committed. */
#include "daemon/unmount.h"
#include "cli/dispatch.h"
#include "cli/output.h"

static int sync_run(const struct invocation *invocation, const char *store)
{
    struct invocation sync = *invocation;
    const char *arguments[] = {store};
    sync.command = command_find("sync");
    sync.operands = arguments;
    return dispatch(&sync, 1, arguments);
}

static int unmount_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    CLEANUP(fd_close) int fd = -1;
    const int outcome = daemon_unmount(invocation->operands[0], &mount, &fd, error);
    if (outcome < 0)
        return outcome;
    if (outcome == UNMOUNT_DAEMON_STOPPING)
        return control_relay(fd, invocation->out, invocation->err, error);
    if (outcome == UNMOUNT_DAEMON_DEAD)
        output_warning(invocation, "%s: cleared a mount whose daemon had died", mount.mountpoint);
    return mount.is_read_only ? 0 : sync_run(invocation, mount.store);
}

const struct command COMMAND_UNMOUNT = {
    .name = "unmount",
    .synopsis = "MOUNTPOINT",
    .summary = "commit everything and take the mount away",
    .description =
        "Unmounts, and waits until the store holds every save. If it cannot be written,\n"
        "this says why and the saves stay queued. It also clears a mount whose daemon died.",
    .example = "entryfs unmount ~/memory",
    .operands = {.min = 1, .max = 1},
    .run = unmount_run,
};
