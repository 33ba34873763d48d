/* An entry as a JSON file. A saved text replaces the whole entry. */
#include "save/codec.h"
#include "store/lookup.h"
#include "json/diagnose.h"

enum {
    MARKER_SIZE = 7, /* of a conflict marker, such as <<<<<<< */
    PART_SIZE = 8 << 10,
};

static void render(struct store *store, struct entry_key key, const struct file *file,
                   struct buffer *out)
{
    (void)store, (void)key;
    file_render(file, out);
}

static struct blob *rendered(const struct file *file)
{
    return file->verbatim;
}

static bool render_next(const struct file *file, size_t whole_size, struct bookmark *bookmark,
                        struct buffer *out)
{
    /* view_render does not indent what would grow too large, and only the size tells of that. */
    if (!file->entry || file->verbatim || !entry_is_loaded(file->entry) ||
        whole_size == entry_size(file->entry) + 1)
        return false;
    const struct text value = entry_text(file->entry);
    const size_t before = out->size, start = bookmark->json.offset;
    /* A part ends between tokens, so a long string needs a longer reach. */
    for (size_t reach = PART_SIZE; bookmark->json.offset == start; reach *= 4) {
        if (reach > SLOW_TEXT_SIZE)
            return false;
        json_render_part(out, value, &JSON_LAYOUT_READABLE, &bookmark->json, reach);
    }
    if (bookmark->json.offset == value.size)
        buffer_add_byte(out, '\n');
    bookmark->offset += (uint32_t)(out->size - before);
    return !out->failed;
}

static size_t size(struct store *store, struct entry_key key, const struct file *file)
{
    (void)store, (void)key;
    return file_size(file);
}

/* The containers that the store puts around an entry count towards its limit on nesting. */
static struct prefix_check begin_check(struct store *store, struct entry_key key)
{
    unsigned margin = 0;
    store_describe(store, key.directory, NULL, &margin);
    return (struct prefix_check){.json.margin = margin};
}

/* How many bytes of a marker are at the start of a line, up to a whole one. */
static size_t marker_run(struct text line)
{
    size_t run = 0;
    while (run < line.size && run < MARKER_SIZE && line.data[run] == line.data[0])
        run++;
    return run > 0 && line.data[0] && strchr("<|=>", line.data[0]) ? run : 0;
}

static bool starts_line(struct text text, const char *at)
{
    return at == text.data || at[-1] == '\n' || at[-1] == '\r';
}

/* Looks only in `rest`, since the part that the scanner accepted is JSON and so has none. */
static bool has_marker(struct text text, struct text rest)
{
    for (const char *at = rest.data; at < text_end(rest); at++)
        if (starts_line(text, at) && marker_run(text_between(at, text_end(rest))) == MARKER_SIZE)
            return true;
    return false;
}

static int explain(const struct prefix_check *check, struct text text, struct error *error)
{
    return json_explain(&check->json, text,
                        text_between(text.data + check->checked, text_end(text)), error);
}

static enum prefix_status check_prefix(struct prefix_check *check, struct text text,
                                       struct error *error)
{
    if (check->status == PREFIX_UNMERGED)
        return check->status;
    struct text rest = {text.data + check->checked, text.size - check->checked};
    const enum json_event event = json_scanner_feed(&check->json, &rest);
    check->checked = text.size - rest.size;
    if (event != JSON_EVENT_ERROR)
        return check->status =
                   json_scanner_is_complete(&check->json) ? PREFIX_COMPLETE : PREFIX_OPEN;
    if (has_marker(text, rest))
        return check->status = PREFIX_UNMERGED;
    /* A marker can be split between two writes. */
    if (starts_line(text, rest.data) && marker_run(rest) == rest.size)
        return check->status = PREFIX_OPEN;
    explain(check, text, error);
    return check->status = PREFIX_INVALID;
}

static int apply(const struct prefix_check *check, struct text base, struct text text,
                 struct buffer *scratch, struct text *document, struct error *error)
{
    (void)base, (void)scratch;
    if (check->status != PREFIX_COMPLETE)
        return explain(check, text, error);
    *document = text;
    return 0;
}

const struct codec CODEC_JSON = {.suffix = ".json",
                                 .render = render,
                                 .rendered = rendered,
                                 .render_next = render_next,
                                 .size = size,
                                 .begin_check = begin_check,
                                 .check_prefix = check_prefix,
                                 .apply = apply};
