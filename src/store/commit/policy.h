/*
 * When to commit, if nobody waits for it. A commit rewrites the whole store and slows the saves
 * that meet it, so every delay here is in proportion to what one commit costs:
 *
 * 1. Cooldown: a commit is followed by a pause, which grows for as long as saves keep coming.
 * 2. Debounce: a commit waits until saves stop for a moment, so that a burst goes into one commit.
 *    It does not wait for long.
 * 3. A large backlog gets the first cooldown and no debounce, since each queued entry is in memory
 *    beside the one that it replaces.
 * 4. An oversized backlog, which is large and also a good part of the store, cuts even that
 *    cooldown short. Otherwise, the faster the saves, the more memory they would take.
 *
 * Start from {0}. All times are monotonic.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct commit_policy {
    int64_t earliest;           /* for an oversized backlog */
    int64_t first_cooldown_end; /* for a large one */
    int64_t cooldown_end;
    int64_t stream_end; /* a commit that begins before this belongs to the same stream */
    int64_t factor;
    uint64_t sequence;      /* the backlog's last, when it was last seen to move */
    int64_t debounce_end;   /* when it will have stood still long enough */
    int64_t debounce_limit; /* the end of waiting for that; 0 until a backlog is seen */
};

struct backlog {
    uint64_t sequence; /* of the last change */
    bool is_large;
    int64_t cost;      /* of committing it, as a guess */
    bool is_oversized; /* as backlog_is_oversized says */
};

void commit_policy_note_commit(struct commit_policy *policy, int64_t began, int64_t ended,
                               int64_t cost);
/* After a failure, the next attempt is due at `retry`, whatever the backlog. */
void commit_policy_note_failure(struct commit_policy *policy, int64_t retry);
/* Returns when to commit. If that is still to come, ask again then. */
int64_t commit_policy_next(struct commit_policy *policy, int64_t now,
                           const struct backlog *backlog);
/* Whether it is large. */
bool backlog_is_past_limit(uint64_t changes, uint64_t bytes);
bool backlog_is_oversized(uint64_t bytes, uint64_t store_size);
