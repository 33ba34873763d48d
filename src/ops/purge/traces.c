/*
 * Searching side files, neighbours and git repositories. The bool results are false without memory.
 */
#include "ops/purge/traces.h"

#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <dirent.h>
#include <fts.h>
#include <stdlib.h>

static void file_search(const struct purge_job *job, const char *path, enum trace trace)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    struct stat status;
    const bool is_regular = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    const int result = is_regular ? file_read_path(path, IMAGE_SIZE_MAX, &bytes) : 0;
    if (secret_occurs(job->secret, buffer_text(&bytes)) ||
        secret_occurs(job->secret, text_of(path_name(path))))
        job->found(job->context, trace, path);
    else if (result < 0 && result != -ENOENT)
        job->found(job->context, TRACE_UNREADABLE, path);
}

static int name_compare(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool side_files_search(const struct store_info *info, const struct purge_job *job)
{
    CLEANUP(pointer_free) char *root = state_file_path(info->state_path, STATE_FILE_SIDE_FILES);
    const int flags = FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV;
    FTS *const tree = root ? fts_open((char *[]){root, NULL}, flags, name_compare) : NULL;
    if (!tree)
        return false;
    for (FTSENT *file; (file = fts_read(tree));) {
        if (file->fts_level == 0 || file->fts_info == FTS_DP)
            continue;
        if (file->fts_info == FTS_D && strcmp(file->fts_name, ".git") == 0) {
            job->found(job->context, TRACE_GIT, file->fts_path);
            fts_set(tree, file, FTS_SKIP);
        } else if (file->fts_info == FTS_DNR) {
            job->found(job->context, TRACE_UNREADABLE, file->fts_path);
        } else {
            file_search(job, file->fts_path, TRACE_SIDE_FILE);
        }
    }
    fts_close(tree);
    return true;
}

static bool is_neighbour(const struct store_info *info, const char *store, const char *name)
{
    const char *const own = path_name(store), *const dot = strrchr(own, '.');
    const struct text stem = dot && dot > own ? text_between(own, dot) : text_of(own);
    const char *const prefix = info->format->owner_backup_prefix;
    const char *const real = path_name(info->path);
    const bool is_ours =
        text_starts_with(text_of(name), text_of(real)) &&
        (!name[strlen(real)] || text_starts_with(text_of(name + strlen(real)), TEXT(STATE_SUFFIX)));
    /* Editors put a dot or a hash before the name. */
    return !is_ours && (text_starts_with(text_of(name), stem) ||
                        text_starts_with(text_of(name + (*name == '.' || *name == '#')), stem) ||
                        (prefix && text_starts_with(text_of(name), text_of(prefix))));
}

/* Skips directories without so much as a stat, since one of them may be our own mountpoint. */
static bool neighbours_search(const struct store *open, const char *store,
                              const struct purge_job *job)
{
    const struct store_info *const info = store_info(open);
    CLEANUP(pointer_free) char *parent = path_parent(store);
    struct dirent **names = NULL;
    const int count = parent ? scandir(parent, &names, NULL, alphasort) : -1;
    if (parent && count < 0)
        job->found(job->context, TRACE_UNREADABLE, parent);
    bool has_memory = parent != NULL;
    for (int i = 0; i < count; i++) {
        CLEANUP(pointer_free) struct dirent *name = names[i];
        if ((name->d_type != DT_REG && name->d_type != DT_UNKNOWN) ||
            !is_neighbour(info, store, name->d_name))
            continue;
        CLEANUP(pointer_free) char *path = path_printf("%s/%s", parent, name->d_name);
        if (path && !store_owns_file(open, path))
            file_search(job, path, TRACE_NEIGHBOUR);
        has_memory = has_memory && path;
    }
    free(names);
    return has_memory;
}

static bool repository_find(const char *store, const struct purge_job *job)
{
    for (const char *end = store + strlen(store);
         (end = memrchr(store, '/', (size_t)(end - store)));) {
        CLEANUP(pointer_free) char *path = path_printf("%.*s/.git", (int)(end - store), store);
        if (!path)
            return false;
        if (io_stat(path, &(struct stat){0}) == 0) {
            job->found(job->context, TRACE_GIT, path);
            break;
        }
    }
    return true;
}

int traces_find(const struct store *store, const struct purge_job *job, struct error *error)
{
    const struct store_info *const info = store_info(store);
    const bool is_linked = strcmp(info->path, info->given_path) != 0;
    const bool has_memory = side_files_search(info, job) &&
                            neighbours_search(store, info->path, job) &&
                            (!is_linked || neighbours_search(store, info->given_path, job)) &&
                            repository_find(info->path, job);
    return has_memory && !job->secret->failed ? 0 : error_no_memory(error);
}
