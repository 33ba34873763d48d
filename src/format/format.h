/*
 * A format describes one family of store files: how to recognise one, which types of entry it
 * holds, and what its owner expects of whoever else writes it. The owner is the program that the
 * store belongs to.
 *
 * All that is particular to an owner is a member of struct format or of struct entry_type. The
 * descriptors themselves are private to format/builtin/; other code gets them from the functions
 * below.
 */
#pragma once

#include "format/entry_type.h"

/* Bits, so that a format can allow several. */
enum shape {
    SHAPE_OBJECT = 1 << 0,    /* collections are arrays in one object */
    SHAPE_ARRAY = 1 << 1,     /* one array of entries */
    SHAPE_LINES = 1 << 2,     /* JSON Lines, or a file with no value at all */
    SHAPE_DIRECTORY = 1 << 3, /* a file for each entry; see format/directory/directory.h */
};

/* Which of an array's sampled elements must look like a format's entries. */
enum quorum {
    QUORUM_HALF,  /* half of the objects */
    QUORUM_FIRST, /* those, and the very first element */
    QUORUM_ANY,
};

/*
 * What detection sees of a file. Of each array it has the first element and the next few objects,
 * so that no single element decides.
 */
struct sample {
    enum shape shape;
    /*
     * SHAPE_OBJECT: the object, with its arrays cut down. An array that holds no entries keeps only
     * its first element. Other shapes: the first entry, or missing.
     */
    struct text value;
    bool is_one_line; /* an object on one line may as well be JSON Lines with one entry */
    const char *file_name;
    const struct text *others; /* other shapes: the next few objects */
    size_t other_count;
    enum quorum quorum; /* set by format_choose, for sample_agrees */
};

/* For a `detect` of SHAPE_OBJECT: whether enough elements of one of its arrays pass a test. */
bool sample_agrees(const struct sample *sample, struct text array,
                   bool (*accepts)(const struct sample *sample, struct text element));

/*
 * What one commit did to the entries, for a format whose owner keeps records of that. The ids are
 * JSON values.
 */
struct commit_summary {
    /* Entries that were created, less earlier ones that proved to be temporary files. */
    int64_t additions;
    const struct text *deleted; /* ids that the user deleted */
    size_t deleted_count;
    const struct text *present; /* ids that are in the store now, and were not before */
    size_t present_count;
    int64_t now;
};

struct format {
    const char *name;
    const char *alias; /* another name that -o format= accepts, or null */
    unsigned shapes;
    const struct entry_type *types;
    size_t type_count;
    bool is_generic; /* takes any file of its shapes, so it is tried last */
    /*
     * An earlier release opened such a store as a generic one. If it is remembered so, it stays so,
     * since its files' paths and their history would otherwise change.
     */
    bool was_generic;

    /* Unless the shape is SHAPE_OBJECT, it judges `value` alone, and is asked for each entry. */
    bool (*detect)(const struct sample *sample);
    /* The text of a store without entries, or a hook that adds it if it varies. Set one. */
    const char *empty_store;
    void (*create)(struct buffer *out, int64_t now);

    /* The rest is optional. An envelope is the outermost object with its collections emptied. */

    unsigned newest_version;           /* a file with a higher major "version" is refused */
    const struct rule *envelope_rules; /* what `entryfs check` requires of the envelope */
    /* Updates the owner's own records, on every commit. */
    void (*bookkeep)(struct buffer *envelope, const struct commit_summary *summary);
    /* Drops the owner's record of deleted ids. */
    void (*vacuum)(struct buffer *envelope, int64_t now);
    /* Notes in the envelope that old entries were moved to an archive. */
    void (*mark_rotation)(struct buffer *envelope, int64_t now);
    const char *deleted_ids; /* the path of the record that `vacuum` drops, an array */
    /* The owner's backups lie beside the store, as this prefix, a stamp and ".json". */
    const char *owner_backup_prefix;
    /*
     * The owner locks the store by creating a file named as the store plus this suffix, with its
     * pid in it. Read it with format_lock_suffix, which supplies the default.
     */
    const char *lock_suffix;
    /* In JSON Lines with several types of entry: the key whose value is a type's `line_type`. */
    const char *line_type_key;
    const struct session_export *session_export; /* see format/session_export.h */
    const struct database_schema *database;      /* see format/database.h */
    /* With SHAPE_DIRECTORY, in place of `detect` and `empty_store`. */
    const struct directory_format *directory;
    /* In a zip or a directory that the owner exported, entries are in STEM.json or STEM-N.json. */
    const char *export_stem;
    /* Whether an object is no export, but the owner's list of where to download its parts. */
    bool (*lists_downloads)(struct text object);
    uint64_t rotate_size; /* past this many bytes the owner slows down; 0 if it does not */
};

/* size_t cursor = 0; for (const struct format *format; (format = format_next(&cursor));) */
const struct format *format_next(size_t *cursor);
/* By the name that state files record. Null if there is none, or if `name` is null. */
const struct format *format_find(const char *name);
/* By the name or the alias, as a user may type either. Null if there is none. */
const struct format *format_find_typed(struct text name);
/* The format of a new store when nothing calls for another. */
const struct format *format_default(void);
/* The format that takes any file of this shape. */
const struct format *format_generic(enum shape shape);

struct format_names {
    char string[512];
};

/* For a message: the names of the formats that `is_wanted` accepts, or of all if that is null. */
struct format_names format_names(bool (*is_wanted)(const struct format *format),
                                 const char *separator);
bool format_allows_lines(const struct format *format);
void format_add_empty_store(const struct format *format, struct buffer *out, int64_t now);
/* What follows the store's path in the name of its owner's lock file. `format` may be null. */
const char *format_lock_suffix(const struct format *format);

/* What the end of a file's name says about the store in it. */
enum store_suffix {
    SUFFIX_UNKNOWN,
    SUFFIX_JSON,  /* .json */
    SUFFIX_LINES, /* .jsonl or .ndjson */
};

/* Case does not count. `path` may be null. */
enum store_suffix store_suffix_of(const char *path);

/*
 * Picks the format of a file. `forced` is the user's choice and need only fit the shape.
 * `remembered` is what the file was last time, and decides where the content cannot: an empty
 * file, an empty array, entries that only a generic format would take. Both may be null.
 *
 * The result may allow only SHAPE_LINES for a one-line object, only SHAPE_ARRAY for an object that
 * is one of its entries, or any shape for an empty file.
 * Fails with ERROR_INVALID if nothing fits, or with ERROR_TOO_NEW for an unknown version.
 */
int format_choose(const struct sample *sample, const struct format *forced,
                  const struct format *remembered, const struct format **format,
                  struct error *error);
/* Whether its files are a service's exports of chats, which no owner goes on writing. */
bool format_is_export(const struct format *format);
/* Whether a file that is only this object can be opened as one entry of the format's array. */
bool format_takes_alone(const struct format *format, struct text object);
/*
 * Whether a store of the `remembered` format, which may be null, has been replaced by an unrelated
 * file. A change from a generic format to a specific one only means that it is now recognised.
 */
bool format_is_foreign(const struct format *found, const struct format *remembered);
