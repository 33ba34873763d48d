#include "fs/views/node.h"

#include "base/clock.h"
#include "fs/side/names.h"
#include "fs/side/open_rename.h"
#include "ops/render/links.h"
#include "save/save_base.h"

#include <stdlib.h>

static const struct node_class CLASS_VIEW;

const struct view *view_of(const struct node *node)
{
    return VIEWS[node->view.index];
}

static size_t view_index(const char *name)
{
    size_t i = 0;
    while (i < VIEW_COUNT && strcmp(VIEWS[i]->name, name) != 0)
        i++;
    return i;
}

static bool view_name_is_reserved(const char *name)
{
    return name[0] == '.' && view_index(name) < VIEW_COUNT;
}

static struct link_cache *followed_of(struct fs *fs, const struct node *node)
{
    return &fs->views[node->view.index].followed;
}

/* The time in which a view's hooks may be called. It is slow work. */
struct visit {
    struct fs *fs;
    struct view_context *context;
};

static struct visit visit_begin(struct fs *fs, size_t index)
{
    slow_begin();
    pthread_mutex_lock(&fs->views[index].mutex);
    return (struct visit){fs, &fs->views[index]};
}

static void visit_end(struct visit *visit)
{
    const bool has_cache = visit->context->cache != NULL;
    pthread_mutex_unlock(&visit->context->mutex);
    slow_end();
    if (has_cache) {
        visit->context->used = clock_monotonic();
        visit->fs->has_caches = true;
    }
}

#define VISIT(name, fs, node)                                                                      \
    CLEANUP(visit_end) struct visit name = visit_begin(fs, (node)->view.index)

/* The path of a node, or of `name` in it. */
static struct view_path path_of(const struct node *node, const char *name)
{
    struct view_path path = {.depth = node->view.depth + (name != NULL)};
    if (name)
        path.part[node->view.depth] = name;
    for (; node->view.depth > 0; node = node->parent)
        path.part[node->view.depth - 1] = node->name;
    return path;
}

/* Sets `target` if it is a link. */
static int name_stat(struct fs *fs, const struct node *directory, const char *name,
                     struct view_stat *stat, struct view_target *target)
{
    *stat = (struct view_stat){S_IFDIR, 0, fs->info->modified};
    if (directory == fs->root)
        return view_name_is_reserved(name) ? 0 : -ENOENT;
    if (directory->view.depth == VIEW_DEPTH_MAX)
        return -ENOENT;
    const struct view_path path = path_of(directory, name);
    const struct view *const view = view_of(directory);
    const bool is_link = path.depth == view->link_depth;
    if (is_link && !link_name_is_possible(name))
        return -ENOENT;
    dispatch_await_late_saves(fs);
    VISIT(visit, fs, directory);
    if (!is_link)
        return view->stat(visit.context, &path, stat);
    const struct link *link = NULL;
    const int result = view->follow(visit.context, &path, &link);
    if (result < 0)
        return result;
    *stat = (struct view_stat){S_IFLNK, 0, link->hit.has_time ? link->hit.time : stat->time};
    *target = (struct view_target){link->hit.collection->directory,
                                   name_copy(entry_name(link->hit.entry))};
    return 0;
}

static void link_text_add(struct buffer *out, size_t depth, const struct view_target *target)
{
    for (size_t i = 0; i < depth; i++)
        buffer_add(out, TEXT("../"));
    buffer_printf(out, "%s/%s", target->directory.string, target->name.string);
}

static bool has_side_files(struct fs *fs, struct node *directory)
{
    CLEANUP(listing_release) struct listing listing = {0};
    /* Two of the names are . and .. */
    return directory->fd >= 0 && side_list(fs, directory, &listing) == 0 && listing.count > 2;
}

int view_node_lookup(struct fs *fs, struct node *directory, const char *name, struct found *found)
{
    struct view_stat stat = {0};
    struct view_target target;
    /* This is read first, so a change in between makes the node look older, never newer. */
    const uint64_t store_was = store_generation(fs->store);
    const int result = name_stat(fs, directory, name, &stat, &target);
    if (result == 0 && S_ISLNK(stat.type)) {
        CLEANUP(buffer_release) struct buffer text = {0};
        link_text_add(&text, directory->view.depth + 1, &target);
        stat.size = text.size;
    }
    struct node *node = node_child(directory, name);
    /*
     * An editor's save may have removed the last link here. Keep the directory while it has side
     * files, since the editor has yet to remove its backup.
     */
    if (result == -ENOENT && node && directory != fs->root && has_side_files(fs, node))
        stat = node->view.stat;
    else if (result < 0)
        return result;
    /* A file's node never changes, so that whoever has it open reads one version. */
    const uint64_t generation = S_ISDIR(stat.type) ? 0 : store_was;
    if (!node || node->view.stat.type != stat.type || node->view.generation != generation ||
        (S_ISREG(stat.type) &&
         (node->view.stat.size != stat.size || node->view.stat.time != stat.time))) {
        node = node_new(fs, &CLASS_VIEW, directory, name);
        if (!node)
            return -ENOMEM;
        const bool is_top = directory == fs->root;
        node->view.index = is_top ? view_index(name) : directory->view.index;
        node->view.depth = is_top ? 0 : directory->view.depth + 1;
        node->view.generation = generation;
        node_attach(node);
    }
    node->view.stat = stat;
    *found = (struct found){node, 0};
    return 0;
}

static int view_node_list(struct fs *fs, struct node *directory, struct listing *listing)
{
    const struct view_path path = path_of(directory, NULL);
    VISIT(visit, fs, directory);
    return view_of(directory)->list(visit.context, &path, listing);
}

/* A link that has gone still leads where it did when it was last followed: see link_cache.h. */
static int view_node_follow(struct fs *fs, struct node *directory, const char *name,
                            struct view_target *target)
{
    struct view_stat stat = {0};
    const int result = name_stat(fs, directory, name, &stat, target);
    if (result == 0 && !S_ISLNK(stat.type))
        return -EROFS;
    const bool was_link = result == -ENOENT && link_cache_find(followed_of(fs, directory),
                                                               directory->inode, name, target);
    return was_link ? 0 : result;
}

/* A new file that takes the name of a link is an editor's save of that link's entry. */
static int view_node_created(struct fs *fs, struct node *file)
{
    struct node *const directory = file->parent;
    struct view_target target;
    if (!link_cache_find(followed_of(fs, directory), directory->inode, file->name, &target))
        return 0;
    const struct entry_key key = {target.directory.string, target.name.string};
    CLEANUP(file_release) struct file present = {0};
    if (store_find(fs->store, key, &present))
        (void)chmod(fd_path_of(file->fd).string, present.attributes.mode);
    const int result = open_rename_begin(fs, file, &CODEC_JSON, key);
    const int removed = side_remove(fs, directory, file->name, 0);
    return result < 0 ? result : removed;
}

int view_node_read(struct fs *fs, struct node *directory, const char *name, struct buffer *out)
{
    const struct view_path path = path_of(directory, name);
    VISIT(visit, fs, directory);
    const int result = view_of(directory)->read(visit.context, &path, out);
    return result == 0 && out->failed ? -ENOMEM : result;
}

int view_node_moved_out(struct fs *fs, struct node *directory, const char *name)
{
    const struct view_path path = path_of(directory, name);
    VISIT(visit, fs, directory);
    return view_of(directory)->moved_out(visit.context, &path);
}

void views_release_caches(struct fs *fs, int64_t limit)
{
    for (size_t i = 0; fs->views && i < VIEW_COUNT; i++) {
        struct view_context *const context = &fs->views[i];
        if (context->used != 0 && context->used < limit) {
            context->used = 0;
            CLEANUP(visit_end) struct visit visit = visit_begin(fs, i);
            if (context->cache)
                VIEWS[i]->release(context->cache);
            free(TAKE(context->cache));
        }
        if (limit == TIME_NEVER)
            link_cache_release(&context->followed);
    }
    fs->has_caches = false;
    for (size_t i = 0; fs->views && i < VIEW_COUNT; i++)
        fs->has_caches |= fs->views[i].used != 0;
}

static int view_node_readlink(struct fs *fs, struct node *node, struct buffer *out)
{
    struct view_target target;
    const int result = view_node_follow(fs, node->parent, node->name, &target);
    if (result < 0)
        return result;
    link_text_add(out, node->view.depth, &target);
    return link_cache_add(followed_of(fs, node), node->parent->inode, node->name, &target)
               ? 0
               : -ENOMEM;
}

static int view_node_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    const struct view_stat *const stat = &node->view.stat;
    *status = stat_plain(fs, node, stat->type, S_ISDIR(stat->type) ? 0 : stat->size, stat->time);
    /* The name is looked up at every use, which refreshes the attributes. */
    *timeout = CACHE_LONG;
    return 0;
}

static int view_node_render(struct fs *fs, struct node *node, struct buffer *out)
{
    return view_node_read(fs, node->parent, node->name, out);
}

static int view_node_open(struct request *request, struct handle *handle,
                          struct fuse_file_info *info)
{
    if ((info->flags & O_ACCMODE) != O_RDONLY || (info->flags & O_TRUNC))
        return -EROFS;
    save_base_note_view(request->fs->saves, request_caller(request));
    struct text content = TEXT_NONE;
    int result = RENDER_OUTDATED;
    while (result == RENDER_OUTDATED)
        result = node_content(request->fs, handle->node, &content);
    /* If the content has changed since the lookup, the cache would cut it at the old size. */
    info->direct_io = content.size != handle->node->view.stat.size;
    return result;
}

static bool has_links(const struct node *directory)
{
    return view_of(directory)->follow != NULL;
}

/* Only side files can be removed. */
static int view_node_remove(struct fs *fs, struct node *directory, const char *name, int flags)
{
    const int result = side_remove(fs, directory, name, flags);
    return result != -ENOENT ? result : has_links(directory) ? -EPERM : -EROFS;
}

static const struct node_class CLASS_VIEW = {
    .stat = view_node_stat,
    .release = side_scratch_release,
    .readlink = view_node_readlink,
    .open = view_node_open,
    .render = view_node_render,
    .is_computed = true,
    .lookup = view_node_lookup,
    .list = view_node_list,
    .remove = view_node_remove,
    .follow = view_node_follow,
    .created = view_node_created,
    .takes_side_files = has_links,
};
