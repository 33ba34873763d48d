/*
 * Importing JSON, JSON Lines, zips and zips inside zips.
 *
 * An input is read as a file. If it begins with "@", it is instead a recipe for a zip, which is
 * built with true checksums so that mutations get past them. Each "@NAME" line begins a member,
 * and the text up to the next is its content. A NAME that ends in .zip begins an inner zip, which
 * takes the members that follow, up to a line with "@" alone.
 *
 * A failure has a message. A text reads the same plain, zipped and through a spool. Each member of
 * a zip is read or listed. What is imported loads again, and importing it again changes nothing.
 */
#include "backend/file/serialize.h"
#include "base/file.h"
#include "fuzz.h"
#include "model/naming.h"
#include "ops/transfer/import.h"
#include "ops/transfer/read_inputs.h"
#include "ops/transfer/route.h"
#include "ops/transfer/spool.h"
#include "ops/transfer/unzip.h"
#include "json/value.h"

#include <sys/mman.h>

/* A zip whose members are stored as they are. */
struct zip_writer {
    struct buffer bytes;
    struct buffer directory;
    size_t count;
};

static uint32_t checksum_of(struct text text)
{
    static uint32_t table[256];
    for (uint32_t byte = 0; !table[255] && byte < 256; byte++) {
        uint32_t value = byte;
        for (int bit = 0; bit < 8; bit++)
            value = value >> 1 ^ (value & 1 ? 0xedb88320 : 0);
        table[byte] = value;
    }
    uint32_t sum = UINT32_MAX;
    for (size_t i = 0; i < text.size; i++)
        sum = sum >> 8 ^ table[(uint8_t)(sum ^ (uint8_t)text.data[i])];
    return ~sum;
}

/* Little-endian, in up to eight bytes. */
static void number_add(struct buffer *out, uint64_t number, int size)
{
    for (; size > 0; size--, number >>= 8)
        buffer_add_byte(out, (char)number);
}

static void zip_add(struct zip_writer *zip, struct text name, struct text content)
{
    CLEANUP(buffer_release) struct buffer shared = {0};
    number_add(&shared, 10, 2); /* the version needed */
    number_add(&shared, 0, 8);  /* flags, method, time and date */
    number_add(&shared, checksum_of(content), 4);
    number_add(&shared, content.size, 4);
    number_add(&shared, content.size, 4);
    number_add(&shared, name.size, 4); /* and no extra field */

    buffer_add(&zip->directory, TEXT("PK\1\2\12\3"));
    buffer_add(&zip->directory, buffer_text(&shared));
    number_add(&zip->directory, 0, 6); /* comment, disk and inner attributes */
    number_add(&zip->directory, 0, 4); /* outer attributes */
    number_add(&zip->directory, zip->bytes.size, 4);
    buffer_add(&zip->directory, name);

    buffer_add(&zip->bytes, TEXT("PK\3\4"));
    buffer_add(&zip->bytes, buffer_text(&shared));
    buffer_add(&zip->bytes, name);
    buffer_add(&zip->bytes, content);
    zip->count++;
}

static struct buffer zip_finish(struct zip_writer *zip)
{
    const size_t offset = zip->bytes.size;
    buffer_add(&zip->bytes, buffer_text(&zip->directory));
    buffer_add(&zip->bytes, TEXT("PK\5\6\0\0\0\0"));
    number_add(&zip->bytes, zip->count, 2);
    number_add(&zip->bytes, zip->count, 2);
    number_add(&zip->bytes, zip->directory.size, 4);
    number_add(&zip->bytes, offset, 6); /* and no comment */
    buffer_release(&zip->directory);
    return zip->bytes;
}

/* Takes all up to `end` off the front of `rest`, and the line feed that `end` begins with. */
static struct text take_until(struct text *rest, struct text end)
{
    const char *const at = text_find(*rest, end);
    const struct text taken = at ? text_between(rest->data, at) : *rest;
    *rest = text_between(text_end(taken) + (at != NULL), text_end(*rest));
    return taken;
}

/* Counts in `*visible` the outermost members whose names are plainly not those of hidden files. */
/* NOLINTNEXTLINE(misc-no-recursion): it stops just past the limit on depth. */
static struct buffer recipe_build(struct text *rest, unsigned depth, size_t *visible)
{
    struct zip_writer zip = {0};
    while (text_take_any(rest, "@")) {
        const struct text name = take_until(rest, TEXT("\n"));
        if (name.size == 0)
            break;
        CLEANUP(buffer_release)
        struct buffer content = text_ends_with(name, TEXT(".zip")) && depth <= ZIP_DEPTH_MAX
                                    ? recipe_build(rest, depth + 1, visible)
                                    : buffer_of(take_until(rest, TEXT("\n@")));
        zip_add(&zip, name, buffer_text(&content));
        bool is_plain = name.data[0] != '.' && !text_ends_with(name, TEXT(".entryfs"));
        for (size_t i = 0; i < name.size; i++)
            is_plain &= name.data[i] == '.' || (name.data[i] >= 'a' && name.data[i] <= 'z');
        *visible += depth == 1 && is_plain;
    }
    return zip_finish(&zip);
}

static int bytes_read(struct import_sources *sources, struct text bytes, const char *name)
{
    CLEANUP(fd_close) int fd = memfd_create("input", MFD_CLOEXEC);
    CLEANUP(pointer_free) char *path = path_printf("/proc/self/fd/%d", fd);
    REQUIRE(file_write(fd, bytes) == 0);
    struct error error = {0};
    const int result = read_inputs(sources, path, name, &error);
    REQUIRE(result == 0 ? sources->count > 0
                        : result == error.code && error.message[0] && error.file[0]);
    return result;
}

static void sources_compare(const struct import_sources *left, const struct import_sources *right)
{
    REQUIRE(left->count == right->count);
    for (size_t i = 0; i < left->count; i++) {
        const struct import_source *const a = &left->files[i], *const b = &right->files[i];
        CLEANUP(buffer_release) struct buffer a_text = {0}, b_text = {0};
        image_render(a->image, &a_text);
        image_render(b->image, &b_text);
        REQUIRE(a->origin == b->origin && a->image->format == b->image->format);
        REQUIRE(!a->as_store == !b->as_store);
        REQUIRE(text_equal(buffer_text(&a_text), buffer_text(&b_text)));
    }
}

/* `plain` is what the text gave by itself, or null if it was refused. */
static void zipped_check(struct text text, const struct import_sources *plain)
{
    const unsigned depth = 1 + (unsigned)(text_hash(text) % (ZIP_DEPTH_MAX + 1));
    CLEANUP(buffer_release) struct buffer bytes = buffer_of(text);
    for (unsigned i = 0; i < depth; i++) {
        struct zip_writer zip = {0};
        zip_add(&zip, i == 0 ? TEXT("chats\\in.json") : TEXT("inner.zip"), buffer_text(&bytes));
        buffer_release(&bytes);
        bytes = zip_finish(&zip);
    }
    CLEANUP(import_sources_release) struct import_sources zipped = {0};
    const int result = bytes_read(&zipped, buffer_text(&bytes), "in.zip");
    REQUIRE(depth > ZIP_DEPTH_MAX ? result == -EFBIG : (result == 0) == (plain != NULL));
    if (result == 0)
        sources_compare(plain, &zipped);
}

static void spool_check(struct text bytes, const struct import_sources *sources)
{
    CLEANUP(import_sources_release) struct import_sources sent = {0}, received = {0};
    REQUIRE(bytes_read(&sent, bytes, "in.json") == 0);
    CLEANUP(fd_close) int spool = spool_write(&sent, &(struct error){0});
    REQUIRE(spool_read(spool, &received, &(struct error){0}) == 0);
    sources_compare(sources, &received);
}

static void merge_check(const struct import_sources *sources, const struct format *format)
{
    struct error error = {0};
    CLEANUP(import_result_release) struct import_result result = {0};
    const struct import_rules rules = {0};
    CLEANUP(image_drop) struct image *empty = NULL, *filled = NULL, *loaded = NULL, *again = NULL;
    REQUIRE(route_new_store(sources, format, false, &empty, &error) == 0);
    if (import_merge(empty, sources, &rules, &filled, &result, &error) < 0) {
        REQUIRE((error.code == ERROR_INVALID || error.code == -EMEDIUMTYPE) && error.file[0]);
        return;
    }
    size_t total = 0;
    for (size_t i = 0; i < sources->count; i++)
        total += image_count_entries(sources->files[i].image);
    REQUIRE(result.tally.added <= total && result.tally.updated == 0);
    /* Within one file, no entry takes the place of another. */
    REQUIRE(sources->count > 1 || result.tally.added + result.tally.deleted == total);
    if (!filled)
        return;

    CLEANUP(buffer_release) struct buffer text = {0};
    image_render(filled, &text);
    const struct load_options options = {.forced = filled->format};
    REQUIRE(image_load_text(buffer_text(&text), &options, &loaded, &error) == 0);
    REQUIRE(image_count_entries(loaded) == result.tally.added);
    REQUIRE(image_name(loaded, NULL, &error) == 0);
    REQUIRE(import_merge(loaded, sources, &rules, &again, &result, &error) == 0);
    REQUIRE(!again && result.tally.skipped == total);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text input = {(const char *)data, size};
    const uint64_t hash = text_hash(input);
    const bool is_recipe = text_starts_with(input, TEXT("@"));
    size_t visible = 0;
    CLEANUP(buffer_release)
    struct buffer file = is_recipe ? recipe_build(&input, 1, &visible) : buffer_of(input);
    const struct text bytes = buffer_text(&file);

    CLEANUP(import_sources_release) struct import_sources sources = {0};
    const int result = bytes_read(&sources, bytes, "in.json");
    if (!unzip_recognises(bytes) && !text_starts_with(bytes, TEXT("SQLite")))
        zipped_check(bytes, result == 0 ? &sources : NULL);
    if (result < 0)
        return 0;
    REQUIRE(sources.count + sources.passed_candidates.count + sources.passed_others.count >=
            visible);
    spool_check(bytes, &sources);
    /* Now and then into a file of any format. Past the last of them, none is forced. */
    const struct format *const format = format_next(&(size_t){(size_t)(hash >> 8) % 40});
    merge_check(&sources, format && format->directory ? NULL : format);
    return 0;
}
