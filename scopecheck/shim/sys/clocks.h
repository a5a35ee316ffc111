/* Threads' CPU clocks. */
#pragma once

#include "shim/sys/kernel.h"
#include "shim/sys/libc.h"

#include <time.h>

/* The kernel's ABI builds a thread's CPU clock from the complement of its id. */
enum { CLOCK_ID_SHIFT = 3, CLOCK_OF_THREAD = 6 };

static inline clockid_t clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << CLOCK_ID_SHIFT | CLOCK_OF_THREAD);
}

/* Takes no system call. 0 if the thread has ended. */
static inline pid_t tid_of(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> CLOCK_ID_SHIFT) : 0;
}

/* In nanoseconds, or 0 if the clock cannot be read. */
static inline uint64_t clock_read(clockid_t clock)
{
    struct timespec time = {0};
    kernel(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}
