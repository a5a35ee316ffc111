/*
 * Waiting for a scope's tasks, and running those that no worker has taken. The usual path is
 * inline: in a deep tree, the processor mispredicts the return from every extra call.
 */
#pragma once

#include "job.h"
#include "queue.h"
#include "settings.h"
#include "thread.h"

/* Runs `job`, and more while audits are due. False if one leaves the thread unfit for more. */
bool join_with_audits(struct thread *self, struct scope *s, struct job *job);
void join_other_threads(struct thread *self, struct scope *s);

/* True throughout join_other_threads(). */
static inline bool has_unfinished_tasks(const struct scope *s)
{
    return s->owned + load_acquire(&s->pending) != PENDING_BIAS && !is_inherited(s);
}

/* The owner runs only this scope's jobs: any other could block it long after these are done. */
static inline __attribute__((always_inline)) bool take_own_job(struct thread *self, struct scope *s,
                                                               struct job *job)
{
    return has_unfinished_tasks(s) && queue_pop(&self->queue, s, job);
}

static inline void run_own_job(struct thread *self, struct scope *s, struct job *job)
{
    job_run(self, job);
    if (likely(!s->joining))
        s->owned--; /* it was no daemon */
    else
        atomic_fetch_sub(&s->pending, job_weight(job));
    if (unlikely(!fp_mode_seems(s->fp_mode)))
        fp_mode_set(s->fp_mode);
}

static inline __attribute__((always_inline)) void run_own_jobs(struct thread *self, struct scope *s)
{
    if (!has_stack_for_task(self))
        return;
    struct loan loan = loan_begin(s->fp_mode);
    for (struct job job; take_own_job(self, s, &job);) {
        if (!audit_is_due(self, &job))
            run_own_job(self, s, &job);
        else if (!join_with_audits(self, s, &job))
            break;
    }
    loan_end(loan, s->fp_mode);
}

/* Returns early in the child of a fork. */
static inline __attribute__((always_inline)) void join_tasks(struct thread *self, struct scope *s)
{
    if (has_unfinished_tasks(s)) {
        run_own_jobs(self, s);
        if (has_unfinished_tasks(s))
            join_other_threads(self, s);
    }
    announce_acquire(&s->pending);
}
