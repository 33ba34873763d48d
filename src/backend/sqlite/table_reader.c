#include "backend/sqlite/table_reader.h"

#include "backend/file/load.h"
#include "backend/sqlite/key_index.h"

static int rows_read(const char *path, struct image **image, row_counter *count, void *context,
                     struct error *error)
{
    CLEANUP(key_index_release) struct key_index index = KEY_INDEX_NONE;
    CLEANUP(image_drop) struct image *read = NULL;
    struct database *const database = &index.database;
    if (database_open(database, path, DATABASE_READ_ONLY, error) < 0 ||
        tables_detect(database, NULL, error) < 0 || key_index_list(&index, error) < 0 ||
        image_create(database->format, &read, error) < 0)
        return error->code;
    for (size_t i = 0; i < index.count; i++) {
        CLEANUP(stored_rows_release) struct stored_rows stored = {0};
        CLEANUP(buffer_release) struct buffer entry = {0};
        const struct row *row = NULL;
        if (key_index_fetch(&index, index.records[i], &stored, error) < 0 ||
            count(context, stored_rows_size(&stored), error) < 0 ||
            stored_rows_decode(&stored, database->format->database, &entry, &row, error) < 0 ||
            (row && collection_add(read->collections, buffer_text(&entry), error) < 0))
            return error->code;
    }
    *image = TAKE(read);
    return 0;
}

int table_read(const char *path, struct image **image, row_counter *count, void *context,
               struct error *error)
{
    const int result = rows_read(path, image, count, context, error);
    /* The caller knows the name that the user gave it. */
    if (result < 0)
        error->file[0] = '\0';
    return result;
}
