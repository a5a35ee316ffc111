/* Running a job as a task, and counting the jobs that a scope's join must wait for. */
#pragma once

#include "core/core.h"

/* scope.pending is a sum of job_weight()s. */
#define PENDING_BIAS (DAEMON_WEIGHT / 2)

static inline void pending_add(struct thread *self, struct scope *s, int64_t weight)
{
    if (likely(s->group.owner == self && !s->group.joining))
        s->owned += weight;
    else
        atomic_fetch_add_explicit(&s->pending, weight, memory_order_relaxed);
}

/* The scope may be gone when this returns. */
void scope__pending_subtract(struct job_group *group, int64_t weight);

/* Runs or skips the job and reports to its scope. The caller then uncounts it. */
void scope__run_job(struct thread *self, struct job *job);
/* Whether `task` has passed this very failure up, and a handler took it. */
bool scope__run_was_handled(const struct task *task, struct outcome failure);
/* Calls the failure handler, if there is one, which may itself panic. Returns whether it coped. */
bool scope__run_failure_handler(struct task *task, struct outcome *failure);
/* Records how a task ended. Returns whether the scope's policy must be enforced for it. */
bool scope__run_report(struct task *task, struct outcome outcome, bool handled);

/* Gives the last error to the caller's scope as a task's failure, or else prints it. */
void scope__run_pass_up_failure(int code);

/* Sets the last error for a job that pool_push() turned down. */
int scope__fail_unqueued(int code);
/* Disposes of a job that will not run, with the last error, and records that on its scope. */
int scope__run_refuse(struct job *job, int code);
/* Fails and uncounts a queued job for which no thread can be started, or runs it if it must run. */
void scope__run_strand(struct job *job, int code);
