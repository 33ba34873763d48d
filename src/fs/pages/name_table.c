#include "fs/pages/name_table.h"

#include "base/clock.h"
#include "save/markdown/page_name.h"
#include "save/process.h"
#include "store/lookup.h"

#include <stdlib.h>
#include <sys/queue.h>

#define NAME_LIFE (60 * SECOND)

enum {
    ALIASES_MAX = 256
};

/* The entries that have one plain name. */
struct group {
    LIST_HEAD(, record) records;
    size_t count;
    size_t removed_count;
    char plain[];
};

struct record {
    LIST_ENTRY(record) in_group;
    TAILQ_ENTRY(record) in_queue; /* of those that are removed, or that are to be freed */
    struct group *group;
    char *hashed;    /* set while its group has others */
    bool was_hashed; /* under this plain name, so a program may know it by its hash */
    pid_t saver;     /* of its page, the last time */
    int64_t saved;   /* monotonic */
    bool is_removed;
    pid_t remover;
    int64_t removed; /* monotonic */
    char file_name[];
};

/* A name that works without being listed. */
struct alias {
    char *name;
    struct record *record;
    pid_t holder;  /* or 0 */
    int64_t until; /* monotonic; 0 if it lasts only with its holder */
};

struct name_table {
    struct store *store;
    struct name directory;
    const struct entry_type *type;
    struct name_table_listener listener;
    struct map by_file;
    struct map by_plain;
    struct map by_hashed;
    TAILQ_HEAD(, record) removed; /* the oldest first */
    TAILQ_HEAD(, record) garbage;
    struct alias aliases[ALIASES_MAX]; /* the oldest first */
    size_t alias_count;
    bool has_failed; /* some entry may be missing */
};

/* ---- Finding ---- */

static const char *record_name(const struct record *record)
{
    return record->hashed ? record->hashed : record->group->plain;
}

static struct record *listed_find(const struct name_table *table, const char *name)
{
    const struct group *const group = map_get(&table->by_plain, text_of(name));
    if (group)
        return group->count == 1 ? LIST_FIRST(&group->records) : NULL;
    return map_get(&table->by_hashed, text_of(name));
}

static bool alias_is_alive(const struct alias *alias)
{
    return clock_monotonic() < alias->until || (alias->holder && process_is_alive(alias->holder));
}

static struct record *record_find(const struct name_table *table, const char *name)
{
    struct record *record = listed_find(table, name);
    for (size_t i = table->alias_count; !record && i-- > 0;)
        if (strcmp(table->aliases[i].name, name) == 0 && alias_is_alive(&table->aliases[i]))
            record = table->aliases[i].record;
    if (record)
        return record;
    /* An entry that is alone under its plain name, or is so but for removed ones. */
    const struct name plain = page_name_unhashed(name);
    const struct group *const group = map_get(&table->by_plain, text_of(plain.string));
    if (!group || (group->count > 1 && group->count - group->removed_count != 1))
        return NULL;
    for (record = LIST_FIRST(&group->records); group->count > 1 && record->is_removed;)
        record = LIST_NEXT(record, in_group);
    return strcmp(plain.string, name) == 0 ||
                   strcmp(page_hashed_name(plain.string, record->file_name).string, name) == 0
               ? record
               : NULL;
}

const char *name_table_find(const struct name_table *table, const char *name)
{
    const struct record *const record = record_find(table, name);
    return record ? record->file_name : NULL;
}

bool name_table_is_listed(const struct name_table *table, const char *name)
{
    const struct record *const record = listed_find(table, name);
    return record && !record->is_removed;
}

/* ---- Names that are not listed ---- */

static void alias_remove(struct name_table *table, size_t index)
{
    free(table->aliases[index].name);
    memmove(table->aliases + index, table->aliases + index + 1,
            (--table->alias_count - index) * sizeof *table->aliases);
}

void name_table_drop_name(struct name_table *table, const char *name)
{
    for (size_t i = table->alias_count; i-- > 0;)
        if (strcmp(table->aliases[i].name, name) == 0)
            alias_remove(table, i);
}

void name_table_drop_other_names(struct name_table *table, const char *name)
{
    const struct record *const record = record_find(table, name);
    for (size_t i = table->alias_count; i-- > 0;) {
        const struct alias *const alias = &table->aliases[i];
        if (alias->record != record || strcmp(alias->name, name) == 0)
            continue;
        table->listener.changed(table->listener.context, alias->name, PAGE_VANISHED, false);
        alias_remove(table, i);
    }
}

/* Without memory there is none, and the next save finds its entry by the id. */
static void alias_add(struct name_table *table, const char *name, struct record *record,
                      pid_t saver, int64_t until)
{
    const struct alias alias = {NULL, record, saver == SAVER_BRIEF ? 0 : saver, until};
    name_table_drop_name(table, name);
    char *const copy = alias_is_alive(&alias) ? strdup(name) : NULL;
    if (!copy)
        return;
    for (size_t i = table->alias_count; i-- > 0 && table->alias_count == ALIASES_MAX;)
        if (i == 0 || !alias_is_alive(&table->aliases[i]))
            alias_remove(table, i);
    table->aliases[table->alias_count] = alias;
    table->aliases[table->alias_count++].name = copy;
}

void name_table_add_name(struct name_table *table, const char *name, const char *file_name,
                         pid_t saver)
{
    struct record *const record = map_get(&table->by_file, text_of(file_name));
    if (record && strcmp(record_name(record), name) != 0)
        alias_add(table, name, record, saver, clock_monotonic() + NAME_LIFE);
}

/* ---- Groups ---- */

static void announce(const struct name_table *table, const struct record *record,
                     enum page_event event, bool is_other)
{
    if (table->listener.changed && !record->is_removed)
        table->listener.changed(table->listener.context, record_name(record), event, is_other);
}

/* False without memory. */
static bool record_hash(struct name_table *table, struct record *record, const char *plain)
{
    record->hashed = map_reserve(&table->by_hashed, 1)
                         ? strdup(page_hashed_name(plain, record->file_name).string)
                         : NULL;
    return record->hashed && map_put(&table->by_hashed, text_of(record->hashed), record);
}

static void record_unhash(struct name_table *table, struct record *record)
{
    if (record->hashed && map_get(&table->by_hashed, text_of(record->hashed)) == record)
        map_remove(&table->by_hashed, text_of(record->hashed));
    free(TAKE(record->hashed));
}

static void group_leave(struct name_table *table, struct record *record)
{
    struct group *const group = TAKE(record->group);
    if (!group)
        return;
    record_unhash(table, record);
    LIST_REMOVE(record, in_group);
    struct record *const last = --group->count == 1 ? LIST_FIRST(&group->records) : NULL;
    if (last) {
        announce(table, last, PAGE_VANISHED, true);
        last->was_hashed = true;
        record_unhash(table, last);
        announce(table, last, PAGE_APPEARED, true);
    } else if (group->count == 0) {
        free(map_remove(&table->by_plain, text_of(group->plain)));
    }
}

static void record_mark(struct name_table *table, struct record *record, bool is_removed)
{
    if (record->is_removed) {
        TAILQ_REMOVE(&table->removed, record, in_queue);
        record->group->removed_count--;
    }
    record->is_removed = is_removed;
    if (is_removed) {
        TAILQ_INSERT_TAIL(&table->removed, record, in_queue);
        record->group->removed_count++;
    }
}

/* Keys that point at its file name stay valid until name_table_tidy. */
static void record_discard(struct name_table *table, struct record *record)
{
    for (size_t i = table->alias_count; i-- > 0;)
        if (table->aliases[i].record == record)
            alias_remove(table, i);
    record_mark(table, record, false);
    group_leave(table, record);
    map_remove(&table->by_file, text_of(record->file_name));
    TAILQ_INSERT_TAIL(&table->garbage, record, in_queue);
}

/* False without memory, and then the record is in no group. */
static bool group_join(struct name_table *table, struct record *record, const char *plain)
{
    struct group *group = map_get(&table->by_plain, text_of(plain));
    /* A page that has been removed gives way. */
    for (; group && group->removed_count > 0; group = map_get(&table->by_plain, text_of(plain))) {
        struct record *removed = LIST_FIRST(&group->records);
        while (!removed->is_removed)
            removed = LIST_NEXT(removed, in_group);
        record_discard(table, removed);
    }
    if (!group) {
        const size_t size = strlen(plain) + 1;
        if (!map_reserve(&table->by_plain, 1) || !(group = calloc(1, sizeof *group + size)))
            return false;
        memcpy(group->plain, plain, size);
        map_put(&table->by_plain, text_of(group->plain), group);
    }
    if (group->count > 0 && !record_hash(table, record, plain))
        return false;
    struct record *const first = group->count == 1 ? LIST_FIRST(&group->records) : NULL;
    if (first) {
        announce(table, first, PAGE_VANISHED, true);
        if (!record_hash(table, first, plain)) {
            record_unhash(table, record);
            return false;
        }
        announce(table, first, PAGE_APPEARED, true);
    }
    LIST_INSERT_HEAD(&group->records, record, in_group);
    group->count++;
    record->group = group;
    return true;
}

/* ---- Changes ---- */

static struct record *record_new(struct name_table *table, const char *file_name)
{
    const size_t size = strlen(file_name) + 1;
    struct record *const record =
        map_reserve(&table->by_file, 1) ? calloc(1, sizeof *record + size) : NULL;
    if (record) {
        memcpy(record->file_name, file_name, size);
        map_put(&table->by_file, text_of(record->file_name), record);
    }
    return record;
}

static void aliases_announce(struct name_table *table, const struct record *record, pid_t saver)
{
    for (size_t i = 0; i < table->alias_count; i++) {
        struct alias *const alias = &table->aliases[i];
        if (alias->record != record || !alias_is_alive(alias))
            continue;
        if (saver && alias->until)
            alias->until = clock_monotonic() + NAME_LIFE;
        table->listener.changed(table->listener.context, alias->name, PAGE_CHANGED, false);
    }
}

/* A backend may work out the new title only when it commits the save, which is a little later. */
static void old_names_keep(struct name_table *table, struct record *record, pid_t saver)
{
    if (!saver && clock_monotonic() - record->saved < NAME_LIFE)
        saver = record->saver;
    if (saver)
        alias_add(table, record_name(record), record, saver, 0);
    if (saver && record->was_hashed)
        alias_add(table, page_hashed_name(record->group->plain, record->file_name).string, record,
                  saver, 0);
    record->was_hashed = false;
}

/* Files an entry under its name. False on failure. */
static bool entry_file(struct name_table *table, struct entry *entry, pid_t saver)
{
    struct name plain;
    if (!page_name_of_entry(table->type, entry, &plain))
        return false;
    struct record *record = map_get(&table->by_file, text_of(entry_name(entry)));
    if (record && strcmp(record->group->plain, plain.string) == 0) {
        const enum page_event event = record->is_removed ? PAGE_APPEARED : PAGE_CHANGED;
        record_mark(table, record, false);
        announce(table, record, event, false);
    } else {
        if (record) {
            announce(table, record, PAGE_VANISHED, false);
            old_names_keep(table, record, saver);
            record_mark(table, record, false);
            group_leave(table, record);
        } else if (!(record = record_new(table, entry_name(entry)))) {
            return false;
        }
        if (!group_join(table, record, plain.string)) {
            record_discard(table, record);
            return false;
        }
        announce(table, record, PAGE_APPEARED, false);
    }
    if (saver) {
        record->saver = saver;
        record->saved = clock_monotonic();
    }
    aliases_announce(table, record, saver);
    return true;
}

void name_table_update(struct name_table *table, const char *file_name, pid_t saver)
{
    CLEANUP(file_release) struct file file = {0};
    struct record *const record = map_get(&table->by_file, text_of(file_name));
    /* A store that was generic gets a format once that can be recognised. */
    struct identity identity;
    if (store_describe(table->store, table->directory.string, &identity, NULL))
        table->type = identity.type;
    if (store_find(table->store, (struct entry_key){table->directory.string, file_name}, &file) &&
        file.entry) {
        table->has_failed |= !entry_file(table, file.entry, saver);
    } else if (record && !record->is_removed) {
        announce(table, record, PAGE_VANISHED, false);
        record_discard(table, record);
    }
}

void name_table_move(struct name_table *table, const char *from, const char *to, pid_t saver)
{
    struct record *const old = map_get(&table->by_file, text_of(from));
    const struct name old_name = name_copy(old ? record_name(old) : "");
    const bool is_replacement = map_get(&table->by_file, text_of(to));
    /* The old record leaves first, so that the two do not clash. Its aliases wait. */
    for (size_t i = 0; old && !is_replacement && i < table->alias_count; i++)
        if (table->aliases[i].record == old)
            table->aliases[i].record = NULL;
    name_table_update(table, from, 0);
    name_table_update(table, to, saver);
    struct record *const new = map_get(&table->by_file, text_of(to));
    for (size_t i = table->alias_count; i-- > 0;)
        if (!table->aliases[i].record && !(table->aliases[i].record = new))
            alias_remove(table, i);
    if (old && saver && new)
        alias_add(table, old_name.string, new, saver, 0);
}

void name_table_note_removal(struct name_table *table, const char *file_name, pid_t remover)
{
    struct record *const record = map_get(&table->by_file, text_of(file_name));
    if (!record)
        return;
    announce(table, record, PAGE_VANISHED, false);
    record_mark(table, record, true);
    record->remover = remover;
    record->removed = clock_monotonic();
}

static bool removal_is_old(const struct record *record)
{
    return clock_monotonic() - record->removed >= NAME_LIFE;
}

void name_table_claim(struct name_table *table, const char *name, pid_t maker)
{
    struct record *const record = record_find(table, name);
    if (record && record->is_removed && (record->remover != maker || removal_is_old(record)))
        record_discard(table, record);
}

void name_table_tidy(struct name_table *table)
{
    for (struct record *oldest; (oldest = TAILQ_FIRST(&table->removed)) && removal_is_old(oldest);)
        record_discard(table, oldest);
    for (struct record *record; (record = TAILQ_FIRST(&table->garbage));) {
        TAILQ_REMOVE(&table->garbage, record, in_queue);
        free(record);
    }
}

/* ---- The whole ---- */

struct entries {
    struct entry **items;
    size_t count;
    size_t capacity;
    bool failed;
};

static void entry_collect(void *context, struct entry_key key, const struct file *file)
{
    struct entries *const entries = context;
    (void)key;
    if (file->entry &&
        !ARRAY_APPEND(entries->items, entries->count, entries->capacity, entry_ref(file->entry)))
        entries->failed = true;
}

static bool name_table_fill(struct name_table *table)
{
    struct entries entries = {0};
    store_visit(table->store, table->directory.string, entry_collect, &entries);
    bool is_whole = !entries.failed && map_reserve(&table->by_file, entries.count) &&
                    map_reserve(&table->by_plain, entries.count);
    for (size_t i = 0; i < entries.count; i++) {
        is_whole = is_whole && entry_file(table, entries.items[i], 0);
        entry_drop(&entries.items[i]);
    }
    free(entries.items);
    table->has_failed = !is_whole;
    return is_whole;
}

struct name_table *name_table_new(struct store *store, const char *directory)
{
    struct identity identity;
    struct name_table *const table =
        store_describe(store, directory, &identity, NULL) ? calloc(1, sizeof *table) : NULL;
    if (!table)
        return NULL;
    table->store = store;
    table->directory = name_copy(directory);
    table->type = identity.type;
    TAILQ_INIT(&table->removed);
    TAILQ_INIT(&table->garbage);
    if (!name_table_fill(table)) {
        name_table_free(table);
        return NULL;
    }
    return table;
}

void name_table_listen(struct name_table *table, struct name_table_listener listener)
{
    table->listener = listener;
}

void name_table_free(struct name_table *table)
{
    if (!table)
        return;
    size_t cursor = 0;
    for (struct record *record; (record = map_next(&table->by_file, &cursor));) {
        free(record->hashed);
        free(record);
    }
    cursor = 0;
    for (struct group *group; (group = map_next(&table->by_plain, &cursor));)
        free(group);
    TAILQ_INIT(&table->removed);
    name_table_tidy(table);
    for (size_t i = 0; i < table->alias_count; i++)
        free(table->aliases[i].name);
    map_release(&table->by_file);
    map_release(&table->by_plain);
    map_release(&table->by_hashed);
    free(table);
}

int name_table_list(struct name_table *table, struct listing *listing)
{
    if (table->has_failed && !name_table_fill(table))
        return -EIO;
    size_t cursor = 0;
    for (const struct record *record; (record = map_next(&table->by_file, &cursor));)
        if (!record->is_removed)
            listing_add(listing, record_name(record), S_IFREG);
    return 0;
}
