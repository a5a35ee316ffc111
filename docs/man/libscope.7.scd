libscope(7)

# NAME

libscope - structured concurrency on POSIX threads

# SYNOPSIS

*#include <scope.h>*

cc _FILE_ $(pkg-config --cflags --libs libscope)

# EXAMPLE

One task fails. The other is cancelled, and the scope returns the error.

```
/* example.c */
#include <errno.h>
#include <scope.h>

static int wait_long(struct scope *s, void *unused)
{
    return scope_sleep(SCOPE_SECONDS(60));
}

static int save(struct scope *s, void *path)
{
    return scope_fail(ENOSPC, "cannot save %s", (char *)path);
}

static int body(struct scope *s, void *unused)
{
    scope_go(s, wait_long, NULL);
    scope_go(s, save, "notes.txt");
    return 0;
}

int main(void)
{
    if (scope_run(body, NULL, NULL))
        scope_error_print(scope_last_error(), stdout);
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
cannot save notes.txt (save at example.c:18)
```

# DESCRIPTION

A _scope_ runs a function, its _body_, which starts or _spawns_ other functions as
_tasks_. The thread or task that opened the scope, its _opener_, then waits for
them all. So no task outlives its scope, a task's error reaches the opener, and
cancellation reaches every task below. A task may block in any call without
holding up another.

A scope that is opened inside a body or a task is a _child_ of that one's scope.
The scopes above it are its _ancestors_. Tasks run on the opener's thread, or on
_workers_: threads that the library starts as it needs them, and keeps in a _pool_.

The calls are in these pages, each of which starts with an example:

*scope_run*(3)
	Scopes, their options, and what they own.

*scope_go*(3)
	Starting tasks.

*scope_fail*(3)
	Errors and panics.

*scope_cancel*(3)
	Cancellation and sleeping.

*scope_within*(3)
	A timeout for one call, deadlines that move, and graceful shutdown.

*scope_await*(3)
	Handles and futures.

*scope_send*(3)
	Channels.

*scope_select*(3)
	Waiting for one of several things.

*scope_read*(3)
	Input and output.

*scope_mutex_lock*(3)
	Mutexes, condition variables and semaphores.

*scope_exec*(3)
	Subprocesses.

*scope_for*(3)
	Parallel loops, and the pool's settings.

*scope.hpp*(7)
	C++.

# CONVENTIONS

A function that returns *int* returns 0 or an error code: an errno value, a
*SCOPE_E* code, or whatever a task returned. *scope_last_error*() describes it.

Times are nanoseconds on *CLOCK_MONOTONIC*; write *SCOPE_MS*(_n_),
*SCOPE_SECONDS*(_n_) or *SCOPE_FOREVER*.

A _cancellable_ call returns *SCOPE_ECANCELED*, having done nothing, when the
calling task is cancelled. If the cause was a deadline, an interrupt (see
*scope_cancel*(3)) or an ancestor scope, the wait is said to be _cut short_. The
task's scope can then no longer succeed, whatever the task returns, so work that
was left undone never passes for a success.

A call that fails, or that uses a descriptor, may change _errno_.

Any thread may call any function while the scope involved is open. Only
*scope_interrupt_raise*() is async-signal-safe.

# THREADS

Tasks share threads, including the one that opened the scope. A task keeps one
thread from start to end, but must leave its thread-local variables and signal
mask as it found them, and must not call *pthread_exit*(3). While the opener
waits at the end, it may run the scope's tasks, and those of their scopes, on
its own stack, with the locks that it holds. When any of that matters, give the
task a thread of its own with the option _dedicated_ of *scope_spawn*(3).

Whichever thread runs it, a task starts with:

- at least *SCOPE_TASK_STACK*, 2 MiB, of stack. An opener that has less left
  runs no task itself and leaves them to workers, so scopes may nest to any depth.
  For more, ask for a
  _stack_size_, or call *scope_configure*(3).
- the floating-point mode that its opener had when the scope opened.
- the global locale, as a new thread does.
- the CPU affinity and nice value of either its opener or the process. The
  process's are those of its main thread.

What a task changes in these is undone when it ends, so that it does not reach the
next task. That holds on the opener's thread too. The library cannot tell who made
a change, so it also undoes one that another thread makes to the opener while a
task runs there.

Without privilege, a nice value that a task has raised cannot be lowered again. A
worker is then replaced by a new thread. An opener keeps the raised value, and
leaves the scope's other tasks to workers.

The pool aims to keep one thread running for each core of the process's affinity
mask, or fewer under a control group's CPU quota.

*pthread_cancel*(3) does not interrupt a scope's end. It acts at the opener's
first cancellation point after the scope has returned.

A C++ exception must not leave a task that was started through *scope.h*, on any
thread: that stops the program. *scope.hpp*(7) carries it to the join.

Workers exit after two idle seconds. At *exit*(3) and *dlclose*(3) every thread
of the pool is joined, except one that is still inside a task.

# SIGNALS

Tasks run under the signal mask of the thread that opened the outermost scope.
Idle workers block asynchronous signals.

The mask is read when an outermost scope opens. That takes a system call, so a
thread that opens more than 16 such scopes within one tick of
*CLOCK_MONOTONIC_COARSE* (1 to 10 ms) reuses its last reading until the next tick.
If you have just changed the mask, give the scope the option _read_sigmask_. It
forces a reading, for a child scope too.

# FORK

The child of a *fork*(2) can open new scopes. But the tasks of a scope that was
open at the fork stay in the parent. In the child, that scope's spawns, awaits
and channels fail at once with *ECHILD*, as does its end, and its cleanups do
not run. A child that was forked inside a task must call *exec*(3) or
*\_exit*(2).

# NOTES

Undoing a task's changes to its thread has a cost. The floating-point mode is cheap,
and is reset for every task. Checking the locale, the affinity and the nice value
costs two system calls after each task that has run for longer than one takes.

So these are checked only in a program that has a way to change them. That is one
that is linked statically, or in which the executable or a library imports
*uselocale*(3), *sched_setaffinity*(2), *setpriority*(2) or a function of their
kind, or *syscall*(2), *dlopen*(3) or *dlsym*(3). A program that is linked with
_libscope.a_ always counts. In any other program, a change that inline assembly
makes is not undone.

# SEE ALSO

*scopecheck*(1), *pthreads*(7)
