/* A process's file descriptors, seen from outside. `pid` is any of its live threads. */
#pragma once

#include "target/snapshot.h"

/* A duplicate of the descriptor, to be closed by the caller; or -1. */
int descriptor_borrow(pid_t pid, int fd);

/* What /proc links it to: a path, "pipe:[7]", "anon_inode:[eventpoll]". NULL if it is closed. */
char *descriptor_link(pid_t pid, int fd);

/* The descriptor that the thread's system call waits on, or -1. */
int descriptor_awaited(const struct thread *thread);

/* A new description of that descriptor, such as "fd 4: tcp 127.0.0.1:80 to ...", or NULL. */
char *descriptor_describe(pid_t pid, struct memory *memory, const struct thread *thread);
