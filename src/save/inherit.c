#include "save/inherit.h"

#include "base/clock.h"

/* How old a read may be, if only its place among a shell's commands ties it to the save. */
#define SHELL_ROUTE_LIFE (60 * SECOND)

bool client_is_mv(const struct client *client)
{
    return strcmp(client->process.name, "mv") == 0;
}

/* These never save what comes from their standard input. */
static bool copies_files(const struct client *client)
{
    static const char *const programs[] = {"cp", "rsync", "install", "git", "unison"};
    for (size_t i = 0; i < COUNT_OF(programs); i++)
        if (strcmp(client->process.name, programs[i]) == 0)
            return true;
    return false;
}

/* Nothing if the reader has saved the entry since its read, or the saver has used it since. */
static struct inheritance inheritance_from(const struct client *reader, const struct client *saver,
                                           struct entry_key key, enum route route)
{
    const struct seen *const seen = last_seen_find(reader, key);
    const struct seen *const own = last_seen_find(saver, key);
    if ((own && own->time > seen->time) || (!seen->reread && seen->how != SEEN_READ))
        return (struct inheritance){0};
    return (struct inheritance){seen->reread ? seen->reread : seen->entry, reader->process.id,
                                route, seen->time};
}

bool inheritance_may_be_in_file(const struct last_seen *table, struct entry_key key)
{
    for (const struct client *reader = TAILQ_FIRST(&table->clients); reader;
         reader = TAILQ_NEXT(reader, link)) {
        const bool writes_file = reader->process.output && !reader->process.is_output_pipe;
        const struct seen *const seen = writes_file ? last_seen_find(reader, key) : NULL;
        if (seen && seen->entry && seen->how == SEEN_READ)
            return true;
    }
    return false;
}

static bool feeds(const struct client *reader, const struct client *saver)
{
    const uint64_t output = reader->process.output;
    if (reader->process.is_output_pipe)
        return output == saver->process.input;
    for (size_t i = 0; i < saver->source_count; i++)
        if (saver->sources[i] == output)
            return true;
    return false;
}

static struct inheritance direct_find(const struct last_seen *table, const struct client *saver,
                                      struct entry_key key)
{
    if (!saver->process.input && saver->source_count == 0)
        return (struct inheritance){0};
    for (const struct client *reader = TAILQ_FIRST(&table->clients); reader;
         reader = TAILQ_NEXT(reader, link)) {
        if (feeds(reader, saver) && last_seen_find(reader, key))
            return inheritance_from(reader, saver, key,
                                    reader->process.is_output_pipe ? ROUTE_PIPE : ROUTE_FILE);
    }
    return (struct inheritance){0};
}

/*
 * Of the shell's commands that have read or saved the entry, the one that it started last, and
 * before the saver. A shell starts all stages of one pipeline before any of the next. The shell
 * itself counts if it has used the entry since, as dash does for `< X`.
 */
static const struct client *last_user_find(const struct last_seen *table, pid_t shell,
                                           const struct client *saver, struct entry_key key)
{
    const int64_t limit = clock_monotonic() - SHELL_ROUTE_LIFE;
    const struct client *last = NULL;
    for (const struct client *client = TAILQ_FIRST(&table->clients); client && client->used > limit;
         client = TAILQ_NEXT(client, link)) {
        const struct process *const process = &client->process;
        if ((process->parent == shell || process->grandparent == shell) &&
            (saver->process.id == shell || process_started_before(process, &saver->process)) &&
            (!last || process_started_before(&last->process, process)) &&
            last_seen_find(client, key))
            last = client;
    }
    const struct client *const itself = last_seen_client(table, shell);
    const struct seen *const own = last_seen_find(itself, key);
    return own && own->time > limit && (!last || own->time > last_seen_find(last, key)->time)
               ? itself
               : last;
}

static struct inheritance shell_find(const struct last_seen *table, pid_t shell,
                                     const struct client *saver, struct entry_key key)
{
    const struct client *const reader = last_user_find(table, shell, saver, key);
    if (!reader)
        return (struct inheritance){0};
    /*
     * What goes where the saver's own output goes was only shown. A shell opens `< X` before it
     * knows where the command's output will go.
     */
    const bool has_passed_on =
        reader->process.is_shell ||
        (reader->process.is_output_pipe && reader->process.output != saver->process.output);
    /* A pipe that the reader had as its input too is the shell's own, and no part of a pipeline. */
    const bool has_received = saver->process.id == shell || client_is_mv(saver) ||
                              saver->process.input != reader->process.input;
    if (!has_passed_on || !has_received)
        return (struct inheritance){0};
    return inheritance_from(reader, saver, key, ROUTE_SHELL);
}

struct inheritance inheritance_find(const struct last_seen *table, const struct client *saver,
                                    struct entry_key key, struct entry *present)
{
    if (copies_files(saver))
        return (struct inheritance){0};
    struct inheritance found = direct_find(table, saver, key);
    /* A shell may run its last command in its own process. */
    if (!found.entry && (saver->process.is_shell || client_is_mv(saver)))
        found = shell_find(table, saver->process.id, saver, key);
    if (found.entry || !(saver->process.input || client_is_mv(saver)))
        return found;
    found = shell_find(table, saver->process.parent, saver, key);
    /* Other parents start their children in no telling order. Ask only if it makes a difference. */
    if (found.entry && !entry_equal(found.entry, present) &&
        !process_is_shell(saver->process.parent))
        return (struct inheritance){0};
    return found;
}
