/* Scope-bound cleanup, ownership transfer and growing arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Before version 15, clang takes a variable that only its cleanup reads for unused. */
#define CLEANUP(function) __attribute__((cleanup(function), unused))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Yields a pointer variable's value and nulls the variable, so that its cleanup does nothing. */
#define TAKE(variable) ((__typeof__(variable))pointer_take((void *)&(variable)))
void *pointer_take(void *variable);

/* For CLEANUP: frees the pointer variable of any type at `variable`. */
void pointer_free(void *variable);

/* For CLEANUP: closes a descriptor unless it is negative, and sets it to -1. */
void fd_close(int *fd);

/* Makes room for `wanted` elements in a malloc'ed array. On false the array is as it was. */
#define ARRAY_RESERVE(array, capacity, wanted)                                                     \
    array_reserve((void *)&(array), &(capacity), (wanted), sizeof(__typeof__((array)[0])))
bool array_reserve(void *variable, size_t *capacity, size_t wanted, size_t element_size);

/* Adds an element at the end. False without memory, and then the element is not evaluated. */
#define ARRAY_APPEND(array, count, capacity, ...)                                                  \
    (ARRAY_RESERVE(array, capacity, (count) + 1) && ((array)[(count)++] = (__VA_ARGS__), true))
