#include "save/markdown/render.h"

#include "base/utf8.h"
#include "format/facet.h"
#include "format/transcript/edit.h"
#include "save/markdown/front_matter.h"
#include "save/markdown/syntax.h"
#include "json/string.h"

bool page_has_turns(const struct transcript *transcript)
{
    for (size_t i = 0; i < transcript->turn_count; i++)
        if (transcript->turns[i].role.size > 0)
            return true;
    return transcript->turn_count == 0 && transcript_allows(transcript->type, EDIT_INSERT);
}

struct tag_list {
    struct buffer *out;
    size_t count;
};

static void tag_add(void *context, struct text plain)
{
    struct tag_list *const list = context;
    buffer_add_string(list->out, list->count++ > 0 ? ", " : "tags: [");
    front_matter_add_scalar(list->out, plain);
}

static void front_matter_render(struct buffer *out, const struct entry_type *type,
                                struct text entry, struct text id)
{
    CLEANUP(buffer_release) struct buffer scratch = {0};
    const struct text title = json_string(entry_type_title(type, entry), &scratch);
    int64_t time = 0;
    buffer_add(out, TEXT("---\n"));
    front_matter_add(out, FIELD_ID, id);
    if (title.data || transcript_allows(type, EDIT_TITLE))
        front_matter_add(out, FIELD_TITLE, title);
    if (entry_type_time(type, entry, &time))
        front_matter_add_time(out, FIELD_CREATED, time);
    if (entry_type_updated(type, entry, &time))
        front_matter_add_time(out, FIELD_UPDATED, time);
    struct tag_list tags = {out, 0};
    if (facet_visit(FACET_TAG, type, entry, tag_add, &tags) < 0 || scratch.failed)
        out->failed = true;
    if (tags.count > 0 || transcript_allows(type, EDIT_TAGS))
        buffer_add_string(out, tags.count > 0 ? "]\n" : "tags: []\n");
    buffer_add(out, TEXT("---\n"));
}

struct renderer {
    struct buffer *out;
    struct attachment_finder attachments;
    struct places *places;
    struct place place; /* of the passage that is being written */
    bool is_in_block;   /* a read-only one */
    bool closes_fences;
};

static void passage_end(struct renderer *renderer)
{
    struct places *const places = renderer->places;
    if (places && !ARRAY_APPEND(places->items, places->count, places->capacity, renderer->place))
        renderer->out->failed = true;
}

static void block_end(struct renderer *renderer)
{
    if (renderer->is_in_block)
        buffer_add(renderer->out, TEXT(SYNTAX_READ_ONLY_END "\n"));
    renderer->is_in_block = false;
}

/* The caller then adds the divider. */
static void passage_begin(struct renderer *renderer, const struct turn *turn)
{
    block_end(renderer);
    passage_end(renderer);
    renderer->place = (struct place){turn, turn, NULL};
    buffer_add_byte(renderer->out, '\n');
}

static void heading_render(struct renderer *renderer, const struct turn *turn)
{
    passage_begin(renderer, turn);
    buffer_add(renderer->out, TEXT("## "));
    utf8_add_printable(renderer->out, turn->role);
    buffer_add(renderer->out, TEXT(" <!-- "));
    buffer_add_string(renderer->out, turn->anchor);
    buffer_add(renderer->out, TEXT(" -->\n"));
}

static void text_render(struct renderer *renderer, const struct turn *turn, const struct part *part)
{
    struct buffer *const out = renderer->out;
    block_end(renderer);
    if (renderer->place.part) {
        passage_begin(renderer, turn);
        buffer_add(out, TEXT(SYNTAX_NEXT_PART "\n"));
    }
    renderer->place.text_turn = turn;
    renderer->place.part = part;
    buffer_add_byte(out, '\n');
    const size_t start = out->size;
    prose_escape(out, part->text, renderer->closes_fences);
    if (out->size > start)
        buffer_add_byte(out, '\n');
    else if (!out->failed)
        buffer_resize(out, start - 1);
}

/* A mark may be the words of a link, which a bracket in them would end. */
static void mark_name_add(struct buffer *out, struct text name)
{
    const char *run = name.data;
    for (struct text rest = name; rest.size > 0; rest.data++, rest.size--) {
        if (*rest.data != '[' && *rest.data != ']' && *rest.data != '\\')
            continue;
        utf8_add_printable(out, text_between(run, rest.data));
        buffer_add_byte(out, '\\');
        run = rest.data;
    }
    if (name.size > 0)
        utf8_add_printable(out, text_between(run, text_end(name)));
}

static void mark_render(struct renderer *renderer, const struct turn *turn, const struct part *part)
{
    passage_begin(renderer, turn);
    buffer_printf(renderer->out, "[%s%s", part_label(part->type), part->name.size > 0 ? ": " : "");
    mark_name_add(renderer->out, part->name);
    buffer_add_byte(renderer->out, ']');
    CLEANUP(buffer_release) struct buffer url = {0};
    if (part->type == PART_ATTACHMENT && renderer->attachments.find)
        renderer->attachments.find(renderer->attachments.context, part, &url);
    if (url.size > 0)
        buffer_printf(renderer->out, "(%s)", buffer_string(&url));
    renderer->out->failed |= url.failed;
    buffer_add(renderer->out, TEXT(" " SYNTAX_READ_ONLY "\n"));
}

/* Read-only texts that follow each other share one block. */
static void read_only_render(struct renderer *renderer, const struct turn *turn,
                             const struct part *part)
{
    struct buffer *const out = renderer->out;
    if (!renderer->is_in_block) {
        passage_begin(renderer, turn);
        buffer_add(out, TEXT(SYNTAX_READ_ONLY "\n"));
    } else if (part->type != PART_ITEM || part == turn->parts || part[-1].type != PART_ITEM) {
        buffer_add_byte(out, '\n');
    }
    renderer->is_in_block = true;
    CLEANUP(buffer_release) struct buffer text = {0};
    buffer_add_string(&text, part->type == PART_ITEM   ? "- "
                             : part->type == PART_DATA ? "```json\n"
                                                       : "");
    buffer_add(&text, part->text);
    if (part->type == PART_DATA)
        buffer_add_string(&text, text_ends_with(part->text, TEXT("\n")) ? "```" : "\n```");
    prose_escape(out, buffer_text(&text), true);
    buffer_add_byte(out, '\n');
    out->failed |= text.failed;
}

static void part_render(struct renderer *renderer, const struct turn *turn, const struct part *part)
{
    if (part->type == PART_TEXT && part->stored.data) {
        text_render(renderer, turn, part);
        return;
    }
    if (part->type >= PART_DOCUMENT)
        mark_render(renderer, turn, part);
    if (part->text.size > 0)
        read_only_render(renderer, turn, part);
}

void page_render(struct buffer *out, const struct page_source *source, struct places *places)
{
    const struct transcript *const transcript = source->transcript;
    struct renderer renderer = {.out = out, .attachments = source->attachments, .places = places};
    front_matter_render(out, transcript->type, transcript->entry, source->id);
    for (size_t i = 0; i < transcript->turn_count; i++) {
        const struct turn *const turn = &transcript->turns[i];
        /* A note that is only its body reads as it was written. */
        renderer.closes_fences =
            turn->role.size > 0 || turn->part_count > 1 || transcript->turn_count > 1;
        if (turn->role.size > 0)
            heading_render(&renderer, turn);
        for (size_t k = 0; k < turn->part_count; k++)
            part_render(&renderer, turn, &turn->parts[k]);
    }
    block_end(&renderer);
    passage_end(&renderer);
}
