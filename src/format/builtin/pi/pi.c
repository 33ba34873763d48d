/*
 * pi's sessions directory: --PROJECT--/TIME_ID.jsonl. pi has no lock and no index, and deletes
 * nothing.
 */
#include "base/file.h"
#include "format/agent/files.h"
#include "format/agent/process.h"
#include "format/agent/revise.h"
#include "format/builtin/builtin.h"
#include "format/builtin/pi/session.h"
#include "format/common.h"
#include "json/string.h"
#include "json/value.h"

#include <limits.h>

static void validate(struct text entry, const struct reporter *reporter)
{
    faults_warn(entry, pi_find_faults, reporter);
}

static void unsign(struct buffer *document, struct text previous)
{
    faults_unsign(document, previous, pi_find_faults);
}

static const struct entry_type CONVERSATION = {
    .directory = "conversations",
    .fields = CONVERSATION_FIELDS,
    .example = {.text =
                    "{'records':[{'type':'session','version':3,'id':'" EXAMPLE_UUID "',"
                    "'timestamp':'2026-05-01T10:15:00Z','cwd':'/tmp/"
                    "example'},{'type':'message','id':'7c41d0e2',"
                    "'parentId':null,'timestamp':'2026-05-01T10:15:00Z','message':{'role':'user',"
                    "'content':[{'type':'text','text':'When is high water?'}]}}]}",
                .id = EXAMPLE_UUID},
    .validate = validate,
    .unsign = unsign,
    .turns = pi_turns,
    .chat = &PI_CHAT,
};

static struct file_kind classify(const char *path)
{
    return (struct file_kind){path_matches(path, "*/*.jsonl") ? &CONVERSATION : NULL, SYNTAX_LINES};
}

static bool detect(const char *path, struct text record)
{
    (void)path;
    return pi_is_header(record) && json_get(record, "cwd").data;
}

/* As in pi's own list, only messages count as updates. */
static void summary_add(struct summary *summary, struct text record)
{
    struct text type, time;
    const struct pick picks[] = {{TEXT("type"), &type}, {TEXT("timestamp"), &time}};
    record_pick(record, picks, COUNT_OF(picks));
    if (text_equal(type, TEXT("\"message\""))) {
        summary_add_time(summary, time);
        if (summary->title.size == 0 && json_get_is(record, "message.role", "user"))
            summary_set_prompt(summary, content_first_text(json_get(record, "message.content")));
    } else if (text_equal(type, TEXT("\"session_info\""))) {
        summary_set_string(&summary->title, json_get(record, "name"));
    } else if (text_equal(type, TEXT("\"session\"")) && summary->id.size == 0) {
        summary_add_time(summary, time);
        summary_set_string(&summary->id, json_get(record, "id"));
        summary_set_string(&summary->project, json_get(record, "cwd"));
    }
}

static int add_directory(struct buffer *path, struct text project, struct error *error)
{
    if (project.size == 0)
        return revision_lacks_project(error);
    text_take_any(&project, "/\\");
    if (project.size > NAME_MAX - 4)
        return error_set(error, ERROR_INVALID,
                         "pi could not name a directory after so long a path; choose another "
                         "project");
    buffer_add_string(path, "--");
    while (project.size > 0) {
        if (text_take_any(&project, "/\\:")) {
            buffer_add_byte(path, '-');
        } else {
            buffer_add_byte(path, project.data[0]);
            project = text_between(project.data + 1, text_end(project));
        }
    }
    buffer_add_string(path, "--");
    return 0;
}

static int place(const struct revision *revision, struct buffer *path, struct error *error)
{
    const char *const old = revision->old_path;
    const struct text id = revision_id(revision);
    const bool has_path = classify(old).type != NULL;
    int result = revision_check_members(revision, error);
    if (result == 0 && has_path && !revision_changes_project(revision))
        buffer_add(path, text_between(old, strchr(old, '/')));
    else if (result == 0)
        result = add_directory(path, revision_project(revision), error);
    if (result < 0)
        return result;
    if (has_path && !revision_changes_id(revision)) {
        buffer_printf(path, "/%s", path_name(old));
        return 0;
    }
    const int64_t time = revision_created(revision);
    buffer_printf(path, "/%s-%03dZ_%.*s.jsonl", time_format(time, "%Y-%m-%dT%H-%M-%S").string,
                  (int)(time_to_timespec(time).tv_nsec / MILLISECOND), (int)id.size, id.data);
    return id_check_plain(id, error);
}

/* The last record ends the conversation, so a new one must follow it. */
static void append_name(struct revision *revision)
{
    struct text parent = TEXT_NONE;
    for (size_t i = revision->lines.count; !parent.data && i-- > 0;)
        if (!pi_is_header(revision->lines.items[i].record))
            parent = json_get(revision->lines.items[i].record, "id");
    CLEANUP(buffer_release) struct buffer record = {0};
    buffer_printf(&record, "{\"type\":\"session_info\",\"id\":\"%.*s\",\"parentId\":", PI_ID_SIZE,
                  uuid_text_random().string);
    buffer_add(&record, parent.data ? parent : TEXT("null"));
    buffer_printf(&record, ",\"timestamp\":\"%s\",\"name\":", time_rfc3339(revision->now).string);
    json_quote(&record, buffer_text(&revision->wanted.title));
    buffer_add_byte(&record, '}');
    lines_append(&revision->lines, &record);
}

static int revise(struct revision *revision, struct error *error)
{
    static const struct header_rule HEADER = {pi_is_header, "id", "\"session\""};
    size_t header = RECORD_NONE;
    int result = revision_check_members(revision, error);
    if (result == 0)
        result = revision_check_header(revision, &HEADER, &header, error);
    if (result == 0)
        result = faults_check(revision, pi_find_faults, error);
    if (result < 0)
        return result;
    if (header != RECORD_NONE && revision_changes_id(revision))
        lines_set_string(&revision->lines, header, "id", revision_id(revision));
    if (header != RECORD_NONE && revision_changes_project(revision))
        lines_set_string(&revision->lines, header, "cwd", revision_project(revision));
    if (revision_needs_title(revision, summary_add))
        append_name(revision);
    return revision->lines.failed ? error_no_memory(error) : 0;
}

static int hold(const char *root, const char *path, const struct summary *summary,
                struct owner_hold *held, struct error *error)
{
    (void)root;
    (void)path;
    (void)held;
    return process_check_idle("pi", (const char *const[]){"pi", NULL}, summary, error);
}

static const struct directory_format DIRECTORY = {
    .classify = classify,
    .detect = detect,
    .usual_root = "/.pi/agent/sessions",
    .summary_add = summary_add,
    .place = place,
    .revise = revise,
    .hold = hold,
};

const struct format FORMAT_PI = {
    .name = "pi",
    .shapes = SHAPE_DIRECTORY,
    .types = &CONVERSATION,
    .type_count = 1,
    .directory = &DIRECTORY,
};
