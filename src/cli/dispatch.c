/* Finds the store that a TARGET names, and runs the command in its daemon or in this process. */
#include "cli/dispatch.h"

#include "backend/directory/detect.h"
#include "base/clock.h"
#include "base/file.h"
#include "cli/settings.h"
#include "daemon/mount_table.h"
#include "ops/transfer/spool.h"
#include "state/paths.h"

#include <stdlib.h>

/* How long to wait for a daemon that is starting or stopping, or for another command. */
#define BUSY_TIMEOUT (30 * SECOND)

int dispatch_in_daemon(const struct control_host *host, struct control_request *request)
{
    CLEANUP(invocation_release)
    struct invocation invocation = {.command = command_find(request->name),
                                    .input = request->input,
                                    .out = request->out,
                                    .err = request->err,
                                    .terminal = request->terminal,
                                    .progress = &(struct progress){.stream = NULL},
                                    .directory = request->directory,
                                    .attachment = request->attachment,
                                    .store_path = store_info(host->store)->path,
                                    .mountpoint = host->mountpoint,
                                    .store = host->store,
                                    .fs = host->fs,
                                    .ends = &request->ends};
    request->input = (struct buffer){0};
    struct error error = {0};
    if (!invocation.command || invocation.command->needs < NEEDS_READING)
        error_describe(&error, -ENOSYS,
                       "the running daemon cannot do '%s'; unmount and mount again", request->name);
    else if (invocation_parse(&invocation, request->count, request->arguments, &error) == 0 &&
             invocation.operand_count >= invocation.command->operands.min)
        return invocation_run(&invocation);
    return invocation_fail(&invocation, &error);
}

static bool wants_writing(const struct invocation *invocation)
{
    return invocation->command->needs == NEEDS_WRITING && !invocation_is_dry(invocation);
}

/* Sets `store_path` and `mountpoint` from TARGET. They may point into `mount`. */
static int target_resolve(struct invocation *invocation, const struct format *forced,
                          struct mount_entry *mount, struct error *error)
{
    const char *const target = invocation->operands[0];
    CLEANUP(pointer_free) char *path = path_resolve(target);
    if (!path)
        return error_no_memory(error);
    struct stat status;
    const bool is_file = stat(path, &status) == 0 ? !S_ISDIR(status.st_mode) : errno == ENOENT;
    invocation->store_path = target;
    if (is_file || !mount_table_find_path(path, mount)) {
        mount_entry_release(mount);
        if (!is_file && stat(path, &status) == 0 && !directory_is_store(path, forced))
            return error_set(error, -ENOTDIR,
                             "nothing is mounted on this directory; mount it, or name the store "
                             "file. Nor is it an agent's history; for other JSON files, run "
                             "'entryfs sync DIR -o format=%s' once",
                             format_generic(SHAPE_DIRECTORY)->name);
        if (mount_table_find_store(path, mount) && mount_is_alive(mount->mountpoint))
            invocation->mountpoint = mount->mountpoint;
        return 0;
    }
    if (!mount_is_alive(mount->mountpoint))
        return error_set(error, -ENOTCONN,
                         "the mount's daemon is gone; run 'entryfs mount %s %s' to clear it and "
                         "replay the queue",
                         mount->store, mount->mountpoint);
    if (mount_check_state(mount, error) < 0)
        return error->code;
    if (mount->is_read_only && wants_writing(invocation) && !invocation->command->runs_read_only)
        return error_set(error, -EROFS, "the mount is read-only; name the store file to change it");
    invocation->store_path = mount->store;
    invocation->mountpoint = mount->mountpoint;
    return 0;
}

static int run_in_daemon(struct invocation *invocation, int fd, size_t count,
                         const char *const *arguments)
{
    struct error error = {0};
    const bool has_sources = invocation->sources.count > 0;
    CLEANUP(fd_close) int spool = has_sources ? spool_write(&invocation->sources, &error) : -1;
    const struct control_request request = {.name = invocation->command->name,
                                            .arguments = arguments,
                                            .count = count,
                                            .directory = invocation->directory,
                                            .input = invocation->input,
                                            .attachment = has_sources ? &spool : NULL,
                                            .terminal = invocation->terminal,
                                            .out = invocation->out,
                                            .err = invocation->err};
    const int status = error.code < 0 ? error.code : control_run(fd, &request, &error);
    return status < 0 ? invocation_fail(invocation, &error) : status;
}

/* Sends the command to the daemon if one listens, and else opens the store in this process. */
static int run_with_store(struct invocation *invocation, bool writes, size_t count,
                          const char *const *arguments)
{
    struct error error = {0};
    CLEANUP(pointer_free) char *state_path = state_path_of(invocation->store_path);
    const int64_t deadline = clock_monotonic() + BUSY_TIMEOUT;
    for (;;) {
        CLEANUP(fd_close) int fd = state_path ? control_connect(state_path) : -1;
        if (fd >= 0)
            return run_in_daemon(invocation, fd, count, arguments);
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

int dispatch_within(const struct invocation *outer, const struct inner_command *inner,
                    struct buffer *output)
{
    struct error error = {0};
    CLEANUP(pointer_free) char *printed = NULL;
    size_t size = 0;
    CLEANUP(invocation_release)
    struct invocation invocation = {.command = command_find(inner->name),
                                    .input = buffer_of(inner->input),
                                    .out = open_memstream(&printed, &size),
                                    .err = outer->err,
                                    .terminal = outer->terminal,
                                    .progress = outer->progress,
                                    .directory = outer->directory};
    if (!invocation.out) {
        error_no_memory(&error);
        return invocation_fail(outer, &error);
    }
    const int parsed = invocation.input.failed
                           ? error_no_memory(&error)
                           : invocation_parse(&invocation, inner->count, inner->arguments, &error);
    const int status = parsed < 0 ? invocation_fail(&invocation, &error)
                                  : dispatch(&invocation, inner->count, inner->arguments);
    output->failed |= ferror(invocation.out) != 0;
    output->failed |= fclose(invocation.out) != 0;
    buffer_add(output, (struct text){printed, size});
    return status;
}

static int dispatch_with(struct settings *settings, struct invocation *invocation, size_t count,
                         const char *const *arguments)
{
    const struct command *const command = invocation->command;
    struct error error = {0};
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    if (command->check && command->check(invocation, &error) < 0)
        return invocation_fail(invocation, &error);
    if (command->needs != NEEDS_NOTHING &&
        (settings_parse(settings, invocation, &error) < 0 ||
         target_resolve(invocation, settings->store.format, &mount, &error) < 0))
        return invocation_fail(invocation, &error);
    if (invocation->mountpoint && !mount.is_read_only)
        control_await(mount.store);
    invocation->store_options = &settings->store;
    const int prepared = command->prepare ? command->prepare(invocation, &error) : 0;
    if (prepared < 0)
        return invocation_fail(invocation, &error);
    if (prepared > 0)
        return prepared == PREPARE_FINISHED ? EXIT_SUCCESS : EXIT_PROBLEMS;
    if (command->needs < NEEDS_READING)
        return invocation_run(invocation);
    const bool names_read_only_mount = mount.is_read_only && invocation->store_path == mount.store;
    return run_with_store(invocation, wants_writing(invocation) && !names_read_only_mount, count,
                          arguments);
}

int dispatch(struct invocation *invocation, size_t count, const char *const *arguments)
{
    CLEANUP(settings_release) struct settings settings = {0};
    const int status = dispatch_with(&settings, invocation, count, arguments);
    invocation->store_options = NULL;
    return status;
}
