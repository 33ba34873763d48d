/* Stubs are handed out in order from small blocks. A block is freed with its last stub. */
#include "fs/stub.h"

#include "fs/node.h"

#include <stdlib.h>

enum {
    SERIAL_BITS = 43,
    PLACE_BITS = 6,
    BLOCK_STUBS = 1 << PLACE_BITS,
    /* Added to a stub's address. A node's is a multiple of four, and a receipt's id is odd. */
    ID_MARK = 2,
};

enum stub_state {
    STUB_GONE,
    STUB_ASLEEP,
    STUB_AWAKE,
};

struct stub {
    union {
        struct entry *entry; /* while it is asleep */
        struct node *node;   /* once it is awake */
    };
    int64_t modified;
    int64_t changed;
    uint64_t serial : SERIAL_BITS;
    unsigned mode : 12;
    unsigned place : PLACE_BITS; /* in its block */
    enum stub_state state : 2;
    bool is_expired : 1;
};

static_assert(sizeof(struct stub) <= 32, "each listed entry has one");

struct stub_block {
    struct node *directory; /* to which it has a reference */
    struct stub_block *older;
    struct stub_block *newer;
    unsigned used;
    unsigned gone;
    struct stub stubs[BLOCK_STUBS];
};

static const char *name_of_value(const void *stub)
{
    return stub_name(stub);
}

static struct stub_block *block_of(const struct stub *stub)
{
    return (void *)((char *)(stub - stub->place) - offsetof(struct stub_block, stubs));
}

/* The directory's newest block, with room for a stub. Null without memory. */
static struct stub_block *block_with_room(struct node *directory)
{
    struct stub_block *const newest = directory->stubs.newest;
    if (newest && newest->used < BLOCK_STUBS)
        return newest;
    struct stub_block *const block = malloc(sizeof *block);
    if (!block)
        return NULL;
    *block = (struct stub_block){.directory = directory, .older = newest};
    if (newest)
        newest->newer = block;
    directory->references++;
    directory->stubs.by_name.name_of = name_of_value;
    return directory->stubs.newest = block;
}

static void block_free(struct fs *fs, struct stub_block *block)
{
    struct node *const directory = block->directory;
    *(block->newer ? &block->newer->older : &directory->stubs.newest) = block->older;
    if (block->older)
        block->older->newer = block->newer;
    free(block);
    if (!directory->stubs.newest)
        name_map_release(&directory->stubs.by_name);
    node_drop(fs, directory, 1);
}

void stubs_expect(struct node *directory, size_t count)
{
    if (directory->class->has_stubs && directory->stubs.by_name.capacity == 0)
        (void)name_map_reserve(&directory->stubs.by_name, count);
}

void stubs_release(struct stubs *stubs)
{
    while (stubs->newest) {
        struct stub_block *const block = stubs->newest;
        for (size_t i = 0; i < block->used; i++)
            if (block->stubs[i].state == STUB_ASLEEP)
                entry_drop(&block->stubs[i].entry);
        stubs->newest = block->older;
        free(block);
    }
    name_map_release(&stubs->by_name);
}

/* Whether stub_file would give the same file back. */
static bool file_fits(const struct fs *fs, const char *name, const struct file *file)
{
    return file->entry && !file->verbatim && file->serial >> SERIAL_BITS == 0 &&
           file->attributes.user == fs->info->user && file->attributes.group == fs->info->group &&
           strcmp(entry_name(file->entry), name) == 0;
}

struct stub *stub_new(struct fs *fs, struct node *directory, const char *name,
                      const struct file *file)
{
    assert(!node_child(directory, name));
    if (!directory->class->has_stubs || !file_fits(fs, name, file) ||
        !name_map_reserve(&directory->stubs.by_name, 1))
        return NULL;
    struct stub_block *const block = block_with_room(directory);
    if (!block)
        return NULL;
    struct stub *const stub = &block->stubs[block->used];
    *stub = (struct stub){.entry = entry_ref(file->entry),
                          .modified = file->attributes.modified,
                          .changed = file->attributes.changed,
                          .serial = file->serial & ((UINT64_C(1) << SERIAL_BITS) - 1),
                          .mode = file->attributes.mode & 07777,
                          .place = block->used++ % BLOCK_STUBS,
                          .state = STUB_ASLEEP};
    name_map_put(&directory->stubs.by_name, stub);
    return stub;
}

void stub_free(struct fs *fs, struct stub *stub)
{
    if (stub->state == STUB_ASLEEP) {
        stub_detach(stub);
        entry_drop(&stub->entry);
    }
    stub->state = STUB_GONE;
    struct stub_block *const block = block_of(stub);
    if (++block->gone == block->used)
        block_free(fs, block);
}

fuse_ino_t stub_id(const struct stub *stub)
{
    return (uintptr_t)stub + ID_MARK;
}

struct stub *stub_of_id(fuse_ino_t id)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands back the address it was given */
    return id % 4 == ID_MARK ? (struct stub *)(uintptr_t)(id - ID_MARK) : NULL;
}

struct stub *stub_find(const struct node *directory, const char *name)
{
    return directory && directory->class->has_stubs ? name_map_get(&directory->stubs.by_name, name)
                                                    : NULL;
}

struct node *stub_directory(const struct stub *stub)
{
    return block_of(stub)->directory;
}

struct node *stub_node(const struct stub *stub)
{
    return stub->state == STUB_AWAKE ? stub->node : NULL;
}

/* The last stub that comes before `end` in a block, or else in an older one. */
static struct stub *last_before(struct stub_block *block, size_t end)
{
    for (; block; block = block->older, end = BLOCK_STUBS)
        while (end-- > 0)
            if (block->stubs[end].state != STUB_GONE)
                return &block->stubs[end];
    return NULL;
}

struct stub *stub_before(const struct stub *stub)
{
    return last_before(block_of(stub), stub->place);
}

struct stub *stub_after(const struct stub *stub)
{
    size_t place = stub->place + 1U;
    for (struct stub_block *block = block_of(stub); block; block = block->newer, place = 0)
        for (; place < block->used; place++)
            if (block->stubs[place].state != STUB_GONE)
                return &block->stubs[place];
    return NULL;
}

struct stub *stub_last(const struct node *directory)
{
    return directory->class->has_stubs ? last_before(directory->stubs.newest, BLOCK_STUBS) : NULL;
}

const char *stub_name(const struct stub *stub)
{
    assert(stub->state == STUB_ASLEEP);
    return entry_name(stub->entry);
}

struct file stub_file(const struct fs *fs, const struct stub *stub)
{
    assert(stub->state == STUB_ASLEEP);
    return (struct file){
        .entry = stub->entry,
        .serial = stub->serial,
        .attributes = {stub->mode, fs->info->user, fs->info->group, stub->modified, stub->changed}};
}

void stub_restate(struct stub *stub, struct entry *twin)
{
    assert(strcmp(stub_name(stub), entry_name(twin)) == 0);
    entry_assign(&stub->entry, twin);
}

void stub_expire(struct stub *stub)
{
    stub->is_expired = true;
}

static bool stub_is_current(const struct stub *stub)
{
    return stub_find(stub_directory(stub), stub_name(stub)) == stub;
}

void stub_detach(struct stub *stub)
{
    if (stub_is_current(stub))
        name_map_remove(&stub_directory(stub)->stubs.by_name, stub_name(stub));
}

bool stub_wake(struct stub *stub, struct node *node)
{
    if (stub_is_current(stub) && !name_map_put(&node->parent->children, node))
        return false;
    stub_detach(stub);
    entry_drop(&stub->entry);
    stub->node = node;
    stub->state = STUB_AWAKE;
    node->stub = stub;
    node->references++;
    node->entry.is_expired = stub->is_expired;
    return true;
}
