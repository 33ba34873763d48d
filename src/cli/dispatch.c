#include "cli/dispatch.h"

#include "base/clock.h"
#include "base/file.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "daemon/control_socket.h"
#include "daemon/mount_table.h"
#include "state/paths.h"

#include <stdlib.h>

/* How long to wait for a daemon that is starting or stopping, or for another command. */
#define BUSY_PATIENCE (30 * SECOND)

int dispatch_relay(const struct invocation *invocation, int fd)
{
    CLEANUP(buffer_release) struct buffer payload = {0};
    for (int type; (type = wire_receive(fd, &payload));) {
        if (type == FRAME_STATUS && payload.size == 1)
            return payload.data[0];
        if (type == FRAME_OUT && !output_raw(invocation, buffer_text(&payload)))
            return EXIT_FAILURE;
        if (type == FRAME_ERR) {
            (void)fflush(invocation->out);
            (void)fwrite(payload.data, 1, payload.size, invocation->err);
        }
    }
    struct error error = {0};
    error_describe(&error, -ECONNRESET,
                   "the daemon ended before it answered; see 'entryfs status', and try again");
    return invocation_fail(invocation, &error);
}

int dispatch_remote(const struct invocation *invocation, int fd, const char *name, size_t count,
                    const char *const *arguments)
{
    const struct terminal *const terminal = &invocation->terminal;
    char described[64];
    (void)snprintf(described, sizeof described, "%d %d %d %u", terminal->is_output,
                   terminal->is_errors, terminal->has_colour, terminal->columns);
    wire_send(fd, FRAME_ARGUMENT, text_of(name));
    for (size_t i = 0; i < count; i++)
        wire_send(fd, FRAME_ARGUMENT, text_of(arguments[i]));
    wire_send(fd, FRAME_DIRECTORY, text_of(invocation->directory));
    wire_send(fd, FRAME_INPUT, buffer_text(&invocation->input));
    wire_send(fd, FRAME_TERMINAL, text_of(described));
    wire_send(fd, FRAME_RUN, TEXT(""));
    return dispatch_relay(invocation, fd);
}

static bool wants_writing(const struct invocation *invocation)
{
    return invocation->command->needs == NEEDS_WRITING &&
           !invocation_option(invocation, "--dry-run");
}

static int target_resolve(struct invocation *invocation, struct mounted *mounted,
                          struct error *error)
{
    const char *const target = invocation->operands[0];
    CLEANUP(pointer_free) char *path = path_resolve(target);
    if (!path)
        return error_no_memory(error);
    struct stat status;
    const bool is_file = stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno == ENOENT;
    invocation->store_path = target;
    if (is_file || !mounts_find_path(path, mounted)) {
        mounted_release(mounted);
        if (!is_file && stat(path, &status) == 0)
            return error_set(
                error, -ENOTDIR,
                "nothing is mounted on this directory; mount it, or name the store file");
        if (mounts_find_store(path, mounted) && mount_is_alive(mounted->mountpoint))
            invocation->mountpoint = mounted->mountpoint;
        return 0;
    }
    if (!mount_is_alive(mounted->mountpoint))
        return error_set(error, -ENOTCONN,
                         "the mount's daemon is gone; run 'entryfs mount %s %s' to clear it and "
                         "replay the queue",
                         mounted->store, mounted->mountpoint);
    if (mounted_check_state(mounted, error) < 0)
        return error->code;
    if (mounted->is_read_only && wants_writing(invocation) && !invocation->command->is_harmless)
        return error_set(error, -EROFS, "the mount is read-only; name the store file to change it");
    invocation->store_path = mounted->store;
    invocation->mountpoint = mounted->mountpoint;
    return 0;
}

static int run_here_or_there(struct invocation *invocation, bool writes, size_t count,
                             const char *const *arguments)
{
    struct error error = {0};
    CLEANUP(pointer_free) char *state_path = state_path_of(invocation->store_path);
    const int64_t deadline = clock_monotonic() + BUSY_PATIENCE;
    for (;;) {
        CLEANUP(fd_close) int fd = state_path ? wire_connect(state_path) : -1;
        if (fd >= 0)
            return dispatch_remote(invocation, fd, invocation->command->name, count, arguments);
        CLEANUP(store_close) struct store *store = NULL;
        const int result =
            invocation_open(invocation, writes ? STORE_WRITE : STORE_READ, &store, &error);
        if (result == 0) {
            invocation->store = store;
            const int status = invocation_run(invocation);
            invocation->store = NULL;
            return status;
        }
        if (result != ERROR_BUSY || clock_monotonic() > deadline)
            return invocation_fail(invocation, &error);
        clock_sleep(20 * MILLISECOND);
    }
}

int dispatch(struct invocation *invocation, size_t count, const char *const *arguments)
{
    const struct command *const command = invocation->command;
    struct error error = {0};
    CLEANUP(mounted_release) struct mounted mounted = {0};
    CLEANUP(settings_release) struct settings settings = {0};
    if (command->needs != NEEDS_NOTHING && (settings_parse(&settings, invocation, &error) < 0 ||
                                            target_resolve(invocation, &mounted, &error) < 0))
        return invocation_fail(invocation, &error);
    const int prepared = command->prepare ? command->prepare(invocation, &error) : 0;
    if (prepared != 0)
        return prepared < 0 ? invocation_fail(invocation, &error) : EXIT_SUCCESS;
    if (command->needs < NEEDS_READING)
        return invocation_run(invocation);
    const bool names_read_only_mount =
        mounted.is_read_only && invocation->store_path == mounted.store;
    return run_here_or_there(invocation, wants_writing(invocation) && !names_read_only_mount, count,
                             arguments);
}
