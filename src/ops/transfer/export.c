#include "ops/transfer/export.h"

#include "backend/file/load.h"
#include "format/session_export.h"
#include "ops/maintain/checkpoints.h"
#include "ops/search/search.h"
#include "json/value.h"

static bool has_environment(struct text entry)
{
    const struct text variables =
        json_get(entry, format_for_sessions()->session_export->environment_path);
    return json_type(variables) == JSON_OBJECT ? json_count(variables) > 0
                                               : json_type(variables) > JSON_NULL;
}

/* The session document needs sequence numbers. Other checkpoints keep their own format. */
static bool is_converted(const struct collection *collection, const struct export_rules *rules)
{
    return rules->session && collection->identity.type->fields.sequence;
}

static int hit_export(const struct hit *hit, const struct export_rules *rules,
                      struct collection *out, struct error *error)
{
    CLEANUP(buffer_release) struct buffer stripped = {0}, filled = {0};
    const struct session_export *const hooks = format_for_sessions()->session_export;
    CLEANUP(entry_drop) struct entry *entry = entry_ref(hit->entry);
    if (entry_pin(&entry, error) < 0)
        return error->code;
    struct text value = entry_text(entry);
    if (rules->strips_environment && has_environment(value)) {
        hooks->strip_environment(&stripped, value);
        if (stripped.failed)
            return error_no_memory(error);
        value = buffer_text(&stripped);
    }
    if (is_converted(hit->collection, rules))
        return hooks->convert(&filled, value, entry_name(hit->entry), error) < 0
                   ? error->code
                   : collection_add(out, buffer_text(&filled), error);
    if (!collection_add_item(out, hit->collection->items[hit->index]))
        return error_no_memory(error);
    return stripped.size > 0 ? collection_replace(out, out->count - 1, value, false, error) : 0;
}

static int document_create(const struct export_rules *rules, struct image **image,
                           struct error *error)
{
    if (image_create(format_for_sessions(), image, error) < 0)
        return error->code;
    CLEANUP(buffer_release) struct buffer envelope = buffer_of(blob_text((*image)->envelope));
    (*image)->format->session_export->set_session(&envelope, rules->session);
    return image_set_envelope(*image, &envelope, error);
}

int export_image(const struct image *present, const struct export_rules *rules,
                 struct image **exported, struct export_tally *tally, struct error *error)
{
    const struct collection *checkpoints = NULL;
    if (rules->session && checkpoints_find(present, rules->session, &checkpoints, error) < 0)
        return error->code;
    const bool converts = checkpoints && is_converted(checkpoints, rules);
    CLEANUP(image_drop) struct image *image = converts ? NULL : image_copy_empty(present);
    if (converts && document_create(rules, &image, error) < 0)
        return error->code;
    CLEANUP(hits_release) struct hits hits = {0};
    if (!image || search_run(rules->query, present, &hits) < 0)
        return error_no_memory(error);

    struct export_tally counted = {0};
    for (size_t i = 0; i < hits.count; i++) {
        const struct hit *const hit = &hits.items[i];
        if (checkpoints && (hit->collection != checkpoints ||
                            !checkpoint_is_in(checkpoints, hit->index, rules->session)))
            continue;
        struct collection *const out =
            &image->collections[converts ? 0 : hit->collection - present->collections];
        if (hit_export(hit, rules, out, error) < 0)
            return error->code;
        counted.entries++;
        CLEANUP(entry_drop) struct entry *added = entry_pinned(out->items[out->count - 1].entry);
        counted.environments += has_environment(entry_text(added));
    }
    if (counted.entries == 0 && rules->query->count > 0)
        return error_set(error, -ENOENT,
                         "no entry matches the query; try it with 'entryfs search'");
    *exported = TAKE(image);
    *tally = counted;
    return 0;
}
