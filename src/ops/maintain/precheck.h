/*
 * Inspecting a large file's entries on another thread while the file is still being parsed.
 *
 * An entry's type is not known until the whole file is, so it is guessed from the text so far. Only
 * that an entry has no problem as that type is remembered. `check` inspects all the others itself,
 * so a wrong guess costs time and changes no finding.
 *
 *     precheck_init, store_open with `watcher`, precheck_stop, precheck_has_passed,
 *     precheck_release
 */
#pragma once

#include "backend/file/parse.h"
#include "base/work_queue.h"

struct precheck {
    struct parse_watcher watcher;
    const struct format *forced; /* or null */
    struct work_queue worker;
    atomic_bool is_stopping;
    struct precheck_batch *batch; /* the one that the parser is filling; or null */

    /* The worker has the rest to itself until it is stopped. */
    struct blob *front;            /* of the array that `type` was guessed for */
    const struct entry_type *type; /* null if there is no guess */
    struct map passed;
};

/* The structure must not move afterwards. */
void precheck_init(struct precheck *precheck, const struct format *forced);
/* Leaves undone what has not been inspected yet. */
void precheck_stop(struct precheck *precheck);
/* Whether entry_type_inspect reported nothing. For any thread. False if `precheck` is null. */
bool precheck_has_passed(const struct precheck *precheck, const struct entry *entry,
                         const struct entry_type *type);
void precheck_release(struct precheck *precheck);
