#include "cancel/wait.h"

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

void scope__wait_wake(struct wait_list *list, bool all)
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
            scope__unpark(&thread->parker);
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

static bool spin(attempt_fn *attempt, void *arg)
{
    for (int i = 0; i < ATTEMPTS_PER_CLOCK_READ; i++) {
        for (int pause = 0; pause < PAUSES_PER_ATTEMPT; pause++)
            cpu_relax();
        if (attempt(arg))
            return true;
    }
    return false;
}

static bool is_cancelled(const struct cancel_listener *listener)
{
    return listener->node && cancel_cause(listener->node);
}

static bool sleep_for(struct thread *self, struct cancel_node *node, struct wait_list *list,
                      attempt_fn *attempt, void *arg)
{
    struct cancel_listener listener = {.node = node, .thread = self};
    if (listener.node)
        scope__cancel_listen(&listener);
    bool done = false;
    for (bool cancelled = false; !done && !cancelled;) {
        struct waiter waiter = {.thread = self};
        if (list)
            enlist(list, &waiter);
        done = attempt(arg);
        if (!done && !is_cancelled(&listener))
            scope__park(&self->parker, SCOPE_FOREVER);
        bool woken = list && delist(list, &waiter);
        cancelled = is_cancelled(&listener);
        if (!done)
            done = attempt(arg);
        else if (woken)
            wait_wake_one(list); /* that wake-up was for something that this waiter did not take */
    }
    if (listener.node)
        scope__cancel_unlisten(&listener);
    return done;
}

void scope__wait_begin(struct thread *self, enum wait_kind kind)
{
    store_relaxed(&self->waiting, kind);
    scope__pool_block(self);
}

void scope__wait_end(struct thread *self)
{
    store_relaxed(&self->waiting, WAIT_NONE);
    scope__pool_unblock(self);
}

bool scope__wait_for(struct thread *self, enum wait_kind kind, struct cancel_node *node,
                     struct wait_list *list, attempt_fn *attempt, void *arg)
{
    bool parallel = scope__pool_may_spin(self);
    if (parallel && spin(attempt, arg))
        return true;
    store_relaxed(&self->waiting, kind); /* which makes its jobs ripe */
    int64_t start = scope_now();
    bool done = false;
    while (!done && parallel && self->patient && scope_now() - start < BRIEF_SPIN)
        done = spin(attempt, arg);
    if (done) {
        store_relaxed(&self->waiting, WAIT_NONE);
        return true;
    }

    scope__wait_begin(self, kind);
    while (!done && self->patient && scope_now() - start < PATIENT_SPIN &&
           (parallel || scope__pool_yield()))
        done = parallel ? spin(attempt, arg) : attempt(arg);
    if (!done)
        done = sleep_for(self, node, list, attempt, arg);
    self->patient = scope_now() - start < SHORT_WAIT;
    scope__wait_end(self);
    return done;
}
