#include "ops/maintain/strays.h"

#include "base/file.h"
#include "format/transcript/edit.h"
#include "model/conflict_copy.h"
#include "state/paths.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdlib.h>

/*
 * How many directories deep a stray may lie. Outside the collections, a deeper file is taken to
 * belong to a project of the user's.
 */
enum {
    DEPTH_IN_COLLECTION = 4,
    DEPTH_ELSEWHERE = 1,
};

/* All patterns are matched in any case. */
static const char *const TEMPORARY[] = {".*",      "*~",      "#*#",      "sed??????",
                                        "*.bak.*", "*.tmp.*", "*.orig.*", NULL};
static const char *const MERGETOOL[] = {"*_base_[0-9]*", "*_local_[0-9]*", "*_remote_[0-9]*",
                                        "*_backup_[0-9]*", NULL};
static const char *const WELL_KNOWN[] = {"readme*",       "license*",     "makefile", "agents.md",
                                         "package*.json", "node_modules", NULL};
static const char *const DATA[] = {"*.jsonl", "*.ndjson", "*.json5", "*.jsonc",
                                   "*.yaml",  "*.yml",    "*.toml",  NULL};
static const char *const PROSE[] = {"*.md", "*.markdown", "*.txt", "*.text", NULL};

struct walk {
    const char *root; /* the real directory of the side files */
    const struct image *image;
    stray_visitor *visit;
    void *context;
    bool failed;
};

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

static int may_be_stray(const struct dirent *found)
{
    return !matches_any(found->d_name, TEMPORARY) && !matches_any(found->d_name, MERGETOOL) &&
           !matches_any(found->d_name, WELL_KNOWN) && !name_is_conflict_copy(found->d_name);
}

/* Adds nothing for a file that is no stray. `collection` is the one that it lies in, or null. */
static void advise(struct buffer *out, const struct collection *collection, const char *name)
{
    const bool is_json = fnmatch("*.json", name, FNM_CASEFOLD) == 0;
    if (!collection) {
        buffer_add_string(out, is_json ? "to make it an entry, move it into a collection" : "");
        return;
    }
    const char *const directory = collection->directory.string;
    const bool is_prose = matches_any(name, PROSE);
    if (is_json)
        buffer_printf(out, "to make it an entry, move it to %s/NAME.json", directory);
    else if (is_prose && transcript_can_create(collection->identity.type))
        buffer_printf(out, "to make it an entry, move it to .markdown/%s/TITLE.md", directory);
    else if (is_prose || matches_any(name, DATA) || !strchr(name, '.'))
        buffer_printf(out, "write it as JSON to %s/NAME.json, as .help/README.md shows", directory);
}

/* `path` is within the mount: empty, or ending in a slash. */
/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded. */
static void directory_walk(struct walk *walk, const char *path, const struct collection *collection,
                           unsigned depth)
{
    CLEANUP(pointer_free) char *real = path_printf("%s/%s", walk->root, path);
    CLEANUP(pointer_free) struct dirent **found = NULL;
    /* A store that was never mounted has no such directory. */
    const int count = real ? scandir(real, &found, may_be_stray, alphasort) : 0;
    walk->failed |= !real;
    for (int i = 0; i < count; i++) {
        CLEANUP(pointer_free) struct dirent *item = found[i];
        CLEANUP(pointer_free) char *file = path_printf("%s%s", real, item->d_name);
        CLEANUP(buffer_release) struct buffer inner = {0}, advice = {0};
        buffer_printf(&inner, "%s%s", path, item->d_name);
        struct stat status = {0};
        if (file)
            (void)lstat(file, &status);
        if (S_ISDIR(status.st_mode) &&
            depth < (collection ? DEPTH_IN_COLLECTION : DEPTH_ELSEWHERE)) {
            buffer_add_byte(&inner, '/');
            directory_walk(walk, buffer_string(&inner),
                           depth == 0 ? image_collection(walk->image, item->d_name) : collection,
                           depth + 1);
        } else if (S_ISREG(status.st_mode) && status.st_size > 0) {
            advise(&advice, collection, item->d_name);
        }
        if (advice.size > 0)
            walk->visit(walk->context, buffer_string(&inner), buffer_string(&advice));
        walk->failed |= !file || inner.failed || advice.failed;
    }
}

int strays_visit(struct store *store, const struct image *image, stray_visitor *visit,
                 void *context, struct error *error)
{
    CLEANUP(pointer_free)
    char *root = state_file_path(store_info(store)->state_path, STATE_FILE_SIDE_FILES);
    struct walk walk = {root, image, visit, context, root == NULL};
    if (root)
        directory_walk(&walk, "", NULL, 0);
    return walk.failed ? error_no_memory(error) : 0;
}
