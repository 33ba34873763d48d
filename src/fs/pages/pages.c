#include "fs/pages/pages.h"

#include "fs/collection.h"
#include "fs/notify.h"
#include "fs/pages/name_table.h"
#include "fs/side/names.h"
#include "fs/side/open_rename.h"
#include "fs/watchers.h"
#include "save/markdown/codec_markdown.h"
#include "save/markdown/page_name.h"

/* The real directory of .markdown, inside SIDE_SCRATCH. */
#define BACKING_NAME "markdown"

static const struct node_class CLASS_PAGES, CLASS_PAGE_DIRECTORY;

/* A name table that is being made, without the lock. */
struct table_build {
    struct table_build *next;
    const char *collection;
    struct buffer changed; /* the files that it may have missed, each name ending in NUL */
};

/* ---- Following changes ---- */

static void builds_note_change(const struct fs *fs, struct entry_key key)
{
    for (struct table_build *build = fs->table_builds; build; build = build->next)
        if (strcmp(build->collection, key.directory) == 0 && !page_key_is_new(key))
            buffer_add(&build->changed, (struct text){key.name, strlen(key.name) + 1});
}

static struct node *directory_find(const struct fs *fs, const char *collection)
{
    return node_child(fs->pages, collection);
}

static void page_changed(void *context, const char *name, enum page_event event, bool is_other)
{
    struct node *const directory = context;
    struct fs *const fs = directory->pages.fs;
    notify_file_changed(fs, directory, name);
    if (event != PAGE_CHANGED) {
        directory_note_change(fs, directory, name);
        directory->pages.has_new_names = true;
    }
    if (directory->pages.tells_watchers || is_other)
        watchers_note_name(fs, directory, name, event != PAGE_VANISHED);
}

/* Call after each use of the name table that can change it. */
static void changes_end(struct node *directory)
{
    if (directory->pages.has_new_names)
        notify_listing_changed(directory->pages.fs, directory);
    directory->pages.has_new_names = directory->pages.tells_watchers = false;
}

static void node_edges_changed(void *context, const char *name)
{
    struct node *const directory = context;
    name_table_update(directory->pages.names, name, SAVER_NONE);
}

/* A node's page shows its edges too. */
static void edges_follow(struct fs *fs, struct entry_key key, bool tells_watchers)
{
    struct identity identity;
    if (!store_describe(fs->store, key.directory, &identity, NULL) || !identity.type->graph)
        return;
    struct node *const directory = directory_find(fs, identity.type->graph->nodes->directory);
    if (!directory)
        return;
    directory->pages.tells_watchers = tells_watchers;
    edge_index_update(save_manager_edges(fs->saves), fs->store, key, node_edges_changed, directory);
    changes_end(directory);
}

void pages_note_change(struct fs *fs, struct entry_key key, bool tells_watchers)
{
    if (!fs->pages)
        return;
    builds_note_change(fs, key);
    edges_follow(fs, key, tells_watchers);
    struct node *const directory = directory_find(fs, key.directory);
    if (!directory)
        return;
    directory->pages.tells_watchers = tells_watchers;
    if (page_key_is_new(key))
        page_changed(directory, key.name, PAGE_VANISHED, false);
    else
        name_table_update(directory->pages.names, key.name, SAVER_NONE);
    changes_end(directory);
}

void pages_note_save(struct fs *fs, const struct saved *saved)
{
    const struct entry_key key = saved->key, from = {key.directory, saved->from};
    struct node *const directory = directory_find(fs, key.directory);
    if (saved->codec != &CODEC_MARKDOWN || !directory) {
        if (from.name)
            pages_note_change(fs, from, true);
        pages_note_change(fs, key, true);
        return;
    }
    struct name_table *const names = directory->pages.names;
    const pid_t saver = saved->is_by_shell || !saved->process ? SAVER_BRIEF : saved->process;
    if (from.name && page_key_is_new(from)) {
        name_table_add_name(names, from.name, key.name, saver);
        page_changed(directory, from.name, PAGE_VANISHED, false);
    } else if (from.name) {
        name_table_move(names, from.name, key.name, saver);
    } else {
        name_table_update(names, key.name, saver);
    }
    if (from.name)
        open_renames_move(fs, from, key, NULL);
    changes_end(directory);
    edges_follow(fs, key, false);
}

void pages_note_removal(struct fs *fs, struct entry_key key, pid_t remover)
{
    struct node *const directory = directory_find(fs, key.directory);
    if (!directory)
        return;
    name_table_note_removal(directory->pages.names, key.name, remover);
    changes_end(directory);
    edges_follow(fs, key, true);
}

void pages_note_collection_gone(struct fs *fs, const char *name)
{
    struct node *const directory = directory_find(fs, name);
    if (!directory)
        return;
    /* If the real directory stayed, pages saved in it would silently become side files. */
    if (fs->info->is_writable)
        (void)side_remove(fs, fs->pages, name, AT_REMOVEDIR);
    notify_name_changed(fs, fs->pages, name);
    node_drop(fs, directory, 1);
}

void pages_tidy(struct fs *fs)
{
    size_t cursor = 0;
    for (struct node *directory;
         fs->pages && (directory = name_map_next(&fs->pages->children, &cursor));) {
        name_table_tidy(directory->pages.names);
        changes_end(directory);
    }
    if (fs->pages)
        watchers_tell(fs);
}

/* ---- A collection's pages ---- */

static bool is_page_name(const char *name)
{
    return name[0] != '.';
}

static struct entry_key page_key(const struct node *directory, const char *name)
{
    const char *const file_name = name_table_find(directory->pages.names, name);
    return (struct entry_key){directory->name, file_name ? file_name : name};
}

static bool page_is_listed(const struct node *directory, const char *name)
{
    const struct name_table *const names = directory->pages.names;
    return name_table_is_listed(names, name) || !name_table_find(names, name);
}

struct new_pages {
    const struct node *directory;
    struct listing *listing;
};

static void new_page_list(void *context, struct entry_key key, pid_t opener, size_t size)
{
    const struct new_pages *const pages = context;
    CLEANUP(file_release) struct file file = {0};
    (void)opener, (void)size;
    if (page_key_is_new(key) && strcmp(key.directory, pages->directory->name) == 0 &&
        save_manager_find(pages->directory->pages.fs->saves, key, &file))
        listing_add(pages->listing, key.name, S_IFREG);
}

static int pages_list(struct fs *fs, struct node *directory, struct listing *listing)
{
    save_manager_visit_drafts(fs->saves, new_page_list, &(struct new_pages){directory, listing});
    return name_table_list(directory->pages.names, listing);
}

static void page_claim(struct request *request, struct node *directory, const char *name)
{
    name_table_claim(directory->pages.names, name, request_caller(request)->process);
    changes_end(directory);
}

static int page_rename(struct request *request, struct node *directory, const char *from,
                       const char *to)
{
    struct fs *const fs = request->fs;
    /* If the page is still being written, that text is what the program means to move. */
    const int saved =
        save_manager_sync(fs->saves, request_caller(request), page_key(directory, from));
    const struct page_move move = {page_key(directory, from), page_key(directory, to), from, to};
    if (saved < 0 || page_key_is_new(move.from))
        return saved < 0 ? saved : -EXDEV;
    if (strcmp(move.from.name, move.to.name) != 0)
        open_renames_unlink(request, move.to);
    const bool replaces = !page_key_is_new(move.to) && strcmp(move.from.name, move.to.name) != 0;
    const int result = page_move(fs->saves, request_caller(request), &move);
    if (result < 0)
        return result;
    name_table_drop_name(directory->pages.names, from);
    if (!replaces)
        name_table_drop_other_names(directory->pages.names, to);
    changes_end(directory);
    return result;
}

static void directory_release(struct fs *fs, struct node *node)
{
    (void)fs;
    name_table_free(node->pages.names);
}

static const struct node_class CLASS_PAGE_DIRECTORY = {
    .stat = backed_stat,
    .set = side_set,
    .release = directory_release,
    .caches_listing = true,
    .list = pages_list,
    .remove = side_remove,
    .codec = &CODEC_MARKDOWN,
    .is_entry_name = is_page_name,
    .entry_key = page_key,
    .is_listed = page_is_listed,
    .claim = page_claim,
    .rename = page_rename,
};

/* ---- .markdown ---- */

void pages_reopen(struct fs *fs, struct node *node)
{
    if (node->class != &CLASS_PAGES && node->class != &CLASS_PAGE_DIRECTORY)
        return;
    CLEANUP(fd_close) int scratch = backing_open(fs, fs->root->fd, SIDE_SCRATCH);
    CLEANUP(fd_close) int top = backing_open(fs, scratch, BACKING_NAME);
    if (node->class == &CLASS_PAGE_DIRECTORY) {
        node->fd = backing_open(fs, top, node->name);
    } else {
        node->fd = top;
        top = -1;
    }
}

/* Reading every title is slow work. Null on failure. */
static struct name_table *table_build(struct fs *fs, const char *collection)
{
    struct table_build build = {fs->table_builds, collection, {0}};
    fs->table_builds = &build;
    slow_begin();
    struct name_table *table = name_table_new(fs->store, collection);
    slow_end();
    struct table_build **link = &fs->table_builds;
    while (*link != &build)
        link = &(*link)->next;
    *link = build.next;
    const struct text changed = buffer_text(&build.changed);
    if (build.changed.failed)
        name_table_free(TAKE(table));
    for (const char *name = changed.data; table && name < text_end(changed);
         name += strlen(name) + 1)
        name_table_update(table, name, SAVER_NONE);
    buffer_release(&build.changed);
    return table;
}

/* The node outlives the kernel's use of it, since only its table knows the unlisted names. */
static struct node *directory_new(struct fs *fs, const char *name)
{
    struct name_table *const names = table_build(fs, name);
    struct node *const other = directory_find(fs, name);
    struct node *const node = names && !other && name_map_reserve(&fs->pages->children, 1)
                                  ? node_new(fs, &CLASS_PAGE_DIRECTORY, fs->pages, name)
                                  : NULL;
    if (!node) {
        name_table_free(names);
        return other;
    }
    node->pages.fs = fs;
    node->pages.names = names;
    name_table_listen(names, (struct name_table_listener){page_changed, node});
    node->references++;
    node_attach(node);
    pages_reopen(fs, node);
    side_move_shadowed(fs, node);
    return node;
}

static int top_lookup(struct fs *fs, struct node *top, const char *name, struct found *found)
{
    if (!directory_holds_collection(fs, top, name))
        return -ENOENT;
    struct node *const node = directory_find(fs, name);
    *found = (struct found){node ? node : directory_new(fs, name), CACHE_LONG};
    return found->node ? 0 : -ENOMEM;
}

static int top_list(struct fs *fs, struct node *top, struct listing *listing)
{
    (void)top;
    return view_list_collections(fs->store, listing);
}

static int top_remove(struct fs *fs, struct node *top, const char *name, int flags)
{
    return directory_holds_collection(fs, top, name) ? -EPERM : side_remove(fs, top, name, flags);
}

static const struct node_class CLASS_PAGES = {.stat = backed_stat,
                                              .set = side_set,
                                              .lookup = top_lookup,
                                              .list = top_list,
                                              .remove = top_remove};

int pages_lookup(struct fs *fs, struct found *found)
{
    if (!fs->pages) {
        fs->pages = node_new(fs, &CLASS_PAGES, fs->root, PAGES_DIRECTORY);
        if (!fs->pages)
            return -ENOMEM;
        fs->pages->references++;
        pages_reopen(fs, fs->pages);
    }
    *found = (struct found){fs->pages, CACHE_LONG};
    return 0;
}
