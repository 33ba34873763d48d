#include "save/markdown/target.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "format/graph.h"
#include "format/transcript/edit.h"
#include "save/markdown/codec_markdown.h"
#include "save/markdown/page_name.h"
#include "save/markdown/past.h"
#include "save/markdown/render.h"
#include "json/edit.h"
#include "json/string.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdio.h>
#include <uuid.h>

void target_release(struct target *target)
{
    entry_drop(&target->origin);
    file_release(&target->file);
}

struct entry_key target_key(const struct target *target)
{
    return (struct entry_key){target->directory.string, target->name.string};
}

/* The present entry of that name, pinned; or null. */
static struct entry *entry_at(struct store *store, const struct target *target, const char *name)
{
    CLEANUP(file_release) struct file file = {0};
    return store_find(store, (struct entry_key){target->directory.string, name}, &file) &&
                   entry_pin(&file.entry, &(struct error){0}) == 0
               ? entry_ref(file.entry)
               : NULL;
}

static bool name_is_taken(struct store *store, const struct target *target, const char *name)
{
    const struct entry_key key = {target->directory.string, name};
    CLEANUP(file_release) struct file file = {0};
    return store_find(store, key, &file) || store_is_trashed(store, key);
}

/* The JSON file that a page's id stands for. People may have called it "100%.json". */
static struct name name_of_page_id(struct store *store, const struct target *target, struct text id)
{
    struct name literal;
    (void)snprintf(literal.string, sizeof literal.string, "%.*s.json",
                   (int)utf8_cut(id, NAME_MAX - strlen(".json")).size, id.data);
    const struct name encoded = name_encode(id, ".json");
    return !name_is_taken(store, target, encoded.string) &&
                   name_is_taken(store, target, literal.string)
               ? literal
               : encoded;
}

static bool title_is(const struct target *target, const struct entry *entry, struct text title)
{
    const struct text own = entry_type_title(target->identity.type, entry_text(entry));
    return own.data ? json_string_is(own, title) : title.size == 0;
}

void target_label_by_name(struct target *target, const char *page_name)
{
    const struct entry_type *const type = target->identity.type;
    const struct text origin = entry_text(target->origin);
    int64_t time = clock_now();
    const bool has_time =
        origin.data ? entry_type_time(type, origin, &time) : type->fields.time != NULL;
    const struct page_label wanted = page_name_read(page_name, has_time);
    struct name plain = {0};
    if (origin.data)
        page_plain_name(type, origin, entry_name(target->origin), &plain);
    /* A name may hold less than the title does, so an unchanged one leaves the title alone. */
    target->title = wanted.title;
    target->labels.title =
        strcmp(page_name_read(plain.string, has_time).title.string, wanted.title.string) == 0
            ? TEXT_NONE
            : text_of(target->title.string);
    target->labels.has_time = wanted.has_date;
    target->labels.time = wanted.date + (time % DAY + DAY) % DAY;
}

/* The name counts for whatever the front matter lacks, or has merely taken over from the origin. */
static void labels_choose(struct target *target, const char *page_name)
{
    const struct labels written = target->labels;
    int64_t time = 0;
    target_label_by_name(target, page_name);
    if (written.title.size > 0 && !title_is(target, target->origin, written.title))
        target->labels.title = written.title;
    if (written.has_time &&
        (!entry_type_time(target->identity.type, entry_text(target->origin), &time) ||
         time / SECOND != written.time / SECOND)) {
        target->labels.has_time = true;
        target->labels.time = written.time;
    }
}

/*
 * Some collections can hold both notes and conversations. There a new page without headings is a
 * note, unless the last entry is a conversation.
 */
static bool is_new_note(const struct target *target, struct store *store, const struct page *page)
{
    const struct entry_type *const type = target->identity.type;
    if (!transcript_allows(type, EDIT_BODY) || !transcript_allows(type, EDIT_INSERT))
        return false;
    for (struct text rest = page->body, line; line_shift(&rest, &line);)
        if (line_classify(line, NULL) == LINE_HEADING ||
            line_classify(line, NULL) == LINE_BARE_HEADING)
            return false;
    CLEANUP(entry_drop) struct entry *last = store_last_entry(store, target->directory.string);
    CLEANUP(transcript_release) struct transcript transcript = {0};
    return !last || entry_pin(&last, &(struct error){0}) < 0 ||
           transcript_read(&transcript, type, entry_text(last), TRANSCRIPT_SHOWN) < 0 ||
           !page_has_turns(&transcript);
}

static int origin_create(struct target *target, bool is_note, struct error *error)
{
    const struct graph *const graph = graph_of_nodes(target->identity.type);
    CLEANUP(buffer_release) struct buffer text = {0};
    if (graph) {
        buffer_add(&text, TEXT("{}"));
        json_set_string(&text, graph->nodes->fields.id, target->labels.title);
        json_set_string(&text, graph->kind, text_of(graph->default_kind));
    } else if (transcript_create(target->identity.type, target->labels.title, clock_now(), &text,
                                 error) < 0) {
        return page_locate(error, 1);
    }
    /* With only a title, it is as yet neither a note nor a conversation. */
    if (is_note && !text.failed && json_count(json_document(&text)) == 1)
        json_set_string(&text, target->identity.type->body, TEXT(""));
    target->origin = text.failed ? NULL : entry_new(json_document(&text));
    return target->origin ? 0 : error_no_memory(error);
}

/* Finds a node that an earlier save retitled, when the editor saves under the old name again. */
static bool renamed_node_find(struct target *target, struct store *store, struct text id,
                              const char *page_name)
{
    const struct name name = name_encode(target->labels.title, ".json");
    target->is_renamed =
        graph_of_nodes(target->identity.type) && target->labels.title.data &&
        strcmp(page_stem(id).string, page_name_read(page_name, false).title.string) == 0 &&
        (target->origin = entry_at(store, target, name.string));
    if (target->is_renamed)
        target->name = name;
    return target->is_renamed;
}

/* For a name that no page has. Only the id can say that the text is not a new entry's. */
static int new_name_resolve(struct target *target, struct store *store, const char *page_name,
                            const struct page *page, struct error *error)
{
    const struct text id = front_matter_get(&page->front, FIELD_ID);
    target->type = TARGET_NEW;
    target->name = id.size > 0 ? name_of_page_id(store, target, id) : name_copy("");
    if (id.size > 0 && (target->origin = entry_at(store, target, target->name.string)))
        target->type = past_has_name(store, target_key(target), target->identity.type,
                                     target->origin, page_name)
                           ? TARGET_PRESENT
                           : TARGET_COPY;
    else if (id.size > 0 && store_is_trashed(store, target_key(target)) &&
             (target->origin = past_trashed(store, target_key(target))))
        target->type = TARGET_TRASHED;
    else if (id.size > 0 && renamed_node_find(target, store, id, page_name))
        target->type = TARGET_PRESENT;
    if (target->type == TARGET_PRESENT) {
        (void)store_find(store, target_key(target), &target->file);
        return 0;
    }
    labels_choose(target, page_name);
    if (target->type == TARGET_COPY)
        target->name = name_copy("");
    /* A node's page shows all that its copy needs. */
    if (target->type == TARGET_COPY && graph_of_nodes(target->identity.type)) {
        entry_drop(&target->origin);
        target->type = TARGET_NEW;
        if (!target->labels.title.data)
            target->labels.title = text_of(target->title.string);
    }
    return target->origin ? 0 : origin_create(target, is_new_note(target, store, page), error);
}

int target_find(struct target *target, struct save_manager *saves, const struct caller *caller,
                struct entry_key key, const struct page *page, struct error *error)
{
    target->directory = name_copy(key.directory);
    if (!store_describe(saves->store, key.directory, &target->identity, NULL))
        return error_set(error, -ENOENT,
                         "the collection is gone from the store; save it elsewhere");
    if (labels_read(&page->front, &target->labels, error) < 0)
        return error->code;
    if (page_key_is_new(key))
        return new_name_resolve(target, saves->store, key.name, page, error);
    target->name = name_copy(key.name);
    if (save_find_previous(saves, caller, key, &target->file)) {
        target->origin = entry_ref(target->file.entry);
        return entry_pin(&target->origin, error);
    }
    target->type = TARGET_TRASHED;
    target->origin = past_trashed(saves->store, key);
    return target->origin ? 0
                          : error_set(error, -ENOENT,
                                      "the entry was renamed or removed while its page was being "
                                      "written; save it again");
}

/* Without its first line, front matter would become part of the text. The entry's id betrays it. */
static int stray_front_matter_check(const struct page *page, struct text id, struct error *error)
{
    CLEANUP(buffer_release) struct buffer own = {0};
    front_matter_add(&own, FIELD_ID, id);
    if (own.failed)
        return error_no_memory(error);
    size_t number = page->body_line, id_line = 0;
    for (struct text rest = page->body, line; line_shift(&rest, &line); number++) {
        if (text_equal(line_trim(line), (struct text){buffer_text(&own).data, own.size - 1}))
            id_line = number;
        else if (line_trim(line).size == 0)
            id_line = 0;
        else if (id_line > 0 && front_matter_is_delimiter(line))
            return page_refuse(error, id_line,
                               "this front matter is not at the top; begin the page with a line "
                               "of ---, and put other text below the front matter");
    }
    return 0;
}

int target_check_id(const struct target *target, const struct page *page, struct error *error)
{
    const struct text id = front_matter_get(&page->front, FIELD_ID);
    CLEANUP(buffer_release) struct buffer own = {0};
    name_decode(&own, target->name.string);
    if (target->type == TARGET_PRESENT && page->body_line == 1)
        return stray_front_matter_check(page, buffer_text(&own), error);
    if (target->type != TARGET_PRESENT || target->is_renamed || id.size == 0 ||
        text_equal(id, buffer_text(&own)))
        return 0;
    return page_refuse(error, page->front.lines[FIELD_ID],
                       "this page's id is %.*s; put that back, and use mv on the JSON file to "
                       "change an id",
                       (int)utf8_cut(buffer_text(&own), 200).size, own.data);
}

static void number_note(void *context, struct entry_key key, const struct file *file)
{
    uint64_t *const highest = context, number = 0;
    (void)file;
    if (json_unsigned(name_stem(key.name), &number) && number > *highest && number < UINT64_MAX / 2)
        *highest = number;
}

/* A UUID, or the next number where ids are numbers, or what the content gives where it has none. */
static struct name fresh_name(const struct target *target, struct store *store,
                              struct text document)
{
    const struct identity *const identity = &target->identity;
    CLEANUP(entry_drop) struct entry *last = store_last_entry(store, target->directory.string);
    const bool is_numbered =
        identity->type->has_loose_ids && entry_pin(&last, &(struct error){0}) == 0 &&
        json_type(identity_id(identity, entry_text(last), NULL)) == JSON_NUMBER;
    uint64_t number = 0;
    if (is_numbered)
        store_visit(store, target->directory.string, number_note, &number);
    const struct name natural = identity_name(identity, document);
    struct name name = natural;
    for (unsigned attempt = 0;; attempt++) {
        uuid_t uuid;
        char spelled[UUID_STR_LEN];
        if (is_numbered) {
            (void)snprintf(name.string, sizeof name.string, "%" PRIu64 ".json", ++number);
        } else if (identity->usual_key) {
            uuid_generate_random(uuid);
            uuid_unparse_lower(uuid, spelled);
            const unsigned digits = identity->type->id_digits;
            name = name_encode((struct text){spelled, digits ? digits : strlen(spelled)}, ".json");
        } else if (attempt > 0) {
            name = name_variant(natural.string, json_digest(document), attempt);
        }
        if (!name_is_taken(store, target, name.string))
            return name;
    }
}

int target_name(struct target *target, struct store *store, const struct page *page,
                struct text document, struct error *error)
{
    if (!graph_of_nodes(target->identity.type)) {
        if (!target->name.string[0])
            target->name = fresh_name(target, store, document);
        return 0;
    }
    const struct text id = identity_id(&target->identity, document, NULL);
    if (target->type <= TARGET_TRASHED &&
        json_equal(id, identity_id(&target->identity, entry_text(target->origin), NULL)))
        return 0;
    const size_t line = page ? page->front.lines[FIELD_TITLE] : 0;
    if (line > 0 && json_string_is(id, TEXT("")) && target->type == TARGET_PRESENT)
        return page_refuse(error, line, "links go by this title, so it cannot be empty; write one");
    target->name = name_of_id(id);
    CLEANUP(entry_drop) struct entry *holder = entry_at(store, target, target->name.string);
    return holder ? page_refuse(error, line > 0 ? line : 1,
                                "another page has this title; choose another, or replace that page "
                                "with mv")
                  : 0;
}
