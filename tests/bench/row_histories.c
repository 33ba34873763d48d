/* A coding agent's history of 2 GB in 2000 files, all in the page cache. */
#include "base/clock.h"
#include "base/file.h"
#include "bench/bench.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
    FILES = 2000,
    FILE_SIZE = 1000000,
    PROJECTS = 20,
    RARE_EVERY = 100,
    APPENDS = 20,
};

#define ID "%08zx-0000-4000-8000-%012zx"

/* Prose, or a tool's output with its escapes. */
static void text_add(struct buffer *out, uint64_t *seed, size_t size, bool is_code)
{
    static const char *const prose[] = {
        "the ",    "tide ", "turns ",  "before ", "noon, ",   "and ",  "a ",     "café ",
        "opens. ", "We ",   "should ", "check ",  "whether ", "that ", "table ", "holds.\\n"};
    static const char *const code[] = {
        "    ",  "return ", "height", "(row, ", "\\\"low\\\"", ");\\n", "if ",          "const ",
        "table", "[i] ",    "= ",     "parse",  "{\\n",        "}\\n",  "// metres\\n", "0.25 "};
    for (const size_t end = out->size + size; out->size < end && !out->failed;) {
        *seed = *seed * 6364136223846793005 + 1442695040888963407;
        buffer_add_string(out, (is_code ? code : prose)[*seed >> 60]);
    }
}

static void record_add(struct buffer *out, size_t file, size_t line, uint64_t *seed)
{
    static const size_t sizes[] = {200, 900, 300, 6000};
    const bool is_user = line % 4 == 0 || line % 4 == 3;
    buffer_printf(out,
                  "{\"parentUuid\":\"" ID "\",\"isSidechain\":false,\"type\":\"%s\",\"message\":{"
                  "\"role\":\"%s\",\"content\":[{\"type\":\"text\",\"text\":\"%s",
                  file, line, is_user ? "user" : "assistant", is_user ? "user" : "assistant",
                  file % RARE_EVERY == 0 && line == 5 ? "Quarantine " : "");
    text_add(out, seed, sizes[line % 4], line % 4 >= 2);
    buffer_printf(out,
                  "\"}]},\"uuid\":\"" ID
                  "\",\"timestamp\":\"2026-12-20T09:00:01.137Z\",\"userType\":"
                  "\"external\",\"cwd\":\"/home/dev/p%zu\",\"sessionId\":\"" ID "\",\"version\":"
                  "\"2.1.0\",\"gitBranch\":\"main\"}\n",
                  file, line + 1, file % PROJECTS, file, (size_t)0);
}

static struct label file_path(size_t file)
{
    return label_of("projects/-home-dev-p%zu/" ID ".jsonl", file % PROJECTS, file, (size_t)0);
}

static void file_make(size_t file, size_t size)
{
    CLEANUP(buffer_release) struct buffer text = {0};
    uint64_t seed = file;
    for (size_t line = 0; text.size < size && !text.failed; line++)
        record_add(&text, file, line, &seed);
    REQUIRE(!text.failed &&
            file_make_directories(LABEL("projects/-home-dev-p%zu", file % PROJECTS), 0700) >= 0);
    time_write(file_path(file).string, buffer_text(&text), text.size);
}

static void mounts_time(const struct plan *plan, size_t count)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    SAMPLES(jq);
    SAMPLES(firsts);
    SAMPLES(laters);
    for (size_t round = 0; round < plan->rounds; round++) {
        samples_add(&jq, shell_run("projects", "jq empty ./*/*.jsonl", NULL));
        RUN("rm", "-rf", "projects.entryfs");
        for (int is_later = 0; is_later < 2; is_later++) {
            MOUNTED mount = mounting_entryfs("projects", "mnt", NULL, 0);
            samples_add(is_later ? &laters : &firsts, mount.startup);
            RUN_INTO(&names, "ls", "mnt/conversations");
            require_count("conversations", count_in_text(buffer_text(&names), ".json\n"), count);
        }
    }
    report_speedup(MEDIAN("the first mount", &firsts), MEDIAN("jq empty", &jq), 10);
    report_speedup(MEDIAN("a later mount", &laters), MEDIAN("the first", &firsts), 10);
}

/* The daemon indexes the files after a search. Returns how long it went on. */
static int64_t indexing_await(pid_t daemon)
{
    const int64_t start = clock_monotonic(), pause = 200 * MILLISECOND;
    for (int64_t before = -1, now; (now = usage_read_calls(daemon)) != before; before = now)
        clock_sleep(pause);
    return clock_monotonic() - start - pause;
}

static void search_time(const struct plan *plan, size_t count, pid_t daemon)
{
    const size_t hits = (count + RARE_EVERY - 1) / RARE_EVERY;
    CLEANUP(buffer_release) struct buffer output = {0};
    SAMPLES(first);
    SAMPLES(second);
    SAMPLES(ours);
    SAMPLES(theirs);
    int64_t indexing = 0;
    for (size_t round = 0; round < 2 + 3 * plan->rounds; round++) {
        if (round == 2)
            indexing = indexing_await(daemon);
        samples_add(&theirs,
                    RUN_INTO(&output, "rg", "-il", "--no-ignore", "quarantine", "projects"));
        require_count("files from rg", count_in_text(buffer_text(&output), ".jsonl\n"), hits);
        /* The second search runs while the files are being indexed. */
        struct samples *const early[] = {&first, &second};
        samples_add(round < COUNT_OF(early) ? early[round] : &ours,
                    RUN_INTO(&output, ENTRYFS_PROGRAM, "search", "mnt", "quarantine", "--paths"));
        require_count("search results", count_in_text(buffer_text(&output), ".json\n"), hits);
    }
    const struct figure rg = MEDIAN("rg -il", &theirs);
    report_speedup(MEDIAN("a word in 1% of them", &ours), rg, 2);
    report_speedup(MEDIAN("the first search", &first), rg, 2);
    report_speedup(MEDIAN("the second search", &second), rg, 2);
    report_ratio(UNIT_TIME, (struct figure){"indexing, in the background", indexing}, rg,
                 NO_TARGET);
}

/* From the owner's write until the mount shows the new size. */
static struct figure append_time(const char *name, size_t file)
{
    const struct label entry = label_of("mnt/conversations/" ID ".json", file, (size_t)0);
    SAMPLES(times);
    for (size_t i = 0; i < APPENDS; i++) {
        const int64_t size = size_of_file(entry.string), start = clock_monotonic();
        CLEANUP(fd_close) int fd = open(file_path(file).string, O_WRONLY | O_APPEND | O_CLOEXEC);
        REQUIRE(fd >= 0 && file_write(fd, TEXT("{\"type\":\"mode\"}\n")) == 0);
        while (size_of_file(entry.string) == size) {
            REQUIRE(clock_monotonic() - start < 60 * SECOND);
            clock_sleep(MILLISECOND / 10);
        }
        samples_add(&times, clock_monotonic() - start);
    }
    return MEDIAN(name, &times);
}

void row_histories(const struct plan *plan)
{
    const size_t count = plan_scaled(plan, FILES);
    for (size_t file = 0; file < count; file++)
        file_make(file, FILE_SIZE);
    mounts_time(plan, count);
    RUN("rm", "-r", "projects.entryfs");
    file_make(count + 1, plan_scaled(plan, 100) * FILE_SIZE);
    MOUNTED mount = mounting_entryfs("projects", "mnt", NULL, 0);
    RUN("ls", "-l", "mnt/conversations", "mnt/.by/project");
    RUN(ENTRYFS_PROGRAM, "stats", "mnt");
    const struct figure small = append_time("to 1 MB", 1);
    const struct label name = label_of("an append to %zu MB", plan_scaled(plan, 100));
    report_ratio(UNIT_TIME, append_time(name.string, count + 1), small, 2);
    search_time(plan, count, mount.pid);
    report_limit(UNIT_BYTES, (struct figure){"peak memory", usage_take_peak(mount.pid)},
                 100 * MEGABYTE);
}
