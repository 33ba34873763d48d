#include "backend/directory/keep.h"

#include "backend/directory/tree.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <stdlib.h>

enum {
    GENERATIONS_MAX = 1000
};

unsigned archive_generations(const struct directory_backend *self)
{
    unsigned count = 0;
    struct stat status;
    while (count < GENERATIONS_MAX && lstat(place_path(self, count + 1, "").string, &status) == 0)
        count++;
    return count;
}

static int parents_make(const struct directory_backend *self, unsigned place, const char *path)
{
    const struct full_path full = place_path(self, place, path);
    const char *const root = place == PLACE_STORE ? self->common.path : self->state_path;
    return tree_make_parents(root, full.string + strlen(root) + 1, &self->common.status,
                             place != PLACE_KEPT);
}

int archive_make_room(const struct directory_backend *self, const char *path)
{
    for (unsigned place = 1; place <= GENERATIONS_MAX; place++) {
        struct stat status;
        int result = tree_stat(place_path(self, place, "").string, path, &status);
        if (result == -ENOENT && (result = parents_make(self, place, path)) == 0)
            return (int)place;
        if (result < 0 && result != -ENOTDIR)
            return result;
    }
    return -EMLINK;
}

static int unless_missing(int result)
{
    return result == -ENOENT || result == -ENOTDIR ? 0 : result;
}

/* Makes kept/PATH a link to the store's file. Returns 1 if that is the inode `expected`. */
static int link_renew(const struct directory_backend *self, const char *path, uint64_t expected)
{
    const struct full_path kept = place_path(self, PLACE_KEPT, path);
    struct stat status;
    const bool exists = lstat(kept.string, &status) == 0;
    if (exists && status.st_ino == expected)
        return 1;
    /* The old link stays until there is a new one, since the file may be gone again by now. */
    const struct full_path fresh = exists ? state_path_to(self, "kept.tmp") : kept;
    int result =
        exists ? unless_missing(io_unlink(fresh.string)) : parents_make(self, PLACE_KEPT, path);
    if (result == 0)
        result = io_link(place_path(self, PLACE_STORE, path).string, fresh.string);
    if (result == 0 && exists)
        result = io_rename(fresh.string, kept.string, 0);
    if (result < 0)
        return result == -ENOENT ? 0 : result;
    return lstat(kept.string, &status) == 0 && status.st_ino == expected;
}

static bool is_live_elsewhere(const struct catalog *catalog, const struct member *member)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->members[i]->place == PLACE_STORE && !catalog->members[i]->is_struck &&
            catalog->members[i]->profile.fingerprint.inode == member->profile.fingerprint.inode)
            return true;
    return false;
}

int archive_remove(struct directory_backend *self, unsigned place, const char *path)
{
    struct member *const member = catalog_find(&self->catalog, place, path);
    if (member && member->source)
        source_hold(member->source);
    const int result = unless_missing(io_unlink(place_path(self, place, path).string));
    if (result == 0 && member)
        catalog_strike(&self->catalog, member);
    return result;
}

static int member_archive(struct directory_backend *self, struct member *member)
{
    if (is_live_elsewhere(&self->catalog, member))
        return archive_remove(self, PLACE_KEPT, member->path);
    const int place = archive_make_room(self, member->path);
    int result = place;
    if (result > 0)
        result =
            source_rename(member->source, place_path(self, (unsigned)place, member->path).string);
    if (result == 0 && !catalog_move(&self->catalog, member, (unsigned)place, member->path)) {
        path_expect(self, "");
        return -ENOMEM;
    }
    return result;
}

static void path_list_add(void *list, struct text path)
{
    buffer_add(list, path);
    buffer_add_byte(list, '\0');
}

static int other_note(void *context, const char *path, const struct stat *status)
{
    struct directory_backend *const self = context;
    if (S_ISREG(status->st_mode) && !self->format->classify(path).type)
        path_list_add(&self->others, text_of(path));
    return 0;
}

static void companions_list(const struct directory_backend *self, const char *path,
                            const struct summary *summary, struct buffer *list)
{
    if (self->format->companions)
        self->format->companions(path, summary, &(struct text_sink){path_list_add, list});
}

/* for (const char *path = NULL; path_list_next(&list, &path);) */
static bool path_list_next(const struct buffer *list, const char **path)
{
    const struct text paths = buffer_text(list);
    *path = *path ? *path + strlen(*path) + 1 : paths.data;
    return !list->failed && *path < text_end(paths);
}

static int member_keep(struct directory_backend *self, struct member *member)
{
    if (catalog_find(&self->catalog, PLACE_KEPT, member->path))
        return 0;
    int result = link_renew(self, member->path, member->profile.fingerprint.inode);
    if (result <= 0)
        return result;
    result = source_set_path(member->source, place_path(self, PLACE_KEPT, member->path).string);
    member->is_kept = result == 0;
    /* Its companions may have come first, when they belonged with nothing. */
    CLEANUP(buffer_release) struct buffer companions = {0};
    companions_list(self, member->path, &member->profile.fold.summary, &companions);
    for (const char *path = NULL; result == 0 && path_list_next(&companions, &path);)
        if (tree_path_is_plain(text_of(path)))
            result = tree_walk(self->common.path, path,
                               &(struct tree_visitor){.file = other_note, .context = self});
    return companions.failed ? -ENOMEM : result;
}

static bool is_within_any(const struct map *paths, struct text path)
{
    while (path.data && !map_get(paths, path)) {
        const char *const slash = memrchr(path.data, '/', path.size);
        path = slash ? text_between(path.data, slash) : TEXT_NONE;
    }
    return path.data != NULL;
}

static int other_keep(struct directory_backend *self, const char *path,
                      const struct map *companions)
{
    struct stat status;
    int result = tree_stat(self->common.path, path, &status);
    if (result == 0)
        return S_ISREG(status.st_mode) && is_within_any(companions, text_of(path))
                   ? link_renew(self, path, status.st_ino)
                   : 0;
    const struct full_path kept = place_path(self, PLACE_KEPT, path);
    if (result != -ENOENT || lstat(kept.string, &status) < 0 || !S_ISREG(status.st_mode))
        return 0;
    result = archive_make_room(self, path);
    return result < 0
               ? result
               : file_rename_new(kept.string, place_path(self, (unsigned)result, path).string);
}

static int others_keep(struct directory_backend *self)
{
    CLEANUP(buffer_release) struct buffer list = {0};
    CLEANUP(map_release) struct map companions = {0};
    for (size_t i = 0; i < self->catalog.count; i++) {
        const struct member *const member = self->catalog.members[i];
        if (member->place == PLACE_STORE)
            companions_list(self, member->path, &member->profile.fold.summary, &list);
    }
    int failure = list.failed || self->others.failed ? -ENOMEM : 0;
    for (const char *path = NULL; path_list_next(&list, &path);)
        if (!map_put(&companions, text_of(path), self))
            return -ENOMEM;
    for (const char *path = NULL; path_list_next(&self->others, &path);) {
        const int result = other_keep(self, path, &companions);
        failure = result < 0 ? result : failure;
    }
    return failure;
}

void keep_run(struct directory_backend *self)
{
    struct catalog *const catalog = &self->catalog;
    int failure = 0;
    /* What is gone comes first, since another file may need its name in kept/. */
    for (size_t i = 0; self->may_write && i < 2 * catalog->count; i++) {
        struct member *const member = catalog->members[i % catalog->count];
        int result = 0;
        if (!member->source || member->is_struck)
            continue;
        if (i < catalog->count && member->place == PLACE_KEPT)
            result = member_archive(self, member);
        else if (i >= catalog->count && member->place == PLACE_STORE && !member->is_kept &&
                 failure != -EXDEV)
            result = member_keep(self, member);
        failure = result < 0 ? result : failure;
    }
    catalog_sweep(catalog);
    const int result =
        self->may_write && (self->others.size > 0 || self->others.failed) ? others_keep(self) : 0;
    buffer_release(&self->others);
    failure = result < 0 ? result : failure;
    if (failure < 0 && failure != self->keep_failure)
        log_printf(self->common.host.logger, LOG_WARNING,
                   "cannot keep every file in %s: %s; see 'entryfs status'", self->state_path,
                   strerror(-failure));
    self->keep_failure = failure;
}

int keep_release(struct directory_backend *self, const char *path)
{
    struct member *const member = catalog_find(&self->catalog, PLACE_STORE, path);
    /* That link would be the only one to an earlier conversation of the same name. */
    if (catalog_find(&self->catalog, PLACE_KEPT, path))
        return self->keep_failure < 0 ? self->keep_failure : ERROR_BUSY;
    if (member && member->source) {
        source_hold(member->source);
        member->is_kept = false;
    }
    return unless_missing(io_unlink(place_path(self, PLACE_KEPT, path).string));
}

int archive_link_back(struct directory_backend *self, unsigned place, const char *from,
                      const char *to)
{
    const struct full_path target = place_path(self, PLACE_STORE, to);
    int result = parents_make(self, PLACE_STORE, to);
    if (result == 0)
        result = io_link(place_path(self, place, from).string, target.string);
    if (result == 0 && utimensat(AT_FDCWD, target.string, NULL, AT_SYMLINK_NOFOLLOW) < 0)
        result = -errno;
    return result < 0 ? result : file_sync_parent(target.string);
}

struct mover {
    struct directory_backend *self;
    unsigned place;
    const char *from;
    const char *to;
};

static int live_file_move(struct directory_backend *self, const char *from, const char *to)
{
    struct member *const member = catalog_find(&self->catalog, PLACE_STORE, from);
    const struct full_path target = place_path(self, PLACE_STORE, to);
    int result = parents_make(self, PLACE_STORE, to);
    if (result == 0)
        result = keep_release(self, from);
    if (result == 0)
        result = file_rename_new(place_path(self, PLACE_STORE, from).string, target.string);
    if (result == 0 && member && self->format->classify(to).type &&
        catalog_move(&self->catalog, member, PLACE_STORE, to)) {
        if (!member->is_ours)
            member->own_size = member->profile.fingerprint.size;
        member->needs_reading = member->is_ours = true;
    }
    return result < 0 ? result : file_sync_parent(target.string);
}

/* A file that is at the target already stays, and so does the one that was to go there. */
static int companion_file_move(void *context, const char *path, const struct stat *status)
{
    const struct mover *const mover = context;
    struct directory_backend *const self = mover->self;
    if (!mover->to)
        return self->format->classify(path).type ? 0 : archive_remove(self, mover->place, path);
    CLEANUP(pointer_free) char *to = path_printf("%s%s", mover->to, path + strlen(mover->from));
    if (!to || !S_ISREG(status->st_mode) || !tree_path_is_plain(text_of(to)))
        return to ? 0 : -ENOMEM;
    int result = mover->place == PLACE_STORE ? live_file_move(self, path, to)
                                             : archive_link_back(self, mover->place, path, to);
    if (result == 0 && mover->place != PLACE_STORE)
        result = archive_remove(self, mover->place, path);
    return result == -EEXIST ? 0 : result;
}

int companions_move(struct directory_backend *self, const struct companion_move *move)
{
    CLEANUP(buffer_release) struct buffer sources = {0}, targets = {0};
    companions_list(self, move->from, move->old, &sources);
    companions_list(self, move->to ? move->to : move->from, move->wanted, &targets);
    const struct full_path root = place_path(self, move->place, "");
    int result = sources.failed || targets.failed ? -ENOMEM : 0;
    for (const char *from = NULL, *to = NULL;
         result == 0 && path_list_next(&sources, &from) && path_list_next(&targets, &to);) {
        struct mover mover = {self, move->place, from, move->to ? to : NULL};
        if (!tree_path_is_plain(text_of(from)) ||
            (move->place == PLACE_STORE && strcmp(from, to) == 0))
            continue;
        path_expect(self, "");
        result = tree_walk(root.string, from,
                           &(struct tree_visitor){.file = companion_file_move, .context = &mover});
        if (result == 0)
            result = tree_prune(root.string, from);
    }
    return result;
}

struct lister {
    const struct directory_backend *self;
    unsigned place;
    const struct text_sink *paths;
};

static int companion_file_list(void *context, const char *path, const struct stat *status)
{
    const struct lister *const lister = context;
    if (S_ISREG(status->st_mode) && !lister->self->format->classify(path).type)
        lister->paths->add(lister->paths->context,
                           text_of(place_path(lister->self, lister->place, path).string));
    return 0;
}

int directory_list_companions(struct backend *backend, const struct text_sink *paths,
                              struct error *error)
{
    const struct directory_backend *const self = directory_backend_of(backend);
    CLEANUP(buffer_release) struct buffer live = {0};
    for (size_t i = 0; i < self->catalog.count; i++) {
        const struct member *const member = self->catalog.members[i];
        if (member->place == PLACE_STORE)
            companions_list(self, member->path, &member->profile.fold.summary, &live);
    }
    struct lister lister = {self, PLACE_STORE, paths};
    const struct tree_visitor visitor = {.file = companion_file_list, .context = &lister};
    int result = live.failed ? -ENOMEM : 0;
    for (const char *path = NULL; result == 0 && path_list_next(&live, &path);)
        if (tree_path_is_plain(text_of(path)))
            result = tree_walk(backend->path, path, &visitor);
    const unsigned generations = archive_generations(self);
    for (lister.place = 1; result == 0 && lister.place <= generations; lister.place++)
        result = tree_walk(place_path(self, lister.place, "").string, "", &visitor);
    return result < 0 ? error_system(error, result, "list it", backend->path) : 0;
}
