scope_go(3)

# NAME

scope_go, scope_go_copy, scope_spawn, scope_ready - start a task

# SYNOPSIS

```
#include <scope.h>

int scope_go(struct scope *s, scope_fn *task, void *arg);
int scope_go_copy(struct scope *s, scope_fn *task,
                  const void *arg, size_t size);
int scope_spawn(struct scope *s, scope_fn *task, void *arg,
                const struct scope_task_options *options);
void scope_ready(void);
```

# DESCRIPTION

These start _task_(_s_, _arg_), and never run it inside the call.
*scope_go_copy*() gives the task its own copy of the argument's bytes; in C++,
a type that is not trivially copyable does not compile. Each is also a
macro that records the file, the line and the function's name.

At the scope's limit, a spawn from the body waits for a slot, cancellably, and a
spawn from one of the scope's tasks queues.

# OPTIONS

Pass NULL, or *SCOPE_TASK*(.name = "worker", ...).

_name_
	For errors and dumps. It is copied.

_copy_
	Copy this many bytes of the argument. In C++, a pointer to a type that is not
	trivially copyable makes the spawn panic.

_destroy_
	Called with the argument exactly once, whether or not the task runs.

_destroy_result_, _handle_
	See *scope_await*(3).

_daemon_
	Cancel the task once the body and all other tasks have ended. It takes no
	slot, and its success wins nothing.

_no_wait_
	At the limit, return *EBUSY*.

_wait_ready_
	Return, cancellably, when the task calls *scope_ready*(). If it ends first,
	return its result.

_dedicated_, _stack_size_
	Run on a new thread, which is joined, thread-local destructors and all,
	before the task counts as ended. There, *pthread_exit*(3) is *SCOPE_EPANIC*,
	and a thread that cannot start is the task's failure.

_restarts_, _backoff_
	Run a failed task again, at most _restarts_ times. The pause starts at
	_backoff_ and doubles, up to 64 times that.

_on_failure_, _on_failure_arg_
	Under *SCOPE_SUPERVISE*, replaces the scope's handler for this task.

# RETURN VALUE

0 or an error. All but *EBUSY* are also recorded on the scope, so an unchecked
spawn never ends in success.

*SCOPE_ECANCELED*
	The scope is cancelled, and the task will not run.

*EINVAL*
	An option is invalid, or _arg_ points to a local of a callback body or a
	task, which dies too soon. Copy it, or use *scope_alloc*().

*ENOMEM*, *EAGAIN*
	There is no memory, or no thread.

*ECHILD*
	The scope was opened before a *fork*(2).

# SEE ALSO

*libscope*(7)
