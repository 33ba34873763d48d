/* An untimed run warms each directory, and shows that all give the same answer. */
#include "bench/bench.h"

enum side {
    SIDE_PLAIN,
    SIDE_BINDFS,
    SIDE_WRITABLE,
    SIDE_READ_ONLY,
    SIDE_COUNT,
};

static const char *const DIRECTORIES[SIDE_COUNT] = {"plain/conversations", "bind/conversations",
                                                    "mnt/conversations", "ro/conversations"};

static const struct task {
    const char *name;
    const char *command;
    const char *proof; /* prints the same on every side */
    bool keeps_output; /* grep stops at the first match if it prints to /dev/null */
    double target;
} TASKS[] = {
    {"ls -l", "ls -l", "ls -l | awk 'NR > 1 { print $5, $NF }'", false, 1.5},
    {"cat *", "cat *", "cat *", false, 3},
    {"grep -r", "grep -rc " RARE_WORD " .", "grep -rc " RARE_WORD " . | sort", true, 5},
};

static void task_prove(const struct task *task)
{
    CLEANUP(buffer_release) struct buffer expected = {0};
    CLEANUP(buffer_release) struct buffer output = {0};
    shell_run(DIRECTORIES[SIDE_PLAIN], task->proof, &expected);
    for (size_t side = SIDE_PLAIN + 1; side < SIDE_COUNT; side++) {
        shell_run(DIRECTORIES[side], task->proof, &output);
        if (expected.size == 0 || !text_equal(buffer_text(&output), buffer_text(&expected)))
            report_failure("%s gives another answer in %s", task->name, DIRECTORIES[side]);
    }
}

static void task_time(const struct plan *plan, const struct task *task)
{
    CLEANUP(buffer_release) struct buffer output = {0};
    struct samples times[SIDE_COUNT] = {{0}};
    for (size_t round = 0; round < 3 * plan->rounds; round++)
        for (size_t side = 0; side < SIDE_COUNT; side++)
            samples_add(&times[side], shell_run(DIRECTORIES[side], task->command,
                                                task->keeps_output ? &output : NULL));
    const struct figure ours = MEDIAN(task->name, &times[SIDE_WRITABLE]);
    const struct figure plain = MEDIAN("plain directory", &times[SIDE_PLAIN]);
    report_ratio(UNIT_TIME, ours, plain, task->target);
    report_speedup(ours, MEDIAN("bindfs", &times[SIDE_BINDFS]), 1);
    report_ratio(UNIT_TIME, MEDIAN(LABEL("%s, -o ro", task->name), &times[SIDE_READ_ONLY]), plain,
                 1.5);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        samples_release(&times[side]);
}

void row_read(const struct plan *plan)
{
    const struct corpus corpus = {&DIALECT_CHOFF, plan_scaled(plan, 1000)};
    corpus_write_store(&corpus, "store.json");
    corpus_write_files(&corpus, "plain", 0);
    MOUNTED bind = mounting_bindfs("plain", "bind");
    MOUNTED writable = mounting_store();
    MOUNTED read_only = mounting_entryfs("store.json", "ro", "ro", 0);
    for (size_t i = 0; i < COUNT_OF(TASKS); i++) {
        task_prove(&TASKS[i]);
        task_time(plan, &TASKS[i]);
    }
}
