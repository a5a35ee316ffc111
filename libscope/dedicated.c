#include "dedicated.h"

#include "detail.h"
#include "error.h"
#include "job.h"
#include "pool.h"
#include "task.h"
#include "thread.h"
#include "wait.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>

struct dedicated {
    struct job second_job;
    struct thread *thread;
    pthread_t id;
    struct outcome outcome;
    bool incomplete, handled;
};

struct frame {
    struct task task;
    bool returned;
    int code;
};

/* Also runs while pthread_exit() or pthread_cancel() unwinds the thread. */
static void end_task(struct frame *frame)
{
    struct thread *self = this_thread;
    struct task *task = &frame->task;
    if (current_task() != task)
        die(EXITED_IN_BLOCK);
    if (is_inherited(task->scope))
        die(RETURNED_IN_CHILD);
    hold_off_pthread_cancel(self);
    task->recover = NULL;
    if (!frame->returned)
        frame->code =
            scope_fail(SCOPE_EPANIC, "scope: the task's thread exited before it returned");
    struct dedicated *dedicated = task->detail->dedicated;
    dedicated->outcome = task_conclude(task, frame->code);
    dedicated->incomplete = task->incomplete;
    dedicated->handled = job_was_handled(task, dedicated->outcome);
    task_leave(self, task);

    /* Nothing else can end the task, so a shortage of memory or threads has to be waited out. */
    while (pool_push(self, &dedicated->second_job))
        nap(SCOPE_MS(1));
    pool_block(self);
    this_thread = NULL;
}

static void *run_task(void *arg)
{
    struct scope_task *detail = arg;
    struct dedicated *dedicated = detail->dedicated;
    const struct job *job = &dedicated->second_job;
    struct thread *self = dedicated->thread;
    dedicated->id = pthread_self();
    thread_adopt(self);
    self->stack_bound = (uintptr_t)__builtin_frame_address(0);
    sigmask_set(self, job->scope->sigmask);

    struct frame frame __attribute__((cleanup(end_task))) = {.returned = false};
    task_init(&frame.task, self, job->scope, job->site, TASK_SPAWNED);
    detail_describe(&frame.task, detail);
    frame.task.holds_slot = job->flags & JOB_SLOT;
    prctl(PR_SET_NAME, task_name(&frame.task));
    task_enter(self, &frame.task);
    frame.code = detail_call(&frame.task);
    frame.returned = true;
    return NULL;
}

static void discard_thread(struct scope_task *detail)
{
    pool_lock();
    if (detail->dedicated->thread)
        thread_recycle(detail->dedicated->thread);
    pool_balance_and_unlock();
    free(detail->dedicated);
    detail->dedicated = NULL;
}

static int fail_to_start(int code)
{
    return scope_fail(code, "scope: cannot start a dedicated thread: %s", strerror(code));
}

int dedicated_start(struct thread *self, struct task *proxy)
{
    struct scope_task *detail = proxy->detail;
    struct dedicated *dedicated = detail->dedicated = malloc(sizeof *dedicated);
    if (!dedicated)
        return fail_to_start(ENOMEM);
    pool_lock();
    *dedicated = (struct dedicated){.second_job = detail_job(detail, proxy->site),
                                    .thread = thread_new(THREAD_DEDICATED)};
    pool_unlock();
    if (proxy->holds_slot)
        dedicated->second_job.flags |= JOB_SLOT;

    /* The second job is counted first: it may be over before the thread's creation returns. */
    int64_t weight = job_weight(&dedicated->second_job);
    pending_add(self, proxy->scope, weight);
    atomic_fetch_add(&detail->references, 1);
    pthread_t id;
    int code = dedicated->thread ? thread_start(&id, run_task, detail, detail->options.stack_size)
                                 : ENOMEM;
    if (!code) {
        proxy->holds_slot = false;
        return 0;
    }
    atomic_fetch_sub(&detail->references, 1);
    pending_add(self, proxy->scope, -weight);
    discard_thread(detail);
    return fail_to_start(code);
}

struct outcome dedicated_collect(struct thread *self, struct task *proxy)
{
    const struct dedicated *dedicated = proxy->detail->dedicated;
    if (pthread_tryjoin_np(dedicated->id, NULL) != 0) {
        wait_begin(self, WAIT_JOIN);
        pthread_join(dedicated->id, NULL);
        wait_end(self);
    }
    struct outcome outcome = dedicated->outcome;
    proxy->incomplete = dedicated->incomplete;
    if (dedicated->handled) {
        fail_with(outcome_keep(outcome));
        proxy->last.handled = true;
    }
    discard_thread(proxy->detail);
    return outcome;
}
