/* Turning a spawn into a queued job, or into a refusal that loses nothing. */
#include "core/handle.h"
#include "core/options.h"
#include "core/run.h"

#include <errno.h>
#include <limits.h>

static const struct scope_task_options defaults = {.size = sizeof defaults};

static int enqueue(struct thread *self, struct job *job, bool postpone)
{
    struct scope *s = group_scope(job->group);
    /* Counted first: a thief may finish the job before the push returns. */
    pending_add(self, s, job_weight(job));
    int code = postpone ? (scope__limit_postpone(s, job) ? 0 : ENOMEM) : pool_push(self, job);
    if (likely(!code))
        return 0;
    scope__run_refuse(job, scope__fail_unqueued(code));
    if (job->flags & JOB_SLOT)
        scope__limit_release(s);
    scope__pending_subtract(&s->group, job_weight(job));
    return code;
}

static bool is_turned_away(const struct job *job)
{
    return unlikely(cancel_cause(&group_scope(job->group)->node)) &&
           !scope__result_starts_all(group_scope(job->group));
}

/*
 * The caller was cancelled while it waited for a slot. If the job's scope was not, as when
 * scope_within() runs out, the skipped work counts against the caller's own scope instead.
 */
static int give_up_on_slot(struct job *job)
{
    int code = scope__fail_cancelled();
    if (cancel_cause(&group_scope(job->group)->node))
        return scope__run_refuse(job, code);
    const struct task *caller = current_task();
    if (!handle_is_dispensable(caller->handle))
        scope__result_cut_short(caller->scope, task_cancel_cause(caller));
    if (job->flags & JOB_HANDLE)
        scope__handle_discard(job->arg, (struct outcome){.code = code});
    return code;
}

static int submit_limited(struct thread *self, struct job *job, bool no_wait)
{
    struct scope *s = group_scope(job->group);
    if (!scope__limit_try_take(&s->limit)) {
        if (no_wait) {
            scope__handle_discard(job->arg, (struct outcome){.code = EBUSY});
            return fail_bare(EBUSY);
        }
        /* A task that waited for a slot while it held one could deadlock its scope. */
        if (scope__limit_member(s))
            return enqueue(self, job, true);
        if (!scope__limit_wait(self, &s->limit))
            return scope__result_starts_all(s) ? enqueue(self, job, true) : give_up_on_slot(job);
        if (is_turned_away(job)) {
            scope__limit_release(s);
            return scope__run_refuse(job, fail_bare(SCOPE_ECANCELED));
        }
    }
    limit_mark_job(job);
    return enqueue(self, job, false);
}

static int submit(struct job *job, const void *borrowed, bool no_wait)
{
    struct scope *s = group_scope(job->group);
    struct thread *self = thread_self();
    if (unlikely(!self))
        return scope__run_refuse(job, ENOMEM);
    if (scope__dies_before_join(self, s, borrowed))
        return scope__run_refuse(job, scope__fail_dying_argument());
    if (is_turned_away(job))
        return scope__run_refuse(job, fail_bare(SCOPE_ECANCELED));
    if (unlikely(s->limited) && !(job->flags & JOB_DAEMON))
        return submit_limited(self, job, no_wait);
    return enqueue(self, job, false);
}

static int check_task(const struct scope *s, void (*fn)(void), const void *arg, size_t result_size,
                      const struct scope_task_options *options)
{
    const char *fault = NULL;
    if (!fn)
        fault = "the task's function is NULL";
    else if (options->copy && !arg)
        fault = "the argument to copy is NULL";
    else if (result_size && s->has_prize && result_size != s->prize.size)
        fault = "the future's type is not that of SCOPE_WINNER";
    else if (options->restarts < 0 || options->backoff < 0)
        fault = ".restarts and .backoff must not be negative";
    else if (options->stack_size && !options->dedicated)
        fault = ".stack_size needs .dedicated";
    else if (options->stack_size && options->stack_size < (size_t)PTHREAD_STACK_MIN)
        fault = ".stack_size is below PTHREAD_STACK_MIN";
    else if (options->on_failure && s->policy != SCOPE_SUPERVISE)
        fault = ".on_failure needs a scope with SCOPE_SUPERVISE";
    else if (options->on_failure && scope__this_thread &&
             scope__dies_before_join(scope__this_thread, s, options->on_failure_arg))
        return scope__fail_dying_argument();
    return fault ? scope_fail(EINVAL, "scope: %s", fault) : 0;
}

static void set_handles(struct scope_task *handle, struct scope_task **future,
                        const struct scope_task_options *options)
{
    if (future)
        *future = handle;
    if (options->handle)
        *options->handle = handle;
}

/* Returns NULL, with the error in `*code`, when the task cannot even be given a handle. */
static struct scope_task *prepare(struct scope *s, void (*fn)(void), void *arg, size_t result_size,
                                  const struct scope_task_options *options, int *code)
{
    if (!s || is_inherited(s)) {
        *code = s ? scope__fail_inherited() : scope_fail(EINVAL, "scope: the scope is NULL");
        return NULL;
    }
    struct scope_task *handle = scope__handle_new(s, fn, arg, result_size, options);
    if (!handle)
        *code = scope__result_refuse(s, scope__fail_unqueued(ENOMEM));
    return handle;
}

int scope_async_(const char *site, struct scope *s, struct scope_task **future, size_t result_size,
                 void (*task)(void), void *arg, const struct scope_task_options *options)
{
    int code = 0;
    struct scope_task_options converted;
    if (!options) {
        options = &defaults;
    } else if (unlikely(options->size != sizeof *options)) {
        /* Even after an error: options from a newer header have a destructor that must run. */
        code = scope__options_convert(&converted, sizeof converted, options, "SCOPE_TASK");
        options = &converted;
    }
    struct scope_task *handle = prepare(s, task, arg, result_size, options, &code);
    if (!handle) {
        set_handles(code == ENOMEM ? &scope__handle_out_of_memory : NULL, future, options);
        if (options->destroy)
            options->destroy(arg);
        return code;
    }
    if (future || options->handle)
        scope__handle_share(handle);
    set_handles(handle, future, options);

    struct job job = handle_job(handle, site);
    if (!code)
        code = check_task(s, task, arg, result_size, options);
    if (code)
        return scope__run_refuse(&job, code);
    bool wait_ready = options->wait_ready;
    if (wait_ready)
        atomic_fetch_add(&handle->references, 1);
    code = submit(&job, options->copy ? NULL : arg, options->no_wait);
    if (wait_ready) {
        code = code ? code : scope__handle_await_ready(handle);
        scope__handle_release(handle);
    }
    return code;
}

int scope_spawn_(const char *site, struct scope *s, scope_fn *task, void *arg,
                 const struct scope_task_options *options)
{
    return scope_async_(site, s, NULL, 0, (void (*)(void))task, arg, options);
}

static inline struct job plain_job(const char *site, struct scope *s, scope_fn *task, void *arg)
{
    return (struct job){.fn = (void (*)(void))task, .group = &s->group, .site = site, .arg = arg};
}

/* The usual case: the body spawns, and nothing stands in the way. */
static inline __attribute__((always_inline)) bool submit_quickly(const struct job *job,
                                                                 const void *borrowed)
{
    struct thread *self = scope__this_thread;
    struct scope *s = group_scope(job->group);
    bool queued = likely(s->group.owner == self) && likely(thread_task(self) == &s->body) &&
                  likely(!s->limited) && likely(!s->group.joining) &&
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
    struct job job = plain_job(site, s, task, arg);
    return submit(&job, arg, false);
}

int scope_go_(const char *site, struct scope *s, scope_fn *task, void *arg)
{
    if (likely(s) && likely(task) && !is_inherited(s)) {
        const struct job job = plain_job(site, s, task, arg);
        if (likely(submit_quickly(&job, arg)))
            return 0;
    }
    return go_slowly(site, s, task, arg);
}

static inline struct job copying_job(const char *site, struct scope *s, scope_fn *task)
{
    return (struct job){.fn = (void (*)(void))task,
                        .group = &s->group,
                        .site = site,
                        .flags = JOB_COPY,
                        .words = {0}};
}

__attribute__((noinline)) static int go_copy_slowly(const char *site, struct scope *s,
                                                    scope_fn *task, const void *arg, size_t size)
{
    struct job job;
    if (unlikely(!s || !task || is_inherited(s) || !arg || size > sizeof job.copy))
        return scope_spawn_(site, s, task, (void *)arg, SCOPE_TASK(.copy = size));
    job = copying_job(site, s, task);
    memcpy(job.copy, arg, size);
    return submit_quickly(&job, NULL) ? 0 : submit(&job, NULL, false);
}

static inline uint64_t word_or_zero(const void *arg, size_t size, size_t index)
{
    size_t at = index * sizeof(uint64_t);
    return at < size ? load_word((const char *)arg + at) : 0;
}

/* Whole words, as a lambda's captures usually are, go through registers into the queue. */
int scope_go_copy_(const char *site, struct scope *s, scope_fn *task, const void *arg, size_t size)
{
    struct job job;
    if (likely(s && task && arg) && likely(size <= sizeof job.copy) &&
        likely(size % sizeof(uint64_t) == 0) && !is_inherited(s)) {
        job = copying_job(site, s, task);
        job.words[0] = word_or_zero(arg, size, 0);
        job.words[1] = word_or_zero(arg, size, 1);
        job.words[2] = word_or_zero(arg, size, 2);
        job.words[3] = word_or_zero(arg, size, 3);
        if (likely(submit_quickly(&job, NULL)))
            return 0;
    }
    return go_copy_slowly(site, s, task, arg, size);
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
