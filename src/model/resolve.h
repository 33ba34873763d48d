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
    AUTHOR_USER,   /* saved it through entryfs */
    AUTHOR_SAVING, /* is saving it now, so it is the later of the two */
    AUTHOR_OWNER,  /* wrote it to the store while entryfs was watching */
    /* Wrote it while entryfs was not running, so it may be later than a queued save. */
    AUTHOR_OWNER_UNWATCHED,
    /* Wrote back what a commit had just replaced, and changed nothing else: perhaps on purpose. */
    AUTHOR_OWNER_UNDOING,
    /* Did the same while changing something else, so it had read the store before that commit. */
    AUTHOR_OWNER_STALE,
    AUTHOR_IMPORT,
    AUTHOR_IMPORT_REPLACING, /* import --replace */
};

struct side {
    uint64_t digest; /* json_digest; 0 where this side has no entry */
    /* Missing if it is not at hand. The versions can then only be compared, not merged. */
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
    /* Both changed the same thing. The caller keeps the other version, and reports it. */
    CONFLICT_OURS_WINS,
    CONFLICT_THEIRS_WINS,
    CONFLICT_MERGED, /* ours has won that thing, and their other changes are merged in */
};

/*
 * A pure function. `base` is null if it is not known. With a null `merged`, one version stands
 * whole. Otherwise the two MERGED outcomes leave a valid entry there, in any layout, and the
 * caller must check whether that buffer has failed.
 */
enum resolution resolve(const struct side *base, const struct side *ours, const struct side *theirs,
                        const struct entry_type *type, struct buffer *merged);
