/*
 * Condition variables. One may be freed as soon as its waiters have been signalled, so its lock is
 * elsewhere, and a waiter that has been signalled does not touch it again.
 */
#include "sync/mutex.h"

#include <errno.h>

struct sleepers {
    atomic_int count;
    unsigned generation; /* those from before a fork are not in this process */
    struct list list;
};
_Static_assert(sizeof(struct sleepers) <= sizeof(struct scope_cond), "part of the ABI");

struct sleeper {
    struct link link;
    struct thread *thread;
    struct sleepers *among;
    atomic_bool signalled;
    bool by_broadcast;
};

static struct spinlock *lock_of(const struct scope_cond *cond)
{
    return &mutex_list_of(cond)->lock;
}

static struct sleepers *sleepers_of(struct scope_cond *cond)
{
    return (struct sleepers *)cond->waiters_;
}

static struct sleepers *lock_sleepers(struct scope_cond *cond)
{
    struct sleepers *sleepers = sleepers_of(cond);
    spin_lock(lock_of(cond));
    if (unlikely(sleepers->generation != scope__fork_generation)) {
        sleepers->generation = scope__fork_generation;
        sleepers->list = (struct list){0};
        store_relaxed(&sleepers->count, 0);
    }
    return sleepers;
}

static void add(struct sleepers *sleepers, struct sleeper *sleeper)
{
    sleeper->among = sleepers;
    list_append(&sleepers->list, &sleeper->link);
    atomic_fetch_add(&sleepers->count, 1);
}

static void take_out(struct sleeper *sleeper)
{
    list_remove(&sleeper->among->list, &sleeper->link);
    atomic_fetch_sub(&sleeper->among->count, 1);
}

static bool is_signalled(void *sleeper)
{
    return atomic_load(&((struct sleeper *)sleeper)->signalled);
}

int scope_cond_wait(struct scope_cond *cond, struct scope_mutex *mutex)
{
    if (!cond)
        return scope_fail(EINVAL, "scope_cond_wait: the condition variable is NULL");
    int code = scope__mutex_check_held(mutex, "scope_cond_wait");
    if (code)
        return code;
    if (scope_cancelled())
        return scope__fail_cancelled();
    struct thread *self = scope__this_thread;
    struct sleeper sleeper = {.thread = self};
    add(lock_sleepers(cond), &sleeper);
    spin_unlock(lock_of(cond));
    scope_mutex_unlock(mutex);
    scope__wait_for(self, WAIT_CANCELLABLE, current_node(), NULL, is_signalled, &sleeper);
    /* A signal that came with the cancellation counts, or no other waiter would get it. */
    spin_lock(lock_of(cond));
    bool signalled = is_signalled(&sleeper);
    if (!signalled)
        take_out(&sleeper);
    spin_unlock(lock_of(cond));
    scope__mutex_relock(self, mutex);
    if (!signalled)
        return scope__fail_cancelled();
    return sleeper.by_broadcast ? scope__unless_cancelled(0) : 0;
}

static bool has_sleepers(struct scope_cond *cond)
{
    return cond && atomic_load(&sleepers_of(cond)->count);
}

/* Unlocks. Returns false if there was none. */
static bool signal_first(struct sleepers *sleepers, struct spinlock *lock)
{
    struct thread *thread = NULL;
    if (sleepers->list.first) {
        struct sleeper *first = CONTAINER(sleepers->list.first, struct sleeper, link);
        thread = first->thread;
        take_out(first);
        store_relaxed(&first->signalled, true);
    }
    spin_unlock(lock);
    if (thread)
        scope__unpark(&thread->parker);
    return thread;
}

void scope_cond_signal(struct scope_cond *cond)
{
    if (has_sleepers(cond))
        signal_first(lock_sleepers(cond), lock_of(cond));
}

void scope_cond_broadcast(struct scope_cond *cond)
{
    if (!has_sleepers(cond))
        return;
    /* All leave the variable before the first is woken, since that one may free it. */
    struct spinlock *lock = lock_of(cond);
    struct sleepers *sleepers = lock_sleepers(cond), leaving = {0};
    while (sleepers->list.first) {
        struct sleeper *first = CONTAINER(sleepers->list.first, struct sleeper, link);
        take_out(first);
        add(&leaving, first);
        first->by_broadcast = true;
    }
    while (signal_first(&leaving, lock))
        spin_lock(lock);
}
