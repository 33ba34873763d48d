/* Steps are recorded as they come, turned into replacements of bytes, and those made in order. */
#include "json/patch.h"

#include "json/splice.h"
#include "json/value.h"

#include <stdlib.h>

enum {
    LINE_SEARCH_MAX = 4096 /* how far back to look for the start of a value's line */
};

enum action {
    ACTION_REPLACE,
    ACTION_INSERT,
    ACTION_REMOVE,
};

struct json_patch_step {
    enum action action;
    struct text container; /* missing for ACTION_REPLACE */
    struct text old;       /* for ACTION_INSERT, what comes next: a value or the closing bracket */
    size_t order;
    size_t offset; /* in `values`, of the key and then the value */
    size_t key_size;
    size_t value_size;
};

/* Bytes of the text, and where in `written` their replacement is. */
struct replacement {
    struct text old;
    size_t order;
    size_t offset;
    size_t size;
};

struct writer {
    const struct json_patch *patch;
    struct json_layout layout; /* of the whole text */
    struct replacement *replacements;
    size_t count;
    size_t capacity;
    struct buffer written;
};

void json_patch_release(struct json_patch *patch)
{
    free(patch->steps);
    buffer_release(&patch->values);
    *patch = (struct json_patch){0};
}

static void record(struct json_patch *patch, struct json_patch_step step, struct text key,
                   struct text value)
{
    step.order = patch->count;
    step.offset = patch->values.size;
    step.key_size = key.size;
    step.value_size = value.size;
    buffer_add(&patch->values, key);
    buffer_add(&patch->values, value);
    patch->failed |=
        patch->values.failed || !ARRAY_APPEND(patch->steps, patch->count, patch->capacity, step);
}

static bool is_container(struct text value)
{
    return json_type(value) & (JSON_ARRAY | JSON_OBJECT);
}

void json_patch_replace(struct json_patch *patch, struct text old, struct text value)
{
    if (old.data && !patch->failed)
        record(patch, (struct json_patch_step){ACTION_REPLACE, .old = old}, TEXT_NONE, value);
}

void json_patch_replace_string(struct json_patch *patch, struct text old, struct text plain)
{
    CLEANUP(buffer_release) struct buffer value = {0};
    json_quote(&value, plain);
    patch->failed |= value.failed;
    json_patch_replace(patch, old, buffer_text(&value));
}

void json_patch_insert(struct json_patch *patch, struct text container, struct text before,
                       struct text key, struct text value)
{
    if (!is_container(container) || patch->failed)
        return;
    const struct text next = before.data ? before : (struct text){text_end(container) - 1, 1};
    record(patch, (struct json_patch_step){ACTION_INSERT, container, .old = next},
           json_type(container) == JSON_OBJECT ? key : TEXT_NONE, value);
}

void json_patch_remove(struct json_patch *patch, struct text container, struct text old)
{
    if (is_container(container) && old.data && !patch->failed)
        record(patch, (struct json_patch_step){ACTION_REMOVE, container, .old = old}, TEXT_NONE,
               TEXT_NONE);
}

/* Adds `value`, nested in an object for each key of `rest`, a path such as "" or ".a.b". */
static void wrapped_add(struct buffer *out, const char *rest, struct text value)
{
    size_t depth = 0;
    for (; *rest; depth++) {
        const struct text key = {rest + 1, strcspn(rest + 1, ".")};
        buffer_add_byte(out, '{');
        json_quote(out, key);
        buffer_add_byte(out, ':');
        rest = text_end(key);
    }
    buffer_add(out, value);
    for (; depth > 0; depth--)
        buffer_add_byte(out, '}');
}

bool json_patch_set(struct json_patch *patch, struct text object, const char *path,
                    struct text value)
{
    while (json_type(object) == JSON_OBJECT) {
        const struct text key = {path, strcspn(path, ".")};
        const struct text old = json_member(object, key);
        if (*text_end(key) && old.data && json_type(old) != JSON_NULL) {
            object = old;
            path = text_end(key) + 1;
            continue;
        }
        CLEANUP(buffer_release) struct buffer quoted = {0}, wrapped = {0};
        json_quote(&quoted, key);
        wrapped_add(&wrapped, text_end(key), value);
        patch->failed |= quoted.failed || wrapped.failed;
        if (old.data)
            json_patch_replace(patch, old, buffer_text(&wrapped));
        else
            json_patch_insert(patch, object, TEXT_NONE, buffer_text(&quoted),
                              buffer_text(&wrapped));
        return true;
    }
    return false;
}

static void writer_release(struct writer *writer)
{
    free(writer->replacements);
    buffer_release(&writer->written);
}

/* What was written since `offset` replaces `old`. */
static void replace(struct writer *writer, struct text old, size_t offset)
{
    const struct replacement replacement = {old, writer->count, offset,
                                            writer->written.size - offset};
    if (!ARRAY_APPEND(writer->replacements, writer->count, writer->capacity, replacement))
        writer->written.failed = true;
}

/* An empty container shows no layout, and gets the text's at the indent of its own line. */
static struct json_layout layout_of(const struct writer *writer, struct text value)
{
    struct json_layout layout = writer->layout;
    if (!layout.newline[0])
        return json_layout_detect(value, &layout);
    const char *line = value.data;
    while (line > writer->patch->text.data && value.data - line < LINE_SEARCH_MAX &&
           line[-1] != '\n' && line[-1] != '\r')
        line--;
    size_t size = 0;
    while (size < sizeof layout.margin - 1 && (line[size] == ' ' || line[size] == '\t'))
        size++;
    memcpy(layout.margin, line, size);
    layout.margin[size] = '\0';
    return json_layout_detect(value, &layout);
}

static struct text step_value(const struct writer *writer, const struct json_patch_step *step)
{
    return (struct text){writer->patch->values.data + step->offset + step->key_size,
                         step->value_size};
}

static void write_value(struct writer *writer, const struct json_patch_step *step)
{
    const struct text value = step_value(writer, step);
    const struct json_layout layout =
        is_container(value) ? layout_of(writer, step->old) : writer->layout;
    const size_t offset = writer->written.size;
    json_splice(&writer->written, step->old, value, &layout, 0);
    replace(writer, step->old, offset);
}

/* A container whose members change, and its steps that are still to be made. */
struct level {
    const struct json_patch_step *step;
    const struct json_patch_step *end;
    struct json_layout layout;
    struct text first_gap; /* missing if it was empty */
    bool has_members;      /* in what has been written */
};

static void write_gap(struct writer *writer, struct level *level)
{
    if (level->has_members)
        json_layout_separate(&writer->written, &level->layout, 1);
    else if (level->first_gap.data)
        buffer_add(&writer->written, level->first_gap);
    else
        json_layout_break(&writer->written, &level->layout, 1);
    level->has_members = true;
}

/* Writes the new members that come before `next`. Returns whether `next` is to be removed. */
static bool write_steps_at(struct writer *writer, struct level *level, const char *next)
{
    bool is_removed = false;
    for (; level->step < level->end && level->step->old.data <= next; level->step++) {
        const struct json_patch_step *const step = level->step;
        if (step->action == ACTION_REMOVE) {
            is_removed |= step->old.data == next;
            continue;
        }
        write_gap(writer, level);
        if (step->key_size > 0) {
            buffer_add(&writer->written,
                       (struct text){writer->patch->values.data + step->offset, step->key_size});
            buffer_add_string(&writer->written, level->layout.colon);
        }
        json_render(&writer->written, step_value(writer, step), &level->layout, 1);
    }
    return is_removed;
}

static void write_members(struct writer *writer, const struct json_patch_step *step,
                          const struct json_patch_step *end)
{
    const struct text container = step->container;
    struct level level = {step, end, .layout = layout_of(writer, container)};
    const char *const close = text_end(container) - 1;
    const char *last_end = container.data + 1;
    for (struct json_cursor at = json_cursor(container); json_next(&at);) {
        const bool is_first = !level.first_gap.data;
        if (is_first)
            level.first_gap = at.gap;
        last_end = text_end(at.value);
        const size_t offset = writer->written.size;
        if (write_steps_at(writer, &level, at.value.data)) {
            replace(writer, text_between(at.gap.data, last_end), offset);
        } else if (is_first || !level.has_members) {
            write_gap(writer, &level);
            replace(writer, at.gap, offset);
        } else if (writer->written.size > offset) {
            replace(writer, (struct text){at.gap.data, 0}, offset);
        }
    }
    const size_t offset = writer->written.size;
    write_steps_at(writer, &level, close);
    if (level.has_members && !level.first_gap.data)
        json_layout_break(&writer->written, &level.layout, 0);
    const bool keeps_space = level.has_members && level.first_gap.data;
    replace(writer, text_between(last_end, keeps_space ? last_end : close), offset);
}

static int compare_numbers(uintptr_t a, uintptr_t b)
{
    return (a > b) - (a < b);
}

static int compare_steps(const void *left, const void *right)
{
    const struct json_patch_step *const a = left, *const b = right;
    if (a->container.data != b->container.data)
        return compare_numbers((uintptr_t)a->container.data, (uintptr_t)b->container.data);
    if (a->old.data != b->old.data)
        return compare_numbers((uintptr_t)a->old.data, (uintptr_t)b->old.data);
    return compare_numbers(a->order, b->order);
}

/* At one place: insertions in their order, and then what replaces the most, the latest first. */
static int compare_replacements(const void *left, const void *right)
{
    const struct replacement *const a = left, *const b = right;
    if (a->old.data != b->old.data)
        return compare_numbers((uintptr_t)a->old.data, (uintptr_t)b->old.data);
    if (a->old.size == 0 || b->old.size == 0)
        return a->old.size == b->old.size ? compare_numbers(a->order, b->order)
                                          : compare_numbers(a->old.size, b->old.size);
    return a->old.size == b->old.size ? compare_numbers(b->order, a->order)
                                      : compare_numbers(b->old.size, a->old.size);
}

static void write_all(struct writer *writer, const struct json_patch_step *step, size_t count)
{
    for (const struct json_patch_step *const end = step + count; step < end;) {
        const struct json_patch_step *const first = step++;
        if (first->action == ACTION_REPLACE) {
            write_value(writer, first);
            continue;
        }
        while (step < end && step->container.data == first->container.data)
            step++;
        write_members(writer, first, step);
    }
}

void json_patch_apply(struct json_patch *patch, struct buffer *out)
{
    CLEANUP(writer_release) struct writer writer = {.patch = patch};
    if (patch->count > 0 && !patch->failed) {
        writer.layout = json_layout_detect(json_root(patch->text), &JSON_LAYOUT_INDENTED);
        qsort(patch->steps, patch->count, sizeof *patch->steps, compare_steps);
        write_all(&writer, patch->steps, patch->count);
    }
    out->failed |= patch->failed || writer.written.failed;
    if (out->failed)
        return;
    if (writer.count > 0)
        qsort(writer.replacements, writer.count, sizeof *writer.replacements, compare_replacements);
    const char *done = patch->text.data;
    for (size_t i = 0; i < writer.count; i++) {
        const struct replacement *const next = &writer.replacements[i];
        if (next->old.data < done)
            continue;
        buffer_add(out, text_between(done, next->old.data));
        buffer_add(out,
                   (struct text){buffer_text(&writer.written).data + next->offset, next->size});
        done = text_end(next->old);
    }
    buffer_add(out, text_between(done, text_end(patch->text)));
}
