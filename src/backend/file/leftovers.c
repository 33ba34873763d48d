#include "backend/file/leftovers.h"

#include "backend/file/late_lines.h"
#include "backend/file/publish.h"
#include "base/clock.h"
#include "base/io.h"

#include <fcntl.h>

static bool is_old_file(const struct intent *intent, struct fingerprint fingerprint)
{
    const uint64_t *const words = intent->words;
    return fingerprint_equal(fingerprint,
                             (struct fingerprint){words[INTENT_OLD_INODE], words[INTENT_OLD_SIZE],
                                                  (int64_t)words[INTENT_OLD_MODIFIED]});
}

static unsigned temporary_of(const struct intent *intent)
{
    return intent->words[INTENT_TEMPORARY] != 0;
}

/* The rename happened unless the old file is still the store, or the new one still temporary. */
int leftovers_commit_took_effect(struct backend *backend, const struct intent *intent,
                                 struct error *error)
{
    const struct file_backend *const self = file_backend_of(backend);
    if (is_old_file(intent, self->file.fingerprint))
        return 0;
    const char *const path = self->temporary_paths[temporary_of(intent)];
    struct stat status;
    const int result = io_stat(path, &status);
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "read it", path);
    return result < 0 || status.st_ino != intent->words[INTENT_NEW_INODE];
}

/* What the owner made its version from is no longer known. One that does not load is only kept. */
static int overwritten_report(const struct backend *backend, const char *path, struct error *error)
{
    const struct backend_host *const host = &backend->host;
    CLEANUP(changeset_release) struct changeset changeset = {0};
    int result = backend->class->load_snapshot(backend, path, &changeset.after, error);
    if (result == 0)
        result = host->name(host->context, changeset.after, error);
    if (result < 0)
        return result == -EIO || result == -ENOMEM ? result : 0;
    return host->take_in(host->context,
                         &(struct outside_change){&changeset, .is_overwritten = true}, error);
}

static int leftover_examine(struct file_backend *self, unsigned which, const struct intent *intent,
                            bool state_is_lost, struct error *error)
{
    const char *const path = self->temporary_paths[which];
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    struct stat status;
    const int result = fd < 0 ? fd : io_fstat(fd, &status);
    if (result < 0)
        return result == -ENOENT ? 0 : error_system(error, result, "read it", path);
    const int has_lines =
        intent && temporary_of(intent) == which ? late_lines_resume(self, &fd, intent, error) : 0;
    if (has_lines != 0) {
        self->common.busy_path = has_lines > 0 ? path : NULL;
        return has_lines < 0 ? has_lines : 0;
    }
    /*
     * Neither our new file nor the old one as we read it: the owner wrote just before the rename.
     */
    const bool is_overwritten = intent && temporary_of(intent) == which &&
                                status.st_ino != intent->words[INTENT_NEW_INODE] &&
                                !is_old_file(intent, fingerprint_of(&status));
    if (is_overwritten && overwritten_report(&self->common, path, error) < 0)
        return error->code;
    return is_overwritten || state_is_lost ? replaced_file_keep(&self->common, fd, error) : 0;
}

int leftovers_clear(struct backend *backend, const struct intent *intent, bool state_is_lost,
                    struct error *error)
{
    struct file_backend *const self = file_backend_of(backend);
    int result = 0;
    for (unsigned which = 0; which < 2 && result == 0; which++)
        result = leftover_examine(self, which, intent, state_is_lost, error);
    owner_lock_clear(&self->owner_lock, backend->options.remembered, backend->path,
                     backend->given_path);
    if (result == 0 && intent && backend->busy_path) {
        /*
         * That commit goes on where it was cut short. If the file is held open, a refresh ends it.
         */
        self->temporary = temporary_of(intent) ^ 1;
        backend->expires = clock_monotonic() + RACE_WINDOW;
        result = publish_clear_temporary(self, error);
        if (result == 0)
            result = replaced_file_check(backend, error);
        return result == ERROR_BUSY ? 0 : result;
    }
    self->has_intent = intent != NULL;
    for (self->temporary = 0; self->temporary < 2 && result == 0; self->temporary++)
        result = publish_clear_temporary(self, error);
    self->temporary = 0;
    return result;
}
