#include "base/clock.h"
#include "base/file.h"
#include "base/utf8.h"
#include "cli/notify.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/settings.h"
#include "daemon/control_server.h"
#include "daemon/control_socket.h"
#include "daemon/mount_table.h"
#include "daemon/mountpoint.h"
#include "daemon/process.h"
#include "format/store_suffix.h"
#include "state/paths.h"
#include "store/lookup.h"
#include "store/sync.h"

#include <fcntl.h>
#include <stdlib.h>
#include <syslog.h>
#include <unistd.h>

/* How long to wait for a daemon that has been unmounted and is still committing. */
#define HANDOVER_PATIENCE (30 * SECOND)

static char *default_store(void)
{
    const char *const chosen = getenv("ENTRYFS_STORE"), *const data = getenv("XDG_DATA_HOME");
    const char *const home = getenv("HOME");
    if (chosen && chosen[0])
        return strdup(chosen);
    if (data && data[0] == '/')
        return path_printf("%s/entryfs/store.json", data);
    return home && home[0] ? path_printf("%s/.local/share/entryfs/store.json", home) : NULL;
}

/* Taken for a mountpoint, it would become a directory that shows the default store. */
static bool looks_like_store(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode);
    return errno == ENOENT && store_suffix_of(path) != SUFFIX_UNKNOWN;
}

/* An export that comes as a zip file or a directory has to be imported first. */
static int packed_refuse(const char *path, const char *mountpoint, struct error *error)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char front[4] = "";
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 ||
        !(S_ISDIR(status.st_mode) ||
          (pread(fd, front, sizeof front, 0) == sizeof front && memcmp(front, "PK\3\4", 4) == 0)))
        return 0;
    CLEANUP(buffer_release) struct buffer from = {0}, onto = {0};
    output_shell_word(&from, path);
    output_shell_word(&onto, mountpoint);
    return error_set(
        error, -EISDIR,
        "this is a %s, not a store; make one of it with: entryfs import chats.json %s && "
        "entryfs mount chats.json %s",
        S_ISDIR(status.st_mode) ? "directory" : "zip file", buffer_string(&from),
        buffer_string(&onto));
}

static int store_open_for_mount(const struct store_options *options, struct store **store,
                                struct error *error)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(options->path);
    CLEANUP(pointer_free) char *state_path = state_path_of(options->path);
    const int64_t start = clock_monotonic(), deadline = start + HANDOVER_PATIENCE;
    for (;;) {
        const int result = store_open(options, store, error);
        CLEANUP(mounted_release) struct mounted mounted = {0};
        if (result != ERROR_BUSY || !resolved || clock_monotonic() > deadline)
            return result;
        if (mounts_find_store(resolved, &mounted) && !mounted.is_read_only &&
            mount_is_alive(mounted.mountpoint))
            return error_set(error, -EBUSY, "it is mounted at %s already; use that, or add -o ro",
                             mounted.mountpoint);
        /* A daemon that is on its way out has stopped listening by then. */
        CLEANUP(fd_close)
        int fd =
            state_path && clock_monotonic() > start + 2 * SECOND ? wire_connect(state_path) : -1;
        if (fd >= 0)
            return error_set(error, -EBUSY,
                             "it is mounted already, under a former path or in another namespace; "
                             "'findmnt -t fuse.entryfs' lists the mounts");
        clock_sleep(20 * MILLISECOND);
    }
}

static void banner_print(const struct invocation *invocation, struct store *store,
                         const char *mountpoint)
{
    const struct store_info *const info = store_info(store);
    CLEANUP(image_drop) struct image *image = store_image(store);
    CLEANUP(buffer_release) struct buffer counts = {0}, hidden = {0};
    if (image)
        output_counts(&counts, image);
    fs_list_hidden(&hidden);
    output_line(invocation, "Mounted %s%s (%s) at %s%s", info->is_new ? "the new store " : "",
                info->path, info->format->name, mountpoint, info->is_writable ? "" : ", read-only");
    output_line(invocation, "  entries  %s", buffer_string(&counts));
    output_line(invocation, "  backups  %s/.backups, kept in %s/backups", mountpoint,
                info->state_path);
    output_line(invocation, "  hidden   %s", buffer_string(&hidden));
    if (info->read_only_reason)
        output_warning(invocation, "%s: mounted read-only: %s", info->path, info->read_only_reason);
}

struct session {
    struct daemon daemon;
    struct mountpoint mountpoint;
    struct settings settings;
    struct store *store;
    struct fs *fs;
    struct server *server;
};

static void session_release(struct session *session)
{
    fs_free(&session->fs);
    store_close(&session->store);
    mountpoint_release(&session->mountpoint);
    settings_release(&session->settings);
}

static int session_start(const struct invocation *invocation, struct session *session,
                         struct error *error)
{
    struct settings *const settings = &session->settings;
    settings->store.path = invocation->store_path;
    settings->store.access = settings->is_read_only ? STORE_READ : STORE_WRITE_IF_ALLOWED;
    settings->store.create = true;
    settings->store.log = daemon_log;
    settings->store.log_context = &session->daemon;
    settings->fs.mountpoint = session->mountpoint.path;
    daemon_settle_in();
    struct progress progress = {0};
    /* In the foreground the log has the terminal. */
    if (session->daemon.uses_syslog)
        progress_start(&progress, invocation, "Opening");
    const int opened = store_open_for_mount(&settings->store, &session->store, error);
    progress_stop(&progress);
    if (opened < 0 || mountpoint_prepare(&session->mountpoint, error) < 0)
        return error->code;
    const struct store_info *const info = store_info(session->store);
    if (info->notice && session->daemon.uses_syslog)
        output_warning(invocation, "%s", info->notice);
    /* The kernel has applied the caller's umask to the modes that it asks for. */
    umask(0);
    if (chdir("/") < 0)
        return error_system(error, -errno, "go there", "/");
    if (fs_mount(session->store, &settings->fs, &session->fs, error) < 0)
        return error->code;
    mountpoint_seal(&session->mountpoint);
    if (info->is_writable && server_start(session->store, session->fs, settings->fs.mountpoint,
                                          &session->server, error) < 0)
        return error->code;
    banner_print(invocation, session->store, settings->fs.mountpoint);
    daemon_ready(&session->daemon);
    if (!session->daemon.uses_syslog)
        notify_ready();
    return 0;
}

static int session_serve(struct session *session, struct error *error)
{
    CLEANUP(buffer_release) struct buffer store_name = {0};
    utf8_add_printable(&store_name, text_of(store_info(session->store)->path));
    const int served = fs_run(session->fs, error);
    fs_unmount(session->fs);
    server_stop(session->server);
    struct error unsynced = {0};
    if (store_sync(session->store, &unsynced) < 0)
        error_append(
            &unsynced,
            " (unmounted; queued saves are safe, and the next mount or sync commits them)");
    else
        unsynced.code = 0;
    if (served == 0)
        *error = unsynced;
    fs_free(&session->fs);
    store_close(&session->store);
    server_finish(TAKE(session->server), error);
    if (error->code < 0 && session->daemon.uses_syslog)
        syslog(LOG_ERR, "%s: ended with saves still queued or a fault; run 'entryfs status' on it",
               buffer_string(&store_name));
    return error->code;
}

static int mount_run(struct invocation *invocation, struct error *error)
{
    const char *const directory = invocation->operands[invocation->operand_count - 1];
    if (invocation->operand_count == 1 && looks_like_store(directory))
        return error_set(error, ERROR_USAGE,
                         "'%s' looks like a store; name a directory to mount it on after it",
                         directory);
    invocation->store_path = invocation->operands[0];
    CLEANUP(pointer_free) char *fallback = invocation->operand_count == 1 ? default_store() : NULL;
    if (invocation->operand_count == 1 && !fallback)
        return error_set(error, ERROR_USAGE,
                         "HOME is not set, so there is no default store; name one");
    if (fallback)
        invocation->store_path = fallback;

    CLEANUP(session_release) struct session session = {.daemon.ready = -1, .mountpoint.fd = -1};
    int result = settings_parse(&session.settings, invocation, error);
    if (result == 0)
        result = packed_refuse(invocation->store_path, directory, error);
    if (result == 0)
        result = mountpoint_check(&session.mountpoint, directory, invocation->store_path, error);
    int status = EXIT_SUCCESS;
    if (result == 0)
        result = invocation_option(invocation, "-f") || session.settings.is_debugging
                     ? 1
                     : daemon_fork(&session.daemon, &status, error);
    if (result > 0)
        result = session_start(invocation, &session, error) < 0 ? error->code
                                                                : session_serve(&session, error);
    if (result < 0 && result != ERROR_USAGE)
        error_in_file(error, invocation->store_path);
    invocation->store_path = NULL;
    return result < 0 ? result : status;
}

const struct command COMMAND_MOUNT = {
    .name = "mount",
    .synopsis = "[STORE] MOUNTPOINT [-f] [-o OPT,...]",
    .summary = "show a store's entries as files",
    .description =
        "Mounts a store in place, and returns when the mount is ready. A missing store\n"
        "(NAME.json) and a missing mountpoint are made. The default store is $ENTRYFS_STORE,\n"
        "else $XDG_DATA_HOME/entryfs/store.json.",
    .example = "entryfs mount ~/.local/share/notes.json ~/notes",
    .options =
        (const struct option_spec[]){
            {"-f", NULL, "stay in the foreground, and log to standard error"},
            {"-d", NULL, "like -f, and log every request"},
            {"-s", NULL, "no effect: one thread always serves the requests"},
            {"-o", "OPT,...", "mount options"},
            /* mount(8) passes these on to a helper. */
            {"-n", NULL, NULL},
            {"-v", NULL, NULL},
            {0}},
    .operands_min = 1,
    .operands_max = 2,
    .run = mount_run,
};
