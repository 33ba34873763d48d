/*
 * Reading whatever a path leads to: a JSON file, a pipe, a directory, a zip or a database.
 *
 * Never call this in the daemon, or while a store is open. The path may lead into the mount, where
 * a daemon that is killed would wait for itself for ever. It may be a pipe that nobody writes. Or
 * it may be state.db, and closing any descriptor of that drops the process's locks on it.
 */
#pragma once

#include "ops/transfer/source.h"

/* `name` is the path as the user wrote it. Adds at least one file, or fails. */
int read_inputs(struct import_sources *sources, const char *path, const char *name,
                struct error *error);
/* Likewise, from where standard input stands. */
int read_standard_input(struct import_sources *sources, const char *name, struct error *error);

/* "a zip" for a file that can be imported but is no store, and otherwise null. */
const char *input_describe_container(const char *path);
