#include "limit.h"

#include "error.h"
#include "job.h"
#include "pool.h"
#include "thread.h"
#include "wait.h"

#include <errno.h>

/* The counters are sequentially consistent: whoever frees a slot or wants one sees the other. */

void limit_open(struct limit *limit, int slots)
{
    *limit = (struct limit){.free_slots = slots};
}

bool limit_try_take(struct limit *limit)
{
    int slots = atomic_load(&limit->free_slots);
    while (slots > 0)
        if (atomic_compare_exchange_weak(&limit->free_slots, &slots, slots - 1)) {
            announce_acquire(limit);
            return true;
        }
    return false;
}

static bool attempt_take(void *limit)
{
    return limit_try_take(limit);
}

bool limit_wait(struct thread *self, struct limit *limit)
{
    return wait_for(self, WAIT_CANCELLABLE, &limit->spawners, attempt_take, limit);
}

static bool take_postponed(struct limit *limit, struct job *job)
{
    if (likely(!atomic_load(&limit->backlog_count)))
        return false;
    spin_lock(&limit->lock);
    bool taken = ring_count(&limit->backlog) && limit_try_take(limit);
    if (taken) {
        ring_take_oldest(&limit->backlog, job);
        atomic_fetch_sub(&limit->backlog_count, 1);
    }
    spin_unlock(&limit->lock);
    return taken;
}

static void start_postponed(struct scope *s)
{
    for (struct job job; take_postponed(&s->limit, &job);) {
        job.flags |= JOB_SLOT;
        struct thread *self = thread_self();
        int code = self ? pool_push(self, &job) : ENOMEM;
        if (code) {
            atomic_fetch_add(&s->limit.free_slots, 1);
            job_refuse(&job, fail_unqueued(code));
            pending_subtract(s, job_weight(&job));
        }
    }
}

/* Tasks that have started come first: they hold threads. Whoever gets a slot will release it. */
static void offer_slots(struct scope *s)
{
    struct limit *limit = &s->limit;
    if (unlikely(atomic_load(&limit->resumers.count))) {
        wake(&limit->resumers, false);
        return;
    }
    start_postponed(s);
    wake_one(&limit->spawners);
}

void limit_release(struct scope *s)
{
    announce_release(&s->limit);
    atomic_fetch_add(&s->limit.free_slots, 1);
    offer_slots(s);
}

bool limit_postpone(struct scope *s, const struct job *job)
{
    struct limit *limit = &s->limit;
    spin_lock(&limit->lock);
    bool room = ring_reserve(&limit->backlog, 1);
    if (room) {
        ring_push(&limit->backlog, job);
        atomic_fetch_add(&limit->backlog_count, 1);
    }
    spin_unlock(&limit->lock);
    start_postponed(s);
    return room;
}

struct task *limit_member(const struct scope *s)
{
    struct task *task = current_task();
    while (task && task->scope != s)
        task = task_parent(task);
    return task && task->kind != TASK_BODY ? task : NULL;
}

/* Several tasks nested in the member may wait at once: the first lends, and the last reclaims. */
void limit_lend(struct task *member)
{
    struct limit *limit = &member->scope->limit;
    spin_lock(&limit->lock);
    bool held = member->holds_slot;
    member->holds_slot = false;
    member->awaiters++;
    spin_unlock(&limit->lock);
    if (held)
        limit_release(member->scope);
}

void limit_reclaim(struct thread *self, struct task *member)
{
    struct limit *limit = &member->scope->limit;
    spin_lock(&limit->lock);
    bool last = --member->awaiters == 0;
    spin_unlock(&limit->lock);
    if (!last)
        return;
    if (!limit_try_take(limit))
        wait_for(self, WAIT_SLOT, &limit->resumers, attempt_take, limit);
    spin_lock(&limit->lock);
    bool needed = !member->holds_slot && !member->awaiters;
    member->holds_slot |= needed;
    spin_unlock(&limit->lock);
    if (needed)
        offer_slots(member->scope); /* there may be more, which the wake-up kept from the backlog */
    else
        limit_release(member->scope);
}
