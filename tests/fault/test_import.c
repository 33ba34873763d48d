/* Whatever stops an import, running it again keeps the edits, the purge and the attachments. */
#include "fault/allocator.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "ops/purge/purge.h"
#include "ops/transfer/attachments.h"
#include "ops/transfer/importer.h"
#include "ops/transfer/read_inputs.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/pairs.h"

#include <unistd.h>

#define SECRET "sk-4f9a1c2e77"
#define CHAT(name, time, messages)                                                                 \
    "{\"uuid\":\"c\",\"name\":\"" name "\",\"updated_at\":" time ",\"chat_messages\":[" messages   \
    "]}"
#define MESSAGE(id, text) "{\"uuid\":" id ",\"text\":\"" text "\"}"
#define FIRST_MESSAGES MESSAGE("1", "one") "," MESSAGE("2", "private")

static const char FIRST[] = "[" CHAT("Theirs", "1700000001", FIRST_MESSAGES) "]";
static const char EDITED[] = CHAT("Mine", "1700000001", MESSAGE("1", "one"));
static const char NEXT[] =
    "[" CHAT("Renamed", "1700000002", FIRST_MESSAGES "," MESSAGE("3", SECRET)) "]";
static const char MERGED[] =
    "[" CHAT("Mine", "1700000002", MESSAGE("1", "one") "," MESSAGE("3", "[REDACTED]")) "]";

static size_t steps_left;

static void trace_ignore(void *context, enum trace trace, const char *where)
{
    (void)context;
    (void)trace;
    (void)where;
}

/* An edited chat whose base is an outline, in a store from which the secret was purged. */
static struct store *store_prepare(void)
{
    struct error error = {0};
    if (disk_exists(PAIRS_STATE))
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    disk_write(PAIRS_STORE, text_of(FIRST));
    disk_write("next.json", text_of(NEXT));
    struct store *const store = pairs_open();
    const struct save save = {.key = {"conversations", "c.json"},
                              .value = text_of(EDITED),
                              .attributes = store_default_attributes(store, 0)};
    struct secret secret;
    assert_int_equal(store_save(store, &save, &(uint64_t){0}, &error), 0);
    assert_int_equal(secret_init(&secret, TEXT(SECRET), &error), 0);
    assert_int_equal(purge(store, &(struct purge_job){&secret, false, trace_ignore, NULL}, &error),
                     0);
    assert_int_equal(store_vacuum(store, &error), 0);
    return store;
}

static bool step_is_due(void)
{
    return steps_left > 0 && --steps_left == 0;
}

static bool allocation_fail(enum allocator allocator)
{
    return allocator == ALLOCATOR_OURS && step_is_due();
}

static int call_crash(const struct call *call)
{
    if ((call->type == CALL_SYNC || call->type == CALL_RENAME) && step_is_due())
        crash_now();
    return 0;
}

/* Returns a negative errno, or 1 if the import met the conflict, or else 0. */
static int import_next(struct store *store, bool is_dry, allocation_interceptor *intercept)
{
    struct error error = {0};
    CLEANUP(importer_release) struct importer importer = {.is_dry = is_dry};
    if (read_inputs(&importer.sources, "next.json", "next.json", &error) < 0)
        return error.code;
    allocator_intercept(intercept);
    const int result = importer_merge(&importer, store, &error);
    allocator_intercept(NULL);
    if (result < 0)
        return result;
    const struct arrivals *const arrivals = importer.result.arrivals;
    return arrivals->count > 0 && arrivals->items[0].loser;
}

static void import_finish(struct store *store)
{
    uint64_t conflicts = 0;
    assert_in_range(import_next(store, false, NULL), 0, 1);
    assert_text(disk_read(PAIRS_STORE), MERGED);
    assert_int_equal(
        store_count_versions(store, VERSIONS_CONFLICTS, &conflicts, &(struct error){0}), 0);
    assert_int_equal(conflicts, 1);
}

static void a_failed_allocation_gives_an_error_or_keeps_what_lost(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_prepare();
    size_t target = 0;
    do {
        steps_left = ++target;
        const int result = import_next(store, true, allocation_fail);
        if (result != 1 && result != -ENOMEM)
            test_fail("allocation %zu gave %d", target, result);
    } while (steps_left == 0);
    assert_true(target > 100);
    import_finish(store);
}

static bool import_until_crash(void)
{
    CLEANUP(store_close) struct store *store = pairs_open();
    seam_intercept(call_crash);
    const bool is_done = import_next(store, false, NULL) == 1;
    seam_intercept(NULL);
    return is_done;
}

static void a_crash_at_each_step_is_made_good_by_importing_again(void **state)
{
    (void)state;
    size_t target = 0;
    for (bool is_done = false; !is_done;) {
        struct store *store = store_prepare();
        store_close(&store);
        steps_left = ++target;
        is_done = crash_after(import_until_crash);
        store = pairs_open();
        import_finish(store);
        store_close(&store);
        assert_in_range(target, 1, 50);
    }
    assert_true(target > 3);
}

/* ---- Attachments ---- */

#define PICTURE_ID "file-8Zq4LmT2vXw9Rb3KdN7pYc"
#define PICTURE "\x89PNG pixels"
#define SHOWING "[" CHAT("Theirs", "1700000002", MESSAGE("1", PICTURE_ID)) "]"

/* Makes a store, and beside it an export with a picture. */
static void export_prepare(void)
{
    if (disk_exists(PAIRS_STATE))
        assert_int_equal(disk_remove(PAIRS_STATE), 0);
    disk_write(PAIRS_STORE, text_of(FIRST));
    struct store *store = pairs_open();
    store_close(&store);
    if (!disk_exists("export"))
        assert_return_code(mkdir("export", 0700), errno);
    disk_write("export/conversations.json", TEXT(SHOWING));
    disk_write("export/" PICTURE_ID ".dat", TEXT(PICTURE));
}

static int call_crash_anywhere(const struct call *call)
{
    if (call->type != CALL_READ && call->type != CALL_STAT && step_is_due())
        crash_now();
    return 0;
}

static int call_fill_disk(const struct call *call)
{
    return call->type != CALL_READ && call->type != CALL_STAT && call->path &&
                   strstr(call->path, "attachments") && step_is_due()
               ? -ENOSPC
               : 0;
}

static bool export_import(interceptor *intercept)
{
    struct error error = {0};
    CLEANUP(importer_release) struct importer importer = {.sources.state_path = PAIRS_STATE};
    if (read_inputs(&importer.sources, "export", "export", &error) < 0)
        return false;
    CLEANUP(store_close) struct store *store = pairs_open();
    seam_intercept(intercept);
    const int result = importer_merge(&importer, store, &error);
    seam_intercept(NULL);
    return result >= 0;
}

static bool export_import_until_crash(void)
{
    return export_import(call_crash_anywhere);
}

/* The picture is whole or not there, and it is there if the chat that shows it is. */
static void picture_check(void)
{
    struct name name;
    CLEANUP(buffer_release) struct buffer bytes = {0};
    if (!attachments_find(PAIRS_STATE, TEXT(PICTURE_ID), &name)) {
        assert_lacks(disk_read(PAIRS_STORE), PICTURE_ID);
        return;
    }
    assert_int_equal(attachments_read(PAIRS_STATE, name.string, &bytes), 0);
    assert_text(buffer_text(&bytes), PICTURE);
}

static void no_crash_or_full_disk_leaves_a_chat_without_its_picture(void **state)
{
    (void)state;
    for (int crashes = 0; crashes < 2; crashes++) {
        size_t target = 0;
        for (bool is_done = false; !is_done;) {
            export_prepare();
            steps_left = ++target;
            is_done = crashes ? crash_after(export_import_until_crash)
                              : export_import(call_fill_disk) && steps_left > 0;
            picture_check();
            assert_true(export_import(NULL));
            assert_contains(disk_read(PAIRS_STORE), PICTURE_ID);
            picture_check();
            assert_in_range(target, 1, 500);
        }
        assert_true(target > 5);
    }
}

/* The counts stand for files that were read before this one. */
static void an_attachment_past_a_limit_is_passed_over_by_name(void **state)
{
    (void)state;
    static const struct {
        off_t size;
        uint64_t read, kept;
        const char *reason; /* null if it is within the limits */
    } cases[] = {
        {ATTACHMENT_SIZE_MAX + 1, 0, 0, "256 MiB"},
        {10, ATTACHMENTS_READ_MAX - 9, 0, "32 GiB"},
        {10, 0, ATTACHMENTS_NEW_MAX - 9, "1 GiB"},
        {10, ATTACHMENTS_READ_MAX - 10, ATTACHMENTS_NEW_MAX - 10, NULL},
    };
    export_prepare();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_return_code(truncate("export/" PICTURE_ID ".dat", cases[i].size), errno);
        CLEANUP(importer_release)
        struct importer importer = {.sources = {.state_path = PAIRS_STATE,
                                                .attachment_bytes = cases[i].read,
                                                .new_attachment_bytes = cases[i].kept}};
        assert_int_equal(read_inputs(&importer.sources, "export", "export", &(struct error){0}), 0);
        const struct passed_over *const passed = &importer.sources.passed_attachments;
        assert_int_equal(importer.sources.attachments.count, !cases[i].reason);
        assert_int_equal(passed->count, cases[i].reason != NULL);
        if (cases[i].reason) {
            assert_contains(text_of(passed->names[0]), PICTURE_ID);
            assert_contains(text_of(passed->names[0]), cases[i].reason);
        }
    }
}

int main(void)
{
    allocator_init();
    seam_intercept(NULL);
    const struct CMUnitTest tests[] = {
        scratch_test(a_failed_allocation_gives_an_error_or_keeps_what_lost),
        scratch_test(a_crash_at_each_step_is_made_good_by_importing_again),
        scratch_test(no_crash_or_full_disk_leaves_a_chat_without_its_picture),
        scratch_test(an_attachment_past_a_limit_is_passed_over_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
