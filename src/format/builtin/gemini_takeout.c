/*
 * The MyActivity.json that Google Takeout makes of Gemini Apps. An entry is one prompt and its
 * answer: the export says nothing of conversations, and has no ids.
 */
#include "base/time.h"
#include "format/builtin/builtin.h"
#include "format/rule.h"
#include "format/transcript/html.h"
#include "format/transcript/message.h"
#include "json/string.h"

#include <inttypes.h>

/* With `label`, these tell one entry from another in a later export. */
static const struct rule RULES[] = {
    {"time", .types = JSON_STRING},
    {0},
};

static void label(struct text entry, struct buffer *out)
{
    int64_t time = 0;
    if (json_time(json_get(entry, "time"), &time))
        buffer_printf(out, "%s-%04" PRIx16, time_stamp(time, 1).string,
                      (uint16_t)json_digest(json_get(entry, "title")));
}

/* In other languages the word differs, and stays. */
static struct text find_verb(struct mark_scan *scan)
{
    const struct text verb = TEXT("Prompted ");
    return scan->count == 0 && text_starts_with(scan->rest, verb)
               ? (struct text){scan->rest.data, verb.size}
               : TEXT_NONE;
}

static void show_nothing(struct mark_scan *scan, struct text mark, struct buffer *out)
{
    (void)scan;
    (void)mark;
    (void)out;
}

static const struct markup PROMPT_MARKUP = {find_verb, show_nothing, NULL};

static void add_prompt(struct turns *turns, struct text entry)
{
    turns->id = TEXT("\"ask\"");
    turns->markup = &PROMPT_MARKUP;
    turns_begin(turns, TEXT("\"user\""));
    turns_add(turns, PART_TEXT, json_get(entry, "title"));
    /* These hold a canvas, or say which files were attached. */
    for (struct json_cursor at = json_cursor(json_get(entry, "subtitles")); json_next(&at);)
        turns_add(turns, PART_ITEM, json_get(at.value, "name"));
    const struct text image = json_get(entry, "imageFile");
    bool is_image_listed = json_type(image) != JSON_STRING;
    for (struct json_cursor at = json_cursor(json_get(entry, "attachedFiles")); json_next(&at);) {
        turns_add_file(turns, at.value, at.value);
        is_image_listed |= json_equal(at.value, image);
    }
    if (!is_image_listed)
        turns_add_file(turns, image, image);
    for (struct json_cursor at = json_cursor(json_get(entry, "audioFiles")); json_next(&at);)
        turns_add_file(turns, at.value, at.value);
}

static bool activity_turns(struct text entry, struct turns *turns)
{
    if (json_type(json_get(entry, "title")) != JSON_STRING)
        return false;
    add_prompt(turns, entry);
    turns->id = TEXT("\"ans\"");
    turns->markup = &HTML_MARKUP;
    turns_begin(turns, TEXT("\"assistant\""));
    for (struct json_cursor at = json_cursor(json_get(entry, "safeHtmlItem")); json_next(&at);)
        turns_add(turns, PART_TEXT, json_get(at.value, "html"));
    /* Some exports have the exchange in one of these instead. */
    static const char *const others[] = {"details", "userInteractions", "description"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        const struct text other = json_get(entry, others[i]);
        if (other.size > 2 && json_type(other) > JSON_NUMBER)
            turns_add_plain(turns, PART_OTHER, text_of(others[i]), TEXT_NONE);
    }
    return true;
}

/* A new name for a page must not replace what the user asked. */
static int keep_prompt(struct editing *editing, const struct edit *edit)
{
    if (edit->type != EDIT_TITLE)
        return 0;
    for (size_t i = 0; i < editing->count; i++)
        if (editing->edits[i].type == EDIT_TEXT &&
            editing->edits[i].turn == editing->transcript->turns)
            return 1;
    return error_set(editing->error, ERROR_INVALID,
                     "in this export the title is the prompt itself; edit the user's text instead");
}

static const struct entry_type ACTIVITY = {
    .directory = "conversations",
    .fields = {.title = "title", .time = "time", .tags = "tags"},
    .rules = RULES,
    .example = {.text = "{'header':'Gemini Apps','title':'Prompted When is high water?',"
                        "'time':'2026-05-01T10:15:00Z','products':['Gemini Apps'],"
                        "'safeHtmlItem':[{'html':'<p>At ten past six.</p>'}]}"},
    .chat = &(const struct chat_type){.intercept = keep_prompt},
    .label = label,
    .turns = activity_turns,
};

/* The product's name is translated, but keeps the word Gemini. It was Bard before. */
static bool detect(const struct sample *sample)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text header = json_string(json_get(sample->value, "header"), &scratch);
    return (text_find(header, TEXT("Gemini")) || text_equal(header, TEXT("Bard"))) &&
           json_get(sample->value, "title").data && json_get(sample->value, "time").data;
}

const struct format FORMAT_GEMINI_TAKEOUT = {
    .name = "gemini-takeout",
    .shapes = SHAPE_ARRAY,
    .types = &ACTIVITY,
    .type_count = 1,
    .was_generic = true,
    .detect = detect,
    .empty_store = "[]\n",
};
