/* Waiting inside the library: spin briefly, hand the core to another thread, then sleep. */
#pragma once

#include "state.h"

/* Tries the operation that is waited for. Must read with sequential consistency; see wake_one(). */
typedef bool attempt_fn(void *subject);

/*
 * Repeats `attempt` until it succeeds, sleeping on `list`, or until unparked if that is NULL.
 * Returns false only if `kind` is WAIT_CANCELLABLE and the calling task is cancelled.
 */
bool wait_for(struct thread *self, enum thread_wait kind, struct wait_list *list,
              attempt_fn *attempt, void *subject);

/* For waits in the kernel. */
void wait_begin(struct thread *self, enum thread_wait kind);
void wait_end(struct thread *self);

void wake(struct wait_list *list, bool all);

/*
 * Call after a sequentially consistent write that lets an attempt succeed. A waiter counts itself
 * before its attempt, so one of the two sees the other.
 */
static inline void wake_one(struct wait_list *list)
{
    if (unlikely(atomic_load(&list->count)))
        wake(list, false);
}

static inline void wake_all(struct wait_list *list)
{
    if (atomic_load(&list->count))
        wake(list, true);
}
