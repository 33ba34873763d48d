/* `entryfs compact` thins out checkpoints. */
#include "ops/maintain/compact.h"
#include "base/utf8.h"
#include "cli/output.h"
#include "ops/dry_run.h"

#include <stdlib.h>

enum {
    SESSION_SHOWN = 200
};

struct compaction {
    struct compact_rules rules;
    struct compact_tally tally;
    struct buffer *removed; /* one path a line; a name is printable already */
    struct buffer *refused; /* one session a line, as a JSON string */
};

static void removed_note(void *context, const struct collection *checkpoints,
                         const struct entry *entry)
{
    const struct compaction *const compaction = context;
    buffer_printf(compaction->removed, "%s/%s\n", checkpoints->directory.string, entry_name(entry));
}

static void refused_note(void *context, struct text session)
{
    const struct compaction *const compaction = context;
    buffer_add(compaction->refused, utf8_cut(session, SESSION_SHOWN));
    buffer_add_byte(compaction->refused, '\n');
}

static int compact_edit(void *context, const struct image *present, struct image **next,
                        struct error *error)
{
    struct compaction *const compaction = context;
    const struct compact_listener listener = {removed_note, refused_note, compaction};
    buffer_release(compaction->removed);
    buffer_release(compaction->refused);
    const int result =
        compact_image(present, &compaction->rules, &listener, next, &compaction->tally, error);
    const bool has_failed = compaction->removed->failed || compaction->refused->failed;
    return result == 0 && has_failed ? error_no_memory(error) : result;
}

/* Fails if there are any. */
static int refused_report(const struct invocation *invocation, struct text sessions,
                          struct error *error)
{
    size_t count = 0;
    for (const char *end; sessions.size > 0 && (end = memchr(sessions.data, '\n', sessions.size));
         count++) {
        output_warning(invocation, "the state of the session %.*s lives in its earlier checkpoints",
                       (int)(end - sessions.data), sessions.data);
        sessions = text_between(end + 1, text_end(sessions));
    }
    return count == 0
               ? 0
               : error_set(error, -EINVAL,
                           "cannot compact %s without losing state; nothing was taken from %s",
                           amount_of(count, "session", "sessions").string,
                           count == 1 ? "it" : "them");
}

static int compact_prepare(struct invocation *invocation, struct error *error)
{
    if (!invocation_option(invocation, "--keep-recent") &&
        !invocation_option(invocation, "--keep-tag"))
        return error_set(error, ERROR_USAGE,
                         "no rule says what to keep; give --keep-recent N, --keep-tag TAG or both");
    uint64_t recent = 0;
    return invocation_number(invocation, "--keep-recent", &recent, error);
}

static int compact_run(struct invocation *invocation, struct error *error)
{
    CLEANUP(pointer_free) const char **tags = calloc(invocation->option_count + 1, sizeof *tags);
    if (!tags)
        return error_no_memory(error);
    CLEANUP(buffer_release) struct buffer paths = {0}, sessions = {0};
    struct compaction compaction = {
        .removed = &paths,
        .refused = &sessions,
        .rules = {.tags = tags, .session = invocation_option(invocation, "--session")}};
    size_t cursor = 0;
    for (const char *tag; (tag = invocation_option_next(invocation, "--keep-tag", &cursor));)
        tags[compaction.rules.tag_count++] = tag;
    if (invocation_number(invocation, "--keep-recent", &compaction.rules.recent, error) < 0)
        return error->code;

    invocation_progress(invocation, "Compacting");
    const struct rewrite rewrite = {
        .edit = compact_edit, .command = "compact", .context = &compaction, .pins_as_needed = true};
    const int result =
        rewrite_or_try(invocation->store, &rewrite, invocation_is_dry(invocation), error);
    progress_stop(invocation->progress);
    if (result < 0)
        return error->code;
    const struct compact_tally tally = compaction.tally;
    const struct amount removed = amount_of(tally.removed, "checkpoint", "checkpoints");
    if (invocation_is_dry(invocation)) {
        output_raw(invocation, buffer_text(&paths));
        output_line(invocation, "Would move %s to .trash and keep %zu.", removed.string,
                    tally.kept);
    } else {
        output_line(invocation, "Moved %s to .trash and kept %zu.", removed.string, tally.kept);
    }
    if (tally.unknown_tag && tally.removed > 0)
        output_warning(invocation,
                       "warning: no checkpoint has the tag '%s', so it keeps none; check its "
                       "spelling and case",
                       tally.unknown_tag);
    return refused_report(invocation, buffer_text(&sessions), error);
}

const struct command COMMAND_COMPACT = {
    .name = "compact",
    .synopsis = "TARGET [--keep-recent N] [--keep-tag TAG]... [--session ID] [--dry-run]",
    .summary = "thin out checkpoints",
    .description =
        "Moves the checkpoints that no rule keeps to .trash, after a snapshot. It needs at\n"
        "least one rule, and a checkpoint stays if any rule keeps it.",
    .example = "entryfs compact ~/memory --keep-recent 10 --keep-tag milestone",
    .options =
        (const struct option_spec[]){
            {"--keep-recent", "N", "keep the N newest checkpoints of each session"},
            {"--keep-tag", "TAG", "keep checkpoints with this tag; may be repeated"},
            {"--session", "ID", "leave the other sessions alone"},
            {"--dry-run", NULL, "list what would go, and change nothing"},
            {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_WRITING,
    .reads_all = true,
    .prepare = compact_prepare,
    .run = compact_run,
};
