/* Readers, savers and users of the views at once, and what each may count on meanwhile. */
#include "base/file.h"
#include "base/time.h"
#include "mount/test_files.h"
#include "support/fake_clock.h"
#include "support/random.h"
#include "support/volume.h"

#include <dirent.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/wait.h>

enum {
    NOTES = 24,
    SAVERS = 2,
    READERS = 2,
    BROWSERS = 2,
    TEXT_MAX = 160 << 10,
};

struct path {
    char string[2 * NAME_MAX];
};

#define PATH(...) (path_of(__VA_ARGS__).string)

static PRINTF_LIKE(1, 2) struct path path_of(const char *format, ...)
{
    struct path path;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(path.string, sizeof path.string, format, arguments);
    va_end(arguments);
    return path;
}

/* Each version is longer than the one before. Every eighth note is large enough to be slow work. */
static void note_render(size_t note, int version, struct buffer *out)
{
    buffer_printf(out, "{\"v\":%d,\"id\":\"n%zu\",\"title\":\"n%zu\",\"body\":\"", version, note,
                  note);
    const size_t filler = (note % 8 == 0 ? 140 << 10 : 100) + (size_t)version;
    buffer_resize(out, out->size + filler);
    if (!out->failed)
        memset(out->data + out->size - filler, 'a' + version % 26, filler);
    buffer_add(out, TEXT("\",\"tags\":[\"busy\"],\"createdAt\":1}\n"));
}

struct race {
    atomic_int saved[NOTES]; /* the last version whose save has returned */
    atomic_bool is_over;
    const char *_Atomic fault;
    size_t saves; /* for each saver */
};

struct client {
    pthread_t thread;
    struct race *race;
    struct random random;
    size_t index;
};

static void race_require(struct race *race, bool condition, const char *fault)
{
    if (!condition)
        race->fault = fault;
}

static void note_check(struct race *race, size_t note)
{
    CLEANUP(buffer_release) struct buffer found = {0}, least = {0}, expected = {0};
    const struct path path = path_of("mnt/notes/n%zu.json", note);
    const int at_least = race->saved[note];
    note_render(note, at_least, &least);
    struct stat status;
    race_require(race, stat(path.string, &status) == 0 && (size_t)status.st_size >= least.size,
                 "a stat failed, or gave an old size");
    race_require(race, file_read_path(path.string, TEXT_MAX, &found) == 0, "a read failed");
    const int version = found.size > 5 ? (int)strtol(buffer_string(&found) + 5, NULL, 10) : 0;
    note_render(note, version, &expected);
    race_require(race, text_equal(buffer_text(&found), buffer_text(&expected)), "a read was torn");
    race_require(race, version >= at_least, "a read was stale");
}

/* Returns how many names there are, but for those with a dot in front. Looks at each. */
static size_t directory_walk(const char *path)
{
    DIR *const stream = opendir(path);
    size_t count = 0;
    for (const struct dirent *found; stream && (found = readdir(stream));)
        count += found->d_name[0] != '.' &&
                 fstatat(dirfd(stream), found->d_name, &(struct stat){0}, 0) == 0;
    if (stream)
        closedir(stream);
    return count;
}

static void *saver_run(void *context)
{
    struct client *const client = context;
    struct race *const race = client->race;
    const struct path temporary = path_of("mnt/notes/.new%zu", client->index);
    for (size_t i = 0; i < race->saves && !race->fault; i++) {
        const size_t note = random_below(&client->random, NOTES / SAVERS) * SAVERS + client->index;
        const struct path path = path_of("mnt/notes/n%zu.json", note);
        const bool renames = random_one_in(&client->random, 3);
        CLEANUP(buffer_release) struct buffer text = {0};
        note_render(note, race->saved[note] + 1, &text);
        race_require(race,
                     disk_try_write((renames ? &temporary : &path)->string, buffer_text(&text)) ==
                             0 &&
                         (!renames || rename(temporary.string, path.string) == 0),
                     "a save failed");
        race->saved[note]++;
        note_check(race, note);
    }
    return NULL;
}

static void *reader_run(void *context)
{
    struct client *const client = context;
    while (!client->race->is_over) {
        if (random_one_in(&client->random, 8))
            race_require(client->race, directory_walk("mnt/notes") == NOTES,
                         "a listing was not whole");
        note_check(client->race, random_below(&client->random, NOTES));
        usleep(1000);
    }
    return NULL;
}

static void *browser_run(void *context)
{
    static const char *const WHOLE[] = {"mnt/.search/busy", "mnt/.by/tag/busy", "mnt/.text/notes",
                                        "mnt/.markdown/notes"};
    static const char *const OTHERS[] = {"mnt/.history/notes/n0", "mnt/.backups", "mnt/.rejected"};
    struct client *const client = context;
    while (!client->race->is_over) {
        race_require(client->race, directory_walk(RANDOM_PICK(&client->random, WHOLE)) == NOTES,
                     "a view was not whole");
        directory_walk(RANDOM_PICK(&client->random, OTHERS));
        CLEANUP(buffer_release) struct buffer text = {0};
        const size_t note = random_below(&client->random, NOTES);
        race_require(client->race,
                     file_read_path(PATH("mnt/.text/notes/n%zu.md", note), 2 * TEXT_MAX, &text) ==
                             0 &&
                         text.size > 100,
                     "a transcript could not be read");
        usleep(1000);
    }
    return NULL;
}

static void race_run(struct race *race, struct random *random)
{
    struct client clients[SAVERS + READERS + BROWSERS];
    race->is_over = false;
    for (size_t i = COUNT_OF(clients); i-- > 0;) {
        clients[i] = (struct client){.race = race, .random = {random_next(random)}, .index = i};
        assert_int_equal(pthread_create(&clients[i].thread, NULL,
                                        i < SAVERS             ? saver_run
                                        : i < SAVERS + READERS ? reader_run
                                                               : browser_run,
                                        &clients[i]),
                         0);
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        race->is_over = i >= SAVERS;
        pthread_join(clients[i].thread, NULL);
    }
    if (race->fault)
        test_fail("%s", race->fault);
}

static struct mount *notes_mount(void)
{
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    assert_works(unlink(ENTRY));
    for (size_t note = 0; note < NOTES; note++) {
        CLEANUP(buffer_release) struct buffer text = {0};
        note_render(note, 0, &text);
        disk_write(PATH("mnt/notes/n%zu.json", note), buffer_text(&text));
    }
    return mount;
}

static void saves_check(const struct race *race)
{
    CLEANUP(buffer_release) struct buffer versions = {0};
    for (size_t note = 0; note < NOTES; note++)
        buffer_printf(&versions, "%d\n", race->saved[note]);
    assert_text_equal(shell_output("jq '.notes[].v' store.json"), buffer_text(&versions));
}

/* Each round has a fresh mount, so that first listings and first reads take part. */
static void readers_savers_and_views_run_side_by_side(void **state)
{
    (void)state;
    struct random random = random_start();
    struct mount *const mount = notes_mount();
    struct race race = {.saves = 15};
    for (size_t round = random_trials(3, 100); round > 0; round--) {
        mount_restart(mount);
        race_run(&race, &random);
    }
    mount_stop(mount);
    saves_check(&race);
}

/* Each pause lets the packer begin, and each rewrite starts the text cache's writer. */
static void background_threads_work_beside_them(void **state)
{
    (void)state;
    struct random random = random_start();
    struct mount *const mount = notes_mount();
    mount_stop(mount);
    setenv("ENTRYFS_TEST_CACHE", "1", 1);
    mount->has_fake_clock = true; /* only that build has the small cache */
    mount_start(mount);
    unsetenv("ENTRYFS_TEST_CACHE");
    const pid_t follower = shell_start("exec entryfs log mnt --follow --since 1h >followed", 1, 2);
    shell_await("test -s followed");
    struct race race = {.saves = 8};
    for (size_t round = random_trials(2, 50); round > 0; round--) {
        race_run(&race, &random);
        shell_output("entryfs sync mnt && echo >>store.json");
        fake_clock_advance(SECOND);
    }
    race_run(&race, &random);
    mount_stop(mount);
    assert_int_equal(shell_finish(follower), 0);
    saves_check(&race);
}

/* Each change is to a file that the mount has had time to prepare for this reader. */
static void what_is_prepared_for_a_reader_follows_changes(void **state)
{
    (void)state;
    CLEANUP(buffer_release) struct buffer pairs = {0};
    for (int i = 0; i < 600; i++)
        buffer_printf(&pairs, "%sk%d=old", i > 0 ? " " : "", i);
    items_mount(buffer_string(&pairs), NULL);
    DIR *const stream = opendir("mnt/items");
    assert_non_null(stream);
    const char *ids[600];
    size_t count = 0;
    for (const struct dirent *found; (found = readdir(stream)) && count < COUNT_OF(ids);) {
        if (found->d_name[0] == '.')
            continue;
        ids[count++] = kept_printf("%.*s", (int)strcspn(found->d_name, "."), found->d_name);
        if (count == 1)
            shell_output("sed -i s/old/older/g " PAIRS_STORE " && entryfs sync mnt");
    }
    closedir(stream);
    assert_int_equal(count, COUNT_OF(ids));
    for (size_t i = 0; i < count; i++) {
        const bool is_saved = i % 100 == 50;
        if (is_saved)
            assert_int_equal(item_save(ids[i], "saved again"), 0);
        const off_t size = status_of(item_path(ids[i])).st_size;
        assert_string_equal(item_value(item_path(ids[i])), is_saved ? "saved again" : "older");
        assert_int_equal(disk_read(item_path(ids[i])).size, size);
    }
}

/* An O_PATH descriptor of a file whose overwrite the mount has expected, but no longer does. */
static int path_fd_after_overwrites(void)
{
    items_mount("a=1 b=1 c=1 d=1", NULL);
    assert_int_equal(item_save("a", "2"), 0);
    assert_int_equal(item_save("b", "2"), 0);
    const int fd = fd_open(item_path("c"), O_PATH);
    status_of(item_path("d"));
    status_of(item_path("c"));
    return fd;
}

static void a_save_through_a_path_descriptor_shows_by_name(void **state)
{
    (void)state;
    int fd = path_fd_after_overwrites();
    const struct text text = TEXT("{\"id\":\"c\",\"value\":\"much longer than it was at first\"}");
    const int result = disk_try_write(PATH("/proc/self/fd/%d", fd), text);
    fd_close(&fd);
    assert_int_equal(result, 0);
    items_sync();
    assert_int_equal(status_of(item_path("c")).st_size, text.size);
}

static void a_read_through_a_path_descriptor_is_the_base_of_a_save(void **state)
{
    (void)state;
    int fd = path_fd_after_overwrites();
    const struct text before = disk_read(PATH("/proc/self/fd/%d", fd));
    fd_close(&fd);
    assert_contains(before, "1");
    shell_output("echo '{\"id\":\"c\",\"value\":\"1\",\"w\":1}' >mnt/items/c.json");
    assert_int_equal(item_save("c", "3"), 0);
    assert_text(shell_output("jq -j '.value, .w' mnt/items/c.json"), "31");
}

/* A child writes after the opener has closed, so only the release can save. */
static void a_save_that_is_left_to_the_release_shows_in_the_next_read(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    for (int round = 0; round < 30; round++) {
        const char *const text = kept_printf(NOTE("renew", "%d"), round);
        int go[2];
        assert_works(pipe2(go, O_CLOEXEC));
        const int fd = fd_open(ENTRY, O_WRONLY | O_TRUNC);
        const pid_t child = fork();
        if (child == 0)
            _exit(read(go[0], &(char){0}, 1) < 1 || write(fd, text, strlen(text)) < 0);
        close(fd);
        fd_close(&(int){go[0]});
        assert_int_equal(write(go[1], "", 1), 1);
        close(go[1]);
        int status = -1;
        assert_true(waitpid(child, &status, 0) == child && status == 0);
        assert_file(ENTRY, text_of(text));
    }
}

/* The kernel may forget the file before the thread that has answered the read is back. */
static void a_side_file_may_go_as_soon_as_it_is_read(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    for (int round = 0; round < 300; round++) {
        disk_write("mnt/side", TEXT("text"));
        CLEANUP(fd_close) int fd = fd_open("mnt/side", O_RDONLY);
        assert_works(unlink("mnt/side"));
        assert_text(fd_text(fd), "text");
    }
}

struct contest {
    atomic_int holders;
    atomic_int finished;
    atomic_bool has_failed;
};

static void *locker_run(void *context)
{
    struct contest *const contest = context;
    CLEANUP(fd_close) int fd = open(ENTRY, O_RDWR | O_CLOEXEC);
    for (int round = 0; round < 4; round++) {
        if (flock(fd, LOCK_EX) < 0 || ++contest->holders > 1)
            contest->has_failed = true;
        usleep(20 * 1000);
        contest->holders--;
        if (flock(fd, LOCK_UN) < 0)
            contest->has_failed = true;
    }
    contest->finished++;
    return NULL;
}

/* Giving a new holder the text of a large entry is slow work, and any close can come meanwhile. */
static void a_lock_that_is_being_granted_goes_to_nobody_else(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, text_of(kept_printf(NOTE("renew", "%0*d"), 4 << 20, 0)));
    disk_write("mnt/side", TEXT("text"));
    int side = fd_open("mnt/side", O_RDONLY);
    struct contest contest = {0};
    pthread_t lockers[3];
    for (size_t i = 0; i < COUNT_OF(lockers); i++)
        assert_int_equal(pthread_create(&lockers[i], NULL, locker_run, &contest), 0);
    while (contest.finished < (int)COUNT_OF(lockers)) {
        close(fcntl(side, F_DUPFD_CLOEXEC, 0));
        usleep(100);
    }
    for (size_t i = 0; i < COUNT_OF(lockers); i++)
        pthread_join(lockers[i], NULL);
    fd_close(&side);
    assert_false(contest.has_failed);
}

static void reads_go_on_while_a_save_waits_for_the_disk(void **state)
{
    (void)state;
    volume_format("disk.img");
    volume_mount("-o loop disk.img", "disk");
    disk_write(VOLUME_STORE, pairs_text("a=1 b=2"));
    volume_serve();
    disk_write("new.json", TEXT("{\"id\":\"a\",\"v\":\"3\"}"));
    status_of("mnt/items"); /* the first lookup makes its real directory */
    shell_output("fsfreeze -f disk");
    const pid_t saver = shell_start("exec cp new.json mnt/items/a.json", 1, 2);
    const bool has_saved = shell_ends_within(saver, 200 * MILLISECOND);
    /* Python and Perl ask of each file that they open whether it is a terminal. */
    const pid_t reader = shell_start("grep -q 2 mnt/items/b.json && ! test -t 0 <mnt/items/b.json "
                                     "&& ls -l mnt/items mnt/.search/b >&2",
                                     1, 2);
    const bool has_read = shell_ends_within(reader, shell_patience() / 3);
    shell_output("fsfreeze -u disk");
    assert_true(has_read && !has_saved);
    assert_int_equal(shell_finish(reader), 0);
    assert_int_equal(shell_finish(saver), 0);
    assert_contains(disk_read("mnt/items/a.json"), "3");
}

#define ATTACHMENT "0123456789abcdef0123456789abcdef.png"

/* A lease on the real file holds up the view's open. */
static void reads_and_saves_go_on_while_a_view_waits(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("mkdir -p store.json.entryfs/attachments");
    disk_write("store.json.entryfs/attachments/" ATTACHMENT, TEXT("picture"));
    int leased = fd_open("store.json.entryfs/attachments/" ATTACHMENT, O_RDONLY);
    assert_true(signal(SIGIO, SIG_IGN) != SIG_ERR);
    assert_works(fcntl(leased, F_SETLEASE, F_WRLCK));
    const pid_t viewer = shell_start("exec grep -q picture mnt/.attachments/" ATTACHMENT, 1, 2);
    shell_await_blocked(viewer);
    disk_write(ENTRY, TEXT(NOTE("renew", "Zebra")));
    assert_contains(disk_read(ENTRY), "Zebra");
    assert_int_equal(directory_walk("mnt/.search/Zebra"), 1);
    assert_false(shell_ends_within(viewer, 0));
    fd_close(&leased);
    assert_int_equal(shell_finish(viewer), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(readers_savers_and_views_run_side_by_side),
        mount_test(background_threads_work_beside_them),
        mount_test(what_is_prepared_for_a_reader_follows_changes),
        mount_test(a_save_through_a_path_descriptor_shows_by_name),
        mount_test(a_read_through_a_path_descriptor_is_the_base_of_a_save),
        mount_test(a_save_that_is_left_to_the_release_shows_in_the_next_read),
        mount_test(a_side_file_may_go_as_soon_as_it_is_read),
        mount_test(a_lock_that_is_being_granted_goes_to_nobody_else),
        volume_test(reads_go_on_while_a_save_waits_for_the_disk),
        mount_test(reads_and_saves_go_on_while_a_view_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
