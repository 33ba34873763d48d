/*
 * Work for the requests that a reader is likely to send next. The leader does it in small steps
 * while there is no request, which is when the reader is busy with the last reply.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct fs;
struct handle;
struct node;

enum {
    AHEAD_FILES_MAX = 8
};

struct ahead {
    struct handle *lister; /* the next names of its listing are to be measured; or null */
    size_t next;
    size_t end;
    struct node
        *files[AHEAD_FILES_MAX]; /* to be put in the kernel's cache, with a reference each */
    size_t file_count;
};

/* A batch has been sent, and the listing goes on at this index. */
void ahead_note_batch(struct fs *fs, struct handle *handle, size_t next);
/* An entry's file has been opened for the first time. */
void ahead_note_open(struct fs *fs, const struct node *node);
void ahead_note_close(struct fs *fs, const struct handle *handle);
bool ahead_has_work(const struct fs *fs);
void ahead_step(struct fs *fs);
