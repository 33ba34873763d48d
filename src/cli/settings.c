#include "cli/settings.h"

#include "json/value.h"

#include <stdlib.h>

static const char *const FOR_KERNEL[] = {"allow_other", "allow_root", "auto_unmount", "debug",
                                         "exec",        "noexec",     "noatime"};

/*
 * What mount(8) and fstab add, and libfuse would refuse. The mount is always nodev and nosuid, and
 * the kernel always checks permissions.
 */
static const char *const IGNORED[] = {"",
                                      "defaults",
                                      "auto",
                                      "noauto",
                                      "user",
                                      "users",
                                      "nouser",
                                      "owner",
                                      "group",
                                      "nofail",
                                      "_netdev",
                                      "dev",
                                      "nodev",
                                      "suid",
                                      "nosuid",
                                      "atime",
                                      "relatime",
                                      "norelatime",
                                      "strictatime",
                                      "nodiratime",
                                      "lazytime",
                                      "default_permissions"};

static bool is_among(struct text word, const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (text_equal(word, text_of(words[i])))
            return true;
    return false;
}

static int format_set(struct settings *settings, struct text name, struct error *error)
{
    CLEANUP(buffer_release) struct buffer names = {0};
    if (text_equal(name, TEXT("native")))
        name = TEXT("entryfs");
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (text_equal(name, text_of(FORMATS[i]->name))) {
            settings->store.format = FORMATS[i];
            return 0;
        }
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", FORMATS[i]->name);
    }
    return error_set(error, ERROR_USAGE, "unknown format '%.*s'; choose from %s", (int)name.size,
                     name.data, buffer_string(&names));
}

static int valued_set(struct settings *settings, struct text name, struct text value,
                      struct error *error)
{
    uint64_t number = 0;
    if (text_equal(name, TEXT("format")))
        return format_set(settings, value, error);
    if (text_equal(name, TEXT("id")) && value.size > 0) {
        free(settings->id_key);
        settings->store.id_key = settings->id_key = text_copy(value);
        return settings->id_key ? 0 : error_no_memory(error);
    }
    if (text_equal(name, TEXT("backups")) && json_unsigned(value, &number) && number <= 100000) {
        settings->store.backups = (unsigned)number;
        return 0;
    }
    if (text_equal(name, TEXT("comment")) || text_equal(name, TEXT("user")))
        return 0;
    return error_set(error, ERROR_USAGE, "cannot use -o %.*s=%.*s; see 'entryfs mount --help'",
                     (int)name.size, name.data, (int)value.size, value.data);
}

static int setting_apply(struct settings *settings, struct text word, struct error *error)
{
    const char *const equals = text_find(word, TEXT("="));
    if (text_starts_with(word, TEXT("x-")) || text_starts_with(word, TEXT("X-")))
        return 0;
    if (equals)
        return valued_set(settings, text_between(word.data, equals),
                          text_between(equals + 1, text_end(word)), error);
    if (text_equal(word, TEXT("ro")) || text_equal(word, TEXT("rw")))
        settings->is_read_only = word.data[1] == 'o';
    else if (text_equal(word, TEXT("sync")) || text_equal(word, TEXT("async")))
        settings->fs.is_sync = word.data[0] == 's';
    else if (text_equal(word, TEXT("show_hidden")))
        settings->fs.shows_hidden = true;
    else if (is_among(word, FOR_KERNEL, COUNT_OF(FOR_KERNEL)))
        buffer_printf(&settings->kernel_options, ",%.*s", (int)word.size, word.data);
    else if (!is_among(word, IGNORED, COUNT_OF(IGNORED)))
        return error_set(error, ERROR_USAGE, "unknown option -o %.*s; see 'entryfs mount --help'",
                         (int)word.size, word.data);
    return 0;
}

int settings_parse(struct settings *settings, const struct invocation *invocation,
                   struct error *error)
{
    settings->store.backups = STORE_DEFAULT_BACKUPS;
    size_t cursor = 0;
    for (const char *list; (list = invocation_option_next(invocation, "-o", &cursor));) {
        for (const char *end = list; *end; list = end + 1) {
            end = strchrnul(list, ',');
            if (setting_apply(settings, text_between(list, end), error) < 0)
                return error->code;
        }
    }
    if (invocation_option(invocation, "-d"))
        buffer_add(&settings->kernel_options, TEXT(",debug"));
    settings->fs.kernel_options = buffer_string(&settings->kernel_options);
    return settings->kernel_options.failed ? error_no_memory(error) : 0;
}

void settings_release(struct settings *settings)
{
    buffer_release(&settings->kernel_options);
    free(TAKE(settings->id_key));
}
