#include "backend/backend.h"

#include "backend/directory/directory_backend.h"
#include "backend/file/file_backend.h"
#include "backend/sqlite/sqlite_backend.h"
#include "base/io.h"

/* Tried in order. */
static const struct backend_class *const CLASSES[] = {&SQLITE_BACKEND, &FILE_BACKEND,
                                                      &DIRECTORY_BACKEND};

int backend_open(struct backend common, const struct format *create_as, struct backend **backend,
                 struct error *error)
{
    int result = io_stat(common.path, &common.status);
    if (result == -ENOENT && create_as) {
        if (create_as->directory)
            common.class = &DIRECTORY_BACKEND;
        result = (common.class ? common.class : &FILE_BACKEND)->create(&common, create_as, error);
        if (result < 0)
            return result;
        common.is_new = result > 0;
        result = io_stat(common.path, &common.status);
    }
    if (result < 0)
        return error_system(error, result, "open it", NULL);
    for (size_t i = 0; !common.class && i < COUNT_OF(CLASSES); i++)
        if (CLASSES[i]->claims(common.path, &common.status))
            common.class = CLASSES[i];
    if (!common.class)
        return error_set(error, -EINVAL, "this is not a regular file; name a store file");
    common.expires = common.recheck = TIME_NEVER;
    *backend = common.class->open(&common);
    return *backend ? 0 : error_no_memory(error);
}

void backend_close(struct backend **backend)
{
    struct backend *const closed = TAKE(*backend);
    if (closed)
        closed->class->close(closed);
}

bool backend_error_is_passing(int code)
{
    return code == ERROR_BUSY || code == ERROR_OVERTAKEN;
}
