/* Snapshots as trees in .backups, and the backup and restore commands. */
#include "support/mount.h"

#include <errno.h>
#include <unistd.h>

static void diff_shows_an_edit_and_restore_undoes_it(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("cd mnt && sed -i s/Friday/Sunday/ conversations/gateway.json && rm notes/*");
    const char *const stamp = disk_list("mnt/.backups").data;
    shell_output("[[ %s =~ ^20[0-9]{2}-[0-9]{2}-[0-9]{2}-[0-9]{6}$ ]]", stamp);
    assert_file(kept_printf("store.json.entryfs/backups/%s.json", stamp),
                sample_read("entryfs.json"));
    assert_text(
        shell_output("cd mnt; diff -r .backups/%s/conversations conversations | grep '^[<>]'",
                     stamp),
        "<   \"content\": \"Grüße aus Köln. The gateway certificate expires on Friday.\",\n"
        ">   \"content\": \"Grüße aus Köln. The gateway certificate expires on Sunday.\",\n");

    const struct text edited = disk_read("store.json");
    shell_output("entryfs restore mnt %s", stamp);
    assert_file("store.json", sample_read("entryfs.json"));
    shell_output("diff -r mnt/.backups/%s mnt", stamp);

    shell_output("entryfs restore mnt \"$(ls mnt/.backups | tail -1)\"");
    assert_file("store.json", edited);
    assert_text(disk_list("mnt/notes"), "");
}

static void each_mount_takes_one_before_its_first_change(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("jotter.json", NULL);
    shell_output("cd mnt/notes && sed -i s/blue/red/ 3f*.json && sed -i s/red/green/ 3f*.json");
    mount_restart(mount);
    assert_text(shell_output("ls mnt/.backups | wc -l"), "1\n");
    shell_output("sed -i s/green/black/ mnt/notes/3f*.json");
    assert_text(shell_output("cd mnt/.backups; for name in $(ls); do"
                             "  jq -r .body $name/notes/3f9a1c2e.json; done"),
                "40 m, blue.\n40 m, green.\n");
}

static void a_snapshot_is_read_only(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    assert_text(shell_output("entryfs backup mnt --name first"), "first\n");
    assert_int_equal(disk_try_write("mnt/.backups/first/notes/renew.json", TEXT("{}")), -EROFS);
    assert_int_equal(disk_try_write("mnt/.backups/first/notes/new.json", TEXT("{}")), -EROFS);
    assert_true(unlink("mnt/.backups/first/notes/renew.json") < 0 && errno == EROFS);
    assert_int_not_equal(shell_run("rm -rf mnt/.backups/first").status, 0);
    assert_int_not_equal(shell_run("mv mnt/.backups/first mnt/.backups/other").status, 0);
    assert_file("store.json.entryfs/backups/first.json", sample_read("entryfs.json"));
}

static void the_newest_the_days_first_and_the_named_are_kept(void **state)
{
    (void)state;
    mount_sample("jotter.json", "backups=2");
    shell_output("entryfs backup mnt --name keep");
    shell_output("for i in {1..5}; do entryfs backup mnt; done > made");
    /* The day's first is the first of each date, in case midnight came between. */
    assert_text_equal(shell_output("ls mnt/.backups"),
                      shell_output("(uniq -w10 made; tail -2 made; echo keep) | sort -u"));
}

static void backup_and_restore_work_unmounted(void **state)
{
    (void)state;
    sample_copy("choff.json", "store.json");
    shell_output("entryfs backup store.json --name whole && sed -i s/harbour/port/ store.json");
    const struct outcome missing = shell_run("entryfs restore store.json absent");
    assert_int_equal(missing.status, 1);
    assert_contains(missing.err, "there is no snapshot called absent");
    assert_int_not_equal(shell_run("entryfs backup store.json --name ../out").status, 0);
    assert_text(disk_list("store.json.entryfs/backups"), "whole.json");
    shell_output("entryfs restore store.json whole");
    assert_file("store.json", sample_read("choff.json"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(diff_shows_an_edit_and_restore_undoes_it),
        mount_test(each_mount_takes_one_before_its_first_change),
        mount_test(a_snapshot_is_read_only),
        mount_test(the_newest_the_days_first_and_the_named_are_kept),
        mount_test(backup_and_restore_work_unmounted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
