/* The functions behind memory.h. They use memcpy to reach pointer variables of any type. */
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *pointer_take(void *variable)
{
    void *const none = NULL;
    void *value = NULL;
    memcpy(&value, variable, sizeof value);
    memcpy(variable, &none, sizeof none);
    return value;
}

void pointer_free(void *variable)
{
    free(pointer_take(variable));
}

void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

bool array_reserve(void *variable, size_t *capacity, size_t wanted, size_t element_size)
{
    if (wanted <= *capacity)
        return true;
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < wanted)
        grown = wanted;
    void *array = NULL;
    memcpy(&array, variable, sizeof array);
    array = reallocarray(array, grown, element_size);
    if (!array)
        return false;
    memcpy(variable, &array, sizeof array);
    *capacity = grown;
    return true;
}
