/*
 * The life of the process that serves one mount, in steps between which the caller can print:
 *
 *     mountpoint_check, [daemon_process_fork], daemon_process_configure,
 *     daemon_open, daemon_mount, daemon_serve, daemon_release
 */
#pragma once

#include "daemon/control_server.h"
#include "daemon/mountpoint.h"
#include "daemon/process.h"

/* Start from {.mountpoint.fd = -1, .host.run = ...}. */
struct daemon {
    struct daemon_process process;
    struct mountpoint mountpoint;
    struct control_host host;
    struct control_server *server; /* null for a read-only mount */
};

/* Opens the store and readies the mountpoint. It creates either if it is missing. */
int daemon_open(struct daemon *daemon, struct store_options options, struct error *error);
/* Mounts the store, and starts to take commands on the control socket. */
int daemon_mount(struct daemon *daemon, struct fs_options options, struct error *error);
/*
 * Announces that the mount is ready, and serves it until it is unmounted or a signal stops it. Then
 * commits the queue. If that fails, the saves stay queued.
 */
int daemon_serve(struct daemon *daemon, struct error *error);
/* Safe after any step. */
void daemon_release(struct daemon *daemon);
