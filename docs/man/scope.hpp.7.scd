scope.hpp(7)

# NAME

scope.hpp - libscope for C++17 and later

# SYNOPSIS

*#include <scope.hpp>*

# EXAMPLE

Two lambdas run at once, and the scope returns what its body does.

```
/* example.cc */
#include <iostream>
#include <scope.hpp>
#include <string>

int main()
{
    std::string text = scoped::run([](scoped::spawner tasks) {
        auto left = tasks.async([] { return std::string(3, 'a'); });
        auto right = tasks.async([] { return std::string(2, 'b'); });
        return left.get() + right.get();
    });
    std::cout << text << '\\n';
}
```

```
$ c++ -std=c++17 example.cc $(pkg-config --cflags --libs libscope)
$ ./a.out
aaabb
```

# DESCRIPTION

Everything is in the namespace *scoped*, and keeps the rules of the C call that it
wraps. Times are any *std::chrono* duration, or *scoped::forever*.

A call that fails throws *scoped::error*, which has _code_(), _cancelled_(),
_timed_out_() and _details_(). Cancellation is such an error, and a task should
let it pass. The class is final: derive your own exceptions from
*std::exception*.

Any other exception that leaves a task fails it with *SCOPE_EFAILED*. The
scope's end and the future's _get_() throw it again, with its own type.

*check*(_code_) turns the result of any C call into an exception in the same way.
*exception_of*() finds the exception in a *struct scope_error*, as a supervisor's
handler may want to.

Of several failures, the first is thrown. In the *catch*, *scope_last_error*(3)
lists them all, also after the exception has left outer tasks and scopes. As in C,
any call that fails on the way, such as one in a destructor, replaces that list.

## Scopes

*run*([_options_,] _body_), *within*(_timeout_, _body_)
	*scope_run*(3). Returns the body's value, or throws the first real error. The
	body's locals die before its tasks do.

	If a shutdown of the caller's scope ends the body, as in _accept_(), *within*()
	throws *SCOPE_ESHUTDOWN*; let it pass. So does a *run*() that has a value to
	return. One that has none returns, since its scope has succeeded.

*group* _tasks_([_options_]);
	A scope that lasts as long as this local. Its destructor waits, and throws the
	first real error. Declare what the tasks refer to before the group, so that it
	outlives them.

	If an exception is leaving already, the destructor cannot throw another. It then
	cancels the tasks. In two cases that exception stands for the group's error, so
	catching it handles the error:

	- It is a task's failure, which a future's _get_() threw. Under *SCOPE_SUPERVISE*
	  it must be the only one.
	- It is the cancellation that a wait in the group threw when a task failed or the
	  group timed out. Outside the group, that *scoped::error* has the real error's
	  code and message. A task's exception gets its own type back at the next join,
	  or from *exception_of*(). To catch it by that type at once, use *run*().

	Otherwise the group's error goes where *scope_nest*(3) would send it. So it does if
	a call fails on the way out, such as one in a destructor.

	C++ does not tell a destructor which exception is leaving, so the group goes by the
	last one that the library threw in it. If you catch a task's failure there, or keep
	the cancellation beyond the group, and then throw something else, the error is not
	passed up. The cancellation that you kept, as in a *std::promise* or with
	*std::throw_with_nested*, then has the real error.

*options*()
	Has the setters _name_, _timeout_, _deadline_, _max_concurrency_, _policy_,
	_supervise_, _shield_ and _interrupt_, which can be chained. Its member _c_ is
	the C struct. _supervise_([_handler_, _arg_]) sets *SCOPE_SUPERVISE* and a handler, by
	default *scope_print_failure*(3), so a task's failure is printed and not thrown.

*key*<_T_>
	Passes a value down to tasks. _bind_(_value_) returns options for a scope, in
	and below which the key's _get_() returns a pointer to that value.

*parallel_for*(_count_, _body_[, _options_])
	*scope_for*(3), with _body_(_index_). Cancellation is noticed between ranges
	of indices, and not before each call.

## Tasks

A *spawner* starts tasks in a scope, and has the members below. A body or a task
gets that of its scope if it takes an argument. A *group* is a spawner too.

*go*(_task_)
	Starts a task that owns its captures, and destroys them whether or not it runs.
	Up to 32 bytes of captures that can be copied as bytes cost no allocation. A
	task fails by throwing. One that returns a value does not compile, since an
	error code would be lost; the same goes for a function in a loop or a select.
	Pass a C call's result to *check*().

*async*(_task_)
	The same, and returns a *future*, whose _get_() moves the value out once,
	inside the scope or after its end.

*cancel*(), *shutdown*(_grace_), *set_timeout*(_span_)
	See *scope_cancel*(3) and *scope_within*(3).

## Waiting

*channel*<_T_>(_spawner_, _capacity_)
	A handle to a channel of any movable type: _send_, _try_send_, _receive_,
	_try_receive_ and _close_. A receive gives an empty *std::optional* at the end.
	The channel ends with its scope. Capture the handle by value.

	A send that fails leaves its argument as it was, even after *std::move*, so it can
	be tried again. That needs a type that can be assigned.

*select*(_timeout_, _case_, ...)
	Calls the function of the one case that happens, or returns false at the
	timeout. A case is a channel's _on_receive_(_f_) or _on_send_(_value_, _f_), a
	future's _on_ready_(_f_), *on_fd*(_fd_, _events_, _f_) or *on_shutdown*(_f_).

	_on_send_ moves from _value_ only if that case happens, and several cases may
	offer the same one. _on_ready_ takes the future's value, as _get_() does, so
	leave that future out of any later select, which would throw *EINVAL*.

*mutex*, *condition*, *semaphore*, *sleep*()
	Cancellable, and otherwise like their namesakes in *std*.

*fd*
	Owns a descriptor, and has _read_, _write_, _accept_, _connect_ and _close_.

# SEE ALSO

*libscope*(7)
