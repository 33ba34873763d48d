/*
 * Running bash commands. They find the program under test as `entryfs` and as $ENTRYFS, read
 * nothing on stdin, and speak English.
 *
 * A child closes the descriptors that it inherits, which flushes any file that the test has open
 * on a mount.
 */
#pragma once

#include "support/test.h"

#include <sys/types.h>

/* The texts are kept (support/test.h). */
struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    struct text out;
    struct text err;
};

/* Fails the test if the command hangs or prints a sanitizer's report. */
struct outcome shell_run(const char *format, ...) PRINTF_LIKE(1, 2);
/* Runs under set -e, and also fails the test unless the command exits 0. Returns stdout. */
struct text shell_output(const char *format, ...) PRINTF_LIKE(1, 2);
/* Repeats the command until it exits 0, and fails the test if it never does. */
void shell_await(const char *format, ...) PRINTF_LIKE(1, 2);

/* Waits until a started command that execs a program is blocked in it. Fails if it ends. */
void shell_await_blocked(pid_t pid);

/* The parts of the above, which never fail the test over what the command does. */

/* Starts a process group, whose leader gets SIGTERM when the calling thread ends. */
pid_t shell_start(const char *command, int out, int err);
/* Whether a child has ended within `duration`. It is left for shell_finish to collect. */
bool shell_ends_within(pid_t pid, int64_t duration);
/* Collects a child and returns its status; or kills its group, and returns SHELL_HUNG. */
int shell_finish(pid_t pid);
struct outcome shell_capture(const char *command);
bool has_sanitizer_report(struct text log);

enum {
    SHELL_HUNG = -1
};

/* How long anything may take before it counts as hung. */
int64_t shell_patience(void);
