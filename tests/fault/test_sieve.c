/* When memory runs out, a sifted `check` says so, or else finds all that it would have found. */
#include "backend/file/sieve/sieve.h"
#include "fault/allocator.h"
#include "ops/maintain/check.h"
#include "store/lookup.h"
#include "support/disk.h"

#include <stdatomic.h>

enum {
    ENTRY_COUNT = 80, /* of 8 KB, which is just enough to be sifted */
    FAULTY_ENTRY = 50,
    TWIN_ENTRY = 60,
};

static atomic_long allocations_left;

static bool allocation_fail(enum allocator allocator)
{
    return allocator == ALLOCATOR_OURS && allocations_left-- == 0;
}

static void store_write(void)
{
    CLEANUP(buffer_release)
    struct buffer text = buffer_of(TEXT("{\"format\":\"entryfs\",\"version\":1,\"notes\":["));
    for (int i = 0; i < ENTRY_COUNT; i++)
        buffer_printf(
            &text,
            "%s{\"id\":\"n%d\",\"tags\":[],\"createdAt\":1,\"title\":%s,\"body\":\"%08000d\"}",
            i > 0 ? ",\n" : "", i == TWIN_ENTRY ? TWIN_ENTRY + 5 : i,
            i == FAULTY_ENTRY ? "7" : "\"t\"", 0);
    buffer_add_string(&text, "]}");
    disk_write("store.json", buffer_text(&text));
}

struct outcome {
    int result;
    size_t entries;
    size_t omitted;
    size_t findings;
    size_t line_sum;
};

static struct outcome check_run(void)
{
    CLEANUP(omissions_release) struct omissions omissions = {0};
    const struct store_options options = {.path = "store.json", .omissions = &omissions};
    CLEANUP(store_close) struct store *store = NULL;
    struct error error = {0};
    if (store_open(&options, &store, &error) < 0)
        return (struct outcome){.result = error.code};
    CLEANUP(image_drop) struct image *image = store_file_image(store);
    CLEANUP(findings_release) struct findings findings = {0};
    struct outcome outcome = {check_store(store, image, &omissions, &findings, &error),
                              image_count_entries(image) + omissions.entry_count,
                              omissions.entry_count, findings.count, 0};
    for (size_t i = 0; i < findings.count; i++) {
        outcome.line_sum += findings.items[i].line;
        if (strstr(findings.items[i].message, "out of memory"))
            outcome.result = -ENOMEM;
    }
    return outcome;
}

static void no_finding_is_lost_for_lack_of_memory(void **state)
{
    (void)state;
    store_write();
    const struct outcome whole = check_run();
    assert_int_equal(whole.result, 0);
    assert_int_equal(whole.findings, 2);
    assert_true(whole.omitted > 0);
    for (long allowed = 0;; allowed++) {
        allocations_left = allowed;
        allocator_intercept(allocation_fail);
        const struct outcome outcome = check_run();
        allocator_intercept(NULL);
        if (outcome.result == -ENOMEM && allocations_left < 0)
            continue;
        assert_int_equal(outcome.result, 0);
        assert_int_equal(outcome.entries, ENTRY_COUNT);
        assert_int_equal(outcome.findings, whole.findings);
        assert_int_equal(outcome.line_sum, whole.line_sum);
        if (allocations_left >= 0)
            break;
    }
}

int main(void)
{
    allocator_init();
    const struct CMUnitTest tests[] = {
        scratch_test(no_finding_is_lost_for_lack_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
