/*
 * A type of entry, such as a note or a checkpoint: where its fields are, what makes it valid, and
 * what entryfs can fill in.
 *
 * An `entry` here is a valid JSON value (json/value.h), though it may break the type's rules: a
 * store can hold anything. A `document` is a buffer with an entry's whole text, which json/edit.h
 * changes without disturbing its layout.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "json/secret.h"

struct entry_type;

/* Paths for json_get. Null where the type has no such field. */
struct fields {
    const char *id;
    const char *other_id; /* stands in where `id` is missing */
    const char *title;
    const char *time;
    const char *updated;
    const char *tags;
    const char *session;
    const char *sequence;
    const char *project;
    const char *log; /* a list to which the owner only appends; see model/merge_log.h */
    /* For checkpoints without a `sequence`: a string that is greater in a newer one. */
    const char *rank;
    const char *scope; /* divides a session into parts that each have their own newest checkpoint */
    /* For a type with no schema: paths to try in turn after those above. See entry_type_title. */
    const struct fields *otherwise;
};

struct problem {
    const char *at;      /* inside the text that was checked */
    const char *message; /* "cause; what to do" */
    bool is_warning;     /* worth reporting, but never a reason to refuse */
    size_t hint;         /* as in struct error */
};

/* Receives every problem, in no particular order. */
struct reporter {
    void (*report)(void *context, const struct problem *problem);
    void *context;
    bool wants_warnings; /* false saves the work of looking for them */
};

/* What is known while an entry's missing fields are filled in. */
struct completion {
    struct text previous; /* the entry being replaced, or missing */
    struct text envelope; /* the store's outermost value, with its collections emptied */
    int64_t now;
    /* The number after the highest in a session, which is given as a JSON value. */
    uint64_t (*next_sequence)(void *context, struct text session);
    void *context;
};

/* Lets a check of one entry ask about the others in its store. */
struct id_lookup {
    /* Whether an entry of `type` has this id, a JSON value. */
    bool (*has)(void *context, const struct entry_type *type, struct text id);
    void *context;
};

/* The fields that a type's `derive` hook computes. Two versions never conflict in these. */
struct derived_fields {
    const char *source; /* the path that they are computed from; null if from the whole entry */
    const char *paths[6];
};

/*
 * Where a chat's messages link to each other by id. They are keyed by it, or have it as a member.
 */
struct message_tree {
    const char *nodes;    /* the path of the messages */
    const char *parent;   /* a message's key for the id that it follows */
    const char *children; /* its key for the list of ids that follow it; may be null */
    const char *current;  /* the path of the id that ends the shown branch; may be null */
    const char *id;       /* its key for its own id; null for "id" */
};

/* An invented entry that a save accepts, for a mount's help to show. */
struct example {
    const char *text; /* JSON with ' for ", and without the id where the file's name can give it */
    const char *id;   /* null if any will do */
};

struct chat_type;
struct graph;
struct rule;
struct turns;

struct entry_type {
    const char *directory; /* in the mount; null to name it after the array's key */
    const char *member;    /* the array's key in the outermost object; null if not fixed */
    const char *line_type; /* the value at the format's `line_type_key` that selects this type */
    struct fields fields;
    /* The id's key differs by store, ids may be numbers, and entries may have none. */
    bool has_loose_ids;
    unsigned id_digits; /* the owner's ids are this many hex digits, at most 8; 0 for UUIDs */
    const struct rule *rules;
    struct example example;
    /*
     * The owner rebuilds each entry when it writes: it keeps only the keys in `rules`, in that
     * order. Such a rewrite is not an edit.
     */
    bool is_rebuilt;
    struct derived_fields derived;
    struct message_tree trees[2];
    /* The path of a list that merges as a set, and to which an import only ever adds. */
    const char *facts;
    const char *body;             /* the path of its text, if it is or can be a note */
    const struct chat_type *chat; /* if it can be a chat: see format/transcript/chat_type.h */
    const struct graph *graph;    /* if its entries are the nodes or the edges of one */

    /*
     * Optional hooks, for what `rules` cannot express. Where a function below wraps a hook, call
     * that function.
     */
    void (*validate)(struct text entry, const struct reporter *reporter);
    void (*complete)(struct buffer *document, const struct completion *completion);
    void (*derive)(struct buffer *document, struct text previous);
    /* After a purge has changed `previous`: drops the signatures that no longer fit. */
    void (*unsign)(struct buffer *document, struct text previous);
    /* Whether the secret is in binary data that the entry shows as base64, and so cannot be
     * replaced. */
    bool (*hides_secret)(struct secret *secret, struct text entry);
    /* Adds the id to use for `wanted`, a JSON string, where not every string is a valid id. */
    void (*make_id)(struct buffer *out, struct text wanted);
    /* Whether a checkpoint's state is incomplete without the checkpoints before it. */
    bool (*needs_ancestors)(struct text entry);
    /* For a type without ids: adds plain text that names the entry. */
    void (*label)(struct text entry, struct buffer *out);
    /* For a type without a time of its own: when the entry was made, or when it last changed. */
    bool (*find_time)(struct text entry, bool wants_latest, int64_t *time);
    void (*inspect_links)(struct text entry, const struct id_lookup *ids,
                          const struct reporter *reporter);
    /*
     * Builds a transcript (format/transcript/turns.h), where `body` or `chat` alone is not enough.
     * Returns false, having added nothing, if the entry has no such structure.
     */
    bool (*turns)(struct text entry, struct turns *turns);
};

enum entry_type_stage {
    STAGE_DRAFT,  /* a missing field that completion supplies is no problem */
    STAGE_STORED, /* everything must be there */
};

/* Reports all that is wrong with an entry, invalid UTF-8 and repeated keys included. */
void entry_type_inspect(const struct entry_type *type, struct text entry,
                        enum entry_type_stage stage, const struct reporter *reporter);
/* Where the earliest problem is, with its message in `error`. Null if there are only warnings. */
const char *entry_type_find_problem(const struct entry_type *type, struct text entry,
                                    enum entry_type_stage stage, struct error *error);
/* ERROR_INVALID with the earliest problem in a whole text, and its line and column there. */
int entry_type_validate(const struct entry_type *type, struct text text,
                        enum entry_type_stage stage, struct error *error);
/* Warns where an entry names another that the store lacks. */
void entry_type_inspect_links(const struct entry_type *type, struct text entry,
                              const struct id_lookup *ids, const struct reporter *reporter);

/* Replaces the id under `key`, or adds it first. A type's own `id` may be a path. */
void entry_type_set_id(const struct entry_type *type, struct buffer *document, const char *key,
                       struct text id);
/* Adds the required fields that are missing, but for the id. Changes nothing else. */
void entry_type_complete(const struct entry_type *type, struct buffer *document,
                         const struct completion *completion);
/* Recomputes the derived fields that an edit made stale. `previous` may be missing. */
void entry_type_derive(const struct entry_type *type, struct buffer *document,
                       struct text previous);

/* The json_digest of an entry once the owner has read and written it. 0 unless `is_rebuilt`. */
uint64_t entry_type_rebuilt_digest(const struct entry_type *type, struct text entry);

/* When the entry was made, and when it last changed (else when it was made). False if unknown. */
bool entry_type_time(const struct entry_type *type, struct text entry, int64_t *time);
bool entry_type_updated(const struct entry_type *type, struct text entry, int64_t *time);
/* By the time of the last change. An entry without one is the older. */
bool entry_type_is_newer(const struct entry_type *type, struct text entry, struct text than);
/* The title is a JSON string that is not empty, and the tags an array. Either may be missing. */
struct text entry_type_title(const struct entry_type *type, struct text entry);
struct text entry_type_tags(const struct entry_type *type, struct text entry);
