/*
 * What a store must do on every backend (support/backends.h): first without faults, and then with
 * each I/O call of an operation failing in turn, or the process dying there.
 */
#include "fault/crash.h"
#include "fault/seam.h"
#include "fault/trials.h"
#include "ops/maintain/restore.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "store/versions.h"
#include "support/backends.h"
#include "support/fake_clock.h"
#include "support/pairs.h"
#include "support/random.h"

#include <stdlib.h>
#include <unistd.h>

#define FIRST "a=1 b=1"
#define CHANGED "a=2 c=1"

/*
 * Without ENTRYFS_TEST_LONG, a sweep tries one call in so many, and each fault starts at another.
 */
#ifdef __SANITIZE_ADDRESS__
#define STRIDE 19
#else
#define STRIDE 7
#endif

static struct entry_key key_of(char id)
{
    return (struct entry_key){backend_row->collection, backend_row->file_name(id)};
}

static int store_try_open(struct store **store)
{
    return pairs_try_open(backend_row->path, STORE_WRITE, store, &(struct error){0});
}

static struct store *store_reopen(void)
{
    struct store *store = NULL;
    struct error error = {0};
    if (pairs_try_open(backend_row->path, STORE_WRITE, &store, &error) < 0)
        test_fail("cannot open the store: %s", error.message);
    return store;
}

static struct store *store_create(const char *pairs)
{
    backend_create(pairs);
    return store_reopen();
}

/* Missing if there is no such entry, or it cannot be read. */
static struct text entry_read(struct store *store, char id)
{
    CLEANUP(file_release) struct file file = {0};
    if (!store_find(store, key_of(id), &file) || !file.entry ||
        entry_pin(&file.entry, &(struct error){0}) < 0)
        return TEXT_NONE;
    struct buffer text = buffer_of(entry_text(file.entry));
    return kept_buffer(&text);
}

static const char *shown(struct store *store)
{
    struct buffer pairs = {0};
    for (const char *id = BACKEND_IDS; *id; id++)
        backend_pair_add(&pairs, *id, entry_read(store, *id));
    return kept_buffer(&pairs).data;
}

static const char *stored(void)
{
    return backend_pairs(backend_row->path);
}

struct version_ids {
    int64_t ids[16];
    size_t count;
};

static void version_note(void *context, const struct version *version)
{
    struct version_ids *const versions = context;
    if (versions->count < COUNT_OF(versions->ids))
        versions->ids[versions->count++] = version->id;
}

static const char *versions(struct store *store, enum version_set set)
{
    struct buffer pairs = {0};
    for (const char *id = BACKEND_IDS; *id; id++) {
        struct version_ids found = {0};
        assert_int_equal(
            store_visit_versions(store, set, key_of(*id), version_note, &found, &(struct error){0}),
            0);
        for (size_t i = 0; i < found.count; i++) {
            struct buffer text = {0};
            assert_int_equal(store_read_version(store, found.ids[i], &text, &(struct error){0}), 0);
            backend_pair_add(&pairs, *id, kept_buffer(&text));
        }
    }
    return kept_buffer(&pairs).data;
}

/* The operations return a negative errno, and do not fail the test. */

static int save(struct store *store, char id, unsigned value)
{
    const struct text old = entry_read(store, id);
    const struct save save = {.key = key_of(id),
                              .value = old.data ? backend_entry_edit(old, value)
                                                : text_of(backend_row->entry(id, value)),
                              .attributes.mode = 0600};
    store_mark_seen(store, save.key);
    return store_save(store, &save, &(uint64_t){0}, &(struct error){0});
}

static int commit(struct store *store)
{
    return store_sync(store, &(struct error){0});
}

/* From FIRST to CHANGED. */
static int changes_queue(struct store *store)
{
    int result = save(store, 'a', 2);
    if (result == 0)
        result = save(store, 'c', 1);
    return result < 0
               ? result
               : store_remove(store, key_of('b'), false, NULL, &(uint64_t){0}, &(struct error){0});
}

static int snapshot(struct store *store)
{
    return snapshots_take(store, "named", NULL, &(struct error){0});
}

static int restore(struct store *store)
{
    CLEANUP(loaded_snapshot_release) struct loaded_snapshot loaded = {0};
    const int result = restore_load(store, "named", &loaded, &(struct error){0});
    return result < 0 ? result : restore_commit(store, &loaded, &(struct error){0});
}

static void assert_synced(struct store *store, const char *pairs)
{
    struct error error = {0};
    if (store_sync(store, &error) < 0)
        test_fail("cannot commit: %s", error.message);
    assert_pairs(shown(store), pairs);
    assert_pairs(stored(), pairs);
}

/* ---- Without faults ---- */

static void a_commit_edits_adds_and_deletes(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST " d=1");
    const char *const untouched = backend_row->read(backend_row->path, 'd');
    assert_int_equal(changes_queue(store), 0);
    assert_pairs(stored(), FIRST " d=1");
    assert_synced(store, CHANGED " d=1");
    assert_string_equal(backend_row->read(backend_row->path, 'd'), untouched);
    store_close(&store);
    store = store_reopen();
    assert_pairs(shown(store), CHANGED " d=1");
    assert_pairs(versions(store, VERSIONS_HISTORY), "a=1");
    assert_pairs(versions(store, VERSIONS_TRASH), "b=1");
    assert_pairs(versions(store, VERSIONS_CONFLICTS), "");
}

static void the_owners_changes_show_and_join_queued_ones(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST " d=1");
    assert_int_equal(save(store, 'a', 2), 0);
    backend_put("b=7 z=1");
    backend_row->remove('d');
    assert_synced(store, "a=2 b=7 z=1");
    assert_pairs(versions(store, VERSIONS_CONFLICTS), "");
    if (backend_row->is_piecewise)
        return;
    assert_pairs(versions(store, VERSIONS_HISTORY), "a=1 b=1");
    assert_pairs(versions(store, VERSIONS_TRASH), "d=1");
}

static void a_change_by_both_is_a_conflict_that_loses_neither(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST);
    assert_int_equal(save(store, 'a', 2), 0);
    backend_put("a=8");
    assert_synced(store, "a=2 b=1");
    assert_pairs(versions(store, VERSIONS_CONFLICTS), "a=8");
}

static void a_queue_is_replayed_over_the_owners_changes(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST);
    assert_int_equal(changes_queue(store), 0);
    store_close(&store);
    backend_put("z=1");
    store = store_reopen();
    assert_synced(store, CHANGED " z=1");
    assert_pairs(versions(store, VERSIONS_CONFLICTS), "");
}

static void a_version_that_is_held_outlasts_its_replacement(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST);
    CLEANUP(file_release) struct file file = {0};
    assert_true(store_find(store, key_of('a'), &file));
    assert_int_equal(save(store, 'a', 2), 0);
    assert_synced(store, "a=2 b=1");
    struct buffer text = {0};
    file_render(&file, &text);
    assert_contains(kept_buffer(&text), "<1>");
}

static void a_snapshot_is_restored(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST);
    assert_int_equal(snapshot(store), 0);
    assert_int_equal(changes_queue(store), 0);
    assert_int_equal(restore(store), 0);
    assert_synced(store, FIRST);
    assert_true(pairs_include(versions(store, VERSIONS_HISTORY), "a=2"));
    assert_pairs(versions(store, VERSIONS_TRASH), "c=1");
}

static bool has_slipped;

/* The daily snapshot is the last thing that a commit does before it takes the owner's lock. */
static int owner_slips_in(const struct call *call)
{
    if (call->type == CALL_RENAME && strstr(call->path, "/backups/")) {
        seam_intercept(NULL);
        backend_put("a=8 z=1");
        has_slipped = true;
    }
    return 0;
}

static void a_write_just_before_a_commit_is_not_overwritten(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_create(FIRST);
    assert_int_equal(changes_queue(store), 0);
    has_slipped = false;
    seam_intercept(owner_slips_in);
    assert_int_equal(commit(store), 0);
    seam_intercept(NULL);
    assert_true(has_slipped || backend_row->is_piecewise);
    if (!has_slipped)
        return;
    assert_synced(store, CHANGED " z=1");
    assert_pairs(versions(store, VERSIONS_CONFLICTS), "a=8");
}

/* ---- The sweep ---- */

struct fault {
    const char *name;
    int answer; /* for the interceptor; 0 is a crash */
    bool lasts;
};

static const struct fault FAULTS[] = {{"one EIO", -EIO, false},
                                      {"lasting ENOSPC", -ENOSPC, true},
                                      {"a short write", CALL_CUT_SHORT, false},
                                      {"a crash", 0, false},
                                      {"lasting EIO", -EIO, true}};

struct scenario {
    int (*prepare)(struct store *store);
    int (*operate)(struct store *store); /* null if opening the store again is the operation */
    const char *owner;                   /* what the owner writes in between */
    const char *before;                  /* how the store may read if the operation failed */
    const char *after;
};

/* Shared with the child that crashes. */
static struct trial {
    const struct scenario *scenario;
    const struct fault *fault;
    size_t target;
    size_t calls;
    bool has_passed;
} * trial;

static int fault_inject(const struct call *call)
{
    const struct fault *const fault = trial->fault;
    const bool changes_disk = call->type != CALL_READ && call->type != CALL_STAT &&
                              call->type != CALL_OPEN && call->type != CALL_LEASE;
    const bool applies = fault->answer == CALL_CUT_SHORT ? call->type == CALL_WRITE
                                                         : fault->answer == -EIO || changes_disk;
    if (!applies || ++trial->calls < trial->target)
        return 0;
    if (fault->answer == 0)
        crash_now();
    return trial->calls == trial->target || fault->lasts ? fault->answer : 0;
}

static int operation_run(struct store **store)
{
    const struct scenario *const scenario = trial->scenario;
    if (store_try_open(store) < 0 || scenario->prepare(*store) < 0)
        abort();
    if (!scenario->operate)
        store_close(store);
    backend_put(scenario->owner);
    seam_intercept(fault_inject);
    const int result = scenario->operate ? scenario->operate(*store) : store_try_open(store);
    seam_intercept(NULL);
    return result;
}

static bool operation_run_in_child(void)
{
    static struct store *store;
    return operation_run(&store) == 0;
}

static bool is_blend(const char *pairs, const char *one, const char *other)
{
    for (const char *id = BACKEND_IDS; *id; id++) {
        const char *const own = strchr(pairs, *id), *const a = strchr(one, *id),
                          *const b = strchr(other, *id);
        if (!(own ? (a && a[2] == own[2]) || (b && b[2] == own[2]) : !a || !b))
            return false;
    }
    return true;
}

static void assert_either(const char *pairs, const char *one, const char *other)
{
    if (strcmp(pairs, one) != 0 && strcmp(pairs, other) != 0 &&
        !(backend_row->is_piecewise && is_blend(pairs, one, other)))
        test_fail("\"%s\" is neither \"%s\" nor \"%s\"", pairs, one, other);
}

static void snapshots_check(struct store *store)
{
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    assert_int_equal(snapshots_list(store_info(store), &snapshots, &(struct error){0}), 0);
    for (size_t i = 0; backend_row->snapshots_are_stores && i < snapshots.count; i++)
        assert_non_null(backend_row->read(snapshots.items[i].path, 'a'));
}

static void trial_run(void)
{
    const struct scenario *const scenario = trial->scenario;
    const struct text descriptors = disk_list("/proc/self/fd");
    backend_create(FIRST);
    CLEANUP(store_close) struct store *store = NULL;
    const bool has_succeeded = trial->fault->answer == 0 ? crash_after(operation_run_in_child)
                                                         : operation_run(&store) == 0;
    assert_true(has_succeeded || trial->calls >= trial->target);
    /* The owner never reads half a commit. */
    assert_either(stored(), scenario->owner[0] ? FIRST " z=1" : FIRST,
                  scenario->owner[0] ? CHANGED " z=1" : CHANGED);
    if (has_succeeded && scenario->operate)
        assert_pairs(stored(), scenario->after);

    if (!store)
        store = store_reopen();
    assert_int_equal(commit(store), 0);
    const char *const pairs = shown(store);
    assert_either(pairs, scenario->after, has_succeeded ? scenario->after : scenario->before);
    assert_pairs(stored(), pairs);
    assert_true(pairs_include(pairs, "a=2") ||
                pairs_include(versions(store, VERSIONS_HISTORY), "a=2"));
    assert_int_equal(save(store, 'd', 5), 0);
    assert_int_equal(commit(store), 0);
    assert_true(pairs_include(stored(), "d=5"));
    snapshots_check(store);
    store_close(&store);
    assert_text_equal(disk_list("/proc/self/fd"), descriptors);
    kept_release();
}

static void sweep(const struct scenario *scenario)
{
    fake_clock_skip_sleeps();
    const size_t stride = random_trials(STRIDE, 1);
    size_t trials = 0;
    for (size_t f = 0; f < COUNT_OF(FAULTS); f++) {
        size_t target = 1 + f % stride;
        do {
            *trial = (struct trial){scenario, &FAULTS[f], target, 0, false};
            trial_run();
            trial->has_passed = true;
            target += stride;
            trials++;
        } while (trial->calls >= trial->target);
    }
    assert_true(trials > COUNT_OF(FAULTS));
    print_message("%zu faults\n", trials - COUNT_OF(FAULTS));
}

static int sweep_teardown(void **state)
{
    seam_intercept(NULL);
    if (!trial->has_passed)
        print_error("under %s at call %zu\n", trial->fault->name, trial->target);
    return scratch_teardown(state);
}

static int snapshot_then_change(struct store *store)
{
    int result = snapshot(store);
    if (result == 0)
        result = changes_queue(store);
    return result < 0 ? result : commit(store);
}

static void sweep_of_a_commit(void **state)
{
    (void)state;
    sweep(&(struct scenario){changes_queue, commit, "", CHANGED, CHANGED});
}

static void sweep_of_a_commit_after_the_owners(void **state)
{
    (void)state;
    sweep(&(struct scenario){changes_queue, commit, "z=1", CHANGED " z=1", CHANGED " z=1"});
}

static void sweep_of_a_replay(void **state)
{
    (void)state;
    sweep(&(struct scenario){changes_queue, NULL, "z=1", CHANGED " z=1", CHANGED " z=1"});
}

static void sweep_of_a_restore(void **state)
{
    (void)state;
    sweep(&(struct scenario){snapshot_then_change, restore, "", CHANGED, FIRST});
}

#define sweep_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, scratch_setup, sweep_teardown)

int main(void)
{
    trial = trials_prepare(sizeof *trial);
    if (!trial)
        return 1;
    const struct CMUnitTest tests[] = {
        scratch_test(a_commit_edits_adds_and_deletes),
        scratch_test(the_owners_changes_show_and_join_queued_ones),
        scratch_test(a_change_by_both_is_a_conflict_that_loses_neither),
        scratch_test(a_queue_is_replayed_over_the_owners_changes),
        scratch_test(a_version_that_is_held_outlasts_its_replacement),
        scratch_test(a_snapshot_is_restored),
        scratch_test(a_write_just_before_a_commit_is_not_overwritten),
        sweep_test(sweep_of_a_commit),
        sweep_test(sweep_of_a_commit_after_the_owners),
        sweep_test(sweep_of_a_replay),
        sweep_test(sweep_of_a_restore),
    };
    return backends_run(tests, COUNT_OF(tests));
}
