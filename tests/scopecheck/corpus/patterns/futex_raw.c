// expect: leaked=1 unjoined=0 outlived=0
// A future is built directly on futex(2); the error path returns without settling it, so the
// thread awaiting it never wakes.
#include <linux/futex.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PENDING, SETTLED };

struct future {
    atomic_uint state;
    int value;
};

static int future_await(struct future *f)
{
    while (atomic_load(&f->state) == PENDING)
        syscall(SYS_futex, &f->state, FUTEX_WAIT_PRIVATE, PENDING, NULL, NULL, 0);
    return f->value;
}

static void future_settle(struct future *f, int value)
{
    f->value = value;
    atomic_store(&f->state, SETTLED);
    syscall(SYS_futex, &f->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void *use_quotient(void *arg)
{
    return (void *)(intptr_t)future_await(arg);
}

static void divide(int dividend, int divisor)
{
    struct future *quotient = calloc(1, sizeof *quotient);
    pthread_t thread;
    pthread_create(&thread, NULL, use_quotient, quotient); // created-here
#ifndef FIXED
    if (divisor == 0)
        return;
#endif
    future_settle(quotient, divisor == 0 ? -1 : dividend / divisor);
    pthread_join(thread, NULL);
    free(quotient);
}

static __attribute__((noinline)) void scenario(void)
{
    divide(10, 0);
}

int main(void)
{
    scenario();
    usleep(100 * 1000);
    return 0;
}
