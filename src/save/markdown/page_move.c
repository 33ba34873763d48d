/* Renaming a page, which retitles its entry. */
#include "base/clock.h"
#include "save/draft_state.h"
#include "save/markdown/codec_markdown.h"
#include "save/markdown/saving.h"
#include "json/edit.h"
#include "json/string.h"

static int labels_apply(struct saving *saving)
{
    const struct target *const target = &saving->target;
    const struct patch patch = {target->identity.type, entry_text(target->origin),
                                .labels = target->labels, .now = clock_now()};
    if (!saving->graph)
        return page_patch(&patch, &saving->document, saving->error);
    buffer_add(&saving->document, patch.entry);
    if (target->labels.title.data)
        json_set_string(&saving->document, target->identity.type->fields.id, target->labels.title);
    return saving->document.failed ? error_no_memory(saving->error) : 0;
}

/*
 * The page takes the place of another, whose id and title it gets. But a temporary file that was
 * saved with a title other than its name's brings that title along.
 */
static int page_replace(struct saving *saving, const struct page_move *move,
                        const struct entry *replaced, const struct attributes *attributes)
{
    struct target *const target = &saving->target;
    CLEANUP(buffer_release) struct buffer title = {0}, text = {0};
    target_label_by_name(target, move->from_name);
    const bool has_own_title = target->labels.title.data && !saving->graph;
    target_label_by_name(target, move->to_name);
    json_decode(&title, entry_type_title(target->identity.type, entry_text(replaced)));
    target->labels.title =
        has_own_title || (title.size == 0 && !saving->graph) ? TEXT_NONE : buffer_text(&title);
    if (labels_apply(saving) < 0)
        return saving->error->code;
    view_render(&text, json_document(&saving->document));
    if (title.failed || text.failed)
        return error_no_memory(saving->error);
    const struct submission submission = {.codec = &CODEC_JSON,
                                          .key = move->to,
                                          .text = buffer_text(&text),
                                          .attributes = attributes,
                                          .from = move->from,
                                          .renamed = target->origin,
                                          .origin = &CODEC_MARKDOWN};
    if (save_submit(saving->saves, saving->caller, &submission, saving->error) < 0)
        return page_locate(saving->error, 1);
    drafts_follow(saving->saves, move->from, move->to);
    return 0;
}

static int page_retitle(struct saving *saving, const struct page_move *move,
                        const struct attributes *attributes)
{
    struct target *const target = &saving->target;
    saving->given = name_copy(move->to_name);
    target_label_by_name(target, move->to_name);
    if (labels_apply(saving) < 0 ||
        target_name(target, saving->saves->store, NULL, json_document(&saving->document),
                    saving->error) < 0 ||
        saving_store(saving, name_copy(move->from.name), attributes) < 0)
        return saving->error->code;
    drafts_follow(saving->saves, move->from, target_key(target));
    return 0;
}

int page_move(struct save_manager *saves, struct caller *caller, const struct page_move *move)
{
    struct error error = {0};
    CLEANUP(saving_release) struct saving saving = {saves, caller, .error = &error};
    CLEANUP(file_release) struct file other = {0};
    int result = target_find(&saving.target, saves, caller, move->from, &saving.page, &error);
    if (result == 0)
        result = saving_begin(&saving);
    if (result == 0 && strcmp(move->from.name, move->to.name) != 0 &&
        store_find(saves->store, move->to, &other))
        result = entry_pin(&other.entry, &error);
    struct attributes attributes = saving.target.file.attributes;
    attributes.changed = clock_now();
    if (result == 0)
        result = other.entry ? page_replace(&saving, move, other.entry, &attributes)
                             : page_retitle(&saving, move, &attributes);
    if (result < 0)
        save_reject(saves, &CODEC_MARKDOWN, move->from, TEXT(""), &error);
    return result;
}
