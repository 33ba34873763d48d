/*
 * One search of several stores. Each is searched where it is, in its daemon or in this process,
 * with the TARGET as typed for its input. That makes it print records, which are merged here.
 *
 * The output of such a search is RECORDS_HEADER, the store's path, and then the time and the
 * printed form of each hit, newest first. Each of these ends in NUL. A time is a decimal number.
 */
#pragma once

#include "cli/invocation.h"

#define RECORDS_HEADER "hits of "

/* The part of a search's results that is to be printed. */
struct window {
    uint64_t offset;
    uint64_t limit;
};

/*
 * Searches TARGET and each --also, and prints the hits. Returns PREPARE_PROBLEMS if there is none,
 * or a store could not be searched; else PREPARE_FINISHED or a negative errno.
 */
int several_stores_search(const struct invocation *invocation, struct window window,
                          struct error *error);
