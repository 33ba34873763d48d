/* The MCP memory server writes just before a commit's rename, and again before it is merged. */
#include "fault/seam.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/pairs.h"

#include <stdio.h>

static const char *slipping; /* the observations that the server writes at the next rename */

static struct text entity(const char *name, const char *observations)
{
    return text_of(kept_printf(
        "{\"type\":\"entity\",\"name\":\"%s\",\"entityType\":\"t\",\"observations\":[%s]}", name,
        observations));
}

static struct text graph(const char *theirs, const char *ours)
{
    return text_of(kept_printf("%s\n%s", entity("theirs", theirs).data, entity("ours", ours).data));
}

static void server_write(const char *theirs, const char *ours)
{
    disk_write("server.tmp", graph(theirs, ours));
    assert_return_code(rename("server.tmp", PAIRS_STORE), errno);
}

static int intercept(const struct call *call)
{
    if (slipping && call_is(call, CALL_RENAME, PAIRS_STORE))
        server_write(TAKE(slipping), "");
    return 0;
}

static uint64_t ours_save(struct store *store, struct text text)
{
    const struct save save = {
        .key = {"entities", "ours.json"}, .value = text, .verbatim = text, .attributes.mode = 0600};
    uint64_t sequence = 0;
    assert_int_equal(store_save(store, &save, &sequence, &(struct error){0}), 0);
    return sequence;
}

static void assert_settles(struct store *store, const char *theirs, const char *ours)
{
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
    assert_file(PAIRS_STORE, graph(theirs, ours));
    assert_pairs(pairs_of_versions(store, VERSIONS_CONFLICTS), "");
}

/* The server has replaced "b" with "c", and our commit has hidden that. */
static struct store *store_after_slip(void)
{
    fake_clock_stop();
    disk_write(PAIRS_STORE, graph("\"a\",\"b\"", ""));
    seam_intercept(intercept);
    struct store *const store = pairs_open();
    slipping = "\"a\",\"c\"";
    const uint64_t sequence = ours_save(store, entity("ours", "\"x\""));
    assert_int_equal(store_wait(store, sequence, INT64_MAX, &(struct error){0}), 0);
    assert_file(PAIRS_STORE, graph("\"a\",\"b\"", "\"x\""));
    return store;
}

static void a_second_change_does_not_replace_the_lost_one(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_after_slip();
    server_write("\"a\",\"b\",\"d\"", "\"x\"");
    assert_settles(store, "\"a\",\"c\",\"d\"", "\"x\"");
    /* This one too was read before the commit that has just ended. */
    server_write("\"b\",\"d\",\"e\"", "\"x\"");
    assert_settles(store, "\"c\",\"d\",\"e\"", "\"x\"");
}

static void once_the_server_has_seen_its_change_it_may_undo_it(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_after_slip();
    assert_settles(store, "\"a\",\"c\"", "\"x\"");
    server_write("\"a\",\"c\",\"d\"", "\"x\"");
    assert_settles(store, "\"a\",\"c\",\"d\"", "\"x\"");
    server_write("\"a\",\"d\"", "\"x\"");
    assert_settles(store, "\"a\",\"d\"", "\"x\"");
}

static void the_server_putting_keys_in_order_is_no_conflict(void **state)
{
    (void)state;
    disk_write(PAIRS_STORE, kept_replace(graph("", ""), "\"ours\",", "\"ours\",\"extra\":1,"));
    seam_intercept(intercept);
    CLEANUP(store_close) struct store *store = pairs_open();
    slipping = "\"a\"";
    ours_save(store, entity("ours", "\"x\""));
    assert_settles(store, "\"a\"", "\"x\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_second_change_does_not_replace_the_lost_one),
        scratch_test(once_the_server_has_seen_its_change_it_may_undo_it),
        scratch_test(the_server_putting_keys_in_order_is_no_conflict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
