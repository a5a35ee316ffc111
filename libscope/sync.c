#include "sync.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { AWAKE, NOTIFIED, PARKED };
enum { SPIN_ROUNDS = 400 };

bool have_membarrier;

/* Registering is instant while the process has one thread, and slow later. Children inherit it. */
__attribute__((constructor(101))) static void register_membarrier(void)
{
    int saved = errno;
    have_membarrier = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
    errno = saved;
}

void full_fence(void)
{
    __sync_synchronize();
}

void heavy_fence(void)
{
    full_fence();
    /* A sandbox that was entered since may refuse the call. No store stays buffered this long. */
    if (have_membarrier && syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        for (int64_t until = time_after(SCOPE_MS(1)); scope_now() < until;)
            nap(SCOPE_MS(1));
}

int64_t scope_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return SCOPE_SECONDS(now.tv_sec) + now.tv_nsec;
}

int64_t time_after(int64_t nanoseconds)
{
    int64_t time;
    return __builtin_add_overflow(scope_now(), nanoseconds, &time) ? SCOPE_FOREVER : time;
}

/* Unlike nanosleep(), this is no pthread cancellation point. */
void nap(int64_t nanoseconds)
{
    gate_wait(&(struct gate){.open = false}, time_after(nanoseconds));
}

void back_off(unsigned *round)
{
    if (++*round < SPIN_ROUNDS)
        cpu_relax();
    else
        nap(MICROSECONDS(20)); /* a yield could give a whole time slice to a stranger */
}

void die(const char *message)
{
    fprintf(stderr, "libscope: %s\n", message);
    abort();
}

void spin_lock_contended(struct spinlock *lock)
{
    unsigned round = 0;
    do
        back_off(&round);
    while (load_relaxed(&lock->held) ||
           atomic_exchange_explicit(&lock->held, true, memory_order_acquire));
}

static void futex(atomic_int *word, int operation, int value, const struct timespec *time)
{
    int saved = errno;
    syscall(SYS_futex, word, operation, value, time, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = saved;
}

static void futex_wait(atomic_int *word, int value, int64_t deadline)
{
    struct timespec time = {deadline / SCOPE_SECONDS(1), deadline % SCOPE_SECONDS(1)};
    futex(word, FUTEX_WAIT_BITSET_PRIVATE, value, deadline == SCOPE_FOREVER ? NULL : &time);
}

void park(struct parker *parker, int64_t deadline)
{
    if (atomic_exchange(&parker->state, PARKED) != NOTIFIED)
        futex_wait(&parker->state, PARKED, deadline);
    /* An exchange, so that the caller sees the cause of any notification that this erases. */
    if (atomic_exchange(&parker->state, AWAKE) == NOTIFIED)
        parker->shares_core = load_relaxed(&parker->waker_cpu) == sched_getcpu();
}

void unpark(struct parker *parker)
{
    store_relaxed(&parker->waker_cpu, sched_getcpu());
    if (atomic_exchange(&parker->state, NOTIFIED) == PARKED)
        futex(&parker->state, FUTEX_WAKE_PRIVATE, 1, NULL);
}

void gate_wait(struct gate *gate, int64_t deadline)
{
    futex_wait(&gate->open, false, deadline);
}

void gate_open(struct gate *gate)
{
    atomic_store(&gate->open, true);
    futex(&gate->open, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}
