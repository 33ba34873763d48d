#include "save/thread_reads.h"

#include "base/clock.h"

#define THREAD_READ_LIFE (10 * SECOND)

enum {
    THREAD_READS_MAX = 256 /* of one entry by one process */
};

static bool is_recent(int64_t time)
{
    return clock_monotonic() - time <= THREAD_READ_LIFE;
}

/* Leaves in the list the reads of other threads that still count. True if `thread` had one. */
static bool others_keep(struct last_seen *table, struct client *client, struct seen *seen,
                        pid_t thread)
{
    /* A lock shows its holder a newer version, and which thread that is for is not known. */
    const bool keeps = thread && !client->mixes_threads;
    struct entry *const latest = seen->reread ? seen->reread : seen->entry;
    if (keeps && latest && seen->reader && seen->reader != thread)
        last_seen_add_read(
            table, client, seen,
            (struct thread_read){.entry = latest, .time = seen->read_time, .thread = seen->reader});
    bool has_read = seen->reader == thread;
    size_t count = 0;
    for (struct thread_read **link = &seen->thread_reads; *link;) {
        const struct thread_read *const read = *link;
        has_read |= read->thread == thread;
        if (keeps && read->thread != thread && is_recent(read->time) && count++ < THREAD_READS_MAX)
            link = &(*link)->next;
        else
            last_seen_remove_read(table, client, link);
    }
    return has_read;
}

void thread_reads_note_read(struct last_seen *table, struct client *client, struct seen *seen,
                            pid_t thread)
{
    others_keep(table, client, seen, thread);
    seen->reader = thread;
    seen->read_time = clock_monotonic();
}

void thread_reads_note_save(struct last_seen *table, struct client *client, struct seen *seen,
                            pid_t thread)
{
    if (!others_keep(table, client, seen, thread) && seen->thread_reads)
        thread_reads_distrust(client);
    seen->reader = 0;
    for (struct thread_read *read = seen->thread_reads; read; read = read->next)
        read->is_overtaken = true;
}

void thread_reads_distrust(struct client *client)
{
    if (client)
        client->mixes_threads = true;
}

const struct thread_read *thread_reads_find_base(const struct client *client,
                                                 const struct seen *seen, pid_t thread)
{
    const struct thread_read *read = seen && !client->mixes_threads ? seen->thread_reads : NULL;
    while (read && read->thread != thread)
        read = read->next;
    return read && read->is_overtaken && is_recent(read->time) ? read : NULL;
}
