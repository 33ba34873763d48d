/*
 * What the history of one large entry costs: in space, to read, and to others while it is packed.
 */
#include "base/clock.h"
#include "bench/bench.h"
#include "json/edit.h"
#include "json/value.h"

#include <glob.h>
#include <sys/stat.h>

#define ENTRY_PATH "mnt/conversations/large.json"
#define PATIENCE (120 * SECOND)
/* The packer is taken to be done when the state has kept its size for this long. */
#define SETTLED_TIME (400 * MILLISECOND)

enum {
    EDITS = 20,
    SIZE_TARGET = 3,
    LINE_SIZE = 1000,
};

/* Printable, and otherwise as random as a JSON string can be without escapes. */
static void noise_add(struct buffer *text, uint64_t *state)
{
    for (size_t i = 0; i < LINE_SIZE; i++) {
        *state = *state * UINT64_C(6364136223846793005) + 1;
        const char byte = (char)('#' + (*state >> 33) % ('~' - '#' + 1));
        buffer_add_byte(text, byte == '\\' ? '!' : byte);
    }
}

/* Not as the mount would lay it out, so state.db also keeps the file's own spelling. */
static void entry_create(size_t size, bool is_noise, struct buffer *text)
{
    buffer_add_string(text, "{\"id\": \"large\", \"timestamp\": \"2026-03-14\", \"messages\": [");
    for (uint64_t i = 0, state = 1; text->size < size && !text->failed; i++) {
        buffer_printf(text, "%s{\"role\": \"user\", \"content\": \"edit 00 ", i > 0 ? "," : "");
        if (is_noise)
            noise_add(text, &state);
        else
            prose_add(text, i, LINE_SIZE);
        buffer_add_string(text, "\"}");
    }
    buffer_add_string(text, "]}\n");
    REQUIRE(!text->failed);
    time_write(ENTRY_PATH, buffer_text(text), text->size);
}

/* Each edit is at another place. */
static void entry_edit(struct buffer *text, int edit)
{
    const size_t from = text->size / (EDITS + 1) * (size_t)(edit - 1);
    char *at = memmem(text->data + from, text->size - from, "\"edit ", 6);
    at = at ? at : memmem(text->data, text->size, "\"edit ", 6);
    REQUIRE(at);
    memcpy(at + 6, LABEL("%02d", edit), 2);
    time_write(ENTRY_PATH, buffer_text(text), text->size);
}

static int64_t state_size(void)
{
    struct stat log = {0};
    (void)stat("store.json.entryfs/state.db-wal", &log);
    return size_of_file("store.json.entryfs/state.db") + log.st_size;
}

/*
 * Until the state is small and stays so, looks into .trash, which needs state.db as a save does.
 * Returns the longest that this took.
 */
static int64_t packing_await(int64_t entry_size)
{
    const int64_t start = clock_monotonic();
    int64_t size = 0, changed = start, longest = 0;
    for (int64_t now = start; now - start < PATIENCE; now = clock_monotonic()) {
        REQUIRE(stat(LABEL("mnt/.trash/conversations/%lld.json", (long long)now),
                     &(struct stat){0}) < 0);
        const int64_t wait = clock_monotonic() - now;
        longest = wait > longest ? wait : longest;
        const int64_t next = state_size();
        changed = next != size ? now : changed;
        size = next;
        if (now - changed > (size <= SIZE_TARGET * entry_size ? 1 : 10) * SETTLED_TIME)
            break;
        clock_sleep(2 * MILLISECOND);
    }
    report_figure(UNIT_TIME, (struct figure){"until it is packed", changed - start});
    return longest;
}

static void versions_trial(size_t size, bool is_noise)
{
    CLEANUP(buffer_release) struct buffer text = {0}, copy = {0};
    CLEANUP(samples_release) struct samples reads = {0};
    uint64_t hashes[EDITS];
    corpus_write_store(&(struct corpus){&DIALECT_NATIVE, 1}, "store.json");
    MOUNTED mount = mounting_store();
    entry_create(size, is_noise, &text);
    for (int edit = 1; edit <= EDITS; edit++) {
        hashes[edit - 1] = json_digest(json_document(&text));
        entry_edit(&text, edit);
    }
    time_sync_directory(mount.directory);
    const int64_t wait = packing_await((int64_t)text.size);
    report_ratio(UNIT_BYTES,
                 (struct figure){is_noise ? "state.db and log, noise" : "state.db and log, prose",
                                 state_size()},
                 (struct figure){"the entry", (int64_t)text.size}, SIZE_TARGET);
    report_figure(UNIT_TIME, (struct figure){"longest wait meanwhile", wait});

    glob_t files;
    REQUIRE(glob("mnt/.history/conversations/large/*", 0, NULL, &files) == 0);
    require_count("versions", files.gl_pathc, EDITS);
    for (size_t i = 0; i < EDITS; i++) {
        samples_add(&reads, time_read(files.gl_pathv[i], &copy));
        if (json_digest(json_document(&copy)) != hashes[i])
            report_failure("%s does not read as it was saved", files.gl_pathv[i]);
    }
    globfree(&files);
    report_figure(UNIT_TIME, MEDIAN("read a version", &reads));
}

void row_versions(const struct plan *plan)
{
    for (int is_noise = 0; is_noise < 2; is_noise++) {
        versions_trial(plan->size, is_noise);
        RUN("rm", "-r", "store.json", "store.json.entryfs");
    }
}
