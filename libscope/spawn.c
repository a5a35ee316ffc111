/* Turning a spawn into a queued job, or into a refusal that loses nothing. */
#include "cancel.h"
#include "detail.h"
#include "error.h"
#include "job.h"
#include "limit.h"
#include "options.h"
#include "pool.h"
#include "task.h"
#include "thread.h"
#include "verdict.h"

#include <errno.h>
#include <limits.h>

static const struct scope_task_options defaults = {.size = sizeof defaults};

static int enqueue(struct thread *self, struct job *job, bool postpone)
{
    struct scope *s = job->scope;
    /* Counted first: a thief may finish the job before the push returns. */
    pending_add(self, s, job_weight(job));
    int code = postpone ? (limit_postpone(s, job) ? 0 : ENOMEM) : pool_push(self, job);
    if (likely(!code))
        return 0;
    job_refuse(job, fail_unqueued(code));
    if (job->flags & JOB_SLOT)
        limit_release(s);
    pending_subtract(s, job_weight(job));
    return code;
}

static bool is_turned_away(const struct job *job)
{
    return unlikely(cancel_cause(&job->scope->node)) && !verdict_starts_all(job->scope);
}

static int submit_limited(struct thread *self, struct job *job, bool no_wait)
{
    struct scope *s = job->scope;
    if (!limit_try_take(&s->limit)) {
        if (no_wait) {
            detail_discard(job->arg, (struct outcome){.code = EBUSY});
            return fail_bare(EBUSY);
        }
        /* A task that waited for a slot while it held one could deadlock its scope. */
        if (limit_member(s))
            return enqueue(self, job, true);
        if (!limit_wait(self, &s->limit))
            return verdict_starts_all(s) ? enqueue(self, job, true)
                                         : job_refuse(job, fail_cancelled());
        if (is_turned_away(job)) {
            limit_release(s);
            return job_refuse(job, fail_bare(SCOPE_ECANCELED));
        }
    }
    job->flags |= JOB_SLOT;
    return enqueue(self, job, false);
}

static int submit(struct job *job, const void *borrowed, bool no_wait)
{
    struct scope *s = job->scope;
    struct thread *self = thread_self();
    if (unlikely(!self))
        return job_refuse(job, ENOMEM);
    if (dies_before_join(self, s, borrowed))
        return job_refuse(job, fail_dying_argument());
    if (is_turned_away(job))
        return job_refuse(job, fail_bare(SCOPE_ECANCELED));
    if (unlikely(s->limited) && !(job->flags & JOB_DAEMON))
        return submit_limited(self, job, no_wait);
    return enqueue(self, job, false);
}

static int check_task(const struct scope *s, void (*fn)(void), const void *arg,
                      const struct scope_task_options *options)
{
    const char *fault = NULL;
    if (!fn)
        fault = "the task's function is NULL";
    else if (options->copy && !arg)
        fault = "the argument to copy is NULL";
    else if (options->restarts < 0 || options->backoff < 0)
        fault = ".restarts and .backoff must not be negative";
    else if (options->stack_size && !options->dedicated)
        fault = ".stack_size needs .dedicated";
    else if (options->stack_size && options->stack_size < (size_t)PTHREAD_STACK_MIN)
        fault = ".stack_size is below PTHREAD_STACK_MIN";
    else if (options->on_failure && s->policy != SCOPE_SUPERVISE)
        fault = ".on_failure needs a scope with SCOPE_SUPERVISE";
    else if (options->on_failure && this_thread &&
             dies_before_join(this_thread, s, options->on_failure_arg))
        return fail_dying_argument();
    return fault ? scope_fail(EINVAL, "scope: %s", fault) : 0;
}

static void set_handles(struct scope_task *detail, struct scope_task **future,
                        const struct scope_task_options *options)
{
    if (future)
        *future = detail;
    if (options->handle)
        *options->handle = detail;
}

/* Returns NULL, with the error in `*code`, when the task cannot even be given a handle. */
static struct scope_task *prepare(struct scope *s, void (*fn)(void), void *arg, size_t result_size,
                                  const struct scope_task_options *options, int *code)
{
    if (!s || is_inherited(s)) {
        *code = s ? fail_inherited() : scope_fail(EINVAL, "scope: the scope is NULL");
        return NULL;
    }
    struct scope_task *detail = detail_new(s, fn, arg, result_size, options);
    if (!detail)
        *code = verdict_refuse(s, fail_unqueued(ENOMEM));
    return detail;
}

int scope_async_(const char *site, struct scope *s, struct scope_task **handle, size_t result_size,
                 void (*task)(void), void *arg, const struct scope_task_options *options)
{
    int code = 0;
    struct scope_task_options converted;
    if (!options) {
        options = &defaults;
    } else if (unlikely(options->size != sizeof *options)) {
        /* Even after an error: options from a newer header have a destructor that must run. */
        code = options_convert(&converted, sizeof converted, options, "SCOPE_TASK");
        options = &converted;
    }
    struct scope_task *detail = prepare(s, task, arg, result_size, options, &code);
    if (!detail) {
        set_handles(code == ENOMEM ? &detail_out_of_memory : NULL, handle, options);
        if (options->destroy)
            options->destroy(arg);
        return code;
    }
    if (handle || options->handle)
        detail_share(detail);
    set_handles(detail, handle, options);

    struct job job = detail_job(detail, site);
    if (!code)
        code = check_task(s, task, arg, options);
    if (code)
        return job_refuse(&job, code);
    bool wait_ready = options->wait_ready;
    if (wait_ready)
        atomic_fetch_add(&detail->references, 1);
    code = submit(&job, options->copy ? NULL : arg, options->no_wait);
    if (wait_ready) {
        code = code ? code : detail_await_ready(detail);
        detail_release(detail);
    }
    return code;
}

int scope_spawn_(const char *site, struct scope *s, scope_fn *task, void *arg,
                 const struct scope_task_options *options)
{
    return scope_async_(site, s, NULL, 0, (void (*)(void))task, arg, options);
}

/* The usual case: the body spawns, and nothing stands in the way. */
static inline __attribute__((always_inline)) bool submit_quickly(const struct job *job,
                                                                 const void *borrowed)
{
    struct thread *self = this_thread;
    struct scope *s = job->scope;
    bool queued = likely(s->owner == self) && likely(load_relaxed(&self->task) == &s->body) &&
                  likely(!s->limited) && likely(!s->joining) &&
                  !is_local_below(borrowed, s->stack_bound) && likely(!cancel_cause(&s->node)) &&
                  queue_try_push(&self->queue, job);
    if (likely(queued))
        s->owned++;
    return queued;
}

/* Apart from its caller, whose job can then go from registers straight into the queue. */
__attribute__((noinline)) static int go_slowly(const char *site, struct scope *s, scope_fn *task,
                                               void *arg)
{
    if (!s || !task || is_inherited(s))
        return scope_spawn_(site, s, task, arg, NULL);
    return submit(&(struct job){.fn = task, .scope = s, .site = site, .arg = arg}, arg, false);
}

int scope_go_(const char *site, struct scope *s, scope_fn *task, void *arg)
{
    const struct job job = {.fn = task, .scope = s, .site = site, .arg = arg};
    if (likely(s) && likely(task) && !is_inherited(s) && likely(submit_quickly(&job, arg)))
        return 0;
    return go_slowly(site, s, task, arg);
}

int scope_go_copy_(const char *site, struct scope *s, scope_fn *task, const void *arg, size_t size)
{
    struct job job = {.fn = task, .scope = s, .site = site, .flags = JOB_COPY, .copy = {0}};
    if (unlikely(!s || !task || is_inherited(s) || !arg || size > sizeof job.copy))
        return scope_spawn_(site, s, task, (void *)arg, SCOPE_TASK(.copy = size));
    memcpy(job.copy, arg, size);
    return submit_quickly(&job, NULL) ? 0 : submit(&job, NULL, false);
}

int(scope_go)(struct scope *s, scope_fn *task, void *arg)
{
    return scope_go_(NO_SITE, s, task, arg);
}

int(scope_go_copy)(struct scope *s, scope_fn *task, const void *arg, size_t size)
{
    return scope_go_copy_(NO_SITE, s, task, arg, size);
}

int(scope_spawn)(struct scope *s, scope_fn *task, void *arg,
                 const struct scope_task_options *options)
{
    return scope_spawn_(NO_SITE, s, task, arg, options);
}
