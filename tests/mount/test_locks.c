/* flock and fcntl locks on entries, whose versions are different inodes, and on side files. */
#include "test_files.h"

#include <signal.h>
#include <sys/file.h>
#include <sys/time.h>

#define OTHER_TEXT NOTE("renew", "Another, and longer than it was at first: " LONG_TITLE LONG_TITLE)
#define LONG_TITLE "0123456789012345678901234567890123456789012345678901234567890123456789"

static int range_lock(int fd, int command, short type, off_t start, off_t size)
{
    return fcntl(fd, command, &(struct flock){.l_type = type, .l_start = start, .l_len = size});
}

/* Whether a new descriptor finds the file locked in both ways. It is an error if in only one. */
static bool is_locked(const char *path)
{
    CLEANUP(fd_close) int fd = fd_open(path, O_RDONLY);
    const bool by_flock = flock(fd, LOCK_SH | LOCK_NB) < 0;
    assert_int_equal(range_lock(fd, F_OFD_SETLK, F_RDLCK, 0, 0) < 0, by_flock);
    return by_flock;
}

static int open_locked(const char *path, int flags)
{
    const int fd = fd_open(path, flags);
    assert_works(flock(fd, LOCK_EX | LOCK_NB));
    assert_works(range_lock(fd, F_OFD_SETLK, F_WRLCK, 0, 0));
    return fd;
}

static void locks_hold_across_versions(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = open_locked(ENTRY, O_RDWR);
    static const char *const changes[] = {
        "jq '.title = \"a\"' $X | sponge $X", "sed -i s/90/91/ $X",
        "jq '.title = \"b\"' $X > mnt/notes/tmp.json && mv mnt/notes/tmp.json $X",
        "cp $X copy && rm $X && cp copy $X",
        ("entryfs sync mnt && jq '.notes[0].title = \"c\"' store.json > next && "
         "mv next store.json && entryfs sync mnt")};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        shell_output("X=" ENTRY "; %s", changes[i]);
        assert_true(is_locked(ENTRY));
    }
    assert_false(is_locked("mnt/checkpoints/debug-0.json"));
    fd_close(&fd);
    assert_false(is_locked(ENTRY));
}

static void locks_follow_a_rename(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = open_locked("mnt/notes/.tmp", O_RDWR | O_CREAT);
    fd_put(fd, NOTE("a", "A"));
    assert_works(rename("mnt/notes/.tmp", "mnt/notes/a.json"));
    assert_true(is_locked("mnt/notes/a.json"));
    assert_works(flock(fd, LOCK_UN));
    disk_write("mnt/notes/a.json", TEXT(NOTE("a", "Since")));
    assert_works(flock(fd, LOCK_EX));
    assert_text(fd_text(fd), NOTE("a", "Since"));

    CLEANUP(fd_close) int other = open_locked(ENTRY, O_RDWR);
    assert_works(other);
    assert_works(rename(ENTRY, "mnt/notes/b.json"));
    disk_write(ENTRY, TEXT(NOTE("renew", "New")));
    assert_true(is_locked("mnt/notes/b.json"));
    assert_false(is_locked(ENTRY));
}

static void a_holder_reads_the_present_text(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    static const int modes[] = {O_RDONLY, O_RDWR};
    /* Longer, shorter, and of the same size. */
    static const char *const texts[] = {OTHER_TEXT, NOTE("renew", "A"), NOTE("renew", "B")};
    for (size_t i = 0; i < 2 * COUNT_OF(modes); i++) {
        CLEANUP(fd_close) int fd = fd_open(ENTRY, modes[i / 2]);
        CLEANUP(fd_close) int second = fd_open(ENTRY, O_RDONLY);
        for (size_t k = 0; k < COUNT_OF(texts); k++) {
            fd_text(fd);
            disk_write(ENTRY, text_of(texts[k]));
            assert_works(utimensat(AT_FDCWD, ENTRY, (struct timespec[]){{1, 0}, {1, 0}}, 0));
            assert_works(i % 2 ? flock(fd, LOCK_EX) : range_lock(fd, F_SETLKW, F_RDLCK, 0, 0));
            struct stat status;
            assert_works(fstat(fd, &status));
            assert_int_equal(status.st_size, strlen(texts[k]));
            assert_text(fd_text(fd), texts[k]);
            assert_text(fd_text(second), texts[k]);
            assert_works(i % 2 ? flock(fd, LOCK_UN) : range_lock(fd, F_SETLK, F_UNLCK, 0, 0));
        }
    }
}

static void *entry_open(void *fd)
{
    *(int *)fd = open(ENTRY, O_RDONLY | O_CLOEXEC);
    return NULL;
}

static void another_reader_keeps_its_version(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    static const char *const texts[] = {OTHER_TEXT, NOTE("renew", "A"), NOTE("renew", "B")};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const struct text before = disk_read(ENTRY);
        CLEANUP(fd_close) int reader = -1, holder = fd_open(ENTRY, O_RDONLY);
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, entry_open, &reader), 0);
        pthread_join(thread, NULL);
        disk_write(ENTRY, text_of(texts[i]));
        assert_works(flock(holder, LOCK_EX));
        for (int turn = 0; turn < 2; turn++) {
            assert_text(fd_text(holder), texts[i]);
            assert_text_equal(fd_text(reader), before);
        }
    }
}

static void text_is_saved_before_the_lock_passes_on(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(NOTE("renew", "0")));
    CLEANUP(fd_close) int writer = fd_open(ENTRY, O_RDWR);
    assert_works(flock(writer, LOCK_EX));
    fd_put(writer, NOTE("renew", "1"));
    assert_works(flock(writer, LOCK_UN));
    assert_file(ENTRY, TEXT(NOTE("renew", "1")));

    assert_works(range_lock(writer, F_SETLK, F_WRLCK, 0, 0));
    fd_put(writer, NOTE("renew", "2"));
    assert_works(range_lock(writer, F_SETLK, F_RDLCK, 0, 0));
    assert_file(ENTRY, TEXT(NOTE("renew", "2")));

    const int holder = fd_open(ENTRY, O_RDONLY);
    assert_works(flock(holder, LOCK_EX));
    fd_put(writer, NOTE("renew", "3"));
    assert_works(close(holder));
    assert_true(mount_answers("mnt"));
    assert_notes("renew=3");
}

static void signal_ignore(int signal)
{
    (void)signal;
}

static void a_wait_ends_with_a_signal_or_the_mount(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int holder = open_locked(ENTRY, O_RDWR), fd = fd_open(ENTRY, O_RDWR);
    assert_works(holder);
    assert_works(sigaction(SIGALRM, &(struct sigaction){.sa_handler = signal_ignore}, NULL));
    assert_works(setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL));
    assert_fails(flock(fd, LOCK_EX), EINTR);
    assert_fails(range_lock(fd, F_SETLKW, F_WRLCK, 0, 0), EINTR);
    assert_works(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
    assert_int_equal(shell_run("timeout -s KILL 0.2 flock " ENTRY " true").status, 128 + SIGKILL);

    const pid_t waiter = shell_start("exec flock " ENTRY " true 2> /dev/null", 1, 2);
    shell_await_blocked(waiter);
    assert_int_equal(mount_signal(mount, SIGTERM), 0);
    assert_true(shell_finish(waiter) > 0);
}

static void ranges_split_and_join(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open("mnt/file", O_RDWR | O_CREAT);
    CLEANUP(fd_close) int probe = fd_open("mnt/file", O_RDWR);
    assert_works(range_lock(fd, F_SETLK, F_WRLCK, 0, 10));
    assert_works(range_lock(fd, F_SETLK, F_WRLCK, 10, 20));
    assert_works(range_lock(fd, F_SETLK, F_UNLCK, 15, 5));
    assert_works(range_lock(fd, F_SETLK, F_RDLCK, 25, 0));
    static const struct flock expected[] = {{.l_type = F_WRLCK, .l_start = 0, .l_len = 15},
                                            {.l_type = F_WRLCK, .l_start = 20, .l_len = 5},
                                            {.l_type = F_RDLCK, .l_start = 25, .l_len = 0}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        struct flock found = {.l_type = F_WRLCK, .l_start = expected[i].l_start + 1, .l_len = 1};
        assert_works(fcntl(probe, F_OFD_GETLK, &found));
        assert_int_equal(found.l_type, expected[i].l_type);
        assert_int_equal(found.l_start, expected[i].l_start);
        assert_int_equal(found.l_len, expected[i].l_len);
    }
    assert_works(range_lock(probe, F_OFD_SETLK, F_WRLCK, 15, 5));
    assert_fails(range_lock(probe, F_OFD_SETLK, F_WRLCK, 0, 0), EAGAIN);
    /* Closing any descriptor of the file ends the process's locks. */
    disk_read("mnt/file");
    assert_works(range_lock(probe, F_OFD_SETLK, F_WRLCK, 0, 0));
}

static void a_deadlock_is_refused(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    CLEANUP(fd_close) int fd = fd_open("mnt/file", O_RDWR | O_CREAT);
    assert_works(range_lock(fd, F_SETLK, F_WRLCK, 0, 1));
    const pid_t child = fork();
    if (child == 0)
        _exit(range_lock(fd, F_SETLK, F_WRLCK, 1, 1) < 0    ? errno
              : range_lock(fd, F_SETLKW, F_WRLCK, 0, 1) < 0 ? errno
                                                            : 0);
    struct flock found = {.l_type = F_UNLCK};
    while (found.l_type == F_UNLCK) {
        found = (struct flock){.l_type = F_WRLCK, .l_start = 1, .l_len = 1};
        assert_works(fcntl(fd, F_GETLK, &found));
    }
    assert_int_equal(found.l_pid, child);
    /* Whichever of the two comes second is refused. */
    const int mine = range_lock(fd, F_SETLKW, F_WRLCK, 1, 1) < 0 ? errno : 0;
    fd_close(&fd);
    assert_int_equal(mine + shell_finish(child), EDEADLK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(locks_hold_across_versions),
        mount_test(locks_follow_a_rename),
        mount_test(a_holder_reads_the_present_text),
        mount_test(another_reader_keeps_its_version),
        mount_test(text_is_saved_before_the_lock_passes_on),
        mount_test(a_wait_ends_with_a_signal_or_the_mount),
        mount_test(ranges_split_and_join),
        mount_test(a_deadlock_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
