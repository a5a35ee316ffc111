scope_mutex_lock(3)

# NAME

scope_mutex_lock, scope_mutex_trylock, scope_mutex_unlock, scope_cond_wait,
scope_cond_signal, scope_cond_broadcast, scope_sem_wait, scope_sem_trywait,
scope_sem_post, SCOPE_SEM - cancellable locks

# SYNOPSIS

```
#include <scope.h>

struct scope_mutex mutex = {0};
int scope_mutex_lock(struct scope_mutex *mutex);
int scope_mutex_trylock(struct scope_mutex *mutex);
int scope_mutex_unlock(struct scope_mutex *mutex);

struct scope_cond cond = {0};
int scope_cond_wait(struct scope_cond *cond, struct scope_mutex *mutex);
void scope_cond_signal(struct scope_cond *cond);
void scope_cond_broadcast(struct scope_cond *cond);

struct scope_sem sem = SCOPE_SEM(count);
int scope_sem_wait(struct scope_sem *sem);
int scope_sem_trywait(struct scope_sem *sem);
void scope_sem_post(struct scope_sem *sem);
```

# EXAMPLE

The body waits on a condition variable until a task has set a flag.

```
/* example.c */
#include <scope.h>

static struct scope_mutex lock;
static struct scope_cond changed;
static bool ready;

static int prepare(struct scope *s, void *unused)
{
    int code = scope_mutex_lock(&lock);
    if (code)
        return code;
    ready = true;
    scope_cond_signal(&changed);
    return scope_mutex_unlock(&lock);
}

static int body(struct scope *s, void *unused)
{
    scope_go(s, prepare, NULL);
    int code = scope_mutex_lock(&lock);
    if (code)
        return code;
    while (!ready && !code)
        code = scope_cond_wait(&changed, &lock);
    scope_mutex_unlock(&lock);
    return code;
}

int main(void)
{
    puts(scope_run(body, NULL, NULL) ? "failed" : "ready");
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
ready
```

# DESCRIPTION

These work as their POSIX namesakes do, within one process, but their waits are
cancellable. They belong to no scope, start as zero and need no destruction. A
condition variable may be freed as soon as all its waiters have been signalled.

*scope_mutex_lock*() fails in a cancelled task even if the mutex is free, so
check its result. A cleanup that must have the mutex even then calls
*scope_shielded*(*scope_mutex_lock*(_mutex_)).

A mutex is held by a task, or by a thread outside any task. A scope's body counts
as the task or thread that opened it. A task that ends does not unlock what it
holds. For speed, a running task may take a free mutex ahead of those that sleep on
it, but only until one of them has waited for a millisecond.

*scope_cond_wait*() holds the mutex again when it returns, even with
*SCOPE_ECANCELED*, and that wait for the mutex is not cancellable. No signal is
lost to a cancellation: a waiter that has taken one returns 0. After a broadcast,
a cancelled waiter gets *SCOPE_ECANCELED*.

*scopecheck*(1) names a mutex's holder, and proves deadlocks between these
mutexes.

# ERRORS

*EDEADLK*
	The calling task holds the mutex already.

*EPERM*
	It does not hold the mutex that it unlocks or waits with. That also fails its
	scope.

*EBUSY*, *EAGAIN*
	A try found the mutex held, or the count 0.

# SEE ALSO

*libscope*(7), *scope_within*(3)
