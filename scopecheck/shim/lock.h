/* A lock of our own: TSan would take a pthread mutex for synchronisation by the program. */
#pragma once

#include "shim/shim.h"

#include <linux/futex.h>

enum { LOCK_FREE, LOCK_HELD, LOCK_CONTENDED };

static inline void lock(atomic_int *word)
{
    int expected = LOCK_FREE;
    if (atomic_compare_exchange_strong(word, &expected, LOCK_HELD))
        return;
    KEEP_ERRNO;
    while (atomic_exchange(word, LOCK_CONTENDED) != LOCK_FREE)
        kernel(SYS_futex, word, FUTEX_WAIT_PRIVATE, LOCK_CONTENDED, NULL);
}

static inline void unlock(atomic_int *word)
{
    if (atomic_exchange(word, LOCK_FREE) == LOCK_CONTENDED)
        kernel(SYS_futex, word, FUTEX_WAKE_PRIVATE, 1);
}
