#include "monitor/server.h"

#include "base/error.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>
#include <sys/random.h>
#include <unistd.h>

/* Anyone can connect, so connections that stay silent must not pile up. */
enum { MAX_SILENT = 256, MAX_CALLS_AT_ONCE = 4096 };

struct server {
    int listener;
    struct channel channel;
    GArray *silent; /* connections whose message has yet to come, oldest first */
};

struct server *server_adopt(int listener, const struct channel *channel)
{
    struct server *server = g_new(struct server, 1);
    *server = (struct server){listener, *channel, g_array_new(FALSE, FALSE, sizeof(int))};
    g_unix_set_fd_nonblocking(listener, TRUE, NULL);
    return server;
}

struct server *server_listen(struct channel *channel, GError **error)
{
    struct sockaddr_un address;
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (listener >= 0 && getrandom(channel, sizeof *channel, 0) == sizeof *channel) {
        channel_spell(channel);
        socklen_t length = channel_address(channel, &address);
        if (bind(listener, &address, length) == 0 && listen(listener, SOMAXCONN) == 0)
            return server_adopt(listener, channel);
    }
    g_set_error(error, SCOPECHECK_ERROR, ERROR_FAILED, "cannot open a socket for the shim: %s",
                g_strerror(errno));
    if (listener >= 0)
        close(listener);
    return NULL;
}

void server_free(struct server *server)
{
    if (!server)
        return;
    for (guint i = 0; i < server->silent->len; i++)
        close(g_array_index(server->silent, int, i));
    close(server->listener);
    g_array_unref(server->silent);
    g_free(server);
}

static bool is_genuine(const struct server *server, const struct message *message)
{
    int difference = 0; /* in constant time */
    for (size_t i = 0; i < sizeof message->secret; i++)
        difference |= message->secret[i] ^ server->channel.secret[i];
    return !difference && message->version == CHANNEL_VERSION && message->kind < MESSAGE_KINDS;
}

enum receipt { NOTHING_YET, REJECTED, RECEIVED };

static enum receipt receive(const struct server *server, int connection, struct call_in *call)
{
    *call = (struct call_in){.connection = connection, .attached = -1};
    struct packet packet;
    packet_init(&packet, &call->message, sizeof call->message, false, -1);
    ssize_t size = recvmsg(connection, &packet.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN)
        return NOTHING_YET;
    if (size >= 0)
        call->attached = packet_attached(&packet);

    struct ucred peer;
    if (size != sizeof call->message || !is_genuine(server, &call->message) ||
        getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0 ||
        peer.pid <= 0)
        return REJECTED;
    /* gVisor answers with the id of whoever asks. */
    call->pid = peer.pid == getpid() ? call->message.pid : peer.pid;
    call->message.text[sizeof call->message.text - 1] = '\0';
    return RECEIVED;
}

static void hang_up(const struct call_in *call)
{
    if (call->attached >= 0)
        close(call->attached);
    close(call->connection);
}

/* Returns false, leaving the connection open, if a message has yet to come. */
static bool serve(struct server *server, int connection, server_handler *handler, void *data)
{
    struct call_in call, carried;
    enum receipt receipt;
    while ((receipt = receive(server, connection, &call)) == RECEIVED &&
           call.message.kind == MESSAGE_LINE) {
        if (call.attached < 0)
            continue;
        if (receive(server, call.attached, &carried) == RECEIVED &&
            carried.message.kind != MESSAGE_LINE)
            handler(&carried, data);
        hang_up(&carried);
    }
    if (receipt == NOTHING_YET)
        return false;
    if (receipt == RECEIVED)
        handler(&call, data);
    hang_up(&call);
    return true;
}

static void serve_silent(struct server *server, server_handler *handler, void *data)
{
    for (guint i = 0; i < server->silent->len;)
        if (serve(server, g_array_index(server->silent, int, i), handler, data))
            g_array_remove_index(server->silent, i);
        else
            i++;
}

bool server_wait(struct server *server, int other_fd, int64_t deadline, server_handler *handler,
                 void *data)
{
    struct pollfd watched[MAX_SILENT + 2] = {{other_fd, POLLIN, 0}, {server->listener, POLLIN, 0}};
    nfds_t count = 2;
    for (guint i = 0; i < server->silent->len; i++)
        watched[count++] = (struct pollfd){g_array_index(server->silent, int, i), POLLIN, 0};
    int64_t left = (deadline - g_get_monotonic_time() + 999) / 1000;
    poll(watched, count, deadline < 0 ? -1 : (int)CLAMP(left, 0, G_MAXINT));

    serve_silent(server, handler, data);
    for (int i = 0, connection;
         i < MAX_CALLS_AT_ONCE &&
         (connection = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;
         i++) {
        if (server->silent->len == MAX_SILENT) {
            close(g_array_index(server->silent, int, 0));
            g_array_remove_index(server->silent, 0);
        }
        /* Oldest first, so that each process's messages keep their order. */
        g_array_append_val(server->silent, connection);
        serve_silent(server, handler, data);
    }
    return watched[0].revents;
}

void server_reply(const struct call_in *call, struct reply reply)
{
    send(call->connection, &reply, sizeof reply, MSG_NOSIGNAL | MSG_DONTWAIT);
}
