#include "job.h"

#include "cancel.h"
#include "detail.h"
#include "error.h"
#include "limit.h"
#include "task.h"
#include "verdict.h"

void pending_subtract(struct scope *s, int64_t weight)
{
    struct thread *owner = s->owner;
    announce_release(&s->pending);
    if ((atomic_fetch_sub(&s->pending, weight) - weight) % DAEMON_WEIGHT == 0)
        unpark(&owner->parker);
}

struct handler_call {
    scope_failure_fn *handler;
    void *arg;
    const struct scope_error *error;
};

static void call_handler(void *arg)
{
    const struct handler_call *call = arg;
    call->handler(call->error, call->arg);
}

bool job_was_handled(const struct task *task, struct outcome failure)
{
    return failure.error && failure.error == task->last.outcome.error && task->last.handled;
}

bool job_handle_failure(struct task *task, struct outcome *failure)
{
    struct handler_call call = {task->scope->on_failure, task->scope->on_failure_arg, NULL};
    if (task->detail && task->detail->options.on_failure) {
        call.handler = task->detail->options.on_failure;
        call.arg = task->detail->options.on_failure_arg;
    }
    /* A handler that got its own failure would never end. */
    if (!call.handler || task->in_handler || !failure->code || is_cancellation(task, *failure))
        return false;
    if (job_was_handled(task, *failure))
        return true;
    struct scope_error spare;
    call.error = outcome_show(*failure, &spare);
    task->in_handler = true;
    bool handled = task_clean(task, call_handler, &call, failure);
    task->in_handler = false;
    return handled;
}

bool job_report(struct task *task, struct outcome outcome, bool handled)
{
    const struct scope_task *detail = task->detail;
    if (!outcome.code)
        return !task->incomplete && !(detail && detail->options.daemon);
    if (is_cancellation(task, outcome)) {
        if (!detail_is_dispensable(detail))
            verdict_cut_short(task->scope, task_cancel_cause(task));
        return false;
    }
    if (!handled)
        verdict_record(task->scope, outcome, FROM_TASK);
    return !handled;
}

void job_pass_up_failure(int code)
{
    struct task *task = current_task();
    if (!task || is_inherited(task->scope)) {
        error_print_after("libscope: unhandled error: ", scope_last_error(), stderr);
        return;
    }
    struct outcome failure = last_failure(code), seen = outcome_keep(failure);
    bool handled = job_handle_failure(task, &seen);
    if (job_report(task, seen, handled)) {
        task->incomplete = true;
        verdict_enforce(task->scope, seen, FROM_TASK);
    }
    scope_error_release(seen.error);
    fail_with(failure); /* the handler may have set another */
    task->last.handled = handled;
}

static void conclude(struct task *task, int code)
{
    if (is_inherited(task->scope))
        return;
    struct outcome outcome = task_conclude(task, code);
    bool handled = job_handle_failure(task, &outcome);
    if (job_report(task, outcome, handled))
        verdict_enforce(task->scope, outcome, FROM_TASK);
    scope_error_release(outcome.error);
}

static void forbid_unwinding(const bool *returned)
{
    if (unlikely(!*returned))
        die("a task was left without returning. Catch a C++ exception inside the task, and return "
            "scope_fail(). Only pthread_exit() is allowed, with SCOPE_TASK(.dedicated = true)");
}

void job_run(struct thread *self, struct job *job)
{
    bool returned __attribute__((cleanup(forbid_unwinding))) = false;
    struct scope *s = job->scope;
    struct task task;
    task_init(&task, self, s, job->site, TASK_SPAWNED);
    task.holds_slot = job->flags & JOB_SLOT;
    if (unlikely(job->flags & JOB_DETAILED)) {
        detail_run(self, &task, job->arg);
    } else {
        task_enter(self, &task);
        int code = unlikely(cancel_cause(&s->node)) && !verdict_starts_all(s)
                       ? SCOPE_ECANCELED
                       : task_call(&task, job->fn, job->flags & JOB_COPY ? job->copy : job->arg);
        if (!task_ended_plainly(&task, code) || unlikely(s->policy == SCOPE_FIRST_SUCCESS))
            conclude(&task, code);
    }
    task_leave(self, &task);
    if (unlikely(job->flags & (JOB_SLOT | JOB_DETAILED)) && !is_inherited(s)) {
        if (task.detail)
            detail_release_after(self, &task);
        if (task.holds_slot)
            limit_release(s);
    }
    store_relaxed(&self->progress, load_relaxed(&self->progress) + 1);
    returned = true; /* NOLINT(clang-analyzer-deadcode.DeadStores): the cleanup reads it */
}

int fail_unqueued(int code)
{
    return scope_fail(code, "scope: cannot start the task: %s", strerror(code));
}

int job_refuse(struct job *job, int code)
{
    struct scope *s = job->scope;
    const struct scope_error *cause = code == SCOPE_ECANCELED ? cancel_cause(&s->node) : NULL;
    struct outcome refusal = cause ? (struct outcome){.code = code} : last_failure(code);
    if (!cause)
        verdict_record(s, refusal, FROM_REFUSAL);
    else if (!(job->flags & JOB_DAEMON))
        verdict_cut_short(s, cause);
    if (job->flags & JOB_DETAILED)
        detail_discard(job->arg, refusal);
    if (!cause)
        verdict_enforce(s, refusal, FROM_REFUSAL);
    scope_error_release(refusal.error);
    return code;
}

void job_strand(struct job *job, int code)
{
    struct scope *s = job->scope;
    if (!s) {
        job->fn(NULL, job->arg);
        return;
    }
    struct scope_task *detail = job->flags & JOB_DETAILED ? job->arg : NULL;
    if (detail && detail->dedicated) {
        detail->options.restarts = detail->restarts; /* the pause would hold up the caller */
        job_run(this_thread, job);
        pending_subtract(s, job_weight(job));
        return;
    }
    scope_fail(code, "scope: no thread for %s at %s, and every other is blocked: %s",
               site_name(job->site), job->site, strerror(code));
    job_refuse(job, cancel_cause(&s->node) ? SCOPE_ECANCELED : code);
    if (job->flags & JOB_SLOT)
        limit_release(s);
    pending_subtract(s, job_weight(job));
}
