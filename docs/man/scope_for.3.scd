scope_for(3)

# NAME

scope_for, scope_configure, SCOPE_POOL - parallel loops, and the pool's settings

# SYNOPSIS

```
#include <scope.h>

int scope_for(size_t count, int (*body)(size_t begin, size_t end, void *arg),
              void *arg, const struct scope_options *options);

int scope_configure(const struct scope_pool_options *options);
```

# EXAMPLE

Each call of the body fills its own part of an array.

```
/* example.c */
#include <scope.h>

static int fill(size_t begin, size_t end, void *squares)
{
    for (size_t i = begin; i < end; i++)
        ((size_t *)squares)[i] = i * i;
    return 0;
}

int main(void)
{
    static size_t squares[10000];
    if (scope_for(10000, fill, squares, NULL))
        return 1;
    printf("%zu\\n", squares[9999]);
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
99980001
```

# DESCRIPTION

*scope_for*() calls _body_ with ranges that together hold each index below _count_
once, in no set order. _end_ is not in its range. The caller starts on the loop at
once, and other cores join in as they fall idle, so a short loop never leaves its
thread. Loops may be nested.

The loop is a child scope, with the options and results of *scope_run*(3). After
an error or a cancellation, no new range is begun. *SCOPE_ESHUTDOWN* from _body_
leaves indices undone, so the loop fails with *SCOPE_EFAILED* and that cause.

A cleanup that _body_ registers with *scope_finally*(3) runs when that call of _body_
ends, which also removes its cancel callback.

A range is sized to take about 50 microseconds, going by the ranges before it, and
has at least one index. So where slow indices follow quick ones, one range may hold
many of them. To stop promptly there, ask *scope_cancelled*(3) before each slow one,
and return *SCOPE_ECANCELED* if so: a range that returns 0 counts as done.

_max_concurrency_ is how many calls may run at once. It is the number of cores by
default; a body that blocks may want more. _policy_ must be *SCOPE_FAIL_FAST* or
*SCOPE_AGGREGATE*.

*scope_configure*() takes *SCOPE_POOL*(.max_threads = 64, ...). Call it before the
first scope opens; while the pool is in use it returns *EBUSY*.

Its options are:

_stack_size_
	The stack that every task starts with, in place of *SCOPE_TASK_STACK*. A worker
	reserves four times as much address space, so that it can run nested tasks.

_max_threads_
	The most workers there may be. While all are busy or blocked, other tasks wait
	to start, so tasks that wait for each other can deadlock. Dedicated threads,
	cancel callbacks and the pool's one watcher thread are not counted.

# SEE ALSO

*libscope*(7)
