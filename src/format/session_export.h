/*
 * What a format must supply to be the target of `export --session`, which writes the checkpoints of
 * any store as a document that the format's owner can import. Such a document may later be imported
 * again, and its checkpoints must then be matched with the ones that they were made from.
 *
 * `name` is always the checkpoint's file name in the store that it was exported from.
 */
#pragma once

#include "format/format.h"

/* A JSON string. */
struct exported_id {
    char string[64];
};

struct session_export {
    /* Names the session, given as plain text, in the envelope of a new document. */
    void (*set_session)(struct buffer *envelope, const char *session);
    /* Adds a checkpoint as the owner can load it. ERROR_INVALID if it cannot be made to fit. */
    int (*convert)(struct buffer *out, struct text checkpoint, const char *name,
                   struct error *error);
    /* The id that `convert` gives to a checkpoint whose own id the owner would refuse. */
    struct exported_id (*exported_id)(const char *name);
    /*
     * Undoes `convert` for a checkpoint that is imported again. Adds `stored` if nobody changed the
     * export, and otherwise `returned` with the id and the session of `stored`.
     */
    void (*restore)(struct buffer *out, struct text stored, const char *name, struct text returned);

    /* Where a checkpoint keeps environment variables, which may hold secrets. */
    const char *environment_path;
    /* Adds the checkpoint without them. */
    void (*strip_environment)(struct buffer *out, struct text checkpoint);
};

/* The format that `export --session` writes. Its `session_export` is set. */
const struct format *format_for_sessions(void);
