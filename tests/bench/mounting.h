/* Mounts, served by children of the benchmark so that it can watch them. */
#pragma once

#include "bench/process.h"

struct mounting {
    const char *directory;
    pid_t pid;
    int output;
    int64_t startup; /* from starting the daemon until it said that it was ready */
};

/* `options` may be null, and `memory_cap` 0. */
struct mounting mounting_entryfs(const char *store, const char *directory, const char *options,
                                 size_t memory_cap);
/* The usual: store.json on mnt. */
struct mounting mounting_store(void);
struct mounting mounting_bindfs(const char *source, const char *directory);
/* Unmounts, and waits for the daemon to exit. */
void mounting_end(struct mounting *mounting);
/* Declares a mount that lasts until the end of the block. */
#define MOUNTED CLEANUP(mounting_end) __attribute__((unused)) struct mounting

/* A number from `entryfs status --json`. */
int64_t mounting_status(const struct mounting *mounting, const char *key);
