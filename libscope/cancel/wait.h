/* Waiting inside the library: spin briefly, hand the core to another thread, then sleep. */
#pragma once

#include "cancel/cancel.h"

/* scopecheck proves leaks from these, by the rules in docs/proof.md: a new kind must fit them. */
enum wait_kind {
    WAIT_CANCELLABLE = WAIT_FIRST_OF_CLIENT, /* ends if the task's node is cancelled */
    WAIT_JOIN,     /* for the tasks of the task's scope, or a proxy for its thread */
    WAIT_SLOT,     /* for a slot that it lent out */
    WAIT_STOPPING, /* for the end of a cancelled task, or of a cancel callback */
};

struct wait_list {
    struct spinlock lock;
    atomic_int count;
    struct list waiters;
};

/* Tries the operation that is waited for. Must read with sequential consistency; see
 * wait_wake_one(). */
typedef bool attempt_fn(void *arg);

/*
 * Repeats `attempt` until it succeeds, sleeping on `list`, or until unparked if that is NULL.
 * Returns false only if `node` is cancelled: the calling task's for WAIT_CANCELLABLE, or else NULL.
 */
bool scope__wait_for(struct thread *self, enum wait_kind kind, struct cancel_node *node,
                     struct wait_list *list, attempt_fn *attempt, void *arg);

/* For waits in the kernel. */
void scope__wait_begin(struct thread *self, enum wait_kind kind);
void scope__wait_end(struct thread *self);

void scope__wait_wake(struct wait_list *list, bool all);

/*
 * Call after a sequentially consistent write that lets an attempt succeed. A waiter counts itself
 * before its attempt, so one of the two sees the other.
 */
static inline void wait_wake_one(struct wait_list *list)
{
    if (unlikely(atomic_load(&list->count)))
        scope__wait_wake(list, false);
}

static inline void wait_wake_all(struct wait_list *list)
{
    if (atomic_load(&list->count))
        scope__wait_wake(list, true);
}
