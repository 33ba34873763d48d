/*
 * Refusing an edit that the owner could not resume from. Real files are imperfect, so a format
 * lists the faults of the file as it is and as it would be, and only a new fault is refused.
 */
#pragma once

#include "base/error.h"
#include "format/agent/records.h"
#include "format/entry_type.h"

struct faults;

/* Reports on one version of a file, with the functions below. Their texts are JSON values. */
typedef void fault_finder(const struct records *records, struct faults *faults);

/*
 * ERROR_INVALID for the first fault that the revision adds. A file that comes from elsewhere or
 * from the archive has no earlier version here, and passes as it is.
 */
int faults_check(const struct revision *revision, fault_finder *find, struct error *error);
/* For an entry type's `validate` hook: warns of each fault, so that `entryfs check` lists it. */
void faults_warn(struct text entry, fault_finder *find, const struct reporter *reporter);
/* For an entry type's `unsign` hook. The result passes faults_check. */
void faults_unsign(struct buffer *document, struct text previous, fault_finder *find);

/*
 * Two faults are the same if their `subject`, which may be missing, and their `cause` are. The
 * message is "records[N] CAUSE SUBJECT; ADVICE". The strings must be literals.
 */
void faults_add(struct faults *faults, size_t record, const char *cause, struct text subject,
                const char *advice);
/* A fault unless a message's content is a string or a list. */
void faults_check_content(struct faults *faults, size_t record, struct text content);
/* Each call needs a later result, and each result an earlier call. */
void faults_add_call(struct faults *faults, size_t record, struct text id);
void faults_add_result(struct faults *faults, size_t record, struct text id);
/* Says that the user has spoken. A new call that nobody has spoken after may still be running. */
void faults_add_prompt(struct faults *faults, size_t record);
/*
 * A block that the vendor may have signed. If it has a `signature`, it may be removed whole but not
 * changed. `place` identifies it from one version to the next, and may be missing.
 */
void faults_add_reasoning(struct faults *faults, size_t record, struct text block,
                          struct text signature, struct text place);
/* Says that memory ran out. */
void faults_fail(struct faults *faults);
