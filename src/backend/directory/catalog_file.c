#include "backend/directory/catalog_file.h"

#include "backend/directory/line_reader.h"
#include "backend/directory/tree.h"
#include "json/scanner.h"
#include "json/value.h"

#include <inttypes.h>

/* Another release may fold other summaries from the same bytes. */
#define RELEASE "1/" ENTRYFS_VERSION

void catalog_file_add_header(struct buffer *out, const struct format *format)
{
    buffer_printf(out, "{\"directory_format\":\"%s\",\"release\":\"" RELEASE "\"}\n", format->name);
}

bool catalog_file_take_line(struct text *text, struct text *value)
{
    if (text->size == 0)
        return false;
    struct text rest = *text;
    struct text line = line_take(&rest, SYNTAX_LINES);
    *value = json_root(line);
    struct json_scanner scanner = {0};
    if (json_scanner_feed(&scanner, &line) != JSON_EVENT_MORE ||
        !json_scanner_is_complete(&scanner))
        return false;
    *text = rest;
    return true;
}

const struct format *catalog_file_take_header(struct text *text, bool *is_of_this_release)
{
    struct text header;
    if (!catalog_file_take_line(text, &header))
        return NULL;
    CLEANUP(buffer_release) struct buffer name = {0};
    json_decode(&name, json_get(header, "directory_format"));
    *is_of_this_release = json_get_is(header, "release", RELEASE);
    const struct format *const format = format_find(buffer_string(&name));
    return format && format->directory ? format : NULL;
}

/* A line is an array: the path, the place, `ends_midline`, these texts and these numbers. */
struct layout {
    struct buffer *texts[5];
    uint64_t *numbers[12 + SUMMARY_NOTES];
};

static struct layout layout_of(struct member *member)
{
    struct profile *const profile = &member->profile;
    struct fold *const fold = &profile->fold;
    struct summary *const summary = &fold->summary;
    struct layout layout = {
        {&member->id, &summary->id, &summary->title, &summary->project, &summary->parent},
        {&profile->fingerprint.inode, &profile->fingerprint.size,
         (uint64_t *)&profile->fingerprint.modified, &profile->end_hash, &fold->size, &fold->hash,
         &fold->records, &fold->broken, &fold->text_size, &fold->view_size,
         (uint64_t *)&summary->created, (uint64_t *)&summary->updated}};
    for (size_t i = 0; i < SUMMARY_NOTES; i++)
        layout.numbers[COUNT_OF(layout.numbers) - SUMMARY_NOTES + i] =
            (uint64_t *)&summary->notes[i];
    return layout;
}

/* Each line ends in the hash of the rest, since a wrong size in it would garble an entry. */
void catalog_file_add_member(struct buffer *out, const struct member *member, struct text title)
{
    const struct layout layout = layout_of((struct member *)member);
    const size_t start = out->size;
    buffer_add_byte(out, '[');
    json_quote(out, text_of(member->path));
    buffer_printf(out, ",%u,%d", member->place, member->profile.ends_midline);
    for (size_t i = 0; i < COUNT_OF(layout.texts); i++) {
        buffer_add_byte(out, ',');
        json_quote(out, layout.texts[i] == &member->profile.fold.summary.title
                            ? title
                            : buffer_text(layout.texts[i]));
    }
    for (size_t i = 0; i < COUNT_OF(layout.numbers); i++)
        buffer_printf(out, ",%" PRIu64, *layout.numbers[i]);
    if (!out->failed)
        buffer_printf(out, ",%" PRIu64 "]\n",
                      text_hash((struct text){out->data + start, out->size - start}));
}

static uint64_t number_take(struct json_cursor *at)
{
    uint64_t number = 0;
    return json_next(at) && json_unsigned(at->value, &number) ? number : 0;
}

static bool line_is_whole(struct text value)
{
    const char *const comma = memrchr(value.data, ',', value.size);
    uint64_t hash = 0;
    return comma && json_type(value) == JSON_ARRAY &&
           json_unsigned(text_between(comma + 1, text_end(value) - 1), &hash) &&
           hash == text_hash(text_between(value.data, comma));
}

int catalog_file_read_member(struct catalog *catalog, struct text value, struct member **member)
{
    struct json_cursor at = json_cursor(value);
    CLEANUP(buffer_release) struct buffer path = {0};
    if (!line_is_whole(value) || !json_next(&at))
        return -EINVAL;
    json_decode(&path, at.value);
    const unsigned place = (unsigned)number_take(&at);
    if (!buffer_string(&path)[0] && path.failed)
        return -ENOMEM;
    if (!tree_path_is_plain(buffer_text(&path)) ||
        !catalog->format->directory->classify(buffer_string(&path)).type ||
        catalog_find(catalog, place, buffer_string(&path)))
        return -EINVAL;
    struct member *const made = catalog_add(catalog, place, buffer_string(&path));
    if (!made)
        return -ENOMEM;
    made->needs_reading = false;
    made->profile.ends_midline = number_take(&at) != 0;
    const struct layout layout = layout_of(made);
    for (size_t i = 0; i < COUNT_OF(layout.texts) && json_next(&at); i++)
        json_decode(layout.texts[i], at.value);
    for (size_t i = 0; i < COUNT_OF(layout.numbers); i++)
        *layout.numbers[i] = number_take(&at);
    *member = made;
    return made->id.failed || summary_failed(&made->profile.fold.summary) ? -ENOMEM : 0;
}
