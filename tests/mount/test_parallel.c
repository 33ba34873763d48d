/* Many writers at once, and readers beside a writer. */
#include "base/file.h"
#include "support/mount.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ENTRY "mnt/notes/busy.json"

enum {
    SAVES = 1000,
    READERS = 3,
    VERSION_SIZE_MAX = 16 * 1024,
};

static void a_hundred_writers_make_a_hundred_entries(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output("for i in {1..100}; do"
                 "  cat <<<\"{\\\"title\\\": \\\"note $i\\\"}\" >mnt/notes/n$i.json & pids+=($!);"
                 "done; for pid in \"${pids[@]}\"; do wait $pid || exit; done");
    assert_text(shell_output("entryfs sync mnt && jq '[.notes[1:][] | select(.title == \"note \" + "
                             ".id[1:]) | .id] | unique | length' store.json"),
                "100\n");
    assert_text(shell_output("ls mnt/notes | wc -l"), "101\n");
    assert_text(disk_list("mnt/.rejected"), "");
}

static void parallel_checkpoints_get_their_own_sequence_numbers(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    shell_output(
        "for i in {1..30}; do"
        "  echo '{\"session_id\": \"debug\", \"message\": \"m\"}' >mnt/checkpoints/$i.json &"
        "done; wait; entryfs sync mnt");
    shell_output("jq -e '[.checkpoints[].sequence_number] | sort == [range(33)]' store.json");
}

/* Versions differ in every page, and their sizes go up and down across several. */
static struct text version_text(int number, char out[static VERSION_SIZE_MAX])
{
    int size = sprintf(out, "{\"title\": \"%d\", \"id\": \"busy\", \"body\": \"", number);
    const int filler = number * 7919 % (VERSION_SIZE_MAX - 200);
    memset(out + size, 'a' + number % 26, (size_t)filler);
    size += filler;
    size += sprintf(out + size, "\", \"tags\": [], \"createdAt\": \"2026-01-01T00:00:00Z\"}\n");
    return (struct text){out, (size_t)size};
}

struct race {
    atomic_int saved; /* the last version whose save has returned */
    atomic_bool is_over;
    atomic_int reads, failed, torn, stale;
};

static void read_once(struct race *race)
{
    char found[VERSION_SIZE_MAX + 1];
    char expected[VERSION_SIZE_MAX];
    const int at_least = race->saved;
    CLEANUP(fd_close) int fd = open(ENTRY, O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    ssize_t count = -1;
    while (fd >= 0 && (count = read(fd, found + size, VERSION_SIZE_MAX - size)) > 0)
        size += (size_t)count;
    found[size] = '\0';
    const int number = (int)strtol(found + strcspn(found, "0123456789"), NULL, 10);
    race->reads++;
    if (count < 0)
        race->failed++;
    else if (!text_equal((struct text){found, size}, version_text(number, expected)))
        race->torn++;
    else if (number < at_least)
        race->stale++;
}

static void *read_until_over(void *argument)
{
    struct race *const race = argument;
    while (!race->is_over) {
        read_once(race);
        usleep(200);
    }
    return NULL;
}

static int save_in_place(struct text text)
{
    return disk_try_write(ENTRY, text);
}

static int save_by_rename(struct text text)
{
    const int result = disk_try_write("mnt/notes/.new", text);
    return result == 0 && rename("mnt/notes/.new", ENTRY) < 0 ? -errno : result;
}

static void race_run(int (*save)(struct text text))
{
    char text[VERSION_SIZE_MAX];
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, version_text(0, text));
    struct race race = {0};
    pthread_t readers[READERS];
    for (size_t i = 0; i < READERS; i++)
        assert_int_equal(pthread_create(&readers[i], NULL, read_until_over, &race), 0);
    int result = 0;
    while (race.saved < SAVES && (result = save(version_text(race.saved + 1, text))) == 0) {
        race.saved++;
        read_once(&race);
    }
    race.is_over = true;
    for (size_t i = 0; i < READERS; i++)
        pthread_join(readers[i], NULL);

    assert_int_equal(result, 0);
    assert_true(race.reads > SAVES + READERS);
    assert_int_equal(race.failed, 0);
    assert_int_equal(race.torn, 0);
    assert_int_equal(race.stale, 0);
    assert_text(shell_output("entryfs sync mnt && jq -j '.notes[1].title' store.json"), "1000");
}

static void readers_get_whole_fresh_versions_during_saves_in_place(void **state)
{
    (void)state;
    race_run(save_in_place);
}

static void readers_get_whole_fresh_versions_during_saves_by_rename(void **state)
{
    (void)state;
    race_run(save_by_rename);
}

static void an_open_descriptor_keeps_its_version(void **state)
{
    (void)state;
    char text[VERSION_SIZE_MAX];
    char found[VERSION_SIZE_MAX];
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, version_text(1, text));
    CLEANUP(fd_close) int fd = open(ENTRY, O_RDONLY | O_CLOEXEC);
    disk_write(ENTRY, version_text(2, text));
    assert_file(ENTRY, version_text(2, text));
    const ssize_t size = read(fd, found, sizeof found);
    assert_true(size > 0);
    assert_text_equal(((struct text){found, (size_t)size}), version_text(1, text));
}

#define BUSY(title, tags)                                                                          \
    "{\"id\":\"busy\",\"title\":\"" title "\",\"body\":\"\",\"tags\":[" tags "],\"createdAt\":1}"

struct tagger {
    pthread_t thread;
    pthread_barrier_t *have_read;
    int number;
    bool has_saved;
};

static void *tagger_run(void *context)
{
    struct tagger *const tagger = context;
    CLEANUP(buffer_release) struct buffer text = {0};
    const int result = file_read_path(ENTRY, VERSION_SIZE_MAX, &text);
    pthread_barrier_wait(tagger->have_read);
    FILE *const file = result == 0 ? fopen(ENTRY, "we") : NULL;
    tagger->has_saved =
        file && fprintf(file, BUSY("One", "\"%d\""), tagger->number) > 0 && fclose(file) == 0;
    return NULL;
}

static void threads_that_each_add_a_tag_keep_them_all(void **state)
{
    (void)state;
    mount_sample("entryfs.json", NULL);
    disk_write(ENTRY, TEXT(BUSY("One", "")));
    struct tagger taggers[8];
    pthread_barrier_t have_read;
    pthread_barrier_init(&have_read, NULL, COUNT_OF(taggers));
    for (size_t i = 0; i < COUNT_OF(taggers); i++) {
        taggers[i] = (struct tagger){.have_read = &have_read, .number = (int)i};
        assert_int_equal(pthread_create(&taggers[i].thread, NULL, tagger_run, &taggers[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(taggers); i++) {
        pthread_join(taggers[i].thread, NULL);
        assert_true(taggers[i].has_saved);
    }
    pthread_barrier_destroy(&have_read);
    assert_text(shell_output("jq -j '.tags | sort | add' " ENTRY), "01234567");
}

/* The ways in which a pool's other thread can share in a save. */
enum share {
    SHARE_SAVE,
    SHARE_READ_AND_OPEN,
    SHARE_READ_AND_SAVE,
};

struct task {
    enum share share;
    int fd;
};

static void tag_save(struct task *task)
{
    (void)dprintf(task->fd, BUSY("One", "\"tag\""));
    fd_close(&task->fd);
}

static void *task_run(void *context)
{
    struct task *const task = context;
    CLEANUP(buffer_release) struct buffer text = {0};
    if (task->share != SHARE_SAVE)
        (void)file_read_path(ENTRY, VERSION_SIZE_MAX, &text);
    task->fd = open(ENTRY, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (task->share != SHARE_READ_AND_OPEN)
        tag_save(task);
    return NULL;
}

static void a_pool_of_threads_can_undo_its_own_change(void **state)
{
    (void)state;
    struct mount *const mount = mount_sample("entryfs.json", NULL);
    for (enum share share = SHARE_SAVE; share <= SHARE_READ_AND_SAVE; share++) {
        disk_write(ENTRY, TEXT(BUSY("One", "")));
        disk_read(ENTRY);
        struct task task = {share, -1};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, task_run, &task), 0);
        pthread_join(thread, NULL);
        if (share == SHARE_READ_AND_OPEN)
            tag_save(&task);
        assert_text(shell_output("jq -c .tags " ENTRY), "[\"tag\"]\n");
        disk_write(ENTRY,
                   text_of(share == SHARE_READ_AND_SAVE ? BUSY("One", "") : BUSY("Two", "")));
        assert_text(shell_output("jq -c .tags " ENTRY), "[]\n");
        mount_restart(mount);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        mount_test(a_hundred_writers_make_a_hundred_entries),
        mount_test(parallel_checkpoints_get_their_own_sequence_numbers),
        mount_test(readers_get_whole_fresh_versions_during_saves_in_place),
        mount_test(readers_get_whole_fresh_versions_during_saves_by_rename),
        mount_test(an_open_descriptor_keeps_its_version),
        mount_test(threads_that_each_add_a_tag_keep_them_all),
        mount_test(a_pool_of_threads_can_undo_its_own_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
