/*
 * The live form of a collection: a slot for each name, in the store's order.
 *
 * A slot outlasts its entry. That is how an entry in the trash keeps its place among the others,
 * and how a save is recognised when an owner that never saw it writes it away.
 */
#pragma once

#include "base/map.h"
#include "model/file.h"
#include "store/store.h"

/* What the store file held for a name until one of our commits. */
struct recent {
    struct recent *older;
    uint64_t digest;
    int64_t replaced;
    char natural[]; /* the name that its content suggests, if not the slot's; else empty */
};

struct slot {
    struct entry_table *table;
    struct file file;        /* a time of TIME_NEVER is yet to be worked out: use slot_file */
    struct entry *stored;    /* what the store file holds; borrowed from the store's base image */
    struct entry *lingering; /* removed, but kept in commits until `since` + LINGER_TIME */
    struct recent *recent;
    /* A change of the owner's that one of our commits hid from it: store/index/lost_update.h. */
    struct entry *missed_base, *missed;
    int64_t since;     /* monotonic: when it began to linger, else when a save first made it */
    uint64_t sequence; /* of its last queued change; 0 if the store file has them all */
    uint32_t index;    /* in the shelf */
    uint32_t line;
    int32_t additions; /* its share of the next commit's tally */
    bool is_trashed;
    bool is_unseen;   /* changed from outside, and not opened since */
    bool is_theirs;   /* changed from outside, and not saved since */
    bool is_recorded; /* has its row in `files` */
    char name[];
};

struct entry_table {
    struct name directory;
    bool is_present; /* the store file has this collection */
    struct identity identity;
    struct json_layout layout;
    struct map by_name;
    struct slot **slots; /* with nulls where one has moved away */
    size_t count;
    size_t capacity;
    size_t counted; /* how far the census has come; moving slots starts it again */
};

void entry_table_free(struct entry_table *table);
struct slot *entry_table_find(const struct entry_table *table, const char *name);
/* Finds the slot, or adds a vacant one at the end. Null without memory. */
struct slot *entry_table_claim(struct entry_table *table, const char *name);
/* Cannot fail right after entry_table_claim. */
void entry_table_move_to_end(struct slot *slot);
/* Exchanges the positions of two slots of one shelf. */
void entry_table_swap(struct slot *a, struct slot *b);
/*
 * Gives every entry of `collection` a slot, in that order. Other slots keep their places among
 * their neighbours, and come before what was appended. False without memory.
 */
bool entry_table_arrange(struct entry_table *table, const struct collection *collection);
/* Frees the slots that stand for nothing any more, and closes the gaps. */
void entry_table_tidy(struct entry_table *table);

struct entry_key slot_key(const struct slot *slot);
/* Notes that a commit is replacing what the store file holds. Forgets what is older than `limit`.
 */
void slot_remember(struct slot *slot, int64_t now, int64_t limit);
void slot_forget(struct slot *slot, int64_t limit);
/* Whether a commit at or after `limit` replaced this very version. */
bool slot_recalls(const struct slot *slot, uint64_t digest, int64_t limit);
