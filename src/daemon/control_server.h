/*
 * The daemon's side of the control socket: runs each command on a thread of its own.
 *
 *     server_start, server_stop, server_finish
 */
#pragma once

#include "fs/fs.h"

struct server;

int server_start(struct store *store, struct fs *fs, const char *mountpoint, struct server **server,
                 struct error *error);
/* Takes no more commands, and waits for those that are running. Accepts null. */
void server_stop(struct server *server);
/* Tells those who await the daemon's end how it went, and frees the server. Accepts null. */
void server_finish(struct server *server, const struct error *outcome);
