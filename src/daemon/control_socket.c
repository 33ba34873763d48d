/* Opens the control socket, sends and receives frames, and relays a command's answer. */
#include "daemon/control_socket.h"

#include "base/clock.h"
#include "state/paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    FRAME_SIZE_MAX = 16 << 20
};

#define RETURN_PATIENCE (3 * SECOND)

/* Commands run with the daemon's rights, so only its own user may send one. */
static bool socket_listen(int fd, const struct sockaddr *name)
{
    return fchmod(fd, 0600) == 0 && bind(fd, name, sizeof(struct sockaddr_un)) == 0 &&
           listen(fd, SOMAXCONN) == 0;
}

static int control_open(const char *state_path, bool listens)
{
    /* A socket's path may have only 107 bytes. Going through /proc keeps it short, however long the
     * store's path is. */
    CLEANUP(fd_close) int directory = open(state_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", directory,
                   state_file_name(STATE_FILE_SOCKET));
    const struct sockaddr *const name = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (listens ? socket_listen(fd, name) : connect(fd, name, sizeof address) == 0))
        return fd;
    const int result = -errno;
    fd_close(&fd);
    return result;
}

int control_listen(const char *state_path)
{
    control_remove(state_path);
    return control_open(state_path, true);
}

int control_connect(const char *state_path)
{
    return control_open(state_path, false);
}

void control_await(const char *store_path)
{
    CLEANUP(pointer_free) char *state_path = state_path_of(store_path);
    const int64_t deadline = clock_monotonic() + RETURN_PATIENCE;
    while (state_path && clock_monotonic() < deadline) {
        CLEANUP(fd_close) int fd = control_connect(state_path);
        if ((fd != -ENOENT && fd != -ECONNREFUSED) || access(store_path, F_OK) < 0)
            return;
        clock_sleep(10 * MILLISECOND);
    }
}

void control_remove(const char *state_path)
{
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_SOCKET);
    if (path)
        (void)unlink(path);
}

static bool bytes_send(int fd, struct text text)
{
    while (text.size > 0) {
        const ssize_t sent = TEMP_FAILURE_RETRY(send(fd, text.data, text.size, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        text = (struct text){text.data + sent, text.size - (size_t)sent};
    }
    return true;
}

bool control_send(int fd, enum frame_type type, struct text payload)
{
    do {
        const uint32_t size =
            payload.size < FRAME_SIZE_MAX ? (uint32_t)payload.size : FRAME_SIZE_MAX;
        char header[1 + sizeof size] = {(char)type};
        memcpy(header + 1, &size, sizeof size);
        if (!bytes_send(fd, (struct text){header, sizeof header}) ||
            !bytes_send(fd, (struct text){payload.data, size}))
            return false;
        payload = (struct text){size > 0 ? payload.data + size : NULL, payload.size - size};
    } while (payload.size > 0);
    return true;
}

static bool bytes_receive(int fd, char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = TEMP_FAILURE_RETRY(recv(fd, data + done, size - done, 0));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

int control_receive(int fd, struct buffer *payload)
{
    uint32_t size = 0;
    char header[1 + sizeof size];
    if (!bytes_receive(fd, header, sizeof header))
        return 0;
    memcpy(&size, header + 1, sizeof size);
    payload->size = 0;
    if (size > FRAME_SIZE_MAX || !buffer_reserve(payload, size) ||
        !bytes_receive(fd, payload->data, size))
        return 0;
    payload->size = size;
    return header[0];
}

/* Room for one descriptor in a message. */
union rights {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* Sends a frame without a payload, and a descriptor with it. */
static bool attached_send(int fd, enum frame_type type, int attachment)
{
    char header[1 + sizeof(uint32_t)] = {(char)type};
    union rights rights = {.bytes = {0}};
    rights.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof attachment), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&rights.header), &attachment, sizeof attachment);
    const struct msghdr message = {.msg_iov = &(struct iovec){header, sizeof header},
                                   .msg_iovlen = 1,
                                   .msg_control = &rights,
                                   .msg_controllen = sizeof rights};
    return TEMP_FAILURE_RETRY(sendmsg(fd, &message, MSG_NOSIGNAL)) == sizeof header;
}

int control_receive_attached(int fd, struct buffer *payload, int *attachment)
{
    /* Peeking at the frame's first byte gives a copy of the descriptor. Reading drops the other. */
    union rights rights;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = &rights,
                             .msg_controllen = CMSG_LEN(sizeof *attachment)};
    if (TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_PEEK | MSG_CMSG_CLOEXEC)) <= 0)
        return 0;
    if (CMSG_FIRSTHDR(&message) && rights.header.cmsg_type == SCM_RIGHTS) {
        fd_close(attachment);
        memcpy(attachment, CMSG_DATA(&rights.header), sizeof *attachment);
    }
    return control_receive(fd, payload);
}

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
    (void)snprintf(described, sizeof described, "%d %d %d %u %d", terminal->is_output,
                   terminal->is_errors, terminal->has_colour, terminal->columns,
                   terminal->is_output_file);
    control_send(fd, FRAME_ARGUMENT, text_of(request->name));
    for (size_t i = 0; i < request->count; i++)
        control_send(fd, FRAME_ARGUMENT, text_of(request->arguments[i]));
    control_send(fd, FRAME_DIRECTORY, text_of(request->directory));
    control_send(fd, FRAME_INPUT, buffer_text(&request->input));
    control_send(fd, FRAME_TERMINAL, text_of(described));
    if (!request->attachment)
        control_send(fd, FRAME_RUN, TEXT(""));
    else if (!attached_send(fd, FRAME_RUN, *request->attachment))
        (void)shutdown(fd, SHUT_WR); /* or both sides would wait */
    return control_relay(fd, request->out, request->err, error);
}
