/* `entryfs mount` starts the daemon, and prints what it has mounted. */
#include "backend/directory/detect.h"
#include "base/file.h"
#include "base/utf8.h"
#include "cli/dispatch.h"
#include "cli/output.h"
#include "cli/settings.h"
#include "daemon/daemon.h"
#include "model/numbering.h"
#include "ops/maintain/check.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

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

/* Also that of a database or a zipped export, although for those only the content decides. */
static bool has_store_suffix(const char *path)
{
    static const char *const others[] = {".db", ".sqlite", ".sqlite3", ".zip"};
    const char *const suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(others); i++)
        if (strcasecmp(suffix, others[i]) == 0)
            return true;
    return store_suffix_of(path) != SUFFIX_UNKNOWN;
}

/* A lone operand is the mountpoint. If the user meant a store, a directory of that name would be
 * made, and would show the default store. */
static bool looks_like_store(const char *path)
{
    CLEANUP(pointer_free) char *resolved = path_resolve(path);
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISREG(status.st_mode) || (resolved && directory_is_store(resolved, NULL));
    return errno == ENOENT && has_store_suffix(path);
}

/* An export that comes as a zip file or a directory has to be imported first. */
static int export_refuse(const char *path, const struct format *forced, const char *mountpoint,
                         struct error *error)
{
    CLEANUP(fd_close) int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char front[4] = "";
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0 ||
        !(S_ISDIR(status.st_mode) ||
          (pread(fd, front, sizeof front, 0) == sizeof front && memcmp(front, "PK\3\4", 4) == 0)))
        return 0;
    CLEANUP(pointer_free) char *resolved = path_resolve(path);
    if (S_ISDIR(status.st_mode) && resolved &&
        ((forced && forced->directory) || directory_is_store(resolved, NULL)))
        return 0;
    CLEANUP(buffer_release) struct buffer from = {0}, onto = {0};
    utf8_add_shell_word(&from, path);
    utf8_add_shell_word(&onto, mountpoint);
    CLEANUP(buffer_release) struct buffer other_way = {0};
    if (S_ISDIR(status.st_mode))
        buffer_printf(&other_way, "show each of its files as an entry with -o format=%s, or ",
                      format_generic(SHAPE_DIRECTORY)->name);
    return error_set(
        error, -EISDIR,
        "this is a %s, not a store; %smake one of it with: entryfs import chats.json %s && "
        "entryfs mount chats.json %s",
        S_ISDIR(status.st_mode) ? "directory" : "zip file", buffer_string(&other_way),
        buffer_string(&from), buffer_string(&onto));
}

static void banner_print(const struct invocation *invocation, struct store *store,
                         const char *mountpoint, uint32_t listed)
{
    const struct store_info *const info = store_info(store);
    CLEANUP(image_drop) struct image *image = store_image_unpinned(store);
    CLEANUP(buffer_release) struct buffer counts = {0}, hidden = {0}, displaced = {0};
    if (image)
        output_counts(&counts, image);
    fs_list_hidden(info, listed, &hidden, &displaced);
    output_line(invocation, "Mounted %s%s (%s) at %s%s", info->is_new ? "the new store " : "",
                info->path, info->format->name, mountpoint, info->is_writable ? "" : ", read-only");
    output_line(invocation, "  entries  %s", buffer_string(&counts));
    output_line(invocation, "  backups  %s/.backups, kept in %s/%s", mountpoint, info->state_path,
                state_file_name(STATE_FILE_BACKUPS));
    if (hidden.size > 0)
        output_line(invocation, "  hidden   %s", buffer_string(&hidden));
    if (info->starts_afresh)
        output_line(invocation,
                    "  state    new; if you moved the store, unmount and move its old " STATE_SUFFIX
                    " directory too");
    if (displaced.size > 0)
        output_line(invocation,
                    "  missing  %s: a file of yours has that name; rename it and mount again",
                    buffer_string(&displaced));
    if (image && image_needs_numbering(image))
        output_line(invocation, "  order    entries have no ids; mount with -o numbered to keep "
                                "their order through rsync and git");
    const char *const unseen = image ? check_hidden_content(image) : NULL;
    if (unseen)
        output_warning(invocation, "warning: %s: %s", info->path, unseen);
    if (info->read_only_reason)
        output_warning(invocation, "%s: mounted read-only: %s", info->path, info->read_only_reason);
}

static int mount_serve(const struct invocation *invocation, struct daemon *daemon,
                       const struct settings *settings, struct error *error)
{
    struct store_options options = settings->store;
    options.path = invocation->store_path;
    options.access = settings->is_read_only ? STORE_READ : STORE_WRITE_IF_ALLOWED;
    daemon_process_configure();
    /* In the foreground, standard error carries the log, which also has the notice. */
    if (daemon->process.is_forked)
        invocation_progress(invocation, "Opening");
    if (daemon_open(daemon, options, error) < 0)
        return error->code;
    progress_stop(invocation->progress);
    const char *const notice = store_info(daemon->host.store)->notice;
    if (notice && daemon->process.is_forked)
        output_warning(invocation, "%s", notice);
    output_risks(invocation, daemon->host.store);
    if (daemon_mount(daemon, settings->fs, error) < 0)
        return error->code;
    banner_print(invocation, daemon->host.store, daemon->mountpoint.path, settings->fs.listed);
    return daemon_serve(daemon, error);
}

static int mount_run(struct invocation *invocation, struct error *error)
{
    const char *const directory = invocation->operands[invocation->operand_count - 1];
    if (invocation->operand_count == 1 && looks_like_store(directory))
        return error_set(error, ERROR_USAGE,
                         "'%s' looks like a store; name a directory to mount it on after it",
                         directory);
    CLEANUP(pointer_free) char *fallback = invocation->operand_count == 1 ? default_store() : NULL;
    if (invocation->operand_count == 1 && !fallback)
        return error_set(error, ERROR_USAGE,
                         "HOME is not set, so there is no default store; name one");
    invocation->store_path = fallback ? fallback : invocation->operands[0];

    CLEANUP(settings_release) struct settings settings = {0};
    CLEANUP(daemon_release)
    struct daemon daemon = {.mountpoint.fd = -1, .host.run = dispatch_in_daemon};
    int status = EXIT_SUCCESS, result = PROCESS_IS_DAEMON;
    if (settings_parse(&settings, invocation, error) < 0 ||
        export_refuse(invocation->store_path, settings.store.format, directory, error) < 0 ||
        mountpoint_check(&daemon.mountpoint, directory, invocation->store_path, error) < 0)
        result = error->code;
    else if (!invocation_option(invocation, "-f") && !settings.is_debugging)
        result = daemon_process_fork(&daemon.process, &daemon.mountpoint.channel, &status, error);
    if (result == PROCESS_IS_DAEMON)
        result = mount_serve(invocation, &daemon, &settings, error);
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
            {"-s", NULL, "no effect; other FUSE filesystems take it"},
            {"-o", "OPT,...", "mount options"},
            /* mount(8) passes these on to a helper. */
            {"-n", NULL, NULL},
            {"-v", NULL, NULL},
            {0}},
    .operands = {.min = 1, .max = 2},
    .run = mount_run,
};
