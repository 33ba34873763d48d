/* Opening a store: who may see its files, and what becomes of state that is not in order. */
#include "store/snapshots.h"
#include "store/sync.h"
#include "support/pairs.h"
#include "support/shell.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define STATE_DB PAIRS_STATE "/state.db"
#define ACCESS_ACL "system.posix_acl_access"

enum {
    STRANGER = 4321
};

static void save_and_commit(const char *pairs)
{
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_int_equal(pairs_save(store, pairs), 0);
    assert_pairs(pairs_sync(store), pairs);
}

static struct text attribute_get(const char *name)
{
    struct buffer value = {0};
    buffer_resize(&value, 256);
    const ssize_t size = getxattr(PAIRS_STORE, name, value.data, value.size);
    const struct text kept = kept_buffer(&value);
    return size < 0 ? TEXT_NONE : (struct text){kept.data, (size_t)size};
}

static void attribute_set(const char *path, const char *name, struct text value)
{
    if (setxattr(path, name, value.data, value.size, 0) < 0)
        test_skip_without("a filesystem with ACLs and extended attributes");
}

/* Lets STRANGER read. */
static void acl_set(const char *path, const char *name)
{
    const uint16_t tags[] = {ACL_USER_OBJ, ACL_USER, ACL_GROUP_OBJ, ACL_MASK, ACL_OTHER};
    const uint16_t rights[] = {7, 4, 0, 4, 0};
    struct buffer acl = {0};
    const uint32_t version = htole32(POSIX_ACL_XATTR_VERSION);
    buffer_add(&acl, (struct text){(const char *)&version, sizeof version});
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        const struct posix_acl_xattr_entry entry = {htole16(tags[i]), htole16(rights[i]),
                                                    htole32(STRANGER)};
        buffer_add(&acl, (struct text){(const char *)&entry, sizeof entry});
    }
    attribute_set(path, name, kept_buffer(&acl));
}

static void a_commit_keeps_the_mode(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *store = pairs_create("a=1");
    chmod(PAIRS_STORE, 0664);
    assert_int_equal(pairs_save(store, "a=2"), 0);
    pairs_sync(store);
    assert_text(shell_output("stat -c %%a " PAIRS_STORE), "664\n");
}

static void a_commit_keeps_the_acl_and_the_attributes(void **state)
{
    (void)state;
    pairs_replace("a=1");
    acl_set(PAIRS_STORE, ACCESS_ACL);
    attribute_set(PAIRS_STORE, "user.origin", TEXT("laptop"));
    const struct text acl = attribute_get(ACCESS_ACL);
    assert_non_null(acl.data);
    save_and_commit("a=2");
    assert_text_equal(attribute_get(ACCESS_ACL), acl);
    assert_text(attribute_get("user.origin"), "laptop");
}

static void a_commit_does_not_pick_up_the_directorys_acl(void **state)
{
    (void)state;
    pairs_replace("a=1");
    acl_set(".", "system.posix_acl_default");
    save_and_commit("a=2");
    assert_null(attribute_get(ACCESS_ACL).data);
}

static void root_leaves_everything_to_the_stores_owner(void **state)
{
    (void)state;
    pairs_replace("a=1");
    if (chown(PAIRS_STORE, STRANGER, STRANGER) < 0)
        test_skip_without("root");
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_int_equal(pairs_save(store, "a=2"), 0);
    pairs_sync(store);
    assert_text(shell_output("find store.json* ! -uid %d -o ! -gid %d", STRANGER, STRANGER), "");
}

static void state_and_snapshots_are_private(void **state)
{
    (void)state;
    pairs_replace("a=1");
    chmod(PAIRS_STORE, 0600);
    const mode_t mask = umask(0);
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_int_equal(pairs_save(store, "a=2"), 0);
    assert_int_equal(snapshots_take(store, "named", NULL, &(struct error){0}), 0);
    umask(mask);
    assert_text(shell_output("find store.json* -perm /077"), "");
    store_close(&store);
    chmod(PAIRS_STATE, 0755);
    store = pairs_open();
    assert_text(shell_output("find store.json* -perm /077"), "");
}

static void only_one_opening_may_write(void **state)
{
    (void)state;
    CLEANUP(store_close) struct store *first = pairs_create("a=1");
    CLEANUP(store_close) struct store *second = NULL;
    struct error error = {0};
    assert_return_code(symlink(PAIRS_STORE, "link.json"), errno);
    assert_int_equal(pairs_try_open("link.json", STORE_WRITE, &second, &error), -EWOULDBLOCK);
    assert_contains(text_of(error.message), "another entryfs process");
    store_close(&first);
    assert_int_equal(pairs_try_open("link.json", STORE_WRITE, &second, &error), 0);
}

static void a_read_only_store_says_why(void **state)
{
    (void)state;
    pairs_replace("a=1");
    chmod(PAIRS_STORE, 0444);
    CLEANUP(store_close) struct store *store = NULL;
    struct error error = {0};
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_WRITE, &store, &error), -EROFS);
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_WRITE_IF_ALLOWED, &store, &error), 0);
    assert_contains(text_of(store_info(store)->read_only_reason), "chmod");
    assert_int_equal(pairs_save(store, "a=2"), -EROFS);
    assert_text(disk_list("."), PAIRS_STORE);
}

static void assert_reading_writes_nothing(const char *expected)
{
    const char *const survey = "find . -printf '%p %i %s %m %T@\\n' | sort";
    const struct text before = shell_output("%s", survey);
    struct store *store = NULL;
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_READ, &store, &(struct error){0}), 0);
    assert_pairs(pairs_of_store(store), expected);
    assert_int_equal(pairs_save(store, "a=9"), -EROFS);
    assert_int_equal(store_sync(store, &(struct error){0}), 0);
    store_close(&store);
    assert_text_equal(shell_output("%s", survey), before);
}

static void reading_writes_nothing(void **state)
{
    (void)state;
    pairs_replace("a=1");
    assert_reading_writes_nothing("a=1");
    save_and_commit("a=2");
    assert_reading_writes_nothing("a=2");
    disk_write(STATE_DB, TEXT("this is no database, though it is long enough to have a header"));
    assert_reading_writes_nothing("a=2");
}

static void reading_shows_the_queue_in_a_leftover_log_and_leaves_it(void **state)
{
    (void)state;
    struct store *store = pairs_create("a=1");
    assert_int_equal(pairs_save(store, "a=2"), 0);
    shell_output("cp -a " PAIRS_STATE " crashed");
    store_close(&store);
    shell_output("rm -r " PAIRS_STATE " && mv crashed " PAIRS_STATE " && test -s " STATE_DB "-wal");
    assert_reading_writes_nothing("a=2");
}

static void opening_for_writing_leaves_the_store_file_untouched(void **state)
{
    (void)state;
    pairs_replace("a=1");
    const struct text before = shell_output("stat -c '%%i %%y %%z' " PAIRS_STORE);
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_int_equal(pairs_save(store, "a=1"), 0);
    pairs_sync(store);
    assert_text_equal(shell_output("stat -c '%%i %%y %%z' " PAIRS_STORE), before);
    assert_text(disk_list(PAIRS_STATE "/backups"), "");
}

static void assert_opens_with_notice(const char *notice)
{
    CLEANUP(store_close) struct store *store = pairs_open();
    assert_contains(text_of(store_info(store)->notice), notice);
    assert_int_equal(pairs_save(store, "b=1"), 0);
    assert_pairs(pairs_sync(store), "a=2 b=1");
    store_close(&store);
    store = pairs_open();
    assert_null(store_info(store)->notice);
}

static void a_missing_state_db_starts_afresh(void **state)
{
    (void)state;
    pairs_replace("a=1");
    save_and_commit("a=2");
    unlink(STATE_DB);
    assert_opens_with_notice("was missing");
}

static void a_damaged_state_db_is_set_aside(void **state)
{
    (void)state;
    static const char *const damages[] = {
        "dd if=/dev/zero of=" STATE_DB " bs=100 count=1 conv=notrunc",
        "dd if=/dev/zero of=" STATE_DB " bs=4096 seek=2 count=6 conv=notrunc",
        "truncate -s 5000 " STATE_DB,
    };
    for (size_t i = 0; i < COUNT_OF(damages); i++) {
        pairs_replace("a=1");
        save_and_commit("a=2");
        shell_output("%s && cp " STATE_DB " damaged", damages[i]);
        assert_opens_with_notice("set aside");
        shell_output("cmp damaged " STATE_DB ".damaged-*[0-9] && rm -r " PAIRS_STATE);
    }
}

static void state_db_edit(const char *sql)
{
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(STATE_DB, &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

static void a_damaged_queued_save_never_reaches_the_store(void **state)
{
    (void)state;
    struct store *store = pairs_create("a=2");
    assert_int_equal(pairs_save(store, "a=3"), 0);
    store_close(&store);
    state_db_edit("UPDATE texts SET text = replace(text, '3', '4')");
    assert_opens_with_notice("set aside");
}

static void a_newer_state_db_is_refused_and_left_alone(void **state)
{
    (void)state;
    pairs_replace("a=1");
    save_and_commit("a=2");
    state_db_edit("PRAGMA user_version = 99");
    const struct text before = disk_read(STATE_DB);
    struct store *store = NULL;
    struct error error = {0};
    assert_int_equal(pairs_try_open(PAIRS_STORE, STORE_WRITE, &store, &error), -EPROTONOSUPPORT);
    assert_contains(text_of(error.message), "version 99");
    assert_file(STATE_DB, before);
}

static void a_leftover_copy_is_kept_when_no_state_db_explains_it(void **state)
{
    (void)state;
    pairs_replace("a=1");
    save_and_commit("a=2");
    unlink(STATE_DB);
    disk_write(PAIRS_STORE ".entryfs-tmp1", pairs_text("z=1"));
    struct store *store = pairs_open();
    assert_text_equal(shell_output("cat " PAIRS_STATE "/backups/unmerged-*"), pairs_text("z=1"));
    assert_text(disk_list("."), PAIRS_STORE " " PAIRS_STATE);
    store_close(&store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_commit_keeps_the_mode),
        scratch_test(a_commit_keeps_the_acl_and_the_attributes),
        scratch_test(a_commit_does_not_pick_up_the_directorys_acl),
        scratch_test(root_leaves_everything_to_the_stores_owner),
        scratch_test(state_and_snapshots_are_private),
        scratch_test(only_one_opening_may_write),
        scratch_test(a_read_only_store_says_why),
        scratch_test(reading_writes_nothing),
        scratch_test(reading_shows_the_queue_in_a_leftover_log_and_leaves_it),
        scratch_test(opening_for_writing_leaves_the_store_file_untouched),
        scratch_test(a_missing_state_db_starts_afresh),
        scratch_test(a_damaged_state_db_is_set_aside),
        scratch_test(a_damaged_queued_save_never_reaches_the_store),
        scratch_test(a_newer_state_db_is_refused_and_left_alone),
        scratch_test(a_leftover_copy_is_kept_when_no_state_db_explains_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
