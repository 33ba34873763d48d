/* Recovery against a model, and recovery and purging with a fault at each I/O call in turn. */
#include "fault/crash.h"
#include "fault/seam.h"
#include "ops/purge/purge.h"
#include "ops/recover/recover.h"
#include "store/snapshots.h"
#include "support/pairs.h"
#include "support/random.h"
#include "support/shell.h"

#include <unistd.h>

#define SECRET "hunter2"

static bool store_recover(void)
{
    CLEANUP(rescue_release) struct rescue rescue = RESCUE_NONE;
    CLEANUP(recovery_release) struct recovery recovery = {0};
    struct error error = {0};
    if (rescue_begin(&rescue, PAIRS_STORE, &error) < 0 || rescue_lock(&rescue, &error) < 0 ||
        rescue_read(&rescue, &error) < 0 ||
        recovery_examine(&recovery, &rescue, &(struct store_options){0}, &error) < 0)
        return false;
    return recovery.damage.code == 0 ||
           (recovery_plan(&recovery, &rescue, &error) == 0 &&
            rescue_replace(&rescue, recovery.result.image, &error) == 0);
}

static void trace_ignore(void *context, enum trace trace, const char *where)
{
    (void)context, (void)trace, (void)where;
}

static bool store_purge(void)
{
    CLEANUP(store_close) struct store *store = NULL;
    struct secret secret = {0};
    struct error error = {0};
    return secret_init(&secret, TEXT(SECRET), &error) == 0 &&
           pairs_try_open(PAIRS_STORE, STORE_WRITE, &store, &error) == 0 &&
           purge(store, &(struct purge_job){.secret = &secret, .found = trace_ignore}, &error) == 0;
}

static struct store *store_afresh(const char *pairs)
{
    (void)disk_remove(PAIRS_STATE);
    (void)disk_remove(PAIRS_STORE ".entryfs-tmp0");
    (void)disk_remove(PAIRS_STORE ".entryfs-tmp1");
    return pairs_create(pairs);
}

static const char *step_take(struct random *random, struct store **store, size_t step)
{
    const char *const id = kept_printf("%c", (int)('a' + random_below(random, 8)));
    switch (random_below(random, 8)) {
    case 0:
        assert_int_equal(snapshots_take(*store, NULL, NULL, &(struct error){0}), 0);
        return "snapshot";
    case 1:
        pairs_sync(*store);
        return "sync";
    case 2:
        store_close(store);
        *store = pairs_open();
        return "reopen";
    case 3:
    case 4:
        return pairs_remove(*store, id) == 0 ? kept_printf("remove %s", id) : "nothing";
    default:
        assert_int_equal(pairs_save(*store, kept_printf("%s=%zu", id, step)), 0);
        return kept_printf("save %s", id);
    }
}

static const char *damage_do(struct random *random)
{
    const struct text text = disk_read(PAIRS_STORE);
    const size_t at = random_below(random, text.size - 2);
    struct buffer damaged = {0};
    buffer_add(&damaged, (struct text){text.data, at});
    const size_t type = random_below(random, 3);
    if (type == 0) {
        const size_t end = at + 1 + random_below(random, text.size - at);
        buffer_resize(&damaged, end);
        buffer_add(&damaged, text_between(text.data + end, text_end(text)));
    }
    disk_write(PAIRS_STORE, kept_buffer(&damaged));
    if (type == 1)
        assert_int_equal(unlink(PAIRS_STORE), 0);
    return kept_printf("%s at %zu", type == 0 ? "hole" : type == 1 ? "gone" : "cut", at);
}

/* The order is left out: an entry that is in no snapshot goes where state.db met it. */
static bool pairs_match(const char *a, const char *b)
{
    for (const char *at = a; *at; at += strspn(at, " ")) {
        const size_t size = strcspn(at, " ");
        if (!pairs_include(b, kept_printf("%.*s", (int)size, at)))
            return false;
        at += size;
    }
    return strlen(a) == strlen(b);
}

static void whatever_was_saved_comes_back_and_nothing_else(void **state)
{
    (void)state;
    struct random random = random_start();
    for (size_t trials = random_trials(40, 3000); trials > 0; trials--) {
        CLEANUP(store_close) struct store *store = store_afresh("a=0 b=0 c=0 d=0");
        assert_int_equal(snapshots_take(store, NULL, NULL, &(struct error){0}), 0);
        const char *story = "";
        for (size_t step = random_below(&random, 16); step > 0; step--)
            story = kept_printf("%s%s, ", story, step_take(&random, &store, step));
        const char *const expected = pairs_of_store(store);
        store_close(&store);
        story = kept_printf("%s%s", story, damage_do(&random));
        assert_true(store_recover());
        store = pairs_open();
        const char *const recovered = pairs_of_file(PAIRS_STORE);
        if (!pairs_match(recovered, expected) || !pairs_match(pairs_sync(store), expected))
            test_fail("%s:\n got %s\nwant %s", story, recovered, expected);
        assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
    }
}

static size_t calls_left;
static bool fault_is_crash;

static int fault_inject(const struct call *call)
{
    const bool changes = call->type == CALL_CREATE || call->type == CALL_WRITE ||
                         call->type == CALL_RENAME || call->type == CALL_UNLINK;
    if ((fault_is_crash && !changes) || calls_left == 0 || --calls_left > 0)
        return 0;
    if (fault_is_crash)
        crash_now();
    return -EIO;
}

/* `check` is told whether the operation said that it had succeeded. */
static void sweep(void (*prepare)(void), bool (*operate)(void), void (*check)(bool succeeded))
{
    const size_t stride = random_trials(4, 1);
    for (size_t round = 0; round < 2; round++) {
        fault_is_crash = round == 0;
        bool was_reached = true;
        for (size_t target = 1; was_reached; target += stride) {
            prepare();
            calls_left = target;
            seam_intercept(fault_inject);
            const bool succeeded = fault_is_crash ? crash_after(operate) : operate();
            seam_intercept(NULL);
            was_reached = fault_is_crash ? !succeeded : calls_left == 0;
            assert_true(was_reached || target > 1);
            check(succeeded);
        }
    }
}

static struct text damaged_text(void)
{
    const struct text whole = pairs_text("a=1 b=2 c=1");
    return text_between(whole.data, text_find(whole, TEXT("\"b\"")));
}

static void damage_prepare(void)
{
    CLEANUP(store_close) struct store *store = store_afresh("a=1 b=1 c=1 d=1");
    assert_int_equal(pairs_save(store, "b=2") | pairs_remove(store, "d"), 0);
    pairs_sync(store);
    assert_int_equal(pairs_save(store, "e=1"), 0);
    disk_write(PAIRS_STORE, damaged_text());
}

static void recovery_check(bool succeeded)
{
    if (!succeeded && text_equal(disk_read(PAIRS_STORE), damaged_text()))
        assert_true(store_recover());
    assert_file(PAIRS_STORE, pairs_text("a=1 b=2 c=1 e=1"));
    assert_text_equal(shell_output("set -- " PAIRS_STATE "/damaged-*; cat \"$1\""), damaged_text());
}

static void a_fault_in_recovery_leaves_the_damaged_store_or_the_whole_one(void **state)
{
    (void)state;
    sweep(damage_prepare, store_recover, recovery_check);
}

static void secret_prepare(void)
{
    CLEANUP(store_close) struct store *store = store_afresh("a=" SECRET " b=" SECRET);
    assert_int_equal(pairs_save(store, "a=2" SECRET) | pairs_remove(store, "b"), 0);
    pairs_sync(store);
}

static void purge_check(bool succeeded)
{
    assert_true(succeeded || store_purge());
    assert_text(shell_output("grep -rl " SECRET " . || test $? = 1"), "");
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_pairs(pairs_sync(store), "a=2[REDACTED]");
    assert_pairs(pairs_of_versions(store, VERSIONS_TRASH), "b=[REDACTED]");
    assert_true(pairs_include(pairs_of_versions(store, VERSIONS_HISTORY), "a=[REDACTED]"));
}

static void after_a_fault_a_second_purge_finishes_the_job(void **state)
{
    (void)state;
    sweep(secret_prepare, store_purge, purge_check);
}

int main(void)
{
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(whatever_was_saved_comes_back_and_nothing_else),
        scratch_test(a_fault_in_recovery_leaves_the_damaged_store_or_the_whole_one),
        scratch_test(after_a_fault_a_second_purge_finishes_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
