#pragma once

#include "shim/sys/kernel.h"

#include <sys/socket.h>

enum { SOCKET_TYPE = SOCK_SEQPACKET | SOCK_CLOEXEC };

/* By the program's seccomp filters. */
static inline bool socket_is_allowed(void)
{
    return kernel_allows_call(SYS_socket, (const long[KERNEL_ARGUMENTS]){AF_UNIX, SOCKET_TYPE}) &&
           kernel_allows(SYS_connect) && kernel_allows(SYS_sendmsg);
}

/* A socket for the channel, or -1. A program that leaks threads often leaks descriptors too; if it
 * has none left and is exiting, it can spare its standard input. */
static inline int socket_open(bool exiting)
{
    long fd = kernel(SYS_socket, AF_UNIX, SOCKET_TYPE, 0);
    if (fd < 0 && errno == EMFILE && exiting && kernel(SYS_close, STDIN_FILENO) == 0)
        fd = kernel(SYS_socket, AF_UNIX, SOCKET_TYPE, 0);
    return (int)fd;
}
