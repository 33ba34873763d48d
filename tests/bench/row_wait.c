/*
 * The longest that a reader and a saver wait while a large job runs on the same mount. The jobs
 * work on checkpoints; the reader has a conversation to itself, and the saver a note.
 */
#include "base/clock.h"
#include "base/file.h"
#include "bench/bench.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#define READ_PATH "mnt/conversations/" BYSTANDER_ID ".json"
#define SAVE_PATH "mnt/notes/" BYSTANDER_ID ".json"
#define READ_SHARE 0.02
#define SAVE_SHARE 0.1

/* A thread that repeats one step, with a pause, and keeps the longest time that it took. */
struct bystander {
    void (*step)(size_t number);
    int64_t pause;
    size_t steps; /* over all jobs */
    int64_t worst;
    atomic_bool stops;
    pthread_t thread;
};

/* None of this can be answered from the kernel's caches. */
static void read_step(size_t number)
{
    struct statx status;
    REQUIRE(statx(AT_FDCWD, READ_PATH, AT_STATX_FORCE_SYNC, STATX_SIZE, &status) == 0);
    REQUIRE(access(LABEL("mnt/conversations/absent-%zu.json", number), F_OK) < 0 &&
            errno == ENOENT);
    _Alignas(4096) char bytes[4096];
    CLEANUP(fd_close) int fd = open(READ_PATH, O_RDONLY | O_DIRECT | O_CLOEXEC);
    REQUIRE(fd >= 0 && read(fd, bytes, sizeof bytes) == (ssize_t)status.stx_size);
    require_count("ids in an entry",
                  count_in_text((struct text){bytes, status.stx_size}, BYSTANDER_ID), 1);
}

static struct label save_title(size_t number)
{
    return label_of("Save %09zu", number);
}

static void save_step(size_t number)
{
    const struct label text = label_of("{\"id\": \"%s\", \"title\": \"%s\", \"body\": \"\"}\n",
                                       BYSTANDER_ID, save_title(number).string);
    time_write(SAVE_PATH, text_of(text.string), sizeof text.string);
}

static void *bystander_run(void *context)
{
    struct bystander *const bystander = context;
    do {
        const int64_t start = clock_monotonic();
        bystander->step(++bystander->steps);
        const int64_t elapsed = clock_monotonic() - start;
        bystander->worst = elapsed > bystander->worst ? elapsed : bystander->worst;
        clock_sleep(bystander->pause);
    } while (!bystander->stops);
    return NULL;
}

static void bystander_start(struct bystander *bystander)
{
    bystander->worst = 0;
    bystander->stops = false;
    REQUIRE(pthread_create(&bystander->thread, NULL, bystander_run, bystander) == 0);
}

static int64_t bystander_stop(struct bystander *bystander)
{
    bystander->stops = true;
    REQUIRE(pthread_join(bystander->thread, NULL) == 0);
    return bystander->worst;
}

/* Each job leaves what it prints in `output`. */

static void nothing_run(const struct corpus *corpus, struct buffer *output)
{
    (void)output;
    clock_sleep((int64_t)corpus->count * SECOND / 200000);
}

static void search_run(const struct corpus *corpus, struct buffer *output)
{
    (void)corpus;
    RUN_INTO(output, ENTRYFS_PROGRAM, "search", "mnt", "revision", "--paths");
}

static void search_view_run(const struct corpus *corpus, struct buffer *output)
{
    (void)corpus;
    RUN_INTO(output, "ls", "-f", "mnt/.search/revision");
}

static void by_run(const struct corpus *corpus, struct buffer *output)
{
    (void)corpus;
    RUN_INTO(output, "ls", "-f", "mnt/.by/session/long");
}

static void backups_run(const struct corpus *corpus, struct buffer *output)
{
    (void)corpus;
    RUN_INTO(output, "ls", "-f", "mnt/.backups/first/checkpoints");
}

static void rewrite_run(const struct corpus *corpus, struct buffer *output)
{
    REQUIRE(rename("owner.json", "store.json") == 0);
    const int64_t deadline = clock_monotonic() + 300 * SECOND;
    do {
        if (clock_monotonic() > deadline)
            report_failure("the mount does not show an outside change");
        clock_sleep(10 * MILLISECOND);
        time_read(corpus_path(corpus, "mnt", corpus->count - 1).string, output);
    } while (count_in_text(buffer_text(output), corpus_title(1).string) == 0);
    /* That entry need not be the last to be merged. This waits for the others. */
    time_sync_directory("mnt");
}

static void restore_run(const struct corpus *corpus, struct buffer *output)
{
    (void)corpus;
    RUN_INTO(output, ENTRYFS_PROGRAM, "restore", "mnt", "first");
}

static void compact_run(const struct corpus *corpus, struct buffer *output)
{
    RUN_INTO(output, ENTRYFS_PROGRAM, "compact", "mnt", "--keep-recent",
             LABEL("%zu", corpus->count / 2));
}

static void listing_check(const struct corpus *corpus, struct text output)
{
    require_count("files listed", count_in_text(output, ".json\n"), corpus->count);
}

static void rewrite_check(const struct corpus *corpus, struct text output)
{
    (void)output;
    corpus_require(1, corpus->count);
}

static void restore_check(const struct corpus *corpus, struct text output)
{
    (void)output;
    corpus_require(0, corpus->count);
}

static void compact_check(const struct corpus *corpus, struct text output)
{
    (void)output;
    corpus_require(0, corpus->count / 2);
}

/* In this order, since each of the last three works on what the one before has left. */
static const struct large_job {
    const char *name;
    void (*run)(const struct corpus *corpus, struct buffer *output);
    void (*check)(const struct corpus *corpus, struct text output); /* null if it is no work */
} JOBS[] = {
    {"nothing", nothing_run, NULL},
    {"entryfs search", search_run, listing_check},
    {"ls .search", search_view_run, listing_check},
    {"ls .by", by_run, listing_check},
    {"ls .backups", backups_run, listing_check},
    {"the owner's rewrite", rewrite_run, rewrite_check},
    {"restore", restore_run, restore_check},
    {"compact", compact_run, compact_check},
};

struct waits {
    struct samples job, read, save;
};

static void round_run(const struct corpus *corpus, struct waits waits[COUNT_OF(JOBS)])
{
    corpus_write_store(corpus, "store.json");
    corpus_write_revision(corpus, "owner.json", 1);
    RUN(ENTRYFS_PROGRAM, "backup", "store.json", "--name", "first");
    MOUNTED mount = mounting_store();
    struct bystander reader = {.step = read_step, .pause = MILLISECOND};
    struct bystander saver = {.step = save_step, .pause = 5 * MILLISECOND};
    CLEANUP(buffer_release) struct buffer output = {0};
    for (size_t i = 0; i < COUNT_OF(JOBS); i++) {
        bystander_start(&reader);
        bystander_start(&saver);
        const int64_t start = clock_monotonic();
        JOBS[i].run(corpus, &output);
        samples_add(&waits[i].job, clock_monotonic() - start);
        /* The job may have work left once its result shows. */
        time_sync_directory("mnt");
        samples_add(&waits[i].read, bystander_stop(&reader));
        samples_add(&waits[i].save, bystander_stop(&saver));
        save_step(++saver.steps);
        time_sync_directory("mnt");
        require_count("last saves in the store",
                      count_in_file("store.json", save_title(saver.steps).string), 1);
        if (JOBS[i].check)
            JOBS[i].check(corpus, buffer_text(&output));
    }
}

void row_wait(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHECKPOINTS, plan_scaled(plan, 200000)};
    struct waits waits[COUNT_OF(JOBS)] = {0};
    for (size_t round = 0; round < (plan->rounds + 1) / 2; round++) {
        round_run(&corpus, waits);
        RUN("rm", "-r", "store.json", "store.json.entryfs");
    }
    for (size_t i = 0; i < COUNT_OF(JOBS); i++) {
        const struct figure job = MEDIAN(JOBS[i].name, &waits[i].job);
        const bool is_work = JOBS[i].check != NULL;
        report_ratio(UNIT_TIME, MEDIAN("the slowest read", &waits[i].read), job,
                     is_work ? READ_SHARE : NO_TARGET);
        report_ratio(UNIT_TIME, MEDIAN("the slowest save", &waits[i].save), job,
                     is_work ? SAVE_SHARE : NO_TARGET);
        samples_release(&waits[i].job);
        samples_release(&waits[i].read);
        samples_release(&waits[i].save);
    }
}
