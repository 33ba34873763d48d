/*
 * Guessing what a value is, in a store whose collections are keyed or nested. An object of objects
 * may be a collection, or may hold several, and only its keys and the depth of its values tell.
 */
#pragma once

#include "base/text.h"

enum role {
    ROLE_NONE,
    ROLE_COLLECTION,
    ROLE_HOLDER, /* collections may lie somewhere inside it */
};

/* `depth` is 0 for the whole document. `among_objects` says that all its siblings are objects. */
enum role role_guess(struct text value, unsigned depth, bool among_objects);
/* Whether it is an object with members, all of them objects. */
bool holds_only_objects(struct text value);
