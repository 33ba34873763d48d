/* Lines that another program appends to a JSON Lines store, and rewrites that look like that. */
#include "backend/file/lines.h"
#include "fault/seam.h"
#include "store/lookup.h"
#include "store/mutation.h"
#include "store/sync.h"
#include "support/fake_clock.h"
#include "support/history.h"
#include "support/lines.h"
#include "support/pairs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define A "{\"id\":\"a\",\"n\":1}\n"
#define B "{\"id\":\"b\",\"n\":1}\n"
#define C "{\"id\":\"c\",\"n\":1}\n"
#define SAME "{\"n\":0}\n"
#define EDITED "{\"id\":\"a\",\"n\":2}"
#define RENAMED "{\"id\":\"d\",\"n\":1}"

static int store_setup(void **state)
{
    const int result = scratch_setup(state);
    fake_clock_skip_sleeps();
    seam_intercept(NULL);
    return result;
}

static struct store_status status_after_refresh(struct store *store)
{
    struct store_status status;
    store_refresh(store);
    store_status(store, &status);
    return status;
}

static void store_reopen(struct store **store)
{
    store_close(store);
    *store = lines_open();
}

static void lines_equal_to_changed_ones_undo_nothing(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        const bool is_committed = variant & 1, is_closed = variant & 2;
        CLEANUP(store_close) struct store *store = lines_create(A B C);
        assert_int_equal(lines_save(store, "a.json", EDITED, NULL), 0);
        assert_int_equal(lines_save(store, "d.json", RENAMED, "b.json"), 0);
        assert_int_equal(lines_remove(store, "c.json"), 0);
        if (is_committed)
            lines_sync(store);
        if (is_closed)
            store_close(&store);
        lines_owner_append(C B A);
        if (is_closed)
            store = lines_open();
        assert_text(lines_sync(store), EDITED "\n" RENAMED "\n" C B A);
        const struct text names = lines_names(store);
        assert_contains(names, "a.json d.json c~");
        store_reopen(&store);
        assert_text_equal(lines_names(store), names);
        assert_int_equal(versions_count(store, VERSIONS_CONFLICTS), 0);
        assert_int_equal(versions_count(store, VERSIONS_HISTORY), 2);
        assert_true(store_is_trashed(store, (struct entry_key){"entries", "c.json"}));
        store_close(&store);
        assert_int_equal(disk_remove(LINES_STATE), 0);
    }
}

static void a_queued_delete_keeps_to_its_own_of_equal_lines(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(SAME SAME B);
    const char *const second = strchr(lines_names(store).data, ' ') + 1;
    assert_int_equal(lines_remove(store, kept_printf("%.*s", (int)strcspn(second, " "), second)),
                     0);
    store_close(&store);
    lines_owner_append(SAME);
    store = lines_open();
    assert_text(lines_sync(store), SAME B SAME);
}

static void a_queued_copy_of_a_line_is_replayed(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(SAME B);
    assert_int_equal(lines_save(store, "copy.json", "{\"n\":0}", NULL), 0);
    const struct text names = lines_names(store);
    store_reopen(&store);
    assert_text_equal(lines_names(store), names);
    assert_text(lines_sync(store), SAME B SAME);
}

static void a_half_written_line_is_pending(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(A);
    lines_owner_append(B "{\"id\":");
    for (int opening = 0; opening < 2; opening++) {
        const struct store_status status = status_after_refresh(store);
        assert_int_equal(status.fault.code, 0);
        assert_int_equal(status.pending_size, strlen("{\"id\":"));
        assert_text(lines_of_store(store), A B);
        store_reopen(&store);
    }
    assert_int_equal(lines_save(store, "a.json", EDITED, NULL), 0);
    assert_text(lines_sync(store), EDITED "\n" B "{\"id\":");
    lines_owner_append("\"c\",\"n\":1}\n");
    assert_int_equal(status_after_refresh(store).pending_size, 0);
    assert_text(lines_of_store(store), EDITED "\n" B C);
}

static void a_rewrite_that_was_cut_off_is_no_pending_line(void **state)
{
    (void)state;
    struct store *store = lines_create(A B C);
    disk_write(LINES_STORE, TEXT(A "{\"id\":"));
    assert_int_equal(status_after_refresh(store).fault.code, ERROR_INVALID);
    assert_text(lines_of_store(store), A B C);
    store_close(&store);
    assert_int_equal(pairs_try_open(LINES_STORE, STORE_WRITE, &store, &(struct error){0}),
                     ERROR_INVALID);
}

static void appended_text_that_is_no_line_is_a_fault(void **state)
{
    (void)state;
    static const char *const texts[] = {"oops\n", "{\"id\":\n", "{} {}\n", ("{\"id\":" C)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        CLEANUP(store_close) struct store *store = lines_create(A B);
        lines_owner_append(texts[i]);
        assert_int_equal(status_after_refresh(store).fault.code, ERROR_INVALID);
        assert_text(lines_of_store(store), A B);
    }
}

static void a_line_that_ends_as_damage_is_no_longer_pending(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(A);
    lines_owner_append("{\"id\":");
    assert_int_equal(status_after_refresh(store).pending_size, strlen("{\"id\":"));
    lines_owner_append(C);
    for (int look = 0; look < 2; look++) {
        const struct store_status status = status_after_refresh(store);
        assert_int_equal(status.fault.code, ERROR_INVALID);
        assert_int_equal(status.pending_size, 0);
    }
}

static void the_space_between_appended_lines_is_kept(void **state)
{
    (void)state;
    static const char *const pieces[] = {"\n", B, "\r\n {\"n\":0}", "\r\n", "[1]\n1", "2 \n\n"};
    CLEANUP(store_close) struct store *store = lines_create(A);
    assert_int_equal(lines_remove(store, "a.json"), 0);
    assert_text(lines_sync(store), "");
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        lines_owner_append(pieces[i]);
        assert_int_equal(status_after_refresh(store).fault.code, 0);
    }
    assert_int_equal(lines_save(store, "b.json", "{\"id\":\"b\"}", NULL), 0);
    assert_text(lines_sync(store), "\n{\"id\":\"b\"}\n\r\n {\"n\":0}\r\n[1]\n12 \n\n");
}

static void a_file_that_is_held_open_is_read_but_not_replaced(void **state)
{
    (void)state;
    disk_write(LINES_STORE, TEXT(A));
    CLEANUP(fd_close) int fd = open(LINES_STORE, O_WRONLY | O_APPEND | O_CLOEXEC);
    CLEANUP(store_close) struct store *store = lines_open();
    assert_int_equal(lines_save(store, "a.json", EDITED, NULL), 0);
    assert_int_equal(write(fd, B, strlen(B)), strlen(B));
    struct error error = {0};
    assert_int_equal(store_wait(store, 1, INT64_MAX - 1, &error), ERROR_BUSY);
    assert_contains(text_of(error.message), kept_printf("(process %d)", getpid()));
    assert_text(lines_of_store(store), EDITED "\n" B);
    assert_int_equal(write(fd, C, strlen(C)), strlen(C));
    assert_file(LINES_STORE, TEXT(A B C));
    fd_close(&fd);
    assert_text(lines_sync(store), EDITED "\n" B C);
}

/* Too large to be compared at once. */
static const char *large_text(const char *first, const char *last)
{
    return kept_printf("%s{\"pad\":\"%0*d\"}\n" C "%s", first, (int)LINES_SMALL_SIZE * 16, 0, last);
}

static uint64_t bytes_read(void)
{
    return strtoull(disk_read("/proc/self/io").data + strlen("rchar:"), NULL, 10);
}

static void only_the_new_bytes_are_read(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(large_text(A B, ""));
    fake_clock_stop();
    const uint64_t before = bytes_read();
    lines_owner_append(SAME);
    store_refresh(store);
    assert_in_range(bytes_read() - before, strlen(SAME), LINES_SMALL_SIZE);
    assert_text(lines_of_store(store), large_text(A B, SAME));
}

static void a_close_after_the_line_was_taken_reads_nothing_again(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(large_text(A B, ""));
    fake_clock_stop();
    CLEANUP(fd_close) int fd = open(LINES_STORE, O_WRONLY | O_APPEND | O_CLOEXEC);
    assert_int_equal(write(fd, SAME, strlen(SAME)), strlen(SAME));
    store_refresh(store);
    fd_close(&fd);
    const uint64_t before = bytes_read();
    store_refresh(store);
    assert_in_range(bytes_read() - before, 0, LINES_SMALL_SIZE);
}

static void a_larger_rewrite_in_place_is_found_out(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(large_text(A B, ""));
    disk_write(LINES_STORE, text_of(large_text(EDITED "\n" B, SAME)));
    store_refresh(store);
    fake_clock_advance(SECOND);
    store_refresh(store);
    assert_text(lines_of_store(store), large_text(EDITED "\n" B, SAME));
    assert_int_equal(versions_count(store, VERSIONS_HISTORY), 1);
}

static void such_a_rewrite_is_found_out_before_a_commit(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(large_text(A B, ""));
    assert_int_equal(lines_remove(store, "b.json"), 0);
    disk_write(LINES_STORE, text_of(large_text(EDITED "\n" B, SAME)));
    assert_text(lines_sync(store), large_text(EDITED "\n", SAME));
}

static const char *rewritten;

static int rewrite_during_commit(const struct call *call)
{
    if (rewritten && call_is(call, CALL_CREATE, LINES_STATE "-tmp0"))
        disk_write(LINES_STORE, text_of(TAKE(rewritten)));
    return 0;
}

static void such_a_rewrite_during_a_commit_is_merged(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(large_text(A B, ""));
    assert_int_equal(lines_remove(store, "b.json"), 0);
    rewritten = large_text(EDITED "\n" B, SAME);
    seam_intercept(rewrite_during_commit);
    assert_text(lines_sync(store), large_text(EDITED "\n", SAME));
}

#define ENTITY(name)                                                                               \
    "{\"type\":\"entity\",\"name\":\"" name "\",\"entityType\":\"t\",\"observations\":[]}"

static void an_owner_known_to_rewrite_does_not_bring_back_a_deleted_last_line(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(ENTITY("a") "\n" ENTITY("b"));
    assert_int_equal(store_remove(store, (struct entry_key){"entities", "b.json"}, false, NULL,
                                  &(uint64_t){0}, &(struct error){0}),
                     0);
    assert_text(lines_sync(store), ENTITY("a"));
    disk_write(LINES_STORE, TEXT(ENTITY("a") "\n" ENTITY("b") "\n" ENTITY("c")));
    assert_text(lines_sync(store), ENTITY("a") "\n" ENTITY("c"));
}

static void late_lines_are_taken_while_their_writer_holds_the_old_file(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = lines_create(A B);
    CLEANUP(fd_close) int old = open(LINES_STORE, O_PATH | O_CLOEXEC);
    assert_int_equal(lines_remove(store, "b.json"), 0);
    assert_text(lines_sync(store), A);
    CLEANUP(fd_close)
    int fd = open(kept_printf("/proc/self/fd/%d", old), O_WRONLY | O_APPEND | O_CLOEXEC);
    lines_owner_append(C);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(write(fd, B, strlen(B)), strlen(B));
        assert_int_equal(status_after_refresh(store).fault.code, ERROR_BUSY);
    }
    assert_text(lines_of_store(store), A B B C);
    fd_close(&fd);
    assert_text(lines_sync(store), A B B C);
}

/* The old file gets `late`, and then the new one `next`. */
static struct store *store_with_late_line(const char *late, const char *next)
{
    struct store *const store = lines_create(SAME A B);
    CLEANUP(fd_close) int old = open(LINES_STORE, O_PATH | O_CLOEXEC);
    assert_int_equal(lines_remove(store, "b.json"), 0);
    assert_text(lines_sync(store), SAME A);
    assert_true(lines_try_append_to(old, late));
    lines_owner_append(next);
    store_refresh(store);
    return store;
}

static void a_late_line_is_named_before_its_later_twin(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = store_with_late_line(C, SAME C);
    assert_int_equal(lines_save(store, "c.json", "{\"id\":\"c\"}", NULL), 0);
    assert_text(lines_sync(store), SAME A "{\"id\":\"c\"}\n" SAME C);
}

static void a_queued_late_line_is_not_taken_for_its_twin_in_a_rewrite(void **state)
{
    (void)state;
    for (int variant = 0; variant < 4; variant++) {
        const char *const twin = variant & 1 ? SAME : C;
        const bool is_closed = variant & 2;
        CLEANUP(store_close) struct store *store = store_with_late_line(twin, "");
        if (is_closed)
            store_close(&store);
        disk_write(LINES_STORE, text_of(kept_printf(SAME EDITED "\n%s", twin)));
        if (is_closed)
            store = lines_open();
        assert_text(lines_sync(store), kept_printf(SAME EDITED "\n%s%s", twin, twin));
        store_close(&store);
        assert_int_equal(disk_remove(LINES_STATE), 0);
    }
}

#define store_test(function)                                                                       \
    cmocka_unit_test_setup_teardown(function, store_setup, scratch_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(lines_equal_to_changed_ones_undo_nothing),
        store_test(a_queued_delete_keeps_to_its_own_of_equal_lines),
        store_test(a_queued_copy_of_a_line_is_replayed),
        store_test(a_half_written_line_is_pending),
        store_test(a_line_that_ends_as_damage_is_no_longer_pending),
        store_test(a_rewrite_that_was_cut_off_is_no_pending_line),
        store_test(appended_text_that_is_no_line_is_a_fault),
        store_test(the_space_between_appended_lines_is_kept),
        store_test(a_file_that_is_held_open_is_read_but_not_replaced),
        store_test(only_the_new_bytes_are_read),
        store_test(a_close_after_the_line_was_taken_reads_nothing_again),
        store_test(a_larger_rewrite_in_place_is_found_out),
        store_test(such_a_rewrite_is_found_out_before_a_commit),
        store_test(such_a_rewrite_during_a_commit_is_merged),
        store_test(an_owner_known_to_rewrite_does_not_bring_back_a_deleted_last_line),
        store_test(a_late_line_is_named_before_its_later_twin),
        store_test(a_queued_late_line_is_not_taken_for_its_twin_in_a_rewrite),
        store_test(late_lines_are_taken_while_their_writer_holds_the_old_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
