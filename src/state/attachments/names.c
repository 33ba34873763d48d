/* What an attachment is known by, and what it is kept as. */
#include "state/attachments.h"

#include "base/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

enum {
    HASH_DIGITS = 32,
    UUID_SIZE = 36,
    ID_SIZE_MIN = 12, /* after "file-", so that "file-list.txt" has no id */
};

/* An id at the front of a name: "file-" or "file_" with letters and digits, or a UUID. */
static struct text id_at(struct text name)
{
    size_t size = 0;
    if (text_starts_with(name, TEXT("file-")) || text_starts_with(name, TEXT("file_"))) {
        const size_t start = strlen("file-");
        for (size = start; size < name.size && isalnum((uint8_t)name.data[size]);)
            size++;
        return size >= start + ID_SIZE_MIN ? (struct text){name.data, size} : TEXT_NONE;
    }
    for (; size < name.size && size < UUID_SIZE; size++) {
        const bool is_dash = size == 8 || size == 13 || size == 18 || size == 23;
        if (is_dash ? name.data[size] != '-' : !isxdigit((uint8_t)name.data[size]))
            break;
    }
    return size == UUID_SIZE ? (struct text){name.data, size} : TEXT_NONE;
}

static struct text last_component(struct text path)
{
    const char *const slash = path.size > 0 ? memrchr(path.data, '/', path.size) : NULL;
    return slash ? text_between(slash + 1, text_end(path)) : path;
}

struct text attachment_id(struct text path)
{
    /* Some exports give each file a folder, named by its id. */
    if (text_ends_with(path, TEXT("/content")))
        path.size -= strlen("/content");
    return id_at(last_component(path));
}

struct text attachment_label(struct text path)
{
    const struct text id = attachment_id(path);
    return id.data ? id : last_component(path);
}

static struct name hash_name(struct text bytes, const char *extension)
{
    const XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    struct name name;
    (void)snprintf(name.string, sizeof name.string, "%016" PRIx64 "%016" PRIx64 "%s", hash.high64,
                   hash.low64, extension);
    return name;
}

struct name attachment_key(struct text label)
{
    return hash_name(label, "");
}

/* Exports may call every file .dat, or a JPEG .png, so the content decides where it can. */
static const char *extension_of_content(struct text bytes)
{
    static const struct {
        const char *extension;
        size_t offset;
        const char *magic;
    } kinds[] = {
        {".png", 0, "\x89PNG"},
        {".jpg", 0, "\xff\xd8\xff"},
        {".gif", 0, "GIF8"},
        {".webp", 8, "WEBPVP8"},
        {".wav", 8, "WAVEfmt"},
        {".pdf", 0, "%PDF-"},
        {".heic", 4, "ftypheic"},
        {".avif", 4, "ftypavif"},
        {".m4a", 4, "ftypM4A"},
        {".mov", 4, "ftypqt"},
        {".mp4", 4, "ftyp"},
        {".ogg", 0, "OggS"},
        {".webm", 0, "\x1a\x45\xdf\xa3"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (bytes.size > kinds[i].offset &&
            text_starts_with(text_between(bytes.data + kinds[i].offset, text_end(bytes)),
                             text_of(kinds[i].magic)))
            return kinds[i].extension;
    return NULL;
}

/* None of these runs when it is opened. Programs, web pages and SVG become .txt or .bin. */
static const char *extension_of_path(const char *path)
{
    static const char *const known[] = {
        ".png", ".jpg",  ".jpeg", ".gif",  ".webp", ".bmp",  ".tiff", ".pdf", ".wav", ".mp3",
        ".mp4", ".txt",  ".md",   ".csv",  ".tsv",  ".json", ".xml",  ".rtf", ".doc", ".docx",
        ".xls", ".xlsx", ".ppt",  ".pptx", ".odt",  ".ods",  ".epub", ".zip", ".gz",  ".tar"};
    const char *const dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < COUNT_OF(known); i++)
        if (strcasecmp(dot, known[i]) == 0)
            return known[i];
    return NULL;
}

static const char *extension_guess(struct text bytes)
{
    if (!text_starts_with(bytes, TEXT("PK\3\4")))
        return attachment_is_text(bytes) ? ".txt" : ".bin";
    return text_find(bytes, TEXT("word/document.xml"))      ? ".docx"
           : text_find(bytes, TEXT("xl/workbook.xml"))      ? ".xlsx"
           : text_find(bytes, TEXT("ppt/presentation.xml")) ? ".pptx"
                                                            : ".zip";
}

bool attachment_is_text(struct text bytes)
{
    return !utf8_find_invalid(bytes) && !text_find(bytes, TEXT("\0"));
}

struct name attachment_name(struct text bytes, const char *path)
{
    const char *extension = extension_of_content(bytes);
    if (!extension)
        extension = extension_of_path(path);
    return hash_name(bytes, extension ? extension : extension_guess(bytes));
}

bool attachment_name_is_valid(const char *name)
{
    const size_t size = strlen(name);
    return size <= HASH_DIGITS + strlen(".jpeg") &&
           strspn(name, "0123456789abcdef") == HASH_DIGITS &&
           strspn(name, "0123456789abcdefghijklmnopqrstuvwxyz.") == size;
}
