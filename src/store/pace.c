#include "store/pace.h"

#include "base/moment.h"

#define FACTOR_MIN 4
#define FACTOR_MAX 32
#define REST_MIN (50 * MILLISECOND)
/* A stream stretches the rest no further, since the owner sees nothing of it meanwhile. */
#define STRETCH_MAX (5 * SECOND)
#define BACKLOG_CHANGES 2000
#define BACKLOG_BYTES ((uint64_t)8 << 20)

void pace_note_commit(struct pace *pace, int64_t began, int64_t ended, int64_t cost)
{
    if (began >= pace->calm)
        pace->factor = FACTOR_MIN;
    else if (pace->factor < FACTOR_MAX)
        pace->factor *= 2;
    const int64_t least = REST_MIN + cost * FACTOR_MIN,
                  stretch = cost * (pace->factor - FACTOR_MIN);
    pace->earliest = ended + least;
    pace->usual = pace->earliest + (stretch < STRETCH_MAX ? stretch : STRETCH_MAX);
    pace->calm = pace->usual + least;
}

void pace_note_failure(struct pace *pace, int64_t retry)
{
    *pace = (struct pace){.earliest = retry, .usual = retry};
}

bool pace_backlog_is_large(uint64_t changes, uint64_t bytes)
{
    return changes >= BACKLOG_CHANGES || bytes >= BACKLOG_BYTES;
}

int64_t pace_next(const struct pace *pace, bool backlog_is_large)
{
    return backlog_is_large ? pace->earliest : pace->usual;
}
