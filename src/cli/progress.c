/* The thread that draws the progress line. */
#include "cli/progress.h"

#include "base/clock.h"

#include <inttypes.h>

#define PROGRESS_DELAY SECOND
#define PROGRESS_INTERVAL (200 * MILLISECOND)
#define LINE_WIPE "\r\033[K"

static void progress_draw(const struct progress *progress, int64_t elapsed)
{
    const uint64_t done = progress->meter.done, total = progress->meter.total;
    char share[32] = "";
    if (total > 0)
        (void)snprintf(share, sizeof share, " %" PRIu64 "%%",
                       done < total ? done * 100 / total : 100);
    (void)fprintf(progress->stream, LINE_WIPE "%s%s (%" PRId64 " s)", progress->meter.stage, share,
                  elapsed / SECOND);
    (void)fflush(progress->stream);
}

static void *progress_run(void *context)
{
    struct progress *const progress = context;
    const int64_t start = clock_monotonic();
    bool is_shown = false;
    pthread_mutex_lock(&progress->lock);
    for (int64_t due = start + PROGRESS_DELAY; !progress->is_over;) {
        if (clock_wait(&progress->ended, &progress->lock, due))
            continue;
        progress_draw(progress, clock_monotonic() - start);
        is_shown = true;
        due = clock_monotonic() + PROGRESS_INTERVAL;
    }
    pthread_mutex_unlock(&progress->lock);
    if (is_shown)
        (void)fputs(LINE_WIPE, progress->stream);
    return NULL;
}

static void progress_release(struct progress *progress)
{
    pthread_cond_destroy(&progress->ended);
    pthread_mutex_destroy(&progress->lock);
    progress->stream = NULL;
}

void progress_start(struct progress *progress, FILE *terminal, const char *stage)
{
    meter_begin(&progress->meter, stage, 0);
    if (!terminal)
        return;
    progress->stream = terminal;
    progress->is_over = false;
    pthread_mutex_init(&progress->lock, NULL);
    clock_condition_init(&progress->ended);
    /* Without the thread, the work goes on unshown. */
    if (pthread_create(&progress->thread, NULL, progress_run, progress) != 0)
        progress_release(progress);
}

void progress_stop(struct progress *progress)
{
    if (!progress->stream)
        return;
    pthread_mutex_lock(&progress->lock);
    progress->is_over = true;
    pthread_cond_signal(&progress->ended);
    pthread_mutex_unlock(&progress->lock);
    pthread_join(progress->thread, NULL);
    progress_release(progress);
}
