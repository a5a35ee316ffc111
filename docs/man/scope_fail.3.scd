scope_fail(3)

# NAME

scope_fail, scope_wrap, scope_panic, scope_last_error, scope_error_clear,
scope_error_find, scope_error_print, scope_print_failure, scope_error_keep,
scope_error_release, scope_strerror - make and examine errors

# SYNOPSIS

```
#include <scope.h>

int scope_fail(int code, const char *format, ...);
int scope_wrap(int code, const char *format, ...);
void scope_panic(const char *format, ...);

const struct scope_error *scope_last_error(void);
void scope_error_clear(void);
const struct scope_error *scope_error_find(
    const struct scope_error *error, int code);
void scope_error_print(const struct scope_error *error, FILE *out);
void scope_print_failure(const struct scope_error *error, void *out);
const struct scope_error *scope_error_keep(
    const struct scope_error *error);
void scope_error_release(const struct scope_error *error);
const char *scope_strerror(int code);

struct scope_error {
    int code;
    const char *message, *task, *site, *trace;
    const struct scope_error *cause;
    const struct scope_error *const *errors;
    size_t count, dropped;
};
```

# EXAMPLE

A failure gets some context on its way up, and can still be found inside.

```
/* example.c */
#include <errno.h>
#include <scope.h>

static int load(const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return scope_fail(errno, "cannot open %s", path);
    fclose(file);
    return 0;
}

static int start(struct scope *s, void *unused)
{
    return load("/no/settings") ? scope_wrap(EINVAL, "no settings") : 0;
}

int main(void)
{
    if (!scope_run(start, NULL, NULL))
        return 0;
    scope_error_print(scope_last_error(), stdout);
    if (scope_error_find(scope_last_error(), ENOENT))
        puts("a file is missing");
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
no settings (start at example.c:21)
caused by: cannot open /no/settings (start at example.c:21)
a file is missing
```

# DESCRIPTION

Each task has a _last error_, which every failing call sets and no success
clears. When a task returns that error's code, the whole error goes with it. An
error has a _message_, the name of the _task_ that made it, the _site_ (file and
line) where that was spawned, and perhaps another error as its _cause_.

*scope_fail*() sets the last error and returns _code_. *scope_wrap*() also makes
the previous one its cause. Both always fail: a code of 0, such as _errno_ after
a short read, becomes *SCOPE_EFAILED*.

*scope_panic*() ends the calling task or callback body with *SCOPE_EPANIC* and a
stack _trace_, and runs its cleanups. It uses *longjmp*(3). Outside any task it
aborts.

*scope_last_error*() is valid until the task's next failure or its end.
*scope_error_keep*() returns a form that lives until *scope_error_release*(), or
NULL if memory has run out.

A scope with several failures returns an _aggregate_: an error that repeats the
fields of the first, and lists _count_ of them in _errors_. It lists at most 64,
except under *SCOPE_AGGREGATE*, and _dropped_ counts the rest.
*scope_error_find*() searches an error, its members and its causes.
*scope_error_print*() prints them all, with control characters escaped.

*scope_print_failure*() is a supervisor's _on_failure_ handler. It prints each
failure as it happens, to the *FILE* in _on_failure_arg_, or else to *stderr*.

*SCOPE_ECANCELED*, *SCOPE_ETIMEDOUT*, *SCOPE_EPANIC* and *SCOPE_EFAILED* equal no
errno value, positive or negated. *scope_strerror*() knows both kinds.

# NOTES

A task returns only a code, and the library attaches the last error if that has the
same code. This could pick the wrong message. Suppose that a task deals with one
failure with *ENOENT*, and later returns _errno_ from an *open*(2) that failed with
*ENOENT* too.

To tell the two apart, a failure whose code equals _errno_, or its negation, changes
_errno_ to *SCOPE_EFAILED*. If the two are equal again later, a call of the C
library has failed since. The last error is then not attached when the code is
returned or passed to *scope_wrap*().

An equal code that comes from anywhere else cannot be told apart. So call
*scope_error_clear*(), which forgets the last error, once you have dealt with a
failure.

# SEE ALSO

*libscope*(7)
