/*
 * One file of the text cache. It has no name, is only appended to, and goes with the last reference
 * to it, or with the process.
 *
 * It is written with write and mapped only for reading, so a full disk is an error and no signal.
 */
#pragma once

#include "model/entry.h"
#include "json/secret.h"

#include <pthread.h>
#include <sys/queue.h>
#include <sys/uio.h>

struct segment {
    struct text_lender lender; /* counts the references */
    int fd;
    const char *data;
    size_t capacity;
    pthread_mutex_t lock;  /* held to append and to withdraw; no other lock is taken under it */
    atomic_size_t size;    /* how much of `data` may be read */
    atomic_bool is_sealed; /* it takes no more text */
    atomic_bool is_withdrawn;
    LIST_ENTRY(segment) link;
};

/* With one reference. Null if the directory cannot have such a file, or without memory. */
struct segment *segment_new(const char *directory, size_t capacity);
/* Accepts null, and nulls the variable. */
void segment_drop(struct segment **segment);
/* The segment that has the entry's text, or null. */
struct segment *segment_of(const struct entry *entry);
/*
 * Where an unloaded entry finds its text in the segment. Making that entry takes over one reference
 * to the segment.
 */
struct entry_locator segment_locator(struct segment *segment, size_t offset, size_t size);

bool segment_has_room(const struct segment *segment, size_t size);
/* Adds the pieces at `size`, and uses them up. A failure seals the segment. One thread only. */
bool segment_append(struct segment *segment, struct iovec *pieces, size_t count);

/*
 * Takes every segment of this process that holds the secret off the disk. Its bytes move to memory,
 * at the same address, since old versions stay the base of a save for whoever has read them.
 */
int segments_withdraw(struct secret *secret, struct error *error);
/* Rises whenever a segment has been withdrawn. */
uint64_t segments_count_withdrawn(void);
