/*
 * Free memory that costs no more to use than on a real machine.
 *
 * A virtual machine hands large free blocks back to its host within seconds, and using one again
 * then costs more than reading a file into it does. Only large reads get such blocks, and a warm
 * plain directory needs none. So a row first uses the memory that a read will need, and frees all
 * of it but a few pages, which keep the blocks too small to be handed back.
 */
#pragma once

#include <stddef.h>

struct free_memory {
    char *pages;
    size_t size;
};

struct free_memory free_memory_prepare(size_t size);
void free_memory_release(struct free_memory *memory);
