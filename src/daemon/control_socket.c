/* Opens the control socket, and sends and receives frames. */
#include "daemon/control_socket.h"
#include "state/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    FRAME_SIZE_MAX = 16 << 20
};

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
