/* An absent or dead mount does no harm, and nothing needs root's rights. */
#include "test_files.h"

/* A prefix for a command that is to be bound by modes, as every user but root is. */
static const char *plainly(void)
{
    return getuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search,-fowner,-fsetid"
                         : "";
}

static void a_mountpoint_that_entryfs_made_is_unreadable_without_the_mount(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    shell_output("%s rsync -a --delete mnt/ backup/", plainly());
    for (int round = 0; round < 2; round++) {
        mount_stop(mount);
        assert_int_equal(status_of("mnt").st_mode, S_IFDIR);
        assert_int_not_equal(shell_run("%s rsync -a --delete mnt/ backup/", plainly()).status, 0);
        assert_int_not_equal(shell_run("%s touch mnt/stray", plainly()).status, 0);
        mount_start(mount);
        assert_file("backup/notes/renew.json", disk_read(ENTRY));
    }
}

static void the_users_own_mountpoint_keeps_its_mode(void **state)
{
    (void)state;
    assert_works(mkdir("mnt", 0700));
    mount_stop(mount_sample("entryfs.json", NULL));
    assert_int_equal(status_of("mnt").st_mode, S_IFDIR | 0700);
}

static void a_failed_mount_leaves_the_mountpoint_as_it_was(void **state)
{
    (void)state;
    mount_declare("store.json", "mnt", NULL);
    disk_write("store.json", TEXT("junk"));
    assert_int_equal(shell_run("entryfs mount store.json mnt").status, 1);
    assert_false(disk_exists("mnt"));
    assert_works(mkdir("mnt", 0));
    assert_int_equal(shell_run("entryfs mount store.json mnt").status, 1);
    assert_int_equal(status_of("mnt").st_mode, S_IFDIR);
}

static void a_dead_mount_fails_its_readers_and_mount_clears_it(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(NOTE("renew", "Saved")));
    shell_output("rsync -a mnt/ backup/");
    CLEANUP(fd_close) int busy = fd_open(ENTRY, O_RDONLY);
    mount_kill(mount);
    assert_int_not_equal(shell_run("rsync -a --delete mnt/ backup/").status, 0);
    assert_int_equal(shell_run("entryfs sync mnt").status, 1);
    mount_start(mount);
    assert_file(ENTRY, disk_read("backup/notes/renew.json"));
    assert_fails(fchmod(busy, 0600), ENOTCONN);
    assert_text(shell_output("findmnt -n -o FSTYPE -M mnt"), "fuse.entryfs\n");
}

static void unmount_clears_a_dead_mount_and_commits_its_queue(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    /* This removal waits for a replacement. */
    assert_works(rename(ENTRY, "mnt/away"));
    mount_kill(mount);
    assert_contains(shell_run("entryfs unmount mnt/").err, "cleared a mount whose daemon had died");
    assert_int_equal(status_of("mnt").st_mode, S_IFDIR);
    assert_lacks(disk_read("store.json"), "Every 90 days");
}

static void a_live_mount_is_not_covered(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    const struct outcome outcome = shell_run("entryfs mount other.json mnt");
    assert_int_equal(outcome.status, 1);
    assert_contains(outcome.err, "store.json is mounted here already");
    assert_false(disk_exists("other.json"));
}

static void a_daemon_that_is_bound_by_modes_serves_read_only_files(void **state)
{
    (void)state;
    mount_declare("store.json", "mnt", NULL);
    sample_copy("entryfs.json", "store.json");
    disk_write("script", TEXT("set -ex\n"
                              "entryfs mount store.json mnt; entryfs unmount mnt\n"
                              "entryfs mount store.json mnt; cd mnt\n"
                              "(umask 777; echo sealed > sealed)\n"
                              "if cat sealed; then exit 1; fi\n"
                              "mv sealed notes/; chmod 400 notes/sealed; cat notes/sealed\n"
                              "(umask 577; echo '{\"title\": \"Blind\"}' > blind)\n"
                              "mv blind notes/blind.json; stat -c %a notes/blind.json\n"
                              "chmod 444 notes/renew.json\n"
                              "if echo '{\"title\": \"No\"}' > notes/renew.json; then exit 1; fi\n"
                              "sed -i.bak s/Renew/Buy/ notes/renew.json\n"
                              "mkdir -p d/e; chmod 555 d/e d; cp -a d copy; chmod 0 d\n"
                              "chmod 755 d; rmdir d/e; sync . notes copy\n"));
    assert_text(shell_output("set -o pipefail; %s bash script | tail -n 2", plainly()),
                "sealed\n200\n");
    assert_notes("renew=Buy the certificate blind=Blind");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_mountpoint_that_entryfs_made_is_unreadable_without_the_mount),
        mount_test(the_users_own_mountpoint_keeps_its_mode),
        mount_test(a_failed_mount_leaves_the_mountpoint_as_it_was),
        mount_test(a_dead_mount_fails_its_readers_and_mount_clears_it),
        mount_test(unmount_clears_a_dead_mount_and_commits_its_queue),
        mount_test(a_live_mount_is_not_covered),
        mount_test(a_daemon_that_is_bound_by_modes_serves_read_only_files),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
