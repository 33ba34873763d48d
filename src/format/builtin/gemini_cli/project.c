#include "format/builtin/gemini_cli/project.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "format/agent/files.h"
#include "json/string.h"
#include "json/value.h"

#include <ctype.h>
#include <limits.h>

#define MARKER ".project_root"

enum {
    REGISTRY_MAX = 16 << 20 /* bytes */
};

static char *marker_path(const char *root, struct text slug)
{
    return path_printf("%s/%.*s/" MARKER, root, (int)slug.size, slug.data);
}

static struct text slug_in(const char *path)
{
    return text_between(path, strchrnul(path, '/'));
}

static void read_marker(const char *marker, struct buffer *project)
{
    CLEANUP(buffer_release) struct buffer file = {0};
    const int result = marker ? file_read_path(marker, PATH_MAX, &file) : -ENOMEM;
    project->failed |= result == -ENOMEM;
    if (result >= 0)
        buffer_add(project, json_root(buffer_text(&file))); /* which trims it */
}

void gemini_project_read(const char *root, const char *path, struct buffer *project)
{
    CLEANUP(pointer_free) char *marker = marker_path(root, slug_in(path));
    read_marker(marker, project);
}

struct search {
    const char *root;
    struct text project;
    struct buffer *slug;
};

static int take_if_marked(void *context, const char *marker)
{
    const struct search *const search = context;
    CLEANUP(buffer_release) struct buffer project = {0};
    read_marker(marker, &project);
    search->slug->failed |= project.failed;
    if (!text_equal(buffer_text(&project), search->project))
        return 0;
    buffer_add(search->slug, slug_in(marker + strlen(search->root) + 1));
    return 1;
}

/* Whether neither a marker nor the registry gives the slug to another project. */
static bool is_free(const struct search *search, struct text registry, struct text slug)
{
    for (struct json_cursor at = json_cursor(registry); at.is_object && json_next(&at);)
        if (json_string_is(at.value, slug) && !json_string_is(at.key, search->project))
            return false;
    CLEANUP(pointer_free) char *marker = marker_path(search->root, slug);
    CLEANUP(buffer_release) struct buffer project = {0};
    read_marker(marker, &project);
    search->slug->failed |= project.failed;
    return project.size == 0 || text_equal(buffer_text(&project), search->project);
}

/* Lower-case letters and digits, with one dash for each run of anything else between them. */
static void add_slugified(struct buffer *out, struct text name)
{
    for (size_t i = 0, gap = 0; i < name.size; i++) {
        const unsigned char byte = (unsigned char)name.data[i];
        if (byte >= 0x80 || !isalnum(byte)) {
            gap++;
            continue;
        }
        if (gap > 0 && out->size > 0)
            buffer_add_byte(out, '-');
        buffer_add_byte(out, (char)tolower(byte));
        gap = 0;
    }
}

int gemini_project_slug(const char *root, struct text project, struct buffer *slug,
                        struct error *error)
{
    struct search search = {root, project, slug};
    CLEANUP(pointer_free) char *registry_path = path_printf("%s/../projects.json", root);
    CLEANUP(buffer_release) struct buffer file = {0}, name = {0};
    if (!registry_path || file_read_path(registry_path, REGISTRY_MAX, &file) == -ENOMEM)
        return error_no_memory(error);
    const struct text registry = json_get(line_parse(buffer_text(&file)), "projects");
    const struct text listed = json_member(registry, project);
    if (json_type(listed) == JSON_STRING)
        add_slugified(&name, json_string_inside(listed));

    if (name.size == 0 || !is_free(&search, registry, buffer_text(&name))) {
        const int found = files_below(root, "*/" MARKER, take_if_marked, &search, error);
        if (found != 0)
            return found < 0 ? found : 0;
        const char *const slash = memrchr(project.data, '/', project.size);
        name.size = 0;
        add_slugified(&name, slash ? text_between(slash, text_end(project)) : project);
        buffer_add_string(&name, name.size > 0 ? "" : "project");
        const size_t stem = name.size;
        for (unsigned n = 1; !name.failed && !is_free(&search, registry, buffer_text(&name)); n++) {
            name.size = stem;
            buffer_printf(&name, "-%u", n);
        }
    }
    buffer_add(slug, buffer_text(&name));
    return name.failed || slug->failed ? error_no_memory(error) : 0;
}

int gemini_project_mark(const char *root, const char *path, struct text project,
                        struct error *error)
{
    CLEANUP(pointer_free) char *marker = marker_path(root, slug_in(path));
    CLEANUP(pointer_free) char *temporary = marker ? path_printf("%s.entryfs-tmp", marker) : NULL;
    CLEANUP(buffer_release) struct buffer present = {0};
    read_marker(marker, &present);
    if (!temporary || present.failed)
        return error_no_memory(error);
    if (present.size > 0 && !text_equal(buffer_text(&present), project))
        return error_set(error, ERROR_BUSY,
                         "%s has just been given to another project; the change is tried again",
                         marker);
    if (present.size > 0)
        return 0;
    CLEANUP(atomic_file_release) struct atomic_file file = ATOMIC_FILE_NONE;
    int result = atomic_file_begin(&file, temporary);
    if (result >= 0)
        result = file_write(file.fd, project);
    if (result >= 0)
        result = atomic_file_commit(&file, marker, true);
    return result < 0 ? error_system(error, result, "write", marker) : 0;
}
