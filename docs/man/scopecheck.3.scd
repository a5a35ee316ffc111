scopecheck(3)

# NAME

scopecheck_begin, scopecheck_begin_at, scopecheck_rename, scopecheck_end,
scopecheck_deliberate, scopecheck_ignore_current, scopecheck_profile,
scopecheck_tcase - check that part of a program leaves no thread behind

# SYNOPSIS

```
#include <scopecheck.h>

struct scopecheck_region *scopecheck_begin(const char *name);
struct scopecheck_region *scopecheck_begin_at(const char *name,
        const char *file, int line);
void scopecheck_rename(struct scopecheck_region *region, const char *name);
int scopecheck_end(struct scopecheck_region *region,
        struct scopecheck_findings *findings);

void scopecheck_deliberate(pthread_t thread);
void scopecheck_ignore_current(void);

int scopecheck_profile(int fd, enum scopecheck_format format);

void scopecheck_tcase(TCase *tests);
```

Link the program itself with *pkg-config --libs scopecheck*. That also checks it
at exit, as *LD_PRELOAD* would; see *scopecheck*(1).

# DESCRIPTION

A _region_ is a stretch of a program, such as one test, that must leave no thread
behind.

*scopecheck_begin* opens a region on the calling thread. The region owns the
threads that this thread starts from then on, and those that they start,
directly or in the tasks of *libscope*(7). Regions nest, and a thread is reported
by the innermost. The last 127 bytes of _name_ are kept. *scopecheck_begin_at*
takes the file and line to show instead of the caller's, and *scopecheck_rename* changes
the name.

*scopecheck_end* ends a region, and any that are still open inside it. It must be
called by the thread, and in libscope by the task, that began the region.
It waits up to half a second, or the time given by *--grace*, for the region's
threads to end, and up to two seconds more for those that are not asleep. If any
is left, the analyser, which is the *scopecheck*(1) program, stops the process
briefly and judges the thread. Unless _findings_ is NULL, it receives:

*int leaked, unjoined, outlived*
	How many threads have each verdict. Those that are suppressed, background or
	left out by *fail-on* do not count.

*char text[]*
	The report, cut at a line's end; or why there was no check; or "".

The findings are also part of the report at exit, once for each thread, and of
the exit status.

*scopecheck_deliberate* lets a thread outlive its regions and the process. It
counts as suppressed, unless it is stuck on a lock or its code is unloaded.
*scopecheck_ignore_current* does the same for every thread of the caller's region
or scope; outside any, for every other thread of the process.

*scopecheck_profile* checks the whole process and writes a report to _fd_, with
the live threads too. _format_ is *SCOPECHECK_TEXT*, *SCOPECHECK_DEBUG_1*,
*SCOPECHECK_DEBUG_2*, *SCOPECHECK_JSON*, *SCOPECHECK_PPROF*, *SCOPECHECK_SARIF* or
*SCOPECHECK_HTML*. It does not change the exit status.

*scopecheck_tcase* is declared if _check.h_ was included first. It adds a checked
fixture that puts each test in a region and fails it on a finding. Call it before
adding other checked fixtures. Including _scopecheck_gtest.h_,
_scopecheck_catch2.h_ or _scopecheck_cmocka.h_ does the same for every test of
those frameworks.

A region does not report a thread that is started once for the whole process:
under *pthread_once*(3), by the initialiser of a static variable, or by a
library's constructor. Such a thread is judged at exit.

In the child of a *fork*(2), the forking thread's regions stay open, and have no
threads. None of these functions is async-signal-safe. All keep _errno_.

# RETURN VALUE

*scopecheck_end* and *scopecheck_profile* return the number of threads found,
or -1 if there was no check. The reason is in _findings_, or else on standard error:

- The analyser is missing, may not trace the process, or was given a bad option.
- The library was loaded after the C library, by *dlopen*(3) or only as another
  library's dependency, so it does not see threads start.
- The program runs on musl, or on a glibc before 2.34.
- The region is not open on the calling thread, or memory ran out.

*scopecheck_begin* returns NULL on failure, for which *scopecheck_end* returns -1.

# SEE ALSO

*scopecheck*(1), *libscope*(7)
