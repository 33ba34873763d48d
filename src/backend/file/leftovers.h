/* What an interrupted commit left beside the store: the backend's `was_committed` and `recover`. */
#pragma once

#include "backend/backend.h"

int leftovers_commit_took_effect(struct backend *backend, const struct intent *intent,
                                 struct error *error);
int leftovers_clear(struct backend *backend, const struct intent *intent, bool state_is_lost,
                    struct error *error);
