/*
 * Who wins when two versions of one entry meet. Every such decision is made here: for a save, a
 * rename, an outside change, replay after a crash, and an import.
 *
 * The caller says what it knows of three versions, and then acts on the answer:
 *
 *   base    what the later writer had last seen
 *   ours    what the mount holds, or is about to
 *   theirs  what came from elsewhere
 *
 * docs/architecture.md has the outcomes as a table, and tests/unit/test_resolve.c checks each row.
 */
#pragma once

#include "model/entry.h"

/* Who wrote a version, and what they knew. The owner is the program that the store belongs to. */
enum author {
    AUTHOR_USER,  /* saved it through entryfs */
    AUTHOR_OWNER, /* wrote it to the store while entryfs was watching */
    /* Wrote it while entryfs was not running, so it may be later than a queued save. */
    AUTHOR_OWNER_UNWATCHED,
    /* Wrote back what a commit had just replaced, and changed nothing else: perhaps on purpose. */
    AUTHOR_OWNER_UNDOING,
    /* Did the same while changing something else, so it had read the store before that commit. */
    AUTHOR_OWNER_STALE,
    /* Wrote it just as a commit replaced the store, and may not have read it back since. */
    AUTHOR_OWNER_OVERWRITTEN,
    AUTHOR_IMPORT,
    AUTHOR_IMPORT_REPLACING, /* import --replace */
};

struct side {
    uint64_t digest; /* json_digest; 0 where this side has no entry */
    /* Needed of the base where the type is rebuilt, and of all in an import or a merge. */
    struct text text;
    enum author author; /* not of the base */
};

/* `entry` may be null. */
struct side side_of(struct entry *entry, enum author author);

enum resolution {
    RESOLVED_EQUAL,
    RESOLVED_OURS,
    RESOLVED_THEIRS,
    RESOLVED_MERGED,
    /* Both changed it. The caller keeps the other version, and reports it. */
    CONFLICT_OURS_WINS,
    CONFLICT_THEIRS_WINS,
};

/*
 * A pure function. `base` is null if it is not known. RESOLVED_MERGED adds the result to `merged`,
 * which may have failed; it may be null unless ours is AUTHOR_OWNER_OVERWRITTEN.
 */
enum resolution resolve(const struct side *base, const struct side *ours, const struct side *theirs,
                        const struct entry_type *type, struct buffer *merged);
