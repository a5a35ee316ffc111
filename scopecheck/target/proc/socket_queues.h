/* Tells whether a socket has anything to read, and which is its other end, without a descriptor for
 * it: containers commonly refuse pidfd_getfd. It goes by the kernel's tables, each read when it is
 * first needed. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct socket_queues;

/* `pid` is any live thread of the process. */
struct socket_queues *socket_queues_new(pid_t pid);
void socket_queues_free(struct socket_queues *queues);

/* Whether the socket, at `path` in /proc, is known to have no room for a pointer in what is queued
 * for it, nothing left to send, and no connection waiting. */
bool socket_is_drained(struct socket_queues *queues, const char *path, ino_t inode);

/* Whether it is a Unix socket with a connection that has yet to be accepted. */
bool socket_has_unix_caller(struct socket_queues *queues, const char *path, ino_t inode);

/* Whether it is a Unix socket that is bound to an address, or was accepted by one that is. */
bool socket_has_unix_address(struct socket_queues *queues, const char *path, ino_t inode);

struct socket_peer {
    ino_t inode; /* 0 unless the socket is connected, to one on this machine that alone can reach it
                  */
    bool is_stream;
    bool passes_descriptors; /* it is a Unix stream */
    bool has_unsent;         /* the peer has bytes that it has yet to deliver */
    bool has_undelivered;    /* so has the socket itself */
    bool is_sending;         /* either end has, and is not held up by the other's full buffer */
};
struct socket_peer socket_peer(struct socket_queues *queues, const char *path, ino_t inode);
