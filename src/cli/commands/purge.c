/* `entryfs purge` reads a secret, and prints where it was erased. */
#include "ops/purge/purge.h"

#include "base/file.h"
#include "cli/output.h"
#include "fs/fs.h"
#include "model/redact.h"
#include "ops/scan/scan.h"
#include "store/imports/secrets.h"
#include "json/value.h"

#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *prefix;
    const char *remark;
} TRACES[] = {
    [TRACE_ENTRY] = {"", ""},
    [TRACE_ENVELOPE] = {"", ", outside its entries"},
    [TRACE_TRASH] = {".trash/", ""},
    [TRACE_HISTORY] = {"an earlier version of ", ""},
    [TRACE_REFUSAL] = {".rejected/", ".json"},
    [TRACE_UNMERGED] = {"the unresolved merge in ", ""},
    [TRACE_FILE] = {"", ""},
    [TRACE_SIDE_FILE] = {"", ": a side file; edit or remove it"},
    [TRACE_NEIGHBOUR] = {"", ": not this store's; purge it too, or remove it"},
    [TRACE_OTHER_DATA] =
        {"", ": outside its entries, or in binary data; remove it there, and purge again"},
    [TRACE_NAME] = {"", ": its name; rename or remove it, and purge again"},
    [TRACE_SAVE] = {"", ": it was saved meanwhile; purge again"},
    [TRACE_OLD_STATE] = {"", ": an old state, which may hold it out of sight; remove it"},
    [TRACE_GIT] = {"", ": git history, here and in every clone; rewrite it if it has the secret"},
    [TRACE_UNREADABLE] = {"", ": it cannot be read"},
};

/* Lines are collected and printed afterwards, so that a slow reader does not hold up the store. */
struct purge_lines {
    struct secret *secret;
    struct buffer *lines; /* each ends in NUL */
    bool is_dry;
    size_t cleaned;
    size_t left;
};

static void trace_note(void *context, enum trace trace, const char *where)
{
    struct purge_lines *const found = context;
    /* enum trace lists what is cleaned, then what is left, then what cannot be searched. */
    const bool is_cleaned = trace <= TRACE_FILE, is_left = !is_cleaned && trace <= TRACE_SAVE;
    found->cleaned += is_cleaned;
    found->left += is_left;
    const char *const done = found->is_dry ? "Would clean" : "Cleaned";
    const char *const undone = is_left ? "STILL IN" : "Not searched:";
    buffer_printf(found->lines, "%s %s", is_cleaned ? done : undone, TRACES[trace].prefix);
    secret_redact_text(found->secret, text_of(where), found->lines);
    buffer_printf(found->lines, "%s%c", TRACES[trace].remark, 0);
}

static void draft_note(void *context, struct entry_key key, pid_t opener, size_t size)
{
    (void)size;
    struct purge_lines *const found = context;
    buffer_printf(found->lines, "Not searched: %s/%s: process %d is still writing it%c",
                  key.directory, redact_name(found->secret, key.name).string, (int)opener, 0);
}

static int secret_read(struct buffer *input, struct error *error)
{
    if (!isatty(STDIN_FILENO)) {
        const int result = file_read(STDIN_FILENO, (size_t)2 * SECRET_SIZE_MAX, input);
        /* secret_init explains a secret that is too long. */
        return result < 0 && result != ERROR_TOO_LARGE
                   ? error_system(error, result, "read the secret", "standard input")
                   : 0;
    }
    /* NOLINTNEXTLINE(concurrency-mt-unsafe): the caller's process has one thread. */
    const char *const typed = getpass("Secret to purge: ");
    buffer_add_string(input, typed ? typed : "");
    return 0;
}

/* Drops what a shell or an editor adds: a BOM, the space around the text, and the CR of CRLF. */
static void secret_tidy(struct buffer *out, struct text text)
{
    text = json_root(text);
    for (size_t i = 0; i < text.size; i++)
        if (!text_starts_with((struct text){text.data + i, text.size - i}, TEXT("\r\n")))
            buffer_add_byte(out, text.data[i]);
}

static int purge_prepare(struct invocation *invocation, struct error *error)
{
    if (invocation_option(invocation, "--found"))
        return invocation_option(invocation, "--forget")
                   ? error_set(error, ERROR_USAGE,
                               "--found and --forget exclude each other; give one")
                   : 0;
    CLEANUP(buffer_release) struct buffer given = {0};
    if (secret_read(&given, error) < 0)
        return error->code;
    secret_tidy(&invocation->input, buffer_text(&given));
    if (given.failed || invocation->input.failed)
        return error_no_memory(error);
    if (secret_init(&(struct secret){0}, buffer_text(&invocation->input), error) < 0)
        return error_in_file(error, "standard input");
    return 0;
}

static int forget_run(struct invocation *invocation, struct error *error)
{
    const bool is_dry = invocation_is_dry(invocation);
    const int was_known =
        store_forget_secret(invocation->store, buffer_text(&invocation->input), is_dry, error);
    if (was_known < 0)
        return error->code;
    if (was_known)
        output_line(invocation, "Imports %s no longer replace this text.",
                    is_dry ? "would" : "will");
    else
        output_line(invocation, "Imports do not replace this text.");
    return 0;
}

/* `leaks` are other secrets, which what is printed must not show. */
static int secret_purge(struct invocation *invocation, struct text plain, const struct leaks *leaks,
                        struct error *error)
{
    struct secret secret = {0};
    if (secret_init(&secret, plain, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer lines = {0};
    struct purge_lines found = {
        .secret = &secret, .lines = &lines, .is_dry = invocation_is_dry(invocation)};
    const struct purge_job job = {&secret, found.is_dry, trace_note, &found};
    invocation_progress(invocation, "Purging");
    if (purge(invocation->store, &job, error) < 0)
        return error->code;
    if (invocation->fs)
        fs_visit_drafts(invocation->fs, draft_note, &found);
    CLEANUP(buffer_release) struct buffer masked = {0};
    leaks_add_masked(&masked, leaks, buffer_text(&lines));
    if (lines.failed || masked.failed)
        return error_no_memory(error);
    for (size_t at = 0; at < masked.size; at += strlen(masked.data + at) + 1)
        output_line(invocation, "%s", masked.data + at);
    if (found.cleaned == 0 && leaks->count == 0 && text_find(plain, TEXT("\n")))
        output_line(invocation, "The lines, taken as one secret, are in no entry, version or "
                                "snapshot. If they are several secrets, purge each by itself.");
    else if (found.cleaned == 0)
        output_line(invocation, "The secret is in no entry, version or snapshot.");
    else
        output_line(invocation, "%s the secret with %s in %s.",
                    found.is_dry ? "Would replace" : "Replaced", secret.marker.data,
                    amount_of(found.cleaned, "place", "places").string);
    if (found.left > 0)
        output_line(invocation, "It is still in %s.",
                    amount_of(found.left, "place", "places").string);
    return found.left > 0 ? EXIT_PROBLEMS : 0;
}

/* One secret may lie inside another, which could not be found once it had lost that part. */
static int leak_compare_longest_first(const void *left, const void *right)
{
    const struct leak *const a = *(struct leak *const *)left, *const b =
                                                                  *(struct leak *const *)right;
    return (a->plain.size < b->plain.size) - (a->plain.size > b->plain.size);
}

/* A secret that cannot be purged is reported, and does not stop the others. */
static int leak_purge(struct invocation *invocation, const struct leak *leak,
                      const struct leaks *leaks, struct error *error)
{
    CLEANUP(buffer_release) struct buffer masked = {0};
    leak_add_masked(&masked, leak);
    output_line(invocation, "%s %s", leak->shape->kind, buffer_string(&masked));
    const int result = secret_purge(invocation, buffer_text(&leak->plain), leaks, error);
    if (result >= 0)
        return result;
    masked.size = 0;
    leaks_add_masked(&masked, leaks, text_of(error->message));
    output_warning(invocation, "%s", buffer_string(&masked));
    return EXIT_PROBLEMS;
}

static int found_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(leaks_release) struct leaks leaks = {0};
    invocation_progress(invocation, "Scanning");
    if (scan_store(invocation->store, SCAN_COPIES, &leaks, error) < 0)
        return error->code;
    if (leaks.count == 0)
        output_line(invocation, "Found no likely secret.");
    else
        qsort(leaks.items, leaks.count, sizeof(struct leak *), leak_compare_longest_first);
    int status = 0;
    for (size_t i = 0; i < leaks.count; i++)
        status |= leak_purge(invocation, leaks.items[i], &leaks, error);
    const bool is_dry = invocation_is_dry(invocation);
    if (leaks.count > 0 && !is_dry) {
        leaks_release(&leaks);
        invocation_progress(invocation, "Scanning");
        if (scan_store(invocation->store, SCAN_COPIES, &leaks, error) < 0)
            return error->code;
    }
    if (leaks.unread.size == 0 && (leaks.count == 0 || is_dry))
        return status;
    output_line(invocation, "Not everything is clean; 'entryfs scan' says what is left.");
    return EXIT_PROBLEMS;
}

static int purge_run(struct invocation *invocation, struct error *error)
{
    if (invocation_option(invocation, "--found"))
        return found_run(invocation, error);
    if (invocation_option(invocation, "--forget"))
        return forget_run(invocation, error);
    return secret_purge(invocation, buffer_text(&invocation->input), &(struct leaks){0}, error);
}

const struct command COMMAND_PURGE = {
    .name = "purge",
    .synopsis = "TARGET [--found | --forget] [--dry-run]",
    .summary = "erase a secret from the store and all its versions",
    .description =
        "Reads a secret from standard input, and replaces it with [REDACTED], in any JSON\n"
        "spelling: in the store, the snapshots, .trash, .history, .rejected and state.db. It\n"
        "takes no snapshot, and cannot be undone. It lists what it cannot clean, such as git\n"
        "history, side files and the owner's backups, and exits 1 if it saw the secret there.\n"
        "It keeps a salted hash of the secret, so that imports replace it too.",
    .example = "entryfs purge ~/memory < leaked-key.txt",
    .options =
        (const struct option_spec[]){
            {"--found", NULL, "read no secret, and erase each that 'entryfs scan' finds"},
            {"--forget", NULL, "only drop the hash, so that imports keep this text"},
            {"--dry-run", NULL, "list the places, but change nothing"},
            {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .prepare = purge_prepare,
    .run = purge_run,
};
