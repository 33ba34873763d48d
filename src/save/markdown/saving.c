#include "save/markdown/saving.h"

#include "model/resolve.h"
#include "save/draft_state.h"
#include "save/markdown/codec_markdown.h"
#include "save/markdown/node_page.h"
#include "save/validate.h"
#include "store/versions.h"
#include "json/edit.h"
#include "json/value.h"

void saving_release(struct saving *saving)
{
    page_release(&saving->page);
    target_release(&saving->target);
    entry_drop(&saving->present);
    save_base_release(&saving->base);
    buffer_release(&saving->document);
    edge_counts_release(&saving->counts);
    buffer_release(&saving->completed);
}

struct text saving_entry_in(const struct saving *saving, const struct entry *version)
{
    return saving->graph ? neighbourhood_node(entry_text(version)) : entry_text(version);
}

const struct entry *saving_start(const struct saving *saving)
{
    return saving->base.entry ? saving->base.entry : saving->present;
}

int saving_begin(struct saving *saving)
{
    const struct target *const target = &saving->target;
    saving->graph = graph_of_nodes(target->identity.type);
    CLEANUP(file_release) struct file file = {.entry = entry_ref(target->origin)};
    CLEANUP(buffer_release) struct buffer alone = {0};
    if (saving->graph && target->type == TARGET_NEW) {
        neighbourhood_add(&alone, entry_text(target->origin), TEXT("[]"));
        saving->present = alone.failed ? NULL : entry_new(buffer_text(&alone));
    } else if (CODEC_MARKDOWN.gather(saving->saves, target_key(target), &file)) {
        saving->present = entry_ref(file.entry);
    }
    return saving->present ? 0 : error_no_memory(saving->error);
}

/* Sets the value of the save. One that changes nothing leaves the JSON file's text as it is. */
static int value_prepare(struct saving *saving, struct entry *renamed, struct save *save)
{
    const struct target *const target = &saving->target;
    const struct file *const file = &target->file;
    const struct text document = json_document(&saving->document);
    const bool is_in_place = target->type == TARGET_PRESENT && !renamed;
    const struct text start = saving_entry_in(saving, saving_start(saving));
    if (is_in_place && json_equal(document, start)) {
        buffer_add(&saving->completed, start);
        save->value = save->base = entry_text(target->origin);
        save->verbatim = blob_text(file->verbatim);
        save->is_unmerged = file->is_unmerged;
        return saving->completed.failed ? error_no_memory(saving->error) : 0;
    }
    if (file->is_unmerged)
        return page_refuse(saving->error, 1,
                           "the entry's JSON file has conflict markers; resolve those first");
    /* Completion goes by what the writer changed, not by what others did meanwhile. */
    CLEANUP(entry_drop) struct entry *previous = is_in_place ? entry_new(start) : NULL;
    if (is_in_place && !previous)
        return error_no_memory(saving->error);
    const struct candidate candidate = {save->key, document, previous, renamed,
                                        .sessions = &saving->saves->sessions};
    if (candidate_validate(saving->saves->store, &candidate, &saving->completed, saving->error) < 0)
        return page_locate(saving->error, 1);
    save->value = json_document(&saving->completed);
    if (is_in_place && saving->has_base)
        save->base = start;
    save->is_base_secret = save->base.data && saving->base.entry &&
                           store_may_have_purged(saving->saves->store, save->key, previous);
    return 0;
}

/* The store merges only under one name, so a node that is renamed is merged here. */
static void rename_merge(const struct saving *saving, struct buffer *merged, struct save *save)
{
    const struct text start = saving_entry_in(saving, saving->base.entry);
    if (!start.data)
        return;
    const struct side base = {json_digest(start), start, AUTHOR_USER};
    const struct side ours = {json_digest(save->value), save->value, AUTHOR_SAVING};
    const struct side theirs = side_of(saving->target.origin, AUTHOR_OWNER);
    const enum resolution resolution = resolve(&base, &ours, &theirs, saving->graph->nodes, merged);
    if (resolution == RESOLVED_MERGED || resolution == CONFLICT_MERGED)
        save->value = json_document(merged);
    /* No file has this serial, so the store keeps the other version as a conflict. */
    if (resolution == CONFLICT_MERGED || resolution == CONFLICT_OURS_WINS)
        save->from_serial = SERIAL_UNSAVED;
}

int saving_store(struct saving *saving, struct name from, const struct attributes *attributes)
{
    struct save_manager *const saves = saving->saves;
    const struct target *const target = &saving->target;
    const struct entry_key old = {target->directory.string, from.string};
    const bool is_rename =
        target->type == TARGET_PRESENT && strcmp(from.string, target->name.string) != 0;
    CLEANUP(buffer_release) struct buffer merged = {0};
    CLEANUP(edge_saves_release) struct edge_saves edges = {0};
    struct save save = {.key = target_key(target), .attributes = *attributes};
    const bool has_old_id = is_rename || target->type == TARGET_COPY;
    if (value_prepare(saving, has_old_id ? target->origin : NULL, &save) < 0)
        return saving->error->code;
    if (is_rename) {
        /* An editor may have moved the page aside, and only what is there can be renamed. */
        save_restore_unlinked(saves, saving->caller, old);
        save.from = old;
        rename_merge(saving, &merged, &save);
    }
    if (merged.failed)
        return error_no_memory(saving->error);
    if (saving->graph &&
        save_plan_edges(saves, &save, target->origin, &saving->counts, &edges, saving->error) < 0)
        return page_locate(saving->error, 1);
    if (save_journal(saves, saving->caller, &CODEC_MARKDOWN, &save, &edges, saving->error) < 0)
        return saving->error->code;
    const struct entry_key given = {target->directory.string, saving->given.string};
    if (page_key_is_new(given))
        save_announce(saves, saving->caller, &CODEC_MARKDOWN,
                      &(struct save){.key = save.key, .from = given});
    drafts_follow(saves, given, save.key);
    return 0;
}
