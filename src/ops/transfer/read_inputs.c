#include "ops/transfer/read_inputs.h"

#include "backend/sqlite/table_reader.h"
#include "base/file.h"
#include "base/io.h"
#include "ops/transfer/unzip.h"
#include "state/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* A file whose first bytes were read to see what it is, and are handed out again. */
struct stream {
    int fd;
    char front[16];
    struct text unread;
};

static int stream_peek(struct stream *stream)
{
    size_t size = 0;
    for (ssize_t got = 1; got > 0 && size < sizeof stream->front; size += (size_t)got) {
        got = io_read(stream->fd, stream->front + size, sizeof stream->front - size);
        if (got < 0)
            return (int)got;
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

static int piped_zip_read(struct import_sources *sources, const struct stream *stream,
                          const char *name, struct error *error)
{
    CLEANUP(buffer_release) struct buffer zip = buffer_of(stream->unread);
    const int result = file_read(stream->fd, (size_t)(IMAGE_SIZE_MAX - 1), &zip);
    if (result == -EFBIG)
        return error_set(error, -EFBIG, "the zip is too large for a pipe; name its file");
    return result < 0 ? error_system(error, result, "read it", name)
                      : unzip_text(sources, buffer_text(&zip), name, GOAL_BEST, error);
}

static int row_count(void *context, size_t size, struct error *error)
{
    struct import_sources *const sources = context;
    if (import_sources_check_size(sources, size, error) < 0)
        return error->code;
    sources->bytes += size;
    meter_advance(sources->meter, size);
    return 0;
}

static int database_read(struct import_sources *sources, const char *path, const char *name,
                         struct error *error)
{
    CLEANUP(image_drop) struct image *image = NULL;
    if (table_read(path, &image, row_count, sources, error) < 0)
        return error_in_file(error, name);
    return import_sources_add(sources, name, SOURCE_DATABASE, image, error);
}

static bool is_database(struct text front)
{
    return text_equal(front, TEXT("SQLite format 3\0"));
}

/* `path` opens the same file again, at its start. It is null for a pipe, which cannot do that. */
static int input_fd_read(struct import_sources *sources, int fd, const char *path, uint64_t size,
                         const char *name, struct error *error)
{
    struct stream stream = {.fd = fd};
    const int result = stream_peek(&stream);
    if (result < 0)
        return error_system(error, result, "read it", name);
    if (unzip_recognises(stream.unread))
        return path ? unzip_path(sources, path, name, GOAL_BEST, error)
                    : piped_zip_read(sources, &stream, name, error);
    if (is_database(stream.unread))
        return path ? database_read(sources, path, name, error)
                    : error_set(error, -ESPIPE,
                                "a database cannot be read from a pipe; name its file");
    if (path && import_sources_check_size(sources, size, error) < 0)
        return error->code;
    return import_sources_read(sources, name, &(struct byte_reader){stream_read, &stream}, error);
}

static int input_file_read(struct import_sources *sources, const char *path, const char *name,
                           const struct stat *status, struct error *error)
{
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY, 0);
    if (fd < 0)
        return error_system(error, fd, "open it", name);
    return input_fd_read(sources, fd, S_ISREG(status->st_mode) ? path : NULL,
                         (uint64_t)status->st_size, name, error);
}

static void directory_close(DIR **directory)
{
    if (*directory)
        (void)closedir(*directory);
}

/* Lists `root`/`prefix`, and the directories in it while `prefix` is empty. */
/* NOLINTNEXTLINE(misc-no-recursion): it goes down one level. */
static int directory_list(struct bundle *bundle, const char *root, const char *prefix)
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
        /* If this fails the file is still listed, so that reading it reports the error. */
        (void)fstatat(dirfd(directory), child->d_name, &status, 0);
        const bool is_directory = S_ISDIR(status.st_mode);
        CLEANUP(pointer_free)
        char *inner = path_printf("%s%s%s", prefix, child->d_name, is_directory ? "/" : "");
        int result = inner ? 0 : -ENOMEM;
        if (inner && is_directory && !prefix[0] &&
            !text_ends_with(text_of(inner), TEXT(STATE_SUFFIX "/")))
            result = directory_list(bundle, root, inner);
        else if (inner && (is_directory || S_ISREG(status.st_mode) || status.st_mode == 0))
            result = bundle_offer(bundle, inner, (uint64_t)status.st_size, 0) ? 0 : -ENOMEM;
        if (result < 0)
            return result;
    }
}

static int directory_member_read(const struct bundle *bundle, const struct member *member,
                                 const char *name, enum bundle_goal goal, struct error *error)
{
    CLEANUP(pointer_free)
    char *path = path_printf("%s/%s", (const char *)bundle->context, member->path);
    if (!path)
        return error_no_memory(error);
    const struct stat status = {.st_mode = S_IFREG, .st_size = (off_t)member->size};
    return member_is_zip(member) ? unzip_path(bundle->sources, path, name, goal, error)
                                 : input_file_read(bundle->sources, path, name, &status, error);
}

static int directory_bytes_read(const struct bundle *bundle, const struct member *member,
                                struct buffer *out)
{
    CLEANUP(pointer_free)
    char *path = path_printf("%s/%s", (const char *)bundle->context, member->path);
    return path ? file_read_path(path, (size_t)member->size, out) : -ENOMEM;
}

static int input_directory_read(struct import_sources *sources, const char *path, const char *name,
                                struct error *error)
{
    CLEANUP(bundle_release)
    struct bundle bundle = {sources, name, directory_member_read, .context = (void *)path,
                            .read_bytes = directory_bytes_read};
    const int result = directory_list(&bundle, path, "");
    return result < 0 ? error_system(error, result, "list it", name)
                      : bundle_read(&bundle, GOAL_BEST, error);
}

int read_inputs(struct import_sources *sources, const char *path, const char *name,
                struct error *error)
{
    struct stat status;
    int result = io_stat(path, &status);
    if (result < 0)
        return error_system(error, result, "open it", name);
    meter_begin(sources->meter, "Reading", S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0);
    result = S_ISDIR(status.st_mode) ? input_directory_read(sources, path, name, error)
                                     : input_file_read(sources, path, name, &status, error);
    return result < 0 ? error_in_file(error, name) : 0;
}

int read_standard_input(struct import_sources *sources, const char *name, struct error *error)
{
    static const char path[] = "/proc/self/fd/0";
    struct stat status;
    const int result = io_fstat(STDIN_FILENO, &status);
    if (result < 0)
        return error_system(error, result, "read it", name);
    const bool can_reopen =
        S_ISREG(status.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) == 0 && access(path, R_OK) == 0;
    if (can_reopen)
        return read_inputs(sources, path, name, error);
    meter_begin(sources->meter, "Reading", 0);
    return input_fd_read(sources, STDIN_FILENO, NULL, 0, name, error) < 0
               ? error_in_file(error, name)
               : 0;
}

const char *input_describe_container(const char *path)
{
    struct stat status;
    if (io_stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    CLEANUP(fd_close) int fd = io_open(path, O_RDONLY, 0);
    struct stream stream = {.fd = fd};
    if (fd < 0 || stream_peek(&stream) < 0)
        return NULL;
    return unzip_recognises(stream.unread) ? "a zip" : NULL;
}
