#include "store/commit_policy.h"

#include "base/time.h"

#define FACTOR_MIN 4
#define FACTOR_MAX 32
#define REST_MIN (50 * MILLISECOND)
#define LULL_MIN (5 * MILLISECOND)
#define LULL_DIVISOR 8
#define PATIENCE_FACTOR 8
/* Neither a stream nor a burst adds more than this, since the owner sees none of it meanwhile. */
#define DELAY_MAX (5 * SECOND)
#define BACKLOG_CHANGES 2000
#define BACKLOG_BYTES ((uint64_t)12 << 20)

static int64_t delay_bound(int64_t delay)
{
    return delay < DELAY_MAX ? delay : DELAY_MAX;
}

void pace_note_commit(struct pace *pace, int64_t began, int64_t ended, int64_t cost)
{
    if (began >= pace->calm)
        pace->factor = FACTOR_MIN;
    else if (pace->factor < FACTOR_MAX)
        pace->factor *= 2;
    const int64_t least = REST_MIN + cost * FACTOR_MIN;
    pace->earliest = ended + least;
    pace->rested = pace->earliest + delay_bound(cost * (pace->factor - FACTOR_MIN));
    pace->calm = pace->rested + least + delay_bound(cost * PATIENCE_FACTOR);
    pace->overdue = 0;
}

void pace_note_failure(struct pace *pace, int64_t retry)
{
    *pace = (struct pace){.earliest = retry, .rested = retry, .overdue = retry};
}

int64_t pace_next(struct pace *pace, int64_t now, const struct backlog *backlog)
{
    if (backlog->is_large)
        return pace->earliest;
    if (pace->overdue == 0)
        pace->overdue = now + delay_bound(REST_MIN + backlog->cost * PATIENCE_FACTOR);
    if (pace->ticket != backlog->ticket) {
        pace->ticket = backlog->ticket;
        pace->lull = now + LULL_MIN + backlog->cost / LULL_DIVISOR;
    }
    const int64_t gathered = pace->lull < pace->overdue ? pace->lull : pace->overdue;
    return gathered > pace->rested ? gathered : pace->rested;
}

bool pace_backlog_is_large(uint64_t changes, uint64_t bytes)
{
    return changes >= BACKLOG_CHANGES || bytes >= BACKLOG_BYTES;
}
