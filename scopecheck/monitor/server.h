/* The analyser's end of the channel. */
#pragma once

#include "abi/channel.h"

#include <glib.h>
#include <stdbool.h>

/* A message that carried the secret. */
struct call_in {
    struct message message; /* its text is terminated */
    pid_t pid;              /* of the sender, as the kernel says and as we see it */
    int connection;
    int attached; /* a descriptor, which the handler may take by setting this to -1; or -1 */
};

typedef void server_handler(struct call_in *call, void *data);

struct server;

/* Listens on a new channel, which it stores in `channel`. */
struct server *server_listen(struct channel *channel, GError **error);

/* Takes over a socket that is already listening. */
struct server *server_adopt(int listener, const struct channel *channel);

void server_free(struct server *server);

/* Waits for calls or for `other_fd`, until a monotonic `deadline` (negative for none), and handles
 * every call that has arrived. Returns whether `other_fd` is readable. */
bool server_wait(struct server *server, int other_fd, int64_t deadline, server_handler *handler,
                 void *data);

void server_reply(const struct call_in *call, struct reply reply);
