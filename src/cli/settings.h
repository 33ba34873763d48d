/* The options after -o. */
#pragma once

#include "cli/command.h"
#include "fs/fs.h"

/* Start from {0}. */
struct settings {
    struct store_options store;
    struct fs_options fs;
    bool is_read_only;
    struct buffer kernel_options;
    char *id_key;
};

int settings_parse(struct settings *settings, const struct invocation *invocation,
                   struct error *error);
void settings_release(struct settings *settings);
