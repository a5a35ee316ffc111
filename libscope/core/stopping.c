/* Joining a task that is being cancelled. The joiner's own cancellation does not end that wait. */
#include "core/handle.h"

/* Listed in the target's `stop_waits`, under the pool's lock. */
struct stop_wait {
    struct link link;
    const struct task *joiner;
    struct stop_wait *next_to_visit;
    uint64_t visited_by;
};

/*
 * The target's end can end its scope, and with it the nodes that cancel_cause() reads. But a target
 * that has a waiter takes the list's lock after it resolves, and so cannot get that far meanwhile.
 */
static bool is_stopping(struct scope_task *target, attempt_fn *has_ended)
{
    atomic_fetch_add(&target->waiters.count, 1);
    spin_lock(&target->waiters.lock);
    bool stopping = has_ended(target) || cancel_cause(&target->node);
    spin_unlock(&target->waiters.lock);
    atomic_fetch_sub(&target->waiters.count, 1);
    return stopping;
}

/* Visits each task that cannot end before the joiner does: those around it, and their joiners. */
static bool would_deadlock(struct stop_wait *start, const struct scope_task *target)
{
    static uint64_t searches;
    uint64_t search = ++searches;
    struct stop_wait *last = start;
    for (const struct stop_wait *wait = start; wait; wait = wait->next_to_visit) {
        for (const struct task *task = wait->joiner; task; task = task_parent(task)) {
            if (task->handle == target)
                return true;
            struct link *link = task->handle ? task->handle->stop_waits.first : NULL;
            for (; link; link = link->next) {
                struct stop_wait *other = CONTAINER(link, struct stop_wait, link);
                if (other->visited_by == search)
                    continue;
                other->visited_by = search;
                other->next_to_visit = NULL;
                last = last->next_to_visit = other;
            }
        }
    }
    return false;
}

bool scope__stopping_wait(struct thread *self, struct scope_task *target, attempt_fn *has_ended)
{
    if (!is_stopping(target, has_ended))
        return false;
    struct stop_wait wait = {.joiner = thread_task(self)};
    scope__pool_lock();
    bool safe = !would_deadlock(&wait, target);
    if (safe)
        list_append(&target->stop_waits, &wait.link);
    scope__pool_unlock();
    if (!safe)
        return false;

    scope__wait_for(self, WAIT_STOPPING, NULL, &target->waiters, has_ended, target);
    scope__pool_lock();
    list_remove(&target->stop_waits, &wait.link);
    scope__pool_unlock();
    return true;
}
