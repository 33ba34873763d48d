/*
 * Gemini CLI's tmp directory.
 *
 *     SLUG/chats/session-TIME-ID8.jsonl    or .json, the older kind
 *     SLUG/chats/PARENT/ID.jsonl           a sub-agent
 *     SLUG/checkpoint-TAG.json             from /chat save; TAG is percent-encoded
 *
 * At its start it deletes each session of the project whose "lastUpdated" is old, whose header is
 * bad, or which has no messages.
 */
#include "base/file.h"
#include "base/sha256.h"
#include "format/agent/files.h"
#include "format/agent/process.h"
#include "format/agent/revise.h"
#include "format/builtin/builtin.h"
#include "format/builtin/gemini_cli/project.h"
#include "format/builtin/gemini_cli/replay.h"
#include "format/builtin/gemini_cli/session.h"
#include "format/common.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#define CHECKPOINT_PREFIX "checkpoint-"
/* A day short of the age at which the owner deletes a session, unless it is told otherwise. */
#define AGE_MAX (29 * DAY)

enum {
    SHORT_ID_SIZE = 8
};

enum {
    TYPE_CONVERSATION,
    TYPE_CHECKPOINT,
};

/* Indexes of a summary's notes. */
enum {
    NOTE_IS_CHECKPOINT
};

static void validate_session(struct text entry, const struct reporter *reporter)
{
    faults_warn(entry, gemini_session_find_faults, reporter);
}

static void unsign_session(struct buffer *document, struct text previous)
{
    faults_unsign(document, previous, gemini_session_find_faults);
}

static void unsign_checkpoint(struct buffer *document, struct text previous)
{
    faults_unsign(document, previous, gemini_checkpoint_find_faults);
}

static const struct entry_type TYPES[] = {
    [TYPE_CONVERSATION] =
        {.directory = "conversations",
         .fields = CONVERSATION_FIELDS,
         .validate = validate_session,
         .example = {.text = "{'project':'/tmp/example','records':[{'sessionId':'" EXAMPLE_UUID "',"
                             "'projectHash':'"
                             "f33aa9244af53b8803b7c0c7ac454809a7703655c68e42db6392c721deef250e',"
                             "'startTime':'2026-05-01T10:15:00Z'},{'id':'m1',"
                             "'timestamp':'2026-05-01T10:15:00Z','type':'user',"
                             "'content':[{'text':'When is high water?'}]}]}",
                     .id = EXAMPLE_UUID},
         .unsign = unsign_session,
         .turns = gemini_session_turns,
         .chat = &GEMINI_SESSION_CHAT},
    [TYPE_CHECKPOINT] =
        {.directory = "checkpoints",
         .fields = CONVERSATION_FIELDS,
         .unsign = unsign_checkpoint,
         .example = {.text = "{'project':'/tmp/example','records':[{'history':["
                             "{'role':'user','parts':[{'text':'When is high water?'}]}]}]}"},
         .turns = gemini_checkpoint_turns,
         .chat = &GEMINI_CHECKPOINT_CHAT},
};

static bool is_sub_agent(const char *path)
{
    return path_matches(path, "*/chats/*/*");
}

static struct file_kind classify(const char *path)
{
    if (path_matches(path, "*/chats/session-*.jsonl") || path_matches(path, "*/chats/*/*.jsonl"))
        return (struct file_kind){&TYPES[TYPE_CONVERSATION], SYNTAX_LINES};
    if (path_matches(path, "*/chats/session-*.json") || path_matches(path, "*/chats/*/*.json"))
        return (struct file_kind){&TYPES[TYPE_CONVERSATION], SYNTAX_DOCUMENT};
    if (path_matches(path, "*/" CHECKPOINT_PREFIX "?*.json"))
        return (struct file_kind){&TYPES[TYPE_CHECKPOINT], SYNTAX_DOCUMENT};
    return (struct file_kind){0};
}

static bool is_checkpoint(const struct entry_type *type)
{
    return type && strcmp(type->directory, TYPES[TYPE_CHECKPOINT].directory) == 0;
}

static bool detect(const char *path, struct text record)
{
    struct json_cursor first = json_cursor(gemini_checkpoint_history(record));
    return is_checkpoint(classify(path).type)
               ? json_next(&first) && json_get(first.value, "parts").data
               : gemini_is_header(record);
}

static void add_tag_decoded(struct buffer *out, const char *path)
{
    const struct text stem = path_stem(path);
    for (const char *at = stem.data + strlen(CHECKPOINT_PREFIX); at < text_end(stem); at++) {
        if (*at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            buffer_add_byte(out, (char)strtol((const char[]){at[1], at[2], 0}, NULL, 16));
            at += 2;
        } else {
            buffer_add_byte(out, *at);
        }
    }
}

/* As encodeURIComponent does. */
static void add_tag_encoded(struct buffer *out, struct text tag)
{
    for (size_t i = 0; i < tag.size; i++) {
        const unsigned char byte = (unsigned char)tag.data[i];
        if (byte < 0x80 && (isalnum(byte) || (byte && strchr("-_.!~*'()", byte))))
            buffer_add_byte(out, (char)byte);
        else
            buffer_printf(out, "%%%02X", byte);
    }
}

static void summary_begin(struct summary *summary, const char *root, const char *path)
{
    gemini_project_read(root, path, &summary->project);
    if (is_checkpoint(classify(path).type)) {
        summary->notes[NOTE_IS_CHECKPOINT] = true;
        add_tag_decoded(&summary->id, path);
        add_tag_decoded(&summary->title, path);
    } else if (is_sub_agent(path)) {
        const char *const chats = strchr(path, '/') + 1;
        summary_set(&summary->parent, text_between(strchr(chats, '/') + 1, path_name(path) - 1));
    }
}

static void offer_prompt(struct summary *summary, struct text message)
{
    if (summary->title.size > 0 || !json_get_is(message, "type", "user"))
        return;
    const struct text prompt = content_first_text(json_get(message, "content"));
    if (gemini_is_prompt(prompt))
        summary_set_prompt(summary, prompt);
}

/* From the header, or from a "$set". */
static void add_settings(struct summary *summary, struct text settings)
{
    struct text id, start, updated, title, messages;
    const struct pick picks[] = {{TEXT("sessionId"), &id},
                                 {TEXT("startTime"), &start},
                                 {TEXT("lastUpdated"), &updated},
                                 {TEXT("summary"), &title},
                                 {TEXT("messages"), &messages}};
    record_pick(settings, picks, COUNT_OF(picks));
    if (summary->id.size == 0)
        summary_set_string(&summary->id, id);
    json_time(start, &summary->created);
    json_time(updated, &summary->updated);
    summary_set_string(&summary->title, title);
    for (struct json_cursor at = json_cursor(messages); summary->title.size == 0 && json_next(&at);)
        offer_prompt(summary, at.value);
}

static void summary_add(struct summary *summary, struct text record)
{
    struct json_cursor first = json_cursor(record);
    if (summary->notes[NOTE_IS_CHECKPOINT] || !first.is_object || !json_next(&first))
        return;
    if (json_string_is(first.key, TEXT("$set")))
        add_settings(summary, first.value);
    else if (json_get(record, "id").data)
        offer_prompt(summary, record);
    else
        add_settings(summary, record);
}

/* What the owner deletes along with a session. */
static void companions(const char *path, const struct summary *summary,
                       const struct text_sink *paths)
{
    static const char *const PLACES[][2] = {
        {"chats/", ""}, {"", ""}, {"tool-outputs/session-", ""}, {"logs/session-", ".jsonl"}};
    const struct text id = buffer_text(&summary->id);
    struct error ignored = {0};
    if (is_checkpoint(classify(path).type) || id_check_uuid(id, "", &ignored) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(PLACES); i++)
        sink_printf(paths, "%.*s/%s%.*s%s", (int)strcspn(path, "/"), path, PLACES[i][0],
                    (int)id.size, id.data, PLACES[i][1]);
}

/* One record with the messages in it can only be the older kind of file. */
static bool is_document(const struct revision *revision)
{
    const struct file_kind old = classify(revision->old_path);
    return old.type ? old.syntax == SYNTAX_DOCUMENT
                    : revision->lines.count == 1 &&
                          json_get(revision->lines.items[0].record, "messages").data;
}

static int add_new_name(const struct revision *revision, struct buffer *path, struct error *error)
{
    const struct text id = revision_id(revision), parent = buffer_text(&revision->wanted.parent);
    if (is_checkpoint(revision->type)) {
        buffer_add_string(path, "/" CHECKPOINT_PREFIX);
        add_tag_encoded(path, id);
        buffer_add_string(path, ".json");
        return strlen(path_name(buffer_string(path))) <= NAME_MAX
                   ? 0
                   : error_set(error, ERROR_INVALID,
                               "this tag is too long for a file's name; choose a shorter one");
    }
    int result = id_check_plain(id, error);
    if (result == 0 && parent.size > 0)
        result = id_check_plain(parent, error);
    if (parent.size > 0)
        buffer_printf(path, "/chats/%.*s/%.*s", (int)parent.size, parent.data, (int)id.size,
                      id.data);
    else
        buffer_printf(path, "/chats/session-%s-%.*s",
                      time_format(revision_created(revision), "%Y-%m-%dT%H-%M").string,
                      id.size < SHORT_ID_SIZE ? (int)id.size : SHORT_ID_SIZE, id.data);
    buffer_add_string(path, is_document(revision) ? ".json" : ".jsonl");
    return result;
}

/* The same slug may stand for another project on another machine, so the project decides. */
static int place(const struct revision *revision, struct buffer *path, struct error *error)
{
    const char *const old = revision->old_path;
    const struct text project = revision_project(revision);
    const struct entry_type *const old_type = classify(old).type;
    const bool has_path = old_type && is_checkpoint(old_type) == is_checkpoint(revision->type);
    int result = revision_check_members(revision, error);
    if (result == 0 && project.size > 0)
        result = gemini_project_slug(revision->root, project, path, error);
    else if (result == 0 && has_path)
        buffer_add(path, text_between(old, strchr(old, '/')));
    else if (result == 0)
        result = revision_lacks_project(error);
    if (result < 0)
        return result;
    if (!has_path || revision_changes_id(revision))
        return add_new_name(revision, path, error);
    buffer_add_string(path, strchr(old, '/'));
    return 0;
}

static void set(struct revision *revision, size_t header, const char *key, struct text plain)
{
    if (is_document(revision)) {
        if (header != RECORD_NONE)
            lines_set_string(&revision->lines, header, key, plain);
        return;
    }
    CLEANUP(buffer_release) struct buffer record = {0};
    buffer_printf(&record, "{\"$set\":{\"%s\":", key);
    json_quote(&record, plain);
    buffer_add_string(&record, "}}");
    lines_append(&revision->lines, &record);
}

/* The header's hash follows the project. Otherwise it must stay. */
static int revise_hash(struct revision *revision, size_t header, struct error *error)
{
    const struct text project = revision_project(revision);
    const struct text hash = json_get(revision->lines.items[header].record, "projectHash");
    const struct sha256_hex digits = sha256_hex(project);
    if (json_string_is(hash, text_of(digits.string)))
        return 0;
    if (project.size > 0 &&
        (revision_changes_project(revision) || revision->kind == REVISION_CREATE)) {
        lines_set_string(&revision->lines, header, "projectHash", text_of(digits.string));
        return 0;
    }
    const struct text old = revision->old_lines.count > 0
                                ? json_get(revision->old_lines.items[0].record, "projectHash")
                                : TEXT_NONE;
    return !old.data || json_equal(old, hash)
               ? 0
               : error_set(error, ERROR_INVALID,
                           "records[%zu] changes \"projectHash\"; leave it as it was, and change "
                           "\"project\" to move the conversation",
                           header);
}

static bool arrives_in_project(const struct revision *revision)
{
    return revision->kind != REVISION_EDIT || revision_changes_project(revision);
}

/*
 * The owner cleans only the project that it runs in, so an old session may have lasted elsewhere.
 */
static bool would_be_deleted(const struct revision *revision)
{
    return revision->kind == REVISION_REVIVE ||
           (arrives_in_project(revision) && revision->old.updated < revision->now - AGE_MAX);
}

static int revise_session(struct revision *revision, struct error *error)
{
    static const struct header_rule HEADER = {gemini_is_header, "sessionId",
                                              "\"sessionId\" and \"projectHash\""};
    size_t header;
    int result = revision_check_header(revision, &HEADER, &header, error);
    if (result == 0)
        result = faults_check(revision, gemini_session_find_faults, error);
    if (result == 0 && header != RECORD_NONE)
        result = revise_hash(revision, header, error);
    if (result < 0)
        return result;
    for (size_t i = 0; revision_changes_id(revision) && i < revision->lines.count; i++)
        lines_replace_strings(&revision->lines, i, buffer_text(&revision->old.id),
                              revision_id(revision));
    if (revision_needs_title(revision, summary_add))
        set(revision, header, "summary", buffer_text(&revision->wanted.title));
    if (would_be_deleted(revision))
        set(revision, header, "lastUpdated", text_of(time_rfc3339(revision->now).string));
    return revision->lines.failed ? error_no_memory(error) : 0;
}

static int revise(struct revision *revision, struct error *error)
{
    const int result = revision_check_members(revision, error);
    if (result < 0)
        return result;
    if (!is_checkpoint(revision->type))
        return revise_session(revision, error);
    if (revision->kind == REVISION_EDIT && revision_changes_title(revision))
        return error_set(error, ERROR_INVALID,
                         "a checkpoint's title is its tag; save a copy under a new \"id\" instead");
    if (revision->kind == REVISION_CREATE &&
        (revision->lines.count != 1 ||
         !gemini_checkpoint_history(revision->lines.items[0].record).data))
        return error_set(error, ERROR_INVALID,
                         "a checkpoint has one record, with a list of messages; put that in its "
                         "\"history\"");
    return faults_check(revision, gemini_checkpoint_find_faults, error);
}

static int hold(const char *root, const char *path, const struct summary *summary,
                struct owner_hold *held, struct error *error)
{
    (void)root;
    (void)path;
    (void)held;
    return process_check_idle("Gemini CLI", (const char *const[]){"gemini", "gemini.js", NULL},
                              summary, error);
}

static int prepare(const struct revision *revision, struct error *error)
{
    const struct text project = revision_project(revision);
    return arrives_in_project(revision) && project.size > 0
               ? gemini_project_mark(revision->root, revision->path, project, error)
               : 0;
}

static int name_path(void *context, const char *path)
{
    sink_printf(context, "%s", path);
    return 0;
}

/* Each project's log repeats the prompts. */
static void other_copies(const char *root, const struct text_sink *paths)
{
    struct text_sink sink = *paths;
    struct error ignored = {0};
    files_below(root, "*/logs.json", name_path, &sink, &ignored);
}

static const struct directory_format DIRECTORY = {
    .classify = classify,
    .detect = detect,
    .usual_root = "/.gemini/tmp",
    .summary_begin = summary_begin,
    .summary_add = summary_add,
    .companions = companions,
    .place = place,
    .revise = revise,
    .hold = hold,
    .prepare = prepare,
    .other_copies = other_copies,
};

const struct format FORMAT_GEMINI_CLI = {
    .name = "gemini-cli",
    .shapes = SHAPE_DIRECTORY,
    .types = TYPES,
    .type_count = COUNT_OF(TYPES),
    .directory = &DIRECTORY,
};
