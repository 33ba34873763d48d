/* Every timed command has a fresh mount of its own. The plain directory is warm. */
#include "bench/bench.h"
#include "bench/free_memory.h"

#define PLAIN "plain/conversations"
#define MOUNT "mnt/conversations"
#define GREP "grep -c " RARE_WORD

/* Each prints a line for each file. */
static const struct task {
    const char *name;
    const char *command;
    double target;
    bool fills_cache;
} TASKS[] = {
    {"ls -l", "ls -l", 1.5, false},
    {"grep -r", GREP " -r .", 3, true},
};

/* Ids are UUIDs, so each pattern takes about half of the files. */
#define HALF(digits) "find . -name '[" digits "]*' -exec " GREP " -H {} +"
#define ONE_READER HALF("0-7") "; " HALF("89a-f") "; true"
#define TWO_READERS "{ " HALF("0-7") " >../../half & " HALF("89a-f") "; wait; cat ../../half; }"

static int64_t command_time(const char *directory, const char *command, size_t count)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    const int64_t elapsed = shell_run(directory, command, &output);
    require_count("files", count_in_text(buffer_text(&output), ".json"), count);
    return elapsed;
}

static int64_t first_time(const char *command, size_t count, bool fills_cache)
{
    MOUNTED mount = mounting_store();
    if (!fills_cache)
        return command_time(MOUNT, command, count);
    CLEANUP(free_memory_release)
    struct free_memory memory = free_memory_prepare(2 * (size_t)size_of_file("store.json"));
    return command_time(MOUNT, command, count);
}

static void task_time(const struct plan *plan, const struct task *task, size_t count)
{
    SAMPLES(ours);
    SAMPLES(plain);
    command_time(PLAIN, task->command, count);
    for (size_t round = 0; round < plan->rounds; round++) {
        samples_add(&plain, command_time(PLAIN, task->command, count));
        samples_add(&ours, first_time(task->command, count, task->fills_cache));
    }
    report_ratio(UNIT_TIME, MEDIAN(LABEL("the first %s", task->name), &ours),
                 MEDIAN("a warm plain directory", &plain), task->target);
}

void row_first(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 10000)};
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    for (size_t i = 0; i < COUNT_OF(TASKS); i++)
        task_time(plan, &TASKS[i], corpus.count);
    SAMPLES(one);
    SAMPLES(two);
    for (size_t round = 0; round < plan->rounds; round++) {
        samples_add(&one, first_time(ONE_READER, corpus.count, true));
        samples_add(&two, first_time(TWO_READERS, corpus.count, true));
    }
    report_speedup(MEDIAN("first reads by two readers", &two), MEDIAN("one reader", &one), 1.5);
}
