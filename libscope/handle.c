/* What other tasks do with a task's handle or future. */
#include "cancel.h"
#include "detail.h"
#include "error.h"
#include "limit.h"
#include "thread.h"
#include "wait.h"

#include <errno.h>
#include <stdlib.h>

struct scope_task detail_out_of_memory = {.state = SCOPE_TASK_FAILED, .outcome.code = ENOMEM};

static bool is_live(const struct scope_task *detail)
{
    return detail && detail->scope && !is_inherited(detail->scope);
}

void detail_share(struct scope_task *detail)
{
    struct scope *s = detail->scope;
    atomic_fetch_add(&detail->references, 1);
    spin_lock(&s->lock);
    list_append(&s->handles, &detail->link);
    spin_unlock(&s->lock);
}

void detail_release(struct scope_task *detail)
{
    announce_release(&detail->references);
    if (atomic_fetch_sub(&detail->references, 1) != 1)
        return;
    announce_acquire(&detail->references);
    if (detail->has_result && !load_relaxed(&detail->claimed) && detail->options.destroy_result)
        detail->options.destroy_result(detail->result);
    scope_error_release(detail->outcome.error);
    scope_error_release(load_relaxed(&detail->node.cause));
    free(detail);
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
    bool done = wait_for(self, WAIT_CANCELLABLE, &detail->waiters, arrived, detail);
    if (lend)
        limit_reclaim(self, member);
    return done ? 0 : fail_bare(SCOPE_ECANCELED);
}

static int take_outcome(const struct scope_task *detail)
{
    return detail->outcome.code ? fail_with(outcome_keep(detail->outcome)) : 0;
}

int detail_await_ready(struct scope_task *detail)
{
    int code = await(detail, is_ready);
    return code || atomic_load(&detail->ready) ? code : take_outcome(detail);
}

int scope_task_join(struct scope_task *task)
{
    if (!task)
        return scope_fail(EINVAL, "scope: the handle or future is empty");
    int code = await(task, has_ended);
    return code ? code : take_outcome(task);
}

int scope_await_(struct scope_task *task, void *result)
{
    int code = scope_task_join(task);
    if (!code && result) {
        memcpy(result, task->result, task->result_size);
        store_relaxed(&task->claimed, true);
    }
    return code;
}
