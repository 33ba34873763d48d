/*
 * Everything at once, in random order, against a model in memory: saves, renames, deletes,
 * commands, the store's owner, listings that stay open across other steps, a read-only second
 * mount, clock jumps, removal of the state directory, and kill -9.
 *
 * The model is simply the last change of each entry. A writer reads an entry before it saves it.
 * The owner takes the lock, reads the store file, and changes an entry that has no queued save. So
 * there must be no conflict, but for the one that step_conflict makes and settles.
 */
#include "base/clock.h"
#include "support/fake_clock.h"
#include "support/items.h"
#include "support/random.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECRET "open-sesame"
#define LOCK PAIRS_STORE ".lock"
#define READ_ONLY "ro"

enum {
    IDS = 8,       /* the entries that change, a to h */
    FILLERS = 300, /* those that do not, which make a listing take several requests */
    LISTERS = 3,
    SNAPSHOTS = 3,
    LISTING_BLOCK = 4096,
};

struct cell {
    char id[2];
    int value;   /* 0 if there is no such entry. Each save has a new one. */
    int trashed; /* the value in .trash, or 0 */
    bool may_be_queued;
};

/* A listing of mnt/items that is under way. */
struct lister {
    int fd;                  /* -1 if there is none */
    int seen[IDS + FILLERS]; /* how often each name has come */
    bool was_present[IDS];   /* at any time since the listing began */
    bool was_absent[IDS];
};

struct snapshot {
    const char *name; /* null if there is none */
    int values[IDS];
};

struct model {
    struct random *random;
    struct mount *mount, *read_only;
    size_t padding;
    struct cell items[IDS];
    struct lister listers[LISTERS];
    struct snapshot snapshots[SNAPSHOTS];
    int last_value;
    int last_purged; /* no value up to this one holds the secret any more */
    bool has_purged;
    struct buffer log; /* the steps so far */
};

static struct model the_model;

/* What the present test has done, over all its stores. */
static struct {
    size_t steps, saves, owner_writes, listings, kills, state_removals;
} counts;

/* ---- The model ---- */

/* Every third value holds the secret, until it is purged. A negative one came in purged. */
static const char *value_text(const struct model *model, int value)
{
    if (value % 3 != 0)
        return kept_printf("%d", abs(value));
    return kept_printf("%d-%s", abs(value), value <= model->last_purged ? "[REDACTED]" : SECRET);
}

static const char *pair_text(const struct model *model, const struct cell *item, int value)
{
    return kept_printf("%s=%s", item->id, value_text(model, value));
}

/* Records a change that the mount has, without asking where the old value went. */
static void item_set(struct model *model, struct cell *item, int value)
{
    item->value = value;
    item->may_be_queued = true;
    for (struct lister *lister = model->listers; lister < model->listers + LISTERS; lister++)
        (value ? lister->was_present : lister->was_absent)[item - model->items] = true;
}

/* The same for a change that keeps the old value, in the history or in the trash. */
static void item_become(struct model *model, struct cell *item, int value)
{
    const int old = item->value ? item->value : item->trashed;
    if (value && old && old != value &&
        !pairs_include(item_history(item->id), value_text(model, old)))
        test_fail("%s is not in the history: %s", pair_text(model, item, old),
                  item_history(item->id));
    item->trashed = value ? 0 : old;
    item_set(model, item, value);
}

/* ---- Checks ---- */

static bool file_has(const struct model *model, const char *path, int value)
{
    const char *const found = item_value(path);
    return value ? found && strcmp(found, value_text(model, value)) == 0 : !found;
}

static void file_check(const struct model *model, const char *path, int value)
{
    if (!file_has(model, path, value))
        test_fail("%s has %s, not %s", path, item_value(path) ?: "no text",
                  value ? value_text(model, value) : "none");
}

/* For a change that reaches a mount from outside. */
static void file_await(const struct model *model, const char *path, int value)
{
    for (int tries = 0; tries < 4000 && !file_has(model, path, value); tries++)
        clock_sleep(5 * MILLISECOND);
    file_check(model, path, value);
}

static size_t pairs_count(const char *pairs)
{
    size_t count = 0;
    for (; (pairs = strchr(pairs, '=')); pairs++)
        count++;
    return count;
}

static bool pairs_match(const struct model *model, const char *pairs, const struct cell items[IDS])
{
    size_t count = FILLERS;
    for (const struct cell *item = items; item < items + IDS; item++) {
        if (item->value && !pairs_include(pairs, pair_text(model, item, item->value)))
            return false;
        count += item->value != 0;
    }
    return pairs_count(pairs) == count;
}

static void store_file_check(const struct model *model, const char *path)
{
    const char *const pairs = pairs_of_file(path);
    if (!pairs_match(model, pairs, model->items))
        test_fail("%s is not as the model has it: %s", path, pairs);
}

/* ---- Listings ---- */

static void lister_open(const struct model *model, struct lister *lister, const char *mountpoint)
{
    *lister = (struct lister){
        .fd = open(kept_printf("%s/items", mountpoint), O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    assert_return_code(lister->fd, errno);
    for (size_t i = 0; i < IDS; i++)
        (model->items[i].value ? lister->was_present : lister->was_absent)[i] = true;
}

static void lister_note(struct lister *lister, const char *name)
{
    if (name[0] == '.')
        return;
    const size_t index =
        name[0] == 'x' ? IDS + strtoul(name + 1, NULL, 10) : (size_t)(name[0] - 'a');
    if (index >= IDS + FILLERS)
        test_fail("a listing has %s", name);
    lister->seen[index]++;
}

/* A name that was there throughout comes exactly once, and one that was never there does not. */
static void lister_check(const struct lister *lister)
{
    for (size_t i = 0; i < IDS + FILLERS; i++) {
        const bool must = i >= IDS || !lister->was_absent[i];
        if (must ? lister->seen[i] != 1 : lister->seen[i] > 0 && !lister->was_present[i])
            test_fail("a listing has %s %d times",
                      i < IDS ? kept_printf("%c", (int)('a' + i)) : kept_printf("x%zu", i - IDS),
                      lister->seen[i]);
    }
}

/* Reads one block of names. At the end it checks and closes the listing, and returns false. */
static bool lister_advance(struct lister *lister)
{
    _Alignas(struct dirent64) char block[LISTING_BLOCK];
    const ssize_t size = getdents64(lister->fd, block, sizeof block);
    assert_return_code(size, errno);
    for (ssize_t at = 0; at < size;) {
        const struct dirent64 *const entry = (const void *)(block + at);
        lister_note(lister, entry->d_name);
        at += entry->d_reclen;
    }
    if (size == 0) {
        fd_close(&lister->fd);
        lister_check(lister);
        counts.listings++;
    }
    return size > 0;
}

static void lister_finish(struct lister *lister)
{
    while (lister->fd >= 0)
        lister_advance(lister);
}

static void listing_check(const struct model *model, const char *mountpoint)
{
    struct lister lister;
    lister_open(model, &lister, mountpoint);
    lister_finish(&lister);
}

static void listers_close(struct model *model)
{
    for (size_t i = 0; i < LISTERS; i++)
        fd_close(&model->listers[i].fd);
}

static void mount_check(const struct model *model)
{
    listing_check(model, "mnt");
    for (const struct cell *item = model->items; item < model->items + IDS; item++) {
        file_check(model, item_path(item->id), item->value);
        file_check(model, kept_printf("mnt/.trash/items/%s.json", item->id), item->trashed);
    }
    assert_true(pairs_count(pairs_of_file(PAIRS_STORE)) >= FILLERS);
}

static void conflicts_check(const char *names)
{
    assert_text(items_status(".conflicts[].name"), names);
}

/* ---- Changes through the mount ---- */

static const char *next_text(struct model *model, const struct cell *item)
{
    return kept_printf("{\"id\":\"%s\",\"value\":\"%s\"}", item->id,
                       value_text(model, ++model->last_value));
}

/* Reads the entry and saves a new value, in place or by rename. Returns a negative errno. */
static int save_try(struct model *model, const struct cell *item)
{
    const char *const path = item_path(item->id);
    const struct text text = text_of(next_text(model, item));
    item_value(path);
    const bool is_in_place = random_one_in(model->random, 2);
    int result = disk_try_write(is_in_place ? path : "mnt/items/.new", text);
    if (result == 0 && !is_in_place && rename("mnt/items/.new", path) < 0)
        result = -errno;
    counts.saves += result == 0;
    return result;
}

/*
 * An entry in the trash is brought back by a new process. This one may have read an older version,
 * and so would count as an editor whose save conflicts with what came after.
 */
static void step_save(struct model *model, struct cell *item)
{
    if (item->trashed) {
        shell_output("echo '%s' >%s", next_text(model, item), item_path(item->id));
        counts.saves++;
    } else {
        assert_int_equal(save_try(model, item), 0);
    }
    item_become(model, item, model->last_value);
}

static void step_delete(struct model *model, struct cell *item)
{
    assert_int_equal(unlink(item_path(item->id)), item->value ? 0 : -1);
    item_become(model, item, 0);
}

static void step_rename(struct model *model, struct cell *item)
{
    struct cell *const source = &RANDOM_PICK(model->random, model->items);
    if (source == item || !source->value)
        return;
    file_check(model, item_path(source->id), source->value);
    file_check(model, item_path(item->id), item->value);
    if (item->trashed)
        shell_output("mv %s %s", item_path(source->id), item_path(item->id));
    else
        assert_return_code(rename(item_path(source->id), item_path(item->id)), errno);
    item_become(model, item, source->value);
    item_set(model, source, 0);
}

static void step_list(struct model *model, struct cell *item)
{
    (void)item;
    struct lister *const lister = &RANDOM_PICK(model->random, model->listers);
    if (lister->fd < 0)
        lister_open(model, lister, "mnt");
    if (lister_advance(lister) && random_one_in(model->random, 3))
        lister_finish(lister);
}

/* A listing from before a change goes on from the place where one from after it has stopped. */
static void step_overlap(struct model *model, struct cell *item)
{
    struct lister *const early = &model->listers[0], *const late = &model->listers[1];
    listers_close(model);
    step_save(model, &RANDOM_PICK(model->random, model->items));
    lister_open(model, early, "mnt");
    lister_advance(early);
    (item->value ? step_delete : step_save)(model, item);
    if (random_one_in(model->random, 2))
        listing_check(model, "mnt");
    lister_open(model, late, "mnt");
    lister_advance(late);
    lister_finish(early);
    listing_check(model, "mnt");
}

/* ---- Commands ---- */

static void step_sync(struct model *model, struct cell *item)
{
    (void)item;
    if (random_one_in(model->random, 2))
        shell_output("entryfs sync mnt");
    else
        items_sync();
    store_file_check(model, PAIRS_STORE);
    for (size_t i = 0; i < IDS; i++)
        model->items[i].may_be_queued = false;
}

static bool some_snapshot_has(const struct model *model, const struct cell items[IDS])
{
    glob_t found = {0};
    bool has = false;
    if (glob(PAIRS_STATE "/backups/*.json", 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc && !has; i++)
            has = pairs_match(model, pairs_of_file(found.gl_pathv[i]), items);
    globfree(&found);
    return has;
}

static void step_backup(struct model *model, struct cell *item)
{
    step_save(model, item);
    shell_output("entryfs backup mnt");
    assert_true(some_snapshot_has(model, model->items));
}

/* The two snapshots that are kept are those made last, even if others have later times. */
static void step_backup_earlier(struct model *model, struct cell *item)
{
    step_backup(model, item);
    fake_clock_jump(120 * SECOND);
    step_backup(model, item);
    fake_clock_jump(-60 * SECOND);
    step_backup(model, item);
    const struct model before = *model;
    step_backup(model, item);
    assert_true(some_snapshot_has(model, before.items));
}

static void step_backup_named(struct model *model, struct cell *item)
{
    step_save(model, item);
    struct snapshot *const snapshot = &RANDOM_PICK(model->random, model->snapshots);
    snapshot->name = kept_printf("named-%d", model->last_value);
    for (size_t i = 0; i < IDS; i++)
        snapshot->values[i] = model->items[i].value;
    shell_output("entryfs backup mnt --name %s", snapshot->name);
    store_file_check(model, kept_printf(PAIRS_STATE "/backups/%s.json", snapshot->name));
}

static void step_restore(struct model *model, struct cell *item)
{
    const struct snapshot *const snapshot = &RANDOM_PICK(model->random, model->snapshots);
    if (!snapshot->name)
        return;
    step_save(model, item);
    const struct model before = *model;
    shell_output("entryfs restore mnt %s", snapshot->name);
    for (size_t i = 0; i < IDS; i++)
        item_become(model, &model->items[i], snapshot->values[i]);
    store_file_check(model, PAIRS_STORE);
    assert_true(some_snapshot_has(model, before.items));
}

static void step_import(struct model *model, struct cell *item)
{
    disk_write("incoming.json", pairs_text(pair_text(model, item, ++model->last_value)));
    shell_output("entryfs import mnt incoming.json --replace");
    if (!item->trashed)
        item_become(model, item, model->has_purged ? -model->last_value : model->last_value);
}

static void step_purge(struct model *model, struct cell *item)
{
    /* So that there is something to purge, and something queued. */
    model->last_value += 2 - model->last_value % 3;
    step_save(model, item);
    /* A kill may have left this side file, and purge does not clean those. */
    unlink("mnt/items/.new");
    shell_output("echo " SECRET " | entryfs purge mnt");
    model->last_purged = model->last_value;
    model->has_purged = true;
    assert_text(shell_run("grep -rls " SECRET " " PAIRS_STORE "*").out, "");
}

static void step_vacuum(struct model *model, struct cell *item)
{
    conflicts_check("");
    shell_output("entryfs vacuum mnt");
    assert_pairs(item_history(item->id), "");
    for (size_t i = 0; i < IDS; i++)
        model->items[i].trashed = 0;
}

/* ---- The owner ---- */

/* The lock's time must not look old, by the kernel's clock or by the test's. */
static void owner_lock(void)
{
    disk_write("owner.lock", text_of(kept_printf("%d", getpid())));
    struct stat status;
    assert_return_code(stat("owner.lock", &status), errno);
    const struct timespec now = time_to_timespec(clock_now());
    if (now.tv_sec > status.st_mtime)
        assert_return_code(utimensat(AT_FDCWD, "owner.lock", (struct timespec[]){now, now}, 0),
                           errno);
    for (int tries = 0; renameat2(AT_FDCWD, "owner.lock", AT_FDCWD, LOCK, RENAME_NOREPLACE) < 0;) {
        assert_true(errno == EEXIST && tries++ < 20000);
        clock_sleep(MILLISECOND);
    }
}

/* Reads the store file and writes it again, with one entry changed, added or removed. */
static void owner_write(const struct model *model, const struct cell *item, int value)
{
    const struct text read = text_of(kept_printf(" %s", pairs_of_file(PAIRS_STORE)));
    const char *const new = value ? kept_printf(" %s", pair_text(model, item, value)) : "";
    const char *const pairs =
        item->value
            ? kept_replace(read, kept_printf(" %s", pair_text(model, item, item->value)), new).data
            : kept_printf("%s%s", read.data, new);
    const char *const path = random_one_in(model->random, 2) ? "owner.tmp" : PAIRS_STORE;
    pairs_write_padded(path, pairs + 1, model->padding);
    assert_return_code(rename(path, PAIRS_STORE), errno);
    counts.owner_writes++;
}

static void step_owner(struct model *model, struct cell *item)
{
    if (item->may_be_queued)
        step_sync(model, item);
    const int value = item->value && random_one_in(model->random, 3) ? 0 : ++model->last_value;
    owner_lock();
    owner_write(model, item, value);
    assert_return_code(unlink(LOCK), errno);
    file_await(model, item_path(item->id), value);
    /* The kernel is told of the file and of its directory one after the other. */
    if (!value != !item->value)
        shell_await("[[ $(ls mnt/items | grep -cx %s.json) == %d ]]", item->id, value != 0);
    item_become(model, item, value);
    item->may_be_queued = false;
}

/* Both change one entry while the owner holds the lock. The save wins, until that is settled. */
static void step_conflict(struct model *model, struct cell *item)
{
    /* A save into a small store would wait for its commit, and so for the lock. */
    if (!model->padding)
        return;
    step_save(model, item);
    step_sync(model, item);
    const struct cell base = *item;
    const int theirs = ++model->last_value;
    owner_lock();
    step_save(model, item);
    owner_write(model, &base, theirs);
    assert_return_code(unlink(LOCK), errno);
    step_sync(model, item);
    conflicts_check(kept_printf("%s.json", item->id));
    assert_true(pairs_include(item_history(item->id), value_text(model, theirs)));
    const bool takes_theirs = random_one_in(model->random, 2);
    shell_output("entryfs resolve mnt items/%s.json --%s", item->id,
                 takes_theirs ? "theirs" : "ours");
    if (takes_theirs)
        item_become(model, item, theirs);
}

/* ---- The read-only mount ---- */

static void step_read_only(struct model *model, struct cell *item)
{
    step_sync(model, item);
    for (const struct cell *each = model->items; each < model->items + IDS; each++)
        file_await(model, kept_printf(READ_ONLY "/items/%s.json", each->id), each->value);
    shell_await("diff <(ls mnt/items) <(ls " READ_ONLY "/items)");
    shell_output("find " READ_ONLY "/.history " READ_ONLY "/.trash >/dev/null");
    assert_int_equal(disk_try_write(READ_ONLY "/items/a.json", TEXT("{}")), -EROFS);
}

/* It may start while saves are queued. */
static void step_remount_read_only(struct model *model, struct cell *item)
{
    (void)item;
    mount_restart(model->read_only);
}

/* ---- Accidents ---- */

static void step_wait(struct model *model, struct cell *item)
{
    (void)item;
    fake_clock_advance((int64_t)random_below(model->random, 5 * SECOND));
}

static void step_clock_jump(struct model *model, struct cell *item)
{
    (void)item;
    static const int64_t SECONDS[] = {3, 3600, 86400, 400L * 86400};
    const int64_t distance = RANDOM_PICK(model->random, SECONDS) * SECOND;
    fake_clock_jump(random_one_in(model->random, 2) ? distance : -distance);
}

/* As `git clean -fdx` does. Only the snapshots are lost, and no second writer gets in. */
static void step_remove_state(struct model *model, struct cell *item)
{
    /* This fails if the daemon is already writing its state anew. */
    (void)disk_remove(PAIRS_STATE);
    counts.state_removals++;
    memset(model->snapshots, 0, sizeof model->snapshots);
    const struct outcome second = shell_run("entryfs mount " PAIRS_STORE " second");
    assert_int_equal(second.status, 1);
    assert_contains(second.err, "already");
    step_save(model, item);
    shell_await("entryfs status mnt");
}

static void step_remount(struct model *model, struct cell *item)
{
    (void)item;
    listers_close(model);
    mount_stop(model->mount);
    store_file_check(model, PAIRS_STORE);
    mount_start(model->mount);
}

static void step_kill(struct model *model, struct cell *item)
{
    (void)item;
    listers_close(model);
    mount_kill(model->mount);
    counts.kills++;
    mount_start(model->mount);
}

/* The save that the kill interrupts may or may not stand. All before it do. */
static void step_kill_during_saves(struct model *model, struct cell *item)
{
    listers_close(model);
    step_save(model, item);
    const useconds_t delay = (useconds_t)random_below(model->random, 10000);
    const pid_t killer = fork();
    assert_return_code(killer, errno);
    if (killer == 0) {
        usleep(delay);
        _exit(kill(model->mount->pid, SIGKILL));
    }
    /* How many saves fit in must not change the later steps of this seed. */
    const struct random random = *model->random;
    while (save_try(model, item) == 0)
        item_set(model, item, model->last_value);
    *model->random = random;
    assert_int_equal(waitpid(killer, NULL, 0), killer);
    assert_int_equal(mount_signal(model->mount, 0), 128 + SIGKILL);
    counts.kills++;
    mount_start(model->mount);
    if (file_has(model, item_path(item->id), model->last_value))
        item_become(model, item, model->last_value);
}

/* The replay has to join the owner's change and the queued ones. */
static void step_kill_then_owner(struct model *model, struct cell *item)
{
    if (item->may_be_queued || !item->value)
        return;
    listers_close(model);
    mount_kill(model->mount);
    counts.kills++;
    owner_write(model, item, ++model->last_value);
    mount_start(model->mount);
    item_set(model, item, model->last_value);
}

/* ---- Running ---- */

static const struct step {
    const char *name;
    void (*run)(struct model *model, struct cell *item);
    size_t weight; /* out of 100 */
} STEPS[] = {
    {"save", step_save, 15},
    {"delete", step_delete, 7},
    {"rename", step_rename, 7},
    {"list", step_list, 10},
    {"overlap", step_overlap, 4},
    {"sync", step_sync, 3},
    {"backup", step_backup, 1},
    {"backup_earlier", step_backup_earlier, 2},
    {"backup_named", step_backup_named, 3},
    {"restore", step_restore, 4},
    {"import", step_import, 3},
    {"purge", step_purge, 2},
    {"vacuum", step_vacuum, 1},
    {"owner", step_owner, 10},
    {"conflict", step_conflict, 2},
    {"read_only", step_read_only, 4},
    {"remount_read_only", step_remount_read_only, 1},
    {"wait", step_wait, 4},
    {"clock_jump", step_clock_jump, 5},
    {"remove_state", step_remove_state, 2},
    {"remount", step_remount, 1},
    {"kill", step_kill, 3},
    {"kill_during_saves", step_kill_during_saves, 3},
    {"kill_then_owner", step_kill_then_owner, 3},
};

static void model_step(struct model *model)
{
    const struct step *step = STEPS;
    for (size_t roll = random_below(model->random, 100); roll >= step->weight; step++)
        roll -= step->weight;
    struct cell *const item = &RANDOM_PICK(model->random, model->items);
    buffer_printf(&model->log, "%s %s, ", step->name, item->id);
    step->run(model, item);
    counts.steps++;
    /* Not after every step, since looking fills the kernel's caches and gives commits time. */
    if (random_one_in(model->random, 2))
        mount_check(model);
}

static const char *fillers_make(void)
{
    struct buffer pairs = {0};
    for (size_t i = 0; i < FILLERS; i++)
        buffer_printf(&pairs, "%sx%zu=0", i > 0 ? " " : "", i);
    return kept_buffer(&pairs).data;
}

static void model_run(struct model *model)
{
    for (size_t i = 0; i < IDS; i++)
        model->items[i].id[0] = (char)('a' + i);
    for (size_t i = 0; i < LISTERS; i++)
        model->listers[i].fd = -1;
    pairs_write_padded(PAIRS_STORE, fillers_make(), model->padding);
    mount_start(model->mount);
    mount_start(model->read_only);
    for (size_t i = 0; i < random_trials(150, 500); i++)
        model_step(model);
    mount_check(model);
    conflicts_check("");
    assert_text(disk_list("mnt/.rejected"), "");
    listers_close(model);
    mount_stop(model->read_only);
    mount_stop(model->mount);
    store_file_check(model, PAIRS_STORE);
    buffer_release(&model->log);
    assert_int_equal(disk_remove(PAIRS_STATE), 0);
    fake_clock_reset();
}

static void models_run(size_t padding)
{
    static struct random random;
    random = random_start();
    /* The two sizes of store take different steps. */
    random.state += padding;
    struct mount *const mount = mount_declare(PAIRS_STORE, "mnt", "backups=2");
    struct mount *const read_only = mount_declare(PAIRS_STORE, READ_ONLY, "ro");
    mount->has_fake_clock = read_only->has_fake_clock = true;
    /* For the teardown to clear, should a second writer get in. */
    mount_declare(PAIRS_STORE, "second", NULL);
    memset(&counts, 0, sizeof counts);
    for (size_t stores = random_trials(1, 10); stores > 0; stores--) {
        the_model = (struct model){
            .random = &random, .mount = mount, .read_only = read_only, .padding = padding};
        model_run(&the_model);
    }
    print_message("%zu steps: %zu saves, %zu writes by the owner, %zu listings, %zu kills, "
                  "%zu removals of the state\n",
                  counts.steps, counts.saves, counts.owner_writes, counts.listings, counts.kills,
                  counts.state_removals);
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
    if (the_model.log.size > 0) {
        (void)fprintf(stderr, "the steps: %s\n", buffer_string(&the_model.log));
        listers_close(&the_model);
    }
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
