#include "ops/transfer/complete.h"

#include "base/file.h"
#include "json/diagnose.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdio.h>

static const struct session_counter *sessions_count(void *context)
{
    struct completer *const completer = context;
    const struct collection *const collection = completer->collection;
    for (; completer->counted < collection->count; completer->counted++)
        session_counter_add_entry(&completer->sessions, &collection->identity.type->fields,
                                  collection->items[completer->counted].entry);
    return &completer->sessions;
}

bool complete_id_is_empty(struct text id)
{
    return text_equal(id, TEXT("\"\""));
}

struct text complete_stand_in_id(const struct entry_type *type, struct text entry,
                                 char room[STAND_IN_SIZE])
{
    const struct text other = json_get(entry, type->fields.other_id);
    if ((json_type(other) & (JSON_STRING | JSON_NUMBER)) && !complete_id_is_empty(other))
        return other;
    /* Stores hold ids that were made for a missing one, so that hash cannot change. */
    const bool is_missing = !json_get(entry, type->fields.id).data;
    (void)snprintf(room, STAND_IN_SIZE, "\"%016" PRIx64 "\"",
                   is_missing ? json_digest(entry) : json_digest_unordered(entry));
    return text_of(room);
}

static bool is_given(struct text id)
{
    return id.data && !complete_id_is_empty(id);
}

void completer_add_id(struct buffer *out, const struct collection *collection,
                      const struct import_source *source, struct text entry)
{
    const struct entry_type *const type = collection->identity.type;
    const struct text own = json_get(entry, type->fields.id);
    const struct text other = json_get(entry, type->fields.other_id);
    if (!type->fields.id || json_type(entry) != JSON_OBJECT || is_given(own) ||
        (!own.data && is_given(other)))
        return;
    char room[STAND_IN_SIZE];
    if (is_given(other)) {
        buffer_add(out, complete_stand_in_id(type, entry, room));
        return;
    }
    CLEANUP(buffer_release) struct buffer plain = {0};
    const char *const name = path_name(source->name), *const suffix = strrchr(name, '.');
    if (source->origin == SOURCE_ENTRY && store_suffix_of(name) == SUFFIX_JSON && suffix > name) {
        CLEANUP(pointer_free) char *stem = path_printf("%.*s.json", (int)(suffix - name), name);
        plain.failed = !stem;
        name_decode(&plain, stem ? stem : "");
    } else if (text_equal(text_of(type->fields.id), text_of(type->fields.title))) {
        /* An id that people read as a title cannot be made up. */
        return;
    } else {
        json_decode(&plain, complete_stand_in_id(type, entry, room));
    }
    CLEANUP(buffer_release) struct buffer id = {0};
    json_quote(&id, buffer_text(&plain));
    if (type->make_id && !id.failed)
        type->make_id(out, buffer_text(&id));
    else
        buffer_add(out, buffer_text(&id));
    out->failed |= plain.failed || id.failed;
}

/*
 * The target may nest its entries deeper than the source did, and so past the limit. Returns where
 * that happens, or null.
 */
static const char *too_deep_find(struct text entry, unsigned margin, struct error *problem)
{
    struct json_scanner scanner = {.margin = margin};
    if (json_scanner_feed(&scanner, &entry) != JSON_EVENT_ERROR)
        return NULL;
    json_diagnose(&scanner, entry, problem);
    return entry.data;
}

static int entry_refuse(const struct completer *completer, const struct import_source *source,
                        struct text entry, const char *at, const struct error *problem,
                        struct error *error)
{
    const struct collection *const collection = completer->collection;
    const struct text id = identity_id(&collection->identity, entry, NULL);
    const struct name name = id.data ? name_of_id(id) : name_copy("this entry");
    const struct text stem = name_stem(name.string);
    error_describe(error, ERROR_INVALID, "%s/ of the %s store cannot hold %.*s: %s",
                   collection->directory.string, completer->target->format->name, (int)stem.size,
                   stem.data, problem->message);
    return import_source_locate(source, at, error);
}

int completer_run(struct completer *completer, const struct import_source *source,
                  struct text entry, struct text id, struct text previous, struct buffer *completed,
                  struct error *error)
{
    const struct entry_type *const type = completer->collection->identity.type;
    const unsigned margin = image_margin(completer->target);
    const bool goes_deeper =
        margin > image_margin(source->image) || source->origin == SOURCE_DATABASE;
    struct error problem;
    const char *at = goes_deeper ? too_deep_find(entry, margin, &problem) : NULL;
    if (!at && id.size == 0 && !entry_type_find_problem(type, entry, STAGE_STORED, &problem))
        return 0;
    at = at ? at : entry_type_find_problem(type, entry, STAGE_DRAFT, &problem);
    if (at)
        return entry_refuse(completer, source, entry, at, &problem, error);

    buffer_add(completed, entry);
    if (id.size > 0)
        entry_type_set_id(type, completed, type->fields.id, id);
    const struct complete_args args = {type,           completer->target, previous, TEXT_NONE,
                                       completer->now, sessions_count,    completer};
    if (entry_complete(&args, completed, error) < 0)
        return error->code;
    if (!entry_type_find_problem(type, buffer_text(completed), STAGE_STORED, &problem))
        return 0;
    return entry_refuse(completer, source, entry, entry.data, &problem, error);
}
