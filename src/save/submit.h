/* The path of every save: the codec reads the text, validate.c checks it, the store journals it. */
#pragma once

#include "save/edges.h"
#include "save/manager_state.h"
#include "save/save_base.h"

struct submission {
    const struct codec *codec;
    struct entry_key key;
    struct text text;
    const struct attributes *attributes;
    struct entry_key from;            /* for a rename: the file that goes away in the same step */
    uint64_t from_serial;             /* and its serial when `text` was read */
    struct entry *renamed;            /* the entry that is being or was renamed to `key`, or null */
    const struct prefix_check *check; /* how far the text has been checked; may be null */
    struct draft_base *draft_base; /* of the draft that has the text, or null; a save updates it */
    const struct codec *origin;    /* of the file that was saved, if that is not `codec` */
    bool keeps_label;              /* as in struct candidate */
    bool is_dry_run;               /* validate, but save nothing */
};

/* Leaves it to the caller to record a refusal. */
int save_submit(struct save_manager *saves, struct caller *caller,
                const struct submission *submission, struct error *error);
/* After a refusal: restores the file that this process removed to make way. False if none. */
bool save_restore_unlinked(struct save_manager *saves, struct caller *caller, struct entry_key key);

/* Keeps a refused text with its reason. */
void save_reject(struct save_manager *saves, const struct codec *codec, struct entry_key key,
                 struct text text, const struct error *reason);

/* The rest are the steps of a save, for a codec's `patch`. */

/* The file that a save replaces, also if the same process has just removed it. False if none. */
bool save_find_previous(struct save_manager *saves, const struct caller *caller,
                        struct entry_key key, struct file *file);
/* Who the change log is to name for this caller's save of `key`, or its rename from `from`. */
struct actor *save_actor(struct save_manager *saves, const struct caller *caller,
                         struct entry_key key, struct entry_key from);
/* Tells the listener. */
void save_announce(const struct save_manager *saves, const struct caller *caller,
                   const struct codec *codec, const struct save *save);
/* Plans what the save of a graph's node, which was `old` or is new, does to its edges. */
int save_plan_edges(struct save_manager *saves, const struct save *save, const struct entry *old,
                    struct edge_counts *counts, struct edge_saves *edges, struct error *error);
/* Journals a validated save, with `edges` if that is not null, and tells the listener. */
int save_journal(struct save_manager *saves, struct caller *caller, const struct codec *codec,
                 const struct save *save, const struct edge_saves *edges, struct error *error);
