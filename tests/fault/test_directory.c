/*
 * The directory backend, with its owner appending, or the process dying, at each call of a commit.
 */
#include "base/clock.h"
#include "fault/crash.h"
#include "fault/seam.h"
#include "fault/trials.h"
#include "store/lookup.h"
#include "store/sync.h"
#include "store/versions.h"
#include "support/directory.h"
#include "support/history.h"
#include "support/random.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define FILE_A DIRECTORY_STORE "/a.jsonl"
#define FIRST "{ \"n\" : 1 }\n{\"text\":\"old\"}\r\nbroken\n"
#define EDITED "{ \"n\" : 1 }\n{\"text\":\"new\"}\r\nbroken\n"
#define LINE_1 "{\"owner\":1}\n"
#define LINE_2 "{\"owner\":2}\n"

/* Shared with the child that crashes. */
static struct trial {
    size_t target;
    size_t calls;
} * trial;

static pthread_t owner;
static atomic_bool owner_is_done;

static void *owner_run(void *unused)
{
    owner_is_done =
        directory_owner_append(FILE_A, LINE_1) && directory_owner_append(FILE_A, LINE_2);
    return unused;
}

/* Lets the owner go as far as it can: to its end, or until a lease holds it back. */
static int owner_starts(const struct call *call)
{
    (void)call;
    if (++trial->calls != trial->target)
        return 0;
    if (pthread_create(&owner, NULL, owner_run, NULL) != 0)
        abort();
    while (!owner_is_done && !text_find(disk_read("/proc/locks"), TEXT("BREAKER")))
        clock_sleep(MILLISECOND / 10);
    return 0;
}

static void lines_appended_at_any_step_of_a_commit_follow_the_edit(void **state)
{
    (void)state;
    *trial = (struct trial){0};
    do {
        *trial = (struct trial){trial->target + 1, 0};
        owner_is_done = false;
        directory_create(FIRST);
        CLEANUP(store_close) struct store *store = directory_open();
        assert_int_equal(directory_edit(store, "old", "new"), 0);
        seam_intercept(owner_starts);
        const int result = store_sync(store, &(struct error){0});
        seam_intercept(NULL);
        if (trial->calls < trial->target)
            break;
        pthread_join(owner, NULL);
        assert_true(result == 0 && owner_is_done);
        directory_sync(store);
        assert_file(FILE_A, TEXT(EDITED LINE_1 LINE_2));
        assert_contains(directory_entry(store, "conversations", "a.json"), "{\"owner\":2}]");
        assert_int_equal(versions_count(store, VERSIONS_HISTORY), 1);
        assert_int_equal(versions_count(store, VERSIONS_CONFLICTS), 0);
    } while (true);
    assert_true(trial->target > 30);
}

static int crash_comes(const struct call *call)
{
    if (call->type != CALL_READ && call->type != CALL_STAT && ++trial->calls == trial->target)
        crash_now();
    return 0;
}

static bool edit_and_commit(void)
{
    static struct store *store;
    if (directory_try_open(&store) < 0 || directory_edit(store, "]", ",{\"user\":1}]") < 0 ||
        directory_edit(store, "old", "new") < 0)
        abort();
    seam_intercept(crash_comes);
    return store_sync(store, &(struct error){0}) == 0;
}

static void a_line_appended_after_a_crash_at_any_step_is_kept_once(void **state)
{
    (void)state;
    bool has_ended = false;
    for (*trial = (struct trial){1, 0}; !has_ended; *trial = (struct trial){trial->target + 1, 0}) {
        directory_create(FIRST);
        has_ended = crash_after(edit_and_commit);
        assert_true(directory_owner_append(FILE_A, LINE_1));
        CLEANUP(store_close) struct store *store = directory_open();
        directory_sync(store);
        assert_file(FILE_A, TEXT(EDITED "{\"user\":1}\n" LINE_1));
        assert_text(disk_list(DIRECTORY_STORE), "a.jsonl");
        assert_null(directory_entry(store, "archive", "a.json").data);
        assert_int_equal(versions_count(store, VERSIONS_CONFLICTS), 0);
    }
}

static bool delete_is_noticed(void)
{
    static struct store *store;
    seam_intercept(crash_comes);
    return directory_try_open(&store) == 0;
}

static void a_deleted_file_is_archived_whenever_the_process_dies(void **state)
{
    (void)state;
    bool has_ended = false;
    for (*trial = (struct trial){1, 0}; !has_ended; *trial = (struct trial){trial->target + 1, 0}) {
        directory_create(FIRST);
        CLEANUP(store_close) struct store *store = directory_open();
        store_close(&store);
        assert_true(directory_owner_append(FILE_A, LINE_1));
        assert_int_equal(unlink(FILE_A), 0);
        has_ended = crash_after(delete_is_noticed);
        store = directory_open();
        assert_contains(directory_entry(store, "archive", "a.json"), "\"broken\",{\"owner\":1}]");
        assert_file(DIRECTORY_STORE ".entryfs/archive/1/a.jsonl", TEXT(FIRST LINE_1));
    }
}

static int held;

/* A writer that found the old file's name, but opens it only after the commit has let go of it. */
static void a_line_in_the_replaced_file_is_carried_over_even_after_a_crash(void **state)
{
    (void)state;
    for (int crashes = 0; crashes < 2; crashes++) {
        directory_create(FIRST);
        held = open(FILE_A, O_PATH | O_CLOEXEC);
        *trial = (struct trial){SIZE_MAX, 0};
        CLEANUP(store_close) struct store *store = crashes ? NULL : directory_open();
        if (crashes) {
            assert_true(crash_after(edit_and_commit));
        } else {
            assert_int_equal(directory_edit(store, "]", ",{\"user\":1}]"), 0);
            assert_int_equal(directory_edit(store, "old", "new"), 0);
            directory_sync(store);
        }
        assert_true(directory_owner_append(kept_printf("/proc/self/fd/%d", held), LINE_1));
        fd_close(&held);
        store = store ? store : directory_open();
        directory_sync(store);
        store_close(&store);
        store = directory_open();
        assert_file(FILE_A, TEXT(EDITED "{\"user\":1}\n" LINE_1));
    }
}

static int reads_count(const struct call *call)
{
    trial->calls += call->type == CALL_READ && strcmp(call_name(call), "a.jsonl") == 0;
    return 0;
}

static size_t reads_after_append(size_t lines, bool reopens)
{
    struct buffer text = {0};
    for (size_t i = 0; i < lines; i++)
        buffer_printf(&text, "{\"n\":%zu,\"text\":\"%0100d\"}\n", i, 0);
    directory_create(kept_buffer(&text).data);
    CLEANUP(store_close) struct store *store = directory_open();
    if (reopens)
        store_close(&store);
    assert_true(directory_owner_append(FILE_A, LINE_1));
    trial->calls = 0;
    seam_intercept(reads_count);
    store = store ? store : directory_open();
    store_refresh(store);
    seam_intercept(NULL);
    assert_contains(directory_entry(store, "conversations", "a.json"), "{\"owner\":1}]");
    assert_int_equal(versions_count(store, VERSIONS_HISTORY), 0);
    return trial->calls;
}

static void an_append_takes_the_same_reads_at_any_size(void **state)
{
    (void)state;
    for (int reopens = 0; reopens < 2; reopens++)
        assert_int_equal(reads_after_append(30000, reopens), reads_after_append(10, reopens));
}

/* Files grow by pieces that end anywhere, and every size that was foretold must prove right. */
static void any_lines_read_as_foretold_and_keep_their_bytes(void **state)
{
    (void)state;
    static const char *const lines[] = {
        "{\"a\":[1,{},[],{\"b\":null}]}\n",
        "{ \"s\" : \"\\u00e9\\n\\\\\" }  \r\n",
        "\n",
        " \r\n",
        "12\n",
        "[\"sixteen bytes on, \\\\u00e9 is no escape, but \\\\\\ud83d\\ude00 is\"]\n",
        "\"a string\"\n",
        "{\"cut\":\n",
        "{} trailing\n",
        "{\"bad\":\"\xff\"}\n",
        "[\"\xc3\xa9\"]\n",
        "\xef\xbb\xbf{\"bom\":1}\n",
        "{\"title\":\"t\",\"timestamp\":1e9}\n"};
    struct random random = random_start();
    for (size_t trials = random_trials(40, 4000); trials > 0; trials--, kept_release()) {
        struct buffer built = buffer_of(TEXT("{\"text\":\"old\"}\n"));
        for (size_t count = random_below(&random, 8); count > 0; count--)
            buffer_add_string(&built, RANDOM_PICK(&random, lines));
        built.size -= random_below(&random, 2);
        const struct text all = kept_buffer(&built);
        size_t written = strlen("{\"text\":\"old\"}");
        directory_create(kept_printf("%.*s", (int)written, all.data));
        CLEANUP(store_close) struct store *store = directory_open();
        for (bool is_edited = false; !is_edited || written < all.size;) {
            if (!is_edited && random_one_in(&random, 3)) {
                assert_int_equal(directory_edit(store, "old", "new"), 0);
                is_edited = true;
            }
            const size_t more = random_below(&random, all.size - written + 1);
            assert_true(
                directory_owner_append(FILE_A, kept_printf("%.*s", (int)more, all.data + written)));
            written += more;
            if (random_one_in(&random, 4))
                directory_sync(store);
            store_refresh(store);
            CLEANUP(file_release) struct file file = {0};
            assert_true(store_find(store, (struct entry_key){"conversations", "a.json"}, &file));
            struct buffer view = {0};
            file_render(&file, &view);
            assert_int_equal(kept_buffer(&view).size, file_size(&file));
        }
        directory_sync(store);
        assert_file(FILE_A, kept_replace(all, "old", "new"));
        assert_int_equal(versions_count(store, VERSIONS_CONFLICTS), 0);
    }
}

int main(void)
{
    trial = trials_prepare(sizeof *trial);
    if (!trial)
        return 1;
    const struct CMUnitTest tests[] = {
        scratch_test(lines_appended_at_any_step_of_a_commit_follow_the_edit),
        scratch_test(a_line_appended_after_a_crash_at_any_step_is_kept_once),
        scratch_test(a_deleted_file_is_archived_whenever_the_process_dies),
        scratch_test(a_line_in_the_replaced_file_is_carried_over_even_after_a_crash),
        scratch_test(an_append_takes_the_same_reads_at_any_size),
        scratch_test(any_lines_read_as_foretold_and_keep_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
