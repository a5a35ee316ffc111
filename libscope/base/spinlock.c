#include "base/spinlock.h"

#include "arch/processor.h"
#include "base/clock.h"
#include "base/parker.h"

enum { SPIN_ROUNDS = 400 };

void scope__back_off(unsigned *round)
{
    if (++*round < SPIN_ROUNDS)
        cpu_relax();
    else
        scope__nap(MICROSECONDS(20)); /* a yield could give a whole time slice to a stranger */
}

void scope__spin_lock_contended(struct spinlock *lock)
{
    unsigned round = 0;
    do
        scope__back_off(&round);
    while (load_relaxed(&lock->held) ||
           atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
}
