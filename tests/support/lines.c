#include "support/lines.h"

#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/pairs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool lines_try_append(const char *path, const char *text)
{
    CLEANUP(fd_close) int fd = open(path, O_WRONLY | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
}

bool lines_try_append_to(int fd, const char *text)
{
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return lines_try_append(path, text);
}

struct store *lines_open(void)
{
    struct store *store = NULL;
    struct error error = {0};
    if (pairs_try_open(LINES_STORE, STORE_WRITE, &store, &error) < 0)
        test_fail("cannot open the lines: %s", error.message);
    return store;
}

struct store *lines_create(const char *text)
{
    disk_write(LINES_STORE, text_of(text));
    return lines_open();
}

void lines_owner_append(const char *text)
{
    assert_true(lines_try_append(LINES_STORE, text));
}

struct text lines_sync(struct store *store)
{
    struct error error = {0};
    if (store_sync(store, &error) < 0)
        test_fail("cannot commit the lines: %s", error.message);
    return disk_read(LINES_STORE);
}

static void line_note(void *context, struct entry_key key, const struct file *file)
{
    (void)key;
    buffer_add(context, entry_text(file->entry));
    buffer_add_byte(context, '\n');
}

static void name_note(void *context, struct entry_key key, const struct file *file)
{
    (void)file;
    struct buffer *const names = context;
    buffer_printf(names, names->size > 0 ? " %s" : "%s", key.name);
}

static struct text store_list(struct store *store, file_visitor *note)
{
    struct buffer list = {0};
    store_visit(store, "entries", note, &list);
    return kept_buffer(&list);
}

struct text lines_of_store(struct store *store)
{
    return store_list(store, line_note);
}

struct text lines_names(struct store *store)
{
    return store_list(store, name_note);
}

int lines_save(struct store *store, const char *name, const char *value, const char *from)
{
    const struct save save = {.key = {"entries", name},
                              .value = text_of(value),
                              .attributes.mode = 0600,
                              .from = {"entries", from}};
    store_mark_seen(store, save.key);
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

int lines_remove(struct store *store, const char *name)
{
    return store_remove(store, (struct entry_key){"entries", name}, false, NULL, &(uint64_t){0},
                        &(struct error){0});
}
