/*
 * The daemon's side of the control socket. One thread accepts connections, and each command runs on
 * a thread of its own.
 *
 *     control_server_start, control_server_stop, control_server_finish
 */
#pragma once

#include "daemon/control_socket.h"
#include "fs/fs.h"

/* The mount that commands run against, and the function that runs them. */
struct control_host {
    struct store *store;
    struct fs *fs;
    const char *mountpoint;
    /* Returns the exit status. It is called on several threads at once, and may take the input. */
    int (*run)(const struct control_host *host, struct control_request *request);
};

struct control_server;

/* `host` must outlive the server. */
int control_server_start(const struct control_host *host, struct control_server **server,
                         struct error *error);
/* Takes no more commands, and waits for those that are running. Accepts null. */
void control_server_stop(struct control_server *server);
/* Sends `outcome` to the clients that wait for the daemon's end, and frees the server. Accepts
 * null. */
void control_server_finish(struct control_server *server, const struct error *outcome);
