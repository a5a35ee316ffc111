/*
 * The tree of cancellation. Opening a node tells its parent nothing: a task pulls the news, by
 * comparing one counter in the root. Only a node that somebody listens to is linked into its
 * parent, so a cancellation visits just the waits that it ends.
 */
#pragma once

#include "state.h"

#include <limits.h>

/* Causes that need no memory. */
extern const struct scope_error *const cause_requested;
extern const struct scope_error *const cause_deadline;
extern const struct scope_error *const cause_interrupt;
extern const struct scope_error *const cause_failure;
extern const struct scope_error *const cause_won;
extern const struct scope_error *const cause_finished;

static inline void cancel_open(struct cancel_node *node, struct cancel_node *parent)
{
    node->parent = parent;
    node->root = parent ? parent->root : node;
    atomic_init(&node->cause, NULL);
    atomic_init(&node->inherited, NULL);
    atomic_init(&node->cancels, 0);
    node->depth = parent ? parent->depth + 1 : 0;
    atomic_init(&node->shallowest, UINT_MAX);
    atomic_init(&node->clear_at, parent ? load_relaxed(&parent->clear_at) : 0);
    atomic_init(&node->lock.held, false);
    atomic_init(&node->linked, false);
}

void cancel_close_slowly(struct cancel_node *node);

/* Call when nothing runs under the node any more. Its cause stays, for the caller to release. */
static inline void cancel_close(struct cancel_node *node)
{
    if (unlikely(load_relaxed(&node->linked) || load_relaxed(&node->cause)))
        cancel_close_slowly(node);
}

const struct scope_error *cancel_search(struct cancel_node *node, uint64_t cancels);

/* Why `node` is cancelled, or NULL. */
static inline const struct scope_error *cancel_cause(struct cancel_node *node)
{
    uint64_t cancels = load_acquire(&node->root->cancels);
    return likely(cancels == load_relaxed(&node->clear_at)) ? NULL : cancel_search(node, cancels);
}

static inline const struct scope_error *task_cancel_cause(const struct task *task)
{
    return task && task->node ? cancel_cause(task->node) : NULL;
}

/* The two halves of cancel(), for callers that must drop a lock before callbacks run. */
void cancel_mark(struct cancel_node *node, const struct scope_error *cause, struct list *fired);
void cancel_notify(struct list *fired);
/* Keeps `cause`. Does nothing if the node is cancelled already. */
void cancel(struct cancel_node *node, const struct scope_error *cause);
void cancel_for_reason(struct cancel_node *node, const char *reason);

/* Returns false, and needs no cancel_unlisten(), if `listener->node` is cancelled already. */
bool cancel_listen(struct cancel_listener *listener);
/* Waits if the listener is being notified. */
void cancel_unlisten(struct cancel_listener *listener);
/* Returns at the deadline or on cancellation, which wakes all of a node's sleepers in one call. */
void cancel_sleep(struct cancel_node *node, int64_t deadline);
