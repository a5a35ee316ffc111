#include "base/parker.h"

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { AWAKE, NOTIFIED, PARKED };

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

void scope__park(struct parker *parker, int64_t deadline)
{
    if (atomic_exchange(&parker->state, PARKED) != NOTIFIED)
        futex_wait(&parker->state, PARKED, deadline);
    /* An exchange, so that the caller sees the cause of any notification that this erases. */
    if (atomic_exchange(&parker->state, AWAKE) == NOTIFIED)
        parker->shares_core = load_relaxed(&parker->waker_cpu) == sched_getcpu();
}

void scope__unpark(struct parker *parker)
{
    store_relaxed(&parker->waker_cpu, sched_getcpu());
    if (atomic_exchange(&parker->state, NOTIFIED) == PARKED)
        futex(&parker->state, FUTEX_WAKE_PRIVATE, 1, NULL);
}

void scope__gate_wait(struct gate *gate, int64_t deadline)
{
    futex_wait(&gate->open, false, deadline);
}

void scope__gate_open(struct gate *gate)
{
    atomic_store(&gate->open, true);
    futex(&gate->open, FUTEX_WAKE_PRIVATE, INT_MAX, NULL);
}

void scope__nap(int64_t nanoseconds)
{
    scope__gate_wait(&(struct gate){.open = false}, scope__time_after(nanoseconds));
}
