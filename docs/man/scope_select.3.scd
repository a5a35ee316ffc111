scope_select(3)

# NAME

scope_select, scope_select_among, SCOPE_ON_SEND, SCOPE_ON_RECEIVE,
SCOPE_ON_AWAIT, SCOPE_ON_JOIN, SCOPE_ON_FD, SCOPE_ON_SHUTDOWN, SCOPE_NEVER - wait
for one of several things

# SYNOPSIS

```
#include <scope.h>

int scope_select(int *chosen, int64_t timeout, case, ...);
int scope_select_among(int *chosen, int64_t timeout,
                       const struct scope_case *cases, size_t count);

SCOPE_ON_SEND(channel, const T *item)
SCOPE_ON_RECEIVE(channel, T *item)
SCOPE_ON_AWAIT(future, T *result)
SCOPE_ON_JOIN(struct scope_task *task)
SCOPE_ON_FD(int fd, short events)
SCOPE_ON_SHUTDOWN
SCOPE_NEVER
```

# EXAMPLE

Of two channels, only the second has an item.

```
/* example.c */
#include <scope.h>

static int body(struct scope *s, void *unused)
{
    SCOPE_CHANNEL(int) urgent, routine;
    scope_channel_open(s, &urgent, 1, NULL);
    scope_channel_open(s, &routine, 1, NULL);
    int job = 7, chosen, code = scope_send(routine, &job);
    while (!code) {
        code = scope_select(&chosen, SCOPE_MS(10),
                            SCOPE_ON_RECEIVE(urgent, &job),
                            SCOPE_ON_RECEIVE(routine, &job));
        printf("case %d: %s\\n", chosen, scope_strerror(code));
    }
    return code == SCOPE_ETIMEDOUT ? 0 : code;
}

int main(void)
{
    return scope_run(body, NULL, NULL) != 0;
}
```

```
$ cc example.c $(pkg-config --cflags --libs libscope)
$ ./a.out
case 1: Success
case -1: scope: deadline exceeded
```

# DESCRIPTION

*scope_select*() waits, cancellably, until one case can happen, and lets only
that one happen. It stores the case's index in _chosen_, and returns what the
case's own call would: *EPIPE* for a closed channel, or a future's error. Of
several that are ready, any may be chosen, and none is starved.

If no case has happened, _chosen_ is -1. The result is then *SCOPE_ETIMEDOUT*
once _timeout_ has passed, which is no failure of the scope unless you return
it. With a _timeout_ of 0 the call does not wait, and with *SCOPE_FOREVER* it
has no limit.

*SCOPE_ON_JOIN* happens when the task has ended. *SCOPE_ON_FD* happens when the
descriptor is ready, as in *scope_wait_fd*(3), and moves no data.
*SCOPE_ON_SHUTDOWN* happens when *scope_shutting_down*(3) is true. *SCOPE_NEVER*
turns a case off and keeps the others' indices, as a nil channel does in Go.

*scope_select_among*() takes the cases as an array.

# ERRORS

*EINVAL*, *EBADF*
	A channel failed to open, a future is empty, or a descriptor is negative.

# SEE ALSO

*libscope*(7), *scope_send*(3), *scope_await*(3)
