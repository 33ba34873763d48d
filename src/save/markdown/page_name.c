#include "save/markdown/page_name.h"

#include "base/time.h"
#include "base/utf8.h"
#include "format/graph.h"
#include "format/transcript/transcript.h"
#include "json/string.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* Bytes; the rest of NAME_MAX is for the date, the hash and an editor's additions. */
    TITLE_MAX = 120,
    DATE_SIZE = sizeof "2025-04-01" - 1,
    /* Enough that a million untitled entries of one day are unlikely to share one. */
    HASH_DIGITS = 12,
};

/* Where the hash at the end of a stem begins, or its end. */
static size_t hash_start(struct text stem)
{
    if (stem.size <= HASH_DIGITS + 1)
        return stem.size;
    struct text hash = text_between(text_end(stem) - HASH_DIGITS - 1, text_end(stem));
    const bool has_mark = text_take_any(&hash, "~");
    while (has_mark && text_take_any(&hash, "0123456789abcdef")) {
    }
    return hash.size == 0 ? stem.size - HASH_DIGITS - 1 : stem.size;
}

/* Writes at most TITLE_MAX bytes and an ellipsis, and returns their number. */
static size_t stem_write(char *out, struct text title)
{
    size_t size = 0;
    for (bool owes_space = false; title.size > 0;) {
        const char *const at = title.data;
        int32_t point = (uint8_t)*at;
        if (point > ' ' && point < 0x7f)
            title = (struct text){at + 1, title.size - 1};
        else if ((point = utf8_next(&title)) == ' ' || !utf8_is_printable(point))
            point = ' ';
        if (point == ' ') {
            owes_space = size > 0;
            continue;
        }
        if (size + owes_space + (size_t)(title.data - at) > TITLE_MAX)
            return size + utf8_encode(0x2026, out + size);
        if (owes_space)
            out[size++] = ' ';
        owes_space = false;
        for (const char *byte = at; byte < title.data; byte++)
            out[size++] = *byte == '/' ? '-' : *byte;
    }
    const size_t hash = hash_start((struct text){out, size});
    if (hash < size)
        out[hash] = '-';
    return size;
}

/* A name must be neither hidden nor mistaken for an option. */
static size_t front_guard(char *name, size_t size)
{
    if (size > 0 && name[0] != '.' && name[0] != '-')
        return size;
    memmove(name + 1, name, size);
    name[0] = '_';
    return size + 1;
}

struct name page_stem(struct text title)
{
    struct name stem;
    stem.string[front_guard(stem.string, stem_write(stem.string, title))] = '\0';
    return stem;
}

/* For an entry without a title: its label, or else its first text. False without memory. */
static bool stand_in_write(const struct entry_type *type, struct text entry, char *out,
                           size_t *size)
{
    CLEANUP(buffer_release) struct buffer label = {0};
    CLEANUP(transcript_release) struct transcript transcript = {0};
    if (type->label)
        type->label(entry, &label);
    *size = stem_write(out, buffer_text(&label));
    if (label.failed ||
        (*size == 0 && transcript_read(&transcript, type, entry, TRANSCRIPT_SHOWN) < 0))
        return false;
    for (size_t i = 0; i < transcript.turn_count && *size == 0; i++)
        for (size_t k = 0; k < transcript.turns[i].part_count && *size == 0; k++)
            if (transcript.turns[i].parts[k].type == PART_TEXT)
                *size = stem_write(out, transcript.turns[i].parts[k].text);
    return true;
}

bool page_plain_name(const struct entry_type *type, struct text entry, const char *file_name,
                     struct name *name)
{
    int64_t time = 0;
    size_t start = 0;
    if (entry_type_time(type, entry, &time)) {
        memcpy(name->string, time_format(time, "%F ").string, DATE_SIZE + 1);
        start = DATE_SIZE + 1;
    }
    CLEANUP(buffer_release) struct buffer scratch = {0};
    char *const title = name->string + start;
    size_t size = stem_write(title, json_string(entry_type_title(type, entry), &scratch));
    /* Links to a node go by its title alone, even if that is blank. */
    const bool is_node = graph_of_nodes(type);
    if (scratch.failed || (size == 0 && !is_node && !stand_in_write(type, entry, title, &size)))
        return false;
    if (size == 0 && !is_node)
        size = stem_write(title, name_stem(file_name));
    size = front_guard(name->string, start + size);
    memcpy(name->string + size, PAGE_SUFFIX, sizeof PAGE_SUFFIX);
    return true;
}

bool page_name_of_entry(const struct entry_type *type, struct entry *entry, struct name *name)
{
    if (entry_is_loaded(entry))
        return page_plain_name(type, entry_text(entry), entry_name(entry), name);
    CLEANUP(entry_drop) struct entry *head = entry_pinned_head(entry);
    const bool has_title = entry_type_title(type, entry_text(head)).data;
    CLEANUP(entry_drop) struct entry *whole = has_title ? NULL : entry_pinned(entry);
    /* An entry that cannot be read still needs a name, or its directory could not be listed. */
    const struct text text = whole || head ? entry_text(whole ? whole : head) : TEXT("{}");
    return page_plain_name(type, text, entry_name(entry), name);
}

static struct text stem_of(const char *name)
{
    struct text stem = text_of(name);
    stem.size -= text_ends_with(stem, TEXT(PAGE_SUFFIX)) ? strlen(PAGE_SUFFIX) : 0;
    return stem;
}

struct name page_hashed_name(const char *plain, const char *file_name)
{
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%.*s~%0*" PRIx64 PAGE_SUFFIX,
                   (int)stem_of(plain).size, plain, HASH_DIGITS,
                   text_hash(text_of(file_name)) >> (64 - 4 * HASH_DIGITS));
    return name;
}

struct name page_name_unhashed(const char *name)
{
    struct name plain;
    (void)snprintf(plain.string, sizeof plain.string, "%.*s" PAGE_SUFFIX,
                   (int)hash_start(stem_of(name)), name);
    return plain;
}

struct page_label page_name_read(const char *name, bool may_have_date)
{
    struct page_label label = {0};
    struct text title = {name, hash_start(stem_of(name))};
    label.has_date = may_have_date && title.size > DATE_SIZE + 1 && name[DATE_SIZE] == ' ' &&
                     name[4] == '-' && time_parse((struct text){name, DATE_SIZE}, &label.date);
    if (label.has_date)
        title = text_between(name + DATE_SIZE + 1, text_end(title));
    memcpy(label.title.string, title.data, title.size);
    return label;
}

/* ---- Paths ---- */

struct name_count {
    size_t count;
    char path[];
};

void page_paths_release(struct page_paths *paths)
{
    size_t cursor = 0;
    for (struct name_count *count; (count = map_next(&paths->counts, &cursor));)
        free(count);
    map_release(&paths->counts);
    map_release(&paths->directories);
}

/* Null without memory. */
static struct name_count *count_claim(struct page_paths *paths, const struct collection *collection,
                                      struct entry *entry)
{
    struct name plain;
    if (!page_name_of_entry(collection->identity.type, entry, &plain))
        return NULL;
    char path[2 * sizeof(struct name)];
    const size_t size =
        (size_t)snprintf(path, sizeof path, "%s/%s", collection->directory.string, plain.string);
    struct name_count *count = map_get(&paths->counts, text_of(path));
    if (count || !map_reserve(&paths->counts, 1) || !(count = calloc(1, sizeof *count + size + 1)))
        return count;
    memcpy(count->path, path, size);
    map_put(&paths->counts, text_of(count->path), count);
    return count;
}

void page_path_add(struct page_paths *paths, const struct collection *collection,
                   struct entry *entry, struct buffer *out)
{
    const struct text directory = text_of(collection->directory.string);
    const bool is_counted = map_get(&paths->directories, directory);
    for (size_t i = 0; !is_counted && i < collection->count; i++) {
        struct name_count *const count = count_claim(paths, collection, collection->items[i].entry);
        out->failed |= !count;
        if (count)
            count->count++;
    }
    const struct name_count *const count = count_claim(paths, collection, entry);
    if (!count || !map_put(&paths->directories, directory, paths)) {
        out->failed = true;
        return;
    }
    const char *const plain = count->path + directory.size + 1;
    buffer_printf(out, PAGES_DIRECTORY "/%s/%s", directory.data,
                  count->count > 1 ? page_hashed_name(plain, entry_name(entry)).string : plain);
}
