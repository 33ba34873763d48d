#include "format/directory/summary.h"

#include "base/utf8.h"
#include "json/string.h"
#include "json/value.h"

void summary_release(struct summary *summary)
{
    buffer_release(&summary->id);
    buffer_release(&summary->title);
    buffer_release(&summary->project);
    buffer_release(&summary->parent);
}

struct summary summary_copy(const struct summary *summary)
{
    struct summary copy = *summary;
    copy.id = buffer_of(buffer_text(&summary->id));
    copy.title = buffer_of(buffer_text(&summary->title));
    copy.project = buffer_of(buffer_text(&summary->project));
    copy.parent = buffer_of(buffer_text(&summary->parent));
    copy.id.failed |= summary_failed(summary);
    return copy;
}

bool summary_failed(const struct summary *summary)
{
    return summary->id.failed || summary->title.failed || summary->project.failed ||
           summary->parent.failed;
}

void summary_set(struct buffer *field, struct text plain)
{
    field->size = 0;
    buffer_add(field, utf8_cut(plain, SUMMARY_TEXT_MAX));
}

bool summary_set_string(struct buffer *field, struct text value)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text plain = json_string(value, &scratch);
    field->failed |= scratch.failed;
    if (plain.size > 0)
        summary_set(field, plain);
    return plain.size > 0;
}

void summary_add_time(struct summary *summary, struct text value)
{
    int64_t time;
    if (!json_time(value, &time))
        return;
    if (summary->created == TIME_NEVER)
        summary->created = time;
    if (summary->updated == TIME_NEVER || time > summary->updated)
        summary->updated = time;
}

struct summary summary_of_entry(struct text entry)
{
    struct summary summary = SUMMARY_EMPTY;
    for (struct json_cursor at = json_cursor(entry); at.is_object && json_next(&at);) {
        if (json_string_is(at.key, TEXT("id")))
            summary_set_string(&summary.id, at.value);
        else if (json_string_is(at.key, TEXT("title")))
            summary_set_string(&summary.title, at.value);
        else if (json_string_is(at.key, TEXT("project")))
            summary_set_string(&summary.project, at.value);
        else if (json_string_is(at.key, TEXT("parent")))
            summary_set_string(&summary.parent, at.value);
        else if (json_string_is(at.key, TEXT("created")))
            json_time(at.value, &summary.created);
        else if (json_string_is(at.key, TEXT("updated")))
            json_time(at.value, &summary.updated);
    }
    return summary;
}
