#include "backend/file/late_lines.h"

#include "backend/file/appended.h"
#include "backend/file/lines.h"
#include "backend/file/publish.h"
#include "base/clock.h"
#include "base/io.h"
#include "model/lines_mark.h"

/*
 * Nothing shows that a program is in the middle of opening the old file, so all that helps is to
 * wait: for this long after its last line.
 */
#define APPENDER_PATIENCE (250 * MILLISECOND)

void late_lines_await(const struct file_backend *self)
{
    const uint64_t *const words = self->replaced.intent.words;
    const int64_t deadline = self->appended > 0 ? self->appended + APPENDER_PATIENCE : 0;
    /* Once a line has reached the new file, its writer is done with the old one. */
    for (struct stat status; clock_monotonic() < deadline; clock_sleep(MILLISECOND))
        if (fstat(self->file.fd, &status) < 0 ||
            (uint64_t)status.st_size != words[INTENT_NEW_SIZE] + words[INTENT_CARRIED])
            return;
}

/* Reads the replaced file from `begin` to `end`. `*size` is as for lines_parse. */
static int part_parse(const struct file_backend *self, uint64_t begin, uint64_t end,
                      struct image **lines, size_t *size, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    CLEANUP(buffer_release) struct buffer text = {0};
    const int result = range_read(self->replaced.fd, begin, end, &text);
    if (result < 0)
        return error_system(error, result, "read the replaced file", self->common.path);
    return lines_parse(buffer_text(&text), host->stored(host->context), false, lines, size, error);
}

static uint64_t taken_end(const struct intent *intent)
{
    return intent->words[INTENT_OLD_SIZE] + intent->words[INTENT_CARRIED] +
           intent->words[INTENT_LATE];
}

static int lines_report(struct file_backend *self, uint64_t end, struct error *error)
{
    const struct backend_host *const host = &self->common.host;
    struct intent intent = self->replaced.intent;
    const uint64_t old_size = intent.words[INTENT_OLD_SIZE];
    CLEANUP(image_drop) struct image *carried = NULL;
    CLEANUP(image_drop) struct image *late = NULL;
    size_t size = 0;
    if (part_parse(self, old_size, old_size + intent.words[INTENT_CARRIED], &carried, &size,
                   error) < 0 ||
        part_parse(self, taken_end(&intent), end, &late, &size, error) < 0)
        return error->code;
    intent.words[INTENT_LATE] += size;
    /* Once the file has lost its name, the recorded intent may be that of a later commit. */
    const struct appended_lines lines = {late, .is_late = true,
                                         .follows = intent.words[INTENT_NEW_LINES] +
                                                    image_count_entries(carried),
                                         .intent = self->common.busy_path ? &intent : NULL};
    if (size > 0 && host->take_appended(host->context, &lines, error) < 0)
        return error->code;
    self->replaced.intent = intent;
    return 0;
}

/*
 * The lines that were carried over come before the late ones, and all others after. Equal lines are
 * named in the order in which they are taken.
 */
static int carried_take(struct file_backend *self, struct error *error)
{
    const uint64_t *const words = self->replaced.intent.words;
    const uint64_t end = words[INTENT_NEW_SIZE] + words[INTENT_CARRIED];
    const bool has_untaken = self->file.fingerprint.inode == words[INTENT_NEW_INODE] &&
                             self->file.lines.size + self->common.pending_size < end;
    return has_untaken ? appended_take(self, end, error) : 0;
}

/* Returns 1 if the replaced file has not just grown. Text that is no line is left untaken. */
static int growth_take(struct file_backend *self, struct fingerprint found, bool is_held,
                       struct error *error)
{
    const struct replaced_file *const replaced = &self->replaced;
    const uint64_t *const words = replaced->intent.words;
    if (found.inode != words[INTENT_OLD_INODE] || found.size < taken_end(&replaced->intent))
        return 1;
    int result = is_held ? lines_end_at(replaced->image, replaced->fd, words[INTENT_OLD_SIZE])
                         : lines_begin_file(replaced->image, replaced->fd);
    if (result <= 0)
        return result < 0 ? error_system(error, result, "read the replaced file", self->common.path)
                          : 1;
    result = found.size > taken_end(&replaced->intent) ? lines_report(self, found.size, error) : 0;
    return result == ERROR_INVALID ? 0 : result;
}

int late_lines_take(struct file_backend *self, struct error *error)
{
    struct backend *const backend = &self->common;
    struct replaced_file *const replaced = &self->replaced;
    const bool is_held = writers_of(replaced->fd) == WRITERS_SOME;
    struct stat status;
    int result = io_fstat(replaced->fd, &status);
    if (result < 0)
        return error_system(error, result, "read the replaced file", backend->path);
    const struct fingerprint found = fingerprint_of(&status);
    if (!is_held && fingerprint_equal(found, replaced->expected))
        return 0;
    result = carried_take(self, error) < 0 ? error->code : growth_take(self, found, is_held, error);
    if (result < 0 || appended_take(self, UINT64_MAX, error) < 0)
        return error->code;
    if (result > 0)
        return 1;
    if (is_held)
        return error_held_open(backend->path, replaced->fd, error);
    if (found.size > taken_end(&replaced->intent) &&
        replaced_file_keep(backend, replaced->fd, error) < 0)
        return error->code;
    replaced->expected = found;
    return 0;
}

/* A power cut can take back the last lines that were carried over, or the note of their size. */
static int carried_measure(const struct file_backend *self, int old, uint64_t old_size,
                           struct intent *intent)
{
    uint64_t *const words = intent->words;
    const uint64_t grown = old_size - words[INTENT_OLD_SIZE];
    const uint64_t most = words[INTENT_CARRIED] < grown ? words[INTENT_CARRIED] : grown;
    const bool is_noted = words[INTENT_CARRIED] != CARRIED_UNKNOWN;
    if (is_noted &&
        (words[INTENT_LATE] > 0 || self->file.fingerprint.inode != words[INTENT_NEW_INODE]))
        return 0;
    CLEANUP(buffer_release) struct buffer source = {0}, copy = {0};
    int result = range_read(old, words[INTENT_OLD_SIZE], words[INTENT_OLD_SIZE] + most, &source);
    if (result == 0)
        result =
            range_read(self->file.fd, words[INTENT_NEW_SIZE], words[INTENT_NEW_SIZE] + most, &copy);
    size_t same = 0;
    while (same < source.size && same < copy.size && source.data[same] == copy.data[same])
        same++;
    while (same < source.size && same > 0 && source.data[same - 1] != '\n')
        same--;
    words[INTENT_CARRIED] = same;
    return result;
}

int late_lines_resume(struct file_backend *self, int *fd, const struct intent *intent,
                      struct error *error)
{
    struct backend *const backend = &self->common;
    const uint64_t *const words = intent->words;
    struct stat status;
    int result = io_fstat(*fd, &status);
    if (result < 0)
        return error_system(error, result, "read the replaced file", backend->path);
    if (!words[INTENT_HAS_LINES] || status.st_ino != words[INTENT_OLD_INODE] ||
        backend->host.stored(backend->host.context)->shape != SHAPE_LINES ||
        (uint64_t)status.st_size < words[INTENT_OLD_SIZE])
        return 0;
    CLEANUP(image_drop) struct image *old = NULL;
    result = lines_load(*fd, words[INTENT_OLD_SIZE], &backend->options, &old, error);
    if (result < 0 || lines_mark_of(old).hash != words[INTENT_OLD_HASH])
        return result == -EIO || result == -ENOMEM ? result : 0;
    struct intent measured = *intent;
    result = carried_measure(self, *fd, (uint64_t)status.st_size, &measured);
    if (result < 0)
        return error_system(error, result, "read the replaced file", backend->path);
    if (backend->host.name(backend->host.context, old, error) < 0)
        return error->code;
    self->replaced =
        (struct replaced_file){*fd, .image = TAKE(old), clock_now(), .intent = measured};
    *fd = -1;
    return 1;
}
