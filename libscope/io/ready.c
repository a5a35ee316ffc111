/* Waiting until a descriptor is ready, and the descriptor that reports a cancellation. */
#include "io/io.h"

#include <errno.h>
#include <stdlib.h>

struct readiness {
    struct watch watch;
    const struct operation *operation;
};

struct poll_set {
    struct pollfd *fds;
    size_t count;
    int code;
    const struct watch *watches; /* one for each, while it waits */
};

int scope__io_fail(const char *caller, int fd, int code)
{
    return scope_fail(code, "%s: descriptor %d: %s", caller, fd, strerror(code));
}

static bool is_shut_down(const struct operation *operation)
{
    return operation->ends_at_shutdown && scope_shutting_down();
}

static bool is_worth_trying(void *arg)
{
    struct readiness *readiness = arg;
    return watch_has_fired(&readiness->watch) || is_shut_down(readiness->operation);
}

/* The attempt is made outside the wait. If it did block, a leader would hold up every follower. */
static int attempt_or_wait(struct thread *self, const struct operation *operation)
{
    if (unlikely(scope_cancelled()))
        return SCOPE_ECANCELED;
    if (is_shut_down(operation))
        return SCOPE_ESHUTDOWN;
    int code = operation->attempt(operation->fd, operation->arg);
    if (code != EAGAIN)
        return code;
    struct readiness readiness = {{.fd = operation->fd, .events = operation->events}, operation};
    struct wait wait = {WAIT_DESCRIPTOR, current_node(), SCOPE_FOREVER,
                        is_worth_trying, &readiness,     .watches = &readiness.watch};
    return scope__wait_asleep(self, &wait)
               ?: load_relaxed(&readiness.watch.closed) ? EBADF
                                                        : EAGAIN;
}

int scope__io_repeat(const struct operation *operation)
{
    struct thread *self = thread_self();
    if (unlikely(!self))
        return ENOMEM;
    int code, held = hold_off_pthread_cancel(self);
    do
        code = attempt_or_wait(self, operation);
    while (code == EAGAIN || code == EINTR);
    allow_pthread_cancel(self, held);
    if (likely(!code))
        return 0;
    if (code == SCOPE_ECANCELED || (code == EPIPE && scope_cancelled()))
        return scope__fail_cancelled();
    return code == SCOPE_ESHUTDOWN ? fail_bare(code)
                                   : scope__io_fail(operation->caller, operation->fd, code);
}

static int attempt_poll_one(int fd, void *events)
{
    return scope__poll_one(fd, *(short *)events);
}

int scope_wait_fd(int fd, short events)
{
    int code = scope__io_repeat(
        &(struct operation){"scope_wait_fd", fd, events, attempt_poll_one, .arg = &events});
    return code ? code : scope__unless_cancelled(0);
}

static bool attempt_poll(void *arg)
{
    struct poll_set *set = arg;
    int ready = scope__poll_now(set->fds, set->count);
    set->code = ready < 0 ? errno : 0;
    for (size_t i = 0; set->watches && i < set->count; i++)
        if (load_relaxed(&set->watches[i].closed)) {
            set->fds[i].revents = POLLNVAL;
            ready = 1;
        }
    return ready;
}

static int wait_for_set(struct thread *self, struct poll_set *set)
{
    struct watch *watches = calloc(set->count + 1, sizeof *watches);
    if (!watches)
        return fail_bare(ENOMEM);
    struct wait wait = {WAIT_CANCELLABLE, current_node(), SCOPE_FOREVER, attempt_poll, .arg = set};
    for (size_t i = set->count; i-- > 0;) {
        if (set->fds[i].fd < 0)
            continue;
        watches[i] = (struct watch){wait.watches, set->fds[i].fd, .events = set->fds[i].events};
        wait.watches = &watches[i];
        wait.kind = WAIT_DESCRIPTOR;
    }
    set->watches = watches;
    int code = scope__wait_asleep(self, &wait);
    set->watches = NULL;
    free(watches);
    return code ? scope__fail_wait(code) : 0;
}

int scope_poll(struct pollfd *fds, size_t count)
{
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    if (scope_cancelled())
        return scope__fail_cancelled();
    struct poll_set set = {fds, count, 0, NULL};
    int code = attempt_poll(&set) ? 0 : wait_for_set(self, &set);
    if (set.code)
        return scope_fail(set.code, "scope_poll: %s", strerror(set.code));
    return code ? code : scope__unless_cancelled(0);
}

int scope_cancel_fd(int *fd)
{
    struct task *task = current_task();
    if (!fd || !task || !task->node)
        return scope_fail(EINVAL, "scope_cancel_fd: %s", fd ? "not in a scope" : "`fd` is NULL");
    return scope__cancel_get_fd(task->node, fd);
}
