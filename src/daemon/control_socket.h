/*
 * The control socket, STORE.entryfs/control, over which a command line is sent to the daemon and
 * its output comes back. Only the daemon's own user may connect. Both sides send frames: a type
 * byte, a 32-bit length in host order, and that many bytes.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdio.h>

enum frame_type {
    /* To the daemon. */
    FRAME_ARGUMENT = 'a', /* the first is the command's name */
    FRAME_DIRECTORY = 'd',
    FRAME_INPUT = 'i',
    FRAME_TERMINAL = 't', /* "OUTPUT ERRORS COLOUR COLUMNS FILE", as numbers */
    FRAME_RUN = 'r',      /* the request's attachment comes with it, as SCM_RIGHTS */
    /*
     * Sent alone, to wait for the daemon's end. The daemon echoes it at once and again when it
     * begins to stop, and sends FRAME_STATUS after its last commit.
     */
    FRAME_AWAIT = 'w',
    /* From the daemon. */
    FRAME_OUT = 'o',
    FRAME_ERR = 'e',
    FRAME_STATUS = 'x', /* the exit status, as one byte */
};

/* Whether the caller's streams are terminals, which decides how output is laid out. */
struct terminal {
    bool is_output;  /* standard output is a terminal */
    bool is_errors;  /* standard error is */
    bool has_colour; /* standard output is, and NO_COLOR is not set */
    unsigned columns;
    bool is_output_file; /* standard output is a regular file */
};

/* Descriptors for a command that waits. Each becomes readable when that side is ending. */
struct control_ends {
    int caller;
    int daemon;
};

/* A command line for the daemon to run, and what it needs to know of the calling process. */
struct control_request {
    const char *name;
    const char *const *arguments; /* those after the name */
    size_t count;
    const char *directory; /* the caller's working directory */
    struct buffer input;
    const int *attachment; /* a descriptor that goes along, or null */
    struct terminal terminal;
    FILE *out; /* these two lead to the caller's standard output and error */
    FILE *err;
    struct control_ends ends; /* set in the daemon */
};

/* These two return a descriptor or a negative errno. */
int control_listen(const char *state_path);
int control_connect(const char *state_path);
/* For a store that is mounted writable: waits briefly for a removed socket to come back. */
void control_await(const char *store_path);
/* Unlinks the socket. */
void control_remove(const char *state_path);

/* False once the other side has gone. A long payload is split into several frames. */
bool control_send(int fd, enum frame_type type, struct text payload);
/* Replaces the buffer's content. Returns the type, or 0 once the other side has gone. */
int control_receive(int fd, struct buffer *payload);
/* Likewise, and sets `*attachment` if a descriptor comes with the frame. The caller closes it. */
int control_receive_attached(int fd, struct buffer *payload, int *attachment);

/* A command's side. `fd` comes from control_connect. */

/* Has the daemon run the request, and relays its answer. */
int control_run(int fd, const struct control_request *request, struct error *error);
/*
 * Copies what the daemon prints to `out` and `err`; a null `out` discards that part. Returns the
 * exit status that it sends, or a negative errno if it ends without one.
 */
int control_relay(int fd, FILE *out, FILE *err, struct error *error);
