#include "backend/directory/edit.h"

#include "backend/directory/align.h"
#include "backend/directory/catalog.h"
#include "backend/directory/line_reader.h"
#include "backend/directory/tree.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "format/directory/members.h"
#include "json/value.h"

enum {
    SHOWN_MAX = 200
};

void edit_release(struct edit *edit)
{
    struct revision *const revision = &edit->revision;
    summary_release(&revision->old);
    summary_release(&revision->wanted);
    lines_release(&revision->old_lines);
    lines_release(&revision->lines);
    buffer_release(&edit->path);
    buffer_release(&edit->saved_path);
    buffer_release(&edit->old_bytes);
    buffer_release(&edit->bytes);
}

int edit_refuse_too_large(struct error *error)
{
    return error_set(error, ERROR_INVALID,
                     "its file is past the limit of 256 MiB for an entry, so its records are not "
                     "here to edit, copy or put in the trash; handle the file itself");
}

static bool is_archive(const struct edit_args *args)
{
    return strcmp(args->directory, ARCHIVE_DIRECTORY) == 0;
}

static int path_check(struct text path, struct error *error)
{
    const struct text shown = utf8_cut(path, SHOWN_MAX);
    return tree_path_is_plain(path)
               ? 0
               : error_set(error, ERROR_INVALID,
                           "\"%.*s\" is no path within the store; change \"path\" or the id",
                           (int)shown.size, shown.data);
}

static struct summary lines_summarize(const struct edit_args *args, const char *path,
                                      const struct lines *lines)
{
    const struct directory_format *const format = args->format->directory;
    struct summary summary = SUMMARY_EMPTY;
    if (format->summary_begin && path[0] && format->classify(path).type)
        format->summary_begin(&summary, args->root, path);
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].record.data)
            format->summary_add(&summary, lines->items[i].record);
    return summary;
}

static void field_default(struct buffer *field, const struct buffer *otherwise)
{
    if (field->size == 0)
        buffer_add(field, buffer_text(otherwise));
}

static bool differ(const struct buffer *a, const struct buffer *b)
{
    return !text_equal(buffer_text(a), buffer_text(b));
}

static int lines_make(struct edit *edit, const struct edit_args *args, struct error *error)
{
    struct revision *const revision = &edit->revision;
    if (args->old && stand_in_read_bytes(args->old, &edit->old_bytes, error) < 0)
        return error->code;
    for (struct text rest = buffer_text(&edit->old_bytes); rest.size > 0;)
        lines_add(&revision->old_lines, line_bytes(line_take(&rest, edit->syntax), edit->syntax),
                  ORIGIN_NONE);
    if (revision->old_lines.failed)
        return error_no_memory(error);
    if (lines_align(revision, json_get(args->value, "records"), edit->syntax, error) < 0)
        return error->code;
    revision->old = lines_summarize(args, revision->old_path,
                                    args->old ? &revision->old_lines : &revision->lines);
    if (args->old) {
        /* The entry may have its title from the owner's list, and its project from a lost file. */
        CLEANUP(summary_release)
        struct summary shown = summary_of_entry(buffer_text(&args->old->head));
        summary_set(&revision->old.title, buffer_text(&shown.title));
        field_default(&revision->old.project, &shown.project);
        revision->old.id.failed |= summary_failed(&shown);
    }
    field_default(&revision->wanted.title, &revision->old.title);
    field_default(&revision->wanted.project, &revision->old.project);
    field_default(&revision->wanted.parent, &revision->old.parent);
    /* The suffix that tells two files of one conversation apart is nothing to the owner. */
    const struct text id = summary_id_or_path(&revision->old, revision->old_path);
    if (id_stems_from(buffer_text(&revision->wanted.id), id))
        revision->wanted.id.size = id.size;
    return summary_failed(&revision->old) || summary_failed(&revision->wanted)
               ? error_no_memory(error)
               : 0;
}

static int path_choose(struct edit *edit, const struct edit_args *args, struct error *error)
{
    const struct directory_format *const format = args->format->directory;
    struct revision *const revision = &edit->revision;
    const bool moves = differ(&revision->wanted.project, &revision->old.project);
    if (moves && args->old && (is_archive(args) || !format->place))
        return error_set(error, ERROR_INVALID,
                         "\"project\" cannot be changed in %s/; leave it as it was",
                         args->directory);
    if (is_archive(args) || !format->place || (args->old && !moves))
        buffer_add_string(&edit->path, revision->old_path);
    else if (format->place(revision, &edit->path, error) < 0)
        return error->code;
    revision->path = buffer_string(&edit->path);
    if (edit->path.failed)
        return error_no_memory(error);
    if (path_check(buffer_text(&edit->path), error) < 0)
        return error->code;
    const struct file_kind kind = format->classify(revision->path);
    if (kind.type && args->revives && kind.type != revision->type)
        return error_set(error, ERROR_INVALID, "it came from %s/; move it there",
                         kind.type->directory);
    if (!kind.type || (!is_archive(args) && kind.type != revision->type))
        return error_set(error, ERROR_INVALID,
                         "a file at %s would not be in %s/; change \"path\" or the id",
                         revision->path, args->directory);
    edit->syntax = kind.syntax;
    return 0;
}

static int bytes_make(struct edit *edit, struct error *error)
{
    const struct lines *const lines = &edit->revision.lines;
    const struct text old = buffer_text(&edit->old_bytes);
    if (edit->syntax == SYNTAX_DOCUMENT && lines->count > 1)
        return error_set(error, ERROR_INVALID,
                         "%s is one JSON document, but there are %zu records; leave one",
                         edit->revision.path, lines->count);
    for (size_t i = 0; i < lines->count; i++) {
        buffer_add(&edit->bytes, lines->items[i].bytes);
        if (edit->syntax == SYNTAX_LINES)
            buffer_add_byte(&edit->bytes, '\n');
    }
    if (edit->bytes.failed || lines->failed)
        return error_no_memory(error);
    if (edit->syntax == SYNTAX_DOCUMENT || old.size == 0 || text_ends_with(old, TEXT("\n")))
        return 0;
    /* A last line without a line break stays so, since its writer may be about to finish it. */
    const struct line *const last = lines->count > 0 ? &lines->items[lines->count - 1] : NULL;
    if (last && last->bytes.size > 0 && last->origin == edit->revision.old_lines.count - 1)
        edit->bytes.size--;
    else
        edit->may_carry = false;
    return 0;
}

/* Refuses a change that the file would not show when it is read back. */
static int outcome_check(struct edit *edit, const struct edit_args *args, struct error *error)
{
    const struct revision *const revision = &edit->revision;
    CLEANUP(summary_release)
    struct summary outcome = lines_summarize(args, revision->path, &revision->lines);
    if (summary_failed(&outcome))
        return error_no_memory(error);
    const struct text id = summary_id_or_path(&outcome, revision->path);
    const struct text shown = utf8_cut(id, SHOWN_MAX);
    if (!id_stems_from(buffer_text(&revision->wanted.id), id))
        return error_set(error, ERROR_INVALID,
                         "its file would have the id \"%.*s\"; save it under that name",
                         (int)shown.size, shown.data);
    if (args->old && differ(&revision->wanted.title, &revision->old.title) &&
        !differ(&edit->bytes, &edit->old_bytes) &&
        (is_archive(args) || !args->format->directory->titles_file))
        return error_set(error, ERROR_INVALID,
                         "\"title\" cannot be set here, since it comes from the records; change "
                         "those");
    return 0;
}

static int too_large_revive(struct edit *edit, const struct edit_args *args, struct error *error)
{
    if (!args->revives || !args->old->is_too_large ||
        !json_equal(args->value, buffer_text(&args->old->head)))
        return edit_refuse_too_large(error);
    edit->is_too_large = true;
    edit->revision.old = summary_copy(&edit->revision.wanted);
    edit->revision.path = args->old->path;
    return summary_failed(&edit->revision.old) ? error_no_memory(error) : 0;
}

static const struct entry_type *type_find(const struct format *format, const char *directory)
{
    for (size_t i = 0; i < format->type_count; i++)
        if (strcmp(format->types[i].directory, directory) == 0)
            return &format->types[i];
    return &format->types[0];
}

int edit_make(struct edit *edit, const struct edit_args *args, struct error *error)
{
    const struct directory_format *const format = args->format->directory;
    struct revision *const revision = &edit->revision;
    json_decode(&edit->saved_path, json_get(args->value, "path"));
    const char *const saved_path = buffer_string(&edit->saved_path);
    *revision = (struct revision){.kind = args->revives ? REVISION_REVIVE
                                          : args->old   ? REVISION_EDIT
                                                        : REVISION_CREATE,
                                  .root = args->root,
                                  .type = type_find(args->format, args->directory),
                                  .now = clock_now(),
                                  .old_path = args->old ? args->old->path : saved_path,
                                  .wanted = summary_of_entry(args->value)};
    if (edit->saved_path.failed)
        return error_no_memory(error);
    if (json_get(args->value, TOO_LARGE_KEY).data || (args->old && args->old->is_too_large))
        return too_large_revive(edit, args, error);
    if (directory_members_check(args->value, error) < 0 ||
        (edit->saved_path.size > 0 && path_check(buffer_text(&edit->saved_path), error) < 0))
        return error->code;
    edit->syntax =
        revision->old_path[0] ? format->classify(revision->old_path).syntax : SYNTAX_LINES;
    if (lines_make(edit, args, error) < 0 || path_choose(edit, args, error) < 0)
        return error->code;
    const size_t count = revision->lines.count;
    if (format->revise && !is_archive(args) && format->revise(revision, error) < 0)
        return error->code;
    edit->may_carry = edit->syntax == SYNTAX_LINES && revision->lines.count == count &&
                      strcmp(revision->path, revision->old_path) == 0;
    return bytes_make(edit, error) < 0 ? error->code : outcome_check(edit, args, error);
}
