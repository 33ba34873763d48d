/*
 * What the tests of the coding agents' formats share: a stand-in for the directory backend, which
 * turns a file into an entry, and a saved entry into a revision.
 */
#pragma once

#include "base/file.h"
#include "format/builtin/builtin.h"
#include "format/directory/directory.h"
#include "format/transcript/edit.h"
#include "support/shell.h"
#include "test_format.h"
#include "json/string.h"

struct history {
    const struct format *format;
    const char *root; /* in tests/samples/histories, and in the copy of that in the scratch */
    const char *path;
};

static inline int histories_setup(void **state)
{
    const int result = scratch_setup(state);
    shell_output("cp -r '%s'/histories/. .", SAMPLES_DIR);
    return result;
}

#define history_test(function)                                                                     \
    cmocka_unit_test_setup_teardown(function, histories_setup, scratch_teardown)

static inline const char *path_of(struct history history)
{
    return kept_printf("%s/%s", history.root, history.path);
}

static inline struct file_kind kind_of(struct history history)
{
    return history.format->directory->classify(history.path);
}

static inline struct lines lines_of(struct history history, struct text file)
{
    struct lines lines = {0};
    while (file.size > 0) {
        const char *const end =
            kind_of(history).syntax == SYNTAX_LINES ? memchr(file.data, '\n', file.size) : NULL;
        lines_add(&lines, end ? text_between(file.data, end) : file, lines.count);
        file = end ? text_between(end + 1, text_end(file)) : TEXT_NONE;
    }
    return lines;
}

static inline struct summary summary_of(struct history history, const struct lines *lines)
{
    const struct directory_format *const directory = history.format->directory;
    struct summary summary = SUMMARY_EMPTY;
    if (directory->summary_begin)
        directory->summary_begin(&summary, scratch_path(history.root), history.path);
    for (size_t i = 0; i < lines->count; i++)
        if (lines->items[i].record.data)
            directory->summary_add(&summary, lines->items[i].record);
    return summary;
}

static inline struct text entry_of(struct history history)
{
    CLEANUP(lines_release) struct lines lines = lines_of(history, disk_read(path_of(history)));
    CLEANUP(summary_release) struct summary summary = summary_of(history, &lines);
    struct buffer entry = buffer_of(TEXT("{\"records\":["));
    for (size_t i = 0; i < lines.count; i++) {
        buffer_add_string(&entry, i > 0 ? "," : "");
        if (lines.items[i].record.data)
            buffer_add(&entry, lines.items[i].record);
        else
            json_quote(&entry, lines.items[i].bytes);
    }
    buffer_add_string(&entry, "]}");
    json_set_string(&entry, "id", buffer_text(&summary.id));
    json_set_string(&entry, "title", buffer_text(&summary.title));
    json_set_string(&entry, "project", buffer_text(&summary.project));
    json_set_string(&entry, "parent", buffer_text(&summary.parent));
    if (summary.created != TIME_NEVER && summary.updated != TIME_NEVER) {
        json_set_string(&entry, "created", text_of(time_rfc3339(summary.created).string));
        json_set_string(&entry, "updated", text_of(time_rfc3339(summary.updated).string));
    }
    return kept_buffer(&entry);
}

static inline void add_saved_lines(struct revision *revision, struct text entry)
{
    const struct lines *const old = &revision->old_lines;
    for (struct json_cursor at = json_cursor(json_get(entry, "records")); json_next(&at);) {
        size_t origin = 0;
        while (origin < old->count && !text_equal(old->items[origin].record, at.value))
            origin++;
        struct buffer bytes = {0};
        if (origin < old->count)
            buffer_add(&bytes, old->items[origin].bytes);
        else if (json_type(at.value) == JSON_STRING)
            json_decode(&bytes, at.value);
        else
            buffer_add(&bytes, compact(at.value));
        lines_add(&revision->lines, kept_buffer(&bytes),
                  origin < old->count ? origin : ORIGIN_NONE);
    }
}

static inline void collect(void *context, struct text text)
{
    buffer_add(context, text);
    buffer_add_byte(context, '\n');
}

struct saved {
    struct text refusal; /* empty if it was written */
    struct history history;
    struct text file;
    struct text notices;
};

static inline void write_revision(const struct revision *revision, struct saved *saved)
{
    const struct directory_format *const directory = saved->history.format->directory;
    struct buffer file = {0}, notices = {0};
    for (size_t i = 0; i < revision->lines.count; i++)
        collect(&file, revision->lines.items[i].bytes);
    saved->file = kept_buffer(&file);
    saved->history.path = revision->path;
    CLEANUP(pointer_free) char *parent = path_parent(path_of(saved->history));
    assert_true(file_make_directories(parent, 0700) >= 0);
    struct error error = {0};
    assert_int_equal(directory->prepare ? directory->prepare(revision, &error) : 0, 0);
    disk_write(path_of(saved->history), saved->file);
    if (directory->report_revision)
        directory->report_revision(revision, &(struct text_sink){collect, &notices});
    saved->notices = kept_buffer(&notices);
}

static inline struct saved save_as(enum revision_kind kind, struct history history,
                                   struct text entry, int64_t now)
{
    const struct directory_format *const directory = history.format->directory;
    struct revision revision = {.kind = kind,
                                .root = scratch_path(history.root),
                                .type = kind_of(history).type,
                                .now = now,
                                .old_path = history.path,
                                .wanted = summary_of_entry(entry)};
    if (!revision.type)
        revision.type = history.format->types;
    if (kind != REVISION_CREATE)
        revision.old_lines = lines_of(history, disk_read(path_of(history)));
    add_saved_lines(&revision, entry);
    revision.old =
        summary_of(history, kind == REVISION_CREATE ? &revision.lines : &revision.old_lines);
    struct error error = {0};
    struct buffer path = {0};
    int result = directory->place(&revision, &path, &error);
    revision.path = kept_buffer(&path).data;
    if (result == 0)
        result = directory->revise(&revision, &error);
    struct saved saved = {.refusal = text_of(kept_printf("%s", error.message)), .history = history};
    if (result == 0)
        write_revision(&revision, &saved);
    else
        assert_int_equal(result, ERROR_INVALID);
    lines_release(&revision.old_lines);
    lines_release(&revision.lines);
    summary_release(&revision.old);
    summary_release(&revision.wanted);
    return saved;
}

static inline struct saved accepted(struct saved saved)
{
    assert_text(saved.refusal, "");
    return saved;
}

static inline struct saved save(struct history history, struct text entry)
{
    return save_as(REVISION_EDIT, history, entry, NOW);
}

/* Saves the entry with the first `old` in it changed. Both are written with ' for ". */
static inline struct saved save_changed(struct history history, const char *old, const char *new)
{
    return save(history, kept_replace(entry_of(history), quoted(old).data, quoted(new).data));
}

static inline struct saved save_member(struct history history, const char *key, const char *value)
{
    return save(history, with(entry_of(history), key, value));
}

/* Saves the entry without the records that hold `part`. */
static inline struct saved save_without(struct history history, const char *part)
{
    struct buffer entry = buffer_of(entry_of(history));
    CLEANUP(buffer_release) struct buffer records = {0};
    for (struct json_cursor at = json_cursor(json_get(buffer_text(&entry), "records"));
         json_next(&at);)
        if (!text_find(at.value, quoted(part)))
            list_add(&records, at.value);
    list_store(&records, &entry, "records");
    return save(history, kept_buffer(&entry));
}

/* Changes the file itself, as its owner might have. */
static inline void change_file(struct history history, const char *old, const char *new)
{
    disk_write(path_of(history),
               kept_replace(disk_read(path_of(history)), quoted(old).data, quoted(new).data));
}

static inline void append_to(struct history history, const char *line)
{
    disk_write(path_of(history),
               text_of(kept_printf("%s%s\n", disk_read(path_of(history)).data, quoted(line).data)));
}

static inline struct transcript transcript_of(struct history history)
{
    struct transcript transcript = {0};
    assert_int_equal(
        transcript_read(&transcript, kind_of(history).type, entry_of(history), TRANSCRIPT_SHOWN),
        0);
    return transcript;
}

/* A line for each turn, as "user: Hello [tool call]". */
static inline struct text shown(struct history history)
{
    CLEANUP(transcript_release) struct transcript transcript = transcript_of(history);
    struct buffer out = {0};
    for (const struct turn *turn = transcript.turns;
         turn < transcript.turns + transcript.turn_count; turn++) {
        buffer_printf(&out, "%.*s:", (int)turn->role.size, turn->role.data);
        for (const struct part *part = turn->parts; part < turn->parts + turn->part_count; part++)
            if (part->type != PART_TEXT)
                buffer_printf(&out, " [%s]", part_label(part->type));
            else if (part->text.size > 0)
                buffer_printf(&out, " %.*s", (int)part->text.size, part->text.data);
        buffer_add_byte(&out, '\n');
    }
    return kept_buffer(&out);
}

/* Edits the turn with this number, from 1. A text replaces its first part. */
static inline struct saved save_edit(struct history history, enum edit_type type, size_t number,
                                     const char *role, const char *text)
{
    CLEANUP(transcript_release) struct transcript transcript = transcript_of(history);
    assert_in_range(number, 0, transcript.turn_count);
    struct edit edit = {.type = type, .text = text_of(text), .role = text_of(role)};
    edit.turn = number > 0 ? &transcript.turns[number - 1] : NULL;
    edit.part = type == EDIT_TEXT ? edit.turn->parts : NULL;
    struct buffer out = {0};
    struct error error = {0};
    size_t refused;
    const int result = transcript_edit(&transcript, &edit, 1, NOW, &out, &refused, &error);
    const struct text entry = kept_buffer(&out);
    return result < 0 ? (struct saved){.refusal = text_of(kept_printf("%s", error.message))}
                      : save(history, entry);
}

static inline struct text held_by(struct history history)
{
    CLEANUP(lines_release) struct lines lines = lines_of(history, disk_read(path_of(history)));
    CLEANUP(summary_release) struct summary summary = summary_of(history, &lines);
    struct owner_hold hold = {{-1, -1}};
    struct error error = {0};
    const int result = history.format->directory->hold(scratch_path(history.root), history.path,
                                                       &summary, &hold, &error);
    assert_true(result == 0 || result == ERROR_BUSY);
    fd_close(&hold.fds[0]);
    fd_close(&hold.fds[1]);
    return text_of(kept_printf("%s", error.message));
}
