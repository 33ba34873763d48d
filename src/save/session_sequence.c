#include "save/session_sequence.h"

#include "store/lookup.h"
#include "json/value.h"

static void entry_count(struct sequence *sequence, struct text entry)
{
    uint64_t number = 0;
    if (json_unsigned(json_get(entry, sequence->fields->sequence), &number) &&
        number >= sequence->next &&
        json_digest(json_get(entry, sequence->fields->session)) == sequence->session)
        sequence->next = number < UINT64_MAX ? number + 1 : number;
}

static void file_count(void *context, struct entry_key key, const struct file *file)
{
    (void)key;
    entry_count(context, entry_text(file->entry));
}

uint64_t sequence_next(struct sequence *sequence, struct store *store, const char *directory,
                       const struct fields *fields, struct text session)
{
    const struct sequence fresh = {fields, name_copy(directory), json_digest(session),
                                   store_generation(store), 0};
    if (sequence->fields != fields || strcmp(sequence->directory.string, directory) != 0 ||
        sequence->session != fresh.session || sequence->generation != fresh.generation) {
        *sequence = fresh;
        store_visit(store, directory, file_count, sequence);
    }
    return sequence->next;
}

void sequence_note_addition(struct sequence *sequence, struct store *store, const char *directory,
                            struct text entry)
{
    /* The addition moved the generation on, so after a single step nothing else has happened. */
    if (!sequence->fields || store_generation(store) != sequence->generation + 1)
        return;
    sequence->generation++;
    if (strcmp(sequence->directory.string, directory) == 0)
        entry_count(sequence, entry);
}
