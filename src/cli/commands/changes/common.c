#include "cli/commands/changes/common.h"

#include "base/clock.h"
#include "cli/output.h"
#include "ops/changes/moment.h"

#include <stdlib.h>

#define MINUTE (60 * SECOND)

enum {
    /* A dry run lists them all. */
    ACTIONS_SHOWN = 20
};

int typed_time_prepare(struct invocation *invocation, const char *option, struct error *error)
{
    const char *const typed = invocation_option(invocation, option);
    const int64_t now = clock_now();
    const time_t seconds = time_to_timespec(now).tv_sec;
    struct tm local = {0};
    tzset();
    localtime_r(&seconds, &local);
    struct typed_time time = {INT64_MIN, local.tm_gmtoff * SECOND};
    if (typed && !moment_parse(typed, now, &time.moment))
        return error_set(error, ERROR_USAGE,
                         "%s is '%s'; write a time such as '10 minutes ago', 14:30, "
                         "'yesterday 18:00' or 2026-12-25T10:15:00Z",
                         option, typed);
    buffer_add(&invocation->input, MAP_KEY(time));
    return invocation->input.failed ? error_no_memory(error) : 0;
}

struct typed_time typed_time_of(const struct invocation *invocation)
{
    struct typed_time time = {INT64_MIN, 0};
    if (invocation->input.size == sizeof time)
        memcpy(&time, invocation->input.data, sizeof time);
    return time;
}

struct time_text local_time_text(const struct invocation *invocation, int64_t time)
{
    const int64_t zone = typed_time_of(invocation).zone;
    const int minutes = abs((int)(zone / MINUTE));
    struct time_text text = time_format(time + zone, "%Y-%m-%d %H:%M:%S");
    const size_t used = strlen(text.string);
    (void)snprintf(text.string + used, sizeof text.string - used, " %c%02d%02d",
                   zone < 0 ? '-' : '+', minutes / 60, minutes % 60);
    return text;
}

const char *maker_name(const struct event_note *note)
{
    return note->program[0] ? note->program : "unknown";
}

void action_print(const struct invocation *invocation, enum action action, struct entry_key key,
                  struct entry_key from)
{
    if (action == ACTION_RENAMED)
        output_line(invocation, "  renamed %s/%s -> %s/%s", from.directory, from.name,
                    key.directory, key.name);
    else
        output_line(invocation, "  %-7s %s/%s", action_name(action), key.directory, key.name);
}

void action_counts_add(struct buffer *out, const size_t counts[ACTION_COUNT])
{
    const size_t start = out->size;
    for (enum action action = 0; action < ACTION_COUNT; action++)
        if (counts[action] > 0)
            buffer_printf(out, "%s%zu %s", out->size > start ? ", " : "", counts[action],
                          action_name(action));
    if (out->size == start)
        buffer_add_string(out, "nothing changed");
}

static void actions_print(const struct invocation *invocation, const struct revision *revision,
                          size_t counts[ACTION_COUNT])
{
    const size_t limit = invocation_is_dry(invocation) ? SIZE_MAX : ACTIONS_SHOWN;
    size_t total = 0;
    for (size_t i = 0; i < revision->cell_count; i++) {
        const struct cell *const cell = revision->cells[i];
        enum action action;
        if (!cell_action(cell, &action))
            continue;
        counts[action]++;
        if (total++ < limit)
            action_print(invocation, action, cell->key, cell->from ? cell->from->key : cell->key);
    }
    if (total > limit)
        output_line(invocation, "  and %zu more", total - limit);
}

int revision_finish(const struct invocation *invocation, struct revision *revision,
                    const char *summary, struct error *error)
{
    const bool is_dry = invocation_is_dry(invocation);
    if (!is_dry && revision_apply(revision, invocation->command->name, error) < 0)
        return error->code;
    lock_release(&revision->hold);
    size_t counts[ACTION_COUNT] = {0}, problems = 0;
    actions_print(invocation, revision, counts);
    for (size_t i = revision->remark_count; i-- > 0;) {
        const struct remark *const remark = &revision->remarks[i];
        output_line(invocation, "  %-7s %s/%s: %s", remark->is_problem ? "KEPT" : "skipped",
                    remark->key.directory, remark->key.name, remark->text);
        problems += remark->is_problem;
    }
    CLEANUP(buffer_release) struct buffer tally = {0};
    action_counts_add(&tally, counts);
    if (problems > 0)
        buffer_printf(&tally, "; %zu not taken back in full", problems);
    output_line(invocation, "%s: %s.", summary, buffer_string(&tally));
    return problems > 0 ? EXIT_PROBLEMS : 0;
}
