#include "ops/transfer/bundle.h"

#include "base/file.h"
#include "base/utf8.h"
#include "format/format.h"
#include "ops/transfer/attachments.h"
#include "state/paths.h"

#include <stdlib.h>
#include <strings.h>

/* A member's path can have 64 KiB. Errors and lists show no more than this of it. */
enum {
    PATH_SHOWN = 1024
};

void bundle_release(struct bundle *bundle)
{
    for (size_t i = 0; i < bundle->count; i++)
        free(bundle->members[i].path);
    free(bundle->members);
    *bundle = (struct bundle){0};
}

static bool is_hidden(const char *path)
{
    for (const char *part = path; *part; part += strspn(part, "/")) {
        const struct text name = {part, strcspn(part, "/")};
        if ((*part == '.' && name.size > 1) || text_equal(name, TEXT("__MACOSX")) ||
            text_ends_with(name, TEXT(STATE_SUFFIX)))
            return true;
        part += name.size;
    }
    return false;
}

/* What follows a format's `export_stem` in the file's name, or null if it begins with none. */
static const char *after_export_stem(const char *path)
{
    const char *const name = path_name(path);
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (format->export_stem &&
            strncasecmp(name, format->export_stem, strlen(format->export_stem)) == 0)
            return name + strlen(format->export_stem);
    return NULL;
}

static const char *first_export_stem(void)
{
    size_t cursor = 0;
    for (const struct format *format; (format = format_next(&cursor));)
        if (format->export_stem)
            return format->export_stem;
    return "";
}

static enum member_type member_type_of(const char *path)
{
    const char *const suffix = strrchr(path, '.');
    const char *rest = after_export_stem(path);
    if (text_ends_with(text_of(path), TEXT("/")))
        return MEMBER_DIRECTORY;
    if (suffix && strcasecmp(suffix, ".zip") == 0)
        return rest ? MEMBER_EXPORT_ZIP : MEMBER_ZIP;
    if (rest && *rest == '-')
        rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && strcasecmp(rest, ".json") == 0)
        return MEMBER_EXPORT;
    return store_suffix_of(path) == SUFFIX_UNKNOWN ? MEMBER_OTHER : MEMBER_JSON;
}

bool member_is_zip(const struct member *member)
{
    return member->type == MEMBER_EXPORT_ZIP || member->type == MEMBER_ZIP;
}

bool bundle_offer(struct bundle *bundle, const char *path, uint64_t size, uint64_t index)
{
    if (is_hidden(path))
        return true;
    CLEANUP(pointer_free) char *copy = strdup(path);
    return copy &&
           ARRAY_APPEND(bundle->members, bundle->count, bundle->capacity,
                        (struct member){TAKE(copy), size, index, member_type_of(path), false});
}

static int member_compare(const void *left, const void *right)
{
    const struct member *const a = left, *const b = right;
    const int order = strverscmp(a->path, b->path);
    return order != 0 ? order : (a->index > b->index) - (a->index < b->index);
}

char *member_name(const struct bundle *bundle, const struct member *member)
{
    const char *const slash = text_ends_with(text_of(bundle->name), TEXT("/")) ? "" : "/";
    return path_printf("%s%s%.*s", bundle->name, slash,
                       (int)utf8_cut(text_of(member->path), PATH_SHOWN).size, member->path);
}

/* `types` has a bit for each type of member. UINT64_MAX if the sum overflows. */
static uint64_t members_size(const struct bundle *bundle, unsigned types)
{
    uint64_t total = 0;
    for (size_t i = 0; i < bundle->count; i++)
        if ((types & 1U << bundle->members[i].type) &&
            __builtin_add_overflow(total, bundle->members[i].size, &total))
            return UINT64_MAX;
    return total;
}

/* Refuses by the sizes that the members declare, before any of them is unpacked. */
static int sizes_check(const struct bundle *bundle, unsigned types, struct error *error)
{
    const unsigned zips = 1U << MEMBER_EXPORT_ZIP | 1U << MEMBER_ZIP;
    struct import_sources *const sources = bundle->sources;
    const uint64_t json_size = members_size(bundle, types & ~zips);
    const uint64_t zip_size = bundle->is_zip ? members_size(bundle, types & zips) : 0;
    if (import_sources_check_size(sources, json_size, error) < 0)
        return error->code;
    if (zip_size > INNER_ZIPS_SIZE_MAX - sources->unpacked.zip_bytes)
        return error_set(error, -EFBIG,
                         "the zips inside zips, unpacked, are past the limit of 4 GiB; unpack the "
                         "outer zip yourself and import the directory");
    sources->unpacked.zip_bytes += zip_size;
    if (json_size > 0)
        meter_begin(sources->meter, bundle->is_zip ? "Unpacking" : "Reading", json_size);
    return 0;
}

static int member_read(const struct bundle *bundle, struct member *member, enum bundle_goal goal,
                       struct error *error)
{
    struct import_sources *const sources = bundle->sources;
    CLEANUP(pointer_free) char *name = member_name(bundle, member);
    if (!name)
        return error_no_memory(error);
    const size_t before = sources->count + sources->attachments.count;
    const int result =
        bundle->read(bundle, member, name, member_is_zip(member) ? goal : GOAL_BEST, error);
    member->is_taken = sources->count + sources->attachments.count > before;
    /* A locked or damaged zip that merely lies among JSON files does not stop their import. */
    if (result == ERROR_ZIP_UNREADABLE && member->type == MEMBER_ZIP && !member->is_taken &&
        members_size(bundle, 1U << MEMBER_JSON) > 0)
        return 0;
    return result < 0 ? error_in_file(error, name) : 0;
}

/* Reads the members whose type has its bit in `types`. Returns 1 if that added a source. */
static int members_read(struct bundle *bundle, unsigned types, enum bundle_goal goal,
                        struct error *error)
{
    const size_t before = bundle->sources->count;
    if (sizes_check(bundle, types, error) < 0)
        return error->code;
    for (size_t i = 0; i < bundle->count; i++)
        if ((types & 1U << bundle->members[i].type) &&
            member_read(bundle, &bundle->members[i], goal, error) < 0)
            return error->code;
    return bundle->sources->count > before;
}

static int export_read(struct bundle *bundle, struct error *error)
{
    const int found =
        members_read(bundle, 1U << MEMBER_EXPORT | 1U << MEMBER_EXPORT_ZIP, GOAL_EXPORT, error);
    return found != 0 ? found : members_read(bundle, 1U << MEMBER_ZIP, GOAL_EXPORT, error);
}

static int json_read(struct bundle *bundle, struct error *error)
{
    const int found = members_read(bundle, 1U << MEMBER_JSON, GOAL_JSON, error);
    return found != 0
               ? found
               : members_read(bundle, 1U << MEMBER_EXPORT_ZIP | 1U << MEMBER_ZIP, GOAL_JSON, error);
}

static int best_read(struct bundle *bundle, struct error *error)
{
    const struct unpacked before = bundle->sources->unpacked;
    int found = export_read(bundle, error);
    if (found != 0)
        return found;
    /* The second search may open the same zips again, and they count only once. */
    bundle->sources->unpacked = before;
    found = json_read(bundle, error);
    if (found != 0)
        return found;
    return error_set(error, -ENOENT,
                     "it holds no %s.json, nor any other JSON file; check that it is the export",
                     first_export_stem());
}

static int passed_over_note(const struct bundle *bundle, struct error *error)
{
    for (size_t i = 0; i < bundle->count; i++) {
        const struct member *const member = &bundle->members[i];
        struct passed_over *const list = member->type == MEMBER_OTHER
                                             ? &bundle->sources->passed_others
                                             : &bundle->sources->passed_candidates;
        if (member->is_taken || list->count++ >= PASSED_OVER_NAMES)
            continue;
        list->names[list->count - 1] = member_name(bundle, member);
        if (!list->names[list->count - 1])
            return error_no_memory(error);
    }
    return 0;
}

int bundle_read(struct bundle *bundle, enum bundle_goal goal, struct error *error)
{
    if (bundle->count > 0)
        qsort(bundle->members, bundle->count, sizeof *bundle->members, member_compare);
    const int found = goal == GOAL_BEST     ? best_read(bundle, error)
                      : goal == GOAL_EXPORT ? export_read(bundle, error)
                                            : json_read(bundle, error);
    if (found >= 0 && attachments_take(bundle, found > 0, error) < 0)
        return error->code;
    /* A zip from which nothing is taken is listed as a whole, by the bundle that holds it. */
    return found <= 0 ? found : passed_over_note(bundle, error);
}
