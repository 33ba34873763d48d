/*
 * Claude Code's projects directory.
 *
 *     SLUG/SESSION.jsonl                            SLUG is made of the project's path
 *     SLUG/SESSION/subagents/.../agent-ID.jsonl     a sub-agent, whose records have SESSION too
 *     ../sessions/PID.json                          which session a running process has open
 *
 * It deletes a session by the file's mtime, so a revived file needs no change.
 */
#include "base/file.h"
#include "base/io.h"
#include "base/utf8.h"
#include "format/agent/files.h"
#include "format/agent/process.h"
#include "format/agent/revise.h"
#include "format/builtin/builtin.h"
#include "format/builtin/claude_code/session.h"
#include "format/common.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <utf8proc.h>

enum {
    SLUG_MAX = 200,       /* a longer one is cut, and gets a hash */
    TAIL_SIZE = 64 << 10, /* how far from its end the owner looks for a file's settings */
    PROCESS_FILE_MAX = 1 << 16,
};

/* Indexes of a summary's notes. */
enum {
    NOTE_TITLE_SOURCE,
    NOTE_IS_SUB_AGENT,
    NOTE_HAS_PARENTS_PROJECT,
};

/* Where a title comes from, the weakest first. */
enum title_source {
    TITLE_NONE,
    TITLE_FIRST_PROMPT,
    TITLE_SUMMARY,
    TITLE_LAST_PROMPT,
    TITLE_GENERATED,
    TITLE_CUSTOM,
};

static void validate(struct text entry, const struct reporter *reporter)
{
    faults_warn(entry, claude_code_find_faults, reporter);
}

static void unsign(struct buffer *document, struct text previous)
{
    faults_unsign(document, previous, claude_code_find_faults);
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = CONVERSATION_FIELDS,
    .example =
        {.text = "{'records':[{'type':'user','uuid':'7c41d0e2-9b35-4a86-8f17-2d6e0a5b3c94',"
                 "'parentUuid':null,'sessionId':'" EXAMPLE_UUID "','cwd':'/tmp/example',"
                 "'timestamp':'2026-05-01T10:15:00Z','message':{'role':'user','content':'When is "
                 "high water?'}}]}",
         .id = EXAMPLE_UUID},
    .validate = validate,
    .unsign = unsign,
    .turns = claude_code_turns,
    .chat = &CLAUDE_CODE_CHAT,
};

static bool is_sub_agent(const char *path)
{
    return text_starts_with(text_of(path_name(path)), TEXT("agent-"));
}

static struct file_kind classify(const char *path)
{
    const bool is_entry =
        path_matches(path, "*/*.jsonl") ||
        (strstr(path, "/subagents/") && path_matches(path_name(path), "agent-*.jsonl"));
    return (struct file_kind){is_entry ? &CONVERSATION : NULL, SYNTAX_LINES};
}

/* Qwen Code has the same links and session ids, but its messages have "parts". */
static bool detect(const char *path, struct text record)
{
    (void)path;
    if (json_get(record, "parentUuid").data)
        return json_get(record, "isSidechain").data && !json_get(record, "message.parts").data;
    return json_get(record, "sessionId").data && json_get(record, "type").data &&
           !json_get(record, "id").data;
}

/* A move leaves a "relocated" record at the end of the parent's file, and none in a sub-agent's. */
static void take_parents_project(struct summary *summary, const char *root, const char *path)
{
    const char *const end = strstr(path, "/subagents/");
    if (!end)
        return;
    CLEANUP(pointer_free)
    char *parent = path_printf("%s/%.*s.jsonl", root, (int)(end - path), path);
    CLEANUP(fd_close) int fd = parent ? io_open(parent, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0) : -1;
    CLEANUP(buffer_release) struct buffer tail = {0};
    if (fd >= 0) {
        (void)lseek(fd, -TAIL_SIZE, SEEK_END); /* fails in a shorter file, which is read whole */
        (void)file_read(fd, 2 * TAIL_SIZE, &tail);
    }
    summary->project.failed |= !parent || tail.failed;
    struct text rest = buffer_text(&tail);
    for (const char *at; (at = text_find(rest, TEXT("{\"type\":\"relocated\"")));) {
        const char *const line_end = memchr(at, '\n', (size_t)(text_end(rest) - at));
        rest = text_between(line_end ? line_end : text_end(rest), text_end(rest));
        const struct text record = line_parse(text_between(at, rest.data));
        if (summary_set_string(&summary->project, json_get(record, "relocatedCwd")))
            summary->notes[NOTE_HAS_PARENTS_PROJECT] = true;
    }
}

static void summary_begin(struct summary *summary, const char *root, const char *path)
{
    summary_set(&summary->id, path_stem(path));
    summary->notes[NOTE_IS_SUB_AGENT] = is_sub_agent(path);
    take_parents_project(summary, root, path);
}

static void offer_title(struct summary *summary, enum title_source source, struct text value)
{
    if (source >= summary->notes[NOTE_TITLE_SOURCE] &&
        (source >= TITLE_GENERATED ? summary_set_string(&summary->title, value)
                                   : summary_set_prompt(summary, value)))
        summary->notes[NOTE_TITLE_SOURCE] = source;
}

/* Commands and injected context begin with a tag. */
static void offer_first_prompt(struct summary *summary, struct text record)
{
    const struct text prompt = content_first_text(json_get(record, "message.content"));
    if (!text_starts_with(prompt, TEXT("\"<")) &&
        !text_equal(json_get(record, "isMeta"), TEXT("true")))
        offer_title(summary, TITLE_FIRST_PROMPT, prompt);
}

static void summary_add(struct summary *summary, struct text record)
{
    struct text type, time;
    const struct pick picks[] = {{TEXT("type"), &type}, {TEXT("timestamp"), &time}};
    record_pick(record, picks, COUNT_OF(picks));
    summary_add_time(summary, time);
    if (summary->project.size == 0)
        summary_set_string(&summary->project, json_get(record, "cwd"));
    if (summary->notes[NOTE_IS_SUB_AGENT] && summary->parent.size == 0)
        summary_set_string(&summary->parent, json_get(record, "sessionId"));

    if (text_equal(type, TEXT("\"user\"")) && summary->notes[NOTE_TITLE_SOURCE] == TITLE_NONE)
        offer_first_prompt(summary, record);
    else if (text_equal(type, TEXT("\"custom-title\"")))
        offer_title(summary, TITLE_CUSTOM, json_get(record, "customTitle"));
    else if (text_equal(type, TEXT("\"ai-title\"")))
        offer_title(summary, TITLE_GENERATED, json_get(record, "aiTitle"));
    else if (text_equal(type, TEXT("\"last-prompt\"")))
        offer_title(summary, TITLE_LAST_PROMPT, json_get(record, "lastPrompt"));
    else if (text_equal(type, TEXT("\"summary\"")))
        offer_title(summary, TITLE_SUMMARY, json_get(record, "summary"));
    else if (text_equal(type, TEXT("\"relocated\"")) && !summary->notes[NOTE_HAS_PARENTS_PROJECT])
        summary_set_string(&summary->project, json_get(record, "relocatedCwd"));
}

static void companions(const char *path, const struct summary *summary,
                       const struct text_sink *paths)
{
    (void)summary;
    const int size = (int)(text_end(path_stem(path)) - path);
    sink_printf(paths, "%.*s%s", size, path, is_sub_agent(path) ? ".meta.json" : "");
}

static void add_base_36(struct buffer *out, uint32_t number)
{
    uint32_t unit = 1;
    while (number / unit >= 36)
        unit *= 36;
    for (; unit > 0; unit /= 36)
        buffer_add_byte(out, "0123456789abcdefghijklmnopqrstuvwxyz"[number / unit % 36]);
}

/* The owner works on UTF-16, and its hash is Java's String.hashCode. */
static void add_slug(struct buffer *out, struct text project)
{
    CLEANUP(pointer_free) utf8proc_uint8_t *composed = NULL;
    const utf8proc_ssize_t size =
        utf8proc_map((const utf8proc_uint8_t *)project.data, (utf8proc_ssize_t)project.size,
                     &composed, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    out->failed |= size == UTF8PROC_ERROR_NOMEM;
    uint32_t hash = 0;
    size_t length = 0;
    for (struct text rest = size < 0 ? project : (struct text){(char *)composed, (size_t)size};
         rest.size > 0;) {
        const uint32_t point = (uint32_t)utf8_next(&rest);
        const bool is_pair = point > 0xffff;
        const uint32_t units[] = {is_pair ? 0xd7c0 + (point >> 10) : point,
                                  0xdc00 + (point & 0x3ff)};
        for (size_t i = 0; i <= (size_t)is_pair; i++) {
            hash = hash * 31 + units[i];
            if (length++ < SLUG_MAX)
                buffer_add_byte(out, point < 0x80 && isalnum((int)point) ? (char)point : '-');
        }
    }
    if (length > SLUG_MAX) {
        buffer_add_byte(out, '-');
        add_base_36(out, hash >> 31 ? -hash : hash);
    }
}

static int place(const struct revision *revision, struct buffer *path, struct error *error)
{
    const char *const old = revision->old_path;
    const struct text id = revision_id(revision), project = revision_project(revision);
    const struct text parent = buffer_text(&revision->wanted.parent);
    const bool keeps_name = classify(old).type && text_equal(path_stem(old), id);
    int result = revision_check_members(revision, error);
    if (result == 0 && !keeps_name)
        result = parent.size > 0 && text_starts_with(id, TEXT("agent-"))
                     ? id_check_plain(id, error)
                     : id_check_uuid(id, "Claude Code", error);
    if (result == 0 && !keeps_name && parent.size > 0)
        result = id_check_plain(parent, error);
    if (result < 0)
        return result;

    if (classify(old).type && !revision_changes_project(revision))
        buffer_add(path, text_between(old, strchr(old, '/')));
    else if (project.size > 0)
        add_slug(path, project);
    else
        return revision_lacks_project(error);
    if (keeps_name)
        buffer_add_string(path, strchr(old, '/'));
    else if (parent.size > 0 && text_starts_with(id, TEXT("agent-")))
        buffer_printf(path, "/%.*s/subagents/%.*s.jsonl", (int)parent.size, parent.data,
                      (int)id.size, id.data);
    else
        buffer_printf(path, "/%.*s.jsonl", (int)id.size, id.data);
    return 0;
}

static void append_setting(struct revision *revision, const char *type, const char *key,
                           struct text value)
{
    CLEANUP(buffer_release) struct buffer record = {0};
    buffer_printf(&record, "{\"type\":\"%s\",\"%s\":", type, key);
    json_quote(&record, value);
    buffer_add_string(&record, ",\"sessionId\":");
    json_quote(&record, revision->wanted.parent.size > 0 ? buffer_text(&revision->wanted.parent)
                                                         : revision_id(revision));
    buffer_add_byte(&record, '}');
    lines_append(&revision->lines, &record);
}

/* A copy under another id is a fork, whose records name their new session. */
static void rename_session(struct revision *revision)
{
    struct lines *const lines = &revision->lines;
    const struct text id = revision_id(revision);
    for (size_t i = 0; i < lines->count; i++) {
        const struct text session = json_get(lines->items[i].record, "sessionId");
        if (session.data && !json_string_is(session, id))
            lines_set_string(lines, i, "sessionId", id);
    }
}

static int revise(struct revision *revision, struct error *error)
{
    int result = revision_check_members(revision, error);
    if (result == 0)
        result = faults_check(revision, claude_code_find_faults, error);
    if (result < 0)
        return result;
    if (revision_changes_id(revision) && revision->wanted.parent.size == 0)
        rename_session(revision);
    if (revision_changes_project(revision))
        append_setting(revision, "relocated", "relocatedCwd", revision_project(revision));
    if (revision_needs_title(revision, summary_add))
        append_setting(revision, "custom-title", "customTitle",
                       buffer_text(&revision->wanted.title));
    return revision->lines.failed ? error_no_memory(error) : 0;
}

struct search {
    const struct summary *summary;
    struct error *error;
};

/* A process that crashed leaves its file behind, and its pid may have been given to another. */
static int check_process(void *context, const char *path)
{
    const struct search *const search = context;
    CLEANUP(buffer_release) struct buffer file = {0};
    if (file_read_path(path, PROCESS_FILE_MAX, &file) == -ENOMEM)
        return error_no_memory(search->error);
    const struct text process = line_parse(buffer_text(&file));
    const struct text session = json_get(process, "sessionId");
    const struct text start = json_get(process, "procStart");
    uint64_t pid, ticks, recorded;
    if (!(json_string_is(session, buffer_text(&search->summary->id)) ||
          (search->summary->parent.size > 0 &&
           json_string_is(session, buffer_text(&search->summary->parent)))) ||
        !json_unsigned(json_get(process, "pid"), &pid) || !process_start_ticks(pid, &ticks) ||
        (json_unsigned(json_type(start) == JSON_STRING ? json_string_inside(start) : start,
                       &recorded) &&
         recorded != ticks))
        return 0;
    return error_set(search->error, ERROR_BUSY,
                     "Claude Code (process %" PRIu64 ") has this conversation open; the change is "
                     "written when it exits",
                     pid);
}

static int hold(const char *root, const char *path, const struct summary *summary,
                struct owner_hold *held, struct error *error)
{
    (void)path;
    (void)held;
    struct search search = {summary, error};
    return files_beside(root, "sessions/*.json", check_process, &search, error);
}

static void other_copies(const char *root, const struct text_sink *paths)
{
    files_name_beside(root, "history.jsonl", paths);
    files_name_beside(root, "paste-cache/*", paths);
}

static const struct directory_format DIRECTORY = {
    .classify = classify,
    .detect = detect,
    .usual_root = "/.claude/projects",
    .summary_begin = summary_begin,
    .summary_add = summary_add,
    .companions = companions,
    .place = place,
    .revise = revise,
    .hold = hold,
    .other_copies = other_copies,
};

const struct format FORMAT_CLAUDE_CODE = {
    .name = "claude-code",
    .shapes = SHAPE_DIRECTORY,
    .types = &CONVERSATION,
    .type_count = 1,
    .directory = &DIRECTORY,
};
