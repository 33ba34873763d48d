/* Saving a page: finding the version that its text came from, and patching that. */
#include "base/clock.h"
#include "save/markdown/codec_markdown.h"
#include "save/markdown/node_page.h"
#include "save/markdown/page_name.h"
#include "save/markdown/past.h"
#include "save/markdown/render.h"
#include "save/markdown/saving.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <strings.h>

/* ---- Patching ---- */

struct link_search {
    struct text target;
    bool ignores_case;
    const struct identity *identity;
    struct buffer *id;
};

static void link_match(void *context, struct entry_key key, const struct file *file)
{
    const struct link_search *const search = context;
    CLEANUP(buffer_release) struct buffer scratch = {0};
    (void)key;
    const struct text id =
        json_string(identity_id(search->identity, entry_text(file->entry), NULL), &scratch);
    if (search->id->size > 0 || !id.data)
        return;
    const struct name stem = page_stem(id);
    const struct text target = search->target;
    if (strlen(stem.string) == target.size &&
        (search->ignores_case ? strncasecmp : strncmp)(stem.string, target.data, target.size) == 0)
        buffer_add(search->id, id);
}

/* Adds the id of the node that has this id or this page name. False if there is none. */
static bool node_find(const struct saving *saving, struct text target, bool ignores_case,
                      struct buffer *id)
{
    struct store *const store = saving->saves->store;
    const char *const directory = saving->target.directory.string;
    CLEANUP(file_release) struct file file = {0};
    if (store_find(store, (struct entry_key){directory, name_encode(target, ".json").string},
                   &file))
        buffer_add(id, target);
    /* The last save renamed the node, and the text still links to itself by the old name. */
    else if (text_equal(target, front_matter_get(&saving->page.front, FIELD_ID)))
        json_decode(id, identity_id(&saving->target.identity,
                                    saving_entry_in(saving, saving->present), NULL));
    else
        store_visit(store, directory, link_match,
                    &(struct link_search){target, ignores_case, &saving->target.identity, id});
    return id->size > 0;
}

/* "Bob", for "../entities/Bob.md". */
static struct text link_page_name(const struct saving *saving, struct text target)
{
    const struct text directory = text_of(saving->target.directory.string);
    const char *const slash = memrchr(target.data, '/', target.size);
    const struct text folder = text_between(target.data, slash ? slash : target.data);
    if (text_ends_with(folder, directory) || text_equal(folder, TEXT(".")))
        target = text_between(slash + 1, text_end(target));
    target.size -= text_ends_with(target, TEXT(PAGE_SUFFIX)) ? strlen(PAGE_SUFFIX) : 0;
    return target;
}

/*
 * Editors complete a link with a page's name, perhaps with its folder and one of its headings, and
 * follow it in any case. A link that leads to no node is taken as written.
 */
static void link_resolve(void *context, struct text target, struct buffer *id)
{
    const struct saving *const saving = context;
    if (target.size == 0)
        return;
    const char *const hash = memrchr(target.data, '#', target.size);
    const struct text page = text_between(target.data, hash ? hash : text_end(target));
    /* In "C#", the # starts no heading. */
    const bool has_heading = page.size > 0 && page.size + 1 < target.size;
    if (!node_find(saving, target, false, id) &&
        !node_find(saving, link_page_name(saving, target), true, id) &&
        !(has_heading && node_find(saving, link_page_name(saving, page), true, id)))
        buffer_add(id, target);
}

static int node_patch(struct saving *saving, struct text neighbourhood)
{
    const struct node_patch patch = {saving->graph, neighbourhood, &saving->page, link_resolve,
                                     saving};
    const struct text title = saving->target.labels.title;
    const char *const path = saving->graph->nodes->fields.id;
    if (node_page_patch(&patch, &saving->document, &saving->counts, saving->error) < 0)
        return saving->error->code;
    if (title.data && !json_string_is(json_get(json_document(&saving->document), path), title))
        json_set_string(&saving->document, path, title);
    return saving->document.failed ? error_no_memory(saving->error) : 0;
}

/*
 * A save can give the entry another id, title or tags than the saved text has: it renames a node,
 * makes a copy, or edits a body from which the title is taken. The editor's buffer still has the
 * old ones, and its next save must not bring those back. So each save notes what the text had.
 */
static const enum field NOTED_FIELDS[] = {FIELD_ID, FIELD_TITLE, FIELD_CREATED, FIELD_TAGS};

static struct save_memo memo_of(const struct front_matter *front)
{
    struct save_memo memo = {0};
    for (size_t i = 0; i < COUNT_OF(NOTED_FIELDS); i++) {
        const enum field field = NOTED_FIELDS[i];
        memo.values[i] = text_hash(buffer_text(&front->values[field])) | 1;
        for (size_t k = 0; field == FIELD_TAGS && k < front->tag_count; k++)
            memo.values[i] = memo.values[i] * 31 + 2 * front->tags[k].size;
    }
    return memo;
}

/* Whether the field is as it was in the text that this writer saved last. */
static bool field_is_left_over(const struct saving *saving, enum field field)
{
    size_t i = 0;
    while (NOTED_FIELDS[i] != field)
        i++;
    return memo_of(&saving->page.front).values[i] == saving->base.memo.values[i];
}

/* The same as a guess, for a text that is saved again by another process. */
static bool title_is_old_body(const struct saving *saving, struct text entry)
{
    const struct entry_type *const type = saving->target.identity.type;
    const struct text title = saving->target.labels.title, own = entry_type_title(type, entry);
    CLEANUP(transcript_release) struct transcript transcript = {0};
    return title.data && own.data && !json_string_is(own, title) &&
           transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN) == 0 && transcript.body &&
           transcript.body->stored.data == own.data &&
           past_has_title(saving->saves->store, target_key(&saving->target), type, title);
}

static bool was_shown(void *context, struct text text)
{
    const struct saving *const saving = context;
    return past_has_shown(saving->saves->store, target_key(&saving->target),
                          saving->target.identity.type, text);
}

static int version_patch(struct saving *saving, struct text version)
{
    buffer_release(&saving->document);
    edge_counts_release(&saving->counts);
    if (saving->graph)
        return node_patch(saving, version);
    const struct target *const target = &saving->target;
    const bool is_present = target->type == TARGET_PRESENT, is_new = target->type == TARGET_NEW;
    const bool has_own_base = saving->has_base && saving->base.reader == 0;
    struct patch patch = {.type = target->identity.type,
                          .entry = version,
                          .page = &saving->page,
                          .labels = target->labels,
                          .follows_save = saving->base.follows_save || is_new,
                          .keeps_tags = has_own_base && field_is_left_over(saving, FIELD_TAGS),
                          .is_new = is_new,
                          .now = clock_now(),
                          .was_shown = is_present ? was_shown : NULL,
                          .context = saving};
    if (has_own_base && field_is_left_over(saving, FIELD_CREATED))
        patch.labels.has_time = false;
    if (has_own_base && saving->base.follows_save
            ? field_is_left_over(saving, FIELD_TITLE)
            : is_present && title_is_old_body(saving, version))
        patch.labels.title = TEXT_NONE;
    return page_patch(&patch, &saving->document, saving->error);
}

/* Adds the version of the page that the patch has made, with `entry` as its entry. */
static void version_add(const struct saving *saving, struct text entry, struct buffer *out)
{
    if (!saving->graph) {
        buffer_add(out, entry);
        return;
    }
    const struct identity *const identity = &saving->target.identity;
    CLEANUP(buffer_release) struct buffer triples = {0};
    edge_counts_list(&saving->counts,
                     identity_id(identity, saving_entry_in(saving, saving_start(saving)), NULL),
                     identity_id(identity, entry, NULL), &triples);
    neighbourhood_add(out, entry, buffer_text(&triples));
    out->failed |= triples.failed;
}

static bool base_is_refuted(const struct saving *saving)
{
    CLEANUP(buffer_release) struct buffer version = {0};
    if (!saving->base.entry)
        return false;
    version_add(saving, json_document(&saving->document), &version);
    return !version.failed &&
           save_base_is_refuted(saving->saves->store, target_key(&saving->target), &saving->base,
                                buffer_text(&version), saving->present);
}

/* Patches the base, or else the present version. The anchors show which the text came from. */
static int entry_patch(struct saving *saving)
{
    struct store *const store = saving->saves->store;
    const struct entry_key key = target_key(&saving->target);
    int result = version_patch(saving, entry_text(saving_start(saving)));
    const struct error first = *saving->error;
    const bool is_refuted = result == 0 && base_is_refuted(saving);
    if (is_refuted || (result == PATCH_UNKNOWN_ANCHOR && saving->base.entry)) {
        saving->has_base = !is_refuted;
        result = version_patch(saving, entry_text(saving->present));
        if (is_refuted || result != PATCH_UNKNOWN_ANCHOR)
            entry_drop(&saving->base.entry);
    }
    CLEANUP(buffer_release) struct buffer revived = {0};
    if (result == PATCH_UNKNOWN_ANCHOR && saving->target.type == TARGET_PRESENT &&
        past_revive(store, key, saving->target.identity.type, entry_text(saving_start(saving)),
                    &saving->page, &revived))
        result = version_patch(saving, buffer_text(&revived));
    if (result == PATCH_UNKNOWN_ANCHOR && !is_refuted)
        *saving->error = first;
    if (result == 0)
        *saving->error = (struct error){0};
    return result < 0 ? saving->error->code : 0;
}

/* ---- A save ---- */

/* What the writer has seen of the entry, now that it has saved. */
static void base_note(struct saving *saving, struct draft_base *draft)
{
    struct save_manager *const saves = saving->saves;
    const struct entry_key key =
        save_base_key(saves->store, &CODEC_MARKDOWN, target_key(&saving->target));
    CLEANUP(buffer_release) struct buffer version = {0};
    version_add(saving, json_document(&saving->completed), &version);
    saving->base.memo = memo_of(&saving->page.front);
    save_base_end(saves, saving->caller, key, &saving->base,
                  version.failed ? TEXT_NONE : buffer_text(&version), saving->present, draft);
}

/* Shells and editors empty a file before they write it, so that is never taken for an edit. */
static int empty_page_check(const struct saving *saving, struct text text)
{
    CLEANUP(transcript_release) struct transcript transcript = {0};
    const struct target *const target = &saving->target;
    if (text.size > 0 || target->type == TARGET_NEW)
        return 0;
    const struct text entry = entry_text(target->origin);
    bool is_blank =
        transcript_read(&transcript, target->identity.type, entry, TRANSCRIPT_SHOWN) == 0;
    for (size_t i = 0; i < transcript.turn_count; i++)
        for (size_t k = 0; k < transcript.turns[i].part_count; k++)
            is_blank &= !transcript.turns[i].role.size && !transcript.turns[i].parts[k].text.size;
    return is_blank && !saving->graph
               ? 0
               : page_refuse(saving->error, 1, "the page is empty; use rm to delete the entry");
}

int page_save(struct save_manager *saves, struct caller *caller,
              const struct submission *submission, struct error *error)
{
    CLEANUP(saving_release)
    struct saving saving = {saves, caller, name_copy(submission->key.name), .error = error};
    struct target *const target = &saving.target;
    if (page_parse(&saving.page, submission->text, error) < 0 ||
        target_find(target, saves, caller, submission->key, &saving.page, error) < 0 ||
        saving_begin(&saving) < 0 || empty_page_check(&saving, submission->text) < 0)
        return error->code;
    if (target->type == TARGET_PRESENT)
        saving.base = save_base_choose(
            saves, caller, save_base_key(saves->store, &CODEC_MARKDOWN, target_key(target)),
            saving.present, submission->draft_base);
    saving.has_base = saving.base.entry;
    if (entry_equal(saving.base.entry, saving.present))
        entry_drop(&saving.base.entry);
    const struct name from = target->name;
    if ((!field_is_left_over(&saving, FIELD_ID) &&
         target_check_id(target, &saving.page, error) < 0) ||
        entry_patch(&saving) < 0 ||
        target_name(target, saves->store, &saving.page, json_document(&saving.document), error) <
            0 ||
        saving_store(&saving, from, submission->attributes) < 0)
        return error->code;
    base_note(&saving, submission->draft_base);
    return 0;
}
