#include "backend/directory/catalog.h"

#include "base/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct title {
    struct buffer id;
    struct buffer text;
};

static void member_free(struct member *member)
{
    entry_drop(&member->entry);
    source_drop(&member->source);
    profile_release(&member->profile);
    buffer_release(&member->id);
    free(member->key);
    free(member);
}

static void titles_release(struct map *titles)
{
    size_t cursor = 0;
    for (struct title *title; (title = map_next(titles, &cursor));) {
        buffer_release(&title->id);
        buffer_release(&title->text);
        free(title);
    }
    map_release(titles);
}

void catalog_release(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        member_free(catalog->members[i]);
    free(catalog->members);
    map_release(&catalog->by_key);
    titles_release(&catalog->titles);
    *catalog = (struct catalog){0};
}

struct member *catalog_find(const struct catalog *catalog, unsigned place, const char *path)
{
    char key[PATH_MAX + 16];
    (void)snprintf(key, sizeof key, "%u/%s", place, path);
    return map_get(&catalog->by_key, text_of(key));
}

const char *member_directory(const struct member *member)
{
    return member->place == PLACE_STORE ? member->kind.type->directory : ARCHIVE_DIRECTORY;
}

struct member *catalog_find_named(const struct catalog *catalog, struct entry_key key)
{
    for (size_t i = 0; i < catalog->count; i++) {
        struct member *const member = catalog->members[i];
        if (member->entry && strcmp(entry_name(member->entry), key.name) == 0 &&
            strcmp(member_directory(member), key.directory) == 0)
            return member;
    }
    return NULL;
}

void catalog_note_change(struct catalog *catalog, struct member *member, enum update_kind kind)
{
    entry_drop(&member->entry);
    member->news = kind > member->news ? kind : member->news;
    catalog->has_news = catalog->is_unsaved = true;
}

bool catalog_move(struct catalog *catalog, struct member *member, unsigned place, const char *path)
{
    char *const key = map_reserve(&catalog->by_key, 1) ? path_printf("%u/%s", place, path) : NULL;
    if (!key)
        return false;
    if (member->key)
        map_remove(&catalog->by_key, text_of(member->key));
    free(member->key);
    member->key = key;
    member->path = strchr(key, '/') + 1;
    member->place = place;
    member->kind = catalog->format->directory->classify(member->path);
    map_put(&catalog->by_key, text_of(key), member);
    catalog_note_change(catalog, member, UPDATE_RESTATED);
    return true;
}

struct member *catalog_add(struct catalog *catalog, unsigned place, const char *path)
{
    CLEANUP(pointer_free) struct member *member = calloc(1, sizeof *member);
    if (!member || !ARRAY_RESERVE(catalog->members, catalog->capacity, catalog->count + 1) ||
        !catalog_move(catalog, member, place, path))
        return NULL;
    member->needs_reading = true;
    return catalog->members[catalog->count++] = TAKE(member);
}

void catalog_strike(struct catalog *catalog, struct member *member)
{
    if (!member->is_struck)
        map_remove(&catalog->by_key, text_of(member->key));
    member->is_struck = true;
    member->needs_reading = false;
    catalog_note_change(catalog, member, UPDATE_RESTATED);
}

void catalog_sweep(struct catalog *catalog)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        if (catalog->members[i]->is_struck)
            member_free(catalog->members[i]);
        else
            catalog->members[kept++] = catalog->members[i];
    }
    catalog->count = kept;
}

struct title_list {
    struct map titles;
    bool failed;
};

static void title_take(void *context, struct text id, struct text text)
{
    struct title_list *const list = context;
    struct title *title = map_get(&list->titles, id);
    if (!title && map_reserve(&list->titles, 1) && (title = calloc(1, sizeof *title))) {
        title->id = buffer_of(id);
        if (title->id.failed)
            free(TAKE(title));
        else
            map_put(&list->titles, buffer_text(&title->id), title);
    }
    if (title)
        summary_set(&title->text, text);
    list->failed |= !title || title->text.failed;
}

static struct text title_of(const struct map *titles, const struct member *member)
{
    const struct summary *const summary = &member->profile.fold.summary;
    const struct title *const title = map_get(titles, buffer_text(&summary->id));
    return buffer_text(title ? &title->text : &summary->title);
}

struct text catalog_title(const struct catalog *catalog, const struct member *member)
{
    return title_of(&catalog->titles, member);
}

bool catalog_set_titles(struct catalog *catalog, struct text file)
{
    struct title_list list = {0};
    catalog->format->directory->list_titles(file, title_take, &list);
    for (size_t i = 0; i < catalog->count && !list.failed; i++) {
        struct member *const member = catalog->members[i];
        if (member->entry &&
            !text_equal(title_of(&catalog->titles, member), title_of(&list.titles, member)))
            catalog_note_change(catalog, member, UPDATE_APPENDED);
    }
    titles_release(list.failed ? &list.titles : &catalog->titles);
    if (!list.failed)
        catalog->titles = list.titles;
    return !list.failed;
}

struct text summary_id_or_path(const struct summary *summary, const char *path)
{
    const char *const dot = strrchr(path_name(path), '.');
    return summary->id.size > 0 ? buffer_text(&summary->id)
           : dot                ? text_between(path, dot)
                                : text_of(path);
}

bool id_stems_from(struct text id, struct text natural)
{
    return text_starts_with(id, natural) &&
           (id.size == natural.size ||
            (id.size == natural.size + strlen("~12345678") && id.data[natural.size] == '~'));
}

/* Written out, as by `export`, the entries are JSON Lines. False without memory. */
static bool collection_append(struct image *image, const char *directory,
                              const struct entry_type *type)
{
    struct collection *const collection = &image->collections[image->count++];
    *collection = (struct collection){.directory = name_copy(directory),
                                      .identity = {.type = type, .usual_key = "id"},
                                      .layout = JSON_LAYOUT_COMPACT,
                                      .separator = blob_new(TEXT("\n"))};
    collection->close = blob_ref(collection->separator);
    return collection->separator != NULL;
}

static struct image *image_empty(const struct format *format)
{
    CLEANUP(image_drop) struct image *image = malloc(sizeof *image);
    if (!image)
        return NULL;
    *image =
        (struct image){.references = 1,
                       .format = format,
                       .shape = SHAPE_DIRECTORY,
                       .envelope = blob_new(TEXT("")),
                       .collections = calloc(format->type_count + 1, sizeof *image->collections)};
    if (!image->envelope || !image->collections)
        return NULL;
    for (size_t i = 0; i < format->type_count; i++)
        if (!collection_append(image, format->types[i].directory, &format->types[i]))
            return NULL;
    return collection_append(image, ARCHIVE_DIRECTORY, &format->types[0]) ? TAKE(image) : NULL;
}

/* Of files with one id: who has had it, then JSON Lines, which the owners went on to, then the
 * latest. */
static int claim_compare(const void *left, const void *right)
{
    const struct member *const a = *(struct member *const *)left;
    const struct member *const b = *(struct member *const *)right;
    if ((a->id.size == 0) != (b->id.size == 0))
        return a->id.size > 0 ? -1 : 1;
    if (a->kind.syntax != b->kind.syntax)
        return a->kind.syntax == SYNTAX_LINES ? -1 : 1;
    if (a->profile.fingerprint.modified != b->profile.fingerprint.modified)
        return a->profile.fingerprint.modified > b->profile.fingerprint.modified ? -1 : 1;
    return strcmp(a->key, b->key);
}

/* Makes the member's entry, under a name that is not in `names`. False without memory. */
static bool entry_make(const struct catalog *catalog, struct member *member, struct map *names)
{
    const struct text natural = summary_id_or_path(&member->profile.fold.summary, member->path);
    for (uint64_t attempt = 0; !member->entry; attempt++) {
        if (attempt > 0 || !id_stems_from(buffer_text(&member->id), natural)) {
            buffer_release(&member->id);
            member->id = buffer_of(natural);
        }
        if (attempt > 0)
            buffer_printf(&member->id, "~%08" PRIx32,
                          (uint32_t)fold_hash(attempt, text_of(member->path)));
        const struct stand_in_args args = {
            member->source,           member->path,
            member->kind.syntax,      &member->profile,
            buffer_text(&member->id), title_of(&catalog->titles, member)};
        if (member->id.failed || !(member->entry = stand_in_make(&args))) {
            buffer_release(&member->id);
            return false;
        }
        if (map_get(names, text_of(entry_name(member->entry))))
            entry_drop(&member->entry);
    }
    return map_put(names, text_of(entry_name(member->entry)), member);
}

static bool collection_fill(struct catalog *catalog, struct collection *collection)
{
    CLEANUP(map_release) struct map names = {0};
    CLEANUP(pointer_free)
    struct member **own = calloc(2 * catalog->count + 1, sizeof(struct member *));
    if (!own || !map_reserve(&names, catalog->count))
        return false;
    struct member **const unnamed = own + catalog->count;
    size_t own_count = 0, unnamed_count = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        struct member *const member = catalog->members[i];
        if (!member->source || member->is_struck ||
            strcmp(member_directory(member), collection->directory.string) != 0)
            continue;
        own[own_count++] = member;
        if (member->entry)
            map_put(&names, text_of(entry_name(member->entry)), member);
        else
            unnamed[unnamed_count++] = member;
    }
    qsort(unnamed, unnamed_count, sizeof(struct member *), claim_compare);
    bool fits = true;
    for (size_t i = 0; fits && i < unnamed_count; i++)
        fits = entry_make(catalog, unnamed[i], &names);
    for (size_t i = 0; fits && i < own_count; i++)
        fits = collection_add_item(collection, (struct item){own[i]->entry, 0});
    return fits;
}

struct image *catalog_image(struct catalog *catalog)
{
    CLEANUP(image_drop) struct image *image = image_empty(catalog->format);
    for (size_t c = 0; image && c < image->count; c++)
        if (!collection_fill(catalog, &image->collections[c]))
            return NULL;
    return TAKE(image);
}
