/* Reads a thread's futex call. */
#pragma once

#include "target/snapshot.h"

#include <linux/futex.h>
#include <sys/syscall.h>

static inline int futex_command(const struct thread *thread)
{
    return (int)thread->arguments[1] & FUTEX_CMD_MASK;
}

static inline uint64_t futex_address(const struct thread *thread)
{
    return cpu_untag(thread->arguments[0]);
}

/* The value that the word had when the thread went to sleep. Not for priority inheritance. */
static inline uint32_t futex_expected(const struct thread *thread)
{
    return (uint32_t)thread->arguments[2];
}

/* Whether only a call that says the same, from this process, can end the wait. */
static inline bool futex_is_private(const struct thread *thread)
{
    return thread->arguments[1] & FUTEX_PRIVATE_FLAG;
}

static inline bool futex_inherits_priority(const struct thread *thread)
{
    return futex_command(thread) == FUTEX_LOCK_PI || futex_command(thread) == FUTEX_LOCK_PI2;
}

static inline bool in_futex_wait(const struct thread *thread)
{
    return thread->syscall == SYS_futex &&
           (futex_command(thread) == FUTEX_WAIT || futex_command(thread) == FUTEX_WAIT_BITSET ||
            futex_inherits_priority(thread));
}

static inline bool in_untimed_futex_wait(const struct thread *thread)
{
    return in_futex_wait(thread) && !thread->arguments[3];
}
