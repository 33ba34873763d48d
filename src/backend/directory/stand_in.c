#include "backend/directory/stand_in.h"

#include "backend/directory/line_reader.h"
#include "model/name.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdlib.h>

#define HEAD_END "]}"

static void text_add(struct buffer *out, const char *key, struct text plain)
{
    CLEANUP(buffer_release) struct buffer quoted = {0};
    buffer_printf(out, "\"%s\":", key);
    buffer_add(out, plain.size > 0 ? record_of_line(plain, TEXT_NONE, &quoted) : TEXT("null"));
    buffer_add_byte(out, ',');
    out->failed |= quoted.failed;
}

static void time_add(struct buffer *out, const char *key, int64_t time)
{
    text_add(out, key, time == TIME_NEVER ? TEXT_NONE : text_of(time_rfc3339(time).string));
}

static void head_add(struct buffer *out, const struct stand_in_args *args)
{
    const struct summary *const summary = &args->profile->fold.summary;
    buffer_add_byte(out, '{');
    text_add(out, "id", args->id);
    text_add(out, "title", args->title);
    text_add(out, "project", buffer_text(&summary->project));
    time_add(out, "created", summary->created);
    time_add(out, "updated", summary->updated);
    text_add(out, "path", text_of(args->path));
    if (summary->parent.size > 0)
        text_add(out, "parent", buffer_text(&summary->parent));
    if (profile_is_too_large(args->profile))
        buffer_printf(out,
                      "\"" TOO_LARGE_KEY "\":\"The file has %" PRIu64
                      " bytes, and an entry's limit "
                      "is 256 MiB. It is searched and kept, but cannot be shown or edited here.\",",
                      args->profile->fold.size);
    buffer_add_string(out, "\"records\":[" HEAD_END);
}

typedef void line_visitor(const struct stand_in *stand_in, struct text line, struct buffer *out);

static int lines_visit(const struct stand_in *stand_in, line_visitor *visit, struct buffer *out,
                       struct error *error)
{
    CLEANUP(fd_close) int fd = source_open(stand_in->source);
    if (fd < 0)
        return error_system(error, fd, "read it", stand_in->path);
    CLEANUP(line_reader_release)
    struct line_reader reader = {fd, 0, stand_in->size, .syntax = stand_in->syntax};
    uint64_t hash = 0;
    for (struct text line; line_reader_next(&reader, &line);) {
        hash = fold_hash(hash, line);
        visit(stand_in, line, out);
    }
    if (reader.result < 0 || out->failed)
        return error_system(error, out->failed ? -ENOMEM : reader.result, "read it",
                            stand_in->path);
    if (hash == stand_in->hash)
        return 0;
    source_mark_stale(stand_in->source);
    error_describe(error, ERROR_OVERTAKEN,
                   "another program has rewritten the file in place, so this version is gone; use "
                   "the present one");
    return error_in_file(error, stand_in->path);
}

static void line_copy(const struct stand_in *stand_in, struct text line, struct buffer *out)
{
    (void)stand_in;
    buffer_add(out, line);
}

int stand_in_read_bytes(const struct stand_in *stand_in, struct buffer *out, struct error *error)
{
    buffer_reserve(out, (size_t)stand_in->size);
    return lines_visit(stand_in, line_copy, out, error);
}

/* Adds the record and a comma. The hash vouches for lines that are known to parse. */
static void record_add(const struct stand_in *stand_in, struct text line, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text bytes = line_bytes(line, stand_in->syntax), root = json_root(bytes);
    const struct text parsed = stand_in->has_broken_lines ? line_parse(bytes)
                               : root.size > 0            ? root
                                                          : TEXT_NONE;
    buffer_add(out, record_of_line(bytes, parsed, &scratch));
    buffer_add_byte(out, ',');
    out->failed |= scratch.failed;
}

static int text_read(void *source, uint64_t position, struct buffer *out, struct error *error)
{
    (void)position;
    const struct stand_in *const stand_in = source;
    const struct text head = buffer_text(&stand_in->head);
    const bool has_records = stand_in->size > 0 && !stand_in->is_too_large;
    buffer_reserve(out, head.size + (has_records ? (size_t)stand_in->size : 0));
    buffer_add(out, (struct text){head.data, head.size - strlen(HEAD_END)});
    if (has_records && lines_visit(stand_in, record_add, out, error) < 0)
        return error->code;
    source_note_sighting(stand_in->source, stand_in->records, head);
    out->size -= has_records;
    buffer_add_string(out, HEAD_END);
    return 0;
}

static struct text head_text(void *source)
{
    return buffer_text(&((const struct stand_in *)source)->head);
}

static int records_any(void *source, bool (*test)(const void *context, struct text items),
                       const void *context)
{
    const struct stand_in *const stand_in = source;
    CLEANUP(fd_close) int fd = source_open(stand_in->source);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    CLEANUP(line_reader_release)
    struct line_reader reader = {fd, 0, stand_in->size, .syntax = stand_in->syntax};
    const bool is_plain = !stand_in->has_broken_lines && !stand_in->is_too_large;
    for (struct text run; (is_plain ? line_reader_next_run : line_reader_next)(&reader, &run);) {
        const struct text bytes = line_bytes(run, stand_in->syntax);
        if (test(context, is_plain ? run : record_of_line(bytes, line_parse(bytes), &scratch)))
            return 1;
    }
    return scratch.failed ? -ENOMEM : reader.result;
}

static int records_any_exact(void *source, bool (*test)(const void *context, struct text items),
                             const void *context)
{
    const struct stand_in *const stand_in = source;
    CLEANUP(fd_close) int fd = source_open(stand_in->source);
    if (fd < 0)
        return fd;
    CLEANUP(buffer_release) struct buffer record = {0};
    CLEANUP(line_reader_release)
    struct line_reader reader = {fd, 0, stand_in->size, .syntax = stand_in->syntax};
    uint64_t hash = 0;
    for (struct text line; line_reader_next(&reader, &line);) {
        hash = fold_hash(hash, line);
        record.size = 0;
        record_add(stand_in, line, &record);
        if (record.failed)
            return -ENOMEM;
        if (test(context, (struct text){record.data, record.size - strlen(",")}))
            return 1;
    }
    return reader.result < 0 || hash == stand_in->hash ? reader.result : ERROR_OVERTAKEN;
}

static void stand_in_free(struct stand_in **variable)
{
    struct stand_in *const stand_in = TAKE(*variable);
    if (!stand_in)
        return;
    source_drop(&stand_in->source);
    buffer_release(&stand_in->head);
    free(stand_in->index.filter);
    free(stand_in->path);
    free(stand_in);
}

static void text_release(void *source, uint64_t position, size_t size)
{
    (void)position, (void)size;
    stand_in_free(&(struct stand_in *){source});
}

static struct entry_facts facts_of(const struct stand_in *stand_in, const struct profile *profile)
{
    const struct fold *const fold = &profile->fold;
    const struct text head = buffer_text(&stand_in->head);
    const bool has_time = fold->summary.updated != TIME_NEVER;
    struct entry_facts facts = {.size = head.size,
                                .view_size = json_readable_size(head, 0),
                                .digest = fold_hash(fold->hash, head) | 1,
                                .time = fold->summary.created,
                                .updated = has_time ? fold->summary.updated
                                                    : profile->fingerprint.modified};
    if (!stand_in->is_too_large && fold->records > 0) {
        facts.size += fold->text_size + fold->records - 1;
        facts.view_size += fold->view_size + fold->records * strlen(",\n    ") + strlen("\n  ") - 1;
    }
    return facts;
}

struct entry *stand_in_make(const struct stand_in_args *args)
{
    const struct fold *const fold = &args->profile->fold;
    CLEANUP(stand_in_free) struct stand_in *stand_in = malloc(sizeof *stand_in);
    if (!stand_in)
        return NULL;
    *stand_in = (struct stand_in){.source = source_ref(args->source),
                                  .path = strdup(args->path),
                                  .syntax = args->syntax,
                                  .size = fold->size,
                                  .hash = fold->hash,
                                  .records = fold->records,
                                  .index.length = fold->records,
                                  .has_broken_lines = fold->broken > 0,
                                  .is_too_large = profile_is_too_large(args->profile)};
    head_add(&stand_in->head, args);
    if (!stand_in->path || stand_in->head.failed)
        return NULL;
    const struct entry_facts facts = facts_of(stand_in, args->profile);
    const struct entry_locator locator = {.read = text_read,
                                          .source = stand_in,
                                          .release = text_release,
                                          .head = head_text,
                                          .log_any = records_any,
                                          .log_any_exact =
                                              stand_in->is_too_large ? NULL : records_any_exact,
                                          .index = &stand_in->index};
    struct entry *const entry = entry_described(
        name_of_id(json_get(buffer_text(&stand_in->head), "id")).string, &facts, locator);
    if (entry)
        (void)TAKE(stand_in);
    return entry;
}

const struct stand_in *stand_in_of(const struct entry *entry)
{
    const struct entry_locator locator = entry_locator_of(entry);
    return locator.read == text_read ? locator.source : NULL;
}
