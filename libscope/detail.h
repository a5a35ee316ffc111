/* Tasks with options: restarts, dedicated threads, destructors, handles and futures. */
#pragma once

#include "state.h"

typedef int future_fn(struct scope *s, void *arg, void *result);

struct scope_task {
    struct scope *scope;
    struct scope_task_options options;
    void (*fn)(void); /* a future_fn if there is a result, or else a scope_fn */
    void *arg, *result;
    size_t result_size;
    atomic_int references;
    atomic_int state; /* enum scope_task_state; a final one publishes `outcome` and `result` */
    atomic_bool ready, claimed;
    bool shared; /* it has a handle, and so can be cancelled alone */
    bool has_result;
    bool incomplete;             /* as its task was at the end */
    int restarts;                /* so far */
    struct dedicated *dedicated; /* from the start of its own thread until that is joined */
    struct outcome outcome;
    struct wait_list waiters;
    struct list stop_waits; /* see stopping.c */
    struct cancel_node node;
    struct link link; /* in scope->handles */
};

static inline struct job detail_job(struct scope_task *detail, const char *site)
{
    return (struct job){.scope = detail->scope,
                        .site = site,
                        .flags = JOB_DETAILED | (detail->options.daemon ? JOB_DAEMON : 0) |
                                 (detail->shared ? JOB_SHARED : 0),
                        .arg = detail};
}

/* Whether the scope can do without the rest of this task's work. `detail` may be NULL. */
static inline bool detail_is_dispensable(const struct scope_task *detail)
{
    return detail && (detail->options.daemon || load_relaxed(&detail->node.cause));
}

/* The handle of a task for which there was no memory. */
extern struct scope_task detail_out_of_memory;

/* Has one reference, for its job. Returns NULL if memory has run out. */
struct scope_task *detail_new(struct scope *s, void (*fn)(void), void *arg, size_t result_size,
                              const struct scope_task_options *options);
/* Adds the reference that the scope holds for the user. */
void detail_share(struct scope_task *detail);
void detail_release(struct scope_task *detail);
/* The same for the job's reference, once `task` has been left. */
void detail_release_after(struct thread *self, struct task *task);
/* Destroys the results that no await has taken or is about to. Their handles stay valid. */
void details_destroy_unclaimed(struct scope *s, struct outcome *outcome);
/* Publishes the outcome, and keeps its error. */
void detail_resolve(struct scope_task *detail, struct outcome outcome, bool cancelled);
/* Waits until the task is ready or has ended. */
int detail_await_ready(struct scope_task *detail);

/* Makes `task` the one that runs `detail`. */
void detail_describe(struct task *task, struct scope_task *detail);
/* Calls the task's function once. */
int detail_call(struct task *task);
/* Enters `task`. The caller leaves it, then drops the job's reference. */
void detail_run(struct thread *self, struct task *task, struct scope_task *detail);
/* Drops the job's reference. */
void detail_discard(struct scope_task *detail, struct outcome refusal);
