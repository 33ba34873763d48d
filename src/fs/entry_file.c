/*
 * An entry's file, and how the kernel comes to cache it without ever showing a torn or stale one.
 *
 * 1. Each version of an entry is a node of its own that never changes, so its pages may be cached
 *    for ever. All versions have one inode number.
 * 2. A writer gets a private draft node, since O_TRUNC would zero a shared one. To that end its
 *    open is answered with ESTALE. The kernel then looks the name up again, and this thread alone
 *    is given the draft node. In a run of overwrites it is given that at its first lookup.
 * 3. That second lookup has dropped the cached name. While a writer is retrying or has the file
 *    open, the name is given out uncached. So when a save returns, nothing cached is stale. A
 *    listing gives out names too: see readdir.h.
 * 4. Should a name still lead to an old version, opening it is answered with ESTALE, once.
 * 5. A lock holder must read the present text, so its descriptor is the exception to 1: the node is
 *    refreshed to the new version. To spare other readers, those of an entry that programs lock get
 *    private nodes too. If some share the node all the same, each handle keeps its own version, and
 *    the kernel's pages are dropped before every read.
 * 6. An entry has a JSON file and a page. A save of one must show in the other when it returns, but
 *    the kernel can only be told to drop a name later. So the other node's attributes are expired
 *    at once, and if nobody has it open, it moves on to the new version when they are asked for.
 */
#include "fs/entry_file.h"

#include "base/clock.h"
#include "fs/directory.h"
#include "fs/estale_retry.h"
#include "fs/locks.h"
#include "fs/notify.h"
#include "fs/side/open_rename.h"
#include "fs/watchers.h"
#include "model/shared_name.h"
#include "save/draft.h"
#include "save/save_base.h"

static const struct node_class CLASS_VERSION, CLASS_DRAFT;

static struct entry_key node_key(const struct node *node)
{
    return entry_key_at(node->parent, node->name);
}

static const struct codec *node_codec(const struct node *node)
{
    return node->parent->class->codec;
}

static bool name_is_uncached(struct fs *fs, const struct node *directory, const char *name)
{
    return estale_retry_is_pending(fs, directory, name) || !directory_lists(directory, name) ||
           save_manager_has_draft(fs->saves, entry_key_at(directory, name)) ||
           save_manager_is_former_name(fs->saves, entry_key_at(directory, name));
}

static void node_set_file(struct node *node, const struct file *file)
{
    if (node->entry.file.serial != file->serial)
        node->entry.size = 0;
    file_release(&node->entry.file);
    node->entry.file = file_copy(file);
}

/* `size` is as the codec gives it. */
static void node_set_size(struct node *node, size_t size)
{
    node->entry.size = size < UINT32_MAX ? (uint32_t)size : 0;
}

/* Spares a copy of the name. Only for a node that is not attached. */
static void node_share_name(struct node *node, const struct file *file)
{
    const char *const name = file->entry ? entry_name(file->entry) : NULL;
    if (name && strcmp(name, node->name) == 0) {
        shared_name_drop(&node->name);
        node->name = shared_name_ref(name);
    }
}

/* What the node's name leads to now. */
static bool node_find_file(struct fs *fs, const struct node *node, struct file *file)
{
    return save_manager_find_as(fs->saves, node_codec(node), node_key(node), file) == 0;
}

ino_t entry_lock_id(const struct fs *fs, struct entry_key key)
{
    const struct node collection = {.inode = node_inode_for(fs->root, key.directory)};
    return node_inode_for(&collection, key.name);
}

static struct node *entry_node_new(struct fs *fs, const struct node_class *class,
                                   struct node *directory, const char *name)
{
    struct node *const node = node_new(fs, class, directory, name);
    if (node)
        node->lock_id = entry_lock_id(fs, node_key(node));
    return node;
}

void entry_nodes_move(struct fs *fs, struct entry_key from, struct node *directory,
                      const char *name)
{
    const ino_t lock_id = entry_lock_id(fs, from);
    for (const struct handle *handle = fs->handles; handle; handle = handle->next) {
        struct node *const node = handle->node;
        if (node->lock_id != lock_id || node->class->is_side)
            continue;
        node_detach(node);
        if (node_move(fs, node, directory, name))
            node->lock_id = entry_lock_id(fs, node_key(node));
    }
    locks_wake(fs);
}

void entry_nodes_unload(void *context)
{
    struct fs *const fs = context;
    CLEANUP(lock_release) struct lock *locked = lock_take(&fs->lock);
    for (struct node *node = fs->nodes; node; node = node->next) {
        CLEANUP(file_release) struct file file = {0};
        if (node->class == &CLASS_VERSION && !node->entry.draft &&
            !entry_is_settled(node->entry.file.entry) && node_find_file(fs, node, &file) &&
            file.serial == node->entry.file.serial)
            entry_assign(&node->entry.file.entry, file.entry);
    }
    save_base_note_unloaded(fs->saves);
}

void entry_note_read(struct fs *fs, pid_t process, const struct codec *codec, struct entry_key key,
                     const struct file *file)
{
    save_base_note_shown(fs->saves, &(struct caller){.process = process},
                         save_base_key(fs->store, codec, key), file);
    store_mark_seen(fs->store, key);
}

/* In `(flock 9; ...) 9<X`, flock(1) takes the lock, but the shell keeps the descriptor. */
static void holder_note_read(struct fs *fs, const struct handle *handle, pid_t holder,
                             const struct file *file)
{
    const struct codec *const codec = node_codec(handle->node);
    const struct entry_key key = node_key(handle->node);
    entry_note_read(fs, holder, codec, key, file);
    save_base_note_lent(fs->saves, handle->thread, save_base_key(fs->store, codec, key), file);
}

/* A former name is for editors. git would take it for a second file. */
static bool name_is_hidden(const struct request *request, struct entry_key key)
{
    return save_manager_is_former_name(request->fs->saves, key) && request_compares_trees(request);
}

static bool has_writer(const struct fs *fs, struct entry_key key)
{
    return save_manager_has_draft(fs->saves, key) || open_renames_have_writer(fs, key);
}

static void late_save_await(struct fs *fs, const struct node *directory, const char *name)
{
    if (dispatch_has_late_saves(fs) && has_writer(fs, entry_key_at(directory, name)))
        dispatch_await_late_saves(fs);
}

static int name_find(const struct request *request, const struct node *directory, const char *name,
                     struct file *file)
{
    const struct entry_key key = entry_key_at(directory, name);
    file_release(file);
    return name_is_hidden(request, key)
               ? -ENOENT
               : save_manager_find_as(request->fs->saves, directory->class->codec, key, file);
}

/* Slow work. */
static size_t file_measure(struct fs *fs, const struct node *directory, const char *name,
                           const struct file *file)
{
    const struct codec *const codec = directory->class->codec;
    const struct name stored = name_copy(entry_key_at(directory, name).name);
    slow_begin();
    const size_t size =
        codec->size(fs->store, (struct entry_key){directory->name, stored.string}, file);
    slow_end();
    return size;
}

/*
 * Does all of a lookup's waiting, so that the rest sees one moment. Sets `*size` if finding that
 * out is slow.
 */
static int name_find_settled(const struct request *request, const struct node *directory,
                             const char *name, struct file *file, size_t *size)
{
    struct fs *const fs = request->fs;
    late_save_await(fs, directory, name);
    int result = name_find(request, directory, name, file);
    const struct node *const known = node_child(directory, name);
    if (result == 0 && file_is_slow(file) && !(known && known->entry.file.serial == file->serial)) {
        const uint64_t serial = file->serial;
        const size_t measured = file_measure(fs, directory, name, file);
        result = name_find(request, directory, name, file);
        *size = file->serial == serial ? measured : 0;
    }
    /* A save may have renamed the entry, and have yet to make this name lead there. */
    if (result == -ENOENT && has_writer(fs, entry_key_at(directory, name)) &&
        dispatch_await_change(fs))
        result = name_find(request, directory, name, file);
    return result;
}

int entry_lookup(struct request *request, struct node *directory, const char *name,
                 struct found *found)
{
    struct fs *const fs = request->fs;
    CLEANUP(file_release) struct file file = {0};
    size_t size = 0;
    const int result = name_find_settled(request, directory, name, &file, &size);
    const struct entry_key key = entry_key_at(directory, name);
    if (result < 0) {
        estale_retry_shorten(request, directory, name);
        return result;
    }
    const bool is_uncached = name_is_uncached(fs, directory, name);
    struct node **const writers = estale_retry_node(request, directory, name, RETRY_WRITE);
    struct node **const readers = estale_retry_node(request, directory, name, RETRY_READ);
    const bool is_locker = readers && locks_are_used(fs, entry_lock_id(fs, key));
    struct node **const private = !writers && is_locker ? readers : writers;
    struct node *node = private ? *private : node_child(directory, name);
    if (!node || (!private && node->entry.file.serial != file.serial)) {
        node = entry_node_new(fs, writers ? &CLASS_DRAFT : &CLASS_VERSION, directory, name);
        if (!node)
            return -ENOMEM;
        if (private) {
            *private = node;
            node->references++;
        } else {
            node_share_name(node, &file);
            node_attach(node);
        }
    }
    node_set_file(node, &file);
    if (size > 0)
        node_set_size(node, size);
    *found = (struct found){node, is_uncached ? 0 : CACHE_LONG};
    return 0;
}

int entry_create(struct request *request, struct node *directory, const char *name, mode_t mode,
                 int flags, struct node **node)
{
    CLEANUP(file_release) struct file file = {0};
    if (name_is_hidden(request, entry_key_at(directory, name)))
        save_manager_forget_former_name(request->fs->saves, entry_key_at(directory, name));
    if (save_manager_find(request->fs->saves, entry_key_at(directory, name), &file) &&
        (flags & O_EXCL))
        return -EEXIST;
    *node = entry_node_new(request->fs, &CLASS_DRAFT, directory, name);
    if (!*node)
        return -ENOMEM;
    const int64_t now = clock_now();
    (*node)->entry.file.attributes =
        (struct attributes){mode & 07777, request->user, request->group, now, now};
    directory_touch(directory);
    return 0;
}

/* Reloads the attributes. False if the node is no longer the entry's current version. */
static bool version_reload(struct fs *fs, struct node *node)
{
    CLEANUP(file_release) struct file file = {0};
    if (!node_find_file(fs, node, &file) || file.serial != node->entry.file.serial)
        return false;
    node->entry.file.attributes = file.attributes;
    return true;
}

void entry_node_describe(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    const struct draft *const draft = node->entry.draft;
    const struct attributes attributes =
        draft ? draft_attributes(draft) : node->entry.file.attributes;
    size_t size = draft ? draft_text(draft).size : node->entry.size;
    if (!draft && size == 0) {
        size = node_codec(node)->size(fs->store, node_key(node), &node->entry.file);
        node_set_size(node, size);
    }
    /* With a size of 0 the kernel would not ask for the text, and a reader would see no error. */
    const bool is_unknown = size == CODEC_SIZE_UNKNOWN;
    if (is_unknown)
        size = 1;
    *status = stat_plain(fs, node, S_IFREG, size, attributes.modified + node->entry.time_shift);
    status->st_mode = S_IFREG | attributes.mode;
    status->st_uid = attributes.user;
    status->st_gid = attributes.group;
    status->st_ctim = time_to_timespec(attributes.changed);
    /* A draft node is private, and only its own writes change it, which the kernel sees. */
    *timeout = is_unknown ? 0 : CACHE_LONG;
}

static int entry_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    if (!node->entry.draft)
        version_reload(fs, node);
    entry_node_describe(fs, node, status, timeout);
    return 0;
}

struct node *entry_node_listed(struct fs *fs, struct node *directory, const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    if (node_child(directory, name) || !directory_holds_entry(fs, directory, name) ||
        !store_find(fs->store, entry_key_at(directory, name), &file) ||
        (entry_is_loaded(file.entry) && entry_size(file.entry) > SLOW_TEXT_SIZE) ||
        name_is_uncached(fs, directory, name))
        return NULL;
    struct node *const node = entry_node_new(fs, &CLASS_VERSION, directory, name);
    if (!node)
        return NULL;
    node->references++;
    node_share_name(node, &file);
    node_attach(node);
    node_set_file(node, &file);
    node_set_size(node, node_codec(node)->size(fs->store, node_key(node), &file));
    return node;
}

bool entry_node_was_opened(const struct node *node)
{
    return node->class == &CLASS_VERSION && node->entry.was_opened;
}

/* Pushing locks the file's pages, as does a read that waits for us. Before an open, none can. */
bool entry_node_can_push(const struct node *node)
{
    return node->class == &CLASS_VERSION && !node->entry.was_opened && !node->entry.was_pushed &&
           !node->entry.is_expired && !file_is_slow(&node->entry.file);
}

void entry_node_push(struct fs *fs, struct node *node)
{
    if (!entry_node_can_push(node))
        return;
    node->entry.was_pushed = true;
    CLEANUP(buffer_release) struct buffer text = {0};
    buffer_reserve(&text, node->entry.size);
    node_codec(node)->render(fs->store, node_key(node), &node->entry.file, &text);
    struct fuse_bufvec pieces = FUSE_BUFVEC_INIT(text.size);
    pieces.buf[0].mem = text.data;
    if (!text.failed && text.size > 0 && text.size == node->entry.size)
        (void)fuse_lowlevel_notify_store(fs->session, node_id(fs, node), 0, &pieces,
                                         FUSE_BUF_NO_SPLICE);
}

/* Makes a node that is not being written read as another version. */
static void node_show(struct node *node, const struct file *file)
{
    if (node->entry.file.serial == file->serial)
        return;
    node_set_file(node, file);
    node_drop_content(node);
}

static int version_stat(struct fs *fs, struct node *node, struct stat *status, double *timeout)
{
    if (node->entry.is_expired && node->handles == 0 && !fs->skips_opens) {
        CLEANUP(file_release) struct file file = {0};
        if (!node_find_file(fs, node, &file))
            return -ESTALE;
        node_show(node, &file);
    }
    const int result = entry_stat(fs, node, status, timeout);
    if (node->entry.is_mixed || name_is_uncached(fs, node->parent, node->name))
        *timeout = 0;
    return result;
}

struct attribute_change attribute_change_of(const struct setattr_args *args)
{
    const struct stat *const values = args->values;
    const int which = args->which;
    return (struct attribute_change){
        (which & FUSE_SET_ATTR_MODE ? ATTRIBUTE_MODE : 0U) |
            (which & FUSE_SET_ATTR_UID ? ATTRIBUTE_USER : 0U) |
            (which & FUSE_SET_ATTR_GID ? ATTRIBUTE_GROUP : 0U) |
            (which & FUSE_SET_ATTR_MTIME ? ATTRIBUTE_MODIFIED : 0U),
        {values->st_mode & 07777, values->st_uid, values->st_gid,
         which & FUSE_SET_ATTR_MTIME_NOW ? clock_now() : time_from_timespec(values->st_mtim), 0}};
}

/* truncate(2) by name is a whole save. */
static int truncate_by_name(struct request *request, const struct node *node, size_t size)
{
    struct draft *draft = NULL;
    int result = draft_open(request->fs->saves, request_caller(request), node_codec(node),
                            node_key(node), NULL, false, &draft);
    if (result < 0)
        return result;
    result = draft_truncate(draft, size);
    if (result == 0)
        result = draft_sync(draft, request_caller(request));
    draft_close(draft);
    return result;
}

static int version_truncate(struct request *request, struct node *node, size_t size)
{
    const int result = estale_retry_begin(request, node->parent, node->name, RETRY_WRITE)
                           ? -ESTALE
                           : truncate_by_name(request, node, size);
    if (result == 0)
        notify_entry_changed(request->fs, node_key(node));
    return result;
}

static int private_truncate(struct request *request, struct node *node, size_t size)
{
    if (node->entry.draft)
        return draft_truncate(node->entry.draft, size);
    estale_retry_take(request, node->parent, node->name, RETRY_WRITE);
    return truncate_by_name(request, node, size);
}

static int entry_set(struct request *request, struct node *node, const struct setattr_args *args)
{
    struct fs *const fs = request->fs;
    struct draft *const draft = node->entry.draft;
    if (watchers_own_request(request))
        return 0;
    int result = 0;
    if (args->which & FUSE_SET_ATTR_SIZE) {
        result = node->class->truncate(request, node, (size_t)args->values->st_size);
        /* The kernel sends the time along with a size, and truncating has already set that. */
        if (result < 0 || !(args->which & ~(FUSE_SET_ATTR_SIZE | FUSE_SET_ATTR_MTIME |
                                            FUSE_SET_ATTR_MTIME_NOW | FUSE_SET_ATTR_CTIME)))
            return result;
    }
    const struct attribute_change change = attribute_change_of(args);
    if (change.which == 0)
        return 0;
    result = draft ? draft_set_attributes(draft, &change)
                   : save_manager_set_attributes(fs->saves, node_key(node), &change);
    if (result == 0)
        notify_attributes_changed(fs, node_codec(node), node_key(node));
    if (result != -ENOENT || node->handles == 0)
        return result;
    /* An open file has attributes even when it has no name. */
    attributes_change(&node->entry.file.attributes, &change);
    return 0;
}

static int writer_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool truncates = info->flags & O_TRUNC;
    const bool may_create = node->entry.file.serial == 0 || (info->flags & O_CREAT);
    /* If the node has a draft already, it is being opened again through /proc or /dev/stdout. */
    const int result =
        node->entry.draft
            ? (truncates ? draft_truncate(node->entry.draft, 0) : 0)
            : draft_open(request->fs->saves, request_caller(request), node_codec(node),
                         node_key(node), may_create ? &node->entry.file.attributes : NULL,
                         truncates, &node->entry.draft);
    if (result < 0)
        return result;
    if ((info->flags & O_ACCMODE) == O_RDWR && !truncates)
        store_mark_seen(request->fs->store, node_key(node));
    if (node->entry.writers++ == 0)
        node->entry.opener = request_caller(request)->process;
    handle->writes = true;
    handle->appends = info->flags & O_APPEND;
    info->direct_io = true;
    return 0;
}

/*
 * For a writer that got no private node. An open through /proc/self/fd brings no lookup, and is
 * refused if anyone else has the node open. A thread of another pid namespace can never get a
 * private node, so it is let in all the same.
 */
static int version_take_over(struct request *request, struct handle *handle,
                             struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool is_known = request->thread != 0;
    const int result = is_known && node->handles > 1 ? -ESTALE : writer_open(request, handle, info);
    if (result < 0)
        return result;
    /* Readers who come by name get another node. */
    notify_entry_changed(request->fs, node_key(node));
    node->class = &CLASS_DRAFT;
    node->entry.is_taken_over = is_known;
    return 0;
}

/*
 * Before each read, the kernel asks for expired attributes, and drops its pages if the mtime has
 * changed. So where those may be another handle's, each such answer gets a slightly different one.
 */
static void version_select(const struct request *request, struct node *node,
                           const struct handle *handle)
{
    if (!node->entry.is_refreshed)
        return;
    /* fstat names no handle. Take the caller's, or else the one with the newest version. */
    const struct handle *chosen = handle;
    for (const struct handle *next = request->fs->handles; next && !handle; next = next->next) {
        if (next->node != node || next->version.serial == 0)
            continue;
        if (!chosen || next->thread == request->thread ||
            (chosen->thread != request->thread && next->version.serial > chosen->version.serial))
            chosen = next;
    }
    if (chosen)
        node_show(node, &chosen->version);
    node->entry.time_shift =
        (uint16_t)(handle && node->entry.is_mixed ? node->entry.time_shift % 1000 + 1 : 0);
}

static int version_refresh(struct fs *fs, struct handle *handle, pid_t holder)
{
    struct node *const node = handle->node;
    CLEANUP(file_release) struct file file = {0};
    if (!node_find_file(fs, node, &file))
        return 0;
    holder_note_read(fs, handle, holder, &file);
    if (file.serial == (node->entry.is_refreshed ? handle->version : node->entry.file).serial)
        return 0;
    for (struct handle *other = fs->handles; other; other = other->next)
        if (other->node == node && other->version.serial == 0)
            other->version = file_copy(&node->entry.file);
    file_release(&handle->version);
    handle->version = file_copy(&file);
    if (node_child(node->parent, node->name) == node)
        notify_name_changed(fs, node->parent, node->name);
    node_show(node, &file);
    node->entry.is_refreshed = true;
    node->entry.is_mixed |= node->handles > 1;
    return 1;
}

static int version_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    if (info->flags & (O_ACCMODE | O_TRUNC))
        return estale_retry_begin(request, node->parent, node->name, RETRY_WRITE)
                   ? -ESTALE
                   : version_take_over(request, handle, info);
    late_save_await(request->fs, node->parent, node->name);
    /* A writer may have taken the node over meanwhile. */
    if (node->class != &CLASS_VERSION)
        return -ESTALE;
    const bool is_current = version_reload(request->fs, node) && !node->entry.is_refreshed;
    if (is_current && !(node->handles > 1 && locks_are_used(request->fs, node->lock_id)))
        estale_retry_take(request, node->parent, node->name, RETRY_READ);
    else if (estale_retry_begin(request, node->parent, node->name, RETRY_READ))
        return -ESTALE;
    estale_retry_note_open(request, false);
    if (is_current)
        store_mark_seen(request->fs->store, node_key(node));
    if (node->entry.is_refreshed) {
        version_select(request, node, NULL);
        handle->version = file_copy(&node->entry.file);
    }
    save_base_note_read(request->fs->saves, request_caller(request),
                        save_base_key(request->fs->store, node_codec(node), node_key(node)),
                        &node->entry.file);
    info->keep_cache = !node->entry.is_expired;
    if (!node->entry.was_opened) {
        entry_node_push(request->fs, node);
        ahead_note_open(request->fs, node);
    }
    node->entry.was_opened = true;
    return 0;
}

static int private_open(struct request *request, struct handle *handle, struct fuse_file_info *info)
{
    struct node *const node = handle->node;
    const bool writes = info->flags & (O_ACCMODE | O_TRUNC);
    /* Others can still reach such a node, and may not share it with a writer. */
    if (node->entry.is_taken_over && node->handles > 1 && (writes || node->entry.draft)) {
        estale_retry_begin(request, node->parent, node->name, writes ? RETRY_WRITE : RETRY_READ);
        return -ESTALE;
    }
    const bool is_retry = estale_retry_take(request, node->parent, node->name, RETRY_WRITE);
    const bool is_creation = node->entry.file.serial == 0 && !node->entry.draft;
    estale_retry_note_open(request, !is_creation && (info->flags & O_TRUNC));
    /* The retry has expired, or the open comes through /proc, so the name may be cached again. */
    if (writes && !is_retry && !is_creation && !node->entry.draft)
        notify_entry_changed(request->fs, node_key(node));
    if (writes || is_creation)
        return writer_open(request, handle, info);
    /* A reader should have a version node, which its retry will look up. */
    info->direct_io = true;
    if (estale_retry_begin(request, node->parent, node->name, RETRY_READ))
        return -ESTALE;
    if (!node->entry.draft)
        entry_note_read(request->fs, request_caller(request)->process, node_codec(node),
                        node_key(node), &node->entry.file);
    return 0;
}

static int entry_render(struct fs *fs, struct node *node, struct buffer *out)
{
    const struct codec *const codec = node_codec(node);
    const struct entry_key given = node_key(node);
    /* A refreshed node changes with each reader, and might never be rendered in time. */
    if (!file_is_slow(&node->entry.file) || node->entry.is_refreshed) {
        codec->render(fs->store, given, &node->entry.file, out);
        return 0;
    }
    CLEANUP(file_release) struct file file = file_copy(&node->entry.file);
    const struct name directory = name_copy(given.directory), name = name_copy(given.name);
    slow_begin();
    codec->render(fs->store, (struct entry_key){directory.string, name.string}, &file, out);
    slow_end();
    return file.serial == node->entry.file.serial ? 0 : RENDER_OUTDATED;
}

static int version_read(struct request *request, struct node *node, struct handle *handle,
                        size_t size, off_t offset)
{
    (void)handle;
    const struct codec *const codec = node_codec(node);
    CLEANUP(blob_drop)
    struct blob *rendered = blob_ref(codec->rendered ? codec->rendered(&node->entry.file) : NULL);
    struct text content = blob_text(rendered);
    const int result = rendered ? 0 : node_content(request->fs, node, &content);
    if (result == 0)
        request_reply_part(request, content, size, offset);
    return result;
}

static int private_read(struct request *request, struct node *node, struct handle *handle,
                        size_t size, off_t offset)
{
    (void)handle;
    if (node->entry.draft)
        draft_note_read(node->entry.draft, request_caller(request));
    struct text content = node->entry.draft ? draft_text(node->entry.draft) : TEXT_NONE;
    const int result = content.data ? 0 : node_content(request->fs, node, &content);
    if (result == 0)
        request_reply_part(request, content, size, offset);
    return result;
}

static int entry_write(struct request *request, struct handle *handle, struct text bytes,
                       off_t offset)
{
    if (!handle->writes)
        return -EBADF;
    if (offset == 0)
        draft_note_writer(handle->node->entry.draft, request->thread);
    return draft_write(handle->node->entry.draft, handle->appends ? DRAFT_APPEND : (size_t)offset,
                       bytes);
}

static int entry_flush(struct request *request, struct handle *handle)
{
    return handle->writes ? draft_flush(handle->node->entry.draft, request_caller(request)) : 0;
}

static int entry_sync(struct request *request, struct handle *handle, bool data_only)
{
    (void)data_only;
    return handle->writes ? draft_sync(handle->node->entry.draft, request_caller(request)) : 0;
}

static int private_save(struct fs *fs, struct caller *caller, struct handle *handle)
{
    (void)fs;
    return draft_sync(handle->node->entry.draft, caller);
}

/* A draft with unsaved text stays as it is, and is merged when it is saved. */
static int private_refresh(struct fs *fs, struct handle *handle, pid_t holder)
{
    struct node *const node = handle->node;
    CLEANUP(file_release) struct file stored = {0}, file = {0};
    if ((node->entry.draft && draft_is_dirty(node->entry.draft)) ||
        !store_find(fs->store, node_key(node), &stored) || !node_find_file(fs, node, &file))
        return 0;
    if (node->entry.draft) {
        struct draft *fresh = NULL;
        const int result = draft_open(fs->saves, &(struct caller){.process = node->entry.opener},
                                      node_codec(node), node_key(node), NULL, false, &fresh);
        if (result < 0)
            return result;
        draft_close(node->entry.draft);
        node->entry.draft = fresh;
    }
    node_show(node, &file);
    holder_note_read(fs, handle, holder, &file);
    return 1;
}

static void entry_close(struct fs *fs, struct handle *handle)
{
    struct node *const node = handle->node;
    if (handle->writes && --node->entry.writers == 0)
        draft_close(TAKE(node->entry.draft));
    /*
     * The kernel may keep this node for long. Let it refer to the current version, so that the old
     * one can be freed.
     */
    CLEANUP(file_release) struct file file = {0};
    if (node->handles == 1 && node_find_file(fs, node, &file))
        node_set_file(node, &file);
}

static void entry_release(struct fs *fs, struct node *node)
{
    (void)fs;
    assert(!node->entry.draft && node->entry.writers == 0);
    file_release(&node->entry.file);
}

static const struct node_class CLASS_VERSION = {
    .stat = version_stat,
    .set = entry_set,
    .truncate = version_truncate,
    .release = entry_release,
    .open = version_open,
    .refresh = version_refresh,
    .select = version_select,
    .render = entry_render,
    .read = version_read,
};

static const struct node_class CLASS_DRAFT = {
    .stat = entry_stat,
    .set = entry_set,
    .truncate = private_truncate,
    .release = entry_release,
    .open = private_open,
    .render = entry_render,
    .read = private_read,
    .write = entry_write,
    .flush = entry_flush,
    .sync = entry_sync,
    .close = entry_close,
    .save = private_save,
    .refresh = private_refresh,
};
