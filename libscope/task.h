/* A running task or body: entering and leaving it, panics, and its cleanups. */
#pragma once

#include "landing.h"

struct cleanup {
    struct cleanup *next;
    scope_cleanup_fn *run;
    void *arg;
    _Alignas(max_align_t) unsigned char memory[];
};

/* Set while scope_dump() reads other threads' tasks, which must not end meanwhile. */
extern atomic_bool tasks_frozen;

static inline void task_init(struct task *task, struct thread *self, struct scope *s,
                             const char *site, enum task_kind kind)
{
    task->outer = load_relaxed(&self->task);
    task->scope = s;
    task->site = site;
    task->node = &s->node;
    task->name = NULL;
    task->detail = NULL;
    task->recover = NULL;
    task->last.outcome = (struct outcome){0};
    task->cleanups = NULL;
    task->on_cancel = NULL;
    task->awaiters = 0;
    task->holds_slot = task->incomplete = task->in_handler = false;
    task->kind = kind;
}

static inline void task_enter(struct thread *self, struct task *task)
{
    announce_release(&self->task);
    store_release(&self->task, task);
}

static inline void task_leave(struct thread *self, struct task *task)
{
    if (unlikely(task->last.outcome.error))
        scope_error_release(task->last.outcome.error);
    store_release(&self->task, task->outer);
    light_fence(); /* a dump either misses this task or is seen here */
    for (unsigned round = 0; unlikely(load_acquire(&tasks_frozen));)
        back_off(&round);
    announce_acquire(&tasks_frozen);
}

/* Returns false if `cleanup` panics. The panic then replaces `*outcome`, which becomes its cause.
 */
bool task_clean(struct task *task, scope_cleanup_fn *cleanup, void *arg, struct outcome *outcome);
void task_run_cleanups(struct task *task, struct cleanup **list, struct outcome *outcome);

static inline bool task_ended_plainly(const struct task *task, int code)
{
    return likely(!code && !task->cleanups && !task->on_cancel);
}

/* Runs the task's cleanups and returns its outcome, which the caller releases. */
struct outcome task_conclude(struct task *task, int code);

/* Whether `pointer` is into the part of this thread's stack that is below `bound`. */
static inline bool is_local_below(const void *pointer, uintptr_t bound)
{
    /* A larger gap means that the caller is on another stack, such as a coroutine's. */
    const uintptr_t max_depth = 16 << 20;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return unlikely((uintptr_t)pointer - here < bound - here && bound - here < max_depth);
}

/* Whether `pointer` is to a local, or the caller's copied argument, that dies before `s` joins. */
bool dies_before_join(const struct thread *self, const struct scope *s, const void *pointer);

/* Whether `pointer` is to a local that dies before the cleanups of `task`, the caller, run. */
bool dies_with(const struct task *task, const void *pointer);

/* Sets the last error to one that names the remedies. */
int fail_dying_argument(void);
