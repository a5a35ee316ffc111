scope_send(3)

# NAME

scope_channel_open, scope_send, scope_receive, scope_try_send, scope_try_receive,
scope_channel_close - bounded channels

# SYNOPSIS

```
#include <scope.h>

SCOPE_CHANNEL(T) channel;
int scope_channel_open(struct scope *s, &channel, size_t capacity,
                       void (*destroy)(void *item));
int scope_send(channel, const T *item);
int scope_receive(channel, T *item);
int scope_try_send(channel, const T *item);
int scope_try_receive(channel, T *item);
void scope_channel_close(channel);
```

# EXAMPLE

The receiver reads until the sender has closed the channel.

```
/* example.c */
#include <errno.h>
#include <scope.h>

static SCOPE_CHANNEL(int) numbers;

static int print_all(struct scope *s, void *unused)
{
    int number, code;
    while (!(code = scope_receive(numbers, &number)))
        printf("got %d\\n", number);
    return code == EPIPE ? 0 : code;
}

static int body(struct scope *s, void *unused)
{
    int code = scope_channel_open(s, &numbers, 1, NULL);
    scope_go(s, print_all, NULL);
    for (int number = 1; number <= 3 && !code; number++)
        code = scope_send(numbers, &number);
    scope_channel_close(numbers);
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
got 1
got 2
got 3
```

# DESCRIPTION

A channel is a queue of at most _capacity_ items, copied as bytes, for any
number of senders and receivers. It lives until _s_ returns. At that point it is
closed, and any call that is still waiting on it returns. _destroy_, unless it
is NULL, then gets the address of each item that is left. A failure to open also
fails the scope. In C++, a _T_ that is not trivially copyable does not compile.

*scope_send*() waits for room, and *scope_receive*() for an item. Both are
cancellable. A call that returns 0 has moved its item, and one that fails has
not, so after a failed send the item is still yours. With a _capacity_ of 0, a
send and a receive wait for each other.

*scope_try_send*() and *scope_try_receive*() never wait, and so work in a cancelled
task too.

After *scope_channel_close*(), sends fail, and receives drain what is left.
Closing twice is harmless. The scope's end waits for the tasks before it closes the
channel, so close it yourself if a task receives until the end.

# ERRORS

*EPIPE*
	The channel is closed and, for a receive, empty.

*EAGAIN*
	A try would have had to wait.

*EINVAL*
	The capacity is impossibly large, or the channel failed to open.

# SEE ALSO

*libscope*(7), *scope_select*(3)
