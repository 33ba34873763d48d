#include "support/items.h"

#include "base/clock.h"
#include "base/file.h"

#include <cjson/cJSON.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

struct mount *items_mount(const char *pairs, const char *options)
{
    disk_write(PAIRS_STORE, pairs_text(pairs));
    return mount_store(PAIRS_STORE, "mnt", options);
}

const char *item_path(const char *id)
{
    return kept_printf("mnt/items/%s.json", id);
}

int item_save(const char *id, const char *value)
{
    return disk_try_write(item_path(id),
                          text_of(kept_printf("{\"id\":\"%s\",\"value\":\"%s\"}", id, value)));
}

const char *item_value(const char *path)
{
    struct buffer buffer = {0};
    const int result = file_read_path(path, SIZE_MAX, &buffer);
    const struct text text = kept_buffer(&buffer);
    if (result < 0)
        return NULL;
    cJSON *const entry = cJSON_Parse(text.data);
    const char *const value = cJSON_GetStringValue(cJSON_GetObjectItem(entry, "value"));
    if (!value)
        test_fail("%s is not a whole entry: \"%.200s\"", path, text.data);
    const char *const kept = kept_printf("%s", value);
    cJSON_Delete(entry);
    return kept;
}

/* Without ".json", so that STAMP comes before STAMP-2, and that before STAMP-10. */
static int stem_compare(const void *a, const void *b)
{
    const char *const left = *(const char *const *)a, *const right = *(const char *const *)b;
    return strverscmp(kept_printf("%.*s", (int)name_stem(left).size, left),
                      kept_printf("%.*s", (int)name_stem(right).size, right));
}

static const char *values_in(const char *directory, bool with_ids)
{
    glob_t found = {0};
    struct buffer values = {0};
    if (glob(kept_printf("%s/*.json", directory), GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, stem_compare);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *const value = item_value(found.gl_pathv[i]);
        const struct text id = name_stem(path_name(found.gl_pathv[i]));
        buffer_add_string(&values, i > 0 ? " " : "");
        if (with_ids)
            buffer_printf(&values, "%.*s=", (int)id.size, id.data);
        buffer_add_string(&values, value ? value : "(unreadable)");
    }
    globfree(&found);
    return kept_buffer(&values).data;
}

const char *items_shown(void)
{
    return values_in("mnt/items", true);
}

const char *item_history(const char *id)
{
    return values_in(kept_printf("mnt/.history/items/%s", id), false);
}

void items_await(const char *pairs)
{
    const int64_t deadline = clock_monotonic() + shell_patience() / 3;
    while (strcmp(items_shown(), pairs) != 0 && clock_monotonic() < deadline)
        clock_sleep(2 * MILLISECOND);
    assert_pairs(items_shown(), pairs);
}

void items_sync(void)
{
    int fd = open("mnt/items", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const int failure = fd < 0 || fsync(fd) < 0 ? errno : 0;
    fd_close(&fd);
    if (failure)
        test_fail("cannot sync the mount: %s", strerror(failure));
}

struct text items_status(const char *filter)
{
    return shell_output("set -o pipefail; entryfs status mnt --json | jq -j '%s'", filter);
}

void items_await_fault(const char *words)
{
    shell_await("entryfs status mnt | grep '^fault' | grep -F '%s'", words);
}
