/* Locks that are held for a few instructions. */
#pragma once

#include "base/atomics.h"

/* One step of waiting for a thread that is a few instructions from done, but may be preempted. */
void scope__back_off(unsigned *round);

/* Unlocking is one store, so the next holder may free the lock at once. */
struct spinlock {
    atomic_bool held;
};

void scope__spin_lock_contended(struct spinlock *lock);

static inline void spin_lock(struct spinlock *lock)
{
    if (unlikely(atomic_exchange_explicit(&lock->held, true, memory_order_acquire)))
        scope__spin_lock_contended(lock);
    announce_acquire(lock);
}

static inline void spin_unlock(struct spinlock *lock)
{
    announce_release(lock);
    store_release(&lock->held, false);
}
