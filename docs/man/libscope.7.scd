libscope(7)

# NAME

libscope - structured concurrency on POSIX threads

# SYNOPSIS

*#include <scope.h>*

cc _FILE_ $(pkg-config --cflags --libs libscope)

# DESCRIPTION

A _scope_ runs a _body_, which starts _tasks_. No task outlives its scope, a
task's error reaches the scope's owner, and cancellation reaches every task
below. A task may block in any call without holding up another.

*scope_run*(3)
	Scopes, their options, and what they own.

*scope_go*(3)
	Starting tasks.

*scope_fail*(3)
	Errors and panics.

*scope_cancel*(3)
	Cancellation, sleeping, and waiting for a descriptor.

*scope_await*(3)
	Handles and futures.

*scope_send*(3)
	Channels.

# CONVENTIONS

A function that returns *int* returns 0 or an error code: an errno value, a
*SCOPE_E* code, or whatever a task returned. *scope_last_error*() describes it.

Times are nanoseconds on *CLOCK_MONOTONIC*; write *SCOPE_MS*(_n_),
*SCOPE_SECONDS*(_n_) or *SCOPE_FOREVER*.

A _cancellable_ call returns *SCOPE_ECANCELED*, having done nothing, when the
calling task is cancelled.

Any thread may call any function while the scope involved is open. Only
*scope_interrupt_raise*() is async-signal-safe.

# THREADS, SIGNALS AND FORK

Tasks share threads, including the one that opened the scope, and must leave
thread-local state and the signal mask as they found them. *pthread_exit*(3) in
a task stops the program, unless the task is _dedicated_.

Tasks run under the mask that the opening thread had when the outermost scope
opened. A thread that opens more than 16 of those in one clock tick reuses its
last reading until the next tick; see _read_sigmask_ in *scope_run*(3).

A child of *fork*(2) can open new scopes. Inherited ones fail with *ECHILD*.

Idle workers block asynchronous signals and exit after two seconds. They are
joined at *exit*(3) and *dlclose*(3).

# SEE ALSO

*scopecheck*(1), *pthreads*(7)
