/*
 * The steps of a salvage: choose the store's shape, find the fragments, build an image from them,
 * and record where in the damaged text each entry stood.
 */
#include "ops/recover/salvage.h"

#include "ops/recover/salvage_internal.h"
#include "json/token.h"
#include "json/value.h"

#include <assert.h>
#include <stdlib.h>

/* The results of builder_run, besides an error. */
enum {
    BUILD_DONE,
    BUILD_FOUND_LINES, /* the text is JSON Lines after all, so start again */
    BUILD_FOUND_ENTRY, /* likewise, it begins with one whole entry of an array */
};

static void builder_release(struct builder *builder)
{
    image_drop(&builder->blank);
    image_drop(&builder->image);
    fragments_release(&builder->found);
    free(TAKE(builder->links));
    free(TAKE(builder->members));
    map_release(&builder->by_key);
}

void salvage_release(struct salvage *salvage)
{
    for (size_t c = 0; salvage->coverages && c < salvage->image->count; c++)
        free(salvage->coverages[c].locations);
    free(salvage->coverages);
    free(salvage->gaps);
    buffer_release(&salvage->deleted_ids);
    image_drop(&salvage->image);
    *salvage = (struct salvage){0};
}

static bool coverage_make(const struct builder *builder, const struct collection *collection,
                          struct coverage *coverage)
{
    const struct root_member *const member =
        builder_find_member(builder, blob_text(collection->member));
    *coverage = (struct coverage){calloc(collection->count + 1, sizeof *coverage->locations),
                                  SEGMENT_NONE, SEGMENT_NONE};
    size_t item = 0, passed = 0;
    for (const struct assignment *link = member ? member->first : NULL; link && coverage->locations;
         link = link->next) {
        const struct fragment *const fragment = link->fragment;
        if (fragment->is_opened && !fragment->is_stale)
            coverage->opening = fragment->segment;
        if (fragment->is_closed && !fragment->is_stale)
            coverage->closing = fragment->segment;
        passed += fragment->count;
        for (; item < collection->count && collection->items[item].line <= passed; item++)
            coverage->locations[item] = (struct location){fragment->segment, fragment->is_stale};
    }
    return coverage->locations != NULL;
}

static void blob_borrow(struct blob **blob, struct blob *from)
{
    blob_drop(blob);
    *blob = blob_ref(from);
}

/*
 * Copies the reference's brackets, separator and layout for a collection of which too little
 * survived to show them.
 */
static void frame_borrow(const struct builder *builder, struct collection *collection,
                         const struct coverage *coverage)
{
    const struct collection *const reference =
        builder->reference != builder->blank
            ? image_collection(builder->reference, collection->directory.string)
            : NULL;
    if (!reference || reference->count == 0 || builder->found.front_is_whole)
        return;
    if (collection->count == 0)
        collection->layout = reference->layout;
    if (collection->count == 0 || coverage->locations[0].segment != coverage->opening)
        blob_borrow(&collection->open, reference->open);
    if (collection->count < 2)
        blob_borrow(&collection->separator, reference->separator);
    if (collection->count == 0 || coverage->closing == SEGMENT_NONE)
        blob_borrow(&collection->close, reference->close);
}

/* Records an unused part of the text, unless it is only space and punctuation. */
static void gap_add(struct salvage *salvage, const char *begin, const char *end)
{
    const char *at = begin;
    while (at < end && (json_is_space(*at) || json_is_punctuation(*at)))
        at++;
    if (at < end)
        salvage->gaps[salvage->gap_count++] = text_between(json_skip_space(begin, end), end);
}

static void gaps_find(const struct builder *builder, struct salvage *salvage)
{
    const char *at = text_end(builder->found.bom);
    for (size_t i = 0; i < builder->found.count; i++) {
        const struct text span = builder->found.items[i].span;
        if (builder->links[i].member) {
            gap_add(salvage, at, span.data);
            at = text_end(span);
        }
    }
    gap_add(salvage, at, text_end(builder->text));
}

static void deleted_ids_copy(const struct builder *builder, struct buffer *out)
{
    CLEANUP(buffer_release) struct buffer key = {0};
    if (!builder->image->format->deleted_ids)
        return;
    json_quote(&key, text_of(builder->image->format->deleted_ids));
    const struct root_member *const member = builder_find_member(builder, buffer_text(&key));
    if (member)
        builder_render_array(builder, member, out);
    out->failed |= key.failed;
}

/* Whether the store was one entry of an array, without the brackets. */
static bool was_bare(const struct builder *builder, const struct image *image)
{
    const struct collection *const array = image->collections;
    if (image->shape != SHAPE_ARRAY ||
        (array->count > 0 && !format_takes_alone(image->format, entry_text(array->items->entry))))
        return false;
    return builder->reference
               ? builder->reference->collections->is_bare
               : array->count > 0 &&
                     text_starts_with(json_root(builder->text), entry_text(array->items->entry));
}

static int salvage_finish(struct builder *builder, struct salvage *salvage, struct error *error)
{
    deleted_ids_copy(builder, &salvage->deleted_ids);
    struct image *const image = salvage->image = TAKE(builder->image);
    salvage->is_whole = builder->found.front_is_whole;
    salvage->coverages = calloc(image->count + 1, sizeof *salvage->coverages);
    salvage->gaps = calloc(builder->found.count + 1, sizeof *salvage->gaps);
    if (!salvage->coverages || !salvage->gaps || salvage->deleted_ids.failed)
        return error_no_memory(error);
    for (size_t c = 0; c < image->count; c++) {
        if (!coverage_make(builder, &image->collections[c], &salvage->coverages[c]))
            return error_no_memory(error);
        frame_borrow(builder, &image->collections[c], &salvage->coverages[c]);
    }
    if (was_bare(builder, image))
        image->collections->is_bare = true;
    gaps_find(builder, salvage);
    return 0;
}

/* Builds an image from the fragments whose member is known. */
static int frame_build(struct builder *builder, struct error *error)
{
    return builder_gather_members(builder) ? builder_build_image(builder, error)
                                           : error_no_memory(error);
}

/* The same, but also with the members that the damage left in doubt, if they prove to be such. */
static int first_frame_build(struct builder *builder, struct error *error)
{
    const int result = frame_build(builder, error);
    bool has_confirmed = false;
    if (result < 0 && result != ERROR_INVALID)
        return result;
    if (!builder_confirm_members(builder, &has_confirmed))
        return error_no_memory(error);
    return has_confirmed ? frame_build(builder, error) : result;
}

/*
 * Without a reference, a blank store of the format takes its place, since that has the members
 * that the owner needs. `builder->blank` then shows whether one was made.
 */
static int blank_use(struct builder *builder, const struct format *format, struct error *error)
{
    if (builder->reference || !format || format->shapes != SHAPE_OBJECT)
        return 0;
    const int result = image_create(format, &builder->blank, error);
    builder->reference = builder->blank;
    return result;
}

/* Whether what was read as the outermost object is really the first line of JSON Lines. */
static bool is_first_line(const struct builder *builder)
{
    const struct image *const image = builder->image;
    if (builder->shape != SHAPE_OBJECT || builder->reference)
        return false;
    return image->shape == SHAPE_LINES ||
           (image->format->is_generic && image_is_one_line(image) && !builder->options.remembered &&
            identity_id(&(struct identity){.type = image->format->types}, image_envelope(image),
                        NULL)
                .data);
}

/* The orphans with the best proof go first, and are then examples by which to judge the others. */
static int orphans_place(struct builder *builder, struct error *error)
{
    static const enum proof rounds[] = {PROOF_COUNT, PROOF_NONE, PROOF_AGAINST};
    for (size_t i = 0; i < COUNT_OF(rounds); i++) {
        bool has_adopted = false;
        if (!builder_adopt_orphans(builder, rounds[i], &has_adopted))
            return error_no_memory(error);
        if (has_adopted && builder_build_image(builder, error) < 0)
            return error->code;
    }
    return BUILD_DONE;
}

/*
 * Whether what was read as lines is one object that a program wrote several times, with no line
 * break between. Keeps only the last copy then, which is the latest.
 */
static bool copies_drop(struct builder *builder)
{
    struct fragments *const found = &builder->found;
    const struct text root = json_root(builder->text);
    if (builder->shape != SHAPE_LINES || !builder->image->format->is_generic ||
        store_suffix_of(builder->options.file_name) == SUFFIX_LINES || found->count == 0 ||
        found->values[0].data != root.data || text_find(root, TEXT("\n")) ||
        (builder->reference && image_count_entries(builder->reference) > 1))
        return false;
    const struct text first = found->values[0];
    bool holds_only_objects = true, are_equal = true;
    for (struct json_cursor at = json_cursor(first); json_next(&at);)
        holds_only_objects &= json_type(at.value) == JSON_OBJECT;
    size_t last = 0;
    while (last + 1 < found->count && found->items[last + 1].proof == PROOF_MEMBER)
        are_equal &= json_equal(first, found->values[found->items[++last].first]);
    /* Records may lack their line breaks too, but a file that ended without one held no log. */
    const bool was_one_object =
        builder->reference && image_count_entries(builder->reference) == 1 &&
        !text_find(blob_text(builder->reference->collections->close), TEXT("\n"));
    if (!holds_only_objects && !was_one_object && !(are_equal && last > 0))
        return false;
    found->items[0] = found->items[last];
    found->items[0].proof = PROOF_MEMBER;
    found->count = 1;
    found->front_is_whole = true;
    return true;
}

static bool may_be_bare(const struct builder *builder)
{
    const struct load_options *const options = &builder->options;
    const struct format *const format = options->forced ? options->forced : options->remembered;
    return builder->shape == SHAPE_ARRAY && format && format_is_export(format) &&
           (!builder->reference || builder->reference->collections->is_bare);
}

/* Builds `builder->image` as `builder->shape`. Returns a BUILD_ result or an error. */
static int builder_run(struct builder *builder, struct error *error)
{
    struct load_options *const options = &builder->options;
    if (builder->shape == SHAPE_LINES && !options->remembered)
        options->remembered = format_generic(SHAPE_LINES);
    if (!may_be_bare(builder) || !fragments_find_lone(&builder->found, builder->text))
        fragments_find(&builder->found, builder->text, builder->shape);
    if (builder->found.failed)
        return error_no_memory(error);
    if (blank_use(builder, options->forced ? options->forced : options->remembered, error) < 0 ||
        first_frame_build(builder, error) < 0)
        return error->code;
    if (is_first_line(builder))
        return BUILD_FOUND_LINES;
    if (builder->image->shape == SHAPE_ARRAY && builder->shape == SHAPE_OBJECT)
        return builder->found.front_is_whole ? BUILD_FOUND_ENTRY : BUILD_DONE;
    if (copies_drop(builder))
        return frame_build(builder, error);
    /* This first image may be what reveals the format, and so the members that are missing. */
    if (!builder->reference && (blank_use(builder, builder->image->format, error) < 0 ||
                                (builder->blank && frame_build(builder, error) < 0)))
        return error->code;
    return orphans_place(builder, error);
}

static enum shape shape_choose(struct text text, const struct image *reference,
                               const struct load_options *options)
{
    const struct format *const format = options->forced ? options->forced : options->remembered;
    if (reference)
        return reference->shape;
    if (format && format->shapes != (SHAPE_OBJECT | SHAPE_ARRAY))
        return (enum shape)format->shapes;
    const enum shape guess = fragments_guess_shape(text);
    if (format)
        return guess == SHAPE_LINES ? SHAPE_OBJECT : guess;
    const bool is_named_as_lines = store_suffix_of(options->file_name) == SUFFIX_LINES;
    return is_named_as_lines && !text_starts_with(json_root(text), TEXT("[")) ? SHAPE_LINES : guess;
}

int salvage_text(struct salvage *salvage, struct text text, const struct image *reference,
                 const struct load_options *options, struct error *error)
{
    CLEANUP(builder_release)
    struct builder builder = {
        .text = text.data ? text : TEXT(""), .options = *options, .reference = reference};
    builder.shape = shape_choose(builder.text, reference, options);
    if (reference)
        builder.options.forced = reference->format;
    int result = builder_run(&builder, error);
    if (result > BUILD_DONE) {
        if (result == BUILD_FOUND_ENTRY)
            builder.options.forced = builder.image->format;
        builder_release(&builder);
        builder.reference = reference; /* it may have been the blank store, which is gone */
        builder.shape = result == BUILD_FOUND_LINES ? SHAPE_LINES : SHAPE_ARRAY;
        result = builder_run(&builder, error);
    }
    if (result == ERROR_INVALID || (result == BUILD_DONE && builder.image->shape != builder.shape))
        return error_set(error, -ENODATA,
                         "too little is left to tell what kind of store this was; name it with -o "
                         "format=NAME, or put back a copy");
    assert(result <= BUILD_DONE);
    return result < 0 ? result : salvage_finish(&builder, salvage, error);
}
