/* Writing the text of a valid store from the fragments that are assigned to a member. */
#include "ops/recover/salvage_internal.h"

#include "json/layout.h"
#include "json/token.h"
#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

struct root_member *builder_find_member(const struct builder *builder, struct text key)
{
    if (builder->shape != SHAPE_OBJECT)
        return builder->members;
    return key.data ? map_get(&builder->by_key, key) : NULL;
}

static struct root_member *member_get_or_add(struct builder *builder, struct text key,
                                             struct text head)
{
    assert(builder->members);
    struct root_member *member = builder_find_member(builder, key);
    if (!member) {
        member = &builder->members[builder->member_count++];
        *member = (struct root_member){.key = key, .head = head};
        map_put(&builder->by_key, key, member);
    }
    return member;
}

bool builder_knows_member(const struct builder *builder, const struct fragment *fragment)
{
    return fragment->proof == PROOF_MEMBER &&
           (!fragment->is_stale || builder->shape == SHAPE_LINES);
}

static void fragment_assign(struct builder *builder, size_t index)
{
    const struct fragment *const fragment = &builder->found.items[index];
    if (!builder_knows_member(builder, fragment))
        return;
    struct root_member *const member = member_get_or_add(builder, fragment->key, fragment->head);
    if (!fragment->is_array && !member->value.data)
        member->value = builder->found.values[fragment->first];
    else if (!fragment->is_array)
        return;
    builder->links[index].member = member;
}

bool builder_gather_members(struct builder *builder)
{
    const struct fragments *const found = &builder->found;
    const bool borrows =
        builder->reference && builder->shape == SHAPE_OBJECT && !found->front_is_whole;
    const struct text envelope = borrows ? image_envelope(builder->reference) : TEXT_NONE;
    const size_t most = found->count + json_count(envelope) + 1;
    free(builder->members);
    free(builder->links);
    map_release(&builder->by_key);
    builder->members = calloc(most, sizeof *builder->members);
    builder->links = calloc(found->count + 1, sizeof *builder->links);
    builder->member_count = builder->shape != SHAPE_OBJECT;
    if (!builder->members || !builder->links || !map_reserve(&builder->by_key, most))
        return false;
    size_t next = 0;
    for (; next < found->count && found->items[next].segment == 0; next++)
        fragment_assign(builder, next);
    for (struct json_cursor at = json_cursor(envelope); json_next(&at);) {
        const struct text head =
            text_between(json_space_before(envelope, at.key.data).data, at.value.data);
        member_get_or_add(builder, at.key, head)->fallback = at.value;
    }
    for (; next < found->count; next++)
        fragment_assign(builder, next);
    return true;
}

static void members_link(const struct builder *builder)
{
    for (size_t i = 0; i < builder->member_count; i++) {
        builder->members[i].first = builder->members[i].last = NULL;
        builder->members[i].count = 0;
    }
    for (size_t i = 0; i < builder->found.count; i++) {
        struct assignment *const link = &builder->links[i];
        struct root_member *const member = link->member;
        *link = (struct assignment){&builder->found.items[i], member, NULL};
        if (!member || !link->fragment->is_array)
            continue;
        *(member->last ? &member->last->next : &member->first) = link;
        member->last = link;
        member->count += link->fragment->count;
    }
}

static struct text line_end_of(struct text text)
{
    return text_find(text, TEXT("\r\n")) ? TEXT("\r\n") : TEXT("\n");
}

static struct text fragment_values(const struct fragments *found, const struct fragment *fragment)
{
    return text_between(found->values[fragment->first].data,
                        text_end(found->values[fragment->first + fragment->count - 1]));
}

void builder_render_array(const struct builder *builder, const struct root_member *member,
                          struct buffer *out)
{
    const struct fragments *const found = &builder->found;
    struct text close = TEXT_NONE;
    bool is_first = true;
    buffer_add_byte(out, '[');
    for (const struct assignment *link = member->first; link; link = link->next) {
        const struct fragment *const fragment = link->fragment;
        if (fragment->is_closed && !close.data)
            close = json_space_before(builder->text, text_end(fragment->span) - 1);
        if (fragment->count == 0)
            continue;
        const struct text values = fragment_values(found, fragment);
        buffer_add_string(out, is_first ? "" : ",");
        buffer_add(out, found->indent.size > 0 && !fragment->is_opened
                            ? found->indent
                            : json_space_before(builder->text, values.data));
        buffer_add(out, values);
        is_first = false;
    }
    if (!close.data && !is_first && found->indent.size > 0)
        close = member->key.data ? json_space_before(member->head, member->key.data)
                                 : line_end_of(found->indent);
    buffer_add(out, close);
    buffer_add_byte(out, ']');
}

static void lines_render(const struct builder *builder, struct buffer *out)
{
    const struct text line_end = line_end_of(builder->text);
    for (const struct assignment *link = builder->members->first; link; link = link->next) {
        const struct fragment *const fragment = link->fragment;
        const struct text first = builder->found.values[fragment->first];
        /* A first line that was broken in two would make the file one object with a tail. */
        if (link == builder->members->first &&
            (text_find(first, TEXT("\n")) || text_find(first, TEXT("\r"))))
            json_compact(out, first);
        else
            buffer_add(out, first);
        buffer_add(out, text_between(text_end(first),
                                     text_end(fragment_values(&builder->found, fragment))));
        const bool ends_line = builder->found.front_is_whole
                                   ? text_ends_with(builder->text, TEXT("\n"))
                                   : text_end(fragment->span) < text_end(builder->text);
        if (link->next || ends_line)
            buffer_add(out, line_end);
    }
}

static void member_render(const struct builder *builder, const struct root_member *member,
                          struct buffer *out)
{
    const bool is_closed = member->last && member->last->fragment->is_closed;
    buffer_add(out, member->head);
    /* If an array of the envelope is cut short, the reference may have more of it. */
    if (member->value.data)
        buffer_add(out, member->value);
    else if (!member->first || (!is_closed && json_count(member->fallback) > member->count))
        buffer_add(out, member->fallback);
    else
        builder_render_array(builder, member, out);
}

/* Adds what follows the last member, or the array, in the layout that the store had. */
static void ending_render(const struct builder *builder, struct buffer *out)
{
    struct text closing = builder->found.closing;
    if (!closing.data && builder->reference) {
        const struct text whole = blob_text(builder->reference->envelope);
        const char *const bracket = text_end(image_envelope(builder->reference)) - 1;
        closing = text_between(json_space_before(whole, bracket).data, text_end(whole));
    }
    const char *const bracket = json_skip_space(closing.data, text_end(closing));
    if (builder->shape == SHAPE_ARRAY) {
        buffer_add(out, closing.data ? text_between(bracket + 1, text_end(closing)) : TEXT_NONE);
    } else if (!builder->found.closing.data && builder->reference == builder->blank) {
        const bool has_lines = text_find(builder->members->head, TEXT("\n")) != NULL;
        const struct text line_end = line_end_of(builder->members->head);
        buffer_add(out, has_lines ? line_end : TEXT_NONE);
        buffer_add_byte(out, '}');
        buffer_add(out, text_ends_with(closing, TEXT("\n")) ? line_end : TEXT_NONE);
    } else {
        buffer_add(out, closing);
    }
}

int builder_build_image(struct builder *builder, struct error *error)
{
    CLEANUP(buffer_release) struct buffer out = {0};
    members_link(builder);
    buffer_add(&out, builder->found.bom);
    if (builder->shape == SHAPE_LINES) {
        lines_render(builder, &out);
    } else if (builder->shape == SHAPE_ARRAY) {
        builder_render_array(builder, builder->members, &out);
        ending_render(builder, &out);
    } else {
        buffer_add_byte(&out, '{');
        for (size_t i = 0; i < builder->member_count; i++) {
            buffer_add_string(&out, i > 0 ? "," : "");
            member_render(builder, &builder->members[i], &out);
        }
        ending_render(builder, &out);
    }
    image_drop(&builder->image);
    return out.failed
               ? error_no_memory(error)
               : image_load_text(buffer_text(&out), &builder->options, &builder->image, error);
}
