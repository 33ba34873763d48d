#include "save/bursts.h"

#include "base/clock.h"
#include "base/map.h"

/* A longer pause ends a burst: within one process, and between two. */
#define PROCESS_PAUSE (2 * SECOND)
#define LOOP_PAUSE SECOND

static uint64_t file_hash(struct entry_key key)
{
    const uint64_t parts[] = {text_hash(text_of(key.directory)), text_hash(text_of(key.name))};
    return text_hash(MAP_KEY(parts)) | 1;
}

/* Null if the burst has not changed that file lately. */
static uint64_t *file_find(struct burst *burst, uint64_t file)
{
    for (size_t i = 0; i < COUNT_OF(burst->files); i++)
        if (burst->files[i] == file)
            return &burst->files[i];
    return NULL;
}

/* Whether its parent does nothing but run one command on batches of files, perhaps side by side. */
static bool is_one_of_a_batch(const struct process *process)
{
    static const char *const runners[] = {"xargs", "find", "parallel", "fd", "fdfind"};
    for (size_t i = 0; i < COUNT_OF(runners); i++)
        if (strcmp(process->parent_name, runners[i]) == 0)
            return true;
    return false;
}

/*
 * Whether `next` was started by whatever started `last`, perhaps each through a shell of its own.
 */
static bool are_kin(const struct process *last, const struct process *next)
{
    return (next->parent > 0 && last->parent == next->parent) ||
           (next->grandparent > 1 && last->grandparent == next->grandparent &&
            !process_is_alive(last->parent));
}

static bool burst_passes_to(struct burst *burst, const struct process *process, uint64_t file,
                            uint64_t moved)
{
    const struct process *const last = &burst->process;
    /* As in `jq . a.json >tmp.json && mv tmp.json a.json`. */
    if (moved && file_find(burst, moved))
        return burst->process_files == 1 && !process_is_alive(last->id);
    /* Under `>`, a process is met as the shell or as its command, by how soon that starts. */
    if (file == burst->temporary && process->is_shell != burst->is_shell)
        return !process_is_alive(last->id);
    if (strcmp(process->name, burst->actor.program) != 0 || file_find(burst, file))
        return false;
    return is_one_of_a_batch(process) ||
           (burst->process_files == 1 && process->task == burst->task &&
            !process_is_alive(last->id));
}

static struct burst *burst_find(struct bursts *bursts, const struct process *process, uint64_t file,
                                uint64_t moved, int64_t now)
{
    struct burst *const begin = bursts->items, *const end = begin + BURSTS_MAX;
    for (struct burst *burst = begin; burst < end; burst++)
        if (burst->used && now - burst->used <= PROCESS_PAUSE && burst->process.id == process->id &&
            burst->process.start == process->start)
            return burst;
    struct burst *found = NULL, *oldest = begin;
    for (struct burst *burst = begin; burst < end; burst++) {
        if (burst->used < oldest->used)
            oldest = burst;
        if (burst->used && now - burst->used <= LOOP_PAUSE &&
            (!found || burst->used > found->used) && are_kin(&burst->process, process))
            found = burst;
    }
    /* Only the latest burst from that parent can go on: any other command has ended the loop. */
    if (!found || !burst_passes_to(found, process, file, moved))
        *(found = oldest) = (struct burst){.actor = actor_of(SOURCE_PROGRAM, process->name),
                                           .task = process->task,
                                           .is_shell = process->is_shell};
    found->process = *process;
    found->process_files = 0;
    return found;
}

struct actor *bursts_join(struct bursts *bursts, const struct process *process,
                          struct entry_key key, struct entry_key from, bool replaces)
{
    const int64_t now = clock_monotonic();
    const uint64_t file = file_hash(key), moved = from.name ? file_hash(from) : 0;
    struct burst *const burst = burst_find(bursts, process, file, replaces ? moved : 0, now);
    burst->used = now;
    uint64_t *const vacated = moved ? file_find(burst, moved) : NULL;
    if (vacated) {
        burst->temporary = moved;
        *vacated = 0;
    }
    if (!file_find(burst, file)) {
        burst->files[burst->file_count++ % COUNT_OF(burst->files)] = file;
        burst->process_files += !vacated || burst->process_files == 0;
    }
    return &burst->actor;
}
