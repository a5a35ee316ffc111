#pragma once

#include "shim/sys/kernel.h"

#include <sys/socket.h>

/* A socket for the channel, or -1. A program that leaks threads often leaks descriptors too; if it
 * has none left and is exiting, it can spare its standard input. */
static inline int socket_open(bool exiting)
{
    const int type = SOCK_SEQPACKET | SOCK_CLOEXEC;
    long fd = kernel(SYS_socket, AF_UNIX, type, 0);
    if (fd < 0 && errno == EMFILE && exiting && kernel(SYS_close, STDIN_FILENO) == 0)
        fd = kernel(SYS_socket, AF_UNIX, type, 0);
    return (int)fd;
}
