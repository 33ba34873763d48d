/* What a running process has used, as /proc tells it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* The most resident memory since it began, or since the last call. */
int64_t usage_take_peak(pid_t pid);
/* Bytes that it has sent towards a disk. */
int64_t usage_written(pid_t pid);
/* Its write calls, to anything. */
int64_t usage_write_calls(pid_t pid);
/* How often any of its threads has left a processor. */
int64_t usage_switches(pid_t pid);
