/* `entryfs recover` rebuilds a damaged store, and prints where each entry came from. */
#include "ops/recover/recover.h"
#include "cli/output.h"
#include "format/phrases.h"
#include "json/diagnose.h"

enum {
    GAPS_SHOWN = 20
};

/* Runs a command in the mount's daemon. Its errors are shown, and its output is dropped. */
static int daemon_ask(const struct invocation *invocation, const struct rescue *rescue,
                      const char *command, struct error *error)
{
    CLEANUP(fd_close) int fd = control_connect(rescue->state_path);
    if (fd < 0)
        return error_set(error, ERROR_BUSY,
                         "another entryfs process has this store open; wait for it to end, or "
                         "unmount it");
    const struct control_request request = {.name = command,
                                            .arguments = (const char *[]){rescue->path},
                                            .count = 1,
                                            .directory = invocation->directory,
                                            .terminal = invocation->terminal,
                                            .err = invocation->err};
    const int status = control_run(fd, &request, error);
    if (status < 0)
        invocation_fail(invocation, error);
    if (status != 0)
        return error_set(error, -EIO,
                         "the mount's %s failed; copy your entries out of it, unmount it and "
                         "recover again",
                         command);
    return 0;
}

static void damage_print(const struct invocation *invocation, const struct recovery *recovery,
                         struct text text)
{
    const struct error *const damage = &recovery->damage;
    const int cause = (int)message_cause(damage->message, damage->hint).size;
    if (damage->line > 0)
        output_line(invocation, "Damage at %zu:%zu: %.*s.", damage->line, damage->column, cause,
                    damage->message);
    else
        output_line(invocation, "Damage: %.*s.", cause, damage->message);
    const struct salvage *const salvage = &recovery->salvage;
    struct json_position position = JSON_POSITION_START;
    const char *at = text.data;
    for (size_t i = 0; i < salvage->gap_count && i < GAPS_SHOWN; i++) {
        json_position_advance(&position, text_between(at, salvage->gaps[i].data));
        at = salvage->gaps[i].data;
        output_line(invocation, "Unusable: %s from %zu:%zu.",
                    amount_bytes(salvage->gaps[i].size).string, position.line, position.column);
    }
    if (salvage->gap_count > GAPS_SHOWN)
        output_line(invocation, "Unusable: %s.",
                    amount_of(salvage->gap_count - GAPS_SHOWN, "more part", "more parts").string);
}

static const struct {
    const char *each;
    const char *total;
} PROVENANCES[] = {
    [PROVENANCE_FILE] = {"from the damaged file", "from the damaged file"},
    [PROVENANCE_TAIL] = {"from the stale tail", "from its stale tail"},
    [PROVENANCE_QUEUE] = {"from the queue", "from the queue"},
    [PROVENANCE_STATE] = {"from state.db", "from state.db"},
    [PROVENANCE_SNAPSHOT] = {"from snapshot ", "from snapshots"},
    [PROVENANCE_DELETED] = {"left out, since it was deleted", NULL},
    [PROVENANCE_SUPERSEDED] = {"a second, older copy is left out", NULL},
    [PROVENANCE_LOST] = {"LOST: no copy was found", NULL},
};

static void provenances_print(const struct invocation *invocation,
                              const struct filled_store *filled, bool is_dry)
{
    size_t counts[COUNT_OF(PROVENANCES)] = {0}, outdated = 0;
    for (size_t i = 0; i < filled->count; i++) {
        const struct provenance *const provenance = &filled->provenances[i];
        counts[provenance->type]++;
        outdated += provenance->is_outdated;
        output_line(
            invocation, "%s: %s%s%s%s", provenance->path, PROVENANCES[provenance->type].each,
            provenance->type == PROVENANCE_SNAPSHOT ? provenance->snapshot->name.string : "",
            provenance->is_outdated ? "; a later version is lost" : "",
            provenance->is_conflict ? "; it changed under a queued save, see .history" : "");
    }
    CLEANUP(buffer_release) struct buffer parts = {0};
    for (size_t i = 0; i < COUNT_OF(PROVENANCES); i++)
        if (counts[i] > 0 && PROVENANCES[i].total)
            buffer_printf(&parts, "%s %zu %s", parts.size > 0 ? "," : ":", counts[i],
                          PROVENANCES[i].total);
    output_line(invocation, "%s %s%s.", is_dry ? "Would recover" : "Recovered",
                amount_of(image_count_entries(filled->image), "entry", "entries").string,
                buffer_string(&parts));
    if (counts[PROVENANCE_LOST] > 0)
        output_line(invocation, "Could not find %s.",
                    amount_of(counts[PROVENANCE_LOST], "entry", "entries").string);
    if (outdated > 0)
        output_line(invocation, "Could not find the latest version of %s.",
                    amount_of(outdated, "entry", "entries").string);
}

static int recover_run(struct invocation *invocation, struct error *error)
{
    const bool is_dry = invocation_is_dry(invocation);

    bool is_in_use = false;
    CLEANUP(rescue_release) struct rescue rescue = RESCUE_NONE;
    CLEANUP(recovery_release) struct recovery recovery = {0};
    invocation_progress(invocation, "Recovering");
    if (rescue_begin(&rescue, invocation->store_path, error) < 0 ||
        rebuild_examine(&rescue, &recovery, invocation->store_options, is_dry, &is_in_use, error) <
            0)
        return error->code;
    if (recovery.damage.code == 0) {
        output_line(invocation, "The store is whole, so nothing was changed. If entries are "
                                "missing, see 'entryfs diff' and 'entryfs restore'.");
        return 0;
    }
    /* A mount still has the last good state in memory. As a snapshot, it can fill the gaps. */
    if ((is_in_use && daemon_ask(invocation, &rescue, "backup", error) < 0) ||
        rebuild_finish(&rescue, &recovery, is_dry, error) < 0)
        return error->code;
    if (recovery.reader.is_damaged)
        output_warning(invocation, "state.db cannot be read in full, so queued saves may be "
                                   "missing, and deleted entries may be back");
    damage_print(invocation, &recovery, buffer_text(&rescue.text));
    provenances_print(invocation, &recovery.result, is_dry);
    if (rescue.kept_path)
        output_line(invocation, "The damaged file is kept as %s", rescue.kept_path);
    if (is_dry && invocation->mountpoint)
        output_line(invocation, "Without --dry-run, the mount's last good state fills the gaps.");
    return is_in_use ? daemon_ask(invocation, &rescue, "sync", error) : 0;
}

const struct command COMMAND_RECOVER = {
    .name = "recover",
    .synopsis = "STORE [--dry-run]",
    .summary = "rebuild a store that is damaged or gone",
    .description =
        "Rebuilds a JSON store that is cut off, damaged or gone. It keeps every whole entry,\n"
        "fills the gaps from the queue and the snapshots, and says where each entry came from.\n"
        "The damaged file is kept in STORE.entryfs. A store that is whole is left alone.",
    .example = "entryfs recover " PHRASE_EXAMPLE_STORE " --dry-run",
    .options = (const struct option_spec[]){{"--dry-run", NULL, "report, but write nothing"}, {0}},
    .operands = {.min = 1, .max = 1},
    .needs = NEEDS_PATH,
    .run = recover_run,
};
