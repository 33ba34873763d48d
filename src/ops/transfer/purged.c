#include "ops/transfer/purged.h"

#include "model/redact.h"
#include "json/diff.h"
#include "json/string.h"

static size_t entries_count_changed(const struct image *before, const struct image *after)
{
    size_t count = 0;
    for (size_t c = 0; c < before->count; c++) {
        const struct collection *const old = &before->collections[c];
        const struct collection *const new = image_collection(after, old->directory.string);
        for (size_t i = 0; new &&i < old->count; i++)
            count += old->items[i].entry != new->items[i].entry;
    }
    return count;
}

static int source_redact(struct import_source *source, const struct secret_hash *hash,
                         struct error *error)
{
    struct secret secret = secret_of_hash(hash);
    struct image *redacted = NULL;
    const int result = redact_image(&secret, source->image, &redacted, error);
    if (result == -EINVAL)
        error_describe(error, result,
                       "it has a purged secret in its structure, where that cannot be replaced; "
                       "take it out, or see 'entryfs purge --forget'");
    if (result < 0)
        return error_in_file(error, source->name);
    if (redacted) {
        image_drop(&source->image);
        source->image = redacted;
    }
    return 0;
}

int purged_replace(struct import_sources *sources, const struct secret_hashes *secrets,
                   size_t *count, struct error *error)
{
    *count = 0;
    for (size_t i = 0; i < sources->count; i++) {
        struct import_source *const source = &sources->files[i];
        CLEANUP(image_drop) struct image *before = image_ref(source->image);
        for (size_t s = 0; s < secrets->count; s++)
            if (source_redact(source, &secrets->items[s], error) < 0)
                return error->code;
        if (source->image != before)
            *count += entries_count_changed(before, source->image);
    }
    return 0;
}

struct discovery {
    struct secret_hashes *secrets;
    struct error *error;
    int result;
};

static void secret_add(struct discovery *discovery, struct text plain)
{
    struct secret_hashes *const secrets = discovery->secrets;
    struct secret_hash hash;
    if (discovery->result < 0 || secret_hashes_include(secrets, plain))
        return;
    discovery->result = secret_hash_make(&hash, plain, TEXT(SECRET_MARKER), discovery->error);
    if (discovery->result == 0 &&
        !ARRAY_APPEND(secrets->items, secrets->count, secrets->capacity, hash))
        discovery->result = error_no_memory(discovery->error);
}

/* Whether `purge` would have taken this text, and put the usual marker in its place. */
static bool could_be_purged(struct text plain)
{
    struct secret secret;
    return secret_init(&secret, plain, &(struct error){0}) == 0 &&
           text_equal(secret.marker, TEXT(SECRET_MARKER));
}

/* Takes the text before the next marker off `rest`, and that marker. */
static struct text piece_take(struct text *rest, bool *is_last)
{
    const char *const marker = text_find(*rest, TEXT(SECRET_MARKER));
    const struct text piece = marker ? text_between(rest->data, marker) : *rest;
    *rest =
        text_between(marker ? marker + strlen(SECRET_MARKER) : text_end(*rest), text_end(*rest));
    *is_last = !marker;
    return piece;
}

/*
 * Whether `full` is `marked` with a secret in place of each marker. Those secrets are added to
 * `discovery`, which may be null.
 */
static bool markers_match(struct text marked, struct text full, struct discovery *discovery)
{
    bool is_last = false;
    struct text piece = piece_take(&marked, &is_last);
    if (is_last || !text_starts_with(full, piece))
        return false;
    while (!is_last) {
        full = text_between(full.data + piece.size, text_end(full));
        piece = piece_take(&marked, &is_last);
        const char *const next = !is_last                      ? text_find(full, piece)
                                 : text_ends_with(full, piece) ? text_end(full) - piece.size
                                                               : NULL;
        if (!next)
            return false;
        const struct text hidden = text_between(full.data, next);
        if (!text_equal(hidden, TEXT(SECRET_MARKER))) {
            if (!could_be_purged(hidden))
                return false;
            if (discovery)
                secret_add(discovery, hidden);
        }
        full = text_between(next, text_end(full));
    }
    return true;
}

static void change_examine(void *context, const struct json_change *change)
{
    struct discovery *const discovery = context;
    CLEANUP(buffer_release) struct buffer before = {0}, after = {0};
    const struct text marked = json_string(change->before, &before);
    const struct text full = json_string(change->after, &after);
    if (before.failed || after.failed)
        discovery->result = error_no_memory(discovery->error);
    /* A marker with nothing around it matches any text, so only one word is believed. */
    if (!marked.data || !full.data ||
        (text_equal(marked, TEXT(SECRET_MARKER)) && text_find(full, TEXT(" "))))
        return;
    if (markers_match(marked, full, NULL))
        markers_match(marked, full, discovery);
}

int purged_discover(struct text stored, struct text incoming, struct secret_hashes *secrets,
                    struct error *error)
{
    struct discovery discovery = {secrets, error, 0};
    if (text_find(stored, TEXT(SECRET_MARKER)) &&
        !json_diff(stored, incoming, change_examine, &discovery))
        return error_no_memory(error);
    return discovery.result;
}
