/* A command's side of the control socket. `fd` comes from control_connect. */
#pragma once

#include "base/error.h"
#include "daemon/control_socket.h"

/* Has the daemon run the request, and relays its answer. */
int control_run(int fd, const struct control_request *request, struct error *error);
/*
 * Copies what the daemon prints to `out` and `err`; a null `out` discards that part. Returns the
 * exit status that it sends, or a negative errno if it ends without one.
 */
int control_relay(int fd, FILE *out, FILE *err, struct error *error);
