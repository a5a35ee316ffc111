#include "sync.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { AWAKE, NOTIFIED, PARKED };
enum { SPIN_ROUNDS = 200, YIELD_ROUNDS = 4 };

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
    park(&(struct parker){AWAKE}, time_after(nanoseconds));
}

void back_off(unsigned *round)
{
    if (++*round < SPIN_ROUNDS)
        cpu_relax();
    else if (*round < SPIN_ROUNDS + YIELD_ROUNDS)
        sched_yield();
    else
        nap(MICROSECONDS(50)); /* yielding never lets in a thread of lower priority */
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

static void futex(struct parker *parker, int operation, int value, const struct timespec *time)
{
    int saved = errno;
    syscall(SYS_futex, &parker->state, operation, value, time, NULL, FUTEX_BITSET_MATCH_ANY);
    errno = saved;
}

void park(struct parker *parker, int64_t deadline)
{
    struct timespec time = {deadline / SCOPE_SECONDS(1), deadline % SCOPE_SECONDS(1)};
    if (atomic_exchange(&parker->state, PARKED) != NOTIFIED)
        futex(parker, FUTEX_WAIT_BITSET_PRIVATE, PARKED, deadline == SCOPE_FOREVER ? NULL : &time);
    /* An exchange, so that the caller sees the cause of any notification that this erases. */
    atomic_exchange(&parker->state, AWAKE);
}

void unpark(struct parker *parker)
{
    if (atomic_exchange(&parker->state, NOTIFIED) == PARKED)
        futex(parker, FUTEX_WAKE_PRIVATE, 1, NULL);
}
