#include "model/complete.h"

#include "json/edit.h"
#include "json/value.h"

#include <stdlib.h>

struct session {
    uint64_t digest;
    uint64_t next;
};

void session_counter_add(struct session_counter *counter, const struct fields *fields,
                         struct text entry)
{
    uint64_t number = 0;
    if (!json_unsigned(json_get(entry, fields->sequence), &number))
        return;
    const uint64_t digest = json_digest(json_get(entry, fields->session));
    struct session *session = map_get(&counter->by_session, MAP_KEY(digest));
    if (!session) {
        session = map_reserve(&counter->by_session, 1) ? malloc(sizeof *session) : NULL;
        counter->failed |= !session;
        if (!session)
            return;
        *session = (struct session){digest, 0};
        map_put(&counter->by_session, MAP_KEY(session->digest), session);
    }
    if (number >= session->next)
        session->next = number + (number < UINT64_MAX);
}

void session_counter_add_entry(struct session_counter *counter, const struct fields *fields,
                               struct entry *entry)
{
    CLEANUP(entry_drop) struct entry *pinned = entry_pinned(entry);
    counter->failed |= !pinned;
    session_counter_add(counter, fields, entry_text(pinned));
}

void session_counter_release(struct session_counter *counter)
{
    size_t cursor = 0;
    for (void *session; (session = map_next(&counter->by_session, &cursor));)
        free(session);
    map_release(&counter->by_session);
    *counter = (struct session_counter){0};
}

struct numbering {
    const struct complete_args *args;
    bool failed;
};

static uint64_t number_next(void *context, struct text session_id)
{
    struct numbering *const numbering = context;
    const struct session_counter *const counter =
        numbering->args->count_sessions(numbering->args->context);
    const uint64_t digest = json_digest(session_id);
    const struct session *const session = map_get(&counter->by_session, MAP_KEY(digest));
    numbering->failed |= counter->failed;
    return session ? session->next : 0;
}

int entry_complete(const struct complete_args *args, struct buffer *document, struct error *error)
{
    struct numbering numbering = {args, false};
    const struct completion completion = {args->previous, image_envelope(args->image), args->now,
                                          number_next, &numbering};
    entry_type_complete(args->type, document, &completion);
    /* A copy's derived fields were made for its original, even where it replaces another entry. */
    const struct text source = args->original.data ? args->original : args->previous;
    if (args->type->derive && (source.data == args->previous.data ||
                               !json_equal(args->previous, json_document(document))))
        entry_type_derive(args->type, document, source);
    return document->failed || numbering.failed ? error_no_memory(error) : 0;
}
