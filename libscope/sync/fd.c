/* Waiting for a descriptor, and the descriptor that reports a cancellation. */
#include "core/core.h"

#include <errno.h>
#include <poll.h>

int scope_cancel_fd(int *fd)
{
    struct task *task = current_task();
    if (!fd || !task || !task->node)
        return scope_fail(EINVAL, "scope_cancel_fd: %s", fd ? "not in a scope" : "`fd` is NULL");
    return scope__cancel_get_fd(task->node, fd);
}

static int poll_through_signals(struct pollfd *fds, nfds_t count, int timeout)
{
    int ready;
    do
        ready = poll(fds, count, timeout);
    while (ready < 0 && errno == EINTR);
    return ready < 0 ? errno : 0;
}

int scope_wait_fd(int fd, short events)
{
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    if (scope_cancelled())
        return scope__fail_cancelled();
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = -1, .events = POLLIN}};
    int code = fd < 0 ? EBADF : 0;
    /* A first look costs less than giving up a core, but a task that waited before has none. */
    if (!code && load_relaxed(&self->counted))
        code = poll_through_signals(fds, 1, 0);
    if (!code && !fds[0].revents) {
        code = current_node() ? scope_cancel_fd(&fds[1].fd) : 0;
        if (code)
            return code;
        scope__wait_begin(self, WAIT_CANCELLABLE);
        code = poll_through_signals(fds, 2, -1);
        scope__wait_end(self);
    }
    if (fds[0].revents & POLLNVAL)
        code = EBADF;
    if (code)
        return scope_fail(code, "scope_wait_fd: descriptor %d: %s", fd, strerror(code));
    return scope_cancelled() ? scope__fail_cancelled() : 0;
}
