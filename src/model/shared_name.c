#include "model/shared_name.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct shared_name {
    atomic_uint references;
    char string[];
};

static struct shared_name *whole_of(const char *name)
{
    return (struct shared_name *)(name - offsetof(struct shared_name, string));
}

const char *shared_name_new(const char *string)
{
    const size_t size = strlen(string) + 1;
    struct shared_name *const name = malloc(sizeof *name + size);
    if (!name)
        return NULL;
    atomic_init(&name->references, 1);
    return memcpy(name->string, string, size);
}

const char *shared_name_ref(const char *name)
{
    if (name)
        atomic_fetch_add(&whole_of(name)->references, 1);
    return name;
}

void shared_name_drop(const char **name)
{
    const char *const dropped = TAKE(*name);
    if (dropped && atomic_fetch_sub(&whole_of(dropped)->references, 1) == 1)
        free(whole_of(dropped));
}
