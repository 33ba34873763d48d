/*
 * How the texts of versions are stored. Others read them through state/versions.h.
 *
 * A text is written *plain*. Once it is history it may be *packed*: as a *keyframe*, which is
 * compressed by itself, or as a *delta* against a keyframe.
 *
 * 1. A delta's base is always a keyframe, so any text is read in at most two steps.
 * 2. A packed text never changes, and its id is never used again.
 * 3. A keyframe outlives its version for as long as a delta needs it. The schema's triggers see to
 *    that, whatever deletes the version.
 * 4. A packed text is written piece by piece, and belongs to no version meanwhile. One transaction
 *    then attaches it and drops the plain text, after it has been decoded and compared.
 */
#pragma once

#include "base/buffer.h"
#include "state/history/lease.h"
#include "state/state_db.h"

void texts_add(struct state_db *db, int64_t version, struct text text);
/*
 * Replaces what `out` holds. -ENOENT if the version has no text, or the transaction has failed.
 * -EIO if the text is damaged, which does not fail the transaction.
 */
int texts_read(struct state_db *db, const struct lease *lease, int64_t version, struct buffer *out);

/* Packs a series of like texts. Start from {0}, or with the id of a keyframe to go on from. */
struct packing {
    int64_t keyframe;
    struct buffer text; /* the keyframe's, once it has been read */
};

void packing_release(struct packing *packing);
/* Packs a version's plain text. If someone else changes it during a break, that stands. */
void texts_pack(struct state_db *db, const struct lease *lease, struct packing *packing,
                int64_t version);
/* Gives a version another text, packed if the old one was. */
void texts_replace(struct state_db *db, struct packing *packing, int64_t version, struct text text);
/* The keyframe that a version's text is or needs, or 0. */
int64_t texts_keyframe(struct state_db *db, int64_t version);
/* Like texts_read. */
int texts_read_keyframe(struct state_db *db, int64_t keyframe, struct buffer *out);
/* Drops what is not attached yet: what a crash has left, and any packing that is under way. */
void texts_drop_unfinished(struct state_db *db);
