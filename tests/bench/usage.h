/* What a running process has used, as /proc tells it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* The most resident memory since it began, or since the last call. */
int64_t usage_take_peak(pid_t pid);
/* Its resident memory that no file on a disk backs. 0 if it has ended, or is no entryfs. */
int64_t usage_anonymous(pid_t pid);
/* Bytes that it has sent towards a disk. */
int64_t usage_written(pid_t pid);
/* Its read calls, from anything. */
int64_t usage_read_calls(pid_t pid);
/* Its write calls, to anything. */
int64_t usage_write_calls(pid_t pid);
/* How often any of its threads has left a processor. */
int64_t usage_switches(pid_t pid);

/*
 * The kernel keeps no peak of anonymous memory, so a thread looks every millisecond. It watches all
 * the children of the main thread, so as to see a daemon from its start.
 */
struct anonymous_watch {
    pthread_t thread;
    _Atomic int64_t peak;
    atomic_bool is_ending;
};

void anonymous_watch_start(struct anonymous_watch *watch);
/* The most that one entryfs had since the start, or since the last call. */
int64_t anonymous_watch_take(struct anonymous_watch *watch);
void anonymous_watch_end(struct anonymous_watch *watch);
