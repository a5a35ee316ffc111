/* Running a job, and counting the ones that a scope's join must wait for. */
#pragma once

#include "state.h"

/* scope.pending counts daemons above DAEMON_WEIGHT, and other tasks below. */
#define DAEMON_WEIGHT (INT64_C(1) << 40)
#define PENDING_BIAS (DAEMON_WEIGHT / 2)

static inline int64_t job_weight(const struct job *job)
{
    return unlikely(job->flags & JOB_DAEMON) ? DAEMON_WEIGHT : 1;
}

static inline void pending_add(struct thread *self, struct scope *s, int64_t weight)
{
    if (likely(s->owner == self && !s->joining))
        s->owned += weight;
    else
        atomic_fetch_add_explicit(&s->pending, weight, memory_order_relaxed);
}

/* The scope may be gone when this returns. */
void pending_subtract(struct scope *s, int64_t weight);

/* Runs or skips the job and reports to its scope. The caller then uncounts it. */
void job_run(struct thread *self, struct job *job);
/* Whether `task` has passed this very failure up, and a handler took it. */
bool job_was_handled(const struct task *task, struct outcome failure);
/* Calls the failure handler, if there is one, which may itself panic. Returns whether it coped. */
bool job_handle_failure(struct task *task, struct outcome *failure);
/* Records how a task ended. Returns whether the scope's policy must be enforced for it. */
bool job_report(struct task *task, struct outcome outcome, bool handled);

/* Gives the last error to the caller's scope as a task's failure, or else prints it. */
void job_pass_up_failure(int code);

/* Sets the last error for a job that pool_push() turned down. */
int fail_unqueued(int code);
/* Disposes of a job that will not run, with the last error, and records that on its scope. */
int job_refuse(struct job *job, int code);
/* Fails and uncounts a queued job for which no thread can be started, or runs it if it must run. */
void job_strand(struct job *job, int code);
