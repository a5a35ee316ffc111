scope_exec(3)

# NAME

scope_exec, scope_capture, SCOPE_EXEC, SCOPE_EXITED, SCOPE_KILLED - subprocesses
that belong to a scope

# SYNOPSIS

```
#include <scope.h>

struct scope_process { struct scope_task *task; int pid, in, out, err; };
int scope_exec(struct scope *s, struct scope_process **process,
               const char *const *argv,
               const struct scope_exec_options *options);

struct scope_buffer { char *data; size_t size; };
int scope_capture(const char *const *argv, const struct scope_buffer *input,
                  struct scope_buffer *output,
                  const struct scope_exec_options *options);
```

# EXAMPLE

The body feeds *sort*(1) through a pipe. The scope then waits for it to exit.

```
/* example.c */
#include <scope.h>

static int body(struct scope *s, void *unused)
{
    struct scope_process *sort;
    int code = scope_exec(s, &sort, (const char *[]){"sort", NULL},
                          SCOPE_EXEC(.in = SCOPE_PIPE));
    if (!code)
        code = scope_write(sort->in, "pear\\napple\\n", 11);
    scope_close(&sort->in);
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
apple
pear
```

# DESCRIPTION

*scope_exec*() runs the program _argv_[0], which is looked up in the caller's *PATH*,
as a task of _s_. It returns once the program has started, so if the scope is at its
_max_concurrency_, it waits for a task to end. A failure to start is returned, and
is also the task's failure.

The task's result is the program's status: 0, *SCOPE_EXITED*(_status_) or
*SCOPE_KILLED*(_signal_). Like any task's failure, that goes to the scope. When the
task is cancelled, the program gets *SIGTERM*, and after a grace period *SIGKILL*.
So does whatever the program has started, and the task ends only when all of
them have.

If the program exits and leaves processes running, they get the grace period to
finish. Then they are ended in the same way, and a status of 0 becomes
*SCOPE_EFAILED*, since their work is lost. Any other status stands, even if the task
is cancelled meanwhile.

Unless _process_ is NULL, it gets the task's handle, the process id and this
side of each pipe. They last until _s_ returns, which closes the pipes. After a
failure to start, it is still safe to read, and its pipes are -1.

The scope waits for the program before it closes the pipes. So if the program
reads to the end of its input, call *scope_close*(&_process_->_in_) yourself.
After passing _process_->_out_ to the next program of a pipeline, close it too,
or the first never learns that its reader has gone.

*scope_capture*() runs a program to its end in a child scope, and returns its
status to the caller alone. It writes _input_, unless that is NULL, while it
collects the standard output, which it ends with a NUL. Free _output_->_data_
whatever the result: after a failure it has what was written, or is NULL. Since
*scope_capture*() makes the pipes itself, the option _out_, a *SCOPE_PIPE* for
_in_ or _err_, and _in_ together with _input_, are refused with *EINVAL*.

When *scope_capture*() is cancelled, it goes on collecting until the program has
ended. It writes no more of _input_, but leaves that pipe open, so that the program
cannot take a part for the whole.

# OPTIONS

Pass NULL, or *SCOPE_EXEC*(.out = SCOPE_PIPE, ...).

_in_, _out_, _err_
	*SCOPE_PIPE*, or a descriptor of which the program gets a copy. By default each
	is inherited. 0 stands for that default, and not for the standard input.
	The descriptor is the caller's, so _err_ = 1 is not the shell's *2>&1*. For
	that, give _out_ and _err_ the same descriptor, or run the program through *sh*(1).

_group_
	Give the program a process group of its own even on a terminal; see below.

_directory_, _environment_
	By default, the caller's.

_grace_
	The time from *SIGTERM* to *SIGKILL*, and the time for what the program leaves
	running. The default is 5 seconds. A negative one kills at once, and then what
	is left running is no failure.

# NOTES

A program gets a process group of its own. If the caller has a controlling
terminal, the program stays in the caller's group instead, so that it can prompt
and gets Ctrl-C.

To end what a program has started, the library has to find those processes, even
after their parent has gone. It recognises them by their process group, by their
parent, or by either of two marks that children inherit:

- A variable whose name starts with *SCOPE_EXEC\_*. It is added unless you give
  an _environment_.
- A unique, huge value of *RLIMIT_LOCKS*, a limit that Linux does not enforce.
  It is set unless the caller's own limit is finite.

A daemon is left running: that is a process which has called *setsid*(2), and whose
parent has exited. So is a process that the caller may not signal, and an orphan that has neither the group nor a mark.
Without _/proc_ only the group is known. If the caller has run out of descriptors,
_/proc_ is read by a short-lived thread, which needs *close_range*(2).

The program starts with no signal blocked, and with the default actions for
*SIGPIPE* and *SIGTERM*. If the caller ignores *SIGCHLD*, or reaps the program
itself, the task fails with *ECHILD*. If the caller itself is killed, its scopes
never end, and so their programs run on.

# SEE ALSO

*libscope*(7), *scope_read*(3), *scope_await*(3)
