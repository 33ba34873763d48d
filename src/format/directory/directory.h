/*
 * How a format describes a store that is a directory, with one file for each entry. Such a format
 * has SHAPE_DIRECTORY, and a `directory` that points to this description.
 *
 * A file shows as one object, which is what the hooks of its entry type see:
 *
 *     {"id", "title", "project", "created", "updated", "path", "parent", "records": [...]}
 *
 * `records` has a value for each line, and a string for a line that does not parse. The other
 * members are the file's path and its summary. `parent` is there only for a sub-agent, and the
 * others are null where they are not known.
 *
 * A `path` below is relative to the store, and `root` is the store's directory. The backend checks
 * each path that a hook returns, so none leads out of the store. Hooks run on any thread.
 */
#pragma once

#include "format/directory/revision.h"
#include "format/format.h"

/*
 * The collection of what the owner has deleted. The backend adds it, with the format's first type.
 */
#define ARCHIVE_DIRECTORY "archive"

/* The `fields` of every entry type of such a format. */
#define CONVERSATION_FIELDS                                                                        \
    {                                                                                              \
        .id = "id", .title = "title", .time = "created", .updated = "updated",                     \
        .project = "project", .log = "records"                                                     \
    }

enum file_syntax {
    SYNTAX_LINES,    /* JSON Lines, to which the owner appends */
    SYNTAX_DOCUMENT, /* one JSON value, which is the only record */
};

struct file_kind {
    const struct entry_type *type; /* one of the format's; null if the file is no entry */
    enum file_syntax syntax;
};

typedef void title_visitor(void *context, struct text id, struct text title);

/* The owner's locks, as descriptors that the backend closes. Each starts at -1. */
struct owner_hold {
    int fds[2];
};

struct directory_format {
    /* Reading. */

    /* What a file is, by its path alone. */
    struct file_kind (*classify)(const char *path);
    /*
     * Whether this owner wrote a file that `classify` takes. It is asked about the first records.
     */
    bool (*detect)(const char *path, struct text record);
    /* The end of the store's usual path, such as "/.owner/sessions". It identifies an empty one. */
    const char *usual_root;
    /* Optional. Fills in what the path and the files around it say, before the first record. */
    void (*summary_begin)(struct summary *summary, const char *root, const char *path);
    /*
     * Takes in the next record that parses. This sees every byte of a store at its first mount, so
     * it should pass over a record once, with a json_cursor.
     */
    void (*summary_add)(struct summary *summary, struct text record);

    /* All the rest is optional. */

    /* A file in which the owner keeps titles, relative to `root`. They beat a summary's own. */
    const char *titles_file;
    /* Visits that file's decoded ids and titles. Of two for one id, the later counts. */
    void (*list_titles)(struct text file, title_visitor *visit, void *context);
    /*
     * Names the files and directories that belong with a conversation, whether or not they exist.
     * They are archived, revived and moved with it; entries among them are its sub-agents. For two
     * paths of one conversation, the lists must correspond item by item.
     */
    void (*companions)(const char *path, const struct summary *summary,
                       const struct text_sink *paths);

    /* Writing, in the order of the calls. The first two also run at the save, to refuse it. */

    /*
     * Adds the path at which the owner looks for the file. Asked for a new file, and when `project`
     * has changed. Writes nothing. Without this hook, the entry's own `path` decides.
     */
    int (*place)(const struct revision *revision, struct buffer *path, struct error *error);
    /*
     * Refuses, with ERROR_INVALID, what the owner could not resume. Otherwise changes `lines` to
     * what the owner would have written: a record for a new title, the new project, padding, a
     * fresh time for a revived file. Writes nothing. The file always gets the present as its mtime.
     */
    int (*revise)(struct revision *revision, struct error *error);
    /*
     * Keeps the owner away from a conversation until `hold` is closed, as far as it can be kept
     * away. ERROR_BUSY, saying who, if the owner has it open: the change then waits in the queue.
     */
    int (*hold)(const char *root, const char *path, const struct summary *summary,
                struct owner_hold *hold, struct error *error);
    /*
     * Writes what the owner needs besides the file, such as a title in `titles_file`. It runs under
     * the hold, just before the rename, when the file's directory exists. It may be repeated.
     */
    int (*prepare)(const struct revision *revision, struct error *error);
    /*
     * After the rename: adds what the user should know, as "cause; what to do". `status` shows it.
     */
    void (*report_revision)(const struct revision *revision, const struct text_sink *notices);
    /* The same, after the user has removed a file from the store. */
    void (*report_removal)(const char *root, const char *path, const struct text_sink *notices);

    /* Adds what `status` should say about the store as a whole, in the same form. */
    void (*report_store)(const char *root, const struct text_sink *notices);
    /* Names the owner's files outside the store that may repeat its text, for `purge` to report. */
    void (*other_copies)(const char *root, const struct text_sink *absolute_paths);
};
