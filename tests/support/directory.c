#include "support/directory.h"

#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void directory_create(const char *text)
{
    (void)disk_remove(DIRECTORY_STORE);
    (void)disk_remove(DIRECTORY_STORE ".entryfs");
    assert_return_code(mkdir(DIRECTORY_STORE, 0700), errno);
    disk_write(DIRECTORY_STORE "/a.jsonl", text_of(text));
}

int directory_try_open(struct store **store)
{
    const struct store_options options = {.path = DIRECTORY_STORE,
                                          .access = STORE_WRITE,
                                          .format = format_generic(SHAPE_DIRECTORY),
                                          .backups = STORE_DEFAULT_BACKUPS};
    return store_open(&options, store, &(struct error){0});
}

struct store *directory_open(void)
{
    struct store *store = NULL;
    assert_int_equal(directory_try_open(&store), 0);
    return store;
}

void directory_sync(struct store *store)
{
    struct error error = {0};
    if (store_sync(store, &error) < 0)
        test_fail("cannot commit: %s", error.message);
}

struct text directory_entry(struct store *store, const char *collection, const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    if (!store_find(store, (struct entry_key){collection, name}, &file) ||
        entry_pin(&file.entry, &(struct error){0}) < 0)
        return TEXT_NONE;
    struct buffer text = buffer_of(entry_text(file.entry));
    return kept_buffer(&text);
}

int directory_edit(struct store *store, const char *old, const char *new)
{
    const struct entry_key key = {"conversations", "a.json"};
    const struct save save = {
        .key = key,
        .value = kept_replace(directory_entry(store, key.directory, key.name), old, new),
        .attributes.mode = 0600};
    store_mark_seen(store, key);
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

bool directory_owner_append(const char *path, const char *text)
{
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}
