/* Sends a request over the control socket, and relays the answer. */
#include "daemon/control_client.h"

#include <stdlib.h>

int control_relay(int fd, FILE *out, FILE *err, struct error *error)
{
    CLEANUP(buffer_release) struct buffer payload = {0};
    for (int type; (type = control_receive(fd, &payload));) {
        if (type == FRAME_STATUS && payload.size == 1)
            return payload.data[0];
        if (type == FRAME_OUT && out && fwrite(payload.data, 1, payload.size, out) != payload.size)
            return EXIT_FAILURE;
        if (type == FRAME_ERR) {
            (void)fflush(out);
            (void)fwrite(payload.data, 1, payload.size, err);
        }
    }
    return error_set(error, -ECONNRESET,
                     "the daemon ended before it answered; see 'entryfs status', and try again");
}

int control_run(int fd, const struct control_request *request, struct error *error)
{
    const struct terminal *const terminal = &request->terminal;
    char described[64];
    (void)snprintf(described, sizeof described, "%d %d %d %u", terminal->is_output,
                   terminal->is_errors, terminal->has_colour, terminal->columns);
    control_send(fd, FRAME_ARGUMENT, text_of(request->name));
    for (size_t i = 0; i < request->count; i++)
        control_send(fd, FRAME_ARGUMENT, text_of(request->arguments[i]));
    control_send(fd, FRAME_DIRECTORY, text_of(request->directory));
    control_send(fd, FRAME_INPUT, buffer_text(&request->input));
    control_send(fd, FRAME_TERMINAL, text_of(described));
    control_send(fd, FRAME_RUN, TEXT(""));
    return control_relay(fd, request->out, request->err, error);
}
