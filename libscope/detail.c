/* The life of a task with options. Its handle's side is in handle.c. */
#include "detail.h"

#include "cancel.h"
#include "dedicated.h"
#include "error.h"
#include "job.h"
#include "task.h"
#include "verdict.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MAX_BACKOFF_DOUBLINGS = 6 };

static size_t padded(size_t size)
{
    return roundup(size, _Alignof(max_align_t));
}

struct scope_task *detail_new(struct scope *s, void (*fn)(void), void *arg, size_t result_size,
                              const struct scope_task_options *options)
{
    if (options->copy > PTRDIFF_MAX / 2)
        return NULL;
    size_t copy_at = padded(sizeof(struct scope_task));
    size_t result_at = copy_at + padded(options->copy);
    size_t name_at = result_at + result_size;
    size_t name_size = options->name ? strlen(options->name) + 1 : 0;
    char *memory = malloc(name_at + name_size);
    if (!memory)
        return NULL;
    struct scope_task *detail = (struct scope_task *)memory;
    *detail = (struct scope_task){
        .scope = s,
        .options = *options,
        .fn = fn,
        .arg = options->copy && arg ? memcpy(memory + copy_at, arg, options->copy) : arg,
        .result = result_size ? memset(memory + result_at, 0, result_size) : NULL,
        .result_size = result_size,
        .references = 1};
    if (options->name)
        detail->options.name = memcpy(memory + name_at, options->name, name_size);
    cancel_open(&detail->node, &s->node);
    return detail;
}

static int call_function(struct scope *s, void *arg)
{
    struct scope_task *detail = arg;
    if (!detail->result)
        return ((scope_fn *)detail->fn)(s, detail->arg);
    int code = ((future_fn *)detail->fn)(s, detail->arg, detail->result);
    detail->has_result = !code;
    return code;
}

int detail_call(struct task *task)
{
    return task_call(task, call_function, task->detail);
}

void detail_describe(struct task *task, struct scope_task *detail)
{
    task->detail = detail;
    task->name = detail->options.name;
    if (detail->shared)
        task->node = &detail->node;
}

/* Returns false if the task has gone to a thread of its own, and there is no outcome yet. */
static bool attempt(struct thread *self, struct task *task, struct outcome *outcome)
{
    struct scope_task *detail = task->detail;
    if (detail->dedicated) {
        *outcome = dedicated_collect(self, task);
        return true;
    }
    if (task_cancel_cause(task) &&
        (detail_is_dispensable(detail) || !verdict_starts_all(task->scope))) {
        *outcome = (struct outcome){.code = SCOPE_ECANCELED};
        return true;
    }
    store_relaxed(&detail->state, SCOPE_TASK_RUNNING);
    scope_error_clear();
    task->incomplete = false;
    if (task->kind == TASK_PROXY) {
        int code = dedicated_start(self, task);
        *outcome = code ? last_failure(code) : (struct outcome){0};
        return code;
    }
    int code = detail_call(task);
    *outcome = is_inherited(task->scope) ? (struct outcome){0} : task_conclude(task, code);
    return true;
}

static bool pause_before_restart(const struct scope_task_options *options, int restart)
{
    int64_t pause;
    if (__builtin_mul_overflow(options->backoff,
                               1U << MIN((unsigned)restart, MAX_BACKOFF_DOUBLINGS), &pause))
        pause = SCOPE_FOREVER;
    return scope_sleep(pause) == 0;
}

void detail_run(struct thread *self, struct task *task, struct scope_task *detail)
{
    const struct scope_task_options *options = &detail->options;
    detail_describe(task, detail);
    task->kind = options->dedicated ? TASK_PROXY : TASK_SPAWNED;
    task_enter(self, task);

    struct outcome outcome;
    bool handled;
    for (;; detail->restarts++) {
        if (!attempt(self, task, &outcome) || is_inherited(task->scope))
            return;
        handled = job_handle_failure(task, &outcome);
        /* A task that returned its result is not run again because a cleanup panicked. */
        if (!outcome.code || detail->restarts == options->restarts || detail->has_result ||
            !pause_before_restart(options, detail->restarts))
            break;
        scope_error_release(outcome.error);
    }
    if (options->destroy)
        handled &= task_clean(task, options->destroy, detail->arg, &outcome);
    detail->arg = NULL;

    /* Awaiters must find the real error before the cancellation that it causes can reach them. */
    bool enforce = job_report(task, outcome, handled);
    detail->incomplete = task->incomplete;
    detail_resolve(detail, outcome, is_cancellation(task, outcome));
    if (enforce)
        verdict_enforce(task->scope, outcome, FROM_TASK);
    scope_error_release(outcome.error);
    cancel_close(&detail->node);
    task->node = &task->scope->node;
}

void detail_discard(struct scope_task *detail, struct outcome refusal)
{
    /* A panic must not leave the spawn half done. */
    struct outcome panic = {0};
    if (detail->options.destroy && current_task())
        task_clean(current_task(), detail->options.destroy, detail->arg, &panic);
    else if (detail->options.destroy)
        detail->options.destroy(detail->arg);
    if (panic.code)
        verdict_fail(detail->scope, panic, FROM_REFUSAL);
    scope_error_release(panic.error);
    detail->arg = NULL;
    detail_resolve(detail, refusal, refusal.code == SCOPE_ECANCELED);
    detail_release(detail);
}
