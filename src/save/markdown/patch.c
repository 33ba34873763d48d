#include "save/markdown/patch.h"

#include "base/utf8.h"
#include "format/transcript/edit.h"
#include "save/markdown/render.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    /* How many removed turns a heading without an anchor is compared with. */
    PAIRING_REACH = 16
};

/* An edit, and what it needs beside it. */
struct wanted {
    struct edit edit;
    size_t line;
    char *strings[2]; /* its text and its role */
};

struct comparison {
    const struct patch *patch;
    struct transcript transcript;
    struct buffer rendered;
    struct places places;
    struct page old; /* the entry's own page, with a place for each passage */
    struct wanted *wanted;
    size_t count;
    size_t capacity;
    struct error *error;
};

static void comparison_release(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        free(comparison->wanted[i].strings[0]);
        free(comparison->wanted[i].strings[1]);
    }
    free(comparison->wanted);
    page_release(&comparison->old);
    free(comparison->places.items);
    buffer_release(&comparison->rendered);
    transcript_release(&comparison->transcript);
}

/* Copies the edit's text and role. */
static int edit_add(struct comparison *comparison, struct edit edit, size_t line)
{
    CLEANUP(pointer_free) char *text = text_copy(edit.text);
    CLEANUP(pointer_free) char *role = text_copy(edit.role);
    edit.text.data = text;
    edit.role.data = role;
    /* "## User" is the user. */
    for (size_t i = 0; role && role_is_known(edit.role) && i < edit.role.size; i++)
        role[i] = (char)tolower((uint8_t)role[i]);
    if (!text || !role ||
        !ARRAY_APPEND(comparison->wanted, comparison->count, comparison->capacity,
                      (struct wanted){edit, line, {TAKE(text), TAKE(role)}}))
        return error_no_memory(comparison->error);
    return 0;
}

/* ---- The front matter ---- */

static size_t field_line(const struct patch *patch, enum field field)
{
    return patch->page ? patch->page->front.lines[field] : 0;
}

static bool tags_equal(const struct front_matter *a, const struct front_matter *b)
{
    bool is_equal = a->tag_count == b->tag_count;
    for (size_t i = 0; is_equal && i < a->tag_count; i++)
        is_equal = text_equal(a->tags[i], b->tags[i]);
    return is_equal;
}

static int fields_compare(struct comparison *comparison)
{
    const struct patch *const patch = comparison->patch;
    const struct front_matter *const old = &comparison->old.front;
    const struct text title = patch->labels.title;
    if (title.data && !text_equal(title, front_matter_get(old, FIELD_TITLE)) &&
        edit_add(comparison, (struct edit){EDIT_TITLE, .text = title},
                 field_line(patch, FIELD_TITLE)) < 0)
        return -ENOMEM;
    if (!patch->page)
        return 0;
    const struct front_matter *const new = &patch->page->front;
    if (new->lines[FIELD_TYPE])
        return page_refuse(comparison->error, new->lines[FIELD_TYPE],
                           "this page has no place for \"type\"; remove it, or add it in the "
                           "entry's JSON file");
    /* Front matter with an id came from a page, so tags that it lacks were removed. */
    if (patch->keeps_tags || !(new->lines[FIELD_TAGS] || new->lines[FIELD_ID]) ||
        tags_equal(old, new))
        return 0;
    return edit_add(comparison,
                    (struct edit){EDIT_TAGS, .tags = new->tags, .tag_count = new->tag_count},
                    new->lines[new->lines[FIELD_TAGS] ? FIELD_TAGS : FIELD_ID]);
}

/* ---- One turn ---- */

/* The passages from `first` up to `end`: a heading and what follows it, or what precedes all. */
struct section {
    size_t first;
    size_t end;
};

static struct section section_at(const struct page *page, size_t first)
{
    size_t end = first + 1;
    while (end < page->count && page->passages[end].type != DIVIDER_HEADING)
        end++;
    return (struct section){first, end};
}

static int text_compare(struct comparison *comparison, size_t old, const struct passage *new)
{
    const struct place *const place = &comparison->places.items[old];
    const struct text original = place->part ? place->part->text : TEXT_NONE;
    if (text_equal(comparison->old.passages[old].text, new->text) ||
        ((!place->part || comparison->patch->is_new) && prose_is_blank(new->text)))
        return 0;
    CLEANUP(buffer_release) struct buffer plain = {0};
    prose_unescape(&plain, new->text, original);
    if (plain.failed)
        return error_no_memory(comparison->error);
    if (text_equal(buffer_text(&plain), original))
        return 0;
    const bool is_body = place->part ? place->part == comparison->transcript.body : old == 0;
    if (is_body && !place->part && page_has_turns(&comparison->transcript))
        return page_refuse(comparison->error, new->text_line,
                           "this text belongs to no turn; put a heading such as \"## user\" above "
                           "it");
    const struct edit edit = {is_body ? EDIT_BODY : EDIT_TEXT, place->text_turn, place->part,
                              .text = buffer_text(&plain)};
    return edit_add(comparison, edit, new->text_line);
}

/* Editors strip the spaces at the ends of lines. In `b`, a mark may be a link. */
static bool dividers_agree(struct text a, struct text b)
{
    if (line_classify(a, NULL) == LINE_MARK && line_classify(b, NULL) == LINE_MARK &&
        text_starts_with(b, (struct text){a.data, a.size - strlen(" " SYNTAX_READ_ONLY)}) &&
        b.size > a.size && b.data[a.size - strlen(" " SYNTAX_READ_ONLY)] == '(')
        return true;
    struct text line_a, line_b;
    while (line_shift(&a, &line_a))
        if (!line_shift(&b, &line_b) || !text_equal(line_trim(line_a), line_trim(line_b)))
            return false;
    return b.size == 0;
}

/* "[not shown: ...]" lines come and go with other edits, so a saved page need not match them. */
static bool mark_is_optional(const struct passage *passage)
{
    struct text mark = passage->divider;
    return passage->type == DIVIDER_READ_ONLY && text_take_any(&mark, "[") &&
           text_starts_with(mark, text_of(part_label(PART_OTHER)));
}

/* Goes through the passages of a section. */
struct cursor {
    const struct passage *passages;
    struct section rest;
    bool skips;     /* optional marks, unless they stand between two texts */
    size_t divider; /* the passages with the present divider, and with the text after it */
    size_t text;
};

static bool cursor_next(struct cursor *at)
{
    if (at->rest.first == at->rest.end)
        return false;
    at->divider = at->text = at->rest.first++;
    for (; at->skips && at->rest.first < at->rest.end; at->rest.first++) {
        const struct passage *const next = &at->passages[at->rest.first];
        if (!mark_is_optional(next) ||
            (next->text.size > 0 && at->passages[at->text].text.size > 0))
            break;
        if (next->text.size > 0)
            at->text = at->rest.first;
    }
    return true;
}

static size_t cursor_count(struct cursor at)
{
    size_t count = 0;
    while (cursor_next(&at))
        count++;
    return count;
}

static int read_only_check(const struct patch *patch, struct cursor old, struct cursor new,
                           struct error *error)
{
    const size_t old_count = cursor_count(old), new_count = cursor_count(new);
    cursor_next(&old);
    cursor_next(&new);
    for (;;) {
        const size_t line_before = new.passages[new.divider].line;
        const bool has_old = cursor_next(&old), has_new = cursor_next(&new);
        const struct text was = old.passages[old.divider].divider;
        const struct text is = new.passages[new.divider].divider;
        if (!has_old && !has_new)
            return 0;
        if (has_old && has_new &&
            (dividers_agree(was, is) ||
             (old_count == new_count && patch->was_shown && patch->was_shown(patch->context, is))))
            continue;
        if (new_count >= old_count)
            return page_refuse(error, new.passages[new.divider].line,
                               "this part is read-only; undo the change, or make it in the entry's "
                               "JSON file");
        struct text rest = was, line = TEXT("");
        line_shift(&rest, &line);
        return page_refuse(error, line_before,
                           "the line \"%.*s\" is missing below this one; put it back, or remove "
                           "that part in the entry's JSON file",
                           (int)utf8_cut(line, 120).size, line.data);
    }
}

/* Whether there is text below a note's other fields, which is where >> puts it. */
static bool body_goes_on(const struct comparison *comparison, struct section old,
                         struct section new)
{
    const struct place *const places = comparison->places.items;
    return old.first == 0 && old.end == 2 && new.end == 2 &&
           !places[1].part &&places[0].part == comparison->transcript.body &&
           !page_has_turns(&comparison->transcript) &&
           !prose_is_blank(comparison->patch->page->passages[1].text);
}

static int long_body_compare(struct comparison *comparison)
{
    const struct passage *const passages = comparison->patch->page->passages;
    CLEANUP(buffer_release) struct buffer joined = buffer_of(passages[0].text);
    buffer_add_string(&joined, joined.size > 0 ? "\n" : "");
    buffer_add(&joined, passages[1].text);
    struct passage whole = passages[1];
    whole.text = buffer_text(&joined);
    return joined.failed ? error_no_memory(comparison->error) : text_compare(comparison, 0, &whole);
}

static int section_compare(struct comparison *comparison, struct section old, struct section new)
{
    const struct patch *const patch = comparison->patch;
    const struct passage *const news = patch->page->passages;
    const struct text old_role = comparison->old.passages[old.first].heading.role;
    if (old.first > 0 && new.first > 0 && !roles_agree(old_role, news[new.first].heading.role))
        return page_refuse(comparison->error, news[new.first].line,
                           "the speaker of a turn cannot change; write \"%.*s\" again, or remove "
                           "the anchor to make this a new turn",
                           (int)utf8_cut(old_role, 80).size, old_role.data);
    /* A text that was written from nothing does not show a note's other fields. */
    if (old.first == 0 && new.end == 1 && (patch->is_new || !patch->page->front.lines[FIELD_ID]))
        old.end = 1;
    struct cursor was = {comparison->old.passages, .rest = old}, is = {news, .rest = new};
    was.skips = is.skips = old.end - old.first != new.end - new.first;
    for (size_t i = 1; !is.skips && new.first + i < new.end; i++)
        was.skips = is.skips =
            mark_is_optional(&was.passages[old.first + i]) &&
            !dividers_agree(was.passages[old.first + i].divider, news[new.first + i].divider);
    int result = read_only_check(patch, was, is, comparison->error);
    if (result == 0 && body_goes_on(comparison, old, new))
        return long_body_compare(comparison);
    while (result == 0 && cursor_next(&was) && cursor_next(&is))
        result = text_compare(comparison, was.text, &news[is.text]);
    return result;
}

/* All of a section but its heading, and the optional marks at its end. */
static struct text section_text(const struct page *page, struct section section)
{
    const struct passage *const first = &page->passages[section.first];
    const struct passage *last = &page->passages[section.end - 1];
    while (last > first && last->text.size == 0 && mark_is_optional(last))
        last--;
    if (first == last)
        return first->text;
    return text_between(first->text.size > 0 ? first->text.data : first[1].divider.data,
                        text_end(last->text.size > 0 ? last->text : last->divider));
}

static struct text section_role(const struct page *page, struct section section)
{
    return section.first > 0 ? page->passages[section.first].heading.role : TEXT("user");
}

static int section_insert(struct comparison *comparison, const struct turn *after,
                          struct section new)
{
    const struct page *const page = comparison->patch->page;
    const size_t line = page->passages[new.first].line;
    CLEANUP(buffer_release) struct buffer plain = {0};
    prose_unescape(&plain, section_text(page, new), TEXT_NONE);
    if (plain.failed)
        return error_no_memory(comparison->error);
    if (section_role(page, new).size == 0)
        return page_refuse(comparison->error, line,
                           "this heading names no speaker; write \"## user\" or \"## assistant\"");
    const struct edit edit = {EDIT_INSERT, after, .text = buffer_text(&plain),
                              .role = section_role(page, new)};
    return edit_add(comparison, edit, line);
}

/* ---- Which turn is which ---- */

/* The old page is walked along with the new one. */
struct walk {
    size_t next;             /* the heading of the first old turn that is not dealt with */
    const struct turn *last; /* the turn before that, or null */
};

/* Removes the old turns before the heading `end`. */
static int turns_remove(struct comparison *comparison, struct walk *walk, size_t end, size_t line)
{
    for (; walk->next < end; walk->next = section_at(&comparison->old, walk->next).end) {
        walk->last = comparison->places.items[walk->next].turn;
        if (edit_add(comparison, (struct edit){EDIT_REMOVE, .turn = walk->last}, line) < 0)
            return -ENOMEM;
    }
    return 0;
}

/*
 * The old turn, before the heading `end`, that a section without a known anchor stands for; or 0.
 * That is one with the same text, which an earlier save of this page added. Or it is one without an
 * id, whose anchor an earlier save has changed.
 */
static size_t turn_pair(const struct comparison *comparison, const struct walk *walk, size_t end,
                        struct section new)
{
    const struct page *const page = comparison->patch->page, *const old = &comparison->old;
    const struct patch *const patch = comparison->patch;
    const struct text anchor = page->passages[new.first].heading.anchor;
    const bool has_anchor = anchor.size > 0;
    if (has_anchor && !patch->follows_save &&
        !(patch->was_shown && patch->was_shown(patch->context, anchor)))
        return 0;
    size_t by_place = 0;
    struct section at = {0, walk->next};
    for (size_t tried = 0; tried < PAIRING_REACH && at.end < end; tried++) {
        at = section_at(old, at.end);
        if (!roles_agree(section_role(old, at), section_role(page, new)))
            continue;
        const bool has_id = comparison->places.items[at.first].turn->id.data;
        if (text_equal(section_text(old, at), section_text(page, new)) &&
            (!has_anchor || !has_id || patch->follows_save))
            return at.first;
        if (by_place == 0 && has_anchor && !has_id)
            by_place = at.first;
    }
    return by_place;
}

/* Gives each heading the old one that its anchor names, or 0. They must be in the same order. */
static int anchors_match(const struct comparison *comparison, size_t *matches)
{
    const struct page *const page = comparison->patch->page, *const old = &comparison->old;
    const struct place *const places = comparison->places.items;
    size_t last = 0;
    for (size_t i = 1; i < page->count; i++) {
        const struct passage *const passage = &page->passages[i];
        const struct turn *const turn =
            passage->type == DIVIDER_HEADING && passage->heading.anchor.size > 0
                ? transcript_find(&comparison->transcript, passage->heading.anchor)
                : NULL;
        if (!turn)
            continue;
        if (last > 0 && turn <= places[last].turn)
            return page_refuse(comparison->error, passage->line,
                               "this turn is there twice, or has been moved; remove the anchor of "
                               "the one that is out of place, to make it a new turn");
        while (last + 1 < old->count && places[last].turn != turn)
            last++;
        matches[i] = last;
    }
    return 0;
}

static bool page_has_in_text(const struct page *page, struct text line)
{
    for (size_t i = 0; i < page->count; i++)
        if (text_find(page->passages[i].text, line))
            return true;
    return false;
}

/*
 * A heading with a slip in it reads as text, so its turn would be removed and its words would join
 * the turn above. What gives it away is a new line of text with the anchor of a turn that is gone.
 */
static int headings_check(const struct comparison *comparison, const size_t *matches)
{
    const struct page *const page = comparison->patch->page;
    const struct transcript *const transcript = &comparison->transcript;
    CLEANUP(pointer_free) bool *is_kept = calloc(transcript->turn_count + 1, sizeof *is_kept);
    if (!is_kept)
        return error_no_memory(comparison->error);
    for (size_t i = 0; i < page->count; i++)
        if (matches[i] > 0)
            is_kept[comparison->places.items[matches[i]].turn - transcript->turns] = true;
    for (size_t i = 0; i < page->count; i++) {
        size_t number = page->passages[i].text_line;
        for (struct text rest = page->passages[i].text, line; line_shift(&rest, &line); number++) {
            const struct text anchor = line_stray_anchor(line);
            const struct turn *const turn =
                anchor.size > 0 ? transcript_find(transcript, anchor) : NULL;
            if (turn && turn->role.size > 0 && !is_kept[turn - transcript->turns] &&
                line.data[0] != '\\' && !page_has_in_text(&comparison->old, line_trim(line)))
                return page_refuse(comparison->error, number,
                                   "this heading is damaged; write \"## %.*s <!-- %s -->\" on a "
                                   "line of its own, or delete it to join the two turns",
                                   (int)utf8_cut(turn->role, 80).size, turn->role.data,
                                   turn->anchor);
        }
    }
    return 0;
}

/* `end` is the old heading that the next known anchor names. */
static int section_place(struct comparison *comparison, struct walk *walk, size_t match, size_t end,
                         struct section new)
{
    const struct passage *const heading = &comparison->patch->page->passages[new.first];
    if (match == 0)
        match = turn_pair(comparison, walk, end, new);
    if (match == 0 && heading->heading.anchor.size > 0 && !comparison->patch->is_new) {
        (void)page_refuse(comparison->error, heading->line,
                          "no turn has the anchor %.*s; mend it, or remove it to add a new turn",
                          (int)utf8_cut(heading->heading.anchor, 40).size,
                          heading->heading.anchor.data);
        return PATCH_UNKNOWN_ANCHOR;
    }
    if (match == 0)
        return section_insert(comparison, walk->last, new);
    if (turns_remove(comparison, walk, match, heading->line) < 0)
        return -ENOMEM;
    const struct section old = section_at(&comparison->old, match);
    *walk = (struct walk){old.end, comparison->places.items[match].turn};
    return section_compare(comparison, old, new);
}

/* In a conversation that is written from nothing, text above all headings is the user's. */
static bool opens_without_heading(const struct comparison *comparison)
{
    const struct patch *const patch = comparison->patch;
    const struct section old = section_at(&comparison->old, 0);
    size_t sections = 0;
    for (size_t i = 0; i < patch->page->count; i++)
        sections += patch->page->passages[i].type != DIVIDER_READ_ONLY;
    return page_has_turns(&comparison->transcript) && old.end == 1 &&
           !comparison->places.items[0].part && !prose_is_blank(patch->page->passages[0].text) &&
           (comparison->transcript.turn_count == 0 ||
            (patch->follows_save && !patch->page->front.lines[FIELD_ID] &&
             comparison->transcript.turn_count <= sections));
}

static int sections_compare(struct comparison *comparison)
{
    const struct page *const page = comparison->patch->page, *const old = &comparison->old;
    CLEANUP(pointer_free) size_t *matches = calloc(page->count, sizeof *matches);
    if (!matches)
        return error_no_memory(comparison->error);
    int result = anchors_match(comparison, matches);
    if (result == 0)
        result = headings_check(comparison, matches);
    struct walk walk = {section_at(old, 0).end, NULL};
    struct section new = section_at(page, 0);
    if (result == 0 && opens_without_heading(comparison))
        new.end = 0;
    else if (result == 0)
        result = section_compare(comparison, section_at(old, 0), new);
    for (size_t ahead = 0; result == 0 && new.end < page->count;) {
        new = section_at(page, new.end);
        while (ahead < page->count && (ahead < new.first || matches[ahead] == 0))
            ahead++;
        result = section_place(comparison, &walk, matches[new.first],
                               ahead < page->count ? matches[ahead] : old->count, new);
    }
    return result < 0
               ? result
               : turns_remove(comparison, &walk, old->count, page->passages[page->count - 1].line);
}

/* ---- The whole ---- */

static int old_page_make(struct comparison *comparison)
{
    const struct patch *const patch = comparison->patch;
    struct error *const error = comparison->error;
    if (transcript_read(&comparison->transcript, patch->type, patch->entry, TRANSCRIPT_SHOWN) < 0)
        return error_no_memory(error);
    page_render(&comparison->rendered,
                &(struct page_source){&comparison->transcript, .id = TEXT("old")},
                &comparison->places);
    if (comparison->rendered.failed)
        return error_no_memory(error);
    const bool has_turns = page_has_turns(&comparison->transcript);
    if (page_parse(&comparison->old, buffer_text(&comparison->rendered), error) < 0 ||
        page_divide(&comparison->old, has_turns, error) < 0 ||
        (patch->page && page_divide(patch->page, has_turns, error) < 0))
        return error->code;
    if (comparison->old.count != comparison->places.count)
        return error_set(error, ERROR_INVALID,
                         "this entry cannot be changed through its page; edit its JSON file");
    return 0;
}

static int edits_run(const struct comparison *comparison, struct buffer *out)
{
    if (comparison->count == 0) {
        buffer_add(out, comparison->patch->entry);
        return 0;
    }
    CLEANUP(pointer_free) struct edit *edits = calloc(comparison->count, sizeof *edits);
    if (!edits)
        return error_no_memory(comparison->error);
    for (size_t i = 0; i < comparison->count; i++)
        edits[i] = comparison->wanted[i].edit;
    size_t refused = 0;
    if (transcript_edit(&comparison->transcript, edits, comparison->count, comparison->patch->now,
                        out, &refused, comparison->error) < 0)
        return page_locate(comparison->error,
                           refused < comparison->count ? comparison->wanted[refused].line : 0);
    return 0;
}

int page_patch(const struct patch *patch, struct buffer *out, struct error *error)
{
    CLEANUP(comparison_release) struct comparison comparison = {.patch = patch, .error = error};
    int result = old_page_make(&comparison);
    if (result == 0)
        result = fields_compare(&comparison);
    if (result == 0 && patch->page)
        result = sections_compare(&comparison);
    if (result == 0)
        result = edits_run(&comparison, out);
    if (result == 0 && !out->failed && labels_set_time(&patch->labels, patch->type, out, error) < 0)
        return page_locate(error, field_line(patch, FIELD_CREATED));
    return result == 0 && out->failed ? error_no_memory(error) : result;
}
