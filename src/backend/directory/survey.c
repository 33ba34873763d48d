#include "backend/directory/survey.h"

#include "backend/directory/keep.h"
#include "backend/directory/line_reader.h"
#include "backend/directory/publish.h"
#include "backend/directory/tree.h"
#include "base/file.h"
#include "base/io.h"
#include "base/parallel.h"

#include <fcntl.h>
#include <stdlib.h>

/* The least number of bytes that is worth more threads. */
#define PARALLEL_BYTES_MIN ((uint64_t)8 << 20)

struct survey {
    struct directory_backend *self;
    unsigned place;
    uint64_t bytes; /* that are to be read, roughly */
};

static void skipped_note(struct directory_backend *self, const char *path, const char *why)
{
    if (self->skipped.size == 0)
        buffer_printf(&self->skipped, "%s is not shown or kept: %s", path, why);
}

/* ---- Which files are there ---- */

static int member_found(struct survey *survey, const char *path, const struct stat *status)
{
    struct directory_backend *const self = survey->self;
    struct member *member = catalog_find(&self->catalog, survey->place, path);
    if (!member && !(member = catalog_add(&self->catalog, survey->place, path)))
        return -ENOMEM;
    member->is_found = true;
    const struct fingerprint now = fingerprint_of(status), known = member->profile.fingerprint;
    member->needs_reading |= !fingerprint_equal(now, known);
    if (member->needs_reading)
        survey->bytes += now.size > known.size ? now.size - known.size : now.size;
    else if (!member->source)
        member->source = source_new(place_path(self, survey->place, path).string);
    return member->source || member->needs_reading ? 0 : -ENOMEM;
}

static int other_found(struct directory_backend *self, const char *path)
{
    if (self->format->companions)
        buffer_add(&self->others, (struct text){path, strlen(path) + 1});
    return self->others.failed ? -ENOMEM : 0;
}

static int file_found(void *context, const char *path, const struct stat *status)
{
    struct survey *const survey = context;
    struct directory_backend *const self = survey->self;
    if (!tree_path_is_plain(text_of(path)))
        return 0;
    if (strcmp(path_name(path), TEMPORARY_NAME) == 0) {
        if (!self->published)
            buffer_printf(&self->leftovers, "%s%c", place_path(self, survey->place, path).string,
                          0);
        return 0;
    }
    const bool is_entry = self->format->classify(path).type != NULL;
    struct stat target;
    if (S_ISLNK(status->st_mode) &&
        (is_entry || (stat(place_path(self, survey->place, path).string, &target) == 0 &&
                      S_ISDIR(target.st_mode))))
        skipped_note(self, path, "it is a symbolic link; mount what it leads to as well");
    if (!S_ISREG(status->st_mode))
        return 0;
    if (is_entry)
        return member_found(survey, path, status);
    return survey->place == PLACE_STORE ? other_found(self, path) : 0;
}

static int directory_found(void *context, const char *path)
{
    struct directory_backend *const self = ((struct survey *)context)->self;
    tree_watch_add(&self->watch, place_path(self, PLACE_STORE, path).string, path);
    return 0;
}

/* The member's file has left the store. It lives on if kept/ has it. */
static int member_depart(struct directory_backend *self, struct member *member)
{
    struct stat status;
    const int result = tree_stat(place_path(self, PLACE_KEPT, "").string, member->path, &status);
    if (result < 0 && result != -ENOENT)
        return result;
    if (result < 0 || member->place != PLACE_STORE ||
        catalog_find(&self->catalog, PLACE_KEPT, member->path)) {
        catalog_strike(&self->catalog, member);
        return 0;
    }
    if (!catalog_move(&self->catalog, member, PLACE_KEPT, member->path))
        return -ENOMEM;
    if (!member->is_kept)
        source_drop(&member->source);
    member->is_ours = false;
    return member_found(&(struct survey){self, .place = PLACE_KEPT}, member->path, &status);
}

/* Only the file's own absence counts: a directory that cannot be listed has deleted nothing. */
static int member_missed(struct directory_backend *self, struct member *member)
{
    struct stat status;
    const int result = tree_stat(place_path(self, member->place, "").string, member->path, &status);
    if (result == -ENOENT || (result == 0 && !S_ISREG(status.st_mode)))
        return member_depart(self, member);
    return result == -EACCES ? 0 : result;
}

/* Finds what was deleted or replaced while there was no index to remember it. */
static int kept_found(void *context, const char *path, const struct stat *status)
{
    struct survey *const survey = context;
    struct directory_backend *const self = survey->self;
    if (!self->format->classify(path).type)
        return other_found(self, path);
    const struct member *const live = catalog_find(&self->catalog, PLACE_STORE, path);
    if (live && (live->profile.fingerprint.inode != 0 || live->is_ours) &&
        !catalog_find(&self->catalog, PLACE_KEPT, path))
        return 0;
    struct stat present;
    const int result = tree_stat(self->common.path, path, &present);
    if (result == -ENOENT || (result == 0 && present.st_ino != status->st_ino))
        return file_found(survey, path, status);
    return result == -EACCES ? 0 : result;
}

static int missing_find(struct directory_backend *self, bool of_store)
{
    int result = 0;
    for (size_t i = 0; i < self->catalog.count && result == 0; i++) {
        struct member *const member = self->catalog.members[i];
        if (!member->is_found && !member->is_struck && (member->place == PLACE_STORE) == of_store)
            result = member_missed(self, member);
    }
    return result;
}

static int place_walk(struct survey *survey, unsigned place, struct tree_visitor visitor)
{
    survey->place = place;
    visitor.context = survey;
    return tree_walk(place_path(survey->self, place, "").string, "", &visitor);
}

static int all_find(struct survey *survey)
{
    struct directory_backend *const self = survey->self;
    for (size_t i = 0; i < self->catalog.count; i++)
        self->catalog.members[i]->is_found = false;
    buffer_release(&self->skipped);
    buffer_release(&self->others);
    struct stat root;
    self->watch.has_gaps = io_stat(self->common.path, &root) < 0;
    if (self->format->titles_file) {
        CLEANUP(pointer_free)
        char *parent = path_parent(place_path(self, PLACE_STORE, self->format->titles_file).string);
        if (!parent)
            return -ENOMEM;
        tree_watch_add(&self->watch, parent, NULL);
    }
    int result =
        place_walk(survey, PLACE_STORE,
                   (struct tree_visitor){.directory = directory_found, .file = file_found});
    if (result == 0)
        result = missing_find(self, true);
    if (result == 0)
        result = place_walk(survey, PLACE_KEPT, (struct tree_visitor){.file = kept_found});
    const unsigned generations = archive_generations(self);
    for (unsigned place = 1; result == 0 && place <= generations; place++)
        result = place_walk(survey, place, (struct tree_visitor){.file = file_found});
    return result < 0 ? result : missing_find(self, false);
}

static int changed_find(struct survey *survey)
{
    struct directory_backend *const self = survey->self;
    const struct text changed = buffer_text(&self->watch.changed);
    int result = 0;
    for (const char *path = changed.data; result == 0 && path < text_end(changed);
         path += strlen(path) + 1) {
        struct stat status;
        struct member *const member = catalog_find(&self->catalog, PLACE_STORE, path);
        result = tree_stat(self->common.path, path, &status);
        if (result == 0 && (S_ISREG(status.st_mode) || !member))
            result = file_found(survey, path, &status);
        else if (member)
            result = member_missed(self, member);
        else if (result == -ENOENT || result == -EACCES)
            result = self->format->classify(path).type ? 0 : other_found(self, path);
    }
    return result;
}

/* ---- Reading them ---- */

struct reading {
    struct member *member;
    struct profile profile;
    int result; /* of profile_read */
};

struct readings {
    const struct directory_backend *self;
    struct reading *items;
    size_t count;
    atomic_size_t next;
};

static void readings_release(struct readings *readings)
{
    for (size_t i = 0; i < readings->count; i++)
        profile_release(&readings->items[i].profile);
    free(readings->items);
}

static bool is_stale(const struct member *member)
{
    return member->source && source_is_stale(member->source);
}

static int member_read(const struct directory_backend *self, const struct member *member,
                       struct profile *profile)
{
    CLEANUP(fd_close)
    int fd = io_open(place_path(self, member->place, member->path).string,
                     O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0);
    const struct profile_job job = {self->format, self->common.path, member->path,
                                    member->kind.syntax, fd};
    return fd < 0
               ? fd
               : profile_read(&job, member->is_ours || is_stale(member) ? NULL : &member->profile,
                              profile);
}

static void *readings_run(void *task)
{
    struct readings *const readings = *(struct readings **)task;
    for (size_t i; (i = readings->next++) < readings->count;) {
        struct reading *const reading = &readings->items[i];
        reading->result = member_read(readings->self, reading->member, &reading->profile);
    }
    return NULL;
}

/* The hash of a file's first line, or 0 if that cannot be read. */
static uint64_t first_line_hash(const char *path)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK, 0);
    CLEANUP(line_reader_release)
    struct line_reader reader = {fd, 0, UINT64_MAX, .syntax = SYNTAX_LINES};
    struct text line;
    return fd >= 0 && line_reader_next(&reader, &line) ? fold_hash(0, line) : 0;
}

/*
 * Whether a new file has taken the name of one that now belongs in the archive: that was another
 * conversation, or has lines that would be lost, since no mount was there to put it in .history.
 */
static bool is_another(const struct directory_backend *self, const struct member *member,
                       const struct profile *profile)
{
    const struct fold *const before = &member->profile.fold, *const now = &profile->fold;
    if (member->place != PLACE_STORE || member->is_ours || before->size == 0 ||
        member->profile.fingerprint.inode == profile->fingerprint.inode)
        return false;
    if (before->summary.created != now->summary.created ||
        !text_equal(buffer_text(&before->summary.id), buffer_text(&now->summary.id)))
        return true;
    return !member->is_kept && member->kind.syntax == SYNTAX_LINES &&
           (now->records < before->records ||
            (now->summary.created == TIME_NEVER &&
             first_line_hash(place_path(self, PLACE_KEPT, member->path).string) !=
                 first_line_hash(place_path(self, PLACE_STORE, member->path).string)));
}

static int profile_adopt(struct directory_backend *self, struct member *member,
                         struct reading *reading)
{
    const struct profile old = member->profile;
    const struct fold *const fold = &reading->profile.fold;
    const bool is_append = reading->result > 0;
    const bool is_same =
        !member->is_ours && fold->size == old.fold.size && fold->hash == old.fold.hash;
    const bool is_in_place = old.fingerprint.inode == reading->profile.fingerprint.inode;
    const bool needs_source =
        !member->source || is_stale(member) || !is_in_place || !(is_append || is_same);
    if (needs_source) {
        struct source *const source =
            source_new(place_path(self, member->place, member->path).string);
        if (!source)
            return -ENOMEM;
        if (member->source && member->is_kept)
            source_hold(member->source);
        source_drop(&member->source);
        member->source = source;
        member->is_kept = false;
    }
    if (needs_source || is_append)
        catalog_note_change(&self->catalog, member,
                            member->is_ours || is_same ? UPDATE_RESTATED
                            : is_append                ? UPDATE_APPENDED
                                                       : UPDATE_REPLACED);
    if (!is_same)
        member->is_own_work =
            member->is_ours && reading->profile.fingerprint.size == member->own_size;
    self->catalog.is_unsaved = true;
    member->profile = reading->profile;
    reading->profile = old;
    member->needs_reading = member->is_ours = false;
    return 0;
}

static int reading_apply(struct directory_backend *self, struct reading *reading)
{
    struct member *member = reading->member;
    if (reading->result == -ENOENT || reading->result == -ELOOP)
        return member_depart(self, member);
    if (reading->result == -EACCES || reading->result == -EPERM) {
        skipped_note(self, member->path, "it may not be read; change that with chmod");
        catalog_strike(&self->catalog, member);
        return 0;
    }
    if (reading->result < 0)
        return reading->result;
    if (is_another(self, member, &reading->profile)) {
        const int result = member_depart(self, member);
        if (result < 0)
            return result;
        if (!(member = catalog_add(&self->catalog, PLACE_STORE, member->path)))
            return -ENOMEM;
    }
    return profile_adopt(self, member, reading);
}

/* Returns how many members it has read. */
static int members_read(const struct survey *survey, struct error *error)
{
    struct directory_backend *const self = survey->self;
    CLEANUP(readings_release) struct readings readings = {.self = self};
    size_t capacity = 0;
    for (size_t i = 0; i < self->catalog.count; i++) {
        struct member *const member = self->catalog.members[i];
        if (!member->is_struck && (member->needs_reading || is_stale(member)) &&
            !ARRAY_APPEND(readings.items, readings.count, capacity,
                          (struct reading){.member = member}))
            return error_no_memory(error);
    }
    struct readings *tasks[PARALLEL_MAX];
    for (size_t i = 0; i < PARALLEL_MAX; i++)
        tasks[i] = &readings;
    parallel_run(readings_run, (void *)tasks,
                 survey->bytes < PARALLEL_BYTES_MIN ? 1 : parallel_cores(),
                 sizeof(struct readings *));
    for (size_t i = 0; i < readings.count; i++) {
        const struct member *const member = readings.items[i].member;
        const int result = reading_apply(self, &readings.items[i]);
        if (result < 0)
            return error_system(error, result, "read it",
                                place_path(self, member->place, member->path).string);
    }
    return readings.count > 0;
}

static int titles_read(struct directory_backend *self, struct error *error)
{
    if (!self->format->titles_file)
        return 0;
    const struct full_path path = place_path(self, PLACE_STORE, self->format->titles_file);
    struct stat status = {0};
    int result = io_stat(path.string, &status);
    if (fingerprint_equal(fingerprint_of(&status), self->titles_file) &&
        (result == 0 || result == -ENOENT))
        return 0;
    CLEANUP(buffer_release) struct buffer text = {0};
    if (result == 0 && S_ISREG(status.st_mode))
        result = file_read_path(path.string, ENTRY_SIZE_MAX, &text);
    if (result < 0 && result != -ENOENT && result != -EACCES && result != -EFBIG)
        return error_system(error, result, "read it", path.string);
    if (!catalog_set_titles(&self->catalog, buffer_text(&text)))
        return error_no_memory(error);
    self->titles_file = fingerprint_of(&status);
    return 0;
}

int survey_run(struct directory_backend *self, struct error *error)
{
    struct tree_watch *const watch = &self->watch;
    struct survey survey = {self, .place = PLACE_STORE};
    tree_watch_drain(watch);
    const bool is_whole = watch->fd < 0 || watch->needs_survey || watch->has_gaps;
    int result = is_whole ? all_find(&survey) : changed_find(&survey);
    buffer_release(&watch->changed);
    watch->needs_survey = result < 0;
    if (result < 0)
        return error_system(error, result, "list it", self->common.path);
    /* What departs during the first round is read in the second. */
    result = members_read(&survey, error);
    if (result > 0)
        result = members_read(&survey, error);
    catalog_sweep(&self->catalog);
    return result < 0 ? result : titles_read(self, error);
}
