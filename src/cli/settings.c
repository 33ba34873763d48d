/* The table of -o options, and their parser. */
#include "cli/settings.h"

#include "cli/suggestion.h"
#include "json/pointer.h"
#include "json/value.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BACKUPS_MAX = 100000
};

/*
 * What mount(8) and fstab add, and libfuse would refuse. The mount is always nodev and nosuid, and
 * the kernel always checks permissions.
 */
static const char IGNORED[] =
    ",defaults,auto,noauto,user,user=,users,nouser,owner,group,nofail,_netdev,comment=,dev,nodev,"
    "suid,nosuid,atime,relatime,norelatime,strictatime,nostrictatime,diratime,nodiratime,lazytime,"
    "nolazytime,iversion,noiversion,nomand,silent,loud,nonempty,default_permissions,"
    "fsname=,subtype=,seclabel,";

static bool is_ignored(struct text name)
{
    for (const char *at = IGNORED; *at; at = strchr(at, ',') + 1)
        if (text_equal(name, text_between(at, strchr(at, ','))))
            return true;
    return text_starts_with(name, TEXT("x-")) || text_starts_with(name, TEXT("X-"));
}

static int format_set(struct settings *settings, struct text name, struct error *error)
{
    settings->store.format = format_find_typed(name);
    if (settings->store.format)
        return 0;
    return error_set(error, ERROR_USAGE, "unknown format '%.*s'; choose from %s", (int)name.size,
                     name.data, format_names(NULL, ", ").string);
}

static int id_set(struct settings *settings, struct text key, struct error *error)
{
    if (key.size == 0)
        return error_set(error, ERROR_USAGE, "-o id= names no key; write -o id=KEY");
    free(settings->id_key);
    settings->store.id_key = settings->id_key = text_copy(key);
    return settings->id_key ? 0 : error_no_memory(error);
}

static struct text unquoted(struct text value)
{
    return value.size >= 2 && value.data[0] == '"' && text_end(value)[-1] == '"'
               ? (struct text){value.data + 1, value.size - 2}
               : value;
}

static int collection_set(struct settings *settings, struct text pointer, struct error *error)
{
    pointer = unquoted(pointer);
    if (!json_pointer_is_valid(pointer))
        return error_set(error, ERROR_USAGE,
                         "-o collection is '%.*s'; give it a JSON Pointer such as /data/items, "
                         "with ~1 for a / in a key and ~0 for a ~",
                         (int)pointer.size, pointer.data);
    free(settings->collection);
    settings->store.collection = settings->collection = text_copy(pointer);
    return settings->collection ? 0 : error_no_memory(error);
}

static int backups_set(struct settings *settings, struct text value, struct error *error)
{
    uint64_t number = 0;
    if (!json_unsigned(value, &number) || number > BACKUPS_MAX)
        return error_set(error, ERROR_USAGE,
                         "-o backups is '%.*s'; give it a whole number up to %d", (int)value.size,
                         value.data, BACKUPS_MAX);
    settings->store.backups = (unsigned)number;
    return 0;
}

/* Like mount(8), drops the label where SELinux is off, since the kernel would refuse it. */
static int label_add(struct settings *settings, const char *name, struct text label,
                     struct error *error)
{
    if (label.size == 0)
        return error_set(error, ERROR_USAGE, "-o %s names no label; write -o %sLABEL", name, name);
    if (access("/sys/fs/selinux/enforce", F_OK) < 0)
        return 0;
    buffer_printf(&settings->kernel_options, ",%s", name);
    for (const char *at = label.data; at < text_end(label); at++)
        buffer_printf(&settings->kernel_options, *at == ',' || *at == '\\' ? "\\%c" : "%c", *at);
    return 0;
}

/* The bit in fs_options.listed for a name such as "help" or ".help". 0 if there is none. */
static uint32_t hidden_bit(struct text name)
{
    text_take_any(&name, ".");
    for (size_t i = 0; fs_hidden_name(i); i++)
        if (text_equal(name, text_of(fs_hidden_name(i) + 1)))
            return UINT32_C(1) << i;
    return 0;
}

static int hidden_unknown(struct text name, const char *what, struct error *error)
{
    error_describe(error, ERROR_USAGE, "'%.*s' is %s; -o show_hidden= takes ", (int)name.size,
                   name.data, what);
    for (size_t i = 0; fs_hidden_name(i); i++)
        error_append(error, "%s%s", i > 0 ? ", " : "", fs_hidden_name(i) + 1);
    return error->code;
}

static int hidden_set_all(struct settings *settings, struct text nothing, struct error *error)
{
    (void)nothing, (void)error;
    settings->fs.listed = UINT32_MAX;
    return 0;
}

static int hidden_set(struct settings *settings, struct text names, struct error *error)
{
    for (struct text rest = unquoted(names);;) {
        const char *const comma = text_find(rest, TEXT(","));
        const struct text name = comma ? text_between(rest.data, comma) : rest;
        if (!hidden_bit(name))
            return hidden_unknown(name, "no dot directory", error);
        settings->fs.listed |= hidden_bit(name);
        if (!comma)
            return 0;
        rest = text_between(comma + 1, text_end(rest));
    }
}

#define FLAG(field, to) .flag = offsetof(struct settings, field), .flag_value = (to)

/* Each has a value to parse, or goes to the kernel, or else sets a bool in struct settings. */
static const struct setting {
    struct option_spec spec;
    int (*parse)(struct settings *settings, struct text value, struct error *error);
    size_t flag;
    bool flag_value;
    bool is_for_kernel;
    bool is_label; /* its value is an SELinux label */
} SETTINGS[] = {
    {{"ro", NULL, "read only, and write nothing anywhere"}, FLAG(is_read_only, true)},
    {{"rw", NULL, NULL}, FLAG(is_read_only, false)},
    {{"sync", NULL, "every save waits until the store has it"}, FLAG(fs.is_sync, true)},
    {{"async", NULL, NULL}, FLAG(fs.is_sync, false)},
    {{"format=", "NAME", "do not detect the format"}, .parse = format_set},
    {{"id=", "KEY", "the key that names the entries of a json or jsonl store"}, .parse = id_set},
    {{"collection=", "POINTER", "where a json store's entries lie, as in /data/items"},
     .parse = collection_set},
    {{"numbered", NULL, "name entries without ids so that they sort in the store's order"},
     FLAG(store.starts_numbering, true)},
    {{"nonumbered", NULL, "stop doing so"}, FLAG(store.stops_numbering, true)},
    {{"backups=", "N", "keep the newest N snapshots (10)"}, .parse = backups_set},
    {{"nomerge", NULL, "do not merge concurrent changes to one entry: the save wins whole"},
     FLAG(store.never_merges, true)},
    {{"show_hidden", NULL, "list the dot directories; show_hidden=help,markdown only those"},
     .parse = hidden_set_all},
    {{SETTING_HIDDEN, "NAME,...", NULL}, .parse = hidden_set},
    {{"allow_other", NULL, "let other users in, as far as the modes allow"}, .is_for_kernel = true},
    {{"allow_root", NULL, "let root in"}, .is_for_kernel = true},
    {{"auto_unmount", NULL, "take the mount away if the daemon is killed"}, .is_for_kernel = true},
    {{"noexec", NULL, "run no side file as a program, not even a git hook"}, .is_for_kernel = true},
    {{"exec", NULL, NULL}, .is_for_kernel = true},
    {{"noatime", NULL, NULL}, .is_for_kernel = true},
    {{"nosymfollow", NULL, "follow no symbolic link in the mount; for root only"},
     FLAG(fs.forbids_symlinks, true)},
    {{"symfollow", NULL, NULL}, FLAG(fs.forbids_symlinks, false)},
    {{"context=", "LABEL", "the SELinux label of every file"}, .is_label = true},
    {{"fscontext=", "LABEL", NULL}, .is_label = true},
    {{"defcontext=", "LABEL", NULL}, .is_label = true},
    {{"rootcontext=", "LABEL", NULL}, .is_label = true},
    {{"debug", NULL, "the same as -d"}, FLAG(is_debugging, true)},
};

const struct option_spec *settings_next(size_t *cursor)
{
    while (*cursor < COUNT_OF(SETTINGS)) {
        const struct option_spec *const spec = &SETTINGS[(*cursor)++].spec;
        if (spec->help)
            return spec;
    }
    return NULL;
}

static int setting_unknown(struct text name, bool follows_hidden, struct error *error)
{
    if (text_equal(name, TEXT("remount")))
        return error_set(error, ERROR_USAGE,
                         "a mount's options cannot change; unmount it, and mount it again");
    if (text_equal(name, TEXT("drop_privileges")) || text_equal(name, TEXT("setuid=")))
        return error_set(error, ERROR_USAGE,
                         "-o %.*s is carried out by mount(8); run 'mount -t fuse.entryfs' with it",
                         (int)name.size, name.data);
    if (text_equal(name, TEXT("uid=")) || text_equal(name, TEXT("gid=")) ||
        text_equal(name, TEXT("umask=")))
        return error_set(error, ERROR_USAGE,
                         "there is no -o %.*s; entries take the store file's owner and mode, so "
                         "change those",
                         (int)name.size, name.data);
    struct suggestion likely = {.typed = name};
    size_t cursor = 0;
    for (const struct option_spec *spec; (spec = settings_next(&cursor));)
        suggestion_weigh(&likely, spec->name, spec);
    const struct option_spec *const meant = likely.best;
    if (follows_hidden && !text_ends_with(name, TEXT("=")))
        return hidden_unknown(name, "neither an option nor a dot directory", error);
    error_describe(error, ERROR_USAGE, "unknown option -o %.*s; ", (int)name.size, name.data);
    return meant ? error_append(error, "did you mean -o %s%s?", meant->name,
                                meant->argument ? meant->argument : "")
                 : error_append(error, "see 'entryfs mount --help'");
}

static int word_apply(struct settings *settings, struct text word, bool follows_hidden,
                      struct error *error)
{
    const char *const equals = text_find(word, TEXT("="));
    const char *const value = equals ? equals + 1 : text_end(word);
    const struct text name = text_between(word.data, value);
    for (const struct setting *setting = SETTINGS; setting < SETTINGS + COUNT_OF(SETTINGS);
         setting++) {
        if (!text_equal(name, text_of(setting->spec.name)))
            continue;
        if (setting->parse)
            return setting->parse(settings, text_between(value, text_end(word)), error);
        if (setting->is_label)
            return label_add(settings, setting->spec.name, text_between(value, text_end(word)),
                             error);
        if (setting->is_for_kernel)
            buffer_printf(&settings->kernel_options, ",%s", setting->spec.name);
        else
            *(bool *)((char *)settings + setting->flag) = setting->flag_value;
        return 0;
    }
    return is_ignored(name) ? 0 : setting_unknown(name, follows_hidden, error);
}

/* A value in double quotes may hold commas, as SELinux labels do. */
static const char *word_end(const char *word)
{
    const char *const value = word + strcspn(word, "=,");
    const char *const closing = value[0] == '=' && value[1] == '"' ? strchr(value + 2, '"') : NULL;
    return strchrnul(closing ? closing : word, ',');
}

int settings_parse(struct settings *settings, const struct invocation *invocation,
                   struct error *error)
{
    settings->store.backups = STORE_DEFAULT_BACKUPS;
    size_t cursor = 0;
    for (const char *list; (list = invocation_option_next(invocation, "-o", &cursor));) {
        bool follows_hidden = false;
        for (const char *end = list; *end; list = end + 1) {
            end = word_end(list);
            const struct text word = text_between(list, end);
            /* The names after show_hidden= go on past commas, up to the next option. */
            if (follows_hidden && hidden_bit(word)) {
                settings->fs.listed |= hidden_bit(word);
                continue;
            }
            if (word_apply(settings, word, follows_hidden, error) < 0)
                return error->code;
            follows_hidden = text_starts_with(word, TEXT(SETTING_HIDDEN));
        }
    }
    settings->is_debugging |= invocation_option(invocation, "-d") != NULL;
    if (settings->is_debugging)
        buffer_add(&settings->kernel_options, TEXT(",debug"));
    settings->fs.kernel_options = buffer_string(&settings->kernel_options);
    return settings->kernel_options.failed ? error_no_memory(error) : 0;
}

void settings_release(struct settings *settings)
{
    buffer_release(&settings->kernel_options);
    free(TAKE(settings->id_key));
    free(TAKE(settings->collection));
}
