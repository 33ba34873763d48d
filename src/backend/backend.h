/*
 * A backend reads one kind of store, notices what other programs change in it, and commits: file/
 * by a rename, sqlite/ by a transaction, directory/ by renaming one entry's file. It knows nothing
 * of the queue, of conflicts or of the mount, and reports to its host (store/backend_host.h).
 *
 *     backend_open, load, [was_committed], [recover], [watch], any of the rest, backend_close
 *
 * Calls come one at a time, under the store's commit lock, except for `admit`, `stow` and
 * `owns_file`. ERROR_BUSY and ERROR_OVERTAKEN mean that another program is in the way, so try the
 * call again.
 */
#pragma once

#include "base/log.h"
#include "base/time.h"
#include "model/changeset.h"
#include "json/secret.h"

#include <sys/stat.h>

/* An owner's write this soon after a commit may stem from a read before it. */
#define RACE_WINDOW (2 * SECOND)

/* How to interpret what is read. */
struct load_options {
    const struct format *forced;     /* as for format_choose */
    const struct format *remembered; /* likewise */
    const char *id_key;              /* or null; must outlive the image */
    const char *file_name;           /* for detection and errors; may be null */
    bool is_numbered;                /* see model/numbering.h */
    const char *members; /* the arrays that had entries last time: see image_add_members; or null */
    /* For keyed and nested JSON: see backend/file/nested/carve.h. */
    const char *collection; /* the user's JSON Pointer, or null */
    const char *places;     /* where the collections were last time, or null */
    bool may_carve;         /* without either: whether to look for some, if there are no others */
    /* For a large JSON file: see backend/cache/intake.h. */
    bool may_cache;              /* whether its texts may go into private files beside it */
    const struct image *earlier; /* another version of it, whose texts it can share; or null */
    struct omissions *omissions; /* to sift it: see backend/file/sieve/sieve.h; or null */
};

/* What the state beside a store says of its past. */
enum store_past {
    PAST_UNKNOWN, /* there is no state, so this may be no store at all */
    PAST_OPENED,
    PAST_HAD_ENTRIES, /* so one that was emptied or replaced by accident is refused */
};

/* Whether other programs read one version of the store. All zero if that is not known. */
struct readers {
    bool are_none;
    int64_t last; /* when one last did, if any was seen */
};

/* What another program wrote. */
struct outside_change {
    /* `before` is what the writer started from. If that is unknown, only `after` is set. */
    const struct changeset *changeset;
    int64_t written;
    struct readers readers; /* of the store as it was before */
    bool is_overwritten;    /* one of our commits replaced it unseen, so the backend lacks it now */
    bool is_by_entry; /* the writer adds and deletes single entries, and never writes all back */
};

/* A new version of an entry, on its way into the store. */
struct admission {
    struct entry_key key;
    struct text previous; /* the version that it replaces, or missing */
    struct text original; /* the entry that it was copied or renamed from, or missing */
};

enum purge_outcome {
    PURGE_FOUND = 1 << 0, /* and cleaned, unless the run is dry */
    PURGE_LEFT = 1 << 1,  /* in data that is no entry, and so is not entryfs's to change */
};

/* Lines that another program added to a JSON Lines store. */
struct appended_lines {
    /*
     * An image like the stored one, with only these entries, unnamed, and the frame of the whole.
     */
    const struct image *lines;
    /* They landed in a file that a commit replaced, so the backend lacks them. Then also: */
    bool is_late;
    uint64_t follows;            /* how many of the backend's lines come before them */
    const struct intent *intent; /* to amend the intent with, in the same step; or null */
};

/* Why an entry of a piecewise backend has a new version. Each outranks those before it. */
enum update_kind {
    UPDATE_RESTATED, /* it is what a commit wrote, as it reads back; or it has come or gone */
    UPDATE_APPENDED, /* the owner has added to it, so the old version need not be kept */
    UPDATE_REPLACED,
};

struct entry_update {
    struct entry_key key;
    struct entry *entry; /* null if it is gone, which the backend's archive makes up for */
    enum update_kind kind;
    bool is_own_work; /* all that is new in it comes from a commit, and nothing from the owner */
};

/* What a backend may ask of whoever opened it. */
struct backend_host {
    void *context;
    const struct logger *logger;
    /* What the backend held at the last load, commit or outside change. Borrowed. */
    struct image *(*stored)(void *context);
    /* Names the entries that lack a name, as they were named before. */
    int (*name)(void *context, struct image *image, struct error *error);
    /* Durably takes in an outside change. Until that succeeds, the backend must keep it. */
    int (*take_in)(void *context, const struct outside_change *change, struct error *error);
    /*
     * Takes in appended lines; late ones durably. Returns 1 if it needs the whole change instead.
     */
    int (*take_appended)(void *context, const struct appended_lines *lines, struct error *error);
    /* In place of those two, for a piecewise backend: each entry that `image` has anew or lacks. */
    int (*take_updates)(void *context, struct image *image, const struct entry_update *updates,
                        size_t count, struct error *error);
    /* Swaps the stored image for a copy in which some texts have moved to the text cache. */
    void (*take_unloaded)(void *context, struct image *image);
    /* Durably keeps what another program wrote, where it cannot be taken in. */
    int (*keep_unmerged)(void *context, struct text bytes, struct error *error);
    /* Durably records the intent of the commit that is under way. Null clears it. */
    int (*set_intent)(void *context, const struct intent *intent, struct error *error);
    /* Changes that intent, but for its first five words. Quick, and a power cut may undo it. */
    int (*amend_intent)(void *context, const struct intent *intent, struct error *error);
};

/* The first member of a backend's own structure. The host reads it between calls. */
struct backend {
    const struct backend_class *class;
    struct backend_host host;
    const char *path;       /* resolved; borrowed */
    const char *given_path; /* absolute, but perhaps a symbolic link; borrowed */
    const char *obstacle;   /* why it cannot commit, as "cause; what to do"; or null */
    bool is_new;            /* opening created it */
    struct stat status;     /* of `path`, when it was opened or loaded */

    struct load_options options;     /* after load: how to read another version of this store */
    uint64_t size;                   /* in bytes */
    uint64_t pending_size;           /* of those, a last line that is half written */
    struct readers replaced_readers; /* of the version that the last commit replaced */
    int64_t unread_since;            /* when it noticed an outside change not yet taken in; or 0 */
    int64_t expires;                 /* monotonic: when to call `expire`; or TIME_NEVER */
    int64_t recheck;       /* monotonic: when `refresh` has work without an event; or TIME_NEVER */
    const char *busy_path; /* a file beside the store that nobody else may replace; or null */
};

struct backend_class {
    bool unloads; /* some of its entries may be unloaded (model/entry.h) */
    /*
     * A commit is atomic for one entry only. Each queued change is committed by itself, and the
     * intent speaks for that one. ERROR_INVALID refuses it for good.
     */
    bool is_piecewise;

    bool is_unordered;           /* a commit needs the changes, and not the order of the entries */
    const char *snapshot_suffix; /* of its snapshots' files; null for .json */

    /* Whether it serves what lies at `path`. */
    bool (*claims)(const char *path, const struct stat *status);
    /* Makes a store without entries. Returns 1 if it did, 0 if another process was quicker. */
    int (*create)(const struct backend *common, const struct format *format, struct error *error);
    /* Allocates the backend around a copy of `common`, and sets `obstacle`. Null without memory. */
    struct backend *(*open)(const struct backend *common);
    void (*close)(struct backend *backend);

    /* Reads every entry. */
    int (*load)(struct backend *backend, const struct load_options *options, enum store_past past,
                struct image **image, struct error *error);
    /* After a crash: 1 if the commit with this intent took effect, 0 if not. */
    int (*was_committed)(struct backend *backend, const struct intent *intent, struct error *error);
    /*
     * Clears away what an interrupted commit left, and then its `intent`, which may be null. If the
     * state is lost, nothing explains a leftover any more, so it is kept.
     */
    int (*recover)(struct backend *backend, const struct intent *intent, bool state_is_lost,
                   struct error *error);

    /*
     * A descriptor that is readable when `refresh` may find something. Negative if there is none.
     */
    int (*watch)(struct backend *backend);
    /* Empties that descriptor, so that it wakes nobody again for the same events. */
    void (*drain)(struct backend *backend);
    /* Reports outside changes to the host. Fails while the store cannot be read. */
    int (*refresh)(struct backend *backend, struct error *error);

    /* Optional. ERROR_BUSY if a commit would be in vain, since someone holds the store open. */
    int (*check_writers)(struct backend *backend, struct error *error);
    /* Keeps the owner out from now until the end of the next commit, or `unlock`. */
    int (*lock)(struct backend *backend, struct error *error);
    void (*unlock)(struct backend *backend);
    /*
     * Applies all of a changeset or none, and durably. ERROR_OVERTAKEN if the backend no longer
     * holds `before`. A failure with `*is_applied` set means that a power cut may still undo it.
     */
    int (*commit)(struct backend *backend, const struct changeset *changeset, bool *is_applied,
                  struct error *error);
    /* Once the host has taken note of a commit: reports any outside change that it overwrote. */
    int (*confirm)(struct backend *backend, struct error *error);
    /* Lets go of what it kept in order to notice such a change late. */
    void (*expire)(struct backend *backend);

    /* Writes `image` as a new durable file, by way of `temporary`. Returns a negative errno. */
    int (*snapshot)(const struct backend *backend, const struct image *image, const char *path,
                    const char *temporary);
    /* Reads such a file. The entries have no names yet. */
    int (*load_snapshot)(const struct backend *backend, const char *path, struct image **image,
                         struct error *error);

    /* The rest is optional. */

    /*
     * Before an entry is queued or committed: refuses one that the backend could not hold, and
     * changes `document` to what it would read back. It may be called from any thread at any time.
     */
    int (*admit)(const struct backend *backend, const struct admission *admission,
                 struct buffer *document, struct error *error);
    /* Likewise: refuses to remove an entry that the trash could not hold. */
    int (*admit_removal)(const struct entry *entry, struct error *error);
    /*
     * May swap a saved entry, before it is shared, for a twin that is loaded but not on the heap.
     * It is called under the queue's lock, and not the commit lock.
     */
    void (*stow)(struct backend *backend, struct entry **entry);
    /* Where `refresh` leaves part of its search for later: makes the next one do all of it. */
    void (*hurry)(struct backend *backend);
    /* Reports what is wrong outside the entries. */
    int (*inspect)(struct backend *backend, const struct reporter *reporter, struct error *error);
    /* Adds what `status` should say, as "cause; what to do", or only what puts data at risk. */
    void (*report)(struct backend *backend, bool only_risks, const struct text_sink *notices);
    /*
     * Adds the path of each file that belongs with an entry and is none, such as a tool's output.
     */
    int (*list_companions)(struct backend *backend, const struct text_sink *paths,
                           struct error *error);
    /* Gives back the space of what was deleted, and leaves none of its bytes. */
    int (*reclaim)(struct backend *backend, struct error *error);
    /*
     * Once the entries are clean: clears a secret from the rest of the store. Or, given a
     * `snapshot`, from all of that file. Returns a set of enum purge_outcome.
     */
    int (*purge)(struct backend *backend, const char *snapshot, struct secret *secret, bool is_dry,
                 struct error *error);
    /* Whether a file beside the store is part of it. No other code may even open such a file. */
    bool (*owns_file)(const struct backend *backend, const char *path);
};

/*
 * `common` has the host and the two paths; a null class is chosen by what lies at the path. A
 * missing store is made in the format `create_as`, or is -ENOENT if that is null.
 */
int backend_open(struct backend common, const struct format *create_as, struct backend **backend,
                 struct error *error);
/* Accepts null, and nulls the variable. */
void backend_close(struct backend **backend);
/* Whether the error means that someone else is at the store, and may soon be done. */
bool backend_error_is_passing(int code);
