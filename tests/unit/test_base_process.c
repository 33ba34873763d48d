/* What /proc says, about this process and about a child. */
#include "base/clock.h"
#include "base/process.h"
#include "support/test.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void a_name_cannot_pass_for_other_fields(void **state)
{
    (void)state;
    struct process_stat before, after;
    assert_true(process_stat_read(getpid(), &before));
    assert_int_equal(prctl(PR_SET_NAME, "a) Z 1 (b 34567"), 0);
    assert_true(process_stat_read(getpid(), &after));
    char name[PROCESS_NAME_SIZE];
    assert_string_equal(process_name(getpid(), name), "a) Z 1 (b 34567");
    assert_string_equal(after.name, name);
    assert_false(after.is_zombie);
    assert_int_equal(after.parent, getppid());
    assert_int_equal(after.start, before.start);
    assert_in_range(process_start_time(&after), process_boot_time(), clock_now());
}

static void a_child_is_a_zombie_until_it_is_reaped(void **state)
{
    (void)state;
    const pid_t child = fork();
    if (child == 0)
        _exit(0);
    siginfo_t info;
    assert_int_equal(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT), 0);
    struct process_stat stat;
    assert_true(process_is_alive(child) && process_stat_read(child, &stat) && stat.is_zombie);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_false(process_is_alive(child) || process_stat_read(child, &stat));
    char name[PROCESS_NAME_SIZE];
    assert_string_equal(process_name(child, name), "");
}

static void descriptors_show_their_file_and_flags(void **state)
{
    (void)state;
    CLEANUP(fd_close) int reading = open("/dev/null", O_RDONLY | O_CLOEXEC);
    CLEANUP(fd_close) int appending = open("/dev/null", O_WRONLY | O_APPEND | O_CLOEXEC);
    size_t found = 0;
    CLEANUP(process_walk_end) struct process_walk walk = process_walk_fds(getpid());
    for (int fd; process_walk_next(&walk, &fd);)
        found += fd == reading || fd == appending;
    assert_int_equal(found, 2);
    char target[PATH_MAX];
    assert_string_equal(process_fd_link(getpid(), reading, target).data, "/dev/null");
    assert_true(process_fd_is_read_only(getpid(), reading));
    assert_false(process_fd_is_read_only(getpid(), appending));
    assert_int_equal(process_fd_flags(getpid(), appending) & (O_ACCMODE | O_APPEND),
                     O_WRONLY | O_APPEND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_pass_for_other_fields),
        cmocka_unit_test(a_child_is_a_zombie_until_it_is_reaped),
        cmocka_unit_test(descriptors_show_their_file_and_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
