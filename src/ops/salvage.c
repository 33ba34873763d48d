#include "ops/salvage.h"

#include "ops/likeness.h"
#include "ops/runs.h"
#include "json/token.h"
#include "json/value.h"

#include <stdlib.h>

/* A run without a key is compared with this many collections at most, which bounds the time. */
#define CANDIDATES_MAX 64

/* A member of the outermost object. In the other shapes there is one, without a key. */
struct member {
    struct text key;
    struct text head;
    struct text value; /* if it is no array */
    struct text spare; /* the model's value */
    struct link *first;
    struct link *last;
    size_t count;
};

/* Puts a run into a member. */
struct link {
    const struct run *run;
    struct member *member; /* null while the run is not used */
    struct link *next;
};

struct builder {
    struct text text;
    enum shape shape;
    struct load_options options;
    const struct image *model;
    struct image *blank; /* stands in for a missing model */
    struct runs runs;
    struct link *links; /* one for each run */
    struct member *members;
    size_t member_count;
    struct map by_key;
    struct image *image;
};

static void builder_release(struct builder *builder)
{
    image_drop(&builder->blank);
    image_drop(&builder->image);
    runs_release(&builder->runs);
    free(TAKE(builder->links));
    free(TAKE(builder->members));
    map_release(&builder->by_key);
}

void salvage_release(struct salvage *salvage)
{
    for (size_t c = 0; salvage->remnants && c < salvage->image->count; c++)
        free(salvage->remnants[c].spots);
    free(salvage->remnants);
    free(salvage->gaps);
    buffer_release(&salvage->deleted_ids);
    image_drop(&salvage->image);
    *salvage = (struct salvage){0};
}

static struct member *member_find(const struct builder *builder, struct text key)
{
    if (builder->shape != SHAPE_OBJECT)
        return builder->members;
    return key.data ? map_get(&builder->by_key, key) : NULL;
}

static struct member *member_claim(struct builder *builder, struct text key, struct text head)
{
    struct member *member = member_find(builder, key);
    if (!member) {
        member = &builder->members[builder->member_count++];
        *member = (struct member){.key = key, .head = head};
        map_put(&builder->by_key, key, member);
    }
    return member;
}

/* A stale tail can add to a collection, but never to the envelope. */
static bool run_has_place(const struct builder *builder, const struct run *run)
{
    return run->proof == PROOF_PLACE && (!run->is_stale || builder->shape == SHAPE_LINES);
}

static void run_place(struct builder *builder, size_t index)
{
    const struct run *const run = &builder->runs.items[index];
    if (!run_has_place(builder, run))
        return;
    struct member *const member = member_claim(builder, run->key, run->head);
    if (!run->is_array && !member->value.data)
        member->value = builder->runs.values[run->first];
    else if (!run->is_array)
        return;
    builder->links[index].member = member;
}

/* In the order of the front, then of the model, then of the rest of the text. */
static bool members_gather(struct builder *builder)
{
    const struct runs *const runs = &builder->runs;
    const bool borrows = builder->model && builder->shape == SHAPE_OBJECT && !runs->front_is_whole;
    const struct text envelope = borrows ? image_envelope(builder->model) : TEXT_NONE;
    const size_t most = runs->count + json_count(envelope) + 1;
    free(builder->members);
    free(builder->links);
    map_release(&builder->by_key);
    builder->members = calloc(most, sizeof *builder->members);
    builder->links = calloc(runs->count + 1, sizeof *builder->links);
    builder->member_count = builder->shape != SHAPE_OBJECT;
    if (!builder->members || !builder->links || !map_reserve(&builder->by_key, most))
        return false;
    size_t next = 0;
    for (; next < runs->count && runs->items[next].stretch == 0; next++)
        run_place(builder, next);
    for (struct json_cursor at = json_cursor(envelope); json_next(&at);) {
        const struct text head =
            text_between(space_before(envelope, at.key.data).data, at.value.data);
        member_claim(builder, at.key, head)->spare = at.value;
    }
    for (; next < runs->count; next++)
        run_place(builder, next);
    return true;
}

static void members_link(const struct builder *builder)
{
    for (size_t i = 0; i < builder->member_count; i++) {
        builder->members[i].first = builder->members[i].last = NULL;
        builder->members[i].count = 0;
    }
    for (size_t i = 0; i < builder->runs.count; i++) {
        struct link *const link = &builder->links[i];
        struct member *const member = link->member;
        *link = (struct link){&builder->runs.items[i], member, NULL};
        if (!member || !link->run->is_array)
            continue;
        *(member->last ? &member->last->next : &member->first) = link;
        member->last = link;
        member->count += link->run->count;
    }
}

static struct text line_end_of(struct text text)
{
    return text_find(text, TEXT("\r\n")) ? TEXT("\r\n") : TEXT("\n");
}

static struct text run_values(const struct runs *runs, const struct run *run)
{
    return text_between(runs->values[run->first].data,
                        text_end(runs->values[run->first + run->count - 1]));
}

static void array_render(const struct builder *builder, const struct member *member,
                         struct buffer *out)
{
    const struct runs *const runs = &builder->runs;
    struct text close = TEXT_NONE;
    bool is_first = true;
    buffer_add_byte(out, '[');
    for (const struct link *link = member->first; link; link = link->next) {
        const struct run *const run = link->run;
        if (run->is_closed && !close.data)
            close = space_before(builder->text, text_end(run->span) - 1);
        if (run->count == 0)
            continue;
        const struct text values = run_values(runs, run);
        buffer_add_string(out, is_first ? "" : ",");
        buffer_add(out, runs->indent.size > 0 && !run->is_opened
                            ? runs->indent
                            : space_before(builder->text, values.data));
        buffer_add(out, values);
        is_first = false;
    }
    if (!close.data && !is_first && runs->indent.size > 0)
        close = member->key.data ? space_before(member->head, member->key.data)
                                 : line_end_of(runs->indent);
    buffer_add(out, close);
    buffer_add_byte(out, ']');
}

static void lines_render(const struct builder *builder, struct buffer *out)
{
    const struct text line_end = line_end_of(builder->text);
    for (const struct link *link = builder->members->first; link; link = link->next) {
        buffer_add(out, run_values(&builder->runs, link->run));
        if (link->next || text_end(link->run->span) < text_end(builder->text))
            buffer_add(out, line_end);
    }
}

static void member_render(const struct builder *builder, const struct member *member,
                          struct buffer *out)
{
    const bool is_closed = member->last && member->last->run->is_closed;
    buffer_add(out, member->head);
    /* Of a list in the envelope that is cut short, the model may have more. */
    if (member->value.data)
        buffer_add(out, member->value);
    else if (!member->first || (!is_closed && json_count(member->spare) > member->count))
        buffer_add(out, member->spare);
    else
        array_render(builder, member, out);
}

/* What follows the last member, or the array. */
static void ending_render(const struct builder *builder, struct buffer *out)
{
    struct text closing = builder->runs.closing;
    if (!closing.data && builder->model) {
        const struct text whole = blob_text(builder->model->envelope);
        const char *const bracket = text_end(image_envelope(builder->model)) - 1;
        closing = text_between(space_before(whole, bracket).data, text_end(whole));
    }
    const char *const bracket = json_skip_space(closing.data, text_end(closing));
    if (builder->shape == SHAPE_ARRAY) {
        buffer_add(out, closing.data ? text_between(bracket + 1, text_end(closing)) : TEXT_NONE);
    } else if (!builder->runs.closing.data && builder->model == builder->blank) {
        const bool has_lines = text_find(builder->members->head, TEXT("\n")) != NULL;
        const struct text line_end = line_end_of(builder->members->head);
        buffer_add(out, has_lines ? line_end : TEXT_NONE);
        buffer_add_byte(out, '}');
        buffer_add(out, text_ends_with(closing, TEXT("\n")) ? line_end : TEXT_NONE);
    } else {
        buffer_add(out, closing);
    }
}

static int image_build(struct builder *builder, struct error *error)
{
    CLEANUP(buffer_release) struct buffer out = {0};
    members_link(builder);
    buffer_add(&out, builder->runs.bom);
    if (builder->shape == SHAPE_LINES) {
        lines_render(builder, &out);
    } else if (builder->shape == SHAPE_ARRAY) {
        array_render(builder, builder->members, &out);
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

/* ---- Finding the collection of a run that has lost its key ---- */

struct candidate {
    struct member *member;
    const struct kind *kind;
    struct likeness likeness;
};

struct candidates {
    struct candidate items[CANDIDATES_MAX];
    size_t count;
};

static void candidates_release(struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->count; i++)
        likeness_release(&candidates->items[i].likeness);
}

static void collection_teach(const struct collection *collection, struct likeness *likeness)
{
    for (size_t i = 0; collection && i < collection->count; i++)
        likeness_learn(likeness, entry_text(collection->items[i].entry));
}

static bool candidates_gather(const struct builder *builder, struct candidates *candidates)
{
    bool fits = true;
    for (size_t c = 0; c < builder->image->count && candidates->count < CANDIDATES_MAX; c++) {
        const struct collection *const collection = &builder->image->collections[c];
        struct member *const member = member_find(builder, blob_text(collection->member));
        if (!member)
            continue;
        struct candidate *const candidate = &candidates->items[candidates->count++];
        *candidate = (struct candidate){.member = member, .kind = collection->identity.kind};
        collection_teach(collection, &candidate->likeness);
        if (builder->model)
            collection_teach(image_collection(builder->model, collection->directory.string),
                             &candidate->likeness);
        likeness_conclude(&candidate->likeness);
        fits = fits && !candidate->likeness.failed;
    }
    return fits;
}

/* 0 unless the run may belong to the candidate. `interrupted` is the array that was left open. */
static unsigned run_score(const struct builder *builder, const struct run *run,
                          const struct candidate *candidate, const struct member *interrupted)
{
    const struct text entry = builder->runs.values[run->first];
    const struct likeness *const likeness = &candidate->likeness;
    if (run->key.data && !text_equal(run->key, candidate->member->key))
        return 0;
    const bool is_certain = likeness_is_certain(likeness, entry);
    if (run->proof == PROOF_NONE && !is_certain)
        return 0;
    const unsigned score = likeness_score(likeness, entry);
    const bool is_valid =
        candidate->kind->member &&
        kind_validate(candidate->kind, entry, KIND_STORED, &(struct error){0}) == 0;
    const bool is_next = candidate->member == interrupted;
    const bool has_no_rival = builder->shape != SHAPE_OBJECT || run->proof == PROOF_PLACE ||
                              (is_next && !run->after_hole && !run->is_stale);
    if (!is_certain && !is_valid && score <= 50 && !has_no_rival)
        return 0;
    return 1 + is_next + 2 * score + 400U * is_valid + 200U * is_certain +
           800U * (has_no_rival && is_next);
}

/* Returns how many runs it placed, or -ENOMEM. */
static int runs_adopt(const struct builder *builder)
{
    CLEANUP(candidates_release) struct candidates candidates = {0};
    const struct member *interrupted = NULL;
    bool has_adopted = false;
    for (size_t i = 0; i < builder->runs.count; i++) {
        const struct run *const run = &builder->runs.items[i];
        struct link *const link = &builder->links[i];
        const bool is_loose = !run_has_place(builder, run) && run->is_array && run->count > 0;
        if (is_loose && candidates.count == 0 && !candidates_gather(builder, &candidates))
            return -ENOMEM;
        unsigned best = 0;
        for (size_t c = 0; is_loose && c < candidates.count; c++) {
            const unsigned score = run_score(builder, run, &candidates.items[c], interrupted);
            if (score > best)
                link->member = candidates.items[c].member;
            best = score > best ? score : best;
        }
        has_adopted |= best > 0;
        if (link->member)
            interrupted = run->is_array && !run->is_closed ? link->member : NULL;
    }
    return has_adopted;
}

/* ---- The result ---- */

static bool remnant_make(const struct builder *builder, const struct collection *collection,
                         struct remnant *remnant)
{
    const struct member *const member = member_find(builder, blob_text(collection->member));
    *remnant = (struct remnant){calloc(collection->count + 1, sizeof *remnant->spots), STRETCH_NONE,
                                STRETCH_NONE};
    size_t item = 0, passed = 0;
    for (const struct link *link = member ? member->first : NULL; link && remnant->spots;
         link = link->next) {
        const struct run *const run = link->run;
        if (run->is_opened && !run->is_stale)
            remnant->opening = run->stretch;
        if (run->is_closed && !run->is_stale)
            remnant->closing = run->stretch;
        passed += run->count;
        for (; item < collection->count && collection->items[item].line <= passed; item++)
            remnant->spots[item] = (struct spot){run->stretch, run->is_stale};
    }
    return remnant->spots != NULL;
}

static void blob_borrow(struct blob **blob, struct blob *from)
{
    blob_drop(blob);
    *blob = blob_ref(from);
}

/* Too few entries do not show how they were laid out. */
static void frame_borrow(const struct builder *builder, struct collection *collection,
                         const struct remnant *remnant)
{
    const struct collection *const model =
        builder->model != builder->blank
            ? image_collection(builder->model, collection->directory.string)
            : NULL;
    if (!model || model->count == 0 || builder->runs.front_is_whole)
        return;
    if (collection->count == 0)
        collection->layout = model->layout;
    if (collection->count == 0 || remnant->spots[0].stretch != remnant->opening)
        blob_borrow(&collection->open, model->open);
    if (collection->count < 2)
        blob_borrow(&collection->separator, model->separator);
    if (collection->count == 0 || remnant->closing == STRETCH_NONE)
        blob_borrow(&collection->close, model->close);
}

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
    const char *at = text_end(builder->runs.bom);
    for (size_t i = 0; i < builder->runs.count; i++) {
        const struct text span = builder->runs.items[i].span;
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
    const struct member *const member = member_find(builder, buffer_text(&key));
    if (member)
        array_render(builder, member, out);
    out->failed |= key.failed;
}

static int salvage_finish(struct builder *builder, struct salvage *salvage, struct error *error)
{
    deleted_ids_copy(builder, &salvage->deleted_ids);
    struct image *const image = salvage->image = TAKE(builder->image);
    salvage->is_whole = builder->runs.front_is_whole;
    salvage->remnants = calloc(image->count + 1, sizeof *salvage->remnants);
    salvage->gaps = calloc(builder->runs.count + 1, sizeof *salvage->gaps);
    if (!salvage->remnants || !salvage->gaps || salvage->deleted_ids.failed)
        return error_no_memory(error);
    for (size_t c = 0; c < image->count; c++) {
        if (!remnant_make(builder, &image->collections[c], &salvage->remnants[c]))
            return error_no_memory(error);
        frame_borrow(builder, &image->collections[c], &salvage->remnants[c]);
    }
    gaps_find(builder, salvage);
    return 0;
}

static int frame_build(struct builder *builder, struct error *error)
{
    return members_gather(builder) ? image_build(builder, error) : error_no_memory(error);
}

/* A new store of the format has the members that its owner needs. */
static int blank_use(struct builder *builder, const struct format *format, struct error *error)
{
    if (builder->model || !format || format->shapes != SHAPE_OBJECT)
        return 0;
    const int result = image_create(format, &builder->blank, error);
    builder->model = builder->blank;
    return result < 0 ? result : 1;
}

/* Whether what was read as the outermost object is rather the first of JSON Lines. */
static bool is_first_line(const struct builder *builder)
{
    const struct image *const image = builder->image;
    if (builder->shape != SHAPE_OBJECT || builder->model)
        return false;
    return image->shape == SHAPE_LINES ||
           (image->format->is_generic && image_is_one_line(image) && !builder->options.remembered &&
            identity_id(&(struct identity){.kind = image->format->kinds}, image_envelope(image),
                        NULL)
                .data);
}

/* -EAGAIN if the text turns out to be JSON Lines. */
static int builder_run(struct builder *builder, struct error *error)
{
    struct load_options *const options = &builder->options;
    if (builder->shape == SHAPE_LINES && !options->remembered)
        options->remembered = format_find("jsonl");
    runs_find(&builder->runs, builder->text, builder->shape);
    int result =
        builder->runs.failed
            ? error_no_memory(error)
            : blank_use(builder, options->forced ? options->forced : options->remembered, error);
    if (result >= 0)
        result = frame_build(builder, error);
    if (result < 0 || is_first_line(builder))
        return result < 0 ? result : -EAGAIN;
    result = blank_use(builder, builder->image->format, error);
    if (result > 0)
        result = frame_build(builder, error);
    if (result < 0)
        return result;
    result = runs_adopt(builder);
    if (result > 0)
        return image_build(builder, error);
    return result < 0 ? error_no_memory(error) : 0;
}

static enum shape shape_choose(struct text text, const struct image *model,
                               const struct load_options *options)
{
    const struct format *const format = options->forced ? options->forced : options->remembered;
    const struct text name = text_of(options->file_name);
    if (model)
        return model->shape;
    if (format && format->shapes != (SHAPE_OBJECT | SHAPE_ARRAY))
        return (enum shape)format->shapes;
    const enum shape guess = runs_guess_shape(text);
    if (format)
        return guess == SHAPE_LINES ? SHAPE_OBJECT : guess;
    const bool is_named_as_lines =
        text_ends_with(name, TEXT(".jsonl")) || text_ends_with(name, TEXT(".ndjson"));
    return is_named_as_lines && !text_starts_with(json_root(text), TEXT("[")) ? SHAPE_LINES : guess;
}

int salvage_text(struct salvage *salvage, struct text text, const struct image *model,
                 const struct load_options *options, struct error *error)
{
    CLEANUP(builder_release)
    struct builder builder = {
        .text = text.data ? text : TEXT(""), .options = *options, .model = model};
    builder.shape = shape_choose(builder.text, model, options);
    if (model)
        builder.options.forced = model->format;
    int result = builder_run(&builder, error);
    if (result == -EAGAIN) {
        builder_release(&builder);
        builder.shape = SHAPE_LINES;
        result = builder_run(&builder, error);
    }
    if (result == -EBADMSG || (result == 0 && builder.image->shape != builder.shape))
        return error_set(error, -ENODATA,
                         "too little is left to tell what kind of store this was; name it with -o "
                         "format=NAME, or put back a copy");
    return result < 0 ? result : salvage_finish(&builder, salvage, error);
}
