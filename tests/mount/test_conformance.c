/* Kills and power cuts on every backend (support/backends.h), while a process saves. */
#include "base/clock.h"
#include "base/time.h"
#include "support/backends.h"
#include "support/random.h"
#include "support/shell.h"
#include "support/volume.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOP_OPTIONS "-o loop,commit=300,noauto_da_alloc live.img"

/* The writer saves rising values to the entry `a`. */
static struct progress {
    atomic_uint tried;
    atomic_uint acknowledged;
} * progress;

static pid_t writer;
static struct mount *served;

static const char *file_path(char id)
{
    return kept_printf("mnt/%s/%s", backend_row->collection, backend_row->file_name(id));
}

static void writer_start(struct random *random)
{
    const char *const path = file_path('a');
    const struct text entry = disk_read(path);
    const unsigned goal = progress->tried + 1 + (unsigned)random_below(random, 6);
    writer = fork();
    assert_return_code(writer, errno);
    while (writer == 0) {
        if (disk_try_write(path, backend_entry_edit(entry, ++progress->tried)) < 0)
            _exit(0);
        progress->acknowledged = progress->tried;
    }
    for (const int64_t deadline = clock_monotonic() + shell_patience();
         progress->acknowledged < goal;) {
        assert_true(clock_monotonic() < deadline);
        clock_sleep(MILLISECOND);
    }
    clock_sleep((int64_t)random_below(random, 5 * MILLISECOND));
}

static void writer_stop(void)
{
    if (writer > 0 && kill(writer, SIGKILL) == 0)
        waitpid(writer, NULL, 0);
    writer = 0;
}

/* Also checks that the entry which nobody saves is whole. */
static unsigned stored_value(void)
{
    char *end = NULL;
    const unsigned long value = strtoul(backend_pairs(backend_row->path) + 2, &end, 10);
    assert_string_equal(end, " b=1");
    return (unsigned)value;
}

static void assert_recovers(void)
{
    assert_in_range(stored_value(), 1, progress->tried);
    mount_start(served);
    shell_output("entryfs sync mnt");
    assert_in_range(stored_value(), progress->acknowledged, progress->tried);
    assert_contains(disk_read(file_path('a')), kept_printf("<%u>", stored_value()));
}

static void store_serve(void)
{
    backend_create("a=1 b=1");
    progress->tried = progress->acknowledged = 1;
    shell_output("sync -f disk");
    served = mount_store(backend_row->path, "mnt", "backups=2");
}

static void kills_lose_nothing(void **state)
{
    (void)state;
    struct random random = random_start();
    store_serve();
    for (size_t i = random_trials(4, 300); i > 0; i--) {
        writer_start(&random);
        mount_kill(served);
        writer_stop();
        assert_recovers();
    }
    assert_lacks(mount_log(served), "conflict");
}

/* A copy of a mounted image has only what reached the device. The test goes on with that copy. */
static void power_cut(void)
{
    kill(served->pid, SIGSTOP);
    assert_return_code(waitid(P_PID, (id_t)served->pid, &(siginfo_t){0}, WSTOPPED), errno);
    const int status = shell_capture("cp --sparse=always live.img cut.img").status;
    mount_kill(served);
    writer_stop();
    assert_int_equal(status, 0);
    volume_unmount("disk");
    shell_output("mv cut.img live.img");
    volume_mount(LOOP_OPTIONS, "disk");
}

static void power_cuts_lose_nothing(void **state)
{
    (void)state;
    struct random random = random_start();
    volume_format("live.img");
    volume_mount(LOOP_OPTIONS, "disk");
    store_serve();
    for (size_t i = random_trials(3, 100); i > 0; i--) {
        writer_start(&random);
        /* After a sync the store itself must have the save, without the help of the queue. */
        const bool is_synced = i % 3 == 0;
        if (is_synced) {
            const unsigned acknowledged = progress->acknowledged;
            shell_output("entryfs sync mnt");
            power_cut();
            assert_in_range(stored_value(), acknowledged, progress->tried);
        } else {
            power_cut();
        }
        assert_recovers();
    }
}

static void the_owners_changes_show_by_themselves(void **state)
{
    (void)state;
    store_serve();
    backend_put("b=7 z=1");
    shell_await("grep -q '<7>' '%s' && test -e '%s'", file_path('b'), file_path('z'));
    backend_row->remove('z');
    shell_await("test ! -e '%s'", file_path('z'));
}

/* The daemon must end before its volume is taken away. */
static int conformance_teardown(void **state)
{
    const int status = served && served->pid > 0 ? mount_signal(served, SIGTERM) : 0;
    writer_stop();
    served = NULL;
    return volume_teardown(state) == 0 && status == 0 ? 0 : -1;
}

#define conformance_test(function)                                                                 \
    cmocka_unit_test_setup_teardown(function, scratch_setup, conformance_teardown)

int main(void)
{
    progress =
        mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    const struct CMUnitTest tests[] = {
        conformance_test(the_owners_changes_show_by_themselves),
        conformance_test(kills_lose_nothing),
        conformance_test(power_cuts_lose_nothing),
    };
    return progress == MAP_FAILED ? 1 : backends_run(tests, COUNT_OF(tests));
}
