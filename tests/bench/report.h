/* Printing figures beside their targets, and giving up. */
#pragma once

#include "bench/samples.h"

#include <stdio.h>

struct label {
    char string[256];
};

struct label label_of(const char *format, ...) PRINTF_LIKE(1, 2);
#define LABEL(...) (label_of(__VA_ARGS__).string)

enum unit {
    UNIT_TIME, /* nanoseconds */
    UNIT_BYTES,
    UNIT_COUNT,
};

struct figure {
    const char *name;
    int64_t value;
};

#define MEDIAN(name, samples) ((struct figure){(name), samples_median(samples)})
#define NO_TARGET (-1.0)

/* `size` is that of the store, or 0. */
void report_heading(const char *name, const char *summary, size_t size);
void report_figure(enum unit unit, struct figure figure);
/* The target is the most that `ours` may be, as a multiple of `theirs`. */
void report_ratio(enum unit unit, struct figure ours, struct figure theirs, double target);
/* The target is how many times faster `ours` must be. */
void report_speedup(struct figure ours, struct figure theirs, double target);
void report_limit(enum unit unit, struct figure figure, int64_t limit);
void report_summary(void);

_Noreturn void report_failure(const char *format, ...) PRINTF_LIKE(1, 2);
/* For a system call or an allocation. */
#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : report_failure("%s:%d: %s: %m", __FILE__, __LINE__, #condition))
/* For the proof that timed work was done. */
void require_count(const char *what, size_t found, size_t expected);
