/*
 * Names lie in blocks, alone or with others, and a reference to a name is one to its block. Each
 * name is preceded by its offset in the block.
 */
#include "model/shared_name.h"

#include "base/memory.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    PACKED_SIZE = 2036, /* 2 KiB, with the count and malloc's header */
    PACKED_FROM = 64,   /* fewer names would not be worth a block */
};

struct name_block {
    atomic_uint references;
    char bytes[];
};

static size_t room_for(const char *string)
{
    return sizeof(uint16_t) + strlen(string) + 1;
}

static struct name_block *block_new(size_t size)
{
    struct name_block *const block = malloc(sizeof *block + size);
    if (block)
        atomic_init(&block->references, 1);
    return block;
}

static void block_drop(struct name_block *block)
{
    if (block && atomic_fetch_sub(&block->references, 1) == 1)
        free(block);
}

static const char *block_put(struct name_block *block, size_t at, const char *string)
{
    const uint16_t offset = (uint16_t)(sizeof *block + at + sizeof offset);
    return memcpy(mempcpy(block->bytes + at, &offset, sizeof offset), string, strlen(string) + 1);
}

static struct name_block *block_of(const char *name)
{
    uint16_t offset = 0;
    memcpy(&offset, name - sizeof offset, sizeof offset);
    return (struct name_block *)(name - offset);
}

const char *shared_name_new(const char *string)
{
    struct name_block *const block = block_new(room_for(string));
    return block ? block_put(block, 0, string) : NULL;
}

const char *name_packer_add(struct name_packer *packer, const char *string)
{
    const size_t room = room_for(string);
    if (!packer || packer->count++ < PACKED_FROM || room > PACKED_SIZE)
        return shared_name_new(string);
    if (!packer->block || room > PACKED_SIZE - packer->used) {
        block_drop(packer->block);
        packer->block = block_new(PACKED_SIZE);
        packer->used = 0;
    }
    if (!packer->block)
        return NULL;
    const char *const name = block_put(packer->block, packer->used, string);
    packer->used += room;
    return shared_name_ref(name);
}

void name_packer_release(struct name_packer *packer)
{
    block_drop(packer->block);
    *packer = (struct name_packer){0};
}

const char *shared_name_ref(const char *name)
{
    if (name)
        atomic_fetch_add(&block_of(name)->references, 1);
    return name;
}

void shared_name_drop(const char **name)
{
    if (*name)
        block_drop(block_of(TAKE(*name)));
}
