#include "backend/directory/snapshot.h"

#include "backend/directory/catalog_file.h"
#include "backend/directory/late.h"
#include "backend/directory/purge.h"
#include "backend/directory/tree.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"
#include "json/value.h"

#include <dirent.h>
#include <fcntl.h>

#define LINKS_DIRECTORY "snapshots"
#define COPIED_MAX ((uint64_t)1 << 20)
#define BLOCK_COST 4096

static struct full_path link_path(const struct directory_backend *self, const char *list,
                                  size_t line)
{
    return state_path_to(self, LINKS_DIRECTORY "/%s/%zu", path_name(list), line);
}

int snapshot_links_prune(const struct directory_backend *self)
{
    const struct full_path root = state_path_to(self, LINKS_DIRECTORY);
    DIR *const stream = opendir(root.string);
    if (!stream)
        return errno == ENOENT ? 0 : -errno;
    int result = 0;
    for (const struct dirent *found; result == 0 && (found = readdir(stream));)
        if (found->d_name[0] != '.' &&
            io_stat(state_path_to(self, STATE_BACKUPS_NAME "/%s", found->d_name).string,
                    &(struct stat){0}) == -ENOENT)
            result = tree_remove(root.string, found->d_name);
    closedir(stream);
    return result;
}

/* ---- Taking one ---- */

static int bytes_copy(const struct directory_backend *self, const struct member *member,
                      const char *to)
{
    CLEANUP(fd_close) int from = source_open(member->source);
    CLEANUP(fd_close) int fd = from < 0 ? from : io_open(to, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd;
    state_hand_over(to, &self->common.status);
    return tail_carry(from, fd, &(struct fingerprint){0});
}

/* A snapshot in the making. */
struct tally {
    size_t line;     /* counts those after the header */
    uint64_t copied; /* bytes of documents */
};

/* Programs often rewrite a document in place, which only a copy survives. */
static int member_link(const struct directory_backend *self, const struct member *member,
                       const char *to, struct tally *tally)
{
    const uint64_t cost = member->profile.fold.size + BLOCK_COST;
    if (member->kind.syntax == SYNTAX_DOCUMENT && tally->copied + cost <= COPIED_MAX) {
        tally->copied += cost;
        return bytes_copy(self, member, to);
    }
    const unsigned place =
        member->place == PLACE_STORE && member->is_kept ? PLACE_KEPT : member->place;
    const int result = io_link(place_path(self, place, member->path).string, to);
    return result == -EXDEV || result == -EPERM || result == -EOPNOTSUPP || result == -EMLINK
               ? bytes_copy(self, member, to)
               : result;
}

static int entry_add_whole(struct buffer *list, const char *directory, struct entry *entry)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_ref(entry);
    struct error error = {0};
    if (entry_pin(&pinned, &error) < 0)
        return error.code;
    buffer_printf(list, "{\"collection\":\"%s\",\"entry\":", directory);
    json_render(list, entry_text(pinned), &JSON_LAYOUT_COMPACT, 0);
    buffer_add_string(list, "}\n");
    return 0;
}

static int collection_list(const struct directory_backend *self,
                           const struct collection *collection, const char *path,
                           struct tally *tally, struct buffer *list)
{
    const char *const directory = collection->directory.string;
    CLEANUP(map_release) struct map by_name = {0};
    for (size_t i = 0; i < self->catalog.count; i++) {
        struct member *const member = self->catalog.members[i];
        if (member->entry && strcmp(member_directory(member), directory) == 0 &&
            !map_put(&by_name, text_of(entry_name(member->entry)), member))
            return -ENOMEM;
    }
    int result = 0;
    for (size_t i = 0; result == 0 && i < collection->count; i++, tally->line++) {
        struct entry *const entry = collection->items[i].entry;
        const struct member *const member = map_get(&by_name, text_of(entry_name(entry)));
        if (member && entry_digest(member->entry) == entry_digest(entry)) {
            catalog_file_add_member(list, member, catalog_title(&self->catalog, member));
            result = member_link(self, member, link_path(self, path, tally->line).string, tally);
        } else {
            result = entry_add_whole(list, directory, entry);
        }
    }
    return list->failed ? -ENOMEM : result;
}

int directory_snapshot(const struct backend *backend, const struct image *image, const char *path,
                       const char *temporary)
{
    const struct directory_backend *const self = directory_backend_of(backend);
    if (io_stat(path, &(struct stat){0}) == 0)
        return -EEXIST;
    CLEANUP(buffer_release) struct buffer list = {0};
    const struct full_path first = link_path(self, path, 0);
    int result = snapshot_links_prune(self);
    if (result == 0)
        result = tree_make_parents(self->state_path, first.string + strlen(self->state_path) + 1,
                                   &backend->status, true);
    catalog_file_add_header(&list, image->format);
    struct tally tally = {0};
    for (size_t c = 0; result == 0 && c < image->count; c++)
        result = collection_list(self, &image->collections[c], path, &tally, &list);
    if (result == 0)
        result = file_sync_parent(first.string);
    return result < 0 ? result
                      : state_save_new(buffer_text(&list), path, temporary, &backend->status);
}

/* ---- Reading one ---- */

static int list_damaged(const char *path, struct error *error)
{
    error_describe(error, ERROR_INVALID,
                   "this is no whole snapshot of a directory; choose another snapshot");
    return error_in_file(error, path);
}

static int list_read(const char *path, struct buffer *bytes, struct text *lines,
                     const struct format **format, struct error *error)
{
    const int result = file_read_path(path, SIZE_MAX / 2, bytes);
    if (result < 0)
        return error_system(error, result, "read it", path);
    *lines = buffer_text(bytes);
    *format = catalog_file_take_header(lines, &(bool){false});
    return *format ? 0 : list_damaged(path, error);
}

static int whole_entries_add(struct image *image, struct text lines, struct error *error)
{
    for (struct text value; catalog_file_take_line(&lines, &value);) {
        for (size_t c = 0; json_type(value) == JSON_OBJECT && c < image->count; c++)
            if (json_get_is(value, "collection", image->collections[c].directory.string) &&
                collection_add(&image->collections[c], json_get(value, "entry"), error) < 0)
                return error->code;
    }
    return 0;
}

int directory_load_snapshot(const struct backend *backend, const char *path, struct image **image,
                            struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    CLEANUP(catalog_release) struct catalog catalog = {0};
    struct text lines, value;
    if (list_read(path, &bytes, &lines, &catalog.format, error) < 0)
        return error->code;
    struct text rest = lines;
    for (size_t line = 0; catalog_file_take_line(&rest, &value); line++) {
        struct member *member = NULL;
        if (json_type(value) == JSON_OBJECT)
            continue;
        const int result = catalog_file_read_member(&catalog, value, &member);
        if (result == -EINVAL)
            return list_damaged(path, error);
        if (result < 0 || !(member->source = source_new(
                                link_path(directory_backend_of(backend), path, line).string)))
            return error_no_memory(error);
    }
    if (rest.size > 0)
        return list_damaged(path, error);
    CLEANUP(image_drop) struct image *loaded = catalog_image(&catalog);
    if (!loaded)
        return error_no_memory(error);
    if (whole_entries_add(loaded, lines, error) < 0)
        return error->code;
    *image = TAKE(loaded);
    return 0;
}

/* ---- Purging one ---- */

static void field_redact(struct secret *secret, struct buffer *field)
{
    CLEANUP(buffer_release) struct buffer old = *field;
    *field = (struct buffer){0};
    secret_redact_text(secret, buffer_text(&old), field);
}

/* Gives the member a file of its own without the secret. Returns 1 if its link held that. */
static int member_purge(const struct directory_backend *self, struct member *member,
                        const char *link, struct secret *secret, bool is_dry)
{
    /* What was appended after the snapshot is no part of it, but lies in the same file. */
    const struct file_purge purge = {link, member->kind.syntax, member->profile.fold.size, secret,
                                     is_dry};
    const int found = file_purge(&purge);
    if (found < 0 || is_dry)
        return found;
    struct summary *const summary = &member->profile.fold.summary;
    if (found > 0) {
        CLEANUP(fd_close) int fd = io_open(link, O_RDONLY, 0);
        const struct profile_job job = {self->format, self->common.path, member->path,
                                        member->kind.syntax, fd};
        CLEANUP(profile_release) struct profile old = member->profile;
        member->profile = (struct profile){0};
        const int result = fd < 0 ? fd : profile_read(&job, NULL, &member->profile);
        if (result < 0)
            return result;
    }
    field_redact(secret, &summary->title);
    field_redact(secret, &summary->project);
    return summary_failed(summary) ? -ENOMEM : found;
}

int snapshot_purge(struct directory_backend *self, const char *path, struct secret *secret,
                   bool is_dry, struct error *error)
{
    CLEANUP(buffer_release) struct buffer bytes = {0}, list = {0};
    CLEANUP(catalog_release) struct catalog catalog = {0};
    struct text rest = {0}, value;
    if (list_read(path, &bytes, &rest, &catalog.format, error) < 0)
        return error->code;
    buffer_add(&list, text_between(bytes.data, rest.data));
    int result = 0;
    bool holds = secret_occurs(secret, rest);
    for (size_t line = 0; result >= 0 && catalog_file_take_line(&rest, &value); line++) {
        struct member *member = NULL;
        result = catalog_file_read_member(&catalog, value, &member);
        if (result == -EINVAL) {
            secret_redact_json(secret, value, &list);
            buffer_add_byte(&list, '\n');
            result = 0;
        } else if (result == 0 &&
                   (result = member_purge(self, member, link_path(self, path, line).string, secret,
                                          is_dry)) >= 0) {
            catalog_file_add_member(&list, member, catalog_title(&catalog, member));
            holds |= result > 0;
        }
    }
    secret_redact_text(secret, rest, &list);
    if (result >= 0 && holds && !is_dry)
        result = list.failed || secret->failed ? -ENOMEM : file_replace(path, buffer_text(&list));
    return result < 0 ? error_system(error, result, "clean it", path) : holds;
}
