/* The two steps of a recovery: examining the store file, and planning what replaces it. */
#include "ops/recover/recover.h"

#include "json/value.h"

void recovery_release(struct recovery *recovery)
{
    filled_store_release(&recovery->result);
    salvage_release(&recovery->salvage);
    image_drop(&recovery->reference);
    snapshots_release(&recovery->snapshots);
    state_reader_release(&recovery->reader);
}

static void listed_count(void *context, const struct remembered *record)
{
    *(size_t *)context += record->type == REMEMBERED_LISTED;
}

static bool may_have_had_entries(struct recovery *recovery)
{
    size_t listed = 0;
    state_reader_visit(&recovery->reader, listed_count, &listed);
    return listed > 0 || recovery->reader.fault.code < 0;
}

/* A store on one line reads as JSON Lines once anything follows it, but it is still the store. */
static bool first_line_is_store(struct text text, const struct load_options *options)
{
    const char *const newline = text_find(text, TEXT("\n"));
    CLEANUP(image_drop) struct image *image = NULL;
    return newline &&
           image_load_text(text_between(text.data, newline), options, &image, &(struct error){0}) ==
               0 &&
           image->shape != SHAPE_LINES && image->format == options->remembered;
}

int recovery_examine(struct recovery *recovery, const struct rescue *rescue,
                     const struct store_options *options, struct error *error)
{
    state_reader_open(&recovery->reader, rescue->state_path);
    const struct format *const chosen =
        recovery->reader.format_is_chosen ? recovery->reader.format : NULL;
    recovery->options = (struct load_options){
        .forced = options->format ? options->format : chosen,
        .remembered = recovery->reader.format,
        .id_key = options->id_key ? options->id_key : recovery->reader.id_key,
        .file_name = rescue->path,
        .collection = recovery->reader.places ? recovery->reader.collection : options->collection,
        .places = recovery->reader.places,
        .is_numbered = recovery->reader.is_numbered,
    };
    if (rescue->fd < 0) {
        error_describe(&recovery->damage, -ENOENT, "the file is gone");
        return 0;
    }
    CLEANUP(image_drop) struct image *image = NULL;
    const struct text text = buffer_text(&rescue->text);
    struct load_options as_opened = recovery->options;
    as_opened.may_carve = !as_opened.remembered;
    const int result = image_load_text(text, &as_opened, &image, error);
    /*
     * A file in UTF-16 is not damaged. The error tells the user to convert it, which loses nothing.
     */
    if (result < 0 && (result != ERROR_INVALID || text_starts_with(text, TEXT("\xff\xfe")) ||
                       text_starts_with(text, TEXT("\xfe\xff"))))
        return result;
    const struct format *const remembered = recovery->options.remembered;
    const bool is_blank = json_root(text).size == 0;
    const enum reset reset = image ? image_reset(image, is_blank, &recovery->options) : RESET_NONE;
    const bool has_changed =
        remembered && reset == RESET_TO_OTHER_FORMAT && may_have_had_entries(recovery);
    recovery->is_foreign = has_changed && !first_line_is_store(text, &recovery->options);
    /*
     * The loader accepts an empty file. But that is a healthy store only in JSON Lines, and only if
     * state.db knows of no entry.
     */
    if (reset == RESET_TO_NOTHING || (is_blank && (result < 0 || may_have_had_entries(recovery))))
        error_describe(&recovery->damage, ERROR_INVALID, "the file is empty");
    else if (result < 0)
        recovery->damage = *error;
    else if (has_changed)
        error_describe(&recovery->damage, ERROR_INVALID, "the file no longer has the format %s",
                       remembered->name);
    return 0;
}

/* The format that a snapshot must have to be of use. Null if any will do. */
static const struct format *format_expect(const struct recovery *recovery, struct text text)
{
    const struct load_options *const options = &recovery->options;
    if (options->forced || options->remembered)
        return options->forced ? options->forced : options->remembered;
    CLEANUP(salvage_release) struct salvage salvage = {0};
    if (salvage_text(&salvage, text, NULL, options, &(struct error){0}) < 0)
        return NULL;
    return salvage.image->format->is_generic ? NULL : salvage.image->format;
}

/* Loads the newest snapshot that is valid and has the expected format, if there is one. */
static int reference_find(struct recovery *recovery, const struct rescue *rescue,
                          struct error *error)
{
    const struct store_info info = {.given_path = rescue->given_path,
                                    .state_path = rescue->state_path,
                                    .format = format_expect(recovery, buffer_text(&rescue->text))};
    if (snapshots_list(&info, &recovery->snapshots, error) < 0)
        return error->code;
    for (size_t i = recovery->snapshots.count; i-- > 0;) {
        const struct snapshot *const snapshot = &recovery->snapshots.items[i];
        CLEANUP(image_drop) struct image *image = NULL;
        if (fill_snapshot_load(snapshot, &recovery->options, &image, error) < 0)
            return error->code;
        if (!image || (info.format && image->format != info.format) ||
            (snapshot->size == 0 && image->shape != SHAPE_LINES))
            continue;
        recovery->newest = snapshot;
        recovery->reference = TAKE(image);
        return image_name(recovery->reference, &recovery->reader.aliases, error);
    }
    return 0;
}

int recovery_plan(struct recovery *recovery, const struct rescue *rescue, struct error *error)
{
    if (reference_find(recovery, rescue, error) < 0)
        return error->code;
    if (recovery->options.places || recovery->options.collection)
        return error_set(error, -ENOTSUP,
                         "a store with keyed or nested collections cannot be rebuilt, so nothing "
                         "was changed; mend the file, or move it away and put %s in its place",
                         recovery->newest ? recovery->newest->path : "a copy");
    if (rescue->fd < 0 && !rescue->has_state)
        return error_set(error, -ENOENT,
                         "there is no such file, and no state beside it to recover it from; check "
                         "the path");
    const struct fill_sources sources = {&recovery->reader, &recovery->options,
                                         &recovery->snapshots, recovery->newest,
                                         recovery->reference};
    const struct text text = recovery->is_foreign ? TEXT("") : buffer_text(&rescue->text);
    if (salvage_text(&recovery->salvage, text, recovery->reference, &recovery->options, error) <
            0 ||
        fill_gaps(&recovery->result, &recovery->salvage, &sources, error) < 0)
        return error->code;
    if (recovery->reader.fault.code < 0) {
        *error = recovery->reader.fault;
        return error->code;
    }
    if (!recovery->reference && !recovery->salvage.is_whole &&
        image_count_entries(recovery->result.image) == 0)
        return error_set(error, -ENODATA,
                         "no whole entry is left, and there is no snapshot, so nothing was "
                         "changed; put back a copy, or remove the file and its .entryfs directory "
                         "to start afresh");
    return 0;
}

int rebuild_examine(struct rescue *rescue, struct recovery *recovery,
                    const struct store_options *options, bool is_dry, bool *is_in_use,
                    struct error *error)
{
    const int locked = is_dry ? 0 : rescue_lock(rescue, error);
    *is_in_use = locked == ERROR_BUSY;
    if ((locked < 0 && !*is_in_use) || rescue_read(rescue, error) < 0)
        return error->code;
    return recovery_examine(recovery, rescue, options, error);
}

int rebuild_finish(struct rescue *rescue, struct recovery *recovery, bool is_dry,
                   struct error *error)
{
    if (recovery_plan(recovery, rescue, error) < 0)
        return error->code;
    return is_dry ? 0 : rescue_replace(rescue, recovery->result.image, error);
}
