#include "format/transcript/edit.h"

#include "format/common.h"
#include "format/transcript/markup.h"
#include "format/transcript/message.h"
#include "format/transcript/tags.h"
#include "format/transcript/tree.h"
#include "format/transcript/verify.h"
#include "json/edit.h"
#include "json/layout.h"

#include <stdlib.h>

/* The decoded strings of the parts that are edited, by their index in the transcript. */
struct rewrites {
    struct rewrite {
        bool is_edited;
        struct buffer stored;
    } * parts;
    size_t count;
};

static void rewrites_release(struct rewrites *rewrites)
{
    for (size_t i = 0; rewrites->parts && i < rewrites->count; i++)
        buffer_release(&rewrites->parts[i].stored);
    free(rewrites->parts);
}

bool transcript_allows(const struct entry_type *type, enum edit_type edit)
{
    const struct chat_type *const chat = type->chat;
    switch (edit) {
    case EDIT_TITLE:
        return type->fields.title != NULL;
    case EDIT_TAGS:
        return type->fields.tags != NULL;
    case EDIT_BODY:
        return type->body != NULL;
    case EDIT_TEXT:
        return true;
    case EDIT_REMOVE:
        return chat && (chat->restructure || chat->nodes[0]);
    case EDIT_INSERT:
        return chat && (chat->restructure || chat->make_node);
    }
    return false;
}

/* Sets a string where there is one, or null, or nothing. */
static int set_string(struct editing *editing, struct text object, const char *path,
                      struct text plain)
{
    CLEANUP(buffer_release) struct buffer value = {0};
    json_quote(&value, plain);
    editing->patch.failed |= value.failed;
    if (!(json_type(json_get(object, path)) & ~(unsigned)(JSON_STRING | JSON_NULL)) &&
        json_patch_set(&editing->patch, object, path, buffer_text(&value)))
        return 0;
    return error_set(editing->error, ERROR_INVALID,
                     "\"%s\" cannot be set to a text here; change the JSON file instead", path);
}

/* The title that is shown, unless it is only borrowed from the body. */
static const char *title_path(const struct entry_type *type, struct text entry)
{
    const struct text shown = entry_type_title(type, entry);
    for (const struct fields *fields = &type->fields; fields && shown.data;
         fields = fields->otherwise)
        if (json_get(entry, fields->title).data == shown.data &&
            json_get(entry, type->body).data != shown.data)
            return fields->title;
    return type->fields.title;
}

static int edit_title(struct editing *editing, const struct edit *edit)
{
    const struct entry_type *const type = editing->transcript->type;
    const struct text entry = editing->transcript->entry;
    const struct text copy = json_get(entry, type->chat ? type->chat->title_copy : NULL);
    if (json_type(copy) == JSON_STRING)
        json_patch_replace_string(&editing->patch, copy, edit->text);
    return set_string(editing, entry, title_path(type, entry), edit->text);
}

static int edit_part(struct editing *editing, struct rewrites *rewrites, const struct turn *turn,
                     const struct part *part, struct text text)
{
    if (!part->stored.data)
        return error_set(editing->error, ERROR_INVALID,
                         "this part is only shown, and cannot be edited; change the JSON file "
                         "instead");
    struct rewrite *const rewrite = &rewrites->parts[part - editing->transcript->parts];
    buffer_release(&rewrite->stored);
    *rewrite = (struct rewrite){.is_edited = !text_equal(text, part->text)};
    CLEANUP(buffer_release) struct buffer scratch = {0};
    if (part->markup)
        markup_store(
            part->markup,
            (struct mark_scan){json_string(part->stored, &scratch), .message = turn->message}, text,
            &rewrite->stored);
    else
        buffer_add(&rewrite->stored, text);
    editing->patch.failed |= scratch.failed || rewrite->stored.failed;
    return 0;
}

/* In the shape that the message's content has: a list of strings or of parts, or a string. */
static int add_text(struct editing *editing, const struct edit *edit)
{
    const struct text message = edit->turn->message, content = json_get(message, "content");
    const struct text strings = json_get(content, "parts");
    if (json_type(content) <= JSON_NULL && message.data)
        return set_string(editing, message, "content", edit->text);
    if (json_type(content) != JSON_ARRAY && json_type(strings) != JSON_ARRAY)
        return error_set(editing->error, ERROR_INVALID,
                         "this turn has no place for a text; put it under a new heading");
    CLEANUP(buffer_release) struct buffer part = {0};
    buffer_add_string(&part, strings.data ? "" : "{\"type\":\"text\",\"text\":");
    json_quote(&part, edit->text);
    buffer_add_string(&part, strings.data ? "" : "}");
    editing->patch.failed |= part.failed;
    json_patch_insert(&editing->patch, strings.data ? strings : content, TEXT_NONE, TEXT_NONE,
                      buffer_text(&part));
    return 0;
}

static int make_edit(struct editing *editing, struct rewrites *rewrites, const struct edit *edit)
{
    static const char *const refusals[] = {
        [EDIT_TITLE] = "has no title; leave it as it was",
        [EDIT_TAGS] = "has no tags; leave them out",
        [EDIT_BODY] = "has no place for this text; put it under a heading, or remove it",
        [EDIT_REMOVE] = "has no turns that can be removed; put the heading back",
        [EDIT_INSERT] = "has no place for another turn; remove the heading",
    };
    const struct transcript *const transcript = editing->transcript;
    const struct entry_type *const type = transcript->type;
    const int done = type->chat && type->chat->intercept ? type->chat->intercept(editing, edit) : 0;
    if (done != 0)
        return done;
    if (edit->type == EDIT_BODY && transcript->body)
        return edit_part(editing, rewrites, transcript->turns, transcript->body, edit->text);
    if (!transcript_allows(type, edit->type))
        return error_set(editing->error, ERROR_INVALID, "this kind of entry %s",
                         refusals[edit->type]);
    switch (edit->type) {
    case EDIT_TITLE:
        return edit_title(editing, edit);
    case EDIT_TAGS:
        return tags_edit(editing, edit);
    case EDIT_BODY:
        return set_string(editing, transcript->entry, type->body, edit->text);
    case EDIT_TEXT:
        return edit->part ? edit_part(editing, rewrites, edit->turn, edit->part, edit->text)
                          : add_text(editing, edit);
    default:
        return 0;
    }
}

/*
 * A copy that joins a turn's texts, perhaps with others between them. The last text is sought at
 * the end first, since reasoning that comes before an answer often holds the answer's words.
 */
static void write_joined_copy(struct editing *editing, const struct turn *turn,
                              const struct rewrite *rewrites, struct text copy)
{
    CLEANUP(buffer_release) struct buffer scratch = {0}, part_scratch = {0}, new = {0};
    struct text rest = json_string(copy, &scratch);
    size_t last = 0;
    for (size_t i = 0; i < turn->part_count; i++)
        last = turn->parts[i].stored.data ? i : last;
    for (size_t i = 0; i <= last && !scratch.failed; i++) {
        const struct text old = json_root(json_string(turn->parts[i].stored, &part_scratch));
        if (!old.data)
            continue;
        const char *const found = i == last && text_ends_with(rest, old) ? text_end(rest) - old.size
                                                                         : text_find(rest, old);
        if (!found)
            break;
        buffer_add(&new, text_between(rest.data, found));
        buffer_add(&new, rewrites[i].is_edited ? json_root(buffer_text(&rewrites[i].stored)) : old);
        rest = text_between(found + old.size, text_end(rest));
    }
    buffer_add(&new, rest);
    editing->patch.failed |= scratch.failed || part_scratch.failed || new.failed;
    json_patch_replace_string(&editing->patch, copy, buffer_text(&new));
}

static void write_copy(struct editing *editing, const struct turn *turn,
                       const struct rewrite *rewrites, struct text copy)
{
    for (size_t i = 0; i < turn->part_count; i++) {
        if (!turn->parts[i].stored.data || !json_string_equal(turn->parts[i].stored, copy))
            continue;
        if (rewrites[i].is_edited)
            json_patch_replace_string(&editing->patch, copy, buffer_text(&rewrites[i].stored));
        return;
    }
    write_joined_copy(editing, turn, rewrites, copy);
}

static void write_texts(struct editing *editing, const struct rewrites *all)
{
    const struct transcript *const transcript = editing->transcript;
    for (size_t index = 0; index < transcript->turn_count; index++) {
        const struct turn *const turn = &transcript->turns[index];
        const struct rewrite *const rewrites = &all->parts[turn->parts - transcript->parts];
        bool is_edited = false;
        for (size_t i = 0; i < turn->part_count; i++) {
            if (rewrites[i].is_edited)
                json_patch_replace_string(&editing->patch, turn->parts[i].stored,
                                          buffer_text(&rewrites[i].stored));
            is_edited |= rewrites[i].is_edited;
        }
        for (size_t i = 0; is_edited && i < turn->copy_count; i++)
            write_copy(editing, turn, rewrites, turn->copies[i]);
    }
}

static int make_edits(struct editing *editing)
{
    const struct transcript *const transcript = editing->transcript;
    CLEANUP(rewrites_release)
    struct rewrites rewrites = {calloc(transcript->part_count + 1, sizeof *rewrites.parts),
                                transcript->part_count};
    if (!rewrites.parts)
        return error_no_memory(editing->error);
    size_t structural = SIZE_MAX;
    for (size_t i = 0; i < editing->count; i++) {
        editing->current = i;
        const int result = make_edit(editing, &rewrites, &editing->edits[i]);
        if (result < 0)
            return result;
        if (result == 0 && editing->edits[i].type >= EDIT_REMOVE && structural == SIZE_MAX)
            structural = i;
    }
    write_texts(editing, &rewrites);
    if (structural == SIZE_MAX)
        return 0;
    const struct chat_type *const chat = transcript->type->chat;
    editing->current = structural;
    return chat->restructure ? chat->restructure(editing) : tree_restructure(editing, chat);
}

int transcript_edit(const struct transcript *transcript, const struct edit *edits, size_t count,
                    int64_t now, struct buffer *out, size_t *refused, struct error *error)
{
    struct editing editing = {transcript, edits, count, now, {.text = transcript->entry}, 0, error};
    CLEANUP(buffer_release) struct buffer edited = {0};
    int result = make_edits(&editing);
    if (result == 0) {
        json_patch_apply(&editing.patch, &edited);
        result =
            edited.failed ? error_no_memory(error) : verify_edits(&editing, buffer_text(&edited));
    }
    json_patch_release(&editing.patch);
    if (result < 0) {
        *refused = editing.current;
        return result;
    }
    buffer_add(out, buffer_text(&edited));
    return out->failed ? error_no_memory(error) : 0;
}

bool transcript_can_create(const struct entry_type *type)
{
    return type->fields.title && (type->body || (type->chat && type->chat->empty_chat));
}

int transcript_create(const struct entry_type *type, struct text title, int64_t now,
                      struct buffer *out, struct error *error)
{
    const struct chat_type *const chat = type->chat;
    if (!transcript_can_create(type))
        return error_set(
            error, ERROR_INVALID,
            "this kind of entry cannot be made from a title; save a JSON file instead");
    CLEANUP(buffer_release) struct buffer entry = {0};
    const struct quoted_uuid id = common_random_uuid();
    message_fill(&entry, chat && chat->empty_chat ? chat->empty_chat : "{}",
                 &(struct new_message){text_of(id.string), .now = now});
    if (!entry.failed)
        json_set_string(&entry, type->fields.title, title);
    if (!entry.failed && chat && chat->title_copy)
        json_set_string(&entry, chat->title_copy, title);
    if (!entry.failed && !chat && !json_get(json_document(&entry), type->body).data)
        json_set_string(&entry, type->body, TEXT(""));
    if (!entry.failed)
        json_render(out, buffer_text(&entry), &JSON_LAYOUT_INDENTED, 0);
    return entry.failed || out->failed ? error_no_memory(error) : 0;
}
