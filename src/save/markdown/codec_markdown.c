#include "save/markdown/codec_markdown.h"

#include "save/markdown/node_page.h"
#include "save/markdown/page_name.h"
#include "save/markdown/render.h"
#include "state/attachments.h"
#include "store/versions.h"
#include "json/marks/index.h"
#include "json/value.h"

#include <sys/param.h>

#define SIZE_RESERVED_MAX ((size_t)64 << 10)

bool page_key_is_new(struct entry_key key)
{
    return text_ends_with(text_of(key.name), TEXT(PAGE_SUFFIX));
}

static const struct entry_type *type_at(struct store *store, struct entry_key key)
{
    struct identity identity;
    return store_describe(store, key.directory, &identity, NULL) ? identity.type : NULL;
}

static const struct graph *graph_at(struct store *store, struct entry_key key)
{
    const struct entry_type *const type = type_at(store, key);
    return type ? graph_of_nodes(type) : NULL;
}

/* Puts a node's neighbourhood in its place. False without memory. */
static bool edges_gather(struct save_manager *saves, const struct graph *graph, struct file *file)
{
    if (!edge_index_fill(&saves->edges, saves->store, graph))
        return false;
    const struct text node = entry_text(file->entry);
    CLEANUP(buffer_release) struct buffer triples = {0}, text = {0};
    const int64_t changed =
        edge_index_list(&saves->edges, json_get(node, graph->nodes->fields.id), &triples);
    neighbourhood_add(&text, node, buffer_text(&triples));
    CLEANUP(entry_drop)
    struct entry *whole = triples.failed || text.failed ? NULL : entry_new(buffer_text(&text));
    if (!whole || !entry_set_name(whole, entry_name(file->entry), entry_name(file->entry)))
        return false;
    entry_assign(&file->entry, whole);
    file->serial += text_hash(buffer_text(&triples));
    if (changed > file->attributes.modified)
        file->attributes.modified = file->attributes.changed = changed;
    return true;
}

static bool gather(struct save_manager *saves, struct entry_key key, struct file *file)
{
    if (!file->entry)
        return true;
    const struct graph *const graph = graph_at(saves->store, key);
    if (graph && !edges_gather(saves, graph, file))
        return false;
    /* A page's name can pass to another entry, whose serial may be the same. */
    const uint64_t parts[] = {file->serial, text_hash(text_of(key.name))};
    file->serial = text_hash(MAP_KEY(parts)) >> 1 | 1;
    /* A page shows the last valid version, whatever the JSON file reads as. */
    blob_drop(&file->verbatim);
    file->is_unmerged = false;
    return true;
}

static bool shows_others(struct store *store, struct entry_key key)
{
    return graph_at(store, key);
}

static void attachment_link(void *store, const struct part *part, struct buffer *url)
{
    const char *const state_path = store_info(store)->state_path;
    struct name name;
    if (attachments_find(state_path, part->file_id, &name) ||
        attachments_find(state_path, part->name, &name))
        buffer_printf(url, "../../" ATTACHMENTS_DIRECTORY "/%s", name.string);
}

static void render(struct store *store, struct entry_key key, const struct file *file,
                   struct buffer *out)
{
    const struct entry_type *const type = type_at(store, key);
    if (!file->entry || !type)
        return;
    CLEANUP(entry_drop) struct entry *entry = entry_ref(file->entry);
    CLEANUP(buffer_release) struct buffer id = {0};
    CLEANUP(transcript_release) struct transcript transcript = {0};
    name_decode(&id, entry_name(entry));
    if (id.failed || entry_pin(&entry, &(struct error){0}) < 0) {
        out->failed = true;
        return;
    }
    /* The front matter is read by the same index as the transcript. */
    CLEANUP(json_index_close) struct json_index index;
    json_index_open(&index, entry_text(entry));
    if (!graph_of_nodes(type) &&
        transcript_read(&transcript, type, entry_text(entry), TRANSCRIPT_SHOWN) < 0)
        out->failed = true;
    else if (graph_of_nodes(type))
        node_page_render(out, type->graph, entry_text(entry), buffer_text(&id));
    else
        page_render(out,
                    &(struct page_source){&transcript, .id = buffer_text(&id),
                                          .attachments = {attachment_link, store}},
                    NULL);
}

static size_t size(struct store *store, struct entry_key key, const struct file *file)
{
    CLEANUP(buffer_release) struct buffer page = {0};
    /* Few pages are larger than their entries, and growing a buffer means copying it. */
    buffer_reserve(&page, MIN(entry_size(file->entry), SIZE_RESERVED_MAX));
    render(store, key, file, &page);
    return page.failed ? CODEC_SIZE_UNKNOWN : page.size;
}

static struct prefix_check begin_check(struct store *store, struct entry_key key)
{
    (void)store, (void)key;
    return (struct prefix_check){0};
}

/* A page is never complete, since any line may be followed by more. */
static enum prefix_status check_prefix(struct prefix_check *check, struct text text,
                                       struct error *error)
{
    check->status = page_check_prefix(&check->page, text, error) < 0 ? PREFIX_INVALID : PREFIX_OPEN;
    check->checked = check->page.checked;
    return check->status;
}

static void locate(struct store *store, struct entry_key key, struct buffer *path)
{
    const struct entry_type *const type = type_at(store, key);
    CLEANUP(file_release) struct file file = {0};
    struct name name = name_copy(key.name);
    /* The writer may have moved the page aside. */
    CLEANUP(entry_drop)
    struct entry *entry =
        store_find(store, key, &file) ? entry_pinned(file.entry) : store_load_trashed(store, key);
    if (type && entry)
        page_plain_name(type, entry_text(entry), key.name, &name);
    buffer_printf(path, PAGES_DIRECTORY "/%s/%s", key.directory, name.string);
}

const struct codec CODEC_MARKDOWN = {
    .suffix = PAGE_SUFFIX,
    .render = render,
    .size = size,
    .begin_check = begin_check,
    .check_prefix = check_prefix,
    .patch = page_save,
    .gather = gather,
    .shows_others = shows_others,
    .locate = locate,
};
