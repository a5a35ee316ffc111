#include "wait.h"

#include "alarm.h"
#include "cancel.h"
#include "error.h"
#include "pool.h"
#include "thread.h"
#include "verdict.h"

#include <errno.h>
#include <poll.h>

#define BRIEF_SPIN MICROSECONDS(4)
/* Longer than a wake-up takes, or two threads that answer each other would never stop sleeping. */
#define PATIENT_SPIN MICROSECONDS(60)
#define SHORT_WAIT MICROSECONDS(250)

/* Each attempt takes a cache line from the thread that is being waited for. */
enum { PAUSES_PER_ATTEMPT = 4, ATTEMPTS_PER_CLOCK_READ = 8 };

struct waiter {
    struct link link;
    struct thread *thread;
    bool woken;
};

void wake(struct wait_list *list, bool all)
{
    struct thread *thread;
    do {
        spin_lock(&list->lock);
        struct link *link = list_take_first(&list->waiters);
        thread = NULL;
        if (link) {
            struct waiter *waiter = CONTAINER(link, struct waiter, link);
            thread = waiter->thread;
            waiter->woken = true;
            atomic_fetch_sub(&list->count, 1);
        }
        spin_unlock(&list->lock);
        if (thread)
            unpark(&thread->parker);
    } while (all && thread);
}

static void enlist(struct wait_list *list, struct waiter *waiter)
{
    spin_lock(&list->lock);
    list_append(&list->waiters, &waiter->link);
    atomic_fetch_add(&list->count, 1);
    spin_unlock(&list->lock);
}

/* Returns whether a wake-up was spent on this waiter. */
static bool delist(struct wait_list *list, struct waiter *waiter)
{
    spin_lock(&list->lock);
    bool woken = waiter->woken;
    if (!woken) {
        list_remove(&list->waiters, &waiter->link);
        atomic_fetch_sub(&list->count, 1);
    }
    spin_unlock(&list->lock);
    return woken;
}

static bool spin(attempt_fn *attempt, void *subject)
{
    for (int i = 0; i < ATTEMPTS_PER_CLOCK_READ; i++) {
        for (int pause = 0; pause < PAUSES_PER_ATTEMPT; pause++)
            cpu_relax();
        if (attempt(subject))
            return true;
    }
    return false;
}

static bool is_cancelled(const struct cancel_listener *listener)
{
    return listener->node && cancel_cause(listener->node);
}

/* NULL where nothing can cancel the caller. */
static struct cancel_node *current_node(void)
{
    const struct task *task = current_task();
    return task ? task->node : NULL;
}

static bool sleep_for(struct thread *self, bool cancellable, struct wait_list *list,
                      attempt_fn *attempt, void *subject)
{
    struct cancel_listener listener = {.node = cancellable ? current_node() : NULL, .thread = self};
    if (listener.node)
        cancel_listen(&listener);
    bool done = false;
    for (bool cancelled = false; !done && !cancelled;) {
        struct waiter waiter = {.thread = self};
        if (list)
            enlist(list, &waiter);
        done = attempt(subject);
        if (!done && !is_cancelled(&listener))
            park(&self->parker, SCOPE_FOREVER);
        bool woken = list && delist(list, &waiter);
        cancelled = is_cancelled(&listener);
        if (!done)
            done = attempt(subject);
        else if (woken)
            wake_one(list); /* that wake-up was for something that this waiter did not take */
    }
    if (listener.node)
        cancel_unlisten(&listener);
    return done;
}

void wait_begin(struct thread *self, enum thread_wait kind)
{
    store_relaxed(&self->waiting, kind);
    pool_block(self);
}

void wait_end(struct thread *self)
{
    store_relaxed(&self->waiting, WAIT_NONE);
    pool_unblock(self);
}

bool wait_for(struct thread *self, enum thread_wait kind, struct wait_list *list,
              attempt_fn *attempt, void *subject)
{
    bool parallel = may_spin(self);
    if (parallel && spin(attempt, subject))
        return true;
    store_relaxed(&self->waiting, kind); /* which makes its jobs ripe */
    int64_t start = scope_now();
    bool done = false;
    while (!done && parallel && self->patient && scope_now() - start < BRIEF_SPIN)
        done = spin(attempt, subject);
    if (done) {
        store_relaxed(&self->waiting, WAIT_NONE);
        return true;
    }

    wait_begin(self, kind);
    while (!done && self->patient && scope_now() - start < PATIENT_SPIN &&
           (parallel || pool_yield()))
        done = parallel ? spin(attempt, subject) : attempt(subject);
    if (!done)
        done = sleep_for(self, kind == WAIT_CANCELLABLE, list, attempt, subject);
    self->patient = scope_now() - start < SHORT_WAIT;
    wait_end(self);
    return done;
}

int scope_sleep(int64_t nanoseconds)
{
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    int64_t until = time_after(nanoseconds);
    if (nanoseconds > 0 && !scope_cancelled()) {
        wait_begin(self, WAIT_CANCELLABLE);
        if (current_node())
            cancel_sleep(current_node(), until);
        else
            while (scope_now() < until)
                park(&self->parker, until);
        wait_end(self);
    }
    /* A sleep never outlasts a deadline unnoticed, even if the watcher is late. */
    if (scope_deadline() <= until && !scope_cancelled())
        alarms_fire();
    return scope_cancelled() ? fail_cancelled() : 0;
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
        return fail_cancelled();
    struct pollfd fds[] = {{.fd = fd, .events = events}, {.fd = -1, .events = POLLIN}};
    int code = fd < 0 ? EBADF : 0;
    /* A first look costs less than giving up a core, but a task that waited before has none. */
    if (!code && load_relaxed(&self->counted))
        code = poll_through_signals(fds, 1, 0);
    if (!code && !fds[0].revents) {
        code = current_node() ? scope_cancel_fd(&fds[1].fd) : 0;
        if (code)
            return code;
        wait_begin(self, WAIT_CANCELLABLE);
        code = poll_through_signals(fds, 2, -1);
        wait_end(self);
    }
    if (fds[0].revents & POLLNVAL)
        code = EBADF;
    if (code)
        return scope_fail(code, "scope_wait_fd: descriptor %d: %s", fd, strerror(code));
    return scope_cancelled() ? fail_cancelled() : 0;
}
