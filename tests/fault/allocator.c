#include "fault/allocator.h"

#include <dirent.h>
#include <errno.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static allocation_interceptor *_Atomic current;
static sqlite3_mem_methods real_methods;

static bool fails(enum allocator allocator)
{
    allocation_interceptor *const intercept = current;
    if (!intercept || !intercept(allocator))
        return false;
    errno = ENOMEM;
    return true;
}

/* tests/meson.build reads the names of the wrapped functions from the uses of this. */
#define WRAP(type, name, failure, parameters, arguments)                                           \
    type __wrap_##name parameters;                                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails(ALLOCATOR_OURS) ? (failure) : __real_##name arguments;                        \
    }

typedef int name_filter(const struct dirent *);
typedef int name_order(const struct dirent **, const struct dirent **);

WRAP(void *, malloc, NULL, (size_t size), (size))
WRAP(void *, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, NULL, (void *old, size_t size), (old, size))
WRAP(void *, reallocarray, NULL, (void *old, size_t count, size_t size), (old, count, size))
WRAP(char *, strdup, NULL, (const char *string), (string))
WRAP(char *, strndup, NULL, (const char *string, size_t size), (string, size))
WRAP(int, vasprintf, -1, (char **out, const char *format, va_list list), (out, format, list))
WRAP(int, __vasprintf_chk, -1, (char **out, int level, const char *format, va_list list),
     (out, level, format, list))
WRAP(char *, realpath, NULL, (const char *path, char *out), (path, out))
WRAP(char *, getcwd, NULL, (char *out, size_t size), (out, size))
WRAP(DIR *, opendir, NULL, (const char *path), (path))
WRAP(int, scandir64, -1,
     (const char *path, struct dirent ***out, name_filter *filter, name_order *order),
     (path, out, filter, order))

static void *sqlite_malloc(int size)
{
    return fails(ALLOCATOR_SQLITE) ? NULL : real_methods.xMalloc(size);
}

static void *sqlite_realloc(void *old, int size)
{
    return fails(ALLOCATOR_SQLITE) ? NULL : real_methods.xRealloc(old, size);
}

void allocator_init(void)
{
    if (sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_methods) != SQLITE_OK)
        abort();
    sqlite3_mem_methods methods = real_methods;
    methods.xMalloc = sqlite_malloc;
    methods.xRealloc = sqlite_realloc;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK)
        abort();
}

void allocator_intercept(allocation_interceptor *intercept)
{
    current = intercept;
}
