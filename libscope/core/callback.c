#include "core/callback.h"

#include "core/core.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

struct cancel_callback {
    struct cancel_listener listener;
    scope_cleanup_fn *run;
    void *arg;
    struct thread *owner;
    _Atomic pid_t caller; /* the thread that runs it, once one does */
    atomic_bool due;      /* queued or running */
};

static void call(void *arg)
{
    struct cancel_callback *callback = arg;
    struct thread *owner = callback->owner;
    store_relaxed(&callback->caller, gettid());

    /* A panic must not land in whichever task happened to cancel. */
    struct task *task = current_task();
    struct outcome panic = {0};
    if (!task) {
        callback->run(callback->arg);
    } else if (!scope__task_clean(task, callback->run, callback->arg, &panic)) {
        scope_error_print(panic.error, stderr);
        scope__die("scope_panic() in a cancel callback");
    }
    announce_release(callback);
    atomic_store(&callback->due, false); /* its owner may now free it */
    scope__unpark(&owner->parker);
}

static void dispatch(void *arg)
{
    struct cancel_callback *callback = arg;
    store_relaxed(&callback->due, true);
    struct thread *self = thread_self();
    /* With no memory or no thread, only the canceller is left to wake the task. */
    if (!self || pool_push(self, &(struct job){.fn = (void (*)(void))call, .arg = callback}))
        call(callback);
}

static bool is_done(void *callback)
{
    bool done = !atomic_load(&((struct cancel_callback *)callback)->due);
    announce_acquire(callback);
    return done;
}

void scope__callback_remove(struct task *task)
{
    struct cancel_callback *callback = task->on_cancel;
    if (!callback)
        return;
    scope__cancel_unlisten(&callback->listener);
    if (!is_done(callback))
        scope__wait_for(callback->owner, WAIT_STOPPING, NULL, NULL, is_done, callback);
    task->on_cancel = NULL;
    free(callback);
}

/* The caller sees what the callback does, unless that blocks, perhaps on a lock of the caller's. */
static void call_now(struct cancel_callback *callback)
{
    dispatch(callback);
    scope__wait_begin(callback->owner, WAIT_STOPPING);
    while (!is_done(callback)) {
        pid_t caller = load_relaxed(&callback->caller);
        if (caller && !scope__thread_is_runnable(caller))
            break;
        scope__park(&callback->owner->parker, scope__time_after(MICROSECONDS(100)));
    }
    scope__wait_end(callback->owner);
}

int scope_on_cancel(scope_cleanup_fn *callback, void *arg)
{
    struct task *task = current_task();
    if (!task || !task->node)
        return scope_fail(EINVAL, "scope_on_cancel: not in a scope");
    scope__callback_remove(task);
    if (!callback)
        return 0;
    if (scope__dies_with(task, arg))
        return scope__result_refuse(task->scope, scope__fail_dying_argument());
    struct cancel_callback *made = malloc(sizeof *made);
    if (!made)
        return scope__result_refuse(task->scope, fail_bare(ENOMEM));
    *made = (struct cancel_callback){.listener = {.node = task->node,
                                                  .callback = dispatch,
                                                  .arg = made,
                                                  .thread = scope__this_thread},
                                     .run = callback,
                                     .arg = arg,
                                     .owner = scope__this_thread};
    task->on_cancel = made;
    if (!scope__cancel_listen(&made->listener))
        call_now(made);
    return 0;
}
