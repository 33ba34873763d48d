#include "ops/transfer/unzip.h"

#include "base/file.h"
#include "ops/transfer/bundle.h"

#include <zip.h>

static int zip_refuse(zip_error_t *cause, struct error *error)
{
    const int code = zip_error_code_zip(cause);
    if (code == ZIP_ER_MEMORY)
        return error_no_memory(error);
    if (code == ZIP_ER_NOZIP)
        return error_set(error, ERROR_INVALID, "the zip is cut off or damaged; download it again");
    const bool is_beyond_us =
        code == ZIP_ER_NOPASSWD || code == ZIP_ER_ENCRNOTSUPP || code == ZIP_ER_COMPNOTSUPP;
    return error_set(error, ERROR_INVALID, "cannot unpack it: %s; %s", zip_error_strerror(cause),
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

static int zip_file_read(struct import_sources *sources, zip_t *zip, const struct bundle_file *file,
                         const char *name, struct error *error)
{
    struct unpacking unpacking = {.file = zip_fopen_index(zip, file->index, 0), .left = file->size};
    if (!unpacking.file)
        return zip_refuse(zip_get_error(zip), error);
    int result = import_sources_read(sources, name,
                                     &(struct byte_reader){unpacking_read, &unpacking}, error);
    /* Damage mostly shows as bad JSON first, and only the checksum at the end tells them apart. */
    char rest[16 << 10];
    while (result == ERROR_INVALID && !unpacking.has_failed && !unpacking.is_too_long)
        if (unpacking_read(&unpacking, rest, sizeof rest) <= 0)
            break;
    if (unpacking.is_too_long)
        result = error_set(error, ERROR_INVALID,
                           "it unpacks to more than the zip says; download the zip again");
    else if (unpacking.has_failed)
        result = zip_refuse(zip_file_get_error(unpacking.file), error);
    (void)zip_fclose(unpacking.file);
    return result;
}

static int zip_read(struct import_sources *sources, zip_t *zip, const char *name,
                    struct error *error)
{
    CLEANUP(bundle_release) struct bundle bundle = {0};
    const zip_int64_t count = zip_get_num_entries(zip, 0);
    for (zip_int64_t i = 0; i < count; i++) {
        zip_stat_t status;
        if (zip_stat_index(zip, (zip_uint64_t)i, 0, &status) < 0)
            return zip_refuse(zip_get_error(zip), error);
        if (!bundle_offer(&bundle, status.name, status.size, status.index))
            return error_no_memory(error);
    }
    if (bundle_choose(&bundle, error) < 0 ||
        import_sources_check_size(sources, bundle_size(&bundle), error) < 0)
        return error->code;
    meter_begin(sources->meter, "Unpacking", bundle_size(&bundle));
    for (size_t i = 0; i < bundle.count; i++) {
        CLEANUP(pointer_free) char *inner = path_printf("%s/%s", name, bundle.items[i].path);
        if (!inner)
            return error_no_memory(error);
        if (zip_file_read(sources, zip, &bundle.items[i], inner, error) < 0)
            return error_in_file(error, inner);
    }
    return 0;
}

/* Takes over the source, which may be null, and `cause`. */
static int zip_open_and_read(struct import_sources *sources, zip_source_t *zip_source,
                             zip_error_t *cause, const char *name, struct error *error)
{
    zip_t *const zip = zip_source ? zip_open_from_source(zip_source, ZIP_RDONLY, cause) : NULL;
    const int result = zip ? zip_read(sources, zip, name, error) : zip_refuse(cause, error);
    if (zip)
        zip_discard(zip);
    else
        zip_source_free(zip_source);
    zip_error_fini(cause);
    return result < 0 ? error_in_file(error, name) : 0;
}

int unzip_path(struct import_sources *sources, const char *path, const char *name,
               struct error *error)
{
    zip_error_t cause;
    zip_error_init(&cause);
    return zip_open_and_read(sources, zip_source_file_create(path, 0, -1, &cause), &cause, name,
                             error);
}

int unzip_text(struct import_sources *sources, struct text zip, const char *name,
               struct error *error)
{
    zip_error_t cause;
    zip_error_init(&cause);
    return zip_open_and_read(sources, zip_source_buffer_create(zip.data, zip.size, 0, &cause),
                             &cause, name, error);
}
