/*
 * core/ holds scopes and tasks: opening, spawning, running, joining, and what a scope returns.
 *
 * Everything that a thread is doing is in plain structs behind one thread-local pointer, so that a
 * debugger can read it from a stopped process:
 *
 *   thread -> context (a task) -> outer -> ...   the tasks and bodies on this thread's stack
 *   task -> scope -> body.outer -> scope ...     the scopes above a task, across threads
 *
 * Tasks and scopes live on the stacks of the threads that run them. scopecheck proves leaks from
 * the fields that debug/ledger.c lists.
 */
#pragma once

#include "core/alarm.h"
#include "core/limit.h"
#include "core/result.h"
#include "core/task.h"
#include "scope_ledger.h"

/* Grouped so that what every task reads shares no cache line with what the owner writes. */
struct scope {
    struct job_group group;   /* its opener is the owner */
    _Atomic int64_t deadline; /* its own, or SCOPE_FOREVER; moves under the pool's lock */
    uintptr_t stack_bound;    /* the owner's stack below this address dies before the join */
    scope_failure_fn *on_failure;
    void *on_failure_arg;
    unsigned char policy;
    bool limited, alarmed, has_prize;
    atomic_bool shutting_down;
    const void *key; /* or NULL */
    void *value;
    struct cancel_node node;

    /* Unfinished tasks number `owned` plus `pending`, less PENDING_BIAS until `joining`. */
    _Alignas(CACHE_LINE) int64_t owned;
    struct task body;
    struct ledger_scope ledger; /* see checker.h */

    _Alignas(CACHE_LINE) _Atomic int64_t pending;
    struct spinlock lock; /* guards the next four */
    struct result result;
    struct cleanup *cleanups, *memory;
    struct list handles;

    struct alarm alarm; /* set only if `alarmed` */
    struct prize prize; /* set only if `has_prize` */
    struct limit limit; /* set only if `limited` */
};

static inline struct scope *group_scope(struct job_group *group)
{
    return CONTAINER(group, struct scope, group);
}

static inline bool is_inherited(const struct scope *s)
{
    return group_is_inherited(&s->group);
}

static inline void task_init(struct task *task, struct thread *self, struct scope *s,
                             const char *site, enum task_kind kind)
{
    task->outer = thread_task(self);
    task->scope = s;
    task->context.origin.site = site;
    task->node = &s->node;
    task->context.origin.name = NULL;
    task->handle = NULL;
    task->context.recover = NULL;
    task->context.last.outcome = (struct outcome){0};
    task->context.last.met_shutdown = false;
    task->cleanups = NULL;
    task->on_cancel = NULL;
    task->awaiters = 0;
    task->identity = 0;
    task->incomplete = 0;
    task->holds_slot = task->in_handler = false;
    task->kind = kind;
}

/* The task or body whose end must wait for this one's. */
static inline struct task *task_parent(const struct task *task)
{
    return task->kind == TASK_BODY ? task->outer : &task->scope->body;
}

/* The scope whose cancellation, deadline and shutdown `s` inherits, or NULL. */
static inline struct scope *scope_above(const struct scope *s)
{
    return s->node.parent ? s->body.outer->scope : NULL;
}

/* The same for the calling task. In a scope's deferred cleanups, that is the one above. */
static inline struct scope *scope_around_caller(void)
{
    const struct task *task = current_task();
    if (!task || !task->node)
        return NULL;
    return task->node == task->scope->node.parent ? scope_above(task->scope) : task->scope;
}
