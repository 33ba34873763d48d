#include "store/commit/policy.h"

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

void commit_policy_note_commit(struct commit_policy *policy, int64_t began, int64_t ended,
                               int64_t cost)
{
    if (began >= policy->calm)
        policy->factor = FACTOR_MIN;
    else if (policy->factor < FACTOR_MAX)
        policy->factor *= 2;
    const int64_t least = REST_MIN + cost * FACTOR_MIN;
    policy->earliest = ended + least;
    policy->rested = policy->earliest + delay_bound(cost * (policy->factor - FACTOR_MIN));
    policy->calm = policy->rested + least + delay_bound(cost * PATIENCE_FACTOR);
    policy->overdue = 0;
}

void commit_policy_note_failure(struct commit_policy *policy, int64_t retry)
{
    *policy = (struct commit_policy){.earliest = retry, .rested = retry, .overdue = retry};
}

int64_t commit_policy_next(struct commit_policy *policy, int64_t now, const struct backlog *backlog)
{
    if (backlog->is_large)
        return policy->earliest;
    if (policy->overdue == 0)
        policy->overdue = now + delay_bound(REST_MIN + backlog->cost * PATIENCE_FACTOR);
    if (policy->sequence != backlog->sequence) {
        policy->sequence = backlog->sequence;
        policy->lull = now + LULL_MIN + backlog->cost / LULL_DIVISOR;
    }
    const int64_t gathered = policy->lull < policy->overdue ? policy->lull : policy->overdue;
    return gathered > policy->rested ? gathered : policy->rested;
}

bool backlog_is_past_limit(uint64_t changes, uint64_t bytes)
{
    return changes >= BACKLOG_CHANGES || bytes >= BACKLOG_BYTES;
}
