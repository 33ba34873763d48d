#include "store/imports/attachments.h"

#include "base/file.h"
#include "base/io.h"
#include "store/store_struct.h"
#include "json/token.h"

#include <stdlib.h>

void attachments_release(struct attachments *attachments)
{
    for (size_t i = 0; i < attachments->count; i++)
        buffer_release(&attachments->items[i].bytes);
    free(attachments->items);
    *attachments = (struct attachments){0};
}

static struct stat owner_of(const struct store *store)
{
    return (struct stat){.st_uid = store->info.user, .st_gid = store->info.group};
}

/* In a file that is not text, nothing may move. */
static void bytes_redact(struct secret *secret, struct buffer *bytes)
{
    if (!attachment_is_text(buffer_text(bytes))) {
        secret_blank(secret, bytes);
    } else {
        CLEANUP(buffer_release) struct buffer old = *bytes;
        *bytes = (struct buffer){0};
        secret_redact_text(secret, buffer_text(&old), bytes);
    }
    bytes->failed |= secret->failed;
}

/*
 * Returns 1 if any string of the entry has one of the `keys`. Those are put in `found`, unless that
 * is null. It goes by strings and not by turns, so that a part of an unknown type counts too.
 */
static int keys_find(struct entry *entry, struct map *keys, struct map *found)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(entry);
    CLEANUP(buffer_release) struct buffer scratch = {0};
    if (!pinned)
        return -EIO;
    struct text rest = entry_text(pinned);
    int result = 0;
    for (struct text token; (token = json_token(&rest)).size > 0;) {
        if (token.data[0] != '"' || token.size > PATH_MAX)
            continue;
        const struct name key = attachment_key(attachment_label(json_string(token, &scratch)));
        char *const known = map_get(keys, text_of(key.string));
        result |= known != NULL;
        if (scratch.failed || (known && found && !map_put(found, text_of(known), known)))
            return -ENOMEM;
    }
    return result;
}

static void entry_announce(struct store *store, struct entry_key key)
{
    struct lock *queue_locked = lock_take(&store->queue.lock);
    struct lock *index_locked = lock_take(&store->index.lock);
    struct slot *const slot = index_slot(&store->index, key);
    /* The kernel keeps a page for as long as its entry has the same serial. */
    if (slot && slot->file.serial)
        slot->file.serial = ++store->index.serial;
    lock_release(&index_locked);
    lock_release(&queue_locked);
    store->listener.changed(store->listener.context, key);
    store->listener.changed(store->listener.context, (struct entry_key){key.directory, NULL});
}

static void links_announce(struct store *store, const struct image *present, struct map *keys)
{
    for (size_t c = 0; store->listener.changed && c < present->count; c++) {
        const struct collection *const collection = &present->collections[c];
        for (size_t i = 0; i < collection->count; i++)
            if (keys_find(collection->items[i].entry, keys, NULL) > 0)
                entry_announce(store, (struct entry_key){collection->directory.string,
                                                         entry_name(collection->items[i].entry)});
    }
}

/* Returns 1 if it gains a key. */
static int attachment_keep(struct store *store, struct attachment *attachment,
                           const struct secret_hashes *secrets)
{
    const char *const state_path = store->info.state_path, *const name = attachment->name.string;
    const struct stat owner = owner_of(store);
    struct buffer *const bytes = &attachment->bytes;
    for (size_t i = 0; attachment->is_new && i < secrets->count; i++) {
        struct secret secret = secret_of_hash(&secrets->items[i]);
        if (secret_occurs(&secret, buffer_text(bytes)) || secret.failed)
            bytes_redact(&secret, bytes);
    }
    CLEANUP(pointer_free) char *path = attachment_path(state_path, name);
    if (!path || bytes->failed)
        return -ENOMEM;
    int result = io_stat(path, &(struct stat){0});
    if (result == -ENOENT && attachment->is_new)
        result = attachments_write(state_path, name, buffer_text(bytes), &owner);
    return result < 0 ? result
                      : attachments_add_key(state_path, name, attachment->key.string, &owner);
}

int store_keep_attachments(struct store *store, struct attachments *attachments,
                           const struct secret_hashes *secrets, const struct image *present,
                           struct error *error)
{
    if (attachments->count == 0)
        return 0;
    CLEANUP(map_release) struct map gained = {0};
    int result = 0;
    for (size_t i = 0; i < attachments->count && result >= 0; i++) {
        char *const key = attachments->items[i].key.string;
        result = attachment_keep(store, &attachments->items[i], secrets);
        if (result > 0 && !map_put(&gained, text_of(key), key))
            result = -ENOMEM;
    }
    if (gained.count > 0)
        links_announce(store, present, &gained);
    if (result >= 0)
        result = attachments_sync(store->info.state_path);
    if (result < 0)
        return error_system(error, result, "keep the attachments", store->info.state_path);
    attachments_release(attachments);
    return 0;
}

/* Removes the keys that no entry has, and lists the files of the others. */
static int keys_sweep(const char *state_path, const struct image *present,
                      struct attachment_names *wanted)
{
    CLEANUP(attachment_names_release) struct attachment_names keys = {0};
    CLEANUP(map_release) struct map all = {0}, found = {0};
    int result = attachments_list_keys(state_path, &keys);
    for (size_t i = 0; i < keys.count && result == 0; i++)
        result = map_put(&all, text_of(keys.items[i].string), keys.items[i].string) ? 0 : -ENOMEM;
    for (size_t c = 0; keys.count > 0 && c < present->count; c++)
        for (size_t i = 0; i < present->collections[c].count && result >= 0; i++)
            result = keys_find(present->collections[c].items[i].entry, &all, &found);
    for (size_t i = 0; i < keys.count && result >= 0; i++) {
        const char *const key = keys.items[i].string;
        result = map_get(&found, text_of(key)) ? attachments_list_of_key(state_path, key, wanted)
                                               : attachments_remove_key(state_path, key);
    }
    return result < 0 ? result : 0;
}

int store_sweep_attachments(struct store *store, const struct image *present, size_t *removed,
                            struct error *error)
{
    const char *const state_path = store->info.state_path;
    CLEANUP(attachment_names_release) struct attachment_names wanted = {0}, files = {0};
    CLEANUP(map_release) struct map is_wanted = {0};
    attachments_tidy(state_path);
    int result = keys_sweep(state_path, present, &wanted);
    for (size_t i = 0; i < wanted.count && result == 0; i++)
        result = map_put(&is_wanted, text_of(wanted.items[i].string), &wanted) ? 0 : -ENOMEM;
    if (result == 0)
        result = attachments_list(state_path, &files);
    for (size_t i = 0; i < files.count && result == 0; i++) {
        if (map_get(&is_wanted, text_of(files.items[i].string)))
            continue;
        CLEANUP(pointer_free) char *path = attachment_path(state_path, files.items[i].string);
        result = path ? io_unlink(path) : -ENOMEM;
        *removed += result == 0;
    }
    return result < 0 ? error_system(error, result, "remove attachments", state_path) : 0;
}

static int attachment_purge(struct store *store, const struct purge_job *purge, const char *name)
{
    CLEANUP(buffer_release) struct buffer bytes = {0};
    CLEANUP(pointer_free) char *place = path_printf(ATTACHMENTS_DIRECTORY "/%s", name);
    int result = place ? attachments_read(store->info.state_path, name, &bytes) : -ENOMEM;
    if (result < 0 || !secret_occurs(purge->secret, buffer_text(&bytes)))
        return result;
    if (!purge->is_dry) {
        const struct stat owner = owner_of(store);
        bytes_redact(purge->secret, &bytes);
        result = bytes.failed
                     ? -ENOMEM
                     : attachments_write(store->info.state_path, name, buffer_text(&bytes), &owner);
    }
    if (result == 0)
        purge->found(purge->context, TRACE_FILE, place);
    return result;
}

int store_purge_attachments(struct store *store, const struct purge_job *purge, struct error *error)
{
    CLEANUP(attachment_names_release) struct attachment_names names = {0};
    if (!purge->is_dry)
        attachments_tidy(store->info.state_path);
    int result = attachments_list(store->info.state_path, &names);
    for (size_t i = 0; i < names.count && result >= 0; i++)
        result = attachment_purge(store, purge, names.items[i].string);
    return result < 0 ? error_system(error, result, "clean the attachments", store->info.state_path)
                      : 0;
}
