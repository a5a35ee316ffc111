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

# DESCRIPTION

Each task has a _last error_, which every failing call sets and no success
clears. When a task returns that error's code, the whole error goes with it.

*scope_fail*() sets the last error and returns _code_. *scope_wrap*() also makes
the previous one its cause. Both always fail: a code of 0, such as _errno_ after
a short read, becomes *SCOPE_EFAILED*.

When a call of the C library fails later, and its _errno_ is returned or passed
to *scope_wrap*(), the last error is not attached to it. To tell the two apart, a
failure whose code equals _errno_, or its negation, sets _errno_ to
*SCOPE_EFAILED*. A code that comes from anywhere else cannot be told apart: call
*scope_error_clear*() once a failure has been dealt with.

*scope_panic*() ends the calling task or callback body with *SCOPE_EPANIC* and a
stack _trace_, and runs its cleanups. It uses *longjmp*(3). Outside any task it
aborts.

*scope_last_error*() is valid until the task's next failure or its end.
*scope_error_keep*() returns a form that lives until *scope_error_release*(), or
NULL if memory has run out.

A scope with several failures returns an aggregate, which shows the first. Its
_errors_ hold _count_ members, and _dropped_ counts the rest. There are at most
64, except under *SCOPE_AGGREGATE*.
*scope_error_find*() searches an error, its members and its causes.
*scope_error_print*() prints them all, with control characters escaped.

*scope_print_failure*() is a supervisor's _on_failure_ handler. It prints each
failure as it happens, to the *FILE* in _on_failure_arg_, or else to *stderr*.

*SCOPE_ECANCELED*, *SCOPE_ETIMEDOUT*, *SCOPE_EPANIC* and *SCOPE_EFAILED* equal no
errno value, positive or negated. *scope_strerror*() knows both kinds.

# SEE ALSO

*libscope*(7)
