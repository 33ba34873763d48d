/* A time as a user types it on the command line. */
#pragma once

#include "base/text.h"

/*
 * Reads "10 minutes ago", "1h30m", "14:30", "yesterday 9:00", a stamp as in .history, and all that
 * time_parse does. As in date(1), a date or a time without a zone is local; a stamp is in UTC.
 */
bool moment_parse(const char *typed, int64_t now, int64_t *moment);
