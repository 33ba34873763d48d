/* Records that each name the one before them, so that a file holds a tree of conversations. */
#pragma once

#include "format/agent/dialogue.h"
#include "format/agent/faults.h"

/* The format fills in `id` and `parent_id`, JSON values, for each record that is in the tree. */
struct link {
    struct text id;
    struct text parent_id;
    size_t parent; /* a record, or RECORD_NONE */
    size_t turn;   /* the format sets it for a record that a turn owns */
    bool is_on_path;
    /* After chain_restructure: the id that stands for this record, which differs if it is gone. */
    struct text heir;
};

struct chain {
    struct link *links; /* one for each record */
    size_t count;
    size_t last;         /* the end of the path */
    struct text last_id; /* after chain_restructure: the id that now ends it */
    bool failed;

    /* Private. */
    struct map by_id;
    struct insertion *insertions;
};

/* If memory runs out, the chain has failed and has no links. */
struct chain chain_new(size_t count);
void chain_release(struct chain *chain);
/* Finds each link's parent. If the owner `bridges` a missing one, it is the link before. */
void chain_connect(struct chain *chain, bool bridges);
/* Null if there is none. Of two records with one id, the later counts. */
struct link *chain_find(const struct chain *chain, struct text id);
/* Marks the path from the root to `last`, which may be RECORD_NONE. */
void chain_mark_path(struct chain *chain, size_t last);

/* Reports missing parents, repeated ids and cycles. */
void chain_find_faults(struct chain *chain, struct faults *faults);
/* Reports a member other than the parent that names a missing record. */
void chain_check_reference(const struct chain *chain, struct faults *faults, size_t record,
                           struct text id, const char *advice);

/* The texts are JSON values, but for `text`, which is plain. */
struct new_link {
    struct text id;
    struct text parent_id;
    bool is_from_user;
    struct text text;
    int64_t now;
};

struct link_maker {
    size_t id_size; /* a new id is this much of a random UUID */
    void (*make)(const void *context, const struct new_link *link, struct buffer *out);
    const void *context;
};

/* Removes and inserts turns, and mends the parents. The dialogue's nodes must be its records. */
int chain_restructure(struct chain *chain, struct dialogue *dialogue, struct editing *editing,
                      const struct link_maker *maker);
bool link_is_removed(const struct link *link, const struct dialogue *dialogue);
