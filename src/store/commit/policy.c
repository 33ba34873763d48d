#include "store/commit/policy.h"

#include "base/time.h"

#include <sys/param.h>

#define FACTOR_MIN 4
#define FACTOR_MAX 32
#define COOLDOWN_MIN (50 * MILLISECOND)
#define DEBOUNCE_MIN (5 * MILLISECOND)
#define DEBOUNCE_DIVISOR 8
#define PATIENCE_FACTOR 16
/* Neither a stream nor a burst adds more than this, since the owner sees none of it meanwhile. */
#define DELAY_MAX (5 * SECOND)
#define BACKLOG_CHANGES 2000
#define BACKLOG_BYTES ((uint64_t)10 << 20)
#define OVERSIZED_DIVISOR 10

static int64_t delay_bound(int64_t delay)
{
    return delay < DELAY_MAX ? delay : DELAY_MAX;
}

void commit_policy_note_commit(struct commit_policy *policy, int64_t began, int64_t ended,
                               int64_t cost)
{
    if (began >= policy->stream_end)
        policy->factor = FACTOR_MIN;
    else if (policy->factor < FACTOR_MAX)
        policy->factor *= 2;
    const int64_t least = COOLDOWN_MIN + cost * FACTOR_MIN;
    policy->earliest = ended + COOLDOWN_MIN + cost / 2;
    policy->first_cooldown_end = ended + least;
    policy->cooldown_end =
        policy->first_cooldown_end + delay_bound(cost * (policy->factor - FACTOR_MIN));
    policy->stream_end = policy->cooldown_end + least + delay_bound(cost * PATIENCE_FACTOR);
    policy->debounce_limit = 0;
}

void commit_policy_note_failure(struct commit_policy *policy, int64_t retry)
{
    *policy = (struct commit_policy){.earliest = retry,
                                     .first_cooldown_end = retry,
                                     .cooldown_end = retry,
                                     .debounce_limit = retry};
}

int64_t commit_policy_next(struct commit_policy *policy, int64_t now, const struct backlog *backlog)
{
    if (backlog->is_oversized)
        return policy->earliest;
    if (backlog->is_large) {
        /* No save wakes the committer when the backlog becomes oversized, so it keeps looking. */
        const int64_t look = MAX(policy->earliest, now + COOLDOWN_MIN);
        return MIN(policy->first_cooldown_end, look);
    }
    if (policy->debounce_limit == 0)
        policy->debounce_limit = now + delay_bound(COOLDOWN_MIN + backlog->cost * PATIENCE_FACTOR);
    if (policy->sequence != backlog->sequence) {
        policy->sequence = backlog->sequence;
        policy->debounce_end = now + DEBOUNCE_MIN + backlog->cost / DEBOUNCE_DIVISOR;
    }
    const int64_t gathered = policy->debounce_end < policy->debounce_limit ? policy->debounce_end
                                                                           : policy->debounce_limit;
    return gathered > policy->cooldown_end ? gathered : policy->cooldown_end;
}

bool backlog_is_past_limit(uint64_t changes, uint64_t bytes)
{
    return changes >= BACKLOG_CHANGES || bytes >= BACKLOG_BYTES;
}

bool backlog_is_oversized(uint64_t bytes, uint64_t store_size)
{
    return bytes >= BACKLOG_BYTES && bytes >= store_size / OVERSIZED_DIVISOR;
}
