/*
 * Telling apart the threads of one process that each read an entry, change it and save it.
 *
 * A thread's own read is the base of its next save, if another thread has saved the entry between
 * the two. But Node and Go run one task on many threads, and there a thread's last read may be
 * another task's. Taking it for the base would drop an undo. So a read counts once and briefly, and
 * not at all in a process that has been seen to pass a save from one thread to another.
 */
#pragma once

#include "save/last_seen.h"

/* Call these two before `seen` takes the new version. `thread` is 0 if it is not known. */
void thread_reads_note_read(struct last_seen *table, struct client *client, struct seen *seen,
                            pid_t thread);
void thread_reads_note_save(struct last_seen *table, struct client *client, struct seen *seen,
                            pid_t thread);
/* One of its threads has used a file that another opened for writing. `client` may be null. */
void thread_reads_distrust(struct client *client);

/* Null if the base is the process's. `seen` may be null. */
const struct thread_read *thread_reads_find_base(const struct client *client,
                                                 const struct seen *seen, pid_t thread);
