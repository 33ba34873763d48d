/* Random file operations, outside rewrites, remounts and crashes, against a model in memory. */
#include "base/time.h"
#include "support/items.h"
#include "support/random.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    IDS = 8,
};

/* The first is how an entry reads that was not saved through the mount. */
static const struct {
    const char *open, *colon, *comma, *close;
} LAYOUTS[] = {
    {"{\n  ", ": ", ",\n  ", "\n}\n"},
    {"{", ":", ",", "}"},
    {"{\r\n\t", " : ", ",\r\n\t", "\r\n}\r\n"},
};

struct cell {
    char id[2];
    int value;   /* 0 if there is no such file. No value is used for two changes. */
    int trashed; /* the value in .trash, or 0 */
    size_t layout;
    /* These are learnt from the mount when 0, and must stay as they are otherwise. */
    ino_t inode;
    mode_t mode;
    int64_t modified;
};

struct model {
    struct random *random;
    struct mount *mount;
    struct cell items[IDS];
    int last_value;
    size_t padding;
    struct buffer log; /* the steps so far */
};

static struct model the_model;

static struct text text_for(const struct cell *item, int value, size_t layout)
{
    const typeof(*LAYOUTS) *const with = &LAYOUTS[layout];
    return text_of(kept_printf("%s\"id\"%s\"%s\"%s\"value\"%s\"%d\"%s", with->open, with->colon,
                               item->id, with->comma, with->colon, value, with->close));
}

static const char *pair_for(const struct cell *item)
{
    return kept_printf("%s=%d", item->id, item->value);
}

static const char *model_pairs(const struct model *model)
{
    struct buffer pairs = {0};
    for (const struct cell *item = model->items; item < model->items + IDS; item++)
        if (item->value)
            buffer_printf(&pairs, "%s%s", pairs.size > 0 ? " " : "", pair_for(item));
    return kept_buffer(&pairs).data;
}

static const char *trash_path(const struct cell *item)
{
    return kept_printf("mnt/.trash/items/%s.json", item->id);
}

static void item_check(struct cell *item)
{
    assert_int_equal(disk_exists(trash_path(item)), item->trashed != 0);
    if (item->trashed)
        assert_file(trash_path(item), text_for(item, item->trashed, 0));
    struct stat status;
    assert_int_equal(stat(item_path(item->id), &status), item->value ? 0 : -1);
    if (!item->value)
        return;
    const struct text text = text_for(item, item->value, item->layout);
    assert_file(item_path(item->id), text);
    assert_int_equal(status.st_size, text.size);
    const int64_t modified = time_from_timespec(status.st_mtim);
    assert_int_equal(status.st_ino, item->inode ? item->inode : status.st_ino);
    assert_int_equal(status.st_mode, item->mode ? item->mode : status.st_mode);
    assert_int_equal(modified, item->modified ? item->modified : modified);
    item->inode = status.st_ino;
    item->mode = status.st_mode;
    item->modified = modified;
}

static void mount_check(struct model *model)
{
    assert_pairs(items_shown(), model_pairs(model));
    for (size_t i = 0; i < IDS; i++)
        item_check(&model->items[i]);
}

static void file_check(const struct model *model)
{
    const char *const pairs = pairs_of_file(PAIRS_STORE);
    assert_int_equal(strlen(pairs), strlen(model_pairs(model)));
    for (const struct cell *item = model->items; item < model->items + IDS; item++)
        if (item->value && !pairs_include(pairs, pair_for(item)))
            test_fail("%s is not in the store file: %s", pair_for(item), pairs);
}

/* Call it once the mount has the change: it checks that what was replaced is in the history. */
static void item_become(struct cell *item, int value, size_t layout)
{
    const int old = item->value ? item->value : item->trashed;
    if (value && old && old != value &&
        !pairs_include(item_history(item->id), kept_printf("%d", old)))
        test_fail("%s=%d is not in the history: %s", item->id, old, item_history(item->id));
    item->trashed = value ? 0 : old;
    item->mode = item->value && value ? item->mode : 0;
    item->value = value;
    item->layout = layout;
    item->modified = 0;
}

static size_t layout_pick(struct model *model)
{
    return random_below(model->random, COUNT_OF(LAYOUTS));
}

static void step_write(struct model *model, struct cell *item)
{
    const size_t layout = layout_pick(model);
    disk_write(item_path(item->id), text_for(item, ++model->last_value, layout));
    item_become(item, model->last_value, layout);
}

static void step_replace(struct model *model, struct cell *item)
{
    const size_t layout = layout_pick(model);
    disk_write("mnt/items/.new", text_for(item, ++model->last_value, layout));
    assert_return_code(rename("mnt/items/.new", item_path(item->id)), errno);
    item_become(item, model->last_value, layout);
    item->mode = 0;
}

static void step_save_with_backup(struct model *model, struct cell *item)
{
    if (!item->value)
        return;
    assert_return_code(rename(item_path(item->id), "mnt/items/old~"), errno);
    assert_file("mnt/items/old~", text_for(item, item->value, item->layout));
    step_write(model, item);
    assert_return_code(unlink("mnt/items/old~"), errno);
    item->mode = 0;
}

static void step_write_junk(struct model *model, struct cell *item)
{
    (void)model;
    if (item->value)
        assert_int_equal(disk_try_write(item_path(item->id), TEXT("{\"id\": ]")), -EBADMSG);
}

static void step_remove(struct model *model, struct cell *item)
{
    (void)model;
    assert_int_equal(unlink(item_path(item->id)), item->value ? 0 : -1);
    item_become(item, 0, 0);
}

static void step_untrash(struct model *model, struct cell *item)
{
    (void)model;
    assert_int_equal(rename(trash_path(item), item_path(item->id)), item->trashed ? 0 : -1);
    if (item->trashed)
        item_become(item, item->trashed, 0);
}

/* Another entry that is there, or null. */
static struct cell *source_pick(struct model *model, const struct cell *item)
{
    struct cell *const source = &RANDOM_PICK(model->random, model->items);
    return source != item && source->value ? source : NULL;
}

static void step_copy(struct model *model, struct cell *item)
{
    const struct cell *const source = source_pick(model, item);
    if (!source)
        return;
    disk_write(item_path(item->id), disk_read(item_path(source->id)));
    item_become(item, source->value, source->layout);
}

static void step_move(struct model *model, struct cell *item)
{
    struct cell *const source = source_pick(model, item);
    if (!source)
        return;
    assert_return_code(rename(item_path(source->id), item_path(item->id)), errno);
    item_become(item, source->value, source->layout);
    item->mode = source->mode;
    item->modified = source->modified;
    source->value = 0;
}

static void step_set_attributes(struct model *model, struct cell *item)
{
    if (!item->value)
        return;
    item->mode = S_IFREG | 0600 | (mode_t)random_below(model->random, 0100);
    item->modified = 1 + (int64_t)random_below(model->random, 2000000000 * SECOND);
    const struct timespec time = time_to_timespec(item->modified);
    assert_return_code(chmod(item_path(item->id), item->mode & 0777), errno);
    assert_return_code(utimensat(AT_FDCWD, item_path(item->id), (struct timespec[]){time, time}, 0),
                       errno);
}

static void step_sync(struct model *model, struct cell *item)
{
    (void)item;
    items_sync();
    file_check(model);
}

/* The owner changes, adds or removes one entry, and sorts them all. Returns the new value. */
static int owner_write(struct model *model, const struct cell *item)
{
    struct model theirs = *model;
    const int value = random_one_in(model->random, 3) ? 0 : ++model->last_value;
    theirs.items[item - model->items].value = value;
    const char *const path = random_one_in(model->random, 2) ? "owner.tmp" : PAIRS_STORE;
    pairs_write_padded(path, model_pairs(&theirs), model->padding);
    assert_return_code(rename(path, PAIRS_STORE), errno);
    if (model->mount->pid == 0)
        mount_start(model->mount);
    items_await(model_pairs(&theirs));
    return value;
}

static void step_owner(struct model *model, struct cell *item)
{
    step_sync(model, item);
    item_become(item, owner_write(model, item), 0);
}

static void step_remount(struct model *model, struct cell *item)
{
    (void)item;
    mount_stop(model->mount);
    file_check(model);
    mount_start(model->mount);
}

/* Only what was saved through a mount can be kept from a change that no daemon sees. */
static void step_owner_while_unmounted(struct model *model, struct cell *item)
{
    step_write(model, item);
    mount_stop(model->mount);
    item_become(item, owner_write(model, item), 0);
}

static void step_crash(struct model *model, struct cell *item)
{
    (void)item;
    mount_kill(model->mount);
    mount_start(model->mount);
}

static void step_vacuum(struct model *model, struct cell *item)
{
    shell_output("entryfs vacuum mnt");
    assert_pairs(item_history(item->id), "");
    for (size_t i = 0; i < IDS; i++)
        model->items[i].trashed = 0;
}

#define STEP(name, weight)                                                                         \
    {                                                                                              \
#name, step_##name, weight                                                                 \
    }

static const struct step {
    const char *name;
    void (*run)(struct model *model, struct cell *item);
    size_t weight; /* out of 100 */
} STEPS[] = {
    STEP(write, 15),     STEP(replace, 8),        STEP(save_with_backup, 6),
    STEP(write_junk, 4), STEP(remove, 10),        STEP(untrash, 8),
    STEP(copy, 6),       STEP(move, 8),           STEP(sync, 4),
    STEP(owner, 14),     STEP(set_attributes, 8), STEP(remount, 2),
    STEP(crash, 4),      STEP(vacuum, 1),         STEP(owner_while_unmounted, 2),
};

static void model_step(struct model *model)
{
    const struct step *step = STEPS;
    for (size_t roll = random_below(model->random, 100); roll >= step->weight; step++)
        roll -= step->weight;
    struct cell *const item = &RANDOM_PICK(model->random, model->items);
    buffer_printf(&model->log, "%s %s, ", step->name, item->id);
    step->run(model, item);
    mount_check(model);
}

static void models_run(size_t padding)
{
    static struct random random;
    random = random_start();
    struct model *const model = &the_model;
    struct mount *const mount = mount_declare(PAIRS_STORE, "mnt", "backups=2");
    for (size_t stores = random_trials(1, 25); stores > 0; stores--) {
        *model =
            (struct model){.random = &random, .mount = mount, .last_value = 1, .padding = padding};
        for (size_t i = 0; i < IDS; i++)
            model->items[i] = (struct cell){.id = {(char)('a' + i)}, .value = i % 2 == 0};
        pairs_write_padded(PAIRS_STORE, model_pairs(model), padding);
        mount_start(mount);
        for (size_t i = 0; i < random_trials(200, 400); i++)
            model_step(model);
        mount_stop(mount);
        file_check(model);
        buffer_release(&model->log);
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    }
}

static void a_small_store_follows_the_model(void **state)
{
    (void)state;
    models_run(0);
}

static void a_large_store_follows_the_model(void **state)
{
    (void)state;
    models_run(PAIRS_LARGE);
}

static int model_teardown(void **state)
{
    if (the_model.log.size > 0)
        (void)fprintf(stderr, "the steps: %s\n", buffer_string(&the_model.log));
    buffer_release(&the_model.log);
    return mount_teardown(state);
}

#define model_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, scratch_setup, model_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        model_test(a_small_store_follows_the_model),
        model_test(a_large_store_follows_the_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
