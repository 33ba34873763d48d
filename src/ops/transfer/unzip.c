#include "ops/transfer/unzip.h"

#include <endian.h>
#include <zip.h>

/* The context of a zip's bundle. */
struct open_zip {
    zip_t *zip;
    unsigned depth; /* 1 for a zip that is in no other */
};

static int zip_read(struct import_sources *sources, const char *path, struct text bytes,
                    const char *name, enum bundle_goal goal, unsigned depth, struct error *error);

bool unzip_recognises(struct text front)
{
    return text_starts_with(front, TEXT("PK\3\4")) || text_starts_with(front, TEXT("PK\5\6"));
}

static int zip_refuse(zip_error_t *cause, struct error *error)
{
    const int code = zip_error_code_zip(cause);
    if (code == ZIP_ER_MEMORY)
        return error_no_memory(error);
    if (code == ZIP_ER_NOZIP)
        return error_set(error, ERROR_ZIP_UNREADABLE,
                         "the zip is cut off or damaged; download it again");
    const bool is_beyond_us =
        code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP || code == ZIP_ER_COMPNOTSUPP;
    return error_set(error, ERROR_ZIP_UNREADABLE, "cannot unpack it: %s; %s",
                     zip_error_strerror(cause),
                     is_beyond_us ? "unpack the zip yourself and import the directory"
                                  : "download the zip again");
}

struct unpacking {
    zip_file_t *file;
    uint64_t left; /* of the size that the zip declares */
    bool has_failed;
    bool is_too_long;
};

static ssize_t unpacking_read(void *context, void *data, size_t size)
{
    struct unpacking *const unpacking = context;
    const zip_int64_t got = zip_fread(unpacking->file, data, size);
    unpacking->has_failed = got < 0;
    unpacking->is_too_long = got > 0 && (uint64_t)got > unpacking->left;
    if (unpacking->has_failed || unpacking->is_too_long)
        return -EIO;
    unpacking->left -= (uint64_t)got;
    return (ssize_t)got;
}

static int json_unpack(struct import_sources *sources, struct unpacking *unpacking,
                       const char *name, struct error *error)
{
    const int result =
        import_sources_read(sources, name, &(struct byte_reader){unpacking_read, unpacking}, error);
    /*
     * Damage mostly shows as bad JSON first, and only the checksum at the end tells them apart.
     * That is not worth unpacking more than this.
     */
    const bool wants_checksum = result == ERROR_INVALID && unpacking->left <= ENTRY_SIZE_MAX;
    char rest[16 << 10];
    while (wants_checksum && !unpacking->has_failed && !unpacking->is_too_long)
        if (unpacking_read(unpacking, rest, sizeof rest) <= 0)
            break;
    return result;
}

/* Stops early if the bytes are no zip, which opening them then reports. */
static int zip_unpack(struct unpacking *unpacking, struct buffer *bytes, struct error *error)
{
    const size_t step = 64 << 10;
    while (bytes->size < step || unzip_recognises(buffer_text(bytes))) {
        if (!buffer_reserve(bytes, step))
            return error_no_memory(error);
        const ssize_t got = unpacking_read(unpacking, bytes->data + bytes->size, step);
        if (got <= 0)
            break;
        bytes->size += (size_t)got;
    }
    return 0;
}

static int member_unpack(const struct bundle *bundle, const struct member *member, const char *name,
                         enum bundle_goal goal, struct error *error)
{
    const struct open_zip *const outer = bundle->context;
    const bool is_zip = member_is_zip(member);
    if (is_zip && outer->depth == ZIP_DEPTH_MAX)
        return error_set(error, -EFBIG,
                         "it is past the limit of %d zips inside one another; unpack the outer "
                         "zip yourself and import the directory",
                         ZIP_DEPTH_MAX);
    struct unpacking unpacking = {.file = zip_fopen_index(outer->zip, member->index, 0),
                                  .left = member->size};
    if (!unpacking.file)
        return zip_refuse(zip_get_error(outer->zip), error);
    CLEANUP(buffer_release) struct buffer inner = {0};
    int result = is_zip ? zip_unpack(&unpacking, &inner, error)
                        : json_unpack(bundle->sources, &unpacking, name, error);
    if (unpacking.is_too_long)
        result = error_set(error, ERROR_ZIP_UNREADABLE,
                           "it unpacks to more than the zip says; download the zip again");
    else if (unpacking.has_failed)
        result = zip_refuse(zip_file_get_error(unpacking.file), error);
    (void)zip_fclose(unpacking.file);
    if (result < 0 || !is_zip)
        return result;
    return zip_read(bundle->sources, NULL, buffer_text(&inner), name, goal, outer->depth + 1,
                    error);
}

static int member_bytes_unpack(const struct bundle *bundle, const struct member *member,
                               struct buffer *out)
{
    const struct open_zip *const open = bundle->context;
    /* With room for one byte too many, which shows that the size is wrong. */
    if (!buffer_reserve(out, (size_t)member->size + 1))
        return -ENOMEM;
    struct unpacking unpacking = {.file = zip_fopen_index(open->zip, member->index, 0),
                                  .left = member->size};
    if (!unpacking.file)
        return -EIO;
    ssize_t got = 0;
    while ((got = unpacking_read(&unpacking, out->data + out->size, (size_t)unpacking.left + 1)) >
           0)
        out->size += (size_t)got;
    (void)zip_fclose(unpacking.file);
    return (int)got;
}

static int members_check(const struct import_sources *sources, uint64_t count, struct error *error)
{
    if (count <= ZIP_MEMBERS_MAX - sources->unpacked.members)
        return 0;
    return error_set(error, -EFBIG,
                     "the zips are past the limit of %d members; unpack them yourself and import "
                     "the directory",
                     ZIP_MEMBERS_MAX);
}

/*
 * How many members a zip with more than 65,535 says it has, or 0 if that is not in the usual place.
 * libzip tells only once it has read the record of each.
 */
static uint64_t members_declared(zip_source_t *source)
{
    /* The ZIP64 end record (56 bytes), its locator (20), and the end record with no comment. */
    char end[56 + 20 + 22];
    uint64_t count = 0;
    if (zip_source_open(source) < 0)
        return 0;
    if (zip_source_seek(source, -(zip_int64_t)sizeof end, SEEK_END) == 0 &&
        zip_source_read(source, end, sizeof end) == sizeof end && memcmp(end, "PK\6\6", 4) == 0)
        memcpy(&count, end + 32, sizeof count);
    (void)zip_source_close(source);
    return le64toh(count);
}

static int members_list(struct bundle *bundle, zip_t *zip, struct error *error)
{
    const uint64_t count = (uint64_t)zip_get_num_entries(zip, 0);
    if (members_check(bundle->sources, count, error) < 0)
        return error->code;
    bundle->sources->unpacked.members += count;
    for (uint64_t i = 0; i < count; i++) {
        zip_stat_t status;
        if (zip_stat_index(zip, i, 0, &status) < 0)
            return zip_refuse(zip_get_error(zip), error);
        CLEANUP(pointer_free) char *path = text_copy(text_of(status.name ? status.name : ""));
        if (!path)
            return error_no_memory(error);
        /* Some Windows programs write backslashes where the zip format asks for slashes. */
        for (char *at = path; (at = strchr(at, '\\'));)
            *at = '/';
        if (!text_ends_with(text_of(path), TEXT("/")) &&
            !bundle_offer(bundle, path, status.size, i))
            return error_no_memory(error);
    }
    return 0;
}

/* Opens the file at `path`, or `bytes` if that is null. */
static int zip_open_checked(const struct import_sources *sources, const char *path,
                            struct text bytes, zip_t **zip, struct error *error)
{
    zip_error_t cause;
    zip_error_init(&cause);
    zip_source_t *const source = path ? zip_source_file_create(path, 0, -1, &cause)
                                      : zip_source_buffer_create(bytes.data, bytes.size, 0, &cause);
    int result = source ? members_check(sources, members_declared(source), error) : 0;
    if (source && result == 0)
        *zip = zip_open_from_source(source, ZIP_RDONLY, &cause);
    if (!*zip) {
        result = result < 0 ? result : zip_refuse(&cause, error);
        zip_source_free(source);
    }
    zip_error_fini(&cause);
    return result;
}

static int zip_read(struct import_sources *sources, const char *path, struct text bytes,
                    const char *name, enum bundle_goal goal, unsigned depth, struct error *error)
{
    struct open_zip open = {.depth = depth};
    /* libzip takes no bytes at all for a zip without members. */
    if (!path && bytes.size == 0)
        return error_set(error, ERROR_ZIP_UNREADABLE, "the zip is empty; download it again");
    if (zip_open_checked(sources, path, bytes, &open.zip, error) < 0)
        return error_in_file(error, name);
    CLEANUP(bundle_release)
    struct bundle bundle = {sources,       name, member_unpack, &open, member_bytes_unpack,
                            .is_zip = true};
    int result = members_list(&bundle, open.zip, error);
    if (result == 0)
        result = bundle_read(&bundle, goal, error);
    zip_discard(open.zip);
    return result < 0 ? error_in_file(error, name) : 0;
}

int unzip_path(struct import_sources *sources, const char *path, const char *name,
               enum bundle_goal goal, struct error *error)
{
    return zip_read(sources, path, TEXT_NONE, name, goal, 1, error);
}

int unzip_text(struct import_sources *sources, struct text zip, const char *name,
               enum bundle_goal goal, struct error *error)
{
    return zip_read(sources, NULL, zip, name, goal, 1, error);
}
