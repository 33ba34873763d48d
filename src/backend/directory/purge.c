#include "backend/directory/purge.h"

#include "backend/directory/keep.h"
#include "backend/directory/late.h"
#include "backend/directory/line_reader.h"
#include "backend/directory/publish.h"
#include "backend/directory/snapshot.h"
#include "backend/directory/tree.h"
#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>

struct replacement {
    int old;
    char *temporary;
    struct atomic_file file;
};

#define REPLACEMENT_NONE ((struct replacement){-1, NULL, ATOMIC_FILE_NONE})

static void replacement_release(struct replacement *replacement)
{
    fd_close(&replacement->old);
    atomic_file_release(&replacement->file);
    pointer_free(&replacement->temporary);
}

static int replacement_begin(struct replacement *replacement, const char *path)
{
    CLEANUP(pointer_free) char *parent = path_parent(path);
    replacement->temporary = parent ? path_printf("%s/" TEMPORARY_NAME, parent) : NULL;
    replacement->old = replacement->temporary ? io_open(path, O_RDONLY | O_NOFOLLOW, 0) : -ENOMEM;
    const int result = replacement->old < 0
                           ? replacement->old
                           : atomic_file_begin(&replacement->file, replacement->temporary);
    return result < 0 ? result : file_copy_access(replacement->old, replacement->file.fd);
}

static int replacement_commit(struct replacement *replacement, const char *path)
{
    struct stat status;
    if (io_fstat(replacement->old, &status) == 0)
        (void)futimens(replacement->file.fd, (struct timespec[]){status.st_atim, status.st_mtim});
    return atomic_file_commit(&replacement->file, path, true);
}

int file_replace(const char *path, struct text bytes)
{
    CLEANUP(replacement_release) struct replacement replacement = REPLACEMENT_NONE;
    int result = replacement_begin(&replacement, path);
    if (result == 0)
        result = file_write(replacement.file.fd, bytes);
    return result < 0 ? result : replacement_commit(&replacement, path);
}

/* Returns 1, 0 or a negative errno. A file that is gone holds nothing. */
static int file_holds(const char *path, enum file_syntax syntax, struct secret *secret)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    CLEANUP(line_reader_release) struct line_reader reader = {fd, 0, UINT64_MAX, .syntax = syntax};
    for (struct text lines; line_reader_next_run(&reader, &lines);)
        if (secret_occurs(secret, lines))
            return 1;
    return secret->failed ? -ENOMEM : reader.result;
}

int file_purge(const struct file_purge *purge)
{
    int result = file_holds(purge->path, purge->syntax, purge->secret);
    if (result <= 0 || purge->is_dry)
        return result;
    CLEANUP(replacement_release) struct replacement replacement = REPLACEMENT_NONE;
    CLEANUP(buffer_release) struct buffer clean = {0};
    result = replacement_begin(&replacement, purge->path);
    CLEANUP(line_reader_release)
    struct line_reader reader = {replacement.old, 0, purge->size, .syntax = purge->syntax};
    for (struct text lines; result == 0 && line_reader_next_run(&reader, &lines); clean.size = 0) {
        while (lines.size > 0)
            secret_redact_text(purge->secret, line_take(&lines, purge->syntax), &clean);
        result = clean.failed || purge->secret->failed
                     ? -ENOMEM
                     : file_write(replacement.file.fd, buffer_text(&clean));
    }
    if (result == 0)
        result = reader.result < 0 ? reader.result : replacement_commit(&replacement, purge->path);
    return result < 0 ? result : 1;
}

struct purger {
    struct directory_backend *self;
    struct secret *secret;
    bool is_dry;
    unsigned place;
    int outcome;
};

static void left_note(struct purger *purger, const char *path, const char *why)
{
    CLEANUP(buffer_release) struct buffer notice = {0};
    buffer_printf(&notice, "a purge left its secret in %s, %s", path, why);
    if (!purger->is_dry)
        notice_add(purger->self, buffer_text(&notice));
    purger->outcome |= PURGE_LEFT;
}

/* The store's companions are those files that kept/ has. */
static int file_visit(void *context, const char *path, const struct stat *status)
{
    struct purger *const purger = context;
    struct directory_backend *const self = purger->self;
    const unsigned place = purger->place == PLACE_KEPT ? PLACE_STORE : purger->place;
    const struct full_path full = place_path(self, place, path);
    const struct member *const member = catalog_find(&self->catalog, place, path);
    if (!S_ISREG(status->st_mode) || (member && !profile_is_too_large(&member->profile)))
        return 0;
    const bool is_owners = member && place == PLACE_STORE;
    const struct file_purge purge = {full.string, member ? member->kind.syntax : SYNTAX_DOCUMENT,
                                     UINT64_MAX, purger->secret, purger->is_dry || is_owners};
    const int result = file_purge(&purge);
    if (result <= 0)
        return result;
    if (is_owners)
        left_note(purger, full.string, "which is past the limit for an entry; edit or remove it");
    else
        purger->outcome |= PURGE_FOUND;
    path_expect(self, "");
    return 0;
}

static void copy_check(void *context, struct text path)
{
    struct purger *const purger = context;
    CLEANUP(pointer_free) char *string = text_copy(path);
    purger->secret->failed |= !string;
    if (string && file_holds(string, SYNTAX_DOCUMENT, purger->secret) > 0)
        left_note(purger, string, "which is the owner's; remove it there");
}

int directory_purge(struct backend *backend, const char *snapshot, struct secret *secret,
                    bool is_dry, struct error *error)
{
    struct directory_backend *const self = directory_backend_of(backend);
    if (snapshot) {
        const int result = snapshot_purge(self, snapshot, secret, is_dry, error);
        return result > 0 ? PURGE_FOUND : result;
    }
    if (!is_dry && late_settle(self, true, error) < 0)
        return error->code;
    struct purger purger = {self, secret, is_dry, .outcome = 0};
    int result = is_dry ? 0 : snapshot_links_prune(self);
    const unsigned generations = archive_generations(self);
    for (unsigned i = 0; result == 0 && i <= generations; i++) {
        purger.place = i > 0 ? i : PLACE_KEPT;
        result = tree_walk(place_path(self, purger.place, "").string, "",
                           &(struct tree_visitor){.file = file_visit, .context = &purger});
    }
    if (self->format->other_copies)
        self->format->other_copies(backend->path, &(struct text_sink){copy_check, &purger});
    if (result < 0 || secret->failed)
        return error_system(error, result < 0 ? result : -ENOMEM, "clean it", self->state_path);
    /* This renews the links to the files that were replaced. */
    if (backend->class->refresh(backend, error) < 0)
        return error->code;
    index_save(self);
    return purger.outcome;
}
