#include "store/state_reader.h"

#include "base/file.h"
#include "base/io.h"
#include "store/internal.h"
#include "json/strict.h"
#include "json/value.h"

#include <stdlib.h>

void recollection_release(struct recollection *recollection)
{
    ledger_close(&recollection->ledger);
    aliases_release(&recollection->aliases);
    free(TAKE(recollection->id_key));
}

static void failure_note(struct recollection *recollection, const struct error *error)
{
    if (error->code == -EUCLEAN) {
        recollection->is_damaged = true;
    } else if (recollection->fault.code == 0) {
        recollection->fault = *error;
        error_append(&recollection->fault, ", or move it away to recover without it");
    }
}

static void reading_end(struct recollection *recollection)
{
    struct error error = {0};
    if (ledger_end(recollection->ledger, &error) < 0)
        failure_note(recollection, &error);
}

static int64_t time_written(const char *path, const char *suffix)
{
    CLEANUP(pointer_free) char *whole = path_printf("%s%s", path, suffix);
    struct stat status;
    return whole && io_stat(whole, &status) == 0 ? moment_from_timespec(status.st_mtim) : 0;
}

static void settings_read(struct recollection *recollection)
{
    struct rows rows = ledger_query(
        recollection->ledger, "SELECT key, value FROM settings WHERE value IS NOT NULL", NULL);
    while (rows_next(&rows)) {
        if (strcmp(rows_string(&rows, 0), "format") == 0)
            recollection->format = format_find(rows_string(&rows, 1));
        else if (strcmp(rows_string(&rows, 0), "id") == 0 && !recollection->id_key)
            recollection->id_key = strdup(rows_string(&rows, 1));
    }
    rows_close(&rows);
    reading_end(recollection);
}

static void alias_note(void *context, const struct memory *memory)
{
    if (strcmp(memory->natural, memory->place.name) != 0)
        aliases_add(context, memory->place.directory, memory->natural, memory->place.name,
                    memory->digest);
}

void recollection_open(struct recollection *recollection, const char *state_path)
{
    struct error error = {0};
    CLEANUP(pointer_free) char *path = path_printf("%s/state.db", state_path);
    if (!path ? error_no_memory(&error) : ledger_open(path, false, &recollection->ledger, &error)) {
        failure_note(recollection, &error);
        return;
    }
    const int64_t database = time_written(path, ""), log = time_written(path, "-wal");
    recollection->written = database > log ? database : log;
    settings_read(recollection);
    recollection_visit(recollection, alias_note, &recollection->aliases);
}

void recollection_visit(struct recollection *recollection, memory_visitor *visit, void *context)
{
    static const char *const queries[] = {
        [MEMORY_LISTED] = "SELECT collection, name, coalesce(natural_name, name), digest, 0"
                          " FROM files WHERE digest != 0 ORDER BY rowid",
        [MEMORY_TRASHED] = "SELECT collection, name, name, digest, 0 FROM versions"
                           " WHERE state = 'trash' ORDER BY id",
        [MEMORY_QUEUED] = "SELECT collection, name, coalesce(natural_name, name), digest,"
                          " base_digest FROM queue ORDER BY sequence",
    };
    for (size_t type = 0; recollection->ledger && type < COUNT_OF(queries); type++) {
        struct rows rows = ledger_query(recollection->ledger, queries[type], NULL);
        while (rows_next(&rows))
            visit(context, &(struct memory){(enum memory_type)type,
                                            {rows_string(&rows, 0), rows_string(&rows, 1)},
                                            rows_string(&rows, 2),
                                            rows_hash(&rows, 3),
                                            rows_hash(&rows, 4)});
        rows_close(&rows);
        reading_end(recollection);
    }
}

struct entry *recollection_read(struct recollection *recollection, struct place place,
                                uint64_t digest)
{
    if (!recollection->ledger)
        return NULL;
    struct rows rows = ledger_query(
        recollection->ledger,
        "SELECT text, digest FROM versions JOIN texts ON version = id WHERE collection = ?"
        " AND name = ? AND ?3 IN (0, digest) ORDER BY id DESC",
        PARAMETERS(PLACE_PARAMETERS(place), parameter_hash(digest)));
    struct entry *entry = NULL;
    while (!entry && rows_next(&rows)) {
        const struct text text = rows_bytes(&rows, 0);
        if (text.size <= ENTRY_SIZE_MAX && json_check(text, &(struct error){0}) == 0 &&
            json_digest(text) == rows_hash(&rows, 1))
            entry = entry_new(text);
    }
    rows_close(&rows);
    reading_end(recollection);
    return entry;
}
