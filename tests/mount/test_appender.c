/*
 * Editing and deleting through the mount while another program appends, and the daemon is killed.
 */
#include "base/clock.h"
#include "support/lines.h"
#include "support/mount.h"
#include "support/random.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LINE_PAUSE = 2 * MILLISECOND,
    LINES_MAX = 1 << 21,
    /*
     * Lines come in rounds of this many. The first of each has an id of its own, and is saved over.
     */
    ROUND = 8,
};

static struct appender {
    atomic_size_t count;
    atomic_bool must_stop;
    /*
     * A round's first line went to a replaced file, so a kill may give its name to an equal line.
     */
    atomic_bool may_be_late[LINES_MAX / ROUND];
} * appender;

/* What has become of the first line of each round: its revision, or DELETED. */
static int revisions[LINES_MAX / ROUND];
#define DELETED (-1)

struct line {
    char string[96];
};

static struct line target_line(size_t round, int revision)
{
    struct line line;
    (void)snprintf(line.string, sizeof line.string, "{\"id\":\"t%zu\",\"revision\":%d}\n", round,
                   revision);
    return line;
}

/* Repeated ids, missing ids, equal lines, and lines equal to one that a save may have replaced. */
static struct line line_at(size_t number)
{
    const size_t round = number / ROUND, place = number % ROUND;
    if (place == 0 || place == ROUND - 1)
        return target_line(place == 0 ? round : round - round % 16, 0);
    if (place == 3 || place == 4)
        return (struct line){"{\"same\":true}\n"};
    if (place == 5)
        return (struct line){"{\"id\":\"twin\"}\n"};
    struct line line;
    (void)snprintf(line.string, sizeof line.string, "{%s\"number\":%zu}\n",
                   place == 1 ? "\"id\":\"again\"," : "", number);
    return line;
}

static bool appender_run(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int64_t next = clock_monotonic(); !appender->must_stop && appender->count < LINES_MAX;
         next += LINE_PAUSE) {
        if (next > clock_monotonic())
            clock_sleep(next - clock_monotonic());
        const struct line line = line_at(appender->count);
        const int fd = open(LINES_STORE, O_WRONLY | O_APPEND | O_CLOEXEC);
        struct stat written, present;
        if (fd < 0 || dprintf(fd, "%s", line.string) < 0 || fstat(fd, &written) < 0 ||
            stat(LINES_STORE, &present) < 0 || close(fd) < 0)
            return false;
        if (appender->count % ROUND == 0)
            appender->may_be_late[appender->count / ROUND] = written.st_ino != present.st_ino;
        appender->count++;
    }
    return true;
}

static pid_t appender_pid;

static void appender_start(void)
{
    memset(revisions, 0, sizeof revisions);
    appender =
        mmap(NULL, sizeof *appender, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_true(appender != MAP_FAILED);
    appender_pid = fork();
    assert_true(appender_pid >= 0);
    if (appender_pid == 0)
        _exit(appender_run() ? 0 : 1);
}

static int appender_stop(void)
{
    if (appender_pid <= 0)
        return 0;
    appender->must_stop = true;
    const int status = shell_finish(appender_pid);
    appender_pid = 0;
    return status;
}

static int appender_teardown(void **state)
{
    appender_stop();
    return mount_teardown(state);
}

static const char *target_path(size_t round)
{
    return kept_printf("mnt/entries/t%zu.json", round);
}

static int revision_read(size_t round)
{
    if (!disk_exists(target_path(round)))
        return DELETED;
    const char *const found = strstr(disk_read(target_path(round)).data, "\"revision\":");
    assert_non_null(found);
    return (int)strtol(found + strlen("\"revision\":"), NULL, 10);
}

/* A recent line, often one that is about to be appended again. */
static size_t target_pick(struct random *random)
{
    for (;; clock_sleep(MILLISECOND)) {
        const size_t rounds = (appender->count + ROUND - 1) / ROUND;
        size_t round = rounds - 1 - random_below(random, 4);
        if (random_one_in(random, 3))
            round -= round % 16;
        const bool may_be_twin = round % 16 == 0 && round < rounds && appender->may_be_late[round];
        if (round < rounds && !may_be_twin && revisions[round] != DELETED &&
            disk_exists(target_path(round)))
            return round;
    }
}

/* Returns whether it was acknowledged. */
static bool target_change(size_t round, int revision)
{
    if (revision == DELETED)
        return unlink(target_path(round)) == 0;
    const struct line line = target_line(round, revision);
    return disk_try_write(target_path(round), text_of(line.string)) == 0;
}

/* Changes a line and has that committed. With `kills`, the daemon dies at some point of that. */
static void step_run(struct mount *mount, struct random *random, bool kills)
{
    const size_t round = target_pick(random);
    assert_int_equal(revision_read(round), revisions[round]);
    const int revision = random_one_in(random, 4) ? DELETED : revisions[round] + 1;
    const int64_t delay = (int64_t)random_below(random, 1U << random_below(random, 16)) * 1000;
    const pid_t killer = kills ? fork() : -1;
    if (killer == 0) {
        clock_sleep(delay);
        _exit(kill(mount->pid, SIGKILL));
    }
    const bool is_acknowledged = target_change(round, revision);
    CLEANUP(fd_close) int directory = open("mnt/entries", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const bool is_committed = directory >= 0 && fsync(directory) == 0;
    fd_close(&directory);
    if (kills) {
        assert_int_equal(shell_finish(killer), 0);
        assert_int_equal(mount_signal(mount, 0), 128 + SIGKILL);
        mount_start(mount);
    } else {
        assert_true(is_acknowledged && is_committed);
    }
    if (is_acknowledged || revision_read(round) == revision)
        revisions[round] = revision;
    assert_int_equal(revision_read(round), revisions[round]);
}

static long status_number(const char *key)
{
    const char *const found = strstr(shell_output("entryfs status mnt --json").data, key);
    assert_non_null(found);
    return strtol(found + strcspn(found, "0123456789"), NULL, 10);
}

/* Stops the appender and the daemon, and compares the store file with all that was written. */
static void outcome_check(struct mount *mount, struct text front)
{
    assert_int_equal(appender_stop(), 0);
    assert_lacks(shell_output("entryfs sync mnt; entryfs status mnt"), "conflict");
    mount_stop(mount);
    struct buffer expected = buffer_of(front);
    for (size_t i = 0; i < appender->count; i++) {
        const int revision = i % ROUND == 0 ? revisions[i / ROUND] : 0;
        const struct line line = revision > 0 ? target_line(i / ROUND, revision) : line_at(i);
        if (revision != DELETED)
            buffer_add_string(&expected, line.string);
    }
    assert_file(LINES_STORE, kept_buffer(&expected));
    assert_lacks(disk_list(LINES_STATE "/backups"), "unmerged");
}

static void every_line_is_there_once_and_in_order(void **state)
{
    (void)state;
    struct random random = random_start();
    const size_t steps = random_trials(60, 2100), kills = random_trials(6, 100);
    const struct text front = TEXT("{\"id\":\"first\"}\n");
    disk_write(LINES_STORE, front);
    struct mount *const mount = mount_store(LINES_STORE, "mnt", NULL);
    appender_start();
    for (size_t step = 1; step <= steps; step++)
        step_run(mount, &random, step % (steps / kills) == 0);
    outcome_check(mount, front);
    print_message("%zu lines, %zu commits, %zu kills\n", (size_t)appender->count, steps - kills,
                  kills);
}

static void a_steady_appender_cannot_starve_a_large_commit(void **state)
{
    (void)state;
    struct random random = random_start();
    struct buffer text = {0};
    for (size_t i = 0; text.size < random_trials(6, 60) * 1000000; i++)
        buffer_printf(&text, "{\"id\":\"old%zu\",\"text\":\"%01000d\"}\n", i, 0);
    const struct text front = kept_buffer(&text);
    disk_write(LINES_STORE, front);
    appender_start();
    struct mount *const mount = mount_store(LINES_STORE, "mnt", NULL);
    for (int step = 0; step < 3; step++)
        step_run(mount, &random, false);
    assert_true(status_number("\"commits\"") >= 3);
    outcome_check(mount, front);
}

static void status_names_who_holds_the_file_open(void **state)
{
    (void)state;
    disk_write(LINES_STORE, TEXT("{\"id\":\"a\"}\n{\"id\":\"b\"}\n"));
    mount_store(LINES_STORE, "mnt", NULL);
    CLEANUP(fd_close) int fd = open(LINES_STORE, O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_true(dprintf(fd, "{\"id\":\"c\"}\n{\"id\":") > 0);
    shell_await("test -e mnt/entries/c.json");
    assert_int_equal(status_number("\"pending_bytes\""), strlen("{\"id\":"));
    assert_int_equal(status_number("\"writers\""), getpid());
    shell_output("entryfs check " LINES_STORE "; rm mnt/entries/a.json");
    assert_contains(shell_output("entryfs status mnt"),
                    kept_printf("(process %d) has the store file open for appending", getpid()));
    assert_true(dprintf(fd, "\"d\"}\n") > 0);
    shell_await("test -e mnt/entries/d.json");
    fd_close(&fd);
    shell_output("entryfs sync mnt");
    assert_file(LINES_STORE, TEXT("{\"id\":\"b\"}\n{\"id\":\"c\"}\n{\"id\":\"d\"}\n"));
}

#define appender_test(function)                                                                    \
    cmocka_unit_test_setup_teardown(function, scratch_setup, appender_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        appender_test(every_line_is_there_once_and_in_order),
        appender_test(a_steady_appender_cannot_starve_a_large_commit),
        mount_test(status_names_who_holds_the_file_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
