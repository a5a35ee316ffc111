/* Sleeping in the kernel, and waking sleepers. */
#pragma once

#include "base/atomics.h"

#include <stdint.h>

/* Where one thread sleeps. scope__park() may return early; an scope__unpark() that comes first is
 * remembered. */
struct parker {
    atomic_int state;
    atomic_int waker_cpu;
    bool shares_core; /* with the thread that last woke it, which spinning would only delay */
};

void scope__park(struct parker *parker, int64_t deadline);
/* Async-signal-safe. */
void scope__unpark(struct parker *parker);

/* Where many threads sleep until one call wakes them all. scope__gate_wait() may return early. */
struct gate {
    atomic_int open;
};

void scope__gate_wait(struct gate *gate, int64_t deadline);
void scope__gate_open(struct gate *gate);

/* Unlike nanosleep(), this is no pthread cancellation point. */
void scope__nap(int64_t nanoseconds);
