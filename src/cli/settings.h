/* The options after -o. */
#pragma once

#include "cli/invocation.h"
#include "fs/fs.h"

/* The option whose value is a list of dot directories, with commas between them. */
#define SETTING_HIDDEN "show_hidden="

/* Start from {0}. */
struct settings {
    struct store_options store;
    struct fs_options fs;
    bool is_read_only;
    bool is_debugging;
    struct buffer kernel_options;
    char *id_key;
    char *collection;
};

/*
 * Yields each option that the help lists, then null. Start `*cursor` at 0. The name of one that
 * takes a value ends in "=".
 */
const struct option_spec *settings_next(size_t *cursor);

int settings_parse(struct settings *settings, const struct invocation *invocation,
                   struct error *error);
void settings_release(struct settings *settings);
