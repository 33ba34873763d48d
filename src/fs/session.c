#include "fs/session.h"

#include "fs/request.h"

#include <fnmatch.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#define APPARMOR_PROFILE "/etc/apparmor.d/fusermount3"

/* Ubuntu confines fusermount3 to a few places, and all that it then reports is a failed mount. */
static bool apparmor_may_forbid(const char *mountpoint)
{
    static const char *const allowed[] = {"/home/*/*", "/root/*",  "/mnt",   "/mnt/*",
                                          "/media",    "/media/*", "/tmp/*", "/run/user/*/*"};
    for (size_t i = 0; i < COUNT_OF(allowed); i++)
        if (fnmatch(allowed[i], mountpoint, 0) == 0)
            return false;
    return access(APPARMOR_PROFILE, F_OK) == 0;
}

static int failure_explain(const struct fs *fs, struct error *error)
{
    if (access("/dev/fuse", F_OK) < 0)
        error_describe(
            error, -ENODEV,
            "/dev/fuse is missing; load the fuse module, or give the container that device");
    else if (access("/dev/fuse", R_OK | W_OK) < 0)
        error_describe(error, -EACCES,
                       "you may not open /dev/fuse; ask root to give it mode 0666, as is usual");
    else if (apparmor_may_forbid(fs->options.mountpoint))
        error_describe(error, -EACCES,
                       "cannot mount here, probably because of AppArmor's " APPARMOR_PROFILE
                       "; choose a directory in your home, /mnt, /media, /tmp or /run/user");
    else
        error_describe(error, -EIO,
                       "cannot mount here, for the reason above; check that fuse3 is installed and "
                       "that you may use /dev/fuse");
    return error_in_file(error, fs->options.mountpoint);
}

/* Older releases of libfuse do not know the option, so it is set on the mount afterwards. */
static int symlinks_forbid(const char *mountpoint, struct error *error)
{
    const struct mount_attr change = {.attr_set = MOUNT_ATTR_NOSYMFOLLOW};
    if (syscall(SYS_mount_setattr, AT_FDCWD, mountpoint, 0, &change, sizeof change) == 0)
        return 0;
    const int code = -errno;
    error_describe(error, code,
                   "-o nosymfollow needs root's privileges and Linux 5.14; mount it as root, or "
                   "leave that option out");
    return error_in_file(error, mountpoint);
}

int session_mount(struct fs *fs, struct error *error)
{
    CLEANUP(buffer_release) struct buffer options = {0};
    buffer_printf(&options, "-o%s,default_permissions,subtype=entryfs%s,fsname=",
                  fs->info->is_writable ? "rw" : "ro", fs->options.kernel_options);
    for (const char *at = fs->info->path; *at; at++)
        buffer_printf(&options, *at == ',' || *at == '\\' ? "\\%c" : "%c", *at);
    if (options.failed)
        return error_no_memory(error);
    char program[] = "entryfs";
    char *words[] = {program, (char *)buffer_string(&options), NULL};
    struct fuse_args arguments = FUSE_ARGS_INIT(2, words);
    fs->session = fuse_session_new(&arguments, &OPERATIONS, sizeof OPERATIONS, fs);
    fuse_opt_free_args(&arguments);
    char channel[32];
    (void)snprintf(channel, sizeof channel, "/dev/fd/%d", fs->options.channel);
    const char *const target = fs->options.channel ? channel : fs->options.mountpoint;
    fs->is_mounted = fs->session && fuse_session_mount(fs->session, target) == 0;
    if (!fs->is_mounted)
        return failure_explain(fs, error);
    return fs->options.forbids_symlinks ? symlinks_forbid(fs->options.mountpoint, error) : 0;
}
