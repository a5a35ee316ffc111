scopecheck(1)

# NAME

scopecheck - report leaked threads, and where each was started

# SYNOPSIS

*scopecheck* [_OPTION_]... [*--*] _PROGRAM_ [_ARG_]...

*scopecheck* [_OPTION_]... *--pid*=_PID_...

*scopecheck* [_OPTION_]... *--core*=_FILE_

*LD_PRELOAD*=libscopecheck.so _PROGRAM_ [_ARG_]...

# DESCRIPTION

scopecheck runs a dynamically linked program as it is, and reports on standard
error the threads that the program and its descendants leave behind. A clean run
prints nothing. It can also check a running process or a core dump.

libscopecheck.so, the _shim_, records where each thread is started. scopecheck
preloads it into the program; preloaded by hand, it checks at exit by itself.

A thread's _creation stack_ is the calls that started it. A _finding_ is a thread
that is at fault. A thread counts once, under the first verdict that applies:

*leaked*
	Proven blocked for ever. The report says why.

*unjoined*
	Finished, but neither joined nor detached, so it still holds its stack.

*background*
	An idle thread that a runtime keeps for the life of the process. It never
	fails the run.

*outlived*
	Still alive at the end of something that it should not outlive, which is
	called its _scope_. That is usually the process, but may be a libscope scope,
	a test's region, an unloaded library or a call of a function.

In a process that has not exited, *unjoined* and *outlived* apply only to scopes
that have ended. A finished thread that may yet be joined is listed with the
stack that it holds.

In a program that runs CPython 3.10 to 3.15, stacks have Python's frames, and
threads and waits have Python's names. A thread that is still running Python
when the interpreter begins to shut down is *outlived*.

# OPTIONS

Options end at the program's name. _SECONDS_ may have a fraction, and one of the
suffixes s, m, h and d; 0 turns the option off.

## What to check

*--pid*=_PID_
	Check a running process and its descendants, which then go on. Creation
	stacks are known only if it has libscopecheck.so loaded. May be repeated.

*--core*=_FILE_
	Check a core dump from the kernel or from *gcore*(1).

*--sysroot*=_DIR_
	With *--core*, read the program, its libraries and their debug information
	from under _DIR_, such as a container's unpacked image.

*--trace-children*=*yes*|*no*
	Check the descendants of the program, or of *--pid*, too. The default is *yes*.

*--scope*=_FUNCTION_
	A thread that was started under a call of _FUNCTION_, and is alive after
	that call has returned, is *outlived*. It may be a Python function. May be
	repeated.

*--every*=_SECONDS_
	Check a program or a running process repeatedly. Shows what is new, and
	which lines keep starting threads that do not end. Report files are replaced after each
	check.

*--timeout*=_SECONDS_
	After this long, report on every thread and end the program. With *--pid*
	and *--every*, stop watching; the process goes on.

*--on-hang*=*kill*|*report*
	What to do after reporting a hang, which may pass through locks, pipes,
	sockets, file locks and children.

	By default the run is ended if nothing in it can ever run again, or if the
	program's first thread is in a proven deadlock or waits for one.

	*kill* kills only the processes at fault, and the rest of the run goes on.
	It does so for any proven deadlock, and also when every process is asleep
	and only a signal could wake one. *report* ends nothing.

	Nothing is ended while a timer could still run one of the program's signal
	handlers.

It is an error to give *--every*, *--timeout* or *--on-hang* where it could do
nothing, such as with *--core*.

## Reports

Any number can be written at once. _FILE_ must follow the = sign; in it, %p
stands for the process id and %% for %. A file of that name is removed at the
start, and is then complete or absent. Pipes and devices such as /dev/stdout are
only written to, and symbolic links are followed.

If another run is using the name, or an earlier test of the same CTest, Meson,
Cargo or Automake run has used it, this one adds a dot and a process id to the
name, and says so. A test that is a script may read its report next, so there
the earlier test's file is renamed instead.

*--json*=_FILE_
	Write every thread and every frame as JSON.

*--pprof*=_FILE_
	Write a gzipped profile for *go tool pprof*.

*--sarif*=_FILE_
	Write SARIF 2.1.0, for code scanning.

*--html*=_FILE_
	Write one page that works offline.

*--listen*=[_ADDRESS_:]_PORT_
	Serve the latest check over HTTP: the page at /, Prometheus metrics at
	/metrics, JSON at /report.json, and a profile at /debug/pprof/threadleak,
	which takes ?debug=1 or 2. _ADDRESS_ is 127.0.0.1 unless given; write an
	IPv6 address in brackets. With port 0 the kernel chooses one. Checks come
	every 10 seconds unless *--every* says otherwise. There is no
	authentication, and no arguments, environment or memory are served.

*--log-file*=_FILE_
	Write the text there instead of to standard error. The log grows with each
	report.

*--debug*=*1*|*2*
	Lay the text out as Go does: 1 is the counted profile, and 2 the dump of
	every thread.

*--num-callers*=_N_
	Show up to _N_ frames of each stack in the text, from 1 to 500. The default
	is 16, not counting the frames of libraries that are folded into one line;
	with *-v* or *--debug* it is all of them.

*--color*[=*auto*|*always*|*never*]
	Colour the text. The default, *auto*, does so on a terminal.

*--quiet*, *-q*
	Leave out notes, and live threads that are not findings.

*--verbose*, *-v*
	Report on a clean run too, and add background threads, thread ids, and what
	keeps each blocked thread from being proven. Show every frame under its full
	name, and list the suppressions that were used and those that were not.

## What fails the run

*--suppressions*=_FILE_
	Ignore the threads that _FILE_ describes. May be repeated. See
	*SUPPRESSIONS*.

*--gen-suppressions*[=_FILE_]
	Add rules for the findings to _FILE_, which keeps what it has and may be
	shared by parallel runs. The findings then do not fail this run. Without
	_FILE_, print the rules.

*--grace*=_SECONDS_
	How long threads may take to end, at exit and at the end of a region. The
	wait is over as soon as they have. By default a region waits half a second,
	and an exit waits only for threads that are running.

*--fail-on*=_VERDICTS_
	The verdicts that fail the run, with commas between, or *none*. The default
	is *leaked,unjoined,outlived*. Add *unchecked* to fail, with status 125,
	if any process could not be checked. Add *growth* to fail if the threads of
	a creation site were growing at the last check of *--every*, or until
	shortly before it; with fewer than four checks the status is 125. If the
	list has only these two, the default verdicts still fail the run; write
	*none,growth* to leave them out.

*--error-exitcode*=_N_
	The exit status for findings, from 0 to 255. The default is 23.

*--abort-on-error*
	End by *SIGABRT*, without a core, after findings, a timeout or a failure to run or
	check the program, even if that has failed too. This is for a runner that ignores
	or inverts the exit status. It needs a program that scopecheck runs.

## Help

*--help*, *-h*
	List the options.

*--version*
	Show the version.

# SUPPRESSIONS

A file has one _TYPE_:_PATTERN_ a line, as for the sanitizers. _TYPE_ is
*leaked*, *unjoined*, *outlived*, or *thread* for all three. _PATTERN_ may match
part of the function, source file or module of any frame in the thread's stack
or its creation stack. The term *max=*_N_ limits a rule to _N_ threads in each
process, and *program=*_PATTERN_ ties it to a program. The whole syntax is in _docs/suppressions.md_.

```
thread:libvendor.so
outlived:^flush_metrics$ && created=^metrics_init$
```

# ENVIRONMENT

*SCOPECHECK_OPTIONS*
	Options as _key_=_value_, separated by colons or spaces, such as
	json=leaks-%p.json:verbose=1. Put quotes around a value that holds a colon
	or a space. The command line overrides these options. *pid*, *core*, *help*
	and *version* can be given only on the command line.

*NO_COLOR*
	If not empty, turns colour off unless it is asked for.

# EXIT STATUS

If the program failed, scopecheck exits with its status, or dies of the same
signal. Otherwise:

*0*
	No findings.

*23*
	Findings.

*124*
	The time limit ended the program, and there were no findings.

*125*
	The program was not checked, or an option or a file was wrong. Also if no
	process with threads was checked, while a descendant that could have had
	threads went unchecked, as when a script only runs a static program.

*126*, *127*
	The program could not be run, or was not found.

With *LD_PRELOAD* alone, descendants keep their own status unless
*error-exitcode* is set. Their findings count in the first process's, and so does
a failed check of one that has left threads.

# EXAMPLES

Fail a test only on proven leaks, and keep a page to look at:

	scopecheck --fail-on=leaked --html=leaks.html ./test

Find which threads keep piling up in a service:

	scopecheck --every=10 --pid=4120

# SEE ALSO

*scopecheck*(3), *libscope*(7), *gcore*(1), *ld.so*(8), *pthreads*(7)

The manual is in the _docs_ folder of the source.
