#include "daemon/control_server.h"

#include "base/clock.h"
#include "cli/command.h"
#include "daemon/control_socket.h"
#include "store/sync.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 64,
    REQUEST_SIZE_MAX = 64 << 20,
};

/* How long a stop waits for running commands before it cuts off their output. */
#define STOP_PATIENCE (5 * SECOND)

struct connection {
    struct server *server;
    pthread_t thread;
    int fd;
    bool is_used;
    bool is_running;
    bool is_awaiting;
};

struct server {
    struct store *store;
    struct fs *fs;
    const char *mountpoint;
    int listener;
    pthread_t acceptor;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t ended;
    bool is_stopping;
    struct connection connections[CONNECTIONS_MAX];
};

struct request {
    char **arguments;
    size_t count;
    size_t capacity;
    char *directory;
    struct invocation invocation;
};

static void request_release(struct request *request)
{
    invocation_release(&request->invocation);
    for (size_t i = 0; i < request->count; i++)
        free(request->arguments[i]);
    free(request->arguments);
    free(request->directory);
}

static struct terminal terminal_parse(const char *text)
{
    unsigned long numbers[4];
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        char *end = NULL;
        numbers[i] = strtoul(text, &end, 10);
        text = end;
    }
    return (struct terminal){numbers[0], numbers[1], numbers[2], (unsigned)numbers[3]};
}

/* Returns the frame that ended the request, or 0. */
static int request_receive(int fd, struct request *request)
{
    CLEANUP(buffer_release) struct buffer payload = {0};
    for (size_t total = 0; total < REQUEST_SIZE_MAX; total += payload.size + 64) {
        const int type = wire_receive(fd, &payload);
        if (type == FRAME_ARGUMENT) {
            if (!ARRAY_RESERVE(request->arguments, request->capacity, request->count + 1))
                return 0;
            request->arguments[request->count] = text_copy(buffer_text(&payload));
            if (!request->arguments[request->count++])
                return 0;
        } else if (type == FRAME_DIRECTORY && !request->directory) {
            request->directory = text_copy(buffer_text(&payload));
        } else if (type == FRAME_INPUT) {
            buffer_add(&request->invocation.input, buffer_text(&payload));
        } else if (type == FRAME_TERMINAL) {
            request->invocation.terminal = terminal_parse(buffer_string(&payload));
        } else {
            return request->invocation.input.failed ? 0 : type;
        }
    }
    return 0;
}

struct channel {
    int fd;
    enum frame type;
};

static ssize_t channel_write(void *cookie, const char *data, size_t size)
{
    const struct channel *const channel = cookie;
    return wire_send(channel->fd, channel->type, (struct text){data, size}) ? (ssize_t)size : 0;
}

static int request_execute(struct request *request)
{
    struct invocation *const invocation = &request->invocation;
    struct error error = {0};
    invocation->command = command_find(request->arguments[0]);
    if (!invocation->command || invocation->command->needs < NEEDS_READING) {
        error_describe(&error, -ENOSYS,
                       "the running daemon cannot do '%s'; unmount and mount again",
                       request->arguments[0]);
        return invocation_fail(invocation, &error);
    }
    if (invocation_parse(invocation, request->count - 1,
                         (const char *const *)request->arguments + 1, &error) < 0 ||
        invocation->operand_count < invocation->command->operands_min)
        return invocation_fail(invocation, &error);
    /* The owner may have written an instant ago. If its file cannot be read, status says so. */
    store_refresh(invocation->store);
    const int status = invocation_run(invocation);
    fs_settle(invocation->fs);
    return status;
}

static void request_serve(const struct server *server, int fd, struct request *request)
{
    const cookie_io_functions_t functions = {.write = channel_write};
    struct channel out = {fd, FRAME_OUT}, err = {fd, FRAME_ERR};
    struct ucred peer = {0};
    (void)getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
    struct invocation *const invocation = &request->invocation;
    invocation->out = fopencookie(&out, "w", functions);
    invocation->err = fopencookie(&err, "w", functions);
    invocation->directory = request->directory;
    invocation->caller = peer.pid;
    invocation->store = server->store;
    invocation->store_path = store_info(server->store)->path;
    invocation->mountpoint = server->mountpoint;
    invocation->fs = server->fs;
    char status = EXIT_FAILURE;
    if (invocation->out && invocation->err && setvbuf(invocation->err, NULL, _IONBF, 0) == 0)
        status = (char)request_execute(request);
    if (invocation->out)
        (void)fclose(invocation->out);
    if (invocation->err)
        (void)fclose(invocation->err);
    wire_send(fd, FRAME_STATUS, (struct text){&status, 1});
}

static void *connection_run(void *context)
{
    struct connection *const connection = context;
    struct server *const server = connection->server;
    CLEANUP(request_release) struct request request = {0};
    const int type = request_receive(connection->fd, &request);
    if (type == FRAME_RUN && request.count > 0 && request.directory)
        request_serve(server, connection->fd, &request);
    pthread_mutex_lock(&server->lock);
    connection->is_awaiting =
        type == FRAME_AWAIT && wire_send(connection->fd, FRAME_AWAIT, TEXT(""));
    if (!connection->is_awaiting)
        fd_close(&connection->fd);
    connection->is_running = false;
    pthread_cond_broadcast(&server->ended);
    pthread_mutex_unlock(&server->lock);
    return NULL;
}

/* Frees the place of a connection that has ended, or of a waiter who has given up. */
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

/* Waits for a free place. Null once the server is stopping. Needs the lock. */
static struct connection *connection_place(struct server *server)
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
    struct server *const server = context;
    for (bool goes_on = true; goes_on;) {
        int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd < 0 && errno != EINVAL)
            clock_sleep(10 * MILLISECOND);
        pthread_mutex_lock(&server->lock);
        struct connection *const connection = connection_place(server);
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

int server_start(struct store *store, struct fs *fs, const char *mountpoint, struct server **server,
                 struct error *error)
{
    const char *const state_path = store_info(store)->state_path;
    CLEANUP(pointer_free) struct server *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(error);
    *made = (struct server){.store = store,
                            .fs = fs,
                            .mountpoint = mountpoint,
                            .listener = wire_listen(state_path),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    clock_condition_init(&made->ended);
    const int result = made->listener < 0
                           ? made->listener
                           : -pthread_create(&made->acceptor, NULL, acceptor_run, made);
    if (result < 0) {
        fd_close(&made->listener);
        return error_system(error, result, "make the control socket", state_path);
    }
    *server = TAKE(made);
    return 0;
}

void server_stop(struct server *server)
{
    if (!server)
        return;
    wire_remove(store_info(server->store)->state_path);
    pthread_mutex_lock(&server->lock);
    server->is_stopping = true;
    pthread_cond_broadcast(&server->ended);
    pthread_mutex_unlock(&server->lock);
    shutdown(server->listener, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    fd_close(&server->listener);

    const int64_t deadline = clock_monotonic() + STOP_PATIENCE;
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
            wire_send(connection->fd, FRAME_AWAIT, TEXT(""));
    }
    pthread_mutex_unlock(&server->lock);
}

void server_finish(struct server *server, const struct error *outcome)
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
        wire_send(connection->fd, FRAME_ERR, buffer_text(&line));
        wire_send(connection->fd, FRAME_STATUS, (struct text){&status, 1});
        fd_close(&connection->fd);
    }
    free(server);
}
