/* Running and timing programs. Each gets SIGTERM if the benchmark ends before it. */
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

struct job {
    const char *const *arguments;
    struct buffer *output; /* replaced by what it prints; null to discard that */
    size_t memory_cap;     /* on its address space; 0 for none */
    int status;            /* the one that it must exit with */
};

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Starts it with standard output and error on these descriptors. */
pid_t job_start(const struct job *job, int output, int errors);
/* Returns how long it took, from the start to its exit. */
int64_t job_run(const struct job *job);

#define RUN_INTO(buffer, ...) job_run(&(struct job){ARGUMENTS(__VA_ARGS__), (buffer), 0, 0})
#define RUN(...) RUN_INTO(NULL, __VA_ARGS__)
/* Runs a shell command in a directory. */
int64_t shell_run(const char *directory, const char *command, struct buffer *output);
