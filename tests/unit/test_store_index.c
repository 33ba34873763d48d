/* What the index sets aside so that a change cannot fail once it is in the journal. */
#include "store/store_struct.h"
#include "support/pairs.h"

static void a_save_gives_back_what_a_batch_reserved_in_vain(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    struct lock *queue_locked = lock_take(&store->queue.lock);
    struct lock *index_locked = lock_take(&store->index.lock);
    const bool is_reserved = index_reserve_dirty(&store->index, 1000);
    lock_release(&index_locked);
    lock_release(&queue_locked);
    assert_true(is_reserved);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_true(store->index.reserved_count <= 2);
    assert_pairs(pairs_sync(store), "a=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_save_gives_back_what_a_batch_reserved_in_vain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
