/* Waits on a futex word: locks, conditions, semaphores and joins. */
#pragma once

#include "analysis/runtimes/runtime.h"
#include "analysis/waits/interruptions.h"

/* If the thread sleeps on a private word with no timeout, sets the wait's `ways` or its `waker`. */
void futex_find_ways(const struct interruptions *interruptions, const struct thread_entry *thread,
                     const struct entry_point *entry, const struct runtime_wait *runtime,
                     struct wait *wait);
