/* The program under libfuse 3.18, as flawed_libfuse.c imitates it in the fake clock's build. */
#include "support/items.h"

#include <fcntl.h>
#include <stdlib.h>

static void items_mount_with_flaws(void)
{
    disk_write(PAIRS_STORE, pairs_text("a=1"));
    mount_with_fake_clock(PAIRS_STORE, "mnt", NULL);
}

/* From Linux 6.6 on, asking for the time of birth sends the request. */
static void statx_is_answered(void **state)
{
    (void)state;
    items_mount_with_flaws();
    struct statx status;
    assert_return_code(statx(AT_FDCWD, item_path("a"), AT_STATX_FORCE_SYNC,
                             STATX_BASIC_STATS | STATX_BTIME, &status),
                       errno);
    assert_true(S_ISREG(status.stx_mode));
}

static void io_uring_stays_off(void **state)
{
    (void)state;
    assert_return_code(setenv("FUSE_URING_ENABLE", "1", 1), errno);
    items_mount_with_flaws();
    assert_int_equal(item_save("a", "2"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(statx_is_answered),
        mount_test(io_uring_stays_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
