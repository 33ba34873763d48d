#include "damage.h"

#include "backend/file/serialize.h"
#include "ops/recover/salvage.h"
#include "json/value.h"

enum {
    ENTRIES_MAX = 10,
    FAULTS_MAX = 6,
};

enum layout {
    LAYOUT_COMPACT,
    LAYOUT_ROWS, /* an entry on each line */
    LAYOUT_INDENTED,
};

struct written_entry {
    size_t begin;
    size_t end;
    const char *directory;
    unsigned faults; /* in it, or in the punctuation next to it */
    bool is_touched;
};

struct model {
    damage_chooser *choose;
    void *context;
    enum shape shape;
    enum layout layout;
    struct buffer whole;
    struct buffer damaged;
    struct written_entry entries[ENTRIES_MAX];
    size_t count;
    bool has_reference;
    bool has_crowded_faults;
    bool has_lost_brackets; /* so that parts of an entry may stand where entries do */
};

static void model_release(struct model *model)
{
    buffer_release(&model->whole);
    buffer_release(&model->damaged);
}

static size_t pick(struct model *model, size_t limit)
{
    return model->choose(model->context, limit);
}

/* Adds a line break and an indent, if the layout has one at this depth. */
static void gap_add(struct model *model, unsigned depth, bool is_inside_entry)
{
    if (model->layout == LAYOUT_INDENTED)
        buffer_printf(&model->whole, "\n%*s", 2 * (int)depth, "");
    else if (model->layout == LAYOUT_ROWS && !is_inside_entry)
        buffer_add_byte(&model->whole, '\n');
}

static void member_add(struct model *model, unsigned depth, const char *member)
{
    buffer_add_byte(&model->whole, ',');
    gap_add(model, depth + 1, true);
    buffer_add_string(&model->whole, member);
}

static void entry_add(struct model *model, unsigned depth, const char *directory, bool is_second)
{
    static const char *const extras[] = {"\"kg\":1.5", "\"tags\":[\"a\",\"b\"]",
                                         "\"size\":{\"w\":1,\"h\":2}",
                                         "\"note\":\"say \\\"hi\\\" {\\\"id\\\":7}\""};
    struct buffer *const out = &model->whole;
    const size_t begin = out->size;
    buffer_add_byte(out, '{');
    gap_add(model, depth + 1, true);
    buffer_printf(out, "\"id\":%zu", 100 + model->count);
    member_add(model, depth, is_second ? "\"crew\":\"Ann\"" : "\"name\":\"awl\"");
    if (pick(model, 2))
        member_add(model, depth, extras[pick(model, COUNT_OF(extras))]);
    if (pick(model, 3) == 0) {
        member_add(model, depth, "\"parts\":[");
        for (size_t i = 0, count = 1 + pick(model, 3); i < count; i++) {
            buffer_add_string(out, i > 0 ? "," : "");
            gap_add(model, depth + 2, true);
            buffer_printf(out, "{\"id\":%zu,\"part\":\"pin\"}", i);
        }
        gap_add(model, depth + 1, true);
        buffer_add_byte(out, ']');
    }
    gap_add(model, depth, true);
    buffer_add_byte(out, '}');
    model->entries[model->count++] = (struct written_entry){begin, out->size, directory, 0, false};
}

static void array_add(struct model *model, unsigned depth, const char *directory, size_t count)
{
    const bool is_second = model->count > 0;
    buffer_add_byte(&model->whole, '[');
    for (size_t i = 0; i < count; i++) {
        buffer_add_string(&model->whole, i > 0 ? "," : "");
        gap_add(model, depth + 1, false);
        entry_add(model, depth + 1, directory, is_second);
    }
    gap_add(model, depth, false);
    buffer_add_byte(&model->whole, ']');
}

static void store_write(struct model *model)
{
    static const enum shape shapes[] = {SHAPE_ARRAY, SHAPE_OBJECT, SHAPE_LINES};
    model->shape = shapes[pick(model, COUNT_OF(shapes))];
    model->layout = model->shape == SHAPE_LINES ? LAYOUT_COMPACT : (enum layout)pick(model, 3);
    const size_t count = 4 + pick(model, ENTRIES_MAX - 3);
    if (model->shape == SHAPE_ARRAY) {
        array_add(model, 0, "entries", count);
    } else if (model->shape == SHAPE_OBJECT) {
        buffer_add_byte(&model->whole, '{');
        gap_add(model, 1, false);
        buffer_add_string(&model->whole, "\"tools\":");
        array_add(model, 1, "tools", count / 2);
        member_add(model, 0, "\"boats\":");
        array_add(model, 1, "boats", count - count / 2);
        gap_add(model, 0, false);
        buffer_add_byte(&model->whole, '}');
    }
    while (model->shape == SHAPE_LINES && model->count < count) {
        entry_add(model, 0, "entries", false);
        buffer_add_byte(&model->whole, '\n');
    }
}

/* Replaces the bytes from `at` to `end`. All earlier faults lie behind them. */
static void fault_put(struct model *model, size_t at, size_t end, struct text bytes)
{
    for (size_t i = 0; i < model->count; i++) {
        struct written_entry *const entry = &model->entries[i];
        entry->is_touched |= at < entry->end && end > entry->begin;
        entry->faults +=
            (i + 1 == model->count || at <= entry[1].begin) && (i == 0 || end >= entry[-1].end);
        model->has_crowded_faults |= entry->faults > 1;
    }
    for (size_t i = at; i < end; i++)
        model->has_lost_brackets |= strchr("{}[]", model->whole.data[i]) != NULL;
    model->has_lost_brackets |= bytes.size == 1 && strchr("{}[]", *bytes.data);
    buffer_replace(&model->damaged, (struct text){model->damaged.data + at, end - at}, bytes);
}

/*
 * Only a reference can supply a collection's key, so without one the faults spare those. With one
 * they may blank a key, but a key that is respelt would name another collection.
 */
static bool is_spared(const struct model *model, size_t at, size_t end, bool is_hole)
{
    size_t frame = 0;
    if (model->has_reference && (is_hole || model->shape != SHAPE_OBJECT))
        return false;
    for (size_t i = 0; i < model->count && model->shape != SHAPE_LINES; i++) {
        const struct written_entry *const entry = &model->entries[i];
        const bool is_first = i == 0 || entry->directory != entry[-1].directory;
        if (is_first && at <= entry->begin && end >= frame)
            return true;
        frame = entry->end;
    }
    return false;
}

static void faults_put(struct model *model)
{
    static const char zeros[40] = {0};
    static const char *const slips[] = {"\"", "\"big\"", ",", ":", "x", "\n",
                                        "\\", "{",       "}", "[", "]"};
    buffer_add(&model->damaged, buffer_text(&model->whole));
    size_t limit = model->whole.size;
    if (pick(model, 4) == 0) {
        const size_t cut = limit - 1 - pick(model, limit / 4);
        if (!is_spared(model, cut, limit, true)) {
            fault_put(model, cut, limit, TEXT(""));
            limit = cut;
        }
    }
    for (size_t left = 1 + pick(model, FAULTS_MAX); left > 0 && limit > 1; left--) {
        const size_t reach = left > 1 ? 2 * limit / left : limit;
        const size_t at = limit - 1 - pick(model, reach > 0 ? reach : 1);
        const size_t kind = pick(model, 3);
        size_t size = kind == 0 ? 0 : kind == 1 ? 1 : 1 + pick(model, sizeof zeros);
        size = size < limit - at ? size : limit - at;
        const struct text bytes = kind == 0 ? text_of(slips[pick(model, COUNT_OF(slips))])
                                            : (struct text){zeros, kind == 1 ? 0 : size};
        if (!is_spared(model, at, at + size, kind == 2))
            fault_put(model, at, at + size, bytes);
        limit = at;
    }
}

static struct text written_text(const struct model *model, size_t index)
{
    const struct written_entry *const entry = &model->entries[index];
    return (struct text){model->whole.data + entry->begin, entry->end - entry->begin};
}

/* Two faults can also join several entries into one valid value, which then has to do. */
static bool all_are_found(const struct model *model, const struct image *image,
                          struct buffer *report)
{
    size_t next = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct written_entry *const entry = &model->entries[i];
        const struct collection *const collection =
            image ? image_collection(image, entry->directory) : NULL;
        next = i > 0 && entry->directory == entry[-1].directory ? next : 0;
        if (entry->is_touched)
            continue;
        while (collection && next < collection->count &&
               !text_find(entry_text(collection->items[next].entry), written_text(model, i)))
            next++;
        if (!collection || next == collection->count) {
            buffer_printf(report, "entry %zu is whole, but was not found", 100 + i);
            return false;
        }
    }
    return true;
}

static bool none_is_made_up(const struct model *model, const struct image *image,
                            struct buffer *report)
{
    for (size_t c = 0; image && c < image->count && !model->has_lost_brackets; c++) {
        for (size_t i = 0; i < image->collections[c].count; i++) {
            const struct text entry = entry_text(image->collections[c].items[i].entry);
            if (json_get_is(entry, "part", "pin") || json_get(entry, "w").data) {
                buffer_printf(report, "%.*s was made an entry", (int)entry.size, entry.data);
                return false;
            }
        }
    }
    return true;
}

enum damage_outcome damage_trial(damage_chooser *choose, void *context, struct buffer *report)
{
    CLEANUP(model_release) struct model model = {.choose = choose, .context = context};
    model.has_reference = pick(&model, 2);
    store_write(&model);
    faults_put(&model);
    const struct load_options options = {.file_name =
                                             model.shape == SHAPE_LINES ? "s.jsonl" : "s.json"};
    struct error error = {0};
    CLEANUP(image_drop) struct image *reference = NULL;
    CLEANUP(salvage_release) struct salvage salvage = {0};
    if (model.has_reference &&
        image_load_text(buffer_text(&model.whole), &options, &reference, &error) < 0) {
        buffer_printf(report, "the whole store does not load: %s", error.message);
        return DAMAGE_MISREAD;
    }
    const struct text damaged = buffer_text(&model.damaged);
    const struct image *const image =
        salvage_text(&salvage, damaged, reference, &options, &error) == 0 ? salvage.image : NULL;
    if (all_are_found(&model, image, report) && none_is_made_up(&model, image, report))
        return DAMAGE_SALVAGED;
    buffer_printf(report, ", %s a reference, in this text (@ is NUL):\n",
                  reference ? "with" : "without");
    for (size_t i = 0; i < damaged.size; i++)
        buffer_add_byte(report, (char)(damaged.data[i] ? damaged.data[i] : '@'));
    return model.has_crowded_faults || (model.has_lost_brackets && !reference) ? DAMAGE_MISGUESSED
                                                                               : DAMAGE_MISREAD;
}
