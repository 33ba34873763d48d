/*
 * Real mounts, served by the built program as a child of the test.
 *
 *     static void a_note_is_listed(void **state)
 *     {
 *         (void)state;
 *         mount_sample("entryfs.json", NULL);
 *         assert_text(disk_list("mnt/notes"), "renew.json");
 *     }
 *     ... mount_test(a_note_is_listed) ...
 *
 * The test mounts, not the setup, because cmocka can neither skip from a setup nor tear down after
 * a failed one. A watchdog kills a daemon that outlives twice shell_patience, which makes every
 * call that hangs on it return.
 */
#pragma once

#include "support/disk.h"
#include "support/shell.h"

#include <pthread.h>

/*
 * The scratch fixture, with a teardown that unmounts everything. It fails the test if a daemon did
 * not exit 0, or logged a sanitizer's report.
 */
#define mount_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, scratch_setup, mount_teardown)
int mount_teardown(void **state);

struct mount {
    /* A test may change these four while no daemon runs. They may not hold a single quote. */
    const char *store;
    const char *directory;
    const char *options; /* for -o, or null */
    bool has_fake_clock; /* the daemon goes by the test's clock (support/fake_clock.h) */

    pid_t pid; /* of the daemon; 0 while none runs */
    const char *log_path;
    pthread_t watchdog;
};

/* Skips the test on a machine that cannot mount. For tests that run `entryfs mount` themselves. */
void mount_require(void);

/* Copies a sample to store.json and mounts that on mnt. */
struct mount *mount_sample(const char *sample, const char *options);
/* Mounts any store. The teardown frees the result. */
struct mount *mount_store(const char *store, const char *directory, const char *options);
struct mount *mount_with_fake_clock(const char *store, const char *directory, const char *options);
/* The same without starting a daemon, so that the teardown clears a mount that the test makes. */
struct mount *mount_declare(const char *store, const char *directory, const char *options);

/* Starts a daemon and waits until it answers. */
void mount_start(struct mount *mount);
/* Runs `entryfs unmount`, and checks the daemon's end as the teardown does. */
void mount_stop(struct mount *mount);
void mount_restart(struct mount *mount);
/* Signals the daemon and returns its status, as in struct outcome. Signal 0 only waits. */
int mount_signal(struct mount *mount, int signal);
/* kill -9, which leaves a dead mount behind. */
void mount_kill(struct mount *mount);

/* Whether a live FUSE mount is at `directory`. */
bool mount_answers(const char *directory);
/* What this mount's daemons have written to stdout and stderr. */
struct text mount_log(const struct mount *mount);
