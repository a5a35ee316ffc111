/*
 * A mutex is one word: its holder's identity, and three flags. A running task may overtake the
 * sleeping ones, which is fast, until one of those has waited too long.
 */
#include "sync/mutex.h"

#include <errno.h>

enum {
    CONTENDED = 1, /* the unlock must look for a sleeper */
    STARVING = 2,  /* and must then leave the mutex reserved */
    RESERVED = 4,  /* free, but only for a task that has been in its list */
};
_Static_assert((CONTENDED | STARVING | RESERVED) == LEDGER_MUTEX_FLAGS, "part of the ledger");

#define STARVES_AFTER SCOPE_MS(1)

/* Each look takes the word from the holder's cache, so the pauses between looks double. */
enum { FIRST_PAUSES = 16, MAX_PAUSES = 256 };

struct wait_list scope__mutex_lists[MUTEX_LISTS];

struct claim {
    struct wait wait;
    _Atomic uint64_t *state;
    uint64_t identity;
    int64_t since;
};

static _Atomic uint64_t *state_of(struct scope_mutex *mutex)
{
    return (_Atomic uint64_t *)&mutex->state_;
}

static inline bool take_if_free(_Atomic uint64_t *state, uint64_t identity)
{
    uint64_t unlocked = 0;
    bool taken = atomic_compare_exchange_strong(state, &unlocked, identity);
    if (likely(taken))
        announce_acquire(state);
    return taken;
}

/* An unlock clears the flags and wakes one sleeper, who sets them again for those that are left. */
static bool attempt(void *arg)
{
    const struct claim *claim = arg;
    uint64_t state = atomic_load(claim->state);
    uint64_t flags = CONTENDED | (scope_now() - claim->since > STARVES_AFTER ? STARVING : 0);
    for (;;) {
        bool held = state & ~(uint64_t)LEDGER_MUTEX_FLAGS;
        uint64_t next = held ? state | flags : claim->identity | CONTENDED;
        if (next != state && !atomic_compare_exchange_weak(claim->state, &state, next))
            continue;
        if (!held)
            announce_acquire(claim->state);
        return !held;
    }
}

static bool spin_for(const struct thread *self, _Atomic uint64_t *state, uint64_t identity)
{
    for (int pauses = FIRST_PAUSES; pauses <= MAX_PAUSES && scope__pool_may_spin(self);
         pauses *= 2) {
        for (int i = 0; i < pauses; i++)
            cpu_relax();
        if (!load_relaxed(state) && take_if_free(state, identity))
            return true;
    }
    return false;
}

/* Returns false if `node` is cancelled first. */
static bool wait_for_mutex(struct thread *self, struct scope_mutex *mutex, enum wait_kind kind,
                           struct cancel_node *node)
{
    uint64_t identity = task_identity(self);
    if (spin_for(self, state_of(mutex), identity))
        return true;
    struct waiter waiter = {.list = mutex_list_of(mutex)};
    struct claim claim = {{kind, node, SCOPE_FOREVER, attempt, &claim, .waiters = &waiter},
                          state_of(mutex),
                          identity,
                          scope_now()};
    store_relaxed(&self->awaited, mutex);
    int code = scope__wait_asleep(self, &claim.wait);
    store_relaxed(&self->awaited, NULL);
    return !code;
}

static bool is_held_by(struct scope_mutex *mutex, uint64_t identity)
{
    return (load_relaxed(state_of(mutex)) & ~(uint64_t)LEDGER_MUTEX_FLAGS) == identity;
}

__attribute__((noinline)) static int lock_slowly(struct scope_mutex *mutex)
{
    if (unlikely(!mutex))
        return scope_fail(EINVAL, "scope_mutex_lock: the mutex is NULL");
    struct thread *self = thread_self();
    if (unlikely(!self))
        return ENOMEM;
    if (unlikely(task_cancel_cause(thread_task(self))))
        return scope__fail_cancelled();
    uint64_t identity = task_identity(self);
    if (likely(take_if_free(state_of(mutex), identity)))
        return 0;
    if (is_held_by(mutex, identity))
        return scope_fail(EDEADLK, "scope_mutex_lock: this task holds the mutex already");
    if (!wait_for_mutex(self, mutex, WAIT_MUTEX, current_node()))
        return scope__fail_cancelled();
    int code = scope__unless_cancelled(0);
    if (code)
        scope_mutex_unlock(mutex);
    return code;
}

/* Makes no call that returns here, and so saves no registers. */
int scope_mutex_lock(struct scope_mutex *mutex)
{
    const struct thread *self = scope__this_thread;
    if (unlikely(!mutex || !self || is_announcing()))
        return lock_slowly(mutex);
    const struct task *task = thread_task(self);
    uint64_t identity = known_identity(self), unlocked = 0;
    bool taken = likely(identity) && likely(!task || (task->node && cancel_is_clear(task->node))) &&
                 atomic_compare_exchange_strong(state_of(mutex), &unlocked, identity);
    return likely(taken) ? 0 : lock_slowly(mutex);
}

int scope_mutex_trylock(struct scope_mutex *mutex)
{
    if (!mutex)
        return scope_fail(EINVAL, "scope_mutex_trylock: the mutex is NULL");
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    return take_if_free(state_of(mutex), task_identity(self)) ? 0 : fail_bare(EBUSY);
}

void scope__mutex_relock(struct thread *self, struct scope_mutex *mutex)
{
    if (!take_if_free(state_of(mutex), task_identity(self)))
        wait_for_mutex(self, mutex, WAIT_RELOCK, NULL);
}

int scope__mutex_check_held(struct scope_mutex *mutex, const char *caller)
{
    struct thread *self = scope__this_thread;
    if (mutex && self && is_held_by(mutex, task_identity(self)))
        return 0;
    int code = scope_fail(EPERM, "%s: this task does not hold the mutex", caller);
    struct task *task = current_task();
    return task && task->node ? scope__result_refuse(task->scope, code) : code;
}

static struct link *first_waiter(const struct wait_list *list, const struct scope_mutex *mutex)
{
    struct link *link = list->waiters.first;
    while (link && load_relaxed(&CONTAINER(link, struct waiter, link)->thread->awaited) != mutex)
        link = link->next;
    return link;
}

__attribute__((noinline)) static int unlock_slowly(struct scope_mutex *mutex)
{
    int code = scope__mutex_check_held(mutex, "scope_mutex_unlock");
    if (code)
        return code;
    announce_release(state_of(mutex));
    struct wait_list *list = mutex_list_of(mutex);
    spin_lock(&list->lock);
    struct link *link = first_waiter(list, mutex);
    struct thread *sleeper = link ? scope__wait_take(link) : NULL;
    bool starving = sleeper && load_relaxed(state_of(mutex)) & STARVING;
    atomic_store(state_of(mutex), starving ? RESERVED : 0);
    spin_unlock(&list->lock);
    if (sleeper)
        scope__unpark(&sleeper->parker);
    return 0;
}

int scope_mutex_unlock(struct scope_mutex *mutex)
{
    const struct thread *self = scope__this_thread;
    uint64_t identity = likely(mutex && self && !is_announcing()) ? known_identity(self) : 0;
    bool done = likely(identity) && atomic_compare_exchange_strong(state_of(mutex), &identity, 0);
    return likely(done) ? 0 : unlock_slowly(mutex);
}
