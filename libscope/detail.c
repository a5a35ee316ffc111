/* The life of a task with options. Its handle's side is in handle.c. */
#include "detail.h"

#include "cancel.h"
#include "error.h"
#include "job.h"
#include "pool.h"
#include "task.h"
#include "thread.h"
#include "verdict.h"
#include "wait.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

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

static void describe_task(struct task *task, struct scope_task *detail)
{
    task->detail = detail;
    task->name = detail->options.name;
    if (detail->shared)
        task->node = &detail->node;
}

struct dedicated {
    struct thread *thread;
    const struct task *proxy;
    struct outcome outcome;
};

struct dedicated_frame {
    struct task task;
    struct dedicated *dedicated;
    bool returned;
    int code;
};

/* Also runs while pthread_exit() or pthread_cancel() unwinds the thread. */
static void end_dedicated(struct dedicated_frame *frame)
{
    struct task *task = &frame->task;
    if (current_task() != task)
        die(EXITED_IN_BLOCK);
    if (is_inherited(task->scope))
        die(RETURNED_IN_CHILD);
    task->recover = NULL;
    if (!frame->returned)
        frame->code =
            scope_fail(SCOPE_EPANIC, "scope: the task's thread exited before it returned");
    frame->dedicated->outcome = task_conclude(task, frame->code);
    task_leave(this_thread, task);
    this_thread = NULL;
}

static void *dedicated_main(void *arg)
{
    struct dedicated *dedicated = arg;
    const struct task *proxy = dedicated->proxy;
    struct thread *self = dedicated->thread;
    prctl(PR_SET_NAME, task_name(proxy));
    thread_adopt(self);
    self->stack_bound = (uintptr_t)__builtin_frame_address(0);
    sigmask_set(self, proxy->scope->sigmask);

    struct dedicated_frame frame __attribute__((cleanup(end_dedicated))) = {.dedicated = dedicated};
    task_init(&frame.task, self, proxy->scope, proxy->site, TASK_SPAWNED);
    describe_task(&frame.task, proxy->detail);
    frame.task.holds_slot = proxy->holds_slot;
    task_enter(self, &frame.task);
    frame.code = task_call(&frame.task, call_function, proxy->detail);
    frame.returned = true;
    return NULL;
}

/* The proxy's thread does the joining, so the task ends only after its TLS destructors. */
static struct outcome attempt_on_own_thread(struct thread *self, struct task *proxy)
{
    pool_lock();
    struct dedicated dedicated = {.thread = thread_new(THREAD_DEDICATED), .proxy = proxy};
    pool_unlock();
    if (!dedicated.thread)
        return last_failure(fail_bare(ENOMEM));
    pthread_t id;
    int code = thread_start(&id, dedicated_main, &dedicated, proxy->detail->options.stack_size);
    if (!code) {
        wait_begin(self, WAIT_JOIN);
        pthread_join(id, NULL);
        wait_end(self);
    }
    pool_lock();
    thread_recycle(dedicated.thread);
    pool_balance_and_unlock();
    if (code)
        return last_failure(
            scope_fail(code, "scope: cannot start a dedicated thread: %s", strerror(code)));
    return dedicated.outcome;
}

static struct outcome attempt(struct thread *self, struct task *task)
{
    if (task_cancel_cause(task))
        return (struct outcome){.code = SCOPE_ECANCELED};
    store_relaxed(&task->detail->state, SCOPE_TASK_RUNNING);
    fail_bare(0);
    if (task->kind == TASK_PROXY)
        return attempt_on_own_thread(self, task);
    int code = task_call(task, call_function, task->detail);
    return is_inherited(task->scope) ? (struct outcome){0} : task_conclude(task, code);
}

static bool pause_before_restart(const struct scope_task_options *options, int restart)
{
    int64_t pause;
    if (__builtin_mul_overflow(options->backoff, 1 << MIN(restart, MAX_BACKOFF_DOUBLINGS), &pause))
        pause = SCOPE_FOREVER;
    return scope_sleep(pause) == 0;
}

void detail_run(struct thread *self, struct task *task, struct scope_task *detail)
{
    const struct scope_task_options *options = &detail->options;
    describe_task(task, detail);
    task->kind = options->dedicated ? TASK_PROXY : TASK_SPAWNED;
    task_enter(self, task);

    struct outcome outcome;
    bool handled;
    for (int restart = 0;; restart++) {
        outcome = attempt(self, task);
        if (is_inherited(task->scope))
            return;
        handled = job_handle_failure(task, &outcome);
        /* A task that returned its result is not run again because a cleanup panicked. */
        if (!outcome.code || restart == options->restarts || detail->has_result ||
            !pause_before_restart(options, restart))
            break;
        scope_error_release(outcome.error);
    }
    if (options->destroy)
        handled &= task_clean(task, options->destroy, detail->arg, &outcome);
    detail->arg = NULL;

    /* Awaiters must find the real error before the cancellation that it causes can reach them. */
    bool enforce = job_report(task, outcome, handled);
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
