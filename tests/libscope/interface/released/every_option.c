/* Built with the header of scope 0.1.0, beside this file, and run with today's library. */
#include "scope.h"

#include <errno.h>
#include <string.h>

static int runs, destroyed, handled;

static void count(void *counter)
{
    ++*(int *)counter;
}

static void destroy(void *unused)
{
    (void)unused;
    count(&destroyed);
}

static void handle(const struct scope_error *error, void *counter)
{
    if (error->code == EIO && !strcmp(error->message, "try 7") && !strcmp(error->task, "flaky"))
        count(counter);
}

static int flaky(struct scope *s, void *number, long *result)
{
    if (!s || ++runs < 3)
        return scope_fail(EIO, "try %d", *(int *)number);
    scope_ready();
    *result = *(int *)number;
    return 0;
}

int main(void)
{
    static struct scope_interrupt interrupt;
    int code, slept = 0, number = 7;
    long result = 0;
    SCOPE_BLOCK (s, &code,
                 SCOPE_OPTIONS(.name = "all", .timeout = SCOPE_SECONDS(1000),
                               .deadline = SCOPE_FOREVER, .max_concurrency = 1,
                               .policy = SCOPE_SUPERVISE, .shield = true, .read_sigmask = true,
                               .on_failure = handle, .on_failure_arg = &runs,
                               .interrupt = &interrupt)) {
        SCOPE_FUTURE(long) future;
        struct scope_task *task;
        scope_async(s, &future, flaky, &number,
                    SCOPE_TASK(.name = "flaky", .copy = sizeof number, .destroy = destroy,
                               .destroy_result = destroy, .handle = &task, .no_wait = true,
                               .wait_ready = true, .dedicated = true, .restarts = 2,
                               .backoff = 1000, .stack_size = 1 << 20, .on_failure = handle,
                               .on_failure_arg = &handled));
        scope_await(future, &result);
        scope_interrupt_raise(&interrupt);
        code = slept = scope_sleep(SCOPE_FOREVER);
    }
    return !(code == SCOPE_ECANCELED && slept == code && scope_last_error()->cause->code == EINTR &&
             result == 7 && runs == 3 && handled == 2 && destroyed == 1);
}
