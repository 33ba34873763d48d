#include "cli/commands/changes/listing.h"

#include "cli/output.h"
#include "cli/report.h"
#include "ops/changes/rewind.h"

#include <inttypes.h>

enum {
    ENTRIES_SHOWN = 10
};

/* A change, as far as the user has asked for it. */
struct excerpt {
    struct event_note note; /* `change` is 0 if it has no number */
    struct effects effects;
    size_t others; /* effects on entries that NAME does not fit */
};

static void excerpt_release(struct excerpt *excerpt)
{
    effects_release(&excerpt->effects);
}

/* Takes `part` off the end of a path, with the slash before it. */
static bool part_take(struct text *path, const char *part)
{
    const size_t size = strlen(part);
    if (!text_ends_with(*path, text_of(part)) ||
        (path->size > size && path->data[path->size - size - 1] != '/'))
        return false;
    path->size -= size + (path->size > size);
    return true;
}

/* NAME is an id or a file's name, a collection, or a path that ends in a collection and either. */
static bool name_fits_key(const char *wanted, struct entry_key key)
{
    if (strcmp(name_encode(text_of(wanted), ".json").string, key.name) == 0)
        return true;
    struct text path = text_of(wanted);
    path.size -= text_ends_with(path, TEXT("/"));
    struct name stem = name_copy(key.name);
    if (text_ends_with(text_of(stem.string), TEXT(".json")))
        stem.string[strlen(stem.string) - strlen(".json")] = '\0';
    const bool has_name = part_take(&path, key.name) || part_take(&path, stem.string);
    return (has_name && path.size == 0) || part_take(&path, key.directory);
}

/* Leaves it without effects if the change is not wanted. */
static int excerpt_make(const struct invocation *invocation, const struct timeline *timeline,
                        const struct logged_change *change, struct excerpt *excerpt,
                        struct error *error)
{
    excerpt->note = change->note;
    excerpt->note.time = moment_round_up(change->note.time);
    if (excerpt->note.time < typed_time_of(invocation).moment)
        return 0;
    struct effects *const effects = &excerpt->effects;
    const int result = effects_find(timeline, change, false, effects, error);
    if (result < 0 || invocation->operand_count < 2)
        return result;
    size_t count = 0;
    for (size_t i = 0; i < effects->count; i++)
        if (name_fits_key(invocation->operands[1], effects->items[i].first->key) ||
            name_fits_key(invocation->operands[1], effects->items[i].last->key))
            effects->items[count++] = effects->items[i];
    excerpt->others = effects->count - count;
    effects->count = count;
    return 0;
}

/* A deleted entry goes by the name that it had before the change. */
static struct entry_key effect_key(struct effect effect)
{
    return effect_action(effect) == ACTION_DELETED ? effect.first->key : effect.last->key;
}

static void excerpt_print(const struct invocation *invocation, const struct excerpt *excerpt,
                          size_t limit)
{
    const struct effects *const effects = &excerpt->effects;
    const struct event_note *const note = &excerpt->note;
    size_t counts[ACTION_COUNT] = {0};
    for (size_t i = 0; i < effects->count; i++)
        counts[effect_action(effects->items[i])]++;
    CLEANUP(buffer_release) struct buffer line = {0};
    if (note->change > 0)
        buffer_printf(&line, "%" PRId64 "  ", note->change);
    buffer_printf(&line, "%s  %s%s%s: ", local_time_text(invocation, note->time).string,
                  note->source == SOURCE_COMMAND ? "entryfs " : "", maker_name(note),
                  note->source == SOURCE_UNWATCHED ? ", while entryfs was not running" : "");
    action_counts_add(&line, counts);
    if (excerpt->others > 0)
        buffer_printf(&line, ", and %s",
                      amount_of(excerpt->others, "other entry", "other entries").string);
    output_line(invocation, "%s", buffer_string(&line));
    for (size_t i = 0; i < effects->count && i < limit; i++)
        action_print(invocation, effect_action(effects->items[i]), effect_key(effects->items[i]),
                     effects->items[i].first->key);
    if (effects->count > limit)
        output_line(invocation, "  and %zu more", effects->count - limit);
}

static void path_report(struct report *report, cJSON *parent, const char *field,
                        struct entry_key key)
{
    char path[2 * sizeof(struct name)];
    (void)snprintf(path, sizeof path, "%s/%s", key.directory, key.name);
    report_string(report, parent, field, path);
}

static void excerpt_report(struct report *report, cJSON *parent, const struct excerpt *excerpt)
{
    static const char *const sources[] = {[SOURCE_PROGRAM] = "program",
                                          [SOURCE_COMMAND] = "command",
                                          [SOURCE_OWNER] = "owner",
                                          [SOURCE_UNWATCHED] = "unwatched"};
    const struct event_note *const note = &excerpt->note;
    cJSON *const object = report_object(report, parent, NULL);
    if (note->change > 0)
        report_number(report, object, "change", (uint64_t)note->change);
    else
        report_raw(report, object, "change", TEXT_NONE);
    report_time(report, object, "time", &note->time);
    report_string(report, object, "program", maker_name(note));
    report_string(report, object, "source", sources[note->source % COUNT_OF(sources)]);
    cJSON *const entries = report_array(report, object, "entries");
    cJSON *lists[ACTION_COUNT];
    for (enum action action = 0; action < ACTION_COUNT; action++)
        lists[action] = report_array(report, object, action_name(action));
    for (size_t i = 0; i < excerpt->effects.count; i++) {
        const struct effect effect = excerpt->effects.items[i];
        const enum action action = effect_action(effect);
        path_report(report, entries, NULL, effect_key(effect));
        if (action != ACTION_RENAMED) {
            path_report(report, lists[action], NULL, effect_key(effect));
            continue;
        }
        cJSON *const rename = report_object(report, lists[action], NULL);
        path_report(report, rename, "from", effect.first->key);
        path_report(report, rename, "to", effect.last->key);
    }
}

int listing_print(const struct invocation *invocation, const struct timeline *timeline,
                  struct error *error)
{
    const bool is_json = invocation_option(invocation, "--json") != NULL;
    struct report report = {0};
    cJSON *const array = is_json ? report_array(&report, NULL, NULL) : NULL;
    int result = 0;
    for (size_t i = timeline->change_count; i-- > 0 && result == 0 && !ferror(invocation->out);) {
        CLEANUP(excerpt_release) struct excerpt excerpt = {0};
        result = excerpt_make(invocation, timeline, &timeline->changes[i], &excerpt, error);
        if (excerpt.effects.count > 0 && is_json)
            excerpt_report(&report, array, &excerpt);
        else if (excerpt.effects.count > 0)
            excerpt_print(invocation, &excerpt, ENTRIES_SHOWN);
    }
    report.failed |= result < 0;
    return is_json ? report_print(&report, invocation, error) : result;
}

int listing_stream(const struct invocation *invocation, const struct timeline *timeline,
                   int64_t numbered, struct error *error)
{
    for (size_t i = 0; i < timeline->change_count; i++) {
        CLEANUP(excerpt_release) struct excerpt excerpt = {0};
        if (excerpt_make(invocation, timeline, &timeline->changes[i], &excerpt, error) < 0)
            return error->code;
        if (excerpt.note.change > numbered)
            excerpt.note.change = 0;
        if (excerpt.effects.count == 0)
            continue;
        if (!invocation_option(invocation, "--json")) {
            excerpt_print(invocation, &excerpt, SIZE_MAX);
            continue;
        }
        struct report report = {0};
        excerpt_report(&report, NULL, &excerpt);
        if (report_print_line(&report, invocation, error) < 0)
            return error->code;
    }
    return 0;
}
