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

/* Listens on a new channel, which it stores in `channel`. The event loop then passes each call to
 * `handler`. */
struct server *server_listen(struct channel *channel, server_handler *handler, void *data,
                             GError **error);

/* The same for a socket that is already listening, which it takes over. */
struct server *server_adopt(int listener, const struct channel *channel, server_handler *handler,
                            void *data);

void server_free(struct server *server);

/* Handles every call that has arrived, without waiting for the loop. */
void server_serve(struct server *server);

void server_reply(const struct call_in *call, struct reply reply);
