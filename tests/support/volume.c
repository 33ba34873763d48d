#include "support/volume.h"

#include "support/writers.h"

#include <errno.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VOLUMES_MAX = 4
};

static const char *targets[VOLUMES_MAX];
static size_t count;
static struct mount *served;
static bool has_mounted;

void volume_format(const char *image)
{
    if (shell_run("PATH=$PATH:/sbin:/usr/sbin; truncate -s 48M '%s' && mkfs.ext4 -q -b 4096 "
                  "-E lazy_itable_init=0,lazy_journal_init=0 '%s'",
                  image, image)
            .status != 0)
        test_skip_without("mkfs.ext4");
}

void volume_mount(const char *arguments, const char *target)
{
    mount_require();
    if (geteuid() != 0)
        test_skip_without("root, to mount a filesystem of its own");
    assert_true(count < VOLUMES_MAX);
    const char *const path = scratch_path(target);
    (void)mkdir(path, 0755);
    const struct outcome outcome = shell_run("mount %s '%s'", arguments, path);
    if (outcome.status != 0 && !has_mounted)
        test_skip_without(kept_printf("mount %s, which says: %s", arguments, outcome.err.data));
    assert_text(outcome.status == 0 ? TEXT("") : outcome.err, "");
    has_mounted = true;
    targets[count++] = path;
}

void volume_unmount(const char *target)
{
    assert_true(count > 0);
    assert_string_equal(targets[count - 1], scratch_path(target));
    assert_return_code(umount(targets[count - 1]), errno);
    count--;
}

struct mount *volume_serve(void)
{
    served = mount_declare(VOLUME_STORE, "mnt", "backups=2");
    mount_start(served);
    return served;
}

int volume_teardown(void **state)
{
    writers_stop();
    const int status = served && served->pid > 0 ? mount_signal(served, SIGTERM) : 0;
    served = NULL;
    while (count > 0)
        umount2(targets[--count], MNT_DETACH);
    has_mounted = false;
    return mount_teardown(state) == 0 && status == 0 ? 0 : -1;
}
