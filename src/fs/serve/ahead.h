/*
 * Work for the requests that a reader is likely to send next. The leader does it in small steps
 * while there is no request, which is when the reader is busy with the last reply.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct fs;
struct handle;
struct node;

enum {
    AHEAD_NODES_MAX = 512, /* more than a batch has */
};

/* A node or stub that was made for the name at an offset of a listing. */
struct prepared {
    uint64_t id;
    uint64_t offset;
};

/* It has a reference to each node. */
struct ahead {
    struct handle *lister;                  /* whose next batch is being prepared; or null */
    size_t next;                            /* in its listing */
    struct prepared nodes[AHEAD_NODES_MAX]; /* a ring, in the listing's order */
    size_t first_node;
    size_t node_count;

    struct node *opened; /* by a reader who seems to follow the listing; or null */
};

/* A batch has been sent, and the listing goes on at this index. */
void ahead_note_batch(struct fs *fs, struct handle *handle, size_t next);
/* The id that was prepared for a name of the batch, with its reference; or 0. */
uint64_t ahead_take_node(struct fs *fs, const struct handle *handle, const char *name,
                         uint64_t offset);
/* Drops those nodes. Call it before any change. */
void ahead_drop_nodes(struct fs *fs);
/* An entry's file has been opened for the first time. */
void ahead_note_open(struct fs *fs, struct node *node);
void ahead_note_close(struct fs *fs, const struct handle *handle);
bool ahead_has_work(const struct fs *fs);
void ahead_step(struct fs *fs);
