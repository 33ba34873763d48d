/* What the `place` and `revise` hooks of the coding agents' formats have in common. */
#pragma once

#include "base/error.h"
#include "format/directory/revision.h"

/* Whether the saved entry asks for another id, title or project than the records have. */
bool revision_changes_id(const struct revision *revision);
bool revision_changes_title(const struct revision *revision);
bool revision_changes_project(const struct revision *revision);

/* Whether a new title needs writing, and does not already follow from the new records. */
bool revision_needs_title(const struct revision *revision,
                          void (*summary_add)(struct summary *summary, struct text record));

/* The id and the project that the file will have. The project is empty if it is not known. */
struct text revision_id(const struct revision *revision);
struct text revision_project(const struct revision *revision);
/* When the conversation began, or else now. */
int64_t revision_created(const struct revision *revision);

/* Refuses a new project that is no plain absolute path, and a new id for a file in the store. */
int revision_check_members(const struct revision *revision, struct error *error);
/* The refusal for a new file that says nowhere which project it belongs to. */
int revision_lacks_project(struct error *error);
/* Refuses an id that is no UUID, or one that could not be part of a file's name. */
int id_check_uuid(struct text id, const char *owner, struct error *error);
int id_check_plain(struct text id, struct error *error);

/* The first record of an owner's files. */
struct header_rule {
    bool (*accepts)(struct text record);
    const char *id;   /* the path of the conversation's id in it */
    const char *name; /* for a message */
};

/*
 * Refuses a file that loses its header or changes the id in it, and a new file without one. Yields
 * the header's line, or RECORD_NONE for a file of the store that never had one.
 */
int revision_check_header(const struct revision *revision, const struct header_rule *rule,
                          size_t *header, struct error *error);

/* Sets a string in the record of one line, as json_set_string does. */
void lines_set_string(struct lines *lines, size_t index, const char *path, struct text plain);
/* Replaces every string in one line that is `old` as a whole. */
void lines_replace_strings(struct lines *lines, size_t index, struct text old, struct text new);

struct uuid_text {
    char string[37];
};

struct uuid_text uuid_text_random(void);
