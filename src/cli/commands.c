/* The table of commands, in the order in which --help lists them. */
#include "cli/command.h"

extern const struct command COMMAND_MOUNT, COMMAND_UNMOUNT, COMMAND_SYNC, COMMAND_STATUS,
    COMMAND_RESOLVE, COMMAND_CHECK, COMMAND_GIT_SETUP, COMMAND_GIT_MERGE, COMMAND_BACKUP,
    COMMAND_DIFF, COMMAND_RESTORE, COMMAND_RECOVER, COMMAND_VACUUM, COMMAND_PURGE, COMMAND_SEARCH,
    COMMAND_SHOW, COMMAND_STATS, COMMAND_COMPACT, COMMAND_EXPORT, COMMAND_IMPORT, COMMAND_ROTATE;

const struct command *const COMMANDS[] = {
    &COMMAND_MOUNT,   &COMMAND_UNMOUNT,   &COMMAND_SYNC,      &COMMAND_STATUS, &COMMAND_RESOLVE,
    &COMMAND_CHECK,   &COMMAND_GIT_SETUP, &COMMAND_GIT_MERGE, &COMMAND_BACKUP, &COMMAND_DIFF,
    &COMMAND_RESTORE, &COMMAND_RECOVER,   &COMMAND_VACUUM,    &COMMAND_PURGE,  &COMMAND_SEARCH,
    &COMMAND_SHOW,    &COMMAND_STATS,     &COMMAND_COMPACT,   &COMMAND_EXPORT, &COMMAND_IMPORT,
    &COMMAND_ROTATE,
};

const size_t COMMAND_COUNT = COUNT_OF(COMMANDS);

const struct command *command_find(const char *name)
{
    if (strcmp(name, "umount") == 0)
        name = "unmount";
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        if (strcmp(COMMANDS[i]->name, name) == 0)
            return COMMANDS[i];
    return NULL;
}
