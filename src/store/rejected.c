#include "store/rejected.h"

#include "store/shared_steps.h"
#include "store/store_struct.h"

void store_reject(struct store *store, struct entry_key key, struct text text,
                  const struct error *reason)
{
    struct error error = {0};
    const struct name stem =
        rejected_add(queue_begin(&store->queue, STATE_DB_DURABLE), key, text, reason);
    if (queue_end(&store->queue, &error) == 0) {
        record_refusal(store, key, &stem);
        return;
    }
    error_append(&error, " (%s/%s was refused, and its text could not be kept)", key.directory,
                 key.name);
    log_error(&store->options.logger, &error);
}

int store_visit_rejected(struct store *store, rejection_visitor *visit, void *context,
                         struct error *error)
{
    struct rows rows = rejected_select(queue_begin(&store->queue, STATE_DB_READ));
    for (struct rejection rejection; rejected_next(&rows, &rejection);)
        visit(context, &rejection);
    rows_close(&rows);
    return queue_end(&store->queue, error);
}

int store_read_rejected(struct store *store, int64_t id, struct buffer *out, struct error *error)
{
    struct rows rows = rejected_select_texts(queue_begin(&store->queue, STATE_DB_READ), id);
    struct rejection rejection;
    const bool exists = rejected_next(&rows, &rejection);
    if (exists)
        buffer_add(out, rejection.text);
    rows_close(&rows);
    if (queue_end(&store->queue, error) < 0)
        return error->code;
    return exists ? 0
                  : error_set(error, -ENOENT, "that refused text is gone; list .rejected again");
}
