#include "store/commit/progress.h"

#include "base/clock.h"

#include <sys/eventfd.h>

struct progress_marks progress_read(struct progress *progress)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    return progress->marks;
}

void progress_wake(const struct progress *progress)
{
    if (progress->wake >= 0)
        (void)eventfd_write(progress->wake, 1);
}

bool progress_mark_due(struct progress *progress, uint64_t sequence, bool is_requeued)
{
    assert(lock_is_held(RANK_QUEUE));
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    struct progress_marks *const marks = &progress->marks;
    const bool was_due = marks->due > marks->committed;
    if (sequence > marks->due)
        marks->due = sequence;
    if (is_requeued)
        marks->requeued = sequence;
    return was_due;
}

void progress_set_committed(struct progress *progress, uint64_t through)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    assert(through >= progress->marks.committed);
    progress->marks.committed = through;
}

void progress_note_written(struct progress *progress, uint64_t size)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    progress->marks.status.commits++;
    progress->marks.status.bytes_written += size;
}

void progress_note_done(struct progress *progress, uint64_t sequence)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    struct progress_marks *const marks = &progress->marks;
    marks->done[marks->done_count++ % COUNT_OF(marks->done)] = sequence;
}

bool progress_is_committed(const struct progress_marks *marks, uint64_t sequence)
{
    bool is_done = marks->committed >= sequence;
    for (size_t i = 0; i < COUNT_OF(marks->done); i++)
        is_done |= marks->done[i] == sequence;
    return is_done;
}

void progress_set_size(struct progress *progress, uint64_t size, bool by_commit)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    struct store_status *const status = &progress->marks.status;
    status->file_size = size;
    status->commits += by_commit;
    status->bytes_written += by_commit ? size : 0;
}

void progress_set_pending(struct progress *progress, uint64_t size)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    progress->marks.status.pending_size = size;
}

struct progress_marks progress_begin_round(struct progress *progress)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    progress->marks.rounds_begun++;
    const struct progress_marks found = progress->marks;
    progress->marks.is_urgent = false;
    return found;
}

void progress_end_round(struct progress *progress, const struct error *fault)
{
    CLEANUP(lock_release) struct lock *locked = lock_take(&progress->lock);
    struct progress_marks *const marks = &progress->marks;
    if (fault->code < 0 && marks->status.fault.code == 0)
        marks->fault_since = clock_monotonic();
    marks->status.fault = *fault;
    marks->rounds_ended = marks->rounds_begun;
    pthread_cond_broadcast(&progress->round_ended);
}
