/* Opens the store, mounts it, serves it, and commits what is left at the end. */
#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/utf8.h"
#include "daemon/mount_table.h"
#include "ops/search/indexer.h"
#include "state/paths.h"
#include "store/sync.h"

#include <unistd.h>

/* How long to wait for a daemon that has been unmounted and is still committing. */
#define HANDOVER_TIMEOUT (30 * SECOND)

/* While another process has the store, waits for it to end, unless it is a live mount. */
static int store_open_for_mount(const struct store_options *options, const struct mountpoint *own,
                                struct store **store, struct error *error)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(options->path);
    CLEANUP(pointer_free) char *state_path = state_path_of(options->path);
    const int64_t start = clock_monotonic(), deadline = start + HANDOVER_TIMEOUT;
    for (;;) {
        const int result = store_open(options, store, error);
        CLEANUP(mount_entry_release) struct mount_entry mount = {0};
        if (result != ERROR_BUSY || !resolved || clock_monotonic() > deadline)
            return result;
        if (mount_table_find_store(resolved, &mount) && !mount.is_read_only &&
            !(own->channel && strcmp(mount.mountpoint, own->path) == 0) &&
            mount_is_alive(mount.mountpoint))
            return error_set(error, -EBUSY, "it is mounted at %s already; use that, or add -o ro",
                             mount.mountpoint);
        /* A daemon that is stopping closes its socket within two seconds. One that still listens
         * after that serves a mount that this process cannot see. */
        CLEANUP(fd_close)
        int fd =
            state_path && clock_monotonic() > start + 2 * SECOND ? control_connect(state_path) : -1;
        if (fd >= 0)
            return error_set(error, -EBUSY,
                             "it is mounted already, under a former path or in another namespace; "
                             "'findmnt -t fuse.entryfs' lists the mounts");
        clock_sleep(20 * MILLISECOND);
    }
}

int daemon_open(struct daemon *daemon, struct store_options options, struct error *error)
{
    options.create = true;
    options.logger = (struct logger){daemon_process_log, &daemon->process};
    if (store_open_for_mount(&options, &daemon->mountpoint, &daemon->host.store, error) < 0)
        return error->code;
    return mountpoint_prepare(&daemon->mountpoint, error);
}

int daemon_mount(struct daemon *daemon, struct fs_options options, struct error *error)
{
    struct control_host *const host = &daemon->host;
    options.mountpoint = host->mountpoint = daemon->mountpoint.path;
    options.channel = daemon->mountpoint.channel;
    /* The modes in the kernel's requests already have the calling program's umask applied. */
    umask(0);
    if (chdir("/") < 0)
        return error_system(error, -errno, "go there", "/");
    if (fs_mount(host->store, &options, &host->fs, error) < 0)
        return error->code;
    mountpoint_seal(&daemon->mountpoint);
    return store_info(host->store)->is_writable ? control_server_start(host, &daemon->server, error)
                                                : 0;
}

int daemon_serve(struct daemon *daemon, struct error *error)
{
    indexer_start();
    daemon_process_announce_ready(&daemon->process);
    CLEANUP(buffer_release) struct buffer store_name = {0};
    utf8_add_printable(&store_name, text_of(store_info(daemon->host.store)->path));
    const int served = fs_run(daemon->host.fs, error);
    fs_unmount(daemon->host.fs);
    control_server_stop(daemon->server);
    struct error unsynced = {0};
    if (store_sync(daemon->host.store, &unsynced) < 0)
        error_append(
            &unsynced,
            " (unmounted; queued saves are safe, and the next mount or sync commits them)");
    else
        unsynced.code = 0;
    if (served == 0)
        *error = unsynced;
    indexer_stop();
    fs_free(&daemon->host.fs);
    store_close(&daemon->host.store);
    control_server_finish(TAKE(daemon->server), error);
    if (error->code < 0 && daemon->process.is_forked)
        syslog(LOG_ERR, "%s: ended with saves still queued or a fault; run 'entryfs status' on it",
               buffer_string(&store_name));
    return error->code;
}

void daemon_release(struct daemon *daemon)
{
    fs_free(&daemon->host.fs);
    store_close(&daemon->host.store);
    mountpoint_release(&daemon->mountpoint);
}
