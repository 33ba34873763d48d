/* Accepts connections on the control socket, and runs their requests. */
#include "daemon/control_server.h"

#include "base/clock.h"
#include "state/paths.h"
#include "store/open/keep_state.h"
#include "store/sync.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 64,
    REQUEST_SIZE_MAX = 64 << 20,
};

/* How long a stop waits for running commands before it cuts off their output. */
#define STOP_TIMEOUT (5 * SECOND)

struct connection {
    struct control_server *server;
    pthread_t thread;
    int fd;
    bool is_used;     /* its thread has not been joined */
    bool is_running;  /* its thread still serves the request */
    bool is_awaiting; /* the client stays connected, to hear of the daemon's end */
};

struct control_server {
    const struct control_host *host;
    int listener;            /* keeps its number when the socket is made anew */
    struct held_file socket; /* the listener's name; under the store's commit lock */
    pthread_t acceptor;
    int stop; /* an eventfd that tells waiting commands to end */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t ended;
    atomic_bool is_stopping;
    struct connection connections[CONNECTIONS_MAX];
};

/* A request as it arrives. This owns the strings that `request` points to. */
struct received {
    char **arguments;
    size_t count;
    size_t capacity;
    char *directory;
    int attachment;
    struct control_request request;
};

static void received_release(struct received *received)
{
    buffer_release(&received->request.input);
    for (size_t i = 0; i < received->count; i++)
        free(received->arguments[i]);
    free(received->arguments);
    free(received->directory);
    fd_close(&received->attachment);
}

static struct terminal terminal_parse(const char *text)
{
    unsigned long numbers[5];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end = NULL;
        numbers[i] = strtoul(text, &end, 10);
        text = end;
    }
    return (struct terminal){numbers[0], numbers[1], numbers[2], (unsigned)numbers[3], numbers[4]};
}

/* Returns the frame that ended the request, or 0. */
static int request_receive(int fd, struct received *received)
{
    CLEANUP(buffer_release) struct buffer payload = {0};
    for (size_t total = 0; total < REQUEST_SIZE_MAX; total += payload.size + 64) {
        const int type = control_receive_attached(fd, &payload, &received->attachment);
        if (type == FRAME_ARGUMENT) {
            if (!ARRAY_APPEND(received->arguments, received->count, received->capacity,
                              text_copy(buffer_text(&payload))) ||
                !received->arguments[received->count - 1])
                return 0;
        } else if (type == FRAME_DIRECTORY && !received->directory) {
            received->directory = text_copy(buffer_text(&payload));
        } else if (type == FRAME_INPUT) {
            buffer_add(&received->request.input, buffer_text(&payload));
        } else if (type == FRAME_TERMINAL) {
            received->request.terminal = terminal_parse(buffer_string(&payload));
        } else {
            return received->request.input.failed ? 0 : type;
        }
    }
    return 0;
}

/* The cookie of a stream whose writes become frames of one type. */
struct channel {
    int fd;
    enum frame_type type;
};

static ssize_t channel_write(void *cookie, const char *data, size_t size)
{
    const struct channel *const channel = cookie;
    return control_send(channel->fd, channel->type, (struct text){data, size}) ? (ssize_t)size : 0;
}

static void request_serve(const struct control_host *host, int fd, struct received *received)
{
    const cookie_io_functions_t functions = {.write = channel_write};
    struct channel out = {fd, FRAME_OUT}, err = {fd, FRAME_ERR};
    struct control_request *const request = &received->request;
    request->name = received->arguments[0];
    request->arguments = (const char *const *)received->arguments + 1;
    request->count = received->count - 1;
    request->directory = received->directory;
    request->attachment = received->attachment < 0 ? NULL : &received->attachment;
    request->out = fopencookie(&out, "w", functions);
    request->err = fopencookie(&err, "w", functions);
    char status = EXIT_FAILURE;
    if (request->out && request->err && setvbuf(request->err, NULL, _IONBF, 0) == 0) {
        /* The owner may have written an instant ago. If its file cannot be read, status says so. */
        store_refresh(host->store);
        status = (char)host->run(host, request);
        fs_settle(host->fs);
    }
    if (request->out)
        (void)fclose(request->out);
    if (request->err)
        (void)fclose(request->err);
    control_send(fd, FRAME_STATUS, (struct text){&status, 1});
}

static void *connection_run(void *context)
{
    struct connection *const connection = context;
    struct control_server *const server = connection->server;
    CLEANUP(received_release) struct received received = {.attachment = -1};
    received.request.ends = (struct control_ends){connection->fd, server->stop};
    const int type = request_receive(connection->fd, &received);
    if (type == FRAME_RUN && received.count > 0 && received.directory)
        request_serve(server->host, connection->fd, &received);
    pthread_mutex_lock(&server->lock);
    connection->is_awaiting =
        type == FRAME_AWAIT && control_send(connection->fd, FRAME_AWAIT, TEXT(""));
    if (!connection->is_awaiting)
        fd_close(&connection->fd);
    connection->is_running = false;
    pthread_cond_broadcast(&server->ended);
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

/* Makes a connection free again if it has ended, or if its waiting client has gone. */
static void connection_reap(struct connection *connection)
{
    char byte = 0;
    if (!connection->is_used || connection->is_running ||
        (connection->is_awaiting && recv(connection->fd, &byte, 1, MSG_DONTWAIT) < 0))
        return;
    pthread_join(connection->thread, NULL);
    fd_close(&connection->fd);
    connection->is_used = connection->is_awaiting = false;
}

/* Waits until a connection is free. Null once the server is stopping. Needs the lock. */
static struct connection *connection_find_free(struct control_server *server)
{
    while (!server->is_stopping) {
        for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
            connection_reap(&server->connections[i]);
            if (!server->connections[i].is_used)
                return &server->connections[i];
        }
        clock_wait(&server->ended, &server->lock, clock_monotonic() + SECOND);
    }
    return NULL;
}

static void *acceptor_run(void *context)
{
    struct control_server *const server = context;
    for (bool goes_on = true; goes_on;) {
        int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && (errno != EINVAL || !server->is_stopping))
            clock_sleep(10 * MILLISECOND);
        pthread_mutex_lock(&server->lock);
        struct connection *const connection = connection_find_free(server);
        goes_on = connection != NULL;
        if (connection && fd >= 0) {
            *connection = (struct connection){.server = server, .fd = fd, .is_running = true};
            connection->is_used =
                pthread_create(&connection->thread, NULL, connection_run, connection) == 0;
        }
        if (!connection || !connection->is_used)
            fd_close(&fd);
        pthread_mutex_unlock(&server->lock);
    }
    return NULL;
}

/* Makes the socket, unless it is there. The acceptor goes over to the new one. */
static int socket_keep(struct control_server *server)
{
    const char *const state_path = store_info(server->host->store)->state_path;
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_SOCKET);
    if (!path || held_file_is_at(&server->socket, path))
        return path ? 0 : -ENOMEM;
    CLEANUP(fd_close) int fresh = control_listen(state_path);
    if (fresh < 0)
        return fresh;
    CLEANUP(fd_close) int old = fcntl(server->listener, F_DUPFD_CLOEXEC, 0);
    if (old < 0 || dup3(fresh, server->listener, O_CLOEXEC) < 0)
        return -errno;
    shutdown(old, SHUT_RDWR);
    held_file_set(&server->socket, open(path, O_PATH | O_CLOEXEC), path);
    return 0;
}

static void state_follow(void *context)
{
    struct control_server *const server = context;
    fs_follow_state(server->host->fs);
    (void)socket_keep(server);
}

int control_server_start(const struct control_host *host, struct control_server **server,
                         struct error *error)
{
    const char *const state_path = store_info(host->store)->state_path;
    CLEANUP(pointer_free) struct control_server *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct control_server){.host = host,
                                    .listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0),
                                    .socket = HELD_FILE_NONE,
                                    .stop = eventfd(0, EFD_CLOEXEC),
                                    .lock = PTHREAD_MUTEX_INITIALIZER};
    clock_condition_init(&made->ended);
    int result = made->listener < 0 || made->stop < 0 ? -errno : socket_keep(made);
    /* On a full disk the socket comes later, with the rest of the state. */
    if (result == 0 || result == -ENOSPC || result == -EDQUOT || result == -ENOENT)
        result = -pthread_create(&made->acceptor, NULL, acceptor_run, made);
    if (result < 0) {
        held_file_release(&made->socket);
        fd_close(&made->listener);
        fd_close(&made->stop);
        return error_system(error, result, "make the control socket", state_path);
    }
    store_listen_to_state(host->store, (struct state_listener){state_follow, made});
    *server = TAKE(made);
    return 0;
}

void control_server_stop(struct control_server *server)
{
    if (!server)
        return;
    store_listen_to_state(server->host->store, (struct state_listener){0});
    const char *const state_path = store_info(server->host->store)->state_path;
    CLEANUP(pointer_free) char *path = state_file_path(state_path, STATE_FILE_SOCKET);
    if (path && held_file_is_at(&server->socket, path))
        control_remove(state_path);
    held_file_release(&server->socket);
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    pthread_cond_broadcast(&server->ended);
    pthread_mutex_unlock(&server->lock);
    (void)eventfd_write(server->stop, 1);
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    fd_close(&server->listener);

    const int64_t deadline = clock_monotonic() + STOP_TIMEOUT;
    pthread_mutex_lock(&server->lock);
    for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
        struct connection *const connection = &server->connections[i];
        while (connection->is_used && connection->is_running) {
            if (clock_wait(&server->ended, &server->lock, deadline) || !connection->is_running)
                continue;
            shutdown(connection->fd, SHUT_RDWR);
            clock_wait(&server->ended, &server->lock, TIME_NEVER);
        }
        if (connection->is_used)
            pthread_join(connection->thread, NULL);
        if (connection->is_awaiting)
            control_send(connection->fd, FRAME_AWAIT, TEXT(""));
    }
    pthread_mutex_unlock(&server->lock);
    fd_close(&server->stop);
}

void control_server_finish(struct control_server *server, const struct error *outcome)
{
    CLEANUP(buffer_release) struct buffer line = {0};
    if (outcome->code < 0) {
        buffer_add(&line, TEXT("entryfs: "));
        error_format(outcome, &line);
        buffer_add_byte(&line, '\n');
    }
    const char status = outcome->code < 0;
    for (size_t i = 0; server && i < CONNECTIONS_MAX; i++) {
        struct connection *const connection = &server->connections[i];
        if (!connection->is_awaiting)
            continue;
        control_send(connection->fd, FRAME_ERR, buffer_text(&line));
        control_send(connection->fd, FRAME_STATUS, (struct text){&status, 1});
        fd_close(&connection->fd);
    }
    free(server);
}
