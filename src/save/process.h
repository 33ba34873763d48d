/*
 * What /proc says about a process that is calling the mount.
 *
 * Files are known by the hash of their link in /proc/PID/fd. No link is followed, since it may lead
 * into our own mount. Do not ask about a process while answering its flush: that may come from an
 * exec, which keeps parts of /proc locked until it has the answer.
 */
#pragma once

#include "base/process.h"

/* What cannot be found out is 0. */
struct process {
    pid_t id; /* a thread group */
    pid_t parent;
    pid_t grandparent;
    uint64_t start; /* in ticks since booting; tells apart two processes that had one id */
    char name[PROCESS_NAME_SIZE];
    char parent_name[PROCESS_NAME_SIZE];
    bool is_shell;
    uint64_t task;   /* a hash of its arguments, without those that name entries or pages */
    uint64_t input;  /* its standard input, if that is a pipe */
    uint64_t output; /* its standard output, if that is a pipe or a file */
    bool is_output_pipe;
};

struct process process_inspect(pid_t id);
bool process_is_shell(pid_t id);
bool process_started_before(const struct process *process, const struct process *other);
/* How much it has written so far, to any descriptor. False if the kernel does not say. */
bool process_bytes_written(pid_t id, uint64_t *bytes);
/* Finds up to `capacity` files that it has open only for reading, and returns their number. */
size_t process_files_read(pid_t id, uint64_t *files, size_t capacity);
/* The hash that stands for the file at an absolute, resolved path. */
uint64_t process_file_at(struct text path);
