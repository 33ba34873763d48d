#include "format/builtin/codex/offsets.h"

#include "base/io.h"
#include "format/agent/files.h"
#include "format/agent/revise.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    PEEK_SIZE = 128,
    READ_SIZE = 32 << 10,
    LINE_SIZE_MAX = 256 << 20,
    UUID_SIZE = sizeof(struct uuid_text) - 1,
};

static bool ordinal_of(const struct line *line, uint64_t *ordinal)
{
    return json_unsigned(json_get(line->record, "ordinal"), ordinal);
}

/* Walks over the numbered lines of a file. */
struct walk {
    const struct lines *lines;
    size_t next;
    bool has_line;
    uint64_t ordinal;
    uint64_t end; /* the offset after the line's \n */
};

static bool walk_next(struct walk *walk)
{
    walk->has_line = false;
    while (!walk->has_line && walk->next < walk->lines->count) {
        const struct line *const line = &walk->lines->items[walk->next++];
        walk->end += line->bytes.size + 1;
        walk->has_line = ordinal_of(line, &walk->ordinal);
    }
    return walk->has_line;
}

/* Stops at the last line before this ordinal. */
static struct walk walk_up_to(const struct lines *lines, uint64_t ordinal)
{
    struct walk found = {.lines = lines};
    for (struct walk walk = found; walk_next(&walk) && walk.ordinal < ordinal;)
        found = walk;
    return found;
}

/* Gives a line as much padding as brings it nearest to `size`. */
static void pad(struct lines *lines, size_t index, uint64_t size)
{
    struct text bytes = lines->items[index].bytes;
    while (bytes.size > size && bytes.data[bytes.size - 1] == ' ')
        bytes.size--;
    if (bytes.size >= size && bytes.size == lines->items[index].bytes.size)
        return;
    CLEANUP(buffer_release) struct buffer line = buffer_of(bytes);
    while (line.size < size && !line.failed)
        buffer_add_byte(&line, ' ');
    lines_replace(lines, index, &line);
}

struct rebuild {
    struct lines lines;
    uint64_t end;
    struct walk old; /* at the first old record that has no new one yet */
    uint64_t next_ordinal;
};

/* Adds a line. If it stands for the old record, it ends where that did, or as near as it can. */
static void add_line(struct rebuild *rebuild, const struct buffer *bytes, size_t origin,
                     bool stands_for_old)
{
    struct lines *const lines = &rebuild->lines;
    lines_append(lines, bytes);
    if (lines->failed)
        return;
    const size_t last = lines->count - 1;
    lines->items[last].origin = origin;
    if (stands_for_old) {
        pad(lines, last, rebuild->old.end > rebuild->end ? rebuild->old.end - rebuild->end - 1 : 0);
        walk_next(&rebuild->old);
    }
    rebuild->end += lines->items[last].bytes.size + 1;
    if (ordinal_of(&lines->items[last], &rebuild->next_ordinal))
        rebuild->next_ordinal++;
}

/* A token count without numbers is the record that means least to Codex. */
static void fill_up_to(struct rebuild *rebuild, uint64_t ordinal)
{
    while (rebuild->old.has_line && rebuild->old.ordinal < ordinal && !rebuild->lines.failed) {
        const struct text time =
            json_get(rebuild->old.lines->items[rebuild->old.next - 1].record, "timestamp");
        CLEANUP(buffer_release) struct buffer filler = buffer_of(TEXT("{\"timestamp\":"));
        buffer_add(&filler, time.data ? time : TEXT("\"\""));
        buffer_printf(&filler,
                      ",\"ordinal\":%" PRIu64 ",\"type\":\"event_msg\",\"payload\":{\"type\":"
                      "\"token_count\",\"info\":null,\"rate_limits\":null}}",
                      rebuild->old.ordinal);
        add_line(rebuild, &filler, ORIGIN_NONE, true);
    }
}

void offsets_keep(struct revision *revision)
{
    struct rebuild rebuild = {.old = {.lines = &revision->old_lines}};
    if (revision->kind != REVISION_EDIT || revision->lines.failed || !walk_next(&rebuild.old))
        return;
    struct walk ahead = {.lines = &revision->lines};
    for (size_t i = 0; i < revision->lines.count; i++) {
        const struct line *const line = &revision->lines.items[i];
        if (ahead.next <= i)
            walk_next(&ahead);
        CLEANUP(buffer_release) struct buffer bytes = buffer_of(line->bytes);
        uint64_t ordinal = 0;
        bool is_numbered = ordinal_of(line, &ordinal);
        if (!is_numbered && json_type(line->record) == JSON_OBJECT &&
            (line->origin == ORIGIN_NONE ||
             !text_equal(line->bytes, revision->old_lines.items[line->origin].bytes)) &&
            (!ahead.has_line || rebuild.next_ordinal < ahead.ordinal)) {
            ordinal = rebuild.next_ordinal;
            json_set_unsigned(&bytes, "ordinal", ordinal);
            is_numbered = true;
        }
        if (is_numbered)
            fill_up_to(&rebuild, ordinal);
        add_line(&rebuild, &bytes, line->origin,
                 is_numbered && rebuild.old.has_line && rebuild.old.ordinal == ordinal);
    }
    fill_up_to(&rebuild, UINT64_MAX);
    lines_release(&revision->lines);
    revision->lines = rebuild.lines;
}

bool offsets_have_moved(const struct revision *revision)
{
    struct walk old = {.lines = &revision->old_lines}, new = {.lines = &revision->lines};
    while (walk_next(&old))
        if (!walk_next(&new) || new.end != old.end)
            return true;
    return false;
}

/* Reads a file line by line, so that a large one takes little memory. */
struct line_reader {
    int fd;
    struct buffer buffer;
    size_t start;
};

static void line_reader_release(struct line_reader *reader)
{
    fd_close(&reader->fd);
    buffer_release(&reader->buffer);
}

/* Returns 1 and a line that lasts until the next call, or 0 after the last whole line. */
static int line_reader_next(struct line_reader *reader, struct text *line)
{
    struct buffer *const buffer = &reader->buffer;
    for (size_t searched = reader->start;;) {
        const struct text held = buffer_text(buffer);
        const char *const end = memchr(held.data + searched, '\n', held.size - searched);
        if (end) {
            *line = text_between(held.data + reader->start, end);
            reader->start += line->size + 1;
            return 1;
        }
        if (reader->start > 0)
            buffer_replace(buffer, (struct text){held.data, reader->start}, TEXT(""));
        reader->start = 0;
        searched = buffer->size;
        if (buffer->size > LINE_SIZE_MAX)
            return 0;
        if (!buffer_reserve(buffer, READ_SIZE))
            return -ENOMEM;
        const ssize_t got = io_read(reader->fd, buffer->data + buffer->size, READ_SIZE);
        if (got <= 0)
            return (int)got;
        buffer->size += (size_t)got;
    }
}

static int visit_rollouts(const char *root, path_visitor *visit, void *context, struct error *error)
{
    const int result = files_below(root, "*/*/*/rollout-*.jsonl", visit, context, error);
    return result != 0
               ? result
               : files_beside(root, "archived_sessions/rollout-*.jsonl", visit, context, error);
}

/* A file's name ends in the id by which forks know it. */
static struct text rollout_id(const char *path)
{
    const struct text stem = path_stem(path);
    return stem.size > UUID_SIZE ? (struct text){text_end(stem) - UUID_SIZE, UUID_SIZE} : stem;
}

struct lookup {
    struct text id;
    struct buffer *path;
};

static int take_if_named(void *context, const char *path)
{
    const struct lookup *const lookup = context;
    if (!text_equal(rollout_id(path), lookup->id))
        return 0;
    buffer_add_string(lookup->path, path);
    return 1;
}

int codex_find_rollout(const char *root, struct text id, struct buffer *path, struct error *error)
{
    struct lookup lookup = {id, path};
    const int result = visit_rollouts(root, take_if_named, &lookup, error);
    return path->failed ? error_no_memory(error) : result;
}

struct fork {
    struct text id;
    uint64_t ordinal; /* it shares the records before this */
    uint64_t offset;
};

struct fork_search {
    struct text source;
    int (*visit)(const struct fork_search *search, const struct fork *fork);
    void *context;
    struct error *error;
};

/* A header is long, but only a fork's has an ordinal above 0, and that comes early. */
static bool is_numbered_from_zero(int fd)
{
    char start[PEEK_SIZE];
    const ssize_t size = pread(fd, start, sizeof start, 0);
    return size > 0 && text_find((struct text){start, (size_t)size}, TEXT("\"ordinal\":0,"));
}

static int visit_if_fork(void *context, const char *path)
{
    const struct fork_search *const search = context;
    CLEANUP(line_reader_release) struct line_reader reader = {.fd = io_open(path, O_RDONLY, 0)};
    if (reader.fd >= 0 && is_numbered_from_zero(reader.fd))
        return 0;
    struct text line = TEXT("");
    const int result = reader.fd < 0 ? reader.fd : line_reader_next(&reader, &line);
    if (result < 0 && result != -ENOENT)
        return error_system(search->error, result, "look for forks in", path);
    if (!text_find(line, search->source))
        return 0;
    const struct text base = json_get(line_parse(line), "payload.history_base");
    struct fork fork = {.id = rollout_id(path)};
    return json_string_is(json_get(base, "thread_id"), search->source) &&
                   json_unsigned(json_get(base, "end_ordinal_exclusive"), &fork.ordinal) &&
                   json_unsigned(json_get(base, "end_byte_offset"), &fork.offset)
               ? search->visit(search, &fork)
               : 0;
}

/* An edit that happens to mend a fork is welcome. */
static int check_fork(const struct fork_search *search, const struct fork *fork)
{
    const struct revision *const revision = search->context;
    const uint64_t old = walk_up_to(&revision->old_lines, fork->ordinal).end;
    const uint64_t new = walk_up_to(&revision->lines, fork->ordinal).end;
    if (new == old || new == fork->offset)
        return 0;
    return error_set(search->error, ERROR_INVALID,
                     "the fork %.*s shares the start of this thread by its size, which would "
                     "change by %+" PRId64 " bytes; make no text longer there, or remove the fork",
                     (int)fork->id.size, fork->id.data, (int64_t)(new - old));
}

int offsets_check_forks(struct revision *revision, struct error *error)
{
    struct fork_search search = {.source = rollout_id(revision->old_path),
                                 .visit = check_fork,
                                 .context = revision,
                                 .error = error};
    return revision->kind == REVISION_EDIT && offsets_have_moved(revision)
               ? visit_rollouts(revision->root, visit_if_fork, &search, error)
               : 0;
}

static int report_orphan(const struct fork_search *search, const struct fork *fork)
{
    sink_printf(search->context,
                "Codex cannot resume the fork %.*s, since its source %.*s was removed; move that "
                "back from .trash",
                (int)fork->id.size, fork->id.data, (int)search->source.size, search->source.data);
    return 0;
}

void codex_report_orphans(const char *root, const char *path, const struct text_sink *notices)
{
    struct text_sink sink = *notices;
    struct error ignored = {0};
    struct fork_search search = {rollout_id(path), report_orphan, &sink, &ignored};
    visit_rollouts(root, visit_if_fork, &search, &ignored);
}

/* Padding for one fork comes out of that for a later one, so their order does not matter. */
static int pad_for_fork(const struct fork_search *search, const struct fork *fork)
{
    struct lines *const lines = search->context;
    const struct walk walk = walk_up_to(lines, fork->ordinal);
    if (!walk.has_line || walk.end >= fork->offset || fork->offset - walk.end > LINE_SIZE_MAX)
        return 0;
    uint64_t added = fork->offset - walk.end;
    pad(lines, walk.next - 1, lines->items[walk.next - 1].bytes.size + added);
    for (size_t i = walk.next; added > 0 && i < lines->count; i++) {
        const size_t size = lines->items[i].bytes.size;
        pad(lines, i, size > added ? size - added : 0);
        added -= size - lines->items[i].bytes.size;
    }
    return 0;
}

/* Yields 0 if the file has no record just before that ordinal. */
static int find_offset(const char *path, uint64_t ordinal, uint64_t *offset, struct error *error)
{
    CLEANUP(line_reader_release) struct line_reader reader = {.fd = io_open(path, O_RDONLY, 0)};
    int result = reader.fd;
    *offset = 0;
    struct text bytes;
    for (uint64_t end = 0, number;
         result >= 0 && *offset == 0 && (result = line_reader_next(&reader, &bytes)) > 0;) {
        end += bytes.size + 1;
        if (ordinal_of(&(struct line){.record = line_parse(bytes)}, &number) &&
            number + 1 == ordinal)
            *offset = end;
    }
    return result < 0 ? error_system(error, result, "read", path) : 0;
}

static int point_at_source(struct revision *revision, size_t header, struct error *error)
{
    const struct line *const line = &revision->lines.items[header];
    const struct text base = json_get(line->record, "payload.history_base");
    const struct text source = json_get(base, "thread_id");
    const struct text old =
        header < revision->old_lines.count
            ? json_get(revision->old_lines.items[header].record, "payload.history_base")
            : TEXT_NONE;
    uint64_t ordinal, given, offset = 0;
    if (json_type(source) != JSON_STRING || (old.data && json_equal(base, old)) ||
        !json_unsigned(json_get(base, "end_ordinal_exclusive"), &ordinal) ||
        !json_unsigned(json_get(base, "end_byte_offset"), &given))
        return 0;
    CLEANUP(buffer_release) struct buffer path = {0};
    int result = codex_find_rollout(revision->root, json_string_inside(source), &path, error);
    if (result > 0)
        result = find_offset(buffer_string(&path), ordinal, &offset, error);
    if (result < 0 || offset == 0 || offset == given)
        return result;
    CLEANUP(buffer_release) struct buffer bytes = buffer_of(line->bytes);
    json_set_unsigned(&bytes, "payload.history_base.end_byte_offset", offset);
    lines_replace(&revision->lines, header, &bytes);
    return 0;
}

int offsets_fit_copy(struct revision *revision, size_t header, struct error *error)
{
    struct fork_search search = {.source = revision_id(revision),
                                 .visit = pad_for_fork,
                                 .context = &revision->lines,
                                 .error = error};
    const int result = point_at_source(revision, header, error);
    return result == 0 && revision->kind != REVISION_EDIT
               ? visit_rollouts(revision->root, visit_if_fork, &search, error)
               : result;
}
