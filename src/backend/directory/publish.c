/*
 * One change replaces one file. No line of the owner's is lost, because of this order:
 *
 * 1. Take the owner's lock, if it has one, and give way if anyone has the file open for writing.
 * 2. Write and sync the new file under a temporary name, and record the intent.
 * 3. Take a lease (fcntl(2)) on the old file, which holds back whoever opens it for writing. Check
 *    that it has at most grown, and carry what it has gained over to the new file.
 * 4. Take a lease on the new file too, and rename it into place.
 * 5. Let go of the old file. A writer that was held back now writes to that one, so wait for it,
 *    and carry its lines over as well. Its next lines wait for the new file, and so stay in order.
 * 6. Let go of the new file, and sync the directory. late.c goes on watching the old one.
 */
#include "backend/directory/publish.h"

#include "backend/directory/edit.h"
#include "backend/directory/keep.h"
#include "backend/directory/late.h"
#include "backend/directory/tree.h"
#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>

enum {
    /* Of a millisecond each: how long an owner that appends may take from open to close. */
    WRITER_WAITS = 50
};

/* One change on its way. */
struct job {
    struct directory_backend *self;
    struct entry_key key;
    struct entry *after;     /* pinned; null to delete */
    struct member *member;   /* the file that is replaced or deleted, or null */
    struct member *archived; /* the file that is revived, or null */
    struct edit edit;
    struct owner_hold hold;
    int fd;                  /* of `member` */
    struct fingerprint seen; /* that file, as far as the new one has its bytes */
    bool is_applied;
};

static void job_release(struct job *job)
{
    entry_drop(&job->after);
    edit_release(&job->edit);
    fd_close(&job->fd);
    for (size_t i = 0; i < COUNT_OF(job->hold.fds); i++)
        fd_close(&job->hold.fds[i]);
}

static struct full_path old_path(const struct job *job)
{
    return place_path(job->self, job->member->place, job->member->path);
}

static int overtaken(struct job *job, struct error *error)
{
    path_expect(job->self,
                job->member && job->member->place == PLACE_STORE ? job->member->path : "");
    return error_set(error, ERROR_OVERTAKEN,
                     "its owner keeps writing it; the change stays queued until that pauses");
}

/* Waits a moment for writers to close the old file. On success the caller has the lease. */
static int lease_await(const struct job *job, int waits, struct error *error)
{
    while (lease_take(job->fd) == WRITERS_SOME) {
        if (waits-- == 0)
            return error_set(error, ERROR_BUSY,
                             "another program has it open for writing; the change stays queued "
                             "until that closes it");
        clock_sleep(MILLISECOND);
    }
    return 0;
}

/* Checks that the old file is in place, and has at most grown. */
static int old_check(struct job *job, bool may_grow, struct error *error)
{
    struct stat status;
    const int result = io_stat(old_path(job).string, &status);
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "read it", old_path(job).string);
    const struct fingerprint now = result == 0 ? fingerprint_of(&status) : (struct fingerprint){0};
    return fingerprint_equal(now, job->seen) ||
                   (may_grow && now.inode == job->seen.inode && now.size > job->seen.size)
               ? 0
               : overtaken(job, error);
}

static int owner_exclude(struct job *job, struct error *error)
{
    const struct directory_format *const format = job->self->format;
    const struct member *const member = job->member;
    if (member->place == PLACE_STORE && format->hold &&
        format->hold(job->self->common.path, member->path, &member->profile.fold.summary,
                     &job->hold, error) < 0)
        return error->code;
    job->seen = member->profile.fingerprint;
    job->seen.size = member->profile.fold.size;
    job->fd = io_open(old_path(job).string, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    if (job->fd < 0)
        return job->fd == -ENOENT ? overtaken(job, error)
                                  : error_system(error, job->fd, "read it", old_path(job).string);
    const int result = lease_await(job, 2, error);
    lease_release(job->fd);
    return result;
}

static bool has_other_name(const struct catalog *catalog, const struct member *member)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (catalog->members[i] != member && !catalog->members[i]->is_struck &&
            catalog->members[i]->profile.fingerprint.inode == member->profile.fingerprint.inode)
            return true;
    return false;
}

static bool is_in_archive(const struct job *job)
{
    return strcmp(job->key.directory, ARCHIVE_DIRECTORY) == 0;
}

static bool job_moves(const struct job *job)
{
    return job->member && strcmp(job->member->path, job->edit.revision.path) != 0;
}

static int target_check(struct job *job, struct error *error)
{
    struct stat status;
    const char *const path = job->edit.revision.path;
    if (is_in_archive(job) || (job->member && !job_moves(job)) ||
        tree_stat(job->self->common.path, path, &status) < 0)
        return 0;
    if (S_ISREG(status.st_mode) && job->self->skipped.size == 0 &&
        !catalog_find(&job->self->catalog, PLACE_STORE, path))
        return overtaken(job, error);
    return error_set(error, ERROR_INVALID,
                     "the store has another file at %s; remove that one, or change the id", path);
}

/* Does all that can refuse a change, and writes nothing. */
static int job_prepare(struct job *job, const struct change *change, struct error *error)
{
    struct directory_backend *const self = job->self;
    job->member = catalog_find_named(&self->catalog, job->key);
    if (entry_digest(job->member ? job->member->entry : NULL) != entry_digest(change->before))
        return overtaken(job, error);
    if (job->member && owner_exclude(job, error) < 0)
        return error->code;
    if (!change->after)
        return profile_is_too_large(&job->member->profile) &&
                       !has_other_name(&self->catalog, job->member)
                   ? edit_refuse_too_large(error)
                   : 0;
    if (!job->member && !is_in_archive(job))
        job->archived = catalog_find_named(&self->catalog,
                                           (struct entry_key){ARCHIVE_DIRECTORY, job->key.name});
    const struct member *const origin = job->member ? job->member : job->archived;
    job->after = entry_ref(change->after);
    /* A snapshot's version that is gone does not come back by trying again. */
    if (entry_pin(&job->after, error) < 0)
        return error->code = error->code == ERROR_OVERTAKEN ? -EIO : error->code;
    const struct edit_args args = {self->catalog.format,
                                   self->common.path,
                                   job->key.directory,
                                   entry_text(job->after),
                                   origin ? stand_in_of(origin->entry) : NULL,
                                   job->archived != NULL};
    return edit_make(&job->edit, &args, error) < 0 ? error->code : target_check(job, error);
}

int publish_finish(struct directory_backend *self, struct error *error)
{
    const int result = self->unsynced ? file_sync_parent(self->unsynced) : 0;
    if (result < 0 && result != -ENOENT)
        return error_system(error, result, "sync its directory", self->unsynced);
    free(TAKE(self->unsynced));
    return 0;
}

/* ---- Deleting ---- */

static int job_delete(struct job *job, struct error *error)
{
    struct directory_backend *const self = job->self;
    struct member *const member = job->member;
    const struct summary *const summary = &member->profile.fold.summary;
    const struct full_path path = old_path(job);
    CLEANUP(pointer_free) char *unsynced = strdup(path.string);
    if (!unsynced)
        return error_no_memory(error);
    if (lease_await(job, WRITER_WAITS, error) < 0 || old_check(job, false, error) < 0)
        return error->code;
    int result = 0;
    if (member->place != PLACE_STORE) {
        result = companions_move(
            self, &(struct companion_move){member->place, member->path, summary, NULL, summary});
        if (result == 0)
            result = archive_remove(self, member->place, member->path);
    } else if ((result = keep_release(self, member->path)) == 0) {
        /* A line that comes too late finds no new file, and so takes the old one to the archive. */
        struct late_file *const late = late_begin(self, path.string,
                                                  &(struct late_file){.path = (char *)member->path,
                                                                      .inode = job->seen.inode,
                                                                      .carried = job->seen});
        result = late ? io_unlink(path.string) : -ENOMEM;
        if (result < 0 && late)
            late_end(self, late);
    }
    if (result < 0)
        return error_system(error, result, "remove it", path.string);
    if (member->place == PLACE_STORE && self->format->report_removal)
        self->format->report_removal(self->common.path, member->path,
                                     &(struct text_sink){notice_add, self});
    catalog_strike(&self->catalog, member);
    job->is_applied = true;
    self->unsynced = TAKE(unsynced);
    return 0;
}

/* ---- Writing ---- */

static struct intent intent_of(uint64_t inode, const char *path)
{
    return (struct intent){{inode, text_hash(text_of(path))}};
}

int directory_was_committed(struct backend *backend, const struct intent *intent,
                            struct error *error)
{
    (void)error;
    const struct catalog *const catalog = &directory_backend_of(backend)->catalog;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct member *const member = catalog->members[i];
        const struct intent own = intent_of(member->profile.fingerprint.inode, member->path);
        if (own.words[0] == intent->words[0] && own.words[1] == intent->words[1])
            return 1;
    }
    return 0;
}

/* The new file, and where it is to go. */
struct target {
    unsigned place;
    struct full_path path;
    char *temporary;
    struct atomic_file file;
    uint64_t inode;
};

static void target_release(struct target *target)
{
    atomic_file_release(&target->file);
    free(target->temporary);
}

static int target_locate(const struct job *job, struct target *target)
{
    const struct directory_backend *const self = job->self;
    const char *const path = job->edit.revision.path;
    int result = job->member ? (int)job->member->place : PLACE_STORE;
    if (!is_in_archive(job))
        result = tree_make_parents(self->common.path, path, &self->common.status, true);
    else if (!job->member)
        result = archive_make_room(self, path);
    if (result < 0)
        return result;
    target->place = (unsigned)result;
    target->path = place_path(self, target->place, path);
    CLEANUP(pointer_free) char *parent = path_parent(target->path.string);
    target->temporary = parent ? path_printf("%s/" TEMPORARY_NAME, parent) : NULL;
    return target->temporary ? 0 : -ENOMEM;
}

static int target_write(const struct job *job, struct target *target)
{
    int result = atomic_file_begin(&target->file, target->temporary);
    if (result == 0 && job->member)
        result = file_copy_access(job->fd, target->file.fd);
    else if (result == 0)
        state_hand_over(target->temporary, &job->self->common.status);
    if (result == 0)
        result = file_write(target->file.fd, buffer_text(&job->edit.bytes));
    if (result == 0)
        result = io_sync(target->file.fd);
    struct stat status;
    if (result == 0 && (result = io_fstat(target->file.fd, &status)) == 0)
        target->inode = status.st_ino;
    return result;
}

/* Step 5. What fails here, late.c does again. */
static void held_back_carry(struct job *job, struct target *target, struct late_file *late)
{
    const bool was_wanted = lease_is_wanted(job->fd);
    lease_release(job->fd);
    if (job->edit.syntax != SYNTAX_LINES)
        return;
    if (was_wanted && lease_await(job, WRITER_WAITS, &(struct error){0}) == 0)
        lease_release(job->fd);
    (void)tail_carry(job->fd, target->file.fd, &job->seen);
    late_note(job->self, late, job->seen);
}

/* Steps 3 to 5, with the lease on the old file. Returns a negative errno. */
static int target_replace(struct job *job, struct target *target)
{
    struct directory_backend *const self = job->self;
    struct member *const member = job->member;
    int result = tail_carry(job->fd, target->file.fd, &job->seen);
    source_hold(member->source);
    if (result == 0 && member->place == PLACE_STORE)
        result = keep_release(self, member->path);
    if (result < 0)
        return result;
    struct late_file *const late = late_begin(
        self, old_path(job).string,
        &(struct late_file){
            .path = (char *)job->edit.revision.path, .inode = target->inode, .carried = job->seen});
    if (!late)
        return -ENOMEM;
    /* The old file moves first, so that a crash never leaves two. */
    if (job_moves(job) &&
        (result = file_rename_new(old_path(job).string, target->path.string)) == 0 &&
        !catalog_move(&self->catalog, member, PLACE_STORE, job->edit.revision.path))
        result = -ENOMEM;
    const bool has_lease = result == 0 && fcntl(target->file.fd, F_SETSIG, SIGURG) == 0 &&
                           io_lease(target->file.fd, F_WRLCK) == 0;
    if (result == 0)
        result = atomic_file_rename(&target->file, target->path.string, true);
    if (result == 0)
        held_back_carry(job, target, late);
    else
        late_end(self, late);
    if (has_lease)
        lease_release(target->file.fd);
    return result;
}

/* The next survey reads the file, under the id that it was saved with. */
static void member_expect(struct job *job, unsigned place)
{
    struct directory_backend *const self = job->self;
    struct member *const member =
        job->member ? job->member : catalog_add(&self->catalog, place, job->edit.revision.path);
    job->is_applied = true;
    if (!member) {
        path_expect(self, "");
        return;
    }
    member->needs_reading = member->is_ours = true;
    member->own_size = job->edit.bytes.size;
    if (!job->member)
        name_decode(&member->id, job->key.name);
    if (member->id.failed)
        buffer_release(&member->id);
}

static int companions_follow(struct job *job)
{
    const struct revision *const revision = &job->edit.revision;
    if (!job->archived && !job_moves(job))
        return 0;
    const struct companion_move move = {job->archived ? job->archived->place : PLACE_STORE,
                                        revision->old_path, &revision->old, revision->path,
                                        &revision->wanted};
    return companions_move(job->self, &move);
}

static int target_publish(struct job *job, struct target *target, struct error *error)
{
    const struct backend_host *const host = &job->self->common.host;
    int result = target_write(job, target);
    if (result < 0)
        return error_system(error, result, "write it", target->path.string);
    const struct intent intent = intent_of(target->inode, job->edit.revision.path);
    if (host->set_intent(host->context, &intent, error) < 0)
        return error->code;
    if (job->member && (lease_await(job, WRITER_WAITS, error) < 0 ||
                        old_check(job, job->edit.may_carry, error) < 0))
        return error->code;
    result = companions_follow(job);
    if (result == 0)
        result = job->member ? target_replace(job, target)
                             : atomic_file_rename(&target->file, target->path.string, false);
    if (result == 0)
        return 0;
    path_expect(job->self, "");
    return result == -EEXIST ? overtaken(job, error)
                             : error_system(error, result, "replace it", target->path.string);
}

static int too_large_link(struct job *job, struct error *error)
{
    const char *const path = job->edit.revision.path;
    int result = companions_follow(job);
    if (result == 0)
        result = archive_link_back(job->self, job->archived->place, path, path);
    if (result < 0)
        return error_system(error, result, "put it back", path);
    member_expect(job, PLACE_STORE);
    return 0;
}

static int job_write(struct job *job, struct error *error)
{
    struct directory_backend *const self = job->self;
    const struct edit *const edit = &job->edit;
    if (edit->is_too_large)
        return too_large_link(job, error);
    CLEANUP(target_release) struct target target = {.file = ATOMIC_FILE_NONE};
    const int result = target_locate(job, &target);
    if (result == -ENOTDIR)
        return error_set(error, ERROR_INVALID,
                         "the path %s leads through a link or a file; change \"path\" or "
                         "\"project\"",
                         edit->revision.path);
    if (result < 0)
        return error_system(error, result, "make its directory", edit->revision.path);
    if (!is_in_archive(job) && self->format->prepare &&
        self->format->prepare(&edit->revision, error) < 0)
        return error->code;
    if (job->member && !job_moves(job) &&
        text_equal(buffer_text(&edit->bytes), buffer_text(&edit->old_bytes))) {
        job->is_applied = true;
        return 0;
    }
    CLEANUP(pointer_free) char *unsynced = strdup(target.path.string);
    if (!unsynced)
        return error_no_memory(error);
    if (target_publish(job, &target, error) < 0)
        return error->code;
    member_expect(job, target.place);
    self->unsynced = TAKE(unsynced);
    if (!is_in_archive(job) && self->format->report_revision)
        self->format->report_revision(&edit->revision, &(struct text_sink){notice_add, self});
    return 0;
}

static int change_run(struct directory_backend *self, const struct change *change, bool is_trial,
                      bool *is_applied, struct error *error)
{
    CLEANUP(job_release)
    struct job job = {self, change_key(change), .hold = {{-1, -1}}, .fd = -1};
    /* A sub-agent leaves the archive with its conversation, before its own turn comes. */
    if (entry_digest(change->before) == entry_digest(change->after) ||
        (!change->after && is_in_archive(&job) && !catalog_find_named(&self->catalog, job.key))) {
        *is_applied = true;
        return 0;
    }
    /* Only one directory is remembered as unsynced, so an earlier failure is made good first. */
    int result = is_trial ? 0 : publish_finish(self, error);
    if (result == 0)
        result = job_prepare(&job, change, error);
    if (result == 0 && !is_trial)
        result = job.after ? job_write(&job, error) : job_delete(&job, error);
    if (job.fd >= 0)
        lease_release(job.fd);
    if (result == 0 && !is_trial)
        result = publish_finish(self, error);
    *is_applied = job.is_applied;
    if (result < 0 && !error->file[0]) {
        CLEANUP(pointer_free) char *name = path_printf("%s/%s", job.key.directory, job.key.name);
        error_in_file(error, name ? name : job.key.name);
    }
    return result;
}

/* The host learns of the files that were replaced before a failure as it would from the owner. */
int directory_commit(struct backend *backend, const struct changeset *changeset, bool *is_applied,
                     struct error *error)
{
    struct directory_backend *const self = directory_backend_of(backend);
    const size_t count = changeset->count;
    int result = 0;
    for (size_t i = 0; result == 0 && count > 1 && i < count; i++)
        result = change_run(self, &changeset->changes[i], true, &(bool){false}, error);
    /* Deletions come last, since a file that is revived needs the one in the archive. */
    size_t left = count;
    for (size_t i = 0; result == 0 && i < 2 * count; i++) {
        const struct change *const change = &changeset->changes[i % count];
        bool is_done = false;
        if ((change->after != NULL) == (i < count))
            result = change_run(self, change, false, &is_done, error);
        left -= is_done;
    }
    *is_applied = left == 0;
    self->catalog.has_news = true;
    return result;
}
