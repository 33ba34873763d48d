#include "backend/directory/late.h"

#include "backend/directory/keep.h"
#include "backend/directory/line_reader.h"
#include "backend/directory/tree.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/io.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#define LATE_DIRECTORY "late"

int tail_carry(int from, int to, struct fingerprint *carried)
{
    struct stat status;
    int result = io_fstat(from, &status);
    if (result < 0 || (uint64_t)status.st_size <= carried->size)
        return result;
    CLEANUP(line_reader_release)
    struct line_reader reader = {from, carried->size, (uint64_t)status.st_size,
                                 .syntax = SYNTAX_LINES};
    for (struct text lines; result == 0 && line_reader_next_run(&reader, &lines);)
        if ((result = file_write(to, lines)) == 0)
            carried->size += lines.size;
    carried->modified = time_from_timespec(status.st_mtim);
    return result < 0 ? result : reader.result < 0 ? reader.result : io_sync(to);
}

static struct full_path marker_path(const struct directory_backend *self,
                                    const struct late_file *file)
{
    return state_path_to(self, LATE_DIRECTORY "/%" PRIu64 "-%" PRIu64, file->inode,
                         file->carried.size);
}

static void file_free(struct late_file *file)
{
    fd_close(&file->fd);
    free(file->path);
    free(file);
}

static struct late_file *file_add(struct directory_backend *self, const char *old_path,
                                  const struct late_file *model)
{
    struct late_file *const file = malloc(sizeof *file);
    if (!file)
        return NULL;
    *file = *model;
    file->next = self->replaced;
    file->path = strdup(model->path);
    file->fd = io_open(old_path, O_RDONLY | O_NOFOLLOW, 0);
    file->until = clock_monotonic() + RACE_WINDOW;
    if (file->path && file->fd >= 0)
        return self->replaced = file;
    file_free(file);
    return NULL;
}

struct late_file *late_begin(struct directory_backend *self, const char *old_path,
                             const struct late_file *model)
{
    struct late_file *const file = file_add(self, old_path, model);
    /* Where there are no hard links, only the descriptor holds it. */
    if (file &&
        tree_make_parents(self->state_path, LATE_DIRECTORY "/", &self->common.status, false) == 0)
        (void)io_link(old_path, marker_path(self, file).string);
    return file;
}

void late_note(const struct directory_backend *self, struct late_file *file,
               struct fingerprint carried)
{
    const struct full_path old = marker_path(self, file);
    const bool has_grown = carried.size != file->carried.size;
    file->carried = carried;
    if (has_grown && io_rename(old.string, marker_path(self, file).string, 0) < 0)
        (void)io_unlink(old.string);
}

void late_end(struct directory_backend *self, struct late_file *file)
{
    (void)io_unlink(marker_path(self, file).string);
    struct late_file **link = &self->replaced;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    file_free(file);
}

/* What was written to it cannot be joined to the new file, so it shows in the archive. */
static int file_archive(struct directory_backend *self, struct late_file *file)
{
    int result = archive_make_room(self, file->path);
    if (result > 0)
        result = file_rename_new(marker_path(self, file).string,
                                 place_path(self, (unsigned)result, file->path).string);
    if (result < 0 && result != -ENOENT)
        return result;
    log_printf(self->common.host.logger, LOG_WARNING,
               "%s was written while a commit replaced it; %s", file->path,
               result == 0 ? "that version is in archive/" : "that version is lost");
    path_expect(self, "");
    late_end(self, file);
    return 0;
}

static int file_settle(struct directory_backend *self, struct late_file *file, bool hurries)
{
    const bool is_open = writers_of(file->fd) == WRITERS_SOME;
    struct stat status;
    int result = io_fstat(file->fd, &status);
    if (result < 0)
        return result;
    const struct fingerprint now = fingerprint_of(&status);
    if (!fingerprint_equal(now, file->carried)) {
        const bool is_append = now.size > file->carried.size &&
                               self->format->classify(file->path).syntax == SYNTAX_LINES;
        CLEANUP(fd_close)
        int fd = is_append ? io_open(place_path(self, PLACE_STORE, file->path).string,
                                     O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK, 0)
                           : -ENOENT;
        if (fd == -ENOENT)
            return is_open ? 0 : file_archive(self, file);
        struct fingerprint carried = file->carried;
        result = fd < 0 ? fd : tail_carry(file->fd, fd, &carried);
        late_note(self, file, carried);
        path_expect(self, file->path);
    }
    if (result == 0 && !is_open && (hurries || clock_monotonic() >= file->until))
        late_end(self, file);
    return result;
}

int late_settle(struct directory_backend *self, bool hurries, struct error *error)
{
    for (struct late_file *file = self->replaced, *next; file; file = next) {
        next = file->next;
        const int result = file_settle(self, file, hurries);
        if (result < 0)
            return error_system(error, result, "add the owner's last lines to it",
                                place_path(self, PLACE_STORE, file->path).string);
    }
    return 0;
}

/* 1 if the new file has the old one's tail: a crash came between carrying it and noting that. */
static int tail_is_carried(const struct directory_backend *self, const struct late_file *file,
                           uint64_t size)
{
    CLEANUP(line_reader_release)
    struct line_reader reader = {file->fd, file->carried.size, size, .syntax = SYNTAX_DOCUMENT};
    struct text tail;
    if (!line_reader_next(&reader, &tail))
        return reader.result;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    const int result = file_read_path(place_path(self, PLACE_STORE, file->path).string,
                                      2 * ENTRY_SIZE_MAX, &bytes);
    return result < 0 && result != -ENOENT ? result : text_find(buffer_text(&bytes), tail) != NULL;
}

static int marker_resume(void *context, const char *path, const struct stat *status)
{
    struct directory_backend *const self = context;
    const struct full_path marker = state_path_to(self, "%s", path);
    char *dash = NULL;
    struct late_file model = {.inode = strtoull(path_name(path), &dash, 10),
                              .carried = fingerprint_of(status)};
    model.carried.size = *dash ? strtoull(dash + 1, NULL, 10) : 0;
    for (size_t i = 0; i < self->catalog.count && !model.path; i++)
        if (self->catalog.members[i]->profile.fingerprint.inode == model.inode)
            model.path = (char *)self->catalog.members[i]->path;
    /* Without the new file, the rename never took place. */
    if (!model.path)
        return io_unlink(marker.string);
    struct late_file *const file = file_add(self, marker.string, &model);
    const int result = file ? tail_is_carried(self, file, (uint64_t)status->st_size) : -ENOMEM;
    if (result > 0)
        late_end(self, file);
    return result < 0 ? result : 0;
}

int late_resume(struct directory_backend *self, struct error *error)
{
    const int result = tree_walk(self->state_path, LATE_DIRECTORY,
                                 &(struct tree_visitor){.file = marker_resume, .context = self});
    if (result < 0) {
        late_release(self);
        return error_system(error, result, "read it", state_path_to(self, LATE_DIRECTORY).string);
    }
    return late_settle(self, true, error);
}

void late_release(struct directory_backend *self)
{
    while (self->replaced) {
        struct late_file *const file = self->replaced;
        self->replaced = file->next;
        file_free(file);
    }
}
