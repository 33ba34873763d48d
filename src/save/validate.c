#include "save/validate.h"

#include "base/clock.h"
#include "base/utf8.h"
#include "model/keyed.h"
#include "model/ordinal.h"
#include "save/label.h"
#include "store/lookup.h"
#include "store/upkeep.h"
#include "store/versions.h"
#include "json/diagnose.h"
#include "json/edit.h"
#include "json/strict.h"
#include "json/value.h"

struct validation {
    struct store *store;
    const struct candidate *candidate;
    struct identity identity;
    struct buffer *document;
    struct file *original; /* the entry that this is a copy of, once that is known */
};

/* Whether 3.json should get the id 3 rather than "3". */
static bool ids_are_numbers(const struct validation *validation, struct text old_id)
{
    if (!validation->identity.type->has_loose_ids || old_id.data)
        return json_type(old_id) == JSON_NUMBER;
    CLEANUP(entry_drop)
    struct entry *last = store_last_entry(validation->store, validation->candidate->key.directory);
    return entry_pin(&last, &(struct error){0}) == 0 &&
           json_type(identity_id(&validation->identity, entry_text(last), NULL)) == JSON_NUMBER;
}

struct spelling_search {
    const char *natural;
    const struct candidate *candidate;
    struct name found;
};

static void spelling_look(void *context, struct entry_key key, const struct file *file)
{
    struct spelling_search *const search = context;
    if (file->entry && file->entry != search->candidate->renamed && entry_is_aliased(file->entry) &&
        strcmp(key.name, search->candidate->key.name) != 0 &&
        strcmp(name_respell(key.name).string, search->natural) == 0)
        search->found = name_copy(key.name);
}

/* "100%.json" and "100%25.json" stand for one id, and only one of them may have it. */
static int name_check_free(const struct validation *validation, struct text id, struct error *error)
{
    const struct candidate *const candidate = validation->candidate;
    const struct entry_key key = candidate->key;
    const struct name natural = name_of_id(id);
    if (candidate->previous || strcmp(name_respell(key.name).string, natural.string) != 0)
        return 0;
    struct spelling_search search = {natural.string, candidate, {""}};
    CLEANUP(file_release) struct file holder = {0};
    if (strcmp(natural.string, key.name) != 0 &&
        store_find(validation->store, (struct entry_key){key.directory, natural.string}, &holder) &&
        holder.entry && holder.entry != candidate->renamed)
        search.found = natural;
    else if (strchr(natural.string, '%'))
        store_visit(validation->store, key.directory, spelling_look, &search);
    if (!search.found.string[0])
        return 0;
    return error_set(error, ERROR_INVALID,
                     "this name stands for the id of %s; save to that file instead",
                     search.found.string);
}

/* A new entry of a keyed collection has nothing but its name to take its key from. */
static int key_check(const struct validation *validation, struct error *error)
{
    const char *const name = validation->candidate->key.name;
    CLEANUP(buffer_release) struct buffer key = {0};
    key_of_name(&key, name);
    if (key.failed)
        return error_no_memory(error);
    const char *at = NULL;
    if (json_check_strict(buffer_text(&key), &at, &(struct error){0}) < 0)
        return error_set(error, ERROR_INVALID,
                         "the name is to be the entry's key, but is not UTF-8; choose another");
    if (name_is_cut(name))
        return error_set(error, ERROR_INVALID,
                         "the name spells only the start of a longer key; choose another, or bring "
                         "the entry in with 'entryfs import' or 'entryfs restore'");
    return name_check_free(validation, buffer_text(&key), error);
}

/* Sets the id to that of the entry being replaced, or else to the one that the name spells. */
static int id_take_from_name(struct validation *validation, const char *key, struct text old_id,
                             struct error *error)
{
    const struct candidate *const candidate = validation->candidate;
    CLEANUP(buffer_release) struct buffer id = {0};
    const char *previous_key = NULL;
    buffer_add(&id,
               identity_id(&validation->identity, entry_text(candidate->previous), &previous_key));
    if (id.size == 0) {
        CLEANUP(buffer_release) struct buffer plain = {0};
        name_decode(&plain, candidate->key.name);
        const struct text stem = buffer_text(&plain);
        if (json_unsigned(stem, &(uint64_t){0}) && (stem.size == 1 || stem.data[0] != '0') &&
            ids_are_numbers(validation, old_id))
            buffer_add(&id, stem);
        else
            json_quote(&id, stem);
        id.failed |= plain.failed;
        if (!id.failed && name_check_free(validation, buffer_text(&id), error) < 0)
            return error->code;
    }
    if (id.failed)
        return error_no_memory(error);
    if (!key)
        key = previous_key ? previous_key : validation->identity.usual_key;
    const char *const other = validation->identity.type->fields.other_id;
    if (old_id.data && other &&
        json_equal(json_get(json_document(validation->document), other), old_id))
        json_set(validation->document, other, buffer_text(&id));
    entry_type_set_id(validation->identity.type, validation->document, key, buffer_text(&id));
    return 0;
}

static int id_refuse(const struct candidate *candidate, struct text id, const char *natural,
                     struct error *error)
{
    const struct text shown = utf8_cut(id, 200);
    error_describe(error, ERROR_INVALID,
                   "the id %.*s differs from the name %s; save it as %s, leave the id out, or "
                   "change an id with mv",
                   (int)shown.size, shown.data, candidate->key.name, natural);
    return json_locate(error, candidate->text, id.data);
}

/*
 * The entry being replaced had no id, so the copy that replaces it loses its own. If the old entry
 * had some other value under that key, that value is kept.
 */
static void id_withdraw(struct validation *validation, const char *key)
{
    const struct text kept = json_member(entry_text(validation->candidate->previous), text_of(key));
    if (kept.data)
        json_set_first(validation->document, text_of(key), kept);
    else
        json_remove(validation->document, key);
}

/*
 * Makes the id agree with the file's name. A missing id is supplied. A different one is replaced if
 * the text is a rename or a copy of an entry with that id, and is refused otherwise.
 */
static int id_assign(struct validation *validation, struct error *error)
{
    const struct candidate *const candidate = validation->candidate;
    const struct identity *const identity = &validation->identity;
    const char *key = NULL;
    const struct text id = identity_id(identity, json_root(candidate->text), &key);
    const struct text previous_id = identity_id(identity, entry_text(candidate->previous), NULL);
    if (!identity->usual_key && !previous_id.data)
        return identity->type->label ? label_assign(validation->store, identity, candidate,
                                                    validation->document, error)
                                     : 0;
    if (!id.data) {
        const bool never_had_one =
            !previous_id.data && (candidate->previous || candidate->renamed ||
                                  (identity->is_numbered && ordinal_origin(candidate->key.name)));
        /* An id such as {"$oid": ...} cannot name a file, but must not be overwritten. */
        const bool is_occupied =
            !previous_id.data &&
            (json_type(json_member(json_root(candidate->text), text_of(identity->usual_key))) &
             (JSON_BOOLEAN | JSON_ARRAY | JSON_OBJECT));
        return never_had_one || is_occupied ? 0 : id_take_from_name(validation, NULL, id, error);
    }
    const struct name natural = name_of_id(id);
    if (previous_id.data ? strcmp(natural.string, name_of_id(previous_id).string) == 0
                         : name_fits(candidate->key.name, natural.string))
        return name_check_free(validation, id, error);
    const struct entry_key holder = {candidate->key.directory, natural.string};
    if (!candidate->renamed && !store_is_trashed(validation->store, holder) &&
        !(store_find(validation->store, holder, validation->original) &&
          validation->original->entry))
        return id_refuse(candidate, id, natural.string, error);
    if (!candidate->previous || previous_id.data)
        return id_take_from_name(validation, key, id, error);
    id_withdraw(validation, key);
    return 0;
}

static const struct session_counter *sessions_count(void *context)
{
    const struct validation *const validation = context;
    return session_cache_get(validation->candidate->sessions, validation->store,
                             validation->candidate->key.directory,
                             &validation->identity.type->fields);
}

static int document_complete(struct validation *validation, struct error *error)
{
    const struct candidate *const candidate = validation->candidate;
    CLEANUP(image_drop) struct image *image = store_file_image(validation->store);
    CLEANUP(entry_drop)
    struct entry *original =
        entry_ref(candidate->renamed ? candidate->renamed : validation->original->entry);
    if (entry_pin(&original, error) < 0)
        return error->code;
    const struct complete_args args = {validation->identity.type,
                                       image,
                                       entry_text(candidate->previous),
                                       entry_text(original),
                                       clock_now(),
                                       sessions_count,
                                       validation};
    const struct admission admission = {candidate->key, args.previous, args.original};
    if (entry_complete(&args, validation->document, error) < 0)
        return error->code;
    return store_admit(validation->store, &admission, validation->document, error);
}

static int rules_apply(struct validation *validation, struct error *error)
{
    const struct entry_type *const type = validation->identity.type;
    const struct text text = validation->candidate->text;
    if (entry_type_validate(type, text, STAGE_DRAFT, error) < 0 ||
        id_assign(validation, error) < 0 || document_complete(validation, error) < 0)
        return error->code;
    if (text_equal(buffer_text(validation->document), text))
        return 0;
    const int result =
        entry_type_validate(type, buffer_text(validation->document), STAGE_DRAFT, error);
    /* The position is in the completed text, which the writer has not seen. */
    if (result < 0)
        error->line = error->column = 0;
    return result;
}

/*
 * A version that the store has had under this name returns as it was, even if it breaks a rule. But
 * not as a second copy of an entry.
 */
static int old_version_admit(const struct validation *validation, struct error *error)
{
    const struct candidate *const candidate = validation->candidate;
    const struct identity *const identity = &validation->identity;
    buffer_release(validation->document);
    buffer_add(validation->document, candidate->text);
    if (validation->document->failed)
        return error_no_memory(error);
    const struct text id = identity_id(identity, json_root(candidate->text), NULL);
    if (id.data)
        return name_check_free(validation, id, error);
    return identity->type->label
               ? label_assign(validation->store, identity, candidate, validation->document, error)
               : 0;
}

int candidate_validate(struct store *store, const struct candidate *candidate, struct buffer *out,
                       struct error *error)
{
    CLEANUP(file_release) struct file original = {0};
    struct validation validation = {
        .store = store, .candidate = candidate, .document = out, .original = &original};
    if (!store_describe(store, candidate->key.directory, &validation.identity, NULL))
        return error_set(error, -ENOENT,
                         "the collection is gone from the store; save it elsewhere");
    const struct text value = json_root(candidate->text);
    buffer_add(out, candidate->text);
    if (out->failed)
        return error_no_memory(error);
    if (validation.identity.is_keyed && !candidate->previous && key_check(&validation, error) < 0)
        return error->code;
    if (json_equal(entry_text(candidate->previous), value))
        return 0;
    struct error failure = {0};
    const int result = rules_apply(&validation, &failure);
    /* Most saves pass as they are, and are spared the look at the history. */
    if (result == 0 && !validation.identity.type->label &&
        text_equal(buffer_text(out), candidate->text))
        return 0;
    if (store_had_version(store, candidate->key, json_digest(value)))
        return old_version_admit(&validation, error);
    if (result < 0)
        *error = failure;
    return result;
}
