#include "format/agent/revise.h"

#include "format/agent/records.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <uuid/uuid.h>

enum {
    ID_MAX = 128 /* bytes */
};

static bool changes(const struct buffer *old, const struct buffer *wanted)
{
    return wanted->size > 0 && !text_equal(buffer_text(old), buffer_text(wanted));
}

bool revision_changes_id(const struct revision *revision)
{
    return changes(&revision->old.id, &revision->wanted.id);
}

bool revision_changes_title(const struct revision *revision)
{
    return changes(&revision->old.title, &revision->wanted.title);
}

bool revision_changes_project(const struct revision *revision)
{
    return changes(&revision->old.project, &revision->wanted.project);
}

static bool gives_title(const struct lines *lines, const struct buffer *title,
                        void (*summary_add)(struct summary *summary, struct text record))
{
    CLEANUP(summary_release) struct summary summary = SUMMARY_EMPTY;
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].record.data)
            summary_add(&summary, lines->items[i].record);
    return text_equal(buffer_text(&summary.title), buffer_text(title));
}

/* An old title that the old records do not give is in the owner's list, and would stay. */
bool revision_needs_title(const struct revision *revision,
                          void (*summary_add)(struct summary *summary, struct text record))
{
    return revision_changes_title(revision) &&
           !(gives_title(&revision->lines, &revision->wanted.title, summary_add) &&
             gives_title(&revision->old_lines, &revision->old.title, summary_add));
}

struct text revision_id(const struct revision *revision)
{
    return buffer_text(revision_changes_id(revision) ? &revision->wanted.id : &revision->old.id);
}

struct text revision_project(const struct revision *revision)
{
    return buffer_text(revision_changes_project(revision) ? &revision->wanted.project
                                                          : &revision->old.project);
}

int64_t revision_created(const struct revision *revision)
{
    return revision->old.created == TIME_NEVER ? revision->now : revision->old.created;
}

/* Owners name a project by their working directory, so no other spelling would be found. */
static bool is_plain_path(struct text path)
{
    static const char *const WITHIN[] = {"//", "/./", "/../", "\n"};
    static const char *const AT_END[] = {"/", "/.", "/.."};
    for (size_t i = 0; i < COUNT_OF(WITHIN); i++)
        if (text_find(path, text_of(WITHIN[i])))
            return false;
    for (size_t i = 0; path.size > 1 && i < COUNT_OF(AT_END); i++)
        if (text_ends_with(path, text_of(AT_END[i])))
            return false;
    return text_starts_with(path, TEXT("/")) && !memchr(path.data, 0, path.size);
}

int revision_check_members(const struct revision *revision, struct error *error)
{
    if (revision->kind == REVISION_EDIT && revision_changes_id(revision))
        return error_set(error, ERROR_INVALID,
                         "a conversation keeps its \"id\"; save a copy under the new id instead");
    if (revision_changes_project(revision) && !is_plain_path(revision_project(revision)))
        return error_set(error, ERROR_INVALID,
                         "\"project\" is not a plain absolute path; write it as `pwd -P` does");
    return 0;
}

int revision_lacks_project(struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "this conversation belongs to no project; set \"project\" to a directory");
}

int id_check_uuid(struct text id, const char *owner, struct error *error)
{
    uuid_t parsed;
    if (id.size > 0 && uuid_parse_range(id.data, text_end(id), parsed) == 0)
        return 0;
    return error_set(error, ERROR_INVALID,
                     "%s finds only conversations whose id is a UUID; take one from uuidgen",
                     owner);
}

int id_check_plain(struct text id, struct error *error)
{
    bool is_plain = id.size > 0 && id.size <= ID_MAX;
    for (size_t i = 0; is_plain && i < id.size; i++)
        is_plain = isalnum((unsigned char)id.data[i]) || id.data[i] == '-' || id.data[i] == '_' ||
                   (id.data[i] == '.' && i > 0);
    return is_plain ? 0
                    : error_set(error, ERROR_INVALID,
                                "an id becomes part of a file's name; use at most %d letters, "
                                "digits and dashes",
                                ID_MAX);
}

static size_t find_header(const struct lines *lines, const struct header_rule *rule)
{
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].record.data)
            return rule->accepts(lines->items[i].record) ? i : RECORD_NONE;
    return RECORD_NONE;
}

int revision_check_header(const struct revision *revision, const struct header_rule *rule,
                          size_t *header, struct error *error)
{
    const size_t old = find_header(&revision->old_lines, rule);
    *header = find_header(&revision->lines, rule);
    if (*header == RECORD_NONE && (old != RECORD_NONE || revision->kind == REVISION_CREATE))
        return error_set(error, ERROR_INVALID,
                         "the first record is not the %s header that the owner needs; put that "
                         "back, or save this in a store of its own owner",
                         rule->name);
    if (old != RECORD_NONE && !revision_changes_id(revision) &&
        !json_equal(json_get(revision->old_lines.items[old].record, rule->id),
                    json_get(revision->lines.items[*header].record, rule->id)))
        return error_set(error, ERROR_INVALID,
                         "records[%zu] changes \"%s\", by which the owner finds the conversation; "
                         "leave it as it was",
                         *header, rule->id);
    return 0;
}

void lines_set_string(struct lines *lines, size_t index, const char *path, struct text plain)
{
    CLEANUP(buffer_release) struct buffer line = buffer_of(lines->items[index].bytes);
    json_set_string(&line, path, plain);
    lines_replace(lines, index, &line);
}

void lines_replace_strings(struct lines *lines, size_t index, struct text old, struct text new)
{
    const struct line *const line = &lines->items[index];
    CLEANUP(buffer_release) struct buffer out = {0};
    const char *copied = line->bytes.data;
    for (struct text rest = line->record, string; (string = record_next_string(&rest)).data;) {
        if (old.size > 0 && json_string_is(string, old)) {
            buffer_add(&out, text_between(copied, string.data));
            json_quote(&out, new);
            copied = text_end(string);
        }
    }
    if (copied == line->bytes.data)
        return;
    buffer_add(&out, text_between(copied, text_end(line->bytes)));
    lines_replace(lines, index, &out);
}

struct uuid_text uuid_text_random(void)
{
    uuid_t bytes;
    struct uuid_text text;
    uuid_generate_random(bytes);
    uuid_unparse_lower(bytes, text.string);
    return text;
}
