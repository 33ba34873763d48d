/*
 * directory: any directory of JSON or JSON Lines files. A file's id is its path without the suffix.
 */
#include "format/directory/directory.h"
#include "format/builtin/builtin.h"
#include "format/transcript/message.h"

#include "base/file.h"
#include "json/string.h"
#include "json/value.h"

static bool records_turns(struct text entry, struct turns *turns)
{
    const struct text records = json_get(entry, "records");
    for (struct json_cursor at = json_cursor(records); !at.is_object && json_next(&at);)
        if (message_is_one(at.value))
            return message_add_all(turns, records);
    return false;
}

static const struct entry_type FILE_ENTRY = {
    .directory = "conversations",
    .fields = CONVERSATION_FIELDS,
    .example = {.text = "{'records':[{'role':'user','content':'When is high water?'}]}"},
    .turns = records_turns,
};

static struct file_kind classify(const char *path)
{
    const enum store_suffix suffix = store_suffix_of(path_name(path));
    if (suffix == SUFFIX_UNKNOWN || path_name(path)[0] == '.')
        return (struct file_kind){0};
    return (struct file_kind){&FILE_ENTRY, suffix == SUFFIX_LINES ? SYNTAX_LINES : SYNTAX_DOCUMENT};
}

static bool key_is_any(struct text key, const char *const *keys)
{
    while (*keys && !json_string_is(key, text_of(*keys)))
        keys++;
    return *keys != NULL;
}

static void summary_add(struct summary *summary, struct text record)
{
    static const char *const titles[] = {"title", "subject", NULL};
    static const char *const times[] = {"timestamp", "created",    "created_at", "createdAt",
                                        "updated",   "updated_at", "updatedAt",  NULL};
    for (struct json_cursor at = json_cursor(record); at.is_object && json_next(&at);) {
        if (summary->title.size == 0 && key_is_any(at.key, titles))
            summary_set_string(&summary->title, at.value);
        else if (key_is_any(at.key, times))
            summary_add_time(summary, at.value);
    }
}

static int place(const struct revision *revision, struct buffer *path, struct error *error)
{
    if (revision->wanted.project.size > 0)
        return error_set(error, ERROR_INVALID,
                         "the files of this directory have no project; leave \"project\" null");
    buffer_add(path, buffer_text(&revision->wanted.id));
    buffer_add_string(path, classify(revision->old_path).type ? strrchr(revision->old_path, '.')
                                                              : ".jsonl");
    return 0;
}

static const struct directory_format DIRECTORY = {
    .classify = classify,
    .summary_add = summary_add,
    .place = place,
};

const struct format FORMAT_DIRECTORY = {
    .name = "directory",
    .shapes = SHAPE_DIRECTORY,
    .types = &FILE_ENTRY,
    .type_count = 1,
    .is_generic = true,
    .directory = &DIRECTORY,
};
