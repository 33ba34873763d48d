#include "support/pairs.h"

#include "backend/file/serialize.h"
#include "base/clock.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/rewrite.h"
#include "store/sync.h"

#include <cjson/cJSON.h>
#include <stdio.h>
#include <unistd.h>

struct pair {
    const char *name;
    const char *entry;
};

/* Takes the first pair off `*pairs`. */
static struct pair pair_next(const char **pairs)
{
    const char *const id = *pairs;
    const int id_size = (int)strcspn(id, "=");
    const char *const value = id + id_size + 1;
    const int value_size = (int)strcspn(value, " ");
    *pairs = value + value_size + (value[value_size] == ' ');
    return (struct pair){
        kept_printf("%.*s.json", id_size, id),
        kept_printf("{\"id\":\"%.*s\",\"value\":\"%.*s\"}", id_size, id, value_size, value)};
}

struct text pairs_text(const char *pairs)
{
    struct buffer text = {0};
    buffer_add_string(&text, "{\n\"items\":[");
    for (const char *comma = ""; *pairs; comma = ",")
        buffer_printf(&text, "%s%s", comma, pair_next(&pairs).entry);
    buffer_add_string(&text, "]}\n");
    return kept_buffer(&text);
}

void pairs_write_padded(const char *path, const char *pairs, size_t padding)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    buffer_printf(&text, "{\"padding\":\"%*s\",%s", (int)padding, "", pairs_text(pairs).data + 1);
    disk_write(path, buffer_text(&text));
}

void pairs_replace(const char *pairs)
{
    disk_write("owner.tmp", pairs_text(pairs));
    assert_return_code(rename("owner.tmp", PAIRS_STORE), errno);
}

static void pair_add(struct buffer *pairs, const cJSON *entry)
{
    const char *const id = cJSON_GetStringValue(cJSON_GetObjectItem(entry, "id"));
    const char *const value = cJSON_GetStringValue(cJSON_GetObjectItem(entry, "value"));
    if (!id || !value)
        test_fail("an entry lacks its id or its value");
    buffer_printf(pairs, "%s%s=%s", pairs->size > 0 ? " " : "", id, value);
}

static const char *pairs_of_text(struct text text)
{
    cJSON *const root = cJSON_ParseWithOpts(text.data, NULL, true);
    const cJSON *const items = cJSON_GetObjectItem(root, "items");
    if (!items || strlen(text.data) != text.size)
        test_fail("the store is not whole: %zu bytes, \"%.200s\"", text.size, text.data);
    struct buffer pairs = {0};
    for (const cJSON *entry = items->child; entry; entry = entry->next)
        pair_add(&pairs, entry);
    cJSON_Delete(root);
    return kept_buffer(&pairs).data;
}

const char *pairs_of_file(const char *path)
{
    /* Not disk_read, whose texts are kept: long tests read a large store thousands of times. */
    CLEANUP(buffer_release) struct buffer text = {0};
    FILE *const file = fopen(path, "re");
    if (!file)
        test_fail("cannot open %s: %s", path, strerror(errno));
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        buffer_add(&text, (struct text){block, size});
    (void)fclose(file);
    return pairs_of_text((struct text){buffer_string(&text), text.size});
}

const char *pairs_of_store(struct store *store)
{
    CLEANUP(image_drop) struct image *image = store_image(store);
    assert_non_null(image);
    struct buffer text = {0};
    image_render(image, &text);
    return pairs_of_text(kept_buffer(&text));
}

static void id_collect(void *context, const struct version *version)
{
    buffer_add(context, (struct text){(const char *)&version->id, sizeof version->id});
}

const char *pairs_of_versions(struct store *store, enum version_set set)
{
    CLEANUP(buffer_release) struct buffer ids = {0};
    struct buffer pairs = {0};
    struct error error = {0};
    assert_int_equal(
        store_visit_versions(store, set, (struct entry_key){0}, id_collect, &ids, &error), 0);
    for (size_t at = 0; at < ids.size; at += sizeof(int64_t)) {
        int64_t id = 0;
        memcpy(&id, ids.data + at, sizeof id);
        CLEANUP(buffer_release) struct buffer text = {0};
        assert_int_equal(store_read_version(store, id, &text, &error), 0);
        cJSON *const parsed = cJSON_Parse(buffer_string(&text));
        pair_add(&pairs, parsed);
        cJSON_Delete(parsed);
    }
    return kept_buffer(&pairs).data;
}

bool pairs_include(const char *pairs, const char *pair)
{
    const size_t size = strlen(pair);
    for (const char *at = pairs; (at = strstr(at, pair)); at++)
        if ((at == pairs || at[-1] == ' ') && (at[size] == ' ' || !at[size]))
            return true;
    return false;
}

int pairs_try_open(const char *path, enum store_access access, struct store **store,
                   struct error *error)
{
    const struct store_options options = {
        .path = path, .access = access, .backups = STORE_DEFAULT_BACKUPS};
    return store_open(&options, store, error);
}

struct store *pairs_open(void)
{
    struct store *store = NULL;
    struct error error = {0};
    if (pairs_try_open(PAIRS_STORE, STORE_WRITE, &store, &error) < 0)
        test_fail("cannot open the store: %s: %s", error.file, error.message);
    return store;
}

struct store *pairs_create(const char *pairs)
{
    disk_write(PAIRS_STORE, pairs_text(pairs));
    return pairs_open();
}

const char *pairs_sync(struct store *store)
{
    struct error error = {0};
    if (store_sync(store, &error) < 0)
        test_fail("cannot commit: %s: %s", error.file, error.message);
    return pairs_of_file(store_info(store)->path);
}

static int pair_save(struct store *store, struct pair pair, const char *from)
{
    const int64_t now = clock_now();
    const struct save save = {.key = {"items", pair.name},
                              .value = text_of(pair.entry),
                              .attributes = {0600, getuid(), getgid(), now, now},
                              .from = {"items", from}};
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

int pairs_save(struct store *store, const char *pairs)
{
    int result = 0;
    while (*pairs && result == 0)
        result = pair_save(store, pair_next(&pairs), NULL);
    return result;
}

int pairs_rename(struct store *store, const char *id, const char *pair)
{
    return pair_save(store, pair_next(&pair), kept_printf("%s.json", id));
}

int pairs_remove(struct store *store, const char *id)
{
    return store_remove(store, (struct entry_key){"items", kept_printf("%s.json", id)}, false, NULL,
                        &(uint64_t){0}, &(struct error){0});
}

struct restoring {
    struct store *store;
    const char *path;
};

static int restore_edit(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    (void)present;
    const struct restoring *const restoring = context;
    return store_load_like(restoring->store, restoring->path, next, error);
}

int pairs_restore(struct store *store, const char *path)
{
    const struct rewrite rewrite = {.edit = restore_edit,
                                    .context = &(struct restoring){store, path}};
    return store_rewrite(store, &rewrite, &(struct error){0});
}
