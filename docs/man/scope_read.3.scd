scope_read(3)

# NAME

scope_read, scope_write, scope_accept, scope_connect, scope_poll, scope_wait_fd,
scope_close - cancellable input and output

# SYNOPSIS

```
#include <scope.h>

int scope_read(int fd, void *buffer, size_t size, size_t *count);
int scope_write(int fd, const void *buffer, size_t size);
int scope_accept(int listener, int *connection);
int scope_connect(int fd, const struct sockaddr *address, size_t size);
int scope_poll(struct pollfd *fds, size_t count);
int scope_wait_fd(int fd, short events);
void scope_close(void *fd);
```

# EXAMPLE

A read from a blocking pipe gets what is there, and the next one times out.

```
/* example.c */
#include <scope.h>
#include <unistd.h>

int main(void)
{
    int ends[2], code;
    if (pipe(ends) || scope_write(ends[1], "hello", 5))
        return 1;
    char text[80];
    size_t count;
    while (!(code = scope_within(SCOPE_MS(200),
                 scope_read(ends[0], text, sizeof text, &count))))
        printf("read %.*s\\n", (int)count, text);
    puts(scope_strerror(code));
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
read hello
scope: deadline exceeded
```

# DESCRIPTION

These calls are cancellable, and work on any descriptor, blocking or not. A
signal does not interrupt them. For a timeout, use *scope_within*(3).

*scope_read*() waits for at least one byte, and stores how many it read. A
_count_ of 0 is the end of the file, so a _size_ of 0 is refused.

*scope_write*() writes all of _buffer_. After an error or a cancellation, a part
may have been written. It returns *EPIPE*, and raises no *SIGPIPE*, if nobody
reads any more.

*scope_accept*() stores a close-on-exec connection, or -1. It returns
*SCOPE_ESHUTDOWN* once the caller's scope is shutting down; see
*scope_shutdown*(3).

*scope_connect*() gives up the handshake if it is cancelled. After any failure,
the socket can be connected again.

*scope_poll*() waits until *poll*(2) sets some _revents_. *scope_wait_fd*() does
that for one descriptor, and returns *EBADF* if it is not open.

*scope_close*() closes the descriptor in the *int* at _fd_, unless it is
negative, and sets that to -1. It takes a pointer so that it can serve as a
cleanup, or as the _destroy_ option of a task whose argument is a copied descriptor.

# NOTES

A wait costs no descriptor. All waits in a process share two, which are closed
when the outermost scopes that waited have returned.

A descriptor's flags are left alone, with one exception: *scope_connect*() sets
*O_NONBLOCK* for one system call that does not wait.

Reading or writing a disk is not interrupted halfway.

## Closing a descriptor that is in use

To stop a task that uses a descriptor, cancel the task, and do not close the
descriptor under it.

If *scope_close*() does close it, a call that is asleep on it returns *EBADF*.
But one that is awake at that moment may use whichever file gets the number
next.

*close*(2) wakes no call, just as it wakes no *read*(2). The call stays cancellable,
and returns *EBADF* once some task waits for another file of that number.

## How a call stays cancellable

A task must not sleep inside the kernel, where cancellation cannot reach it. So each
transfer is made in a form that cannot block. The kernel has no such form for
*accept*(2), a terminal or a named pipe, and these are handled as follows.

A named pipe, or the slave of a pseudo-terminal, is opened again through _/proc_
for each transfer, with *O_NONBLOCK*. Callers of *scope_accept*() take turns, so
that none takes the client that another has just seen. That works across
processes too, by an *fcntl*(2) lock on the listener.

That leaves a listener that another process accepts from without libscope, other
devices, and files that cannot be opened again. There, the call is made once
*poll*(2) says that it will not block. If it blocks all the same, a cancellation
or a shutdown interrupts it with *SIGSTKFLT*, a signal that Linux never sends.
The signal is unblocked during the call, and the library has a handler for it
only from such a cancellation until the call returns.

A program that has its own handler for *SIGSTKFLT* keeps it, and the call then
cannot be interrupted. Such a program should set *O_NONBLOCK* on those
descriptors, as should one that waits for the signal with *sigwait*(3).

# SEE ALSO

*libscope*(7), *scope_select*(3)
