scope_within(3)

# NAME

scope_within, scope_shielded, scope_set_deadline, scope_shutdown,
scope_shutting_down - timeouts and graceful shutdown

# SYNOPSIS

```
#include <scope.h>

int scope_within(int64_t timeout, call);
int scope_shielded(call);

int scope_set_deadline(struct scope *s, int64_t deadline);
void scope_shutdown(struct scope *s, int64_t grace);
bool scope_shutting_down(void);
```

# EXAMPLE

One call times out, and the scope goes on and succeeds.

```
/* example.c */
#include <scope.h>

static int body(struct scope *s, void *unused)
{
    int code = scope_within(SCOPE_MS(10), scope_sleep(SCOPE_FOREVER));
    printf("the call: %s\\n", scope_strerror(code));
    return 0;
}

int main(void)
{
    printf("the scope: %d\\n", scope_run(body, NULL, NULL));
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
the call: scope: deadline exceeded
the scope: 0
```

# DESCRIPTION

The macro *scope_within*() evaluates _call_, an expression that gives 0 or an error
code, and returns its result. If _timeout_ cuts a wait in it short, the result is
*SCOPE_ETIMEDOUT*, and the caller's scope is unaffected. A _timeout_ of 0 has
passed already.

*scope_shielded*() evaluates _call_ free of the caller's cancellation, deadline and
shutdown, as a cleanup needs. The two can be nested.

Each of the two opens a small child scope around _call_. So a cleanup that
_call_ registers with *scope_finally*(3) runs when _call_ ends. An error that is
passed up inside _call_, as by *scope_nest*(3), cancels the rest of _call_, and
then goes on to the caller's scope.

*scope_set_deadline*() moves the scope's own deadline, earlier or later, also for
the scopes that are open below it. *SCOPE_FOREVER* removes it. An ancestor's
deadline still applies. It returns *SCOPE_ECANCELED* if the scope is cancelled
already. For an idle timeout, call it after each request.

*scope_shutdown*() asks everything in and below _s_ to finish, and returns. It sets
a deadline _grace_ from now, which nothing can postpone. The scope succeeds if its
tasks end by then, and otherwise returns *SCOPE_ETIMEDOUT*. With the scope option
_grace_, an interrupt does the same. Raising it a second time does not shorten the
grace.

Until that deadline nothing is cancelled, and a task can notice the shutdown in just
three ways: *scope_shutting_down*() is true,
*SCOPE_ON_SHUTDOWN* ends a *scope_select*(3), and *scope_accept*(3) returns
*SCOPE_ESHUTDOWN*. A body or task that returns this code during a shutdown has
succeeded, unless it is a future's, which would have no value.

Leaving a *SCOPE_BLOCK* or a C++ *group* early normally cancels its tasks. Once the
code in it has noticed a shutdown, in any of the three ways, leaving only waits for
them, so that they keep their grace. To stop them at once, call *scope_cancel*(3)
first. *scope_error_clear*(3) forgets that the shutdown was noticed.

# SEE ALSO

*libscope*(7), *scope_cancel*(3)
