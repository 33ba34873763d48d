/* Locks and reads a damaged store, and replaces it. */
#include "ops/recover/rebuild.h"

int rebuild_examine(struct rebuild *rebuild, const char *path, const struct store_options *options,
                    struct error *error)
{
    struct rescue *const rescue = &rebuild->rescue;
    if (rescue_begin(rescue, path, error) < 0)
        return error->code;
    const int locked = rebuild->is_dry ? 0 : rescue_lock(rescue, error);
    rebuild->is_in_use = locked == ERROR_BUSY;
    if ((locked < 0 && !rebuild->is_in_use) || rescue_read(rescue, error) < 0)
        return error->code;
    return recovery_examine(&rebuild->recovery, rescue, options, error);
}

int rebuild_finish(struct rebuild *rebuild, struct error *error)
{
    if (recovery_plan(&rebuild->recovery, &rebuild->rescue, error) < 0)
        return error->code;
    return rebuild->is_dry
               ? 0
               : rescue_replace(&rebuild->rescue, rebuild->recovery.result.image, error);
}

void rebuild_release(struct rebuild *rebuild)
{
    recovery_release(&rebuild->recovery);
    rescue_release(&rebuild->rescue);
}
