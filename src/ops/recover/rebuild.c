/* Locks and reads a damaged store, and replaces it. */
#include "ops/recover/rebuild.h"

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
