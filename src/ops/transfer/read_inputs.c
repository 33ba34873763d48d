#include "ops/transfer/read_inputs.h"

#include "backend/sqlite/table_reader.h"
#include "base/file.h"
#include "base/io.h"
#include "format/database_table.h"
#include "ops/transfer/bundle.h"
#include "ops/transfer/unzip.h"

#include <dirent.h>
#include <fcntl.h>

/* A file whose first bytes were read to see what it is, and are handed out again. */
struct stream {
    int fd;
    char front[16];
    struct text unread;
};

static int stream_peek(struct stream *stream)
{
    size_t size = 0;
    while (size < sizeof stream->front) {
        const ssize_t got = io_read(stream->fd, stream->front + size, sizeof stream->front - size);
        if (got < 0)
            return (int)got;
        if (got == 0)
            break;
        size += (size_t)got;
    }
    stream->unread = (struct text){stream->front, size};
    return 0;
}

static ssize_t stream_read(void *context, void *data, size_t size)
{
    struct stream *const stream = context;
    if (stream->unread.size == 0)
        return io_read(stream->fd, data, size);
    size = size < stream->unread.size ? size : stream->unread.size;
    memcpy(data, stream->unread.data, size);
    stream->unread = (struct text){stream->unread.data + size, stream->unread.size - size};
    return (ssize_t)size;
}

static int piped_zip_read(struct intake *intake, const struct stream *stream, const char *name,
                          struct error *error)
{
    CLEANUP(buffer_release) struct buffer zip = {0};
    buffer_add(&zip, stream->unread);
    const int result = file_read(stream->fd, (size_t)(IMAGE_SIZE_MAX - 1), &zip);
    if (result == -EFBIG)
        return error_set(error, -EFBIG, "the zip is too large for a pipe; name its file");
    return result < 0 ? error_system(error, result, "read it", name)
                      : unzip_text(intake, buffer_text(&zip), name, error);
}

static int row_count(void *context, size_t size, struct error *error)
{
    struct intake *const intake = context;
    if (intake_check_room(intake, size, error) < 0)
        return error->code;
    intake->bytes += size;
    meter_advance(intake->meter, size);
    return 0;
}

static int database_read(struct intake *intake, const char *path, const char *name,
                         struct error *error)
{
    CLEANUP(image_drop) struct image *image = NULL;
    if (image_create(format_for_databases(), &image, error) < 0 ||
        table_read(path, image, row_count, intake, error) < 0)
        return error->code;
    return intake_add(intake, name, INCOMING_ROWS, image, error);
}

static int file_gather(struct intake *intake, const char *path, const char *name,
                       const struct stat *status, struct error *error)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY, 0);
    if (fd < 0)
        return error_system(error, fd, "open it", name);
    struct stream stream = {.fd = fd};
    const int result = stream_peek(&stream);
    if (result < 0)
        return error_system(error, result, "read it", name);
    const bool is_file = S_ISREG(status->st_mode);
    if (text_starts_with(stream.unread, TEXT("PK\3\4")) ||
        text_starts_with(stream.unread, TEXT("PK\5\6")))
        return is_file ? unzip_path(intake, path, name, error)
                       : piped_zip_read(intake, &stream, name, error);
    if (text_equal(stream.unread, TEXT("SQLite format 3\0"))) {
        fd_close(&fd);
        return is_file ? database_read(intake, path, name, error)
                       : error_set(error, -ESPIPE,
                                   "a database cannot be read from a pipe; name its file");
    }
    if (is_file && intake_check_room(intake, (uint64_t)status->st_size, error) < 0)
        return error->code;
    return intake_read(intake, name, &(struct source){stream_read, &stream}, error);
}

static void directory_close(DIR **directory)
{
    if (*directory)
        (void)closedir(*directory);
}

/* Lists `root`/`prefix`, and the directories in it while `prefix` is empty. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes down one level. */
static int directory_list(struct members *members, const char *root, const char *prefix)
{
    CLEANUP(pointer_free) char *path = path_printf("%s/%s", root, prefix);
    CLEANUP(directory_close) DIR *directory = path ? opendir(path) : NULL;
    if (!directory)
        return path ? -errno : -ENOMEM;
    for (;;) {
        errno = 0;
        const struct dirent *const child = readdir(directory);
        if (!child)
            return -errno;
        if (child->d_name[0] == '.')
            continue;
        struct stat status = {0};
        /* A file that cannot be looked at is offered all the same, for reading to report. */
        (void)fstatat(dirfd(directory), child->d_name, &status, 0);
        const bool is_directory = S_ISDIR(status.st_mode);
        CLEANUP(pointer_free)
        char *inner = path_printf("%s%s%s", prefix, child->d_name, is_directory ? "/" : "");
        int result = inner ? 0 : -ENOMEM;
        if (inner && is_directory && !prefix[0] &&
            !text_ends_with(text_of(inner), TEXT(".entryfs/")))
            result = directory_list(members, root, inner);
        else if (inner && (S_ISREG(status.st_mode) || status.st_mode == 0))
            result = members_offer(members, inner, (uint64_t)status.st_size, 0) ? 0 : -ENOMEM;
        if (result < 0)
            return result;
    }
}

static int directory_gather(struct intake *intake, const char *path, const char *name,
                            struct error *error)
{
    CLEANUP(members_release) struct members members = {0};
    const int result = directory_list(&members, path, "");
    if (result < 0)
        return error_system(error, result, "list it", name);
    if (members_choose(&members, error) < 0 ||
        intake_check_room(intake, members_size(&members), error) < 0)
        return error->code;
    meter_begin(intake->meter, "Reading", members_size(&members));
    const char *const slash = text_ends_with(text_of(name), TEXT("/")) ? "" : "/";
    for (size_t i = 0; i < members.count; i++) {
        const struct member *const member = &members.items[i];
        CLEANUP(pointer_free) char *inner_path = path_printf("%s/%s", path, member->path);
        CLEANUP(pointer_free) char *inner_name = path_printf("%s%s%s", name, slash, member->path);
        if (!inner_path || !inner_name)
            return error_no_memory(error);
        const struct stat status = {.st_mode = S_IFREG, .st_size = (off_t)member->size};
        if (file_gather(intake, inner_path, inner_name, &status, error) < 0)
            return error_in_file(error, inner_name);
    }
    return 0;
}

int gather_path(struct intake *intake, const char *path, const char *name, struct error *error)
{
    struct stat status;
    int result = io_stat(path, &status);
    if (result < 0)
        return error_system(error, result, "open it", name);
    meter_begin(intake->meter, "Reading", S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0);
    result = S_ISDIR(status.st_mode) ? directory_gather(intake, path, name, error)
                                     : file_gather(intake, path, name, &status, error);
    return result < 0 ? error_in_file(error, name) : 0;
}
