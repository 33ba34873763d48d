/* The same steps at one size and at ten times that, in turns. */
#include "base/clock.h"
#include "bench/bench.h"
#include "bench/free_memory.h"

enum {
    STEPS_MAX = 8,
    PIECE_SIZE = 4096,
};

/* Ten times the work, with room for caches that the larger no longer fits. Quadratic is 100. */
#define GROWTH_MAX 15

struct steps {
    struct step {
        const char *name;
        enum unit unit;
        struct samples samples;
    } items[STEPS_MAX];
    size_t next;
};

static void step_note(struct steps *steps, const char *name, enum unit unit, int64_t value)
{
    REQUIRE(steps->next < STEPS_MAX);
    struct step *const step = &steps->items[steps->next++];
    step->name = name;
    step->unit = unit;
    samples_add(&step->samples, value);
}

static void growth_measure(size_t rounds, size_t size, void (*trial)(size_t size, struct steps *))
{
    struct steps small = {0}, large = {0};
    for (size_t round = 0; round < rounds; round++) {
        small.next = large.next = 0;
        trial(size, &small);
        RUN("rm", "-r", "store.json", "store.json.entryfs");
        trial(10 * size, &large);
        RUN("rm", "-r", "store.json", "store.json.entryfs");
    }
    for (size_t i = 0; i < large.next; i++) {
        struct step *const step = &large.items[i];
        report_ratio(step->unit, MEDIAN(step->name, &step->samples),
                     MEDIAN("at a tenth of the size", &small.items[i].samples), GROWTH_MAX);
        samples_release(&step->samples);
        samples_release(&small.items[i].samples);
    }
}

static int64_t listing_time(const struct corpus *corpus)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const int64_t elapsed =
        RUN_INTO(&output, "ls", "-l", LABEL("mnt/%s", corpus->dialect->directory));
    require_count("files listed", count_in_text(buffer_text(&output), ".json\n"), corpus->count);
    return elapsed;
}

/* Saves one entry in `interval`, and then removes those. */
static void store_trial(const struct corpus *corpus, size_t interval, struct steps *steps)
{
    corpus_write_store(corpus, "store.json");
    step_note(steps, "check", UNIT_TIME, RUN(ENTRYFS_PROGRAM, "check", "store.json"));
    MOUNTED mount = mounting_store();
    step_note(steps, "mount", UNIT_TIME, mount.startup);
    step_note(steps, "first ls -l", UNIT_TIME, listing_time(corpus));
    step_note(steps, "search", UNIT_TIME, RUN(ENTRYFS_PROGRAM, "search", "mnt", RARE_WORD));

    const size_t count = (corpus->count + interval - 1) / interval;
    int64_t elapsed = 0;
    for (size_t i = 0; i < count; i++)
        elapsed += corpus_save(corpus, mount.directory, i * interval, 1);
    step_note(steps, "save some, and sync", UNIT_TIME, elapsed + time_sync_directory("mnt"));
    corpus_require(1, count);

    const int64_t start = clock_monotonic();
    for (size_t i = 0; i < count; i++)
        REQUIRE(remove(corpus_path(corpus, mount.directory, i * interval).string) == 0);
    time_sync_directory(mount.directory);
    step_note(steps, "remove those, and sync", UNIT_TIME, clock_monotonic() - start);
    corpus_require(1, 0);
    step_note(steps, "peak memory", UNIT_BYTES, usage_take_peak(mount.pid));
}

static void many_trial(size_t count, struct steps *steps)
{
    store_trial(&(struct corpus){&DIALECT_NOTES, count}, 20, steps);
}

static void huge_trial(size_t count, struct steps *steps)
{
    store_trial(&(struct corpus){&DIALECT_CHATGPT, count}, 1000, steps);
}

static void large_trial(size_t size, struct steps *steps)
{
    static const char path[] = "mnt/conversations/large.json";
    CLEANUP(buffer_release) struct buffer text = {0};
    CLEANUP(buffer_release) struct buffer copy = {0};
    buffer_printf(&text, "{\"id\": \"large\", \"timestamp\": \"2026-03-14\", \"messages\": [\n");
    for (uint64_t i = 0; text.size < size && !text.failed; i++) {
        buffer_add_string(&text, "{\"role\": \"user\", \"content\": \"");
        prose_add(&text, i, 1000);
        buffer_add_string(&text, "\"},\n");
    }
    buffer_printf(&text, "{\"role\": \"user\", \"content\": \"%s\"}]}\n", corpus_title(1).string);
    REQUIRE(!text.failed);
    corpus_write_store(&(struct corpus){&DIALECT_NATIVE, 1}, "store.json");
    MOUNTED mount = mounting_store();
    /* Or the larger read would also pay for this program's fresh pages, and the smaller not. */
    buffer_resize(&copy, text.size + MEGABYTE);
    for (size_t revision = 1; revision <= 2; revision++) {
        *(char *)memrchr(text.data, '1', text.size) = (char)('0' + revision);
        const int64_t elapsed = time_write(path, buffer_text(&text), PIECE_SIZE);
        step_note(steps, revision == 1 ? "create, and sync" : "edit, and sync", UNIT_TIME,
                  elapsed + time_sync_directory(mount.directory));
        corpus_require(revision, 1);
        CLEANUP(free_memory_release) struct free_memory memory = free_memory_prepare(2 * text.size);
        const int64_t reading = time_read(path, &copy);
        if (!text_equal(buffer_text(&copy), buffer_text(&text)))
            report_failure("the large entry does not read back as it was saved");
        /* After the edit, a core is busy with packing the old version. */
        if (revision == 1)
            step_note(steps, "read", UNIT_TIME, reading);
    }
    step_note(steps, "peak memory", UNIT_BYTES, usage_take_peak(mount.pid));
}

void row_many(const struct plan *plan)
{
    growth_measure((plan->rounds + 1) / 2, plan_scaled(plan, 10000), many_trial);
}

void row_large(const struct plan *plan)
{
    growth_measure((plan->rounds + 1) / 2, plan_scaled(plan, 10 * MEGABYTE), large_trial);
}

void row_huge(const struct plan *plan)
{
    growth_measure(1, plan_scaled(plan, 22000), huge_trial);
}
