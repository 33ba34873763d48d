#include "support/mount.h"

#include "base/time.h"
#include "support/fake_clock.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MOUNTS_MAX = 16,
    STATUS_KILLED = 128 + SIGKILL,
};

static struct mount mounts[MOUNTS_MAX];
static size_t mount_count;

void mount_require(void)
{
    if (access("/dev/fuse", R_OK | W_OK) < 0)
        test_skip_without("access to /dev/fuse");
    if (shell_capture("command -v fusermount3").status != 0)
        test_skip_without("fusermount3");
}

bool mount_answers(const char *directory)
{
    struct statfs status;
    return statfs(directory, &status) == 0 && status.f_type == FUSE_SUPER_MAGIC;
}

struct text mount_log(const struct mount *mount)
{
    return disk_read(mount->log_path);
}

static void *watch(void *argument)
{
    const struct mount *const mount = argument;
    if (!shell_ends_within(mount->pid, 2 * shell_patience())) {
        (void)fputs("the daemon has run for too long; killing it\n", stderr);
        kill(mount->pid, SIGKILL);
    }
    return NULL;
}

int mount_signal(struct mount *mount, int signal)
{
    assert_true(mount->pid > 0);
    kill(mount->pid, signal);
    pthread_join(mount->watchdog, NULL);
    const int status = shell_finish(mount->pid);
    mount->pid = 0;
    return status;
}

void mount_kill(struct mount *mount)
{
    assert_int_equal(mount_signal(mount, SIGKILL), STATUS_KILLED);
}

void mount_start(struct mount *mount)
{
    assert_int_equal(mount->pid, 0);
    CLEANUP(fd_close) int log = open(mount->log_path, O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_true(log >= 0);
    const char *const program = mount->has_fake_clock
                                    ? kept_printf("env " FAKE_CLOCK_VARIABLE "=%s '%s'",
                                                  fake_clock_path(), FAKE_CLOCK_PROGRAM)
                                    : "\"$ENTRYFS\"";
    mount->pid = shell_start(
        kept_printf("exec %s mount -f '%s' '%s' %s", program, mount->store, mount->directory,
                    mount->options ? kept_printf("-o '%s'", mount->options) : ""),
        log, log);
    assert_int_equal(pthread_create(&mount->watchdog, NULL, watch, mount), 0);
    while (!mount_answers(mount->directory))
        if (shell_ends_within(mount->pid, 2 * MILLISECOND))
            test_fail("the daemon ended with status %d before it mounted", mount_signal(mount, 0));
}

struct mount *mount_declare(const char *store, const char *directory, const char *options)
{
    mount_require();
    assert_true(mount_count < MOUNTS_MAX);
    struct mount *const mount = &mounts[mount_count];
    *mount = (struct mount){.store = kept_printf("%s", store),
                            .directory = kept_printf("%s", directory),
                            .options = options ? kept_printf("%s", options) : NULL,
                            .log_path = scratch_path(kept_printf("daemon-%zu.log", mount_count))};
    disk_write(mount->log_path, TEXT(""));
    mount_count++;
    return mount;
}

struct mount *mount_store(const char *store, const char *directory, const char *options)
{
    struct mount *const mount = mount_declare(store, directory, options);
    mount_start(mount);
    return mount;
}

struct mount *mount_with_fake_clock(const char *store, const char *directory, const char *options)
{
    struct mount *const mount = mount_declare(store, directory, options);
    mount->has_fake_clock = true;
    mount_start(mount);
    return mount;
}

struct mount *mount_sample(const char *sample, const char *options)
{
    sample_copy(sample, "store.json");
    return mount_store("store.json", "mnt", options);
}

/* Ends the daemon whatever happens, and says whether all went well. */
static bool stops_cleanly(struct mount *mount)
{
    const struct outcome unmounted =
        shell_capture(kept_printf("entryfs unmount '%s'", mount->directory));
    if (unmounted.status != 0)
        (void)fprintf(stderr, "unmount ended with status %d: %s", unmounted.status,
                      unmounted.err.data);
    const int status = mount_signal(mount, unmounted.status == 0 ? 0 : SIGKILL);
    if (status != 0)
        (void)fprintf(stderr, "the daemon ended with status %d\n", status);
    return unmounted.status == 0 && status == 0;
}

void mount_stop(struct mount *mount)
{
    assert_true(stops_cleanly(mount));
    assert_false(has_sanitizer_report(mount_log(mount)));
}

void mount_restart(struct mount *mount)
{
    mount_stop(mount);
    mount_start(mount);
}

/* Takes away a dead mount, or one whose daemon the test started by itself. */
static void detach(const char *directory)
{
    struct statfs status;
    if (statfs(directory, &status) == 0 ? status.f_type == FUSE_SUPER_MAGIC : errno != ENOENT)
        shell_capture(
            kept_printf("entryfs unmount '%s' || fusermount3 -uz '%s'", directory, directory));
}

int mount_teardown(void **state)
{
    bool clean = chdir(scratch_path("")) == 0;
    while (mount_count > 0) {
        struct mount *const mount = &mounts[--mount_count];
        if (mount->pid > 0 && !stops_cleanly(mount))
            clean = false;
        detach(mount->directory);
        const struct text log = mount_log(mount);
        (void)fputs(log.data, stderr);
        clean = clean && !has_sanitizer_report(log);
    }
    return scratch_teardown(state) == 0 && clean ? 0 : -1;
}
