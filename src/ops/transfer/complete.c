#include "ops/transfer/complete.h"

#include "base/file.h"
#include "format/store_suffix.h"
#include "json/diagnose.h"
#include "json/edit.h"
#include "json/value.h"

#include <inttypes.h>
#include <stdlib.h>

void admission_release(struct admission *admission)
{
    session_counter_release(&admission->sessions);
}

static const struct session_counter *sessions_count(void *context)
{
    struct admission *const admission = context;
    const struct collection *const collection = admission->collection;
    for (; admission->counted < collection->count; admission->counted++)
        session_counter_add(&admission->sessions, &collection->identity.type->fields,
                            entry_text(collection->items[admission->counted].entry));
    return &admission->sessions;
}

void admission_add_id(struct buffer *out, const struct collection *collection,
                      const struct incoming *incoming, struct text entry)
{
    const struct entry_type *const type = collection->identity.type;
    if (!type->fields.id || json_type(entry) != JSON_OBJECT ||
        json_get(entry, type->fields.id).data || json_get(entry, type->fields.other_id).data)
        return;
    CLEANUP(buffer_release) struct buffer plain = {0};
    const char *const name = path_name(incoming->name), *const suffix = strrchr(name, '.');
    if (incoming->form == INCOMING_ENTRY && store_suffix_of(name) == SUFFIX_JSON && suffix > name) {
        CLEANUP(pointer_free) char *stem = path_printf("%.*s.json", (int)(suffix - name), name);
        plain.failed = !stem;
        name_decode(&plain, stem ? stem : "");
    } else if (text_equal(text_of(type->fields.id), text_of(type->fields.title))) {
        /* An id that people read as a title cannot be made up. */
        return;
    } else {
        buffer_printf(&plain, "%016" PRIx64, json_digest(entry));
    }
    CLEANUP(buffer_release) struct buffer id = {0};
    json_quote(&id, buffer_text(&plain));
    if (type->make_id && !id.failed)
        type->make_id(out, buffer_text(&id));
    else
        buffer_add(out, buffer_text(&id));
    out->failed |= plain.failed || id.failed;
}

struct finding {
    const char *at; /* of the earliest problem; null for none */
    struct error error;
};

static bool finds_fault(struct finding *finding, const struct entry_type *type, struct text entry,
                        enum entry_type_stage stage)
{
    finding->at = entry_type_find_problem(type, entry, stage, &finding->error);
    return finding->at != NULL;
}

/* An entry that fits where it was may be too deep inside another envelope. */
static bool is_too_deep(struct finding *finding, struct text entry, unsigned margin)
{
    struct json_scanner scanner = {.margin = margin};
    if (json_scanner_feed(&scanner, &entry) != JSON_EVENT_ERROR)
        return false;
    finding->at = entry.data;
    json_diagnose(&scanner, entry, &finding->error);
    return true;
}

static int entry_refuse(const struct admission *admission, const struct incoming *incoming,
                        struct text entry, const struct finding *finding, struct error *error)
{
    const struct collection *const collection = admission->collection;
    const struct text id = identity_id(&collection->identity, entry, NULL);
    const struct name name = id.data ? name_of_id(id) : name_copy("this entry");
    const struct text stem = name_stem(name.string);
    error_describe(error, ERROR_INVALID, "%s/ of the %s store cannot hold %.*s: %s",
                   collection->directory.string, admission->target->format->name, (int)stem.size,
                   stem.data, finding->error.message);
    return incoming_locate(incoming, finding->at, error);
}

int admission_check(struct admission *admission, const struct incoming *incoming, struct text entry,
                    struct text id, struct text previous, struct buffer *completed,
                    struct error *error)
{
    const struct entry_type *const type = admission->collection->identity.type;
    const unsigned margin = image_margin(admission->target);
    const bool goes_deeper =
        margin > image_margin(incoming->image) || incoming->form == INCOMING_ROWS;
    struct finding finding;
    if (goes_deeper && is_too_deep(&finding, entry, margin))
        return entry_refuse(admission, incoming, entry, &finding, error);
    if (!finds_fault(&finding, type, entry, STAGE_STORED))
        return 0;
    if (finds_fault(&finding, type, entry, STAGE_DRAFT))
        return entry_refuse(admission, incoming, entry, &finding, error);

    buffer_add(completed, entry);
    if (id.size > 0)
        json_set_first(completed, text_of(type->fields.id), id);
    const struct complete_args args = {type,           admission->target, previous, TEXT_NONE,
                                       admission->now, sessions_count,    admission};
    if (entry_complete(&args, completed, error) < 0)
        return error->code;
    if (!finds_fault(&finding, type, buffer_text(completed), STAGE_STORED))
        return 0;
    finding.at = entry.data;
    return entry_refuse(admission, incoming, entry, &finding, error);
}
