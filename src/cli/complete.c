/* Works out what a shell should offer for the word being typed. */
#include "cli/complete.h"

#include "base/file.h"
#include "base/utf8.h"
#include "cli/options.h"
#include "cli/settings.h"
#include "daemon/mount_table.h"
#include "state/paths.h"
#include "store/snapshots.h"

#include <ctype.h>
#include <stdlib.h>

struct offer {
    const char *type; /* "words", "files" or "directories" */
    const char *typed;
    const char *part; /* the end of `typed`, which candidates are to continue */
    struct buffer lines;
};

static void offer_add(struct offer *offer, const char *candidate, const char *description)
{
    CLEANUP(buffer_release) struct buffer printable = {0};
    utf8_add_printable(&printable, text_of(candidate));
    if (!text_starts_with(text_of(candidate), text_of(offer->part)) ||
        printable.size != strlen(candidate))
        return;
    buffer_add(&offer->lines, text_between(offer->typed, offer->part));
    buffer_printf(&offer->lines, "%s\t", candidate);
    utf8_add_printable(&offer->lines, text_of(description));
    buffer_add_byte(&offer->lines, '\n');
}

static void offer_commands(struct offer *offer)
{
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (COMMANDS[i]->summary)
            offer_add(offer, COMMANDS[i]->name, COMMANDS[i]->summary);
}

static void offer_first_word(struct offer *offer)
{
    if (offer->typed[0] == '-') {
        offer_add(offer, "--help", "list the commands");
        offer_add(offer, "--version", "print the version");
    } else if (strpbrk(offer->typed, "/.~")) {
        offer->type = "files";
    } else {
        offer_commands(offer);
        offer_add(offer, "help", "describe a command");
    }
}

/* Whether the last word of an -o list starts or continues the names after show_hidden=. */
static bool is_among_hidden(const char *list)
{
    const char *const equals = strrchr(list, '=');
    return equals && text_ends_with(text_between(list, equals + 1), TEXT(SETTING_HIDDEN));
}

static void offer_settings(struct offer *offer, const struct command *command)
{
    const bool offers_hidden = is_among_hidden(offer->part);
    const char *const comma = strrchr(offer->part, ',');
    if (comma)
        offer->part = comma + 1;
    if (text_starts_with(text_of(offer->part), TEXT("format="))) {
        offer->part += strlen("format=");
        size_t next = 0;
        for (const struct format *format; (format = format_next(&next));)
            offer_add(offer, format->name, "");
        return;
    }
    const bool is_first = text_starts_with(text_of(offer->part), TEXT(SETTING_HIDDEN));
    offer->part += is_first ? strlen(SETTING_HIDDEN) : 0;
    for (size_t i = 0; offers_hidden && fs_hidden_name(i); i++)
        offer_add(offer, fs_hidden_name(i) + 1, "");
    size_t cursor = 0;
    for (const struct option_spec *spec; !is_first && (spec = settings_next(&cursor));)
        if (spec->argument || command->needs == NEEDS_NOTHING)
            offer_add(offer, spec->name, spec->help);
}

static void offer_snapshots(struct offer *offer, const char *target)
{
    const char *const home = getenv("HOME");
    CLEANUP(pointer_free)
    char *expanded = home && text_starts_with(text_of(target), TEXT("~/"))
                         ? path_printf("%s%s", home, target + 1)
                         : NULL;
    CLEANUP(pointer_free) char *path = path_resolve(expanded ? expanded : target);
    CLEANUP(mount_entry_release) struct mount_entry mount = {0};
    const char *const store = mount_table_find_path(path, &mount) ? mount.store : path;
    CLEANUP(pointer_free) char *state_path = store ? state_path_of(store) : NULL;
    CLEANUP(snapshots_release) struct snapshots snapshots = {0};
    const struct store_info info = {.path = store, .given_path = store, .state_path = state_path};
    if (state_path && snapshots_list(&info, &snapshots, &(struct error){0}) == 0)
        for (size_t i = 0; i < snapshots.count; i++)
            offer_add(offer, snapshots.items[i].name.string, "");
}

static void offer_mount(void *context, const struct mount_entry *mount)
{
    offer_add(context, mount->mountpoint, mount->store);
}

/* The word in the synopsis for operand number `index`, such as "SNAPSHOT". Options and their
 * values, in "[-...]", are skipped. */
static struct text placeholder_find(const char *synopsis, size_t index)
{
    const char *at = synopsis;
    while (*at) {
        if (at[0] == '[' && at[1] == '-') {
            at = strchrnul(at, ']');
        } else if (!isupper((uint8_t)*at)) {
            at++;
        } else {
            const struct text word = {at, strspn(at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")};
            at = text_end(word);
            if (index-- == 0 || *at == '.')
                return word;
        }
    }
    return TEXT_NONE;
}

static void offer_operand(struct offer *offer, const struct command *command, size_t index,
                          const char *target)
{
    const struct text placeholder = placeholder_find(command->synopsis, index);
    if (text_equal(placeholder, TEXT("SNAPSHOT"))) {
        offer_snapshots(offer, target);
    } else if (text_equal(placeholder, TEXT("MOUNTPOINT"))) {
        if (index == 0)
            mount_table_visit(offer_mount, offer);
        if (offer->lines.size == 0)
            offer->type = "directories";
    } else if (placeholder.data && !text_equal(placeholder, TEXT("QUERY")) &&
               !text_equal(placeholder, TEXT("ID")) && !text_equal(placeholder, TEXT("CHANGE"))) {
        offer->type = "files";
    }
}

/* `count` words come before the one being typed. */
static void offer_for_command(struct offer *offer, const struct command *command, size_t count,
                              const char *const *words)
{
    struct option_reader reader = {.command = command, .arguments = words, .count = count};
    struct given_option word = {.value = ""};
    const char *target = "";
    size_t operand_count = 0;
    while (options_read(&reader, &word, &(struct error){0}) > 0)
        if (!word.spec && operand_count++ == 0)
            target = word.value;
    if (word.spec && !word.value) {
        if (strcmp(word.spec->name, "-o") == 0)
            offer_settings(offer, command);
        else if (strcmp(word.spec->argument, "TARGET") == 0)
            offer->type = "files";
    } else if (offer->typed[0] == '-' && !reader.options_ended) {
        size_t cursor = 0;
        for (const struct option_spec *spec; (spec = options_next(command, &cursor));)
            if (spec->help)
                offer_add(offer, spec->name, spec->help);
    } else {
        offer_operand(offer, command, operand_count, target);
    }
}

void complete_print(FILE *out, size_t count, const char *const *words)
{
    struct offer offer = {.type = "words", .typed = words[count - 1], .part = words[count - 1]};
    const struct command *const command = command_find(words[0]);
    if (count == 1)
        offer_first_word(&offer);
    else if (command)
        offer_for_command(&offer, command, count - 2, words + 1);
    else if (strcmp(words[0], "help") != 0)
        offer_for_command(&offer, command_find("mount"), count - 1, words);
    else if (count == 2)
        offer_commands(&offer);
    (void)fprintf(out, "%s\n%s", offer.type, buffer_string(&offer.lines));
    buffer_release(&offer.lines);
}
