/* Semaphores. The count changes under the list's lock, so a task that gets one may free it at once.
 */
#include "core/core.h"

#include <errno.h>

_Static_assert(sizeof(struct wait_list) <= sizeof((struct scope_sem){0}.waiters_),
               "part of the ABI");

static struct wait_list *waiters_of(struct scope_sem *sem)
{
    return (struct wait_list *)sem->waiters_;
}

static atomic_size_t *count_of(struct scope_sem *sem)
{
    return (atomic_size_t *)&sem->count_;
}

/* Forgets any waiters from before a fork, who would use up the child's wake-ups. */
static struct wait_list *lock_waiters(struct scope_sem *sem)
{
    struct wait_list *list = waiters_of(sem);
    spin_lock(&list->lock);
    if (unlikely(list->generation != (uint16_t)scope__fork_generation)) {
        list->generation = (uint16_t)scope__fork_generation;
        list->waiters = (struct list){0};
        store_relaxed(&list->count, 0);
    }
    return list;
}

static bool take_one(void *sem)
{
    if (!atomic_load(count_of(sem)))
        return false;
    spin_lock(&waiters_of(sem)->lock);
    size_t count = load_relaxed(count_of(sem));
    if (count)
        store_relaxed(count_of(sem), count - 1);
    spin_unlock(&waiters_of(sem)->lock);
    return count;
}

static bool wait_for_one(struct thread *self, struct scope_sem *sem)
{
    spin_unlock(&lock_waiters(sem)->lock);
    return scope__wait_for(self, WAIT_CANCELLABLE, current_node(), waiters_of(sem), take_one, sem);
}

int scope_sem_wait(struct scope_sem *sem)
{
    if (!sem)
        return scope_fail(EINVAL, "scope_sem_wait: the semaphore is NULL");
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    if (scope_cancelled() || !(take_one(sem) || wait_for_one(self, sem)))
        return scope__fail_cancelled();
    int code = scope__unless_cancelled(0);
    if (unlikely(code))
        scope_sem_post(sem);
    return code;
}

int scope_sem_trywait(struct scope_sem *sem)
{
    if (!sem)
        return scope_fail(EINVAL, "scope_sem_trywait: the semaphore is NULL");
    return take_one(sem) ? 0 : fail_bare(EAGAIN);
}

void scope_sem_post(struct scope_sem *sem)
{
    if (!sem)
        return;
    struct wait_list *list = lock_waiters(sem);
    store_relaxed(count_of(sem), load_relaxed(count_of(sem)) + 1);
    struct thread *sleeper = list->waiters.first ? scope__wait_take(list->waiters.first) : NULL;
    spin_unlock(&list->lock);
    if (sleeper)
        scope__unpark(&sleeper->parker);
}
