#include "state/reader.h"

#include "base/file.h"
#include "base/io.h"
#include "base/time.h"
#include "state/paths.h"
#include "state/settings.h"
#include "state/sql.h"
#include "state/versions.h"
#include "json/strict.h"
#include "json/value.h"

#include <stdlib.h>

void state_reader_release(struct state_reader *reader)
{
    state_db_close(&reader->db);
    aliases_release(&reader->aliases);
    free(TAKE(reader->id_key));
    free(TAKE(reader->collection));
    free(TAKE(reader->places));
}

static void failure_note(struct state_reader *reader, const struct error *error)
{
    if (error->code == ERROR_STATE_DAMAGED) {
        reader->is_damaged = true;
    } else if (reader->fault.code == 0) {
        reader->fault = *error;
        error_append(&reader->fault, ", or move it away to recover without it");
    }
}

static void reading_end(struct state_reader *reader)
{
    struct error error = {0};
    if (state_db_end(reader->db, &error) < 0)
        failure_note(reader, &error);
}

static int64_t time_written(const char *path, const char *suffix)
{
    CLEANUP(pointer_free) char *whole = path_printf("%s%s", path, suffix);
    struct stat status;
    return whole && io_stat(whole, &status) == 0 ? time_from_timespec(status.st_mtim) : 0;
}

static void alias_note(void *context, const struct remembered *remembered)
{
    if (strcmp(remembered->natural, remembered->key.name) != 0)
        aliases_add(context, remembered->key.directory, remembered->natural, remembered->key.name,
                    remembered->digest);
}

void state_reader_open(struct state_reader *reader, const char *state_path)
{
    struct error error = {0};
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_DATABASE);
    if (!path ? error_no_memory(&error) : state_db_open(path, false, &reader->db, &error)) {
        failure_note(reader, &error);
        return;
    }
    const int64_t database = time_written(path, ""), log = time_written(path, "-wal");
    reader->written = database > log ? database : log;
    settings_load(reader->db, &reader->format, &reader->id_key);
    reader->collection = settings_get(reader->db, SETTING_COLLECTION);
    reader->places = settings_get(reader->db, SETTING_PLACES);
    reader->is_numbered = settings_has(reader->db, SETTING_NUMBERED);
    reader->format_is_chosen = settings_format_is_chosen(reader->db);
    reading_end(reader);
    state_reader_visit(reader, alias_note, &reader->aliases);
}

void state_reader_visit(struct state_reader *reader, remembered_visitor *visit, void *context)
{
    static const char *const queries[] = {
        [REMEMBERED_LISTED] = "SELECT collection, name, coalesce(natural_name, name), digest, 0"
                              " FROM files WHERE digest != 0 ORDER BY rowid",
        [REMEMBERED_TRASHED] = "SELECT collection, name, name, digest, 0 FROM versions"
                               " WHERE state = 'trash' ORDER BY id",
        [REMEMBERED_QUEUED] = "SELECT collection, name, coalesce(natural_name, name), digest,"
                              " base_digest FROM queue ORDER BY sequence",
    };
    for (size_t type = 0; reader->db && type < COUNT_OF(queries); type++) {
        struct rows rows = sql_query(reader->db, queries[type], NULL);
        while (rows_next(&rows))
            visit(context, &(struct remembered){(enum remembered_as)type, rows_key(&rows),
                                                rows_string(&rows, 2), rows_hash(&rows, 3),
                                                rows_hash(&rows, 4)});
        rows_close(&rows);
        reading_end(reader);
    }
}

struct entry *state_reader_read(struct state_reader *reader, struct entry_key key, uint64_t digest)
{
    if (!reader->db)
        return NULL;
    struct rows rows = versions_select_by_digest(reader->db, key, digest);
    CLEANUP(buffer_release) struct buffer read = {0};
    struct entry *entry = NULL;
    for (struct version version; !entry && versions_next(&rows, &version);) {
        if (versions_read(reader->db, version.id, &read) < 0)
            continue;
        const struct text text = buffer_text(&read);
        if (text.size <= ENTRY_SIZE_MAX && json_check(text, &(struct error){0}) == 0 &&
            json_digest(text) == version.digest)
            entry = entry_new(text);
    }
    rows_close(&rows);
    reading_end(reader);
    return entry;
}
