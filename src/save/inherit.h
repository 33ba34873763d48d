/*
 * Finding the process that read an entry for another, which saves it:
 *
 *     jq . X | sponge X              the reader's output is the saver's input
 *     jq . X > t && mv t X           it is the file that the saver moves,
 *     jq . X > t && cat t > X        or that a shell's command copies out
 *     jq . X | sort | sponge X       neither, but of the commands that the same shell started
 *     x=$(jq . X); echo "$x" > X     earlier, the reader is the last to have used the entry
 */
#pragma once

#include "save/last_seen.h"

enum route {
    ROUTE_PIPE,
    ROUTE_FILE,
    ROUTE_SHELL, /* the last two cases, which are only likely */
};

struct inheritance {
    struct entry *entry; /* borrowed from the reader's record; null if there is no such reader */
    pid_t reader;
    enum route route;
    int64_t time; /* of the read; monotonic */
};

/* `present` is the entry's version now, or null. */
struct inheritance inheritance_find(const struct last_seen *table, const struct client *saver,
                                    struct entry_key key, struct entry *present);
/* Whether any process has read the entry while its output went to a file. */
bool inheritance_may_be_in_file(const struct last_seen *table, struct entry_key key);
bool client_is_mv(const struct client *client);
