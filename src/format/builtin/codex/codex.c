/*
 * Codex's sessions directory.
 *
 *     YYYY/MM/DD/rollout-TIME-THREAD.jsonl
 *     ../session_index.jsonl                  the names that the user has given
 *     ../thread-writer-locks/THREAD.lock      flocked while the thread is loaded
 *     ../state_N.sqlite, thread_history_N.sqlite    what Codex lists and shows; never opened here
 */
#include "base/file.h"
#include "base/io.h"
#include "format/agent/files.h"
#include "format/agent/revise.h"
#include "format/builtin/builtin.h"
#include "format/builtin/codex/offsets.h"
#include "format/builtin/codex/rollout.h"
#include "format/common.h"
#include "json/string.h"
#include "json/value.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#define TITLES_FILE "../session_index.jsonl"
#define LOCKS_DIRECTORY "../thread-writer-locks"

static void validate(struct text entry, const struct reporter *reporter)
{
    faults_warn(entry, codex_find_faults, reporter);
}

static void unsign(struct buffer *document, struct text previous)
{
    faults_unsign(document, previous, codex_find_faults);
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = CONVERSATION_FIELDS,
    .example =
        {.text = "{'records':[{'timestamp':'2026-05-01T10:15:00Z','type':'session_meta','payload':{"
                 "'id':'" EXAMPLE_UUID "','timestamp':'2026-05-01T10:15:00Z','cwd':'/tmp/example',"
                 "'originator':'codex_cli_rs','cli_version':'0.177.3'}},"
                 "{'timestamp':'2026-05-01T10:15:00Z','type':'response_item','payload':{'type':'"
                 "message',"
                 "'role':'user','content':[{'type':'input_text','text':'When is high water?'}]}}]}",
         EXAMPLE_UUID},
    .validate = validate,
    .unsign = unsign,
    .turns = codex_turns,
    .chat = &CODEX_CHAT,
};

static struct file_kind classify(const char *path)
{
    const bool is_entry = path_matches(path_name(path), "rollout-*.jsonl");
    return (struct file_kind){is_entry ? &CONVERSATION : NULL, SYNTAX_LINES};
}

static bool detect(const char *path, struct text record)
{
    (void)path;
    return json_get(record, "type").data && json_get(record, "payload").data;
}

/* A sub-agent's "session_id" is its parent's, and an older fork repeats its source's header. */
static void add_header(struct summary *summary, struct text payload)
{
    summary_set_string(&summary->id, json_get(payload, "id"));
    summary_set_string(&summary->project, json_get(payload, "cwd"));
    summary_add_time(summary, json_get(payload, "timestamp"));
    if (!summary_set_string(&summary->parent, json_get(payload, "parent_thread_id")))
        summary_set_string(&summary->parent,
                           json_get(payload, "source.subagent.thread_spawn.parent_thread_id"));
}

static void summary_add(struct summary *summary, struct text record)
{
    struct text type, time;
    const struct pick picks[] = {{TEXT("type"), &type}, {TEXT("timestamp"), &time}};
    record_pick(record, picks, COUNT_OF(picks));
    if (summary->id.size == 0 && text_equal(type, TEXT("\"session_meta\"")))
        add_header(summary, json_get(record, "payload"));
    else if (summary->title.size == 0 && text_equal(type, TEXT("\"event_msg\"")))
        summary_set_prompt(summary, codex_event_prompt(json_get(record, "payload")));
    summary_add_time(summary, time);
}

static void list_titles(struct text file, title_visitor *visit, void *context)
{
    CLEANUP(buffer_release) struct buffer id_scratch = {0}, name_scratch = {0};
    while (file.size > 0) {
        const char *const end = memchr(file.data, '\n', file.size);
        const struct text record = line_parse(end ? text_between(file.data, end) : file);
        const struct text id = json_string(json_get(record, "id"), &id_scratch);
        const struct text name = json_string(json_get(record, "thread_name"), &name_scratch);
        if (id.size > 0 && name.size > 0)
            visit(context, id, name);
        file = end ? text_between(end + 1, text_end(file)) : TEXT_NONE;
    }
}

/* The path does not depend on the project, and Codex's database holds it, so it never changes. */
static int place(const struct revision *revision, struct buffer *path, struct error *error)
{
    const char *const old = revision->old_path;
    const struct text id = revision_id(revision);
    const int result = revision_check_members(revision, error);
    if (result < 0)
        return result;
    if (revision->kind != REVISION_CREATE ||
        (path_matches(old, "[0-9]*/[0-9]*/[0-9]*/rollout-*.jsonl") &&
         text_find(text_of(old), id))) {
        buffer_add_string(path, old);
        return 0;
    }
    const int64_t time = revision_created(revision);
    buffer_printf(path, "%s/rollout-%s-%.*s.jsonl", time_format(time, "%Y/%m/%d").string,
                  time_format(time, "%Y-%m-%dT%H-%M-%S").string, (int)id.size, id.data);
    return id_check_uuid(id, "Codex", error);
}

/* Only the records that say where the thread runs. What was said stays as it was. */
static void move_to_project(struct revision *revision, size_t header)
{
    struct lines *const lines = &revision->lines;
    for (size_t i = 0; i < lines->count; i++) {
        const struct text record = lines->items[i].record;
        if (i == header || json_get_is(record, "type", "turn_context") ||
            json_get_is(record, "payload.type", "thread_settings_applied"))
            lines_replace_strings(lines, i, buffer_text(&revision->old.project),
                                  revision_project(revision));
    }
    lines_set_string(lines, header, "payload.cwd", revision_project(revision));
}

static int revise(struct revision *revision, struct error *error)
{
    static const struct header_rule HEADER = {codex_is_header, "payload.id", "\"session_meta\""};
    size_t header = RECORD_NONE;
    int result = revision_check_members(revision, error);
    if (result == 0)
        result = revision_check_header(revision, &HEADER, &header, error);
    if (result < 0)
        return result;
    for (size_t i = 0; revision_changes_id(revision) && i < revision->lines.count; i++)
        lines_replace_strings(&revision->lines, i, buffer_text(&revision->old.id),
                              revision_id(revision));
    if (header != RECORD_NONE && revision_changes_project(revision))
        move_to_project(revision, header);
    if (header != RECORD_NONE && (result = offsets_fit_copy(revision, header, error)) < 0)
        return result;
    offsets_keep(revision);
    if (revision->lines.failed)
        return error_no_memory(error);
    result = faults_check(revision, codex_find_faults, error);
    return result < 0 ? result : offsets_check_forks(revision, error);
}

/* Yields no descriptor if the file, or with O_CREAT its directory, is missing. */
static int lock(const char *root, const char *name, int flags, int *fd, struct error *error)
{
    CLEANUP(pointer_free) char *path = name ? path_printf("%s/%s", root, name) : NULL;
    if (!path)
        return error_no_memory(error);
    CLEANUP(fd_close) int opened = io_open(path, O_RDWR | flags, 0600);
    if (opened < 0)
        return opened == -ENOENT ? 0 : error_system(error, opened, "open", path);
    if (flock(opened, LOCK_EX | LOCK_NB) < 0) {
        const int code = -errno;
        return code == -EWOULDBLOCK ? error_set(error, ERROR_BUSY,
                                                "Codex has this conversation open; the change is "
                                                "written when it lets go of %s",
                                                path_name(path))
                                    : error_system(error, code, "lock", path);
    }
    *fd = opened;
    opened = -1;
    return 0;
}

/*
 * Codex takes a thread's lock only while it holds the coordination lock. So whoever holds that and
 * finds the thread free can replace its file, and a Codex that starts meanwhile waits.
 */
static int hold(const char *root, const char *path, const struct summary *summary,
                struct owner_hold *held, struct error *error)
{
    (void)path;
    const struct text id = buffer_text(&summary->id);
    struct error ignored = {0};
    const int result =
        lock(root, LOCKS_DIRECTORY "/.coordination.lock", O_CREAT, &held->fds[0], error);
    if (result < 0 || id_check_plain(id, &ignored) < 0)
        return result;
    CLEANUP(pointer_free)
    char *name = path_printf(LOCKS_DIRECTORY "/%.*s.lock", (int)id.size, id.data);
    CLEANUP(fd_close) int probe = -1;
    return lock(root, name, 0, &probe, error);
}

static int append_line(const char *path, struct text line)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDWR | O_APPEND | O_CREAT, 0600);
    struct stat status;
    int result = fd < 0 ? fd : io_fstat(fd, &status);
    char last = '\n';
    if (result >= 0 && status.st_size > 0 && pread(fd, &last, 1, status.st_size - 1) < 0)
        result = -errno;
    if (result >= 0 && last != '\n')
        result = file_write(fd, TEXT("\n"));
    if (result >= 0)
        result = file_write(fd, line);
    if (result >= 0)
        result = io_sync(fd);
    return result < 0 ? result : file_sync_parent(path);
}

static int prepare(const struct revision *revision, struct error *error)
{
    if (!revision_needs_title(revision, summary_add))
        return 0;
    CLEANUP(buffer_release) struct buffer line = buffer_of(TEXT("{\"id\":"));
    json_quote(&line, revision_id(revision));
    buffer_add_string(&line, ",\"thread_name\":");
    json_quote(&line, buffer_text(&revision->wanted.title));
    buffer_printf(&line, ",\"updated_at\":\"%s\"}\n", time_rfc3339(revision->now).string);
    CLEANUP(pointer_free) char *path = path_printf("%s/" TITLES_FILE, revision->root);
    if (line.failed || !path)
        return error_no_memory(error);
    CLEANUP(fd_close) int locked = -1;
    int result = lock(revision->root, TITLES_FILE ".lock", O_CREAT, &locked, error);
    if (result < 0)
        return result;
    result = append_line(path, buffer_text(&line));
    return result < 0 ? error_system(error, result, "write", path) : 0;
}

static void other_copies(const char *root, const struct text_sink *paths)
{
    static const char *const PATTERNS[] = {"*.sqlite", "*.sqlite-wal", "history.jsonl",
                                           "session_index.jsonl", "archived_sessions/*.jsonl"};
    for (size_t i = 0; i < COUNT_OF(PATTERNS); i++)
        files_name_beside(root, PATTERNS[i], paths);
}

static int add_name(void *context, const char *path)
{
    struct buffer *const names = context;
    buffer_printf(names, "%s%s", names->size > 0 ? " and " : "", path);
    return 0;
}

static bool changes_old_records(const struct revision *revision)
{
    const struct lines *const old = &revision->old_lines, *const new = &revision->lines;
    for (size_t i = 0; i < old->count; i++)
        if (i >= new->count || !text_equal(old->items[i].record, new->items[i].record))
            return true;
    return false;
}

static void report_missing_source(const struct revision *revision, const struct text_sink *notices)
{
    const struct text source =
        revision->lines.count > 0
            ? json_get(revision->lines.items[0].record, "payload.history_base.thread_id")
            : TEXT_NONE;
    const struct text id = revision_id(revision);
    CLEANUP(buffer_release) struct buffer path = {0};
    struct error ignored = {0};
    if (json_type(source) == JSON_STRING &&
        codex_find_rollout(revision->root, json_string_inside(source), &path, &ignored) == 0)
        sink_printf(notices,
                    "%.*s is a fork, and Codex cannot resume it without its source %.*s; copy "
                    "that here too",
                    (int)id.size, id.data, (int)source.size, source.data);
}

static void report_revision(const struct revision *revision, const struct text_sink *notices)
{
    if (revision->kind != REVISION_EDIT) {
        report_missing_source(revision, notices);
        return;
    }
    const struct text id = revision_id(revision);
    CLEANUP(buffer_release) struct buffer names = {0};
    struct error ignored = {0};
    files_beside(revision->root, "state_*.sqlite", add_name, &names, &ignored);
    files_beside(revision->root, "thread_history_*.sqlite", add_name, &names, &ignored);
    if (names.size > 0 && (changes_old_records(revision) || revision_changes_title(revision)))
        sink_printf(notices,
                    "Codex may still show the old text of %.*s%s, from %s; entryfs leaves those "
                    "databases alone, and the model is sent the new text",
                    (int)id.size, id.data,
                    offsets_have_moved(revision) ? ", and fork its past turns at the wrong place"
                                                 : "",
                    buffer_string(&names));
}

static const struct directory_format DIRECTORY = {
    .classify = classify,
    .detect = detect,
    .usual_root = "/.codex/sessions",
    .summary_add = summary_add,
    .titles_file = TITLES_FILE,
    .list_titles = list_titles,
    .place = place,
    .revise = revise,
    .hold = hold,
    .prepare = prepare,
    .report_revision = report_revision,
    .report_removal = codex_report_orphans,
    .other_copies = other_copies,
};

const struct format FORMAT_CODEX = {
    .name = "codex",
    .shapes = SHAPE_DIRECTORY,
    .types = &CONVERSATION,
    .type_count = 1,
    .directory = &DIRECTORY,
};
