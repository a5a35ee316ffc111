/* A lock of our own: TSan would take a pthread mutex for synchronisation by the program.
 *
 * Its holder must have every signal blocked, which also holds off asynchronous cancellation.
 * Otherwise the thread could be carried off with the lock held, or come back for it. */
#pragma once

#include "shim/sys/kernel.h"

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

struct holding {
    atomic_int *word;
    uint64_t blocked;
};

static inline struct holding hold(atomic_int *word)
{
    KEEP_ERRNO;
    struct holding holding = {word, block_signals()};
    lock(word);
    return holding;
}

static inline void let_go(const struct holding *holding)
{
    KEEP_ERRNO;
    unlock(holding->word);
    restore_signals(holding->blocked);
}

/* Blocks signals and holds the lock until the enclosing block ends. */
#define LOCKED(word) __attribute__((cleanup(let_go))) const struct holding holding = hold(word)
