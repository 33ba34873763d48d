/* Finding a store's checkpoints, and those of one session. */
#pragma once

#include "model/image.h"

/*
 * The collection whose entries have a session and an order in it. Fails with -ENOENT if there
 * is none, or if `session` is not null and no checkpoint is in it.
 */
int checkpoints_find(const struct image *image, const char *session,
                     const struct collection **checkpoints, struct error *error);
/* True for every checkpoint if `session` is null. */
bool checkpoint_is_in(const struct collection *checkpoints, size_t index, const char *session);
