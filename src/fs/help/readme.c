#include "fs/help/readme.h"

#include "base/utf8.h"
#include "format/directory/directory.h"
#include "format/schema.h"
#include "fs/dot_directory.h"
#include "ops/search/query.h"
#include "save/markdown/page_name.h"
#include "store/lookup.h"
#include "store/mutation.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SCHEMA_STEM_MAX = 230 /* bytes of a collection's name that leave room for the rest */
};

struct name help_schema_name(const struct collection *collection)
{
    const struct text whole = text_of(collection->directory.string);
    struct name name;
    if (whole.size + strlen(".schema.json") <= NAME_MAX)
        (void)snprintf(name.string, sizeof name.string, "%.*s.schema.json", (int)whole.size,
                       whole.data);
    else
        (void)snprintf(name.string, sizeof name.string, "%.*s~%08" PRIx32 ".schema.json",
                       (int)utf8_cut(whole, SCHEMA_STEM_MAX).size, whole.data,
                       (uint32_t)text_hash(whole));
    return name;
}

/* Adds the user's text, between two plain strings, as a code span that it cannot end. */
static void code_add(struct buffer *out, const char *before, const char *text, const char *after)
{
    CLEANUP(buffer_release) struct buffer fence = buffer_of(TEXT("`"));
    while (!fence.failed && strstr(text, buffer_string(&fence)))
        buffer_add_byte(&fence, '`');
    const char *const padding = fence.size > 1 ? " " : "";
    buffer_printf(out, "%s%s%s", buffer_string(&fence), padding, before);
    utf8_add_printable(out, text_of(text));
    buffer_printf(out, "%s%s%s", after, padding, buffer_string(&fence));
    out->failed |= fence.failed;
}

static void opening_add(struct buffer *out, const struct fs *fs)
{
    const struct store_info *const info = fs->info;
    buffer_add_string(out, "# About this mount\n\nentryfs shows the store ");
    code_add(out, "", info->path, "");
    buffer_printf(
        out,
        " here.\nIts format is `%s`. Each entry of the store is a JSON file, "
        "`COLLECTION/ID.json`.\n"
        "Run the commands below in the top directory of the mount, the one above `.help`.\n\n",
        info->format->name);
    if (!info->is_writable) {
        buffer_add_string(out, "This mount is **read-only**.\n");
        return;
    }
    buffer_printf(
        out,
        "- Write a file with any program to add or change an entry. A save is checked, and is\n"
        "  taken whole or not at all. It leaves the old version in `.history`.\n"
        "- %s\n- %s\n"
        "- `rm` moves an entry to `.trash`. Move it back to restore it.\n"
        "- `entryfs log .` lists the changes, and `entryfs undo . NUMBER` takes one back.\n"
        "- Only `*.json` files directly inside a collection are entries. Any other file there,\n"
        "  such as `prefs.md`, is kept beside the store, and the store's program never sees it.\n",
        fs->options.is_sync ? "A save returns once the store itself has it."
                            : "A save is safe once it returns. `entryfs sync .` waits until the "
                              "store itself has it.",
        store_merges(fs->store)
            ? "If someone else has changed the entry since you read it, the changes are merged."
            : "Changes are not merged here: your save replaces what others changed in that entry.");
}

static void naming_add(struct buffer *out, const struct identity *identity)
{
    if (identity->is_keyed) {
        buffer_add_string(out, "A file's name is the entry's key in the store.\n");
    } else if (identity->usual_key) {
        buffer_add_string(out, "A file's name is the entry's ");
        code_add(out, "", identity->usual_key, "");
        buffer_add_string(out, ", which a save may leave out.\n");
    } else if (identity->is_numbered) {
        buffer_add_string(
            out, "These entries have no ids. They stand in the order of their files' names.\n");
    } else {
        buffer_add_string(out, "These entries have no ids, so entryfs names their files.\n");
    }
}

static void example_show(struct buffer *out, const struct fs *fs,
                         const struct collection *collection)
{
    const struct entry_type *const type = collection->identity.type;
    if (!fs->info->is_writable) {
        buffer_add_string(out, "An invented example:\n\n```json\n");
        example_add(out, type);
        buffer_add_string(out, "```\n");
        return;
    }
    CLEANUP(buffer_release) struct buffer path = {0};
    buffer_printf(&path, "%s/%s.json", collection->directory.string,
                  type->example.id ? type->example.id : "entryfs-example");
    buffer_add_string(out, "This adds an invented entry:\n\n```sh\ncat > ");
    utf8_add_shell_word(out, buffer_string(&path));
    buffer_add_string(out, " <<'EOF'\n");
    example_add(out, type);
    buffer_add_string(out, "EOF\n```\n");
    out->failed |= path.failed;
}

static void collection_describe(struct buffer *out, const struct fs *fs,
                                const struct collection *collection)
{
    const char *const directory = collection->directory.string;
    buffer_add_string(out, "\n### ");
    code_add(out, "", directory, "/");
    buffer_add_string(out, "\n\n");
    naming_add(out, &collection->identity);
    buffer_add_string(out, "The rules are in ");
    code_add(out, ".help/", help_schema_name(collection).string, "");
    buffer_add_string(out, ".\n");
    if (!fs->info->format->directory || strcmp(directory, ARCHIVE_DIRECTORY) != 0) {
        example_show(out, fs, collection);
        return;
    }
    const char *const live = collection->identity.type->directory;
    buffer_printf(
        out,
        "It keeps what the store's program has deleted, in the form of the example for `%s/`.\n",
        live);
    if (fs->info->is_writable)
        buffer_printf(out, "Move a file from here to `%s/` to give it back.\n", live);
}

static void collections_add(struct buffer *out, const struct fs *fs)
{
    CLEANUP(image_drop) struct image *image = store_file_image(fs->store);
    buffer_add_string(out, image->count > 0 ? "\n## Collections\n"
                                            : "\nThe store has no collections.\n");
    for (size_t i = 0; i < image->count; i++)
        collection_describe(out, fs, &image->collections[i]);
}

static void dot_directories_add(struct buffer *out, const struct fs *fs)
{
    buffer_printf(
        out,
        "\n## Dot directories\n\nEach opens by name, even where `ls -a` does not list it.%s\n\n"
        "| Directory | Holds |\n|---|---|\n",
        fs->info->is_writable && dot_directory_is_shown(fs, PAGES_DIRECTORY)
            ? "\nSaving a page in `" PAGES_DIRECTORY "` changes its entry."
            : "");
    for (size_t i = 0; fs_hidden_name(i); i++)
        if (dot_directory_is_shown(fs, fs_hidden_name(i)))
            buffer_printf(out, "| `%s/` | %s |\n", fs_hidden_name(i), dot_directory_summary(i));
    if (fs->options.forbids_symlinks)
        buffer_add_string(
            out, "\nThis mount follows no links. `readlink` tells which entry one is for.\n");
}

static void queries_add(struct buffer *out, const struct fs *fs)
{
    buffer_printf(
        out,
        "\n## Searching\n\n```sh\nentryfs search . '\"high water\" -tag:old'\n%s```\n\n"
        "An entry matches if every term holds. Case does not count. A leading `-` negates a term,\n"
        "and `tag:a,b` means either.\n\n"
        "| Term | Holds if the entry |\n|---|---|\n"
        "| `tide` | has this in its text, also inside a longer word |\n"
        "| `\"high water\"` | has this phrase |\n",
        dot_directory_is_shown(fs, ".search") ? "ls '.search/tide after:2026'\n" : "");
    /* Neighbours with one meaning share a row. */
    for (size_t i = 0; query_filter_help(i).prefix; i++) {
        const struct filter_help filter = query_filter_help(i);
        const bool is_first = i == 0 || query_filter_help(i - 1).meaning != filter.meaning;
        buffer_printf(out, "%s`%s%s`", is_first ? "| " : ", ", filter.prefix, filter.argument);
        if (query_filter_help(i + 1).meaning != filter.meaning)
            buffer_printf(out, " | %s |\n", filter.meaning);
    }
}

static void failures_add(struct buffer *out, const struct fs *fs)
{
    buffer_add_string(out, "\n## When a write fails\n\n");
    if (!fs->info->is_writable) {
        buffer_add_string(out,
                          "Every write here fails with \"Read-only file system\" (`EROFS`).\n");
        if (fs->info->read_only_reason) {
            buffer_add_string(out, "The reason: ");
            code_add(out, "", fs->info->read_only_reason, "");
            buffer_add_string(out, ".\n");
        } else {
            buffer_add_string(out, "To change the store, mount it without `-o ro`.\n");
        }
        buffer_add_string(
            out, "`entryfs status .` tells how the store is, and `man 5 entryfs` has the rest.\n");
        return;
    }
    buffer_printf(
        out,
        "**\"Bad message\"** (`EBADMSG`, Python's \"[Errno %d]\", Node's **\"Unknown system error "
        "-%d\"**)\n"
        "means that the text is not JSON, or breaks the collection's rules. The entry is as it "
        "was,\n"
        "and your text is kept in `.rejected`. Run `cat .rejected/latest.why` for the reason, "
        "correct\n"
        "the text, and save again.\n\n"
        "A shell's `>` shows no error for text that is only cut short. If an entry did not "
        "change,\n"
        "read that file too.\n\n"
        "| Other errors | Mean |\n|---|---|\n"
        "| \"Read-only file system\" (`EROFS`) | That is a view in a dot directory. Write in a "
        "collection. |\n"
        "| \"Operation not permitted\" (`EPERM`) | A link in a view cannot be moved or removed. "
        "Use the entry that it leads to. |\n"
        "| \"File too large\" (`EFBIG`) | The entry or the store would pass its limit of size. |\n"
        "| \"No space left on device\" (`ENOSPC`) | The disk is full, or too many saves wait for a "
        "store that cannot be written. |\n"
        "| \"Input/output error\" (`EIO`) | The store or its state cannot be written. |\n"
        "| \"Transport endpoint is not connected\" (`ENOTCONN`) | entryfs has stopped. Mount "
        "again; finished saves are safe. |\n\n"
        "This shows refusals, conflicts, waiting saves and faults, and `man 5 entryfs` has the "
        "rest:\n\n"
        "```sh\nentryfs status .\n```\n",
        EBADMSG, EBADMSG);
}

void readme_add(struct buffer *out, const struct fs *fs)
{
    opening_add(out, fs);
    failures_add(out, fs);
    collections_add(out, fs);
    dot_directories_add(out, fs);
    queries_add(out, fs);
}
