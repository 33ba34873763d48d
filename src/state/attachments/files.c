/* The attachments and their labels on the disk. */
#include "state/attachments.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/io.h"
#include "state/paths.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define LABELS_NAME ".labels"
#define TEMPORARY_NAME ".new"

char *attachment_path(const char *state_path, const char *name)
{
    return path_printf("%s/%s/%s", state_path, state_file_name(STATE_FILE_ATTACHMENTS), name);
}

static char *label_path(const char *state_path, const char *key, const char *name)
{
    return path_printf("%s/%s/" LABELS_NAME "/%s/%s", state_path,
                       state_file_name(STATE_FILE_ATTACHMENTS), key, name);
}

void attachment_names_release(struct attachment_names *names)
{
    free(names->items);
    *names = (struct attachment_names){0};
}

static int is_ours(const struct dirent *child)
{
    return attachment_name_is_valid(child->d_name);
}

/* Frees `directory`, which is null if memory ran out. One that is missing is empty. */
static int names_read(char *directory, struct attachment_names *names)
{
    CLEANUP(pointer_free) char *path = directory;
    if (!path)
        return -ENOMEM;
    struct dirent **children = NULL;
    const int count = scandir(path, &children, is_ours, alphasort);
    int result = count < 0 && errno != ENOENT ? -errno : 0;
    for (int i = 0; i < count; i++) {
        if (!ARRAY_APPEND(names->items, names->count, names->capacity,
                          name_copy(children[i]->d_name)))
            result = -ENOMEM;
        free(children[i]);
    }
    free(children);
    return result;
}

int attachments_list(const char *state_path, struct attachment_names *names)
{
    return names_read(attachment_path(state_path, ""), names);
}

int attachments_list_keys(const char *state_path, struct attachment_names *keys)
{
    return names_read(attachment_path(state_path, LABELS_NAME), keys);
}

int attachments_list_of_key(const char *state_path, const char *key, struct attachment_names *names)
{
    return names_read(label_path(state_path, key, ""), names);
}

bool attachments_find(const char *state_path, struct text reference, struct name *name)
{
    const struct text label = attachment_label(reference);
    CLEANUP(attachment_names_release) struct attachment_names names = {0};
    if (label.size == 0 ||
        attachments_list_of_key(state_path, attachment_key(label).string, &names) < 0)
        return false;
    /* Files with one id are the same picture, exported twice. Files with one name need not be. */
    if (names.count == 0 || (names.count > 1 && !attachment_id(reference).data))
        return false;
    *name = names.items[0];
    return true;
}

int attachments_read(const char *state_path, const char *name, struct buffer *out)
{
    CLEANUP(pointer_free) char *path = attachment_path(state_path, name);
    /* Purging can make a text longer. */
    return path ? file_read_path(path, 2 * ATTACHMENT_SIZE_MAX, out) : -ENOMEM;
}

/* Frees `directory`, as names_read does. */
static int directory_make(char *directory, const struct stat *owner)
{
    CLEANUP(pointer_free) char *path = directory;
    const int result = path ? io_mkdir(path, 0700) : -ENOMEM;
    if (result == 0)
        state_hand_over(path, owner);
    return result == -EEXIST ? 0 : result;
}

int attachments_write(const char *state_path, const char *name, struct text bytes,
                      const struct stat *owner)
{
    CLEANUP(pointer_free) char *path = attachment_path(state_path, name);
    CLEANUP(pointer_free) char *temporary = attachment_path(state_path, TEMPORARY_NAME);
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result =
        path && temporary ? directory_make(attachment_path(state_path, ""), owner) : -ENOMEM;
    if (result == 0)
        result = atomic_file_begin(&file, temporary);
    if (result < 0)
        return result;
    state_hand_over(temporary, owner);
    result = file_write(file.fd, bytes);
    return result < 0 ? result : atomic_file_commit(&file, path, true);
}

int attachments_add_key(const char *state_path, const char *name, const char *key,
                        const struct stat *owner)
{
    CLEANUP(pointer_free) char *path = label_path(state_path, key, name);
    int result = path ? directory_make(attachment_path(state_path, LABELS_NAME), owner) : -ENOMEM;
    if (result == 0)
        result = directory_make(label_path(state_path, key, ""), owner);
    CLEANUP(fd_close)
    int fd = result < 0 ? result : io_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (fd < 0)
        return fd == -EEXIST ? 0 : fd;
    state_hand_over(path, owner);
    return 1;
}

int attachments_sync(const char *state_path)
{
    /* One call for thousands of small directories. */
    CLEANUP(fd_close) int fd = io_open(state_path, O_RDONLY | O_DIRECTORY, 0);
    return fd < 0 ? fd : syncfs(fd) < 0 ? -errno : 0;
}

int attachments_remove_key(const char *state_path, const char *key)
{
    CLEANUP(attachment_names_release) struct attachment_names names = {0};
    int result = attachments_list_of_key(state_path, key, &names);
    for (size_t i = 0; i < names.count && result == 0; i++) {
        CLEANUP(pointer_free) char *path = label_path(state_path, key, names.items[i].string);
        result = path ? io_unlink(path) : -ENOMEM;
    }
    CLEANUP(pointer_free) char *directory = label_path(state_path, key, "");
    return result < 0 ? result : !directory ? -ENOMEM : rmdir(directory) < 0 ? -errno : 0;
}

void attachments_tidy(const char *state_path)
{
    CLEANUP(pointer_free) char *temporary = attachment_path(state_path, TEMPORARY_NAME);
    if (temporary && access(temporary, F_OK) == 0)
        (void)io_unlink(temporary);
}
