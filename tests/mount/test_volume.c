/* Stores on filesystems that are full, failing, read-only or short of features. */
#include "store/limits.h"
#include "support/volume.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define STORE VOLUME_STORE
/* ext4 has no public header for this. After it, every call on the filesystem fails with EIO. */
#define EXT4_SHUTDOWN _IOR('X', 125, uint32_t)
#define EXT4_SHUTDOWN_WITHOUT_FLUSH 2

static void tmpfs_make(const char *pairs)
{
    volume_mount("-t tmpfs -o size=4M tmpfs", "disk");
    disk_write(STORE, pairs_text(pairs));
}

static void tmpfs_fill(void)
{
    assert_contains(shell_run("cat /dev/zero > disk/filler").err, "No space");
}

static void tmpfs_grow(void)
{
    shell_output("mount -o remount,size=16M disk");
}

static void a_full_disk_refuses_saves_and_heals(void **state)
{
    (void)state;
    tmpfs_make("a=1");
    volume_serve();
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("entryfs sync mnt");
    tmpfs_fill();
    assert_int_equal(item_save("a", kept_printf("%0*d", 500000, 3)), -ENOSPC);
    shell_await("grep -q '\"2\"' mnt/items/a.json");
    assert_pairs(pairs_of_file(STORE), "a=2");
    tmpfs_grow();
    assert_int_equal(item_save("a", "4"), 0);
    shell_output("entryfs sync mnt");
    assert_pairs(pairs_of_file(STORE), "a=4");
}

/* Leaves room for the queue, and none for a second copy of the store. */
static struct mount *mount_with_stuck_save(void)
{
    tmpfs_make(kept_printf("a=1 padding=%0*d", 2500000, 0));
    struct mount *const mount = volume_serve();
    assert_int_equal(item_save("a", "2"), 0);
    const struct outcome synced = shell_run("entryfs sync mnt");
    assert_int_equal(synced.status, 1);
    assert_contains(synced.err, "No space");
    assert_contains(disk_read("mnt/items/a.json"), "\"2\"");
    assert_true(pairs_include(pairs_of_file(STORE), "a=1"));
    return mount;
}

static void a_commit_waits_for_room(void **state)
{
    (void)state;
    mount_with_stuck_save();
    tmpfs_grow();
    shell_await("grep -qF '\"value\":\"2\"' " STORE);
    assert_true(pairs_include(pairs_of_file(STORE), "a=2"));
}

static void a_full_disk_can_be_mounted_after_a_crash(void **state)
{
    (void)state;
    struct mount *const mount = mount_with_stuck_save();
    mount_kill(mount);
    tmpfs_fill();
    mount_start(mount);
    assert_contains(disk_read("mnt/items/a.json"), "\"2\"");
    tmpfs_grow();
    mount_restart(mount);
    shell_output("entryfs sync mnt");
    assert_true(pairs_include(pairs_of_file(STORE), "a=2"));
}

static void assert_mounts_read_only(const char *reason)
{
    const struct text before = disk_list("disk");
    const struct mount *const mount = volume_serve();
    assert_contains(disk_read("mnt/items/a.json"), "\"1\"");
    assert_int_equal(item_save("a", "2"), -EROFS);
    shell_await("grep -qF '%s' '%s'", reason, mount->log_path);
    assert_text_equal(disk_list("disk"), before);
    assert_pairs(pairs_of_file(STORE), "a=1");
}

static void a_read_only_file_mounts_read_only(void **state)
{
    (void)state;
    shell_output("mkdir disk");
    disk_write(STORE, pairs_text("a=1"));
    shell_output("chmod 444 " STORE);
    assert_mounts_read_only("chmod");
}

static void a_read_only_filesystem_mounts_read_only(void **state)
{
    (void)state;
    tmpfs_make("a=1");
    shell_output("entryfs backup " STORE " && mount -o remount,ro disk");
    assert_mounts_read_only("read-only filesystem");
}

static void a_bind_mounted_file_mounts_read_only(void **state)
{
    (void)state;
    shell_output("mkdir disk && touch " STORE);
    disk_write("real.json", pairs_text("a=1"));
    volume_mount("--bind real.json", STORE);
    assert_mounts_read_only("bind mount");
}

static void assert_second_mount_is_refused(const char *store)
{
    mount_declare(store, "second", NULL);
    const struct outcome second = shell_run("entryfs mount %s second", store);
    assert_int_equal(second.status, 1);
    assert_contains(second.err, kept_printf("mounted at %s already", scratch_path("mnt")));
    assert_false(disk_exists("second"));
}

static void a_second_mount_can_only_read(void **state)
{
    (void)state;
    items_mount("a=1", NULL);
    assert_return_code(symlink(PAIRS_STORE, "link.json"), errno);
    assert_second_mount_is_refused(PAIRS_STORE);
    assert_second_mount_is_refused("link.json");
    mount_store(PAIRS_STORE, "reader", "ro");
    assert_int_equal(item_save("a", "2"), 0);
    shell_await("grep -q 2 reader/items/a.json");
}

static void a_store_in_a_bind_mounted_directory_is_writable(void **state)
{
    (void)state;
    shell_output("mkdir disk real");
    disk_write("real/" PAIRS_STORE, pairs_text("a=1"));
    volume_mount("--bind real", "disk");
    volume_serve();
    assert_int_equal(item_save("a", "2"), 0);
    shell_output("entryfs sync mnt");
    assert_pairs(pairs_of_file("real/" PAIRS_STORE), "a=2");
    assert_second_mount_is_refused("real/" PAIRS_STORE);
}

static void a_queue_that_cannot_drain_refuses_saves(void **state)
{
    (void)state;
    volume_mount("-t tmpfs -o size=512M tmpfs", "disk");
    disk_write(STORE, pairs_text("a=1"));
    volume_serve();
    assert_return_code(rename(STORE, "disk/away"), errno);
    items_await_fault("vanished");
    const char *const large = kept_printf("%0*d", (int)(QUEUE_BYTES_MAX / 16), 0);
    for (int i = 0; i < 16; i++)
        assert_int_equal(item_save(kept_printf("%d", i), large), 0);
    assert_int_equal(item_save("a", "2"), -ENOSPC);
    assert_pairs(item_value(item_path("a")), "1");
    shell_await("entryfs status mnt | grep 'queue is full'");
    assert_return_code(rename("disk/away", STORE), errno);
    items_sync();
    assert_int_equal(item_save("a", "3"), 0);
    assert_text(items_status(".collections.items"), "17");
}

static void a_filesystem_that_dies_loses_no_save(void **state)
{
    (void)state;
    volume_format("disk.img");
    volume_mount("-o loop disk.img", "disk");
    disk_write(STORE, pairs_text("a=1 b=1"));
    shell_output("sync -f disk");
    struct mount *const mount = volume_serve();
    assert_int_equal(item_save("a", "2"), 0);
    int fd = open("disk", O_RDONLY | O_CLOEXEC);
    const int result = ioctl(fd, EXT4_SHUTDOWN, &(uint32_t){EXT4_SHUTDOWN_WITHOUT_FLUSH});
    fd_close(&fd);
    assert_int_equal(result, 0);

    assert_int_equal(item_save("b", "2"), -EIO);
    assert_pairs(items_shown(), "a=2 b=1");
    const struct outcome unmounted = shell_run("entryfs unmount mnt");
    assert_int_equal(mount_signal(mount, 0), 1);
    assert_int_equal(unmounted.status, 1);
    assert_contains(unmounted.err, STORE);
    assert_contains(mount_log(mount), "Input/output error");
    assert_contains(mount_log(mount), "items/b.json was refused");
    assert_lacks(mount_log(mount), "is in .rejected");
    volume_unmount("disk");
    volume_mount("-o loop disk.img", "disk");
    mount_start(mount);
    items_sync();
    assert_pairs(pairs_of_file(STORE), "a=2 b=1");
}

/* The filesystem has room, but its device has none: writes succeed, and then fsync fails. */
static void a_failed_fsync_is_never_taken_for_a_success(void **state)
{
    (void)state;
    volume_mount("-t tmpfs -o size=64M tmpfs", "device");
    volume_format("device/disk.img");
    shell_output("fallocate -l 48M device/disk.img");
    volume_mount("-o loop device/disk.img", "disk");
    /* The device now holds the journal and the tables, and no free block. */
    shell_output("PATH=$PATH:/sbin:/usr/sbin; fstrim disk");
    disk_write(STORE, pairs_text("a=0 b=1"));
    struct mount *const mount = volume_serve();
    assert_int_equal(item_save("a", "1"), 0);
    items_sync();
    assert_return_code(rename(STORE, "disk/away"), errno);
    const char *const large = kept_printf("%0*d", 1000000, 2);
    assert_int_equal(item_save("a", large), 0);
    assert_contains(shell_run("sync -f disk; cat /dev/zero > device/filler").err, "No space");
    assert_return_code(rename("disk/away", STORE), errno);

    for (int tries = 0; tries < 2; tries++) {
        const struct outcome synced = shell_run("entryfs sync mnt");
        assert_int_equal(synced.status, 1);
        assert_contains(synced.err, "cannot write its new version");
    }
    assert_true(item_save("b", kept_printf("%0*d", 2000000, 2)) < 0);
    assert_pairs(items_shown(), kept_printf("a=%s b=1", large));
    assert_pairs(pairs_of_file(STORE), "a=1 b=1");

    assert_return_code(unlink("device/filler"), errno);
    assert_int_equal(item_save("b", "3"), 0);
    items_sync();
    /* Only a new mount shows what the device has, as the page cache has all that was written. */
    mount_kill(mount);
    volume_unmount("disk");
    volume_mount("-o loop device/disk.img", "disk");
    assert_pairs(pairs_of_file(STORE), kept_printf("a=%s b=3", large));
    mount_start(mount);
    assert_pairs(item_history("b"), "1");
    assert_text(items_status(".notice"), "null");
}

static void assert_saves_and_follows_the_owner(void)
{
    struct mount *const mount = volume_serve();
    assert_int_equal(item_save("a", "2"), 0);
    items_sync();
    assert_pairs(pairs_of_file(STORE), "a=2 b=1");
    disk_write(STORE, pairs_text("a=2 b=2"));
    items_await("a=2 b=2");
    assert_int_equal(item_save("a", "3"), 0);
    mount_kill(mount);
    mount_start(mount);
    shell_output("entryfs backup mnt --name named");
    mount_stop(mount);
    assert_pairs(pairs_of_file(STORE), "a=3 b=2");
    assert_pairs(pairs_of_file(STORE ".entryfs/backups/named.json"), "a=3 b=2");
    assert_text(disk_list("disk"), PAIRS_STORE " " PAIRS_STATE);
}

static void a_filesystem_without_exchange_will_do(void **state)
{
    (void)state;
    shell_output("mkdir real && touch real/one real/two");
    volume_mount("-t fuse.bindfs real", "disk");
    assert_int_equal(renameat2(AT_FDCWD, "disk/one", AT_FDCWD, "disk/two", RENAME_EXCHANGE), -1);
    shell_output("rm disk/one disk/two");
    disk_write(STORE, pairs_text("a=1 b=1"));
    assert_saves_and_follows_the_owner();
}

/* Without the capability, which only this test needs, root gets no lease on another's file. */
static void a_store_without_leases_will_do(void **state)
{
    (void)state;
    tmpfs_make("a=1 b=1");
    assert_return_code(chown(STORE, 65534, 65534), errno);
    assert_return_code(prctl(PR_CAPBSET_DROP, CAP_LEASE), errno);
    assert_saves_and_follows_the_owner();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        volume_test(a_full_disk_refuses_saves_and_heals),
        volume_test(a_commit_waits_for_room),
        volume_test(a_full_disk_can_be_mounted_after_a_crash),
        volume_test(a_read_only_file_mounts_read_only),
        volume_test(a_read_only_filesystem_mounts_read_only),
        volume_test(a_bind_mounted_file_mounts_read_only),
        volume_test(a_second_mount_can_only_read),
        volume_test(a_store_in_a_bind_mounted_directory_is_writable),
        volume_test(a_queue_that_cannot_drain_refuses_saves),
        volume_test(a_filesystem_that_dies_loses_no_save),
        volume_test(a_failed_fsync_is_never_taken_for_a_success),
        volume_test(a_filesystem_without_exchange_will_do),
        volume_test(a_store_without_leases_will_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
