scope_await(3)

# NAME

scope_async, scope_await, scope_task_join, scope_task_cancel, scope_task_state,
scope_task_release - futures and task handles

# SYNOPSIS

```
#include <scope.h>

SCOPE_FUTURE(T) future;
int scope_async(struct scope *s, &future,
                int task(struct scope *, void *arg, T *result),
                void *arg, const struct scope_task_options *options);
int scope_await(future, T *result);

int scope_task_join(struct scope_task *task);
void scope_task_cancel(struct scope_task *task, const char *reason);
enum scope_task_state scope_task_state(const struct scope_task *task);
void scope_task_release(struct scope_task *task);
```

# EXAMPLE

Two futures run at once, and the body adds their results.

```
/* example.c */
#include <scope.h>
#include <string.h>

static int measure(struct scope *s, void *text, size_t *length)
{
    *length = strlen(text);
    return 0;
}

static int body(struct scope *s, void *unused)
{
    SCOPE_FUTURE(size_t) left, right;
    scope_async(s, &left, measure, "four", NULL);
    scope_async(s, &right, measure, "three", NULL);
    size_t a, b;
    int code = scope_await(left, &a);
    if (!code && !(code = scope_await(right, &b)))
        printf("%zu letters\\n", a + b);
    return code;
}

int main(void)
{
    return scope_run(body, NULL, NULL) != 0;
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
9 letters
```

# DESCRIPTION

## Futures

A _future_ is a task with a result. *scope_async*() starts one, with the options
of *scope_spawn*(3). *scope_await*() waits for it, as *scope_task_join*() does,
and copies the result out. Any task may await it, any number of times.

A mismatch of types is a compile error. _T_ is copied as bytes, so in C++ it must be
trivially copyable, and it may need no more alignment than *malloc*(3) gives.

If the task succeeds and no await takes its result, the _destroy_result_ option gets
the result's address, so that it can free what the result owns. That happens before
the scope's deferred cleanups, so awaiting it in one of those gives *ESTALE*.

## Handles

A _handle_ names one task. It comes from the _handle_ option of *scope_spawn*(),
or is a future's member _task_. It is set before the task can start. If the
spawn is refused, joining the handle gives that error. It is valid until the
scope returns or *scope_task_release*() gives it up. Each takes memory, so a
long-lived scope should release its handles.

*scope_task_join*() waits and returns the task's result, with its error as the last
error. Joining does not handle a failure: that still reaches the task's scope.

*scope_task_cancel*() cancels one task and the scopes in it, which is no failure
of its scope. *scope_task_state*() returns *SCOPE_TASK_QUEUED*,
*SCOPE_TASK_RUNNING*, *SCOPE_TASK_SUCCEEDED*, *SCOPE_TASK_FAILED* or
*SCOPE_TASK_CANCELLED*.

# NOTES

A join or an await is cancellable, unless the task is being cancelled too. Then
it lasts until the task has ended, so after *scope_cancel*() and a join, the
task's data may be freed. If cancelled tasks join each other in a circle, that
would never end, so one of them gets *SCOPE_ECANCELED* at once.

A task gives *SCOPE_ECANCELED*, and no value, if a deadline, an interrupt, an
ancestor or a failure has cut one of its waits short. That holds even if it then
returned 0, since its value may be incomplete. A daemon, or a task that was
cancelled through its handle, is expected to stop early, so its 0 and its value stand.

A task that awaits itself gets *EDEADLK*. Under a _max_concurrency_, a task that
awaits another of its scope does not count towards the limit meanwhile, so that
the other can start.

# SEE ALSO

*libscope*(7)
