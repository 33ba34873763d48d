/*
 * The socket between a command and the daemon, STORE.entryfs/control. The directory's mode is what
 * keeps others out. Each frame is a type byte, a 32-bit length in host order, and that many bytes.
 */
#pragma once

#include "base/buffer.h"

enum frame {
    /* To the daemon. */
    FRAME_ARGUMENT = 'a', /* the first is the command's name */
    FRAME_DIRECTORY = 'd',
    FRAME_INPUT = 'i',
    FRAME_TERMINAL = 't', /* "OUTPUT ERRORS COLOUR COLUMNS", as numbers */
    FRAME_RUN = 'r',
    FRAME_AWAIT =
        'w', /* instead of all those: answered at once, again at the stop, and at the end */
    /* From it. */
    FRAME_OUT = 'o',
    FRAME_ERR = 'e',
    FRAME_STATUS = 'x', /* one byte */
};

/* These return a descriptor or a negative errno. */
int wire_listen(const char *state_path);
int wire_connect(const char *state_path);
void wire_remove(const char *state_path);

bool wire_send(int fd, enum frame type, struct text payload);
/* Replaces the buffer's content. Returns the type, or 0 once the other side has gone. */
int wire_receive(int fd, struct buffer *payload);
