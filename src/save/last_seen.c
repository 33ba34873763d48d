#include "save/last_seen.h"

#include "base/clock.h"

#include <stdlib.h>

/* For this long, a process is taken to be what /proc last said. */
#define INSPECTION_LIFE (100 * MILLISECOND)
#define SWEEP_INTERVAL SECOND
#define ENDED_LIFE (600 * SECOND)
/* Most of these bytes are shared with the store, until their entries change. */
#define BYTES_MAX (2 * ENTRY_SIZE_MAX)
#define ENDED_BYTES_MAX ((size_t)32 << 20)

enum {
    CLIENTS_MAX = 2048,
    RECORDS_MAX = 1 << 16,
    /* A process that read more entries than this was not preparing a save for another. */
    ENDED_RECORDS_MAX = 64,
};

struct joined_key {
    char string[2 * sizeof(struct name)];
};

static struct text key_join(struct entry_key key, struct joined_key *joined)
{
    char *end = mempcpy(joined->string, key.directory, strnlen(key.directory, NAME_MAX));
    *end++ = '/';
    end = mempcpy(end, key.name, strnlen(key.name, NAME_MAX));
    *end = '\0';
    return text_between(joined->string, end);
}

void last_seen_init(struct last_seen *table)
{
    *table = (struct last_seen){0};
    TAILQ_INIT(&table->clients);
}

void last_seen_set(struct last_seen *table, struct client *client, struct seen *seen,
                   struct entry *entry, struct entry *reread)
{
    const size_t old = entry_size(seen->entry) + entry_size(seen->reread);
    const size_t new = entry_size(entry) + entry_size(reread);
    client->bytes = client->bytes - old + new;
    table->bytes = table->bytes - old + new;
    struct entry *old_entry = seen->entry, *old_reread = seen->reread;
    seen->entry = entry_ref(entry);
    seen->reread = entry_ref(reread);
    entry_drop(&old_entry);
    entry_drop(&old_reread);
}

void last_seen_add_read(struct last_seen *table, struct client *client, struct seen *seen,
                        struct thread_read read)
{
    struct thread_read *const added = malloc(sizeof *added);
    if (!added)
        return;
    *added = read;
    added->entry = entry_ref(read.entry);
    added->next = seen->thread_reads;
    seen->thread_reads = added;
    client->bytes += entry_size(read.entry);
    table->bytes += entry_size(read.entry);
}

void last_seen_remove_read(struct last_seen *table, struct client *client,
                           struct thread_read **link)
{
    struct thread_read *const read = *link;
    *link = read->next;
    client->bytes -= entry_size(read->entry);
    table->bytes -= entry_size(read->entry);
    entry_drop(&read->entry);
    free(read);
}

static void last_seen_forget(struct last_seen *table, struct client *client, struct seen *seen)
{
    while (seen->thread_reads)
        last_seen_remove_read(table, client, &seen->thread_reads);
    last_seen_set(table, client, seen, NULL, NULL);
    map_remove(&client->by_key, text_of(seen->key));
    TAILQ_REMOVE(&client->records, seen, link);
    table->count--;
    free(seen);
}

static void client_shrink(struct last_seen *table, struct client *client, size_t kept)
{
    for (struct seen *seen = TAILQ_FIRST(&client->records), *next; client->by_key.count > kept;
         seen = next) {
        next = TAILQ_NEXT(seen, link);
        last_seen_forget(table, client, seen);
    }
}

static void client_forget(struct last_seen *table, struct client *client)
{
    client_shrink(table, client, 0);
    map_release(&client->by_key);
    map_remove(&table->by_id, MAP_KEY(client->process.id));
    TAILQ_REMOVE(&table->clients, client, link);
    free(client);
}

void last_seen_release(struct last_seen *table)
{
    for (struct client *client = TAILQ_FIRST(&table->clients), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        client_forget(table, client);
    }
    map_release(&table->by_id);
}

/* On noticing the end, lets go of the versions that no other process can have got from it. */
static bool client_has_ended(struct last_seen *table, struct client *client)
{
    if (client->has_ended || process_is_alive(client->process.id))
        return client->has_ended;
    client->has_ended = true;
    const bool has_passed_on = client->process.output || client->process.is_shell;
    for (struct seen *seen = TAILQ_FIRST(&client->records); seen; seen = TAILQ_NEXT(seen, link))
        if (!has_passed_on || seen->how != SEEN_READ)
            last_seen_set(table, client, seen, NULL, NULL);
    return true;
}

static void ended_sweep(struct last_seen *table, int64_t now)
{
    table->swept = now;
    size_t bytes = 0;
    for (struct client *client = TAILQ_FIRST(&table->clients), *next; client; client = next) {
        next = TAILQ_NEXT(client, link);
        if (!client_has_ended(table, client))
            continue;
        if (now - client->used > ENDED_LIFE || client->by_key.count > ENDED_RECORDS_MAX ||
            bytes > ENDED_BYTES_MAX)
            client_forget(table, client);
        else
            bytes += client->bytes;
    }
}

/* The least recently used of those that have ended, or else of all. */
static struct client *client_least_needed(struct last_seen *table)
{
    struct client *const oldest = TAILQ_LAST(&table->clients, client_list);
    struct client *client = oldest;
    while (client && !client_has_ended(table, client))
        client = TAILQ_PREV(client, client_list, link);
    return client ? client : oldest;
}

static struct client *client_add(struct last_seen *table, const struct process *process)
{
    if (table->by_id.count >= CLIENTS_MAX)
        client_forget(table, client_least_needed(table));
    struct client *const client = map_reserve(&table->by_id, 1) ? malloc(sizeof *client) : NULL;
    if (!client)
        return NULL;
    *client = (struct client){.process = *process};
    TAILQ_INIT(&client->records);
    TAILQ_INSERT_HEAD(&table->clients, client, link);
    map_put(&table->by_id, MAP_KEY(client->process.id), client);
    return client;
}

struct client *last_seen_client(const struct last_seen *table, pid_t id)
{
    return map_get(&table->by_id, MAP_KEY(id));
}

struct client *last_seen_meet(struct last_seen *table, pid_t id)
{
    if (id <= 0)
        return NULL;
    const int64_t now = clock_monotonic();
    if (now - table->swept > SWEEP_INTERVAL)
        ended_sweep(table, now);
    struct client *client = last_seen_client(table, id);
    if (!client || now - client->inspected > INSPECTION_LIFE) {
        const struct process process = process_inspect(id);
        if (client && client->process.start != process.start)
            client_forget(table, TAKE(client));
        if (!client && !(client = client_add(table, &process)))
            return NULL;
        client->process = process;
        client->inspected = now;
    }
    client->used = now;
    TAILQ_REMOVE(&table->clients, client, link);
    TAILQ_INSERT_HEAD(&table->clients, client, link);
    return client;
}

struct seen *last_seen_find(const struct client *client, struct entry_key key)
{
    struct joined_key joined;
    return client ? map_get(&client->by_key, key_join(key, &joined)) : NULL;
}

struct seen *last_seen_claim(struct last_seen *table, struct client *client, struct entry_key key)
{
    if (!client)
        return NULL;
    struct joined_key joined;
    const struct text text = key_join(key, &joined);
    struct seen *seen = map_get(&client->by_key, text);
    if (seen) {
        TAILQ_REMOVE(&client->records, seen, link);
    } else {
        seen = map_reserve(&client->by_key, 1) ? calloc(1, sizeof *seen + text.size + 1) : NULL;
        if (!seen)
            return NULL;
        memcpy(seen->key, text.data, text.size);
        map_put(&client->by_key, (struct text){seen->key, text.size}, seen);
        table->count++;
    }
    TAILQ_INSERT_TAIL(&client->records, seen, link);
    seen->time = clock_monotonic();
    return seen;
}

/* What a client holds of whichever limit is passed. One that has ended counts for more. */
static size_t client_weight(const struct last_seen *table, const struct client *client)
{
    const size_t held = table->count > RECORDS_MAX ? client->by_key.count : client->bytes;
    return client->has_ended ? 4 * held : held;
}

void last_seen_trim(struct last_seen *table)
{
    while (table->count > RECORDS_MAX || table->bytes > BYTES_MAX) {
        struct client *heaviest = TAILQ_FIRST(&table->clients);
        for (struct client *client = heaviest; client; client = TAILQ_NEXT(client, link))
            if (client_weight(table, client) > client_weight(table, heaviest))
                heaviest = client;
        client_shrink(table, heaviest, heaviest->by_key.count * 3 / 4);
    }
}
