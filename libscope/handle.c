/* What other tasks do with a task's handle or future. */
#include "cancel.h"
#include "detail.h"
#include "error.h"
#include "limit.h"
#include "stopping.h"
#include "task.h"
#include "thread.h"
#include "verdict.h"
#include "wait.h"

#include <errno.h>
#include <stdlib.h>

struct scope_task detail_out_of_memory = {
    .references = 1, .state = SCOPE_TASK_FAILED, .outcome.code = ENOMEM};

static bool is_live(const struct scope_task *detail)
{
    return detail && detail->scope && !is_inherited(detail->scope);
}

void detail_share(struct scope_task *detail)
{
    struct scope *s = detail->scope;
    detail->shared = true;
    store_relaxed(&detail->references, 2); /* no other thread has seen it yet */
    spin_lock(&s->lock);
    list_append(&s->handles, &detail->link);
    spin_unlock(&s->lock);
}

static bool drop_last_reference(struct scope_task *detail)
{
    announce_release(&detail->references);
    bool last = atomic_fetch_sub(&detail->references, 1) == 1;
    if (last)
        announce_acquire(&detail->references);
    return last;
}

static bool has_result_to_destroy(const struct scope_task *detail)
{
    return detail->options.destroy_result && detail->has_result && !load_relaxed(&detail->claimed);
}

static void destroy_result(void *arg)
{
    struct scope_task *detail = arg;
    detail->has_result = false;
    detail->options.destroy_result(detail->result);
}

static void detail_free(struct scope_task *detail)
{
    scope_error_release(detail->outcome.error);
    scope_error_release(load_relaxed(&detail->node.cause));
    free(detail);
}

void detail_release(struct scope_task *detail)
{
    if (!drop_last_reference(detail))
        return;
    if (has_result_to_destroy(detail))
        destroy_result(detail);
    detail_free(detail);
}

void detail_release_after(struct thread *self, struct task *task)
{
    struct scope_task *detail = task->detail;
    if (!drop_last_reference(detail))
        return;
    if (has_result_to_destroy(detail)) {
        /* Inside the task again, so that a panic has somewhere to land. */
        struct outcome panic = task->last.outcome = (struct outcome){0};
        task_enter(self, task);
        if (!task_clean(task, destroy_result, detail, &panic))
            verdict_fail(task->scope, panic, FROM_TASK);
        scope_error_release(panic.error);
        task_leave(self, task);
    }
    detail_free(detail);
}

void details_destroy_unclaimed(struct scope *s, struct outcome *outcome)
{
    for (struct link *link = s->handles.first; link; link = link->next) {
        struct scope_task *detail = CONTAINER(link, struct scope_task, link);
        if (atomic_load(&detail->references) == 1 && has_result_to_destroy(detail))
            task_clean(&s->body, destroy_result, detail, outcome);
    }
}

void scope_task_release(struct scope_task *task)
{
    if (!is_live(task))
        return;
    spin_lock(&task->scope->lock);
    list_remove(&task->scope->handles, &task->link);
    spin_unlock(&task->scope->lock);
    detail_release(task);
}

void detail_resolve(struct scope_task *detail, struct outcome outcome, bool cancelled)
{
    detail->outcome = outcome_keep(outcome);
    announce_release(&detail->state);
    atomic_store(&detail->state, cancelled      ? SCOPE_TASK_CANCELLED
                                 : outcome.code ? SCOPE_TASK_FAILED
                                                : SCOPE_TASK_SUCCEEDED);
    wake_all(&detail->waiters);
}

enum scope_task_state scope_task_state(const struct scope_task *task)
{
    if (!task)
        return SCOPE_TASK_FAILED;
    enum scope_task_state state = atomic_load(&task->state);
    announce_acquire(&task->state);
    return state;
}

void scope_task_cancel(struct scope_task *task, const char *reason)
{
    if (is_live(task))
        cancel_for_reason(&task->node, reason);
}

void scope_ready(void)
{
    const struct task *task = current_task();
    while (task && task->kind == TASK_BODY)
        task = task->outer;
    if (!task || !is_live(task->detail))
        return;
    announce_release(&task->detail->state);
    atomic_store(&task->detail->ready, true);
    wake_all(&task->detail->waiters);
}

static bool has_ended(void *detail)
{
    return scope_task_state(detail) > SCOPE_TASK_RUNNING;
}

static bool is_ready(void *subject)
{
    struct scope_task *detail = subject;
    bool ready = atomic_load(&detail->ready);
    return has_ended(detail) || ready;
}

static int await(struct scope_task *detail, attempt_fn *arrived)
{
    if (arrived(detail))
        return 0;
    if (is_inherited(detail->scope))
        return fail_inherited();
    struct thread *self = thread_self();
    if (!self)
        return ENOMEM;
    struct task *member = limit_member(detail->scope);
    if (member && member->detail == detail)
        return scope_fail(EDEADLK, "scope: task %s awaits itself", task_name(member));

    bool lend =
        member && detail->scope->limited && !(member->detail && member->detail->options.daemon);
    if (lend)
        limit_lend(member);
    bool done = wait_for(self, WAIT_CANCELLABLE, &detail->waiters, arrived, detail) ||
                (arrived == has_ended && stopping_wait(self, detail, has_ended));
    if (lend)
        limit_reclaim(self, member);
    return done ? 0 : fail_cancelled();
}

static int take_outcome(const struct scope_task *detail)
{
    if (detail->outcome.code == SCOPE_ECANCELED || detail->incomplete)
        verdict_wait_cut_short();
    return detail->outcome.code ? fail_with(outcome_keep(detail->outcome)) : 0;
}

int detail_await_ready(struct scope_task *detail)
{
    int code = await(detail, is_ready);
    return code || atomic_load(&detail->ready) ? code : take_outcome(detail);
}

static int take_result(struct scope_task *detail, void *result)
{
    if (!detail->has_result)
        return scope_fail(ESTALE, "scope: no await took the result, and it has been destroyed");
    memcpy(result, detail->result, detail->result_size);
    store_relaxed(&detail->claimed, true);
    return 0;
}

int scope_await_(struct scope_task *task, void *result)
{
    if (!task)
        return scope_fail(EINVAL, "scope: the handle or future is empty");
    /* The task's end can end its scope, which does not wait for a caller from outside. */
    atomic_fetch_add(&task->references, 1);
    int code = await(task, has_ended);
    if (!code)
        code = take_outcome(task);
    if (!code && result && task->result)
        code = take_result(task, result);
    detail_release(task);
    return code;
}

int scope_task_join(struct scope_task *task)
{
    return scope_await_(task, NULL);
}
