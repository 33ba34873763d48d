/* Who a change is put down to in the change log. */
#pragma once

#include "state/changes/events.h"

/* Set the first two. Saves that pass the same actor are one change, until the log is next read. */
struct actor {
    enum event_source source;
    char program[PROGRAM_NAME_SIZE];
    int64_t change; /* these three are the recorder's, as in struct event_note */
    int64_t first;
    int64_t time;
};

/* A name that is too long is cut. */
struct actor actor_of(enum event_source source, const char *program);
