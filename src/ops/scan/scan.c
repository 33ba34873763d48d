#include "ops/scan/scan.h"

#include "base/file.h"
#include "base/time.h"
#include "state/attachments.h"
#include "store/lookup.h"
#include "store/rejected.h"
#include "store/rewrite.h"
#include "store/snapshots.h"
#include "store/upkeep.h"
#include "store/versions.h"

#include <stdlib.h>

enum {
    MASK_SHOWN = 4,     /* characters at an end of a token */
    MASK_LONG_SIZE = 36 /* a shorter token shows only its start */
};

/* A text in state.db. Its place is in `places`. */
struct row {
    int64_t id;
    size_t place;
};

struct scanner {
    struct store *store;
    struct leaks *leaks;
    struct detector *detector;
    struct buffer place; /* what is being scanned */
    size_t place_number;
    size_t match_count;
    bool failed; /* memory ran out */

    struct map clean; /* unloaded entries that have no secret, which snapshots mostly repeat */
    struct row *rows;
    size_t row_count;
    size_t row_capacity;
    struct buffer places;
};

static void scanner_release(struct scanner *scanner)
{
    detector_free(&scanner->detector);
    buffer_release(&scanner->place);
    size_t cursor = 0;
    for (void *key; (key = map_next(&scanner->clean, &cursor));)
        free(key);
    map_release(&scanner->clean);
    free(scanner->rows);
    buffer_release(&scanner->places);
}

void leaks_release(struct leaks *leaks)
{
    for (size_t i = 0; i < leaks->count; i++) {
        buffer_release(&leaks->items[i]->plain);
        buffer_release(&leaks->items[i]->places);
        free(leaks->items[i]);
    }
    free(leaks->items);
    map_release(&leaks->by_plain);
    buffer_release(&leaks->unread);
    *leaks = (struct leaks){0};
}

static struct leak *leak_new(struct leaks *leaks, const struct secret_shape *shape,
                             struct text secret)
{
    CLEANUP(pointer_free) struct leak *made = calloc(1, sizeof *made);
    if (!made || !ARRAY_APPEND(leaks->items, leaks->count, leaks->capacity, TAKE(made)))
        return NULL;
    struct leak *const leak = leaks->items[leaks->count - 1];
    *leak = (struct leak){shape, .plain = buffer_of(secret)};
    return !leak->plain.failed && map_put(&leaks->by_plain, buffer_text(&leak->plain), leak) ? leak
                                                                                             : NULL;
}

static void match_note(void *context, const struct secret_shape *shape, struct text secret)
{
    struct scanner *const scanner = context;
    struct leak *leak = map_get(&scanner->leaks->by_plain, secret);
    if (!leak)
        leak = leak_new(scanner->leaks, shape, secret);
    scanner->match_count++;
    if (leak && leak->last_place != scanner->place_number) {
        leak->last_place = scanner->place_number;
        leak->place_count++;
        buffer_printf(&leak->places, "%s%c", buffer_string(&scanner->place), 0);
    }
    scanner->failed |= !leak || leak->places.failed;
}

/* Returns the buffer for the next place's name. */
static struct buffer *place_begin(struct scanner *scanner)
{
    scanner->place_number++;
    scanner->place.size = 0;
    return &scanner->place;
}

/*
 * Records how reading or scanning the present place went. A place that has vanished meanwhile is no
 * error.
 */
static void place_note(struct scanner *scanner, int result)
{
    scanner->failed |= result == -ENOMEM;
    if (result < 0 && result != -ENOENT)
        buffer_printf(&scanner->leaks->unread, "%s%c", buffer_string(&scanner->place), 0);
}

static void text_scan(struct scanner *scanner, struct text text)
{
    place_note(scanner, detector_run(scanner->detector, text, match_note, scanner));
}

static bool items_scan(const void *context, struct text items)
{
    text_scan(*(struct scanner *const *)context, items);
    return false;
}

static void unloaded_scan(struct scanner *scanner, struct entry *entry)
{
    const struct entry_locator locator = entry_locator_of(entry);
    CLEANUP(pointer_free)
    char *key = path_printf("%llx %zx %s", (unsigned long long)entry_digest(entry),
                            entry_size(entry), entry_name(entry));
    scanner->failed |= !key;
    if (!key || map_get(&scanner->clean, text_of(key)))
        return;
    const size_t before = scanner->match_count;
    if (locator.head) {
        text_scan(scanner, locator.head(locator.source));
        place_note(scanner, locator.log_any(locator.source, items_scan, &scanner));
    } else {
        CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
        const int result = entry_pin(&pinned, &(struct error){0});
        place_note(scanner, result);
        if (result == 0)
            text_scan(scanner, entry_text(pinned));
    }
    if (scanner->match_count == before && map_put(&scanner->clean, text_of(key), key))
        (void)TAKE(key);
}

/* `prefix` is empty, or ends in a slash. `whole` names what stands outside the entries. */
static void image_scan(struct scanner *scanner, const struct image *image, const char *prefix,
                       const char *whole)
{
    for (size_t c = 0; c < image->count; c++) {
        const struct collection *const collection = &image->collections[c];
        for (size_t i = 0; i < collection->count && !scanner->failed; i++) {
            struct entry *const entry = collection->items[i].entry;
            buffer_printf(place_begin(scanner), "%s%s/%s", prefix, collection->directory.string,
                          entry_name(entry));
            if (entry_is_loaded(entry))
                text_scan(scanner, entry_text(entry));
            else
                unloaded_scan(scanner, entry);
        }
    }
    if (whole) {
        buffer_add_string(place_begin(scanner), whole);
        text_scan(scanner, blob_text(image->envelope));
    }
}

static void unmerged_scan(void *context, struct entry_key key, const struct file *file)
{
    struct scanner *const scanner = context;
    if (!file->is_unmerged)
        return;
    buffer_printf(place_begin(scanner), "%s/%s (unmerged)", key.directory, key.name);
    text_scan(scanner, blob_text(file->verbatim));
}

/* Returns the buffer for its place, which the caller ends with a NUL. */
static struct buffer *row_add(struct scanner *scanner, int64_t id)
{
    scanner->failed |= !ARRAY_APPEND(scanner->rows, scanner->row_count, scanner->row_capacity,
                                     (struct row){id, scanner->places.size});
    return &scanner->places;
}

static void version_note(void *context, const struct version *version)
{
    const struct entry_key key = version->key;
    if (version->state == VERSION_TRASH)
        buffer_printf(row_add(context, version->id), ".trash/%s/%s%c", key.directory, key.name, 0);
    else
        buffer_printf(row_add(context, version->id), ".history/%s/%.*s/%s.json%c", key.directory,
                      (int)name_stem(key.name).size, key.name,
                      time_stamp(version->time, version->ordinal).string, 0);
}

static void rejection_note(void *context, const struct rejection *rejection)
{
    buffer_printf(row_add(context, rejection->id), ".rejected/%s%s%c", rejection->stem,
                  rejection_suffix(rejection), 0);
}

/* The visitors run under the store's lock, so the texts are read afterwards, one at a time. */
static void rows_scan(struct scanner *scanner, __typeof__(store_read_version) *row_read)
{
    scanner->failed |= scanner->places.failed;
    for (size_t i = 0; i < scanner->row_count && !scanner->failed; i++) {
        CLEANUP(buffer_release) struct buffer text = {0};
        buffer_add_string(place_begin(scanner), scanner->places.data + scanner->rows[i].place);
        place_note(scanner,
                   row_read(scanner->store, scanner->rows[i].id, &text, &(struct error){0}));
        scanner->failed |= text.failed;
        text_scan(scanner, buffer_text(&text));
    }
    scanner->row_count = scanner->places.size = 0;
}

static int state_scan(struct scanner *scanner, struct error *error)
{
    struct store *const store = scanner->store;
    const struct entry_key any = {NULL, NULL};
    if (store_visit_versions(store, VERSIONS_TRASH, any, version_note, scanner, error) < 0 ||
        store_visit_versions(store, VERSIONS_HISTORY, any, version_note, scanner, error) < 0)
        return error->code;
    rows_scan(scanner, store_read_version);
    if (store_visit_rejected(store, rejection_note, scanner, error) < 0)
        return error->code;
    rows_scan(scanner, store_read_rejected);
    return 0;
}

/* One that is damaged is scanned as bytes. */
static void snapshot_scan(struct scanner *scanner, const struct snapshot *snapshot)
{
    CLEANUP(image_drop) struct image *image = NULL;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    CLEANUP(pointer_free) char *prefix = path_printf(".backups/%s/", snapshot->name.string);
    if (!prefix) {
        scanner->failed = true;
    } else if (store_load_like(scanner->store, snapshot->path, &image, &(struct error){0}) == 0) {
        image_scan(scanner, image, prefix, snapshot->path);
    } else {
        buffer_add_string(place_begin(scanner), snapshot->path);
        place_note(scanner, file_read_path(snapshot->path, IMAGE_SIZE_MAX, &bytes));
        text_scan(scanner, buffer_text(&bytes));
    }
}

static int files_scan(struct scanner *scanner, struct error *error)
{
    const struct store_info *const info = store_info(scanner->store);
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    if (snapshots_list(info, &snapshots, error) < 0)
        return error->code;
    for (size_t i = 0; i < snapshots.count; i++)
        snapshot_scan(scanner, &snapshots.items[i]);
    CLEANUP(attachment_names_release) struct attachment_names names = {0};
    const int result = attachments_list(info->state_path, &names);
    for (size_t i = 0; i < names.count; i++) {
        CLEANUP(buffer_release) struct buffer bytes = {0};
        buffer_printf(place_begin(scanner), ATTACHMENTS_DIRECTORY "/%s", names.items[i].string);
        place_note(scanner, attachments_read(info->state_path, names.items[i].string, &bytes));
        text_scan(scanner, buffer_text(&bytes));
    }
    return result < 0 ? error_system(error, result, "list the attachments", info->state_path) : 0;
}

static void companion_note(void *paths, struct text path)
{
    buffer_add(paths, path);
    buffer_add_byte(paths, '\0');
}

static int companions_scan(struct scanner *scanner, struct error *error)
{
    CLEANUP(buffer_release) struct buffer list = {0};
    if (store_list_companions(scanner->store, &(struct text_sink){companion_note, &list}, error) <
        0)
        return error->code;
    scanner->failed |= list.failed;
    const struct text paths = buffer_text(&list);
    for (const char *path = paths.data; !scanner->failed && path < text_end(paths);
         path += strlen(path) + 1) {
        CLEANUP(buffer_release) struct buffer bytes = {0};
        buffer_add_string(place_begin(scanner), path);
        place_note(scanner, file_read_path(path, IMAGE_SIZE_MAX, &bytes));
        text_scan(scanner, buffer_text(&bytes));
    }
    return 0;
}

int scan_store(struct store *store, enum scan_scope scope, struct leaks *leaks, struct error *error)
{
    CLEANUP(scanner_release) struct scanner scanner = {store, leaks, .detector = detector_new()};
    CLEANUP(image_drop) struct image *image = store_image_unpinned(store);
    if (!scanner.detector || !image)
        return error_no_memory(error);
    image_scan(&scanner, image, "", scope == SCAN_COPIES ? store_info(store)->path : NULL);
    store_visit(store, NULL, unmerged_scan, &scanner);
    if (scope == SCAN_COPIES &&
        (state_scan(&scanner, error) < 0 || files_scan(&scanner, error) < 0 ||
         companions_scan(&scanner, error) < 0))
        return error->code;
    return scanner.failed || scanner.place.failed || leaks->unread.failed ? error_no_memory(error)
                                                                          : 0;
}

void leak_add_masked(struct buffer *out, const struct leak *leak)
{
    const struct text plain = buffer_text(&leak->plain);
    if (leak->shape->mask == MASK_ENDS)
        buffer_add(out, (struct text){plain.data, MASK_SHOWN});
    buffer_add(out, TEXT("********"));
    if (leak->shape->mask == MASK_ENDS && plain.size >= MASK_LONG_SIZE)
        buffer_add(out, (struct text){text_end(plain) - MASK_SHOWN, MASK_SHOWN});
}

void leaks_add_masked(struct buffer *out, const struct leaks *leaks, struct text text)
{
    /* An id that is a secret, or a URL with one, is percent-encoded in a file's name. */
    CLEANUP(buffer_release) struct buffer masked = buffer_of(text);
    for (size_t i = 0; i < leaks->count; i++) {
        const struct text plain = buffer_text(&leaks->items[i]->plain);
        if (plain.size > text.size)
            continue;
        const struct name encoded = name_encode(plain, "");
        const struct text spellings[] = {plain, text_of(encoded.string)};
        for (size_t k = 0; k < COUNT_OF(spellings); k++)
            for (const char *at;
                 !masked.failed && (at = text_find(buffer_text(&masked), spellings[k]));)
                buffer_replace(&masked, (struct text){at, spellings[k].size}, TEXT("[MASKED]"));
    }
    buffer_add(out, buffer_text(&masked));
    out->failed |= masked.failed;
}
