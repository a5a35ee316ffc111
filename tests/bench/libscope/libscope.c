#include "workload.h"

#include <scope.h>

static void (*work)(void *cell);

static int run_work(struct scope *s, void *cell)
{
    work(cell);
    return 0;
}

static int spawn_body(struct scope *s, void *count)
{
    for (size_t i = 0, end = (size_t)count; i < end; i++)
        scope_go(s, run_work, &cells[i % TASKS]);
    return 0;
}

static void spawn_all(size_t count, void (*task)(void *cell))
{
    work = task;
    scope_run(spawn_body, (void *)count, NULL);
}

static void limited(void)
{
    work = tiny_task;
    scope_run(spawn_body, (void *)TASKS, SCOPE_OPTIONS(.max_concurrency = LIMIT));
}

static uint64_t fib(int n);

static int fib_task(struct scope *s, void *arg)
{
    uint64_t *number = arg;
    *number = fib((int)*number);
    return 0;
}

static int fib_body(struct scope *s, void *arg)
{
    uint64_t *numbers = arg;
    scope_go(s, fib_task, &numbers[0]);
    return scope_go(s, fib_task, &numbers[1]);
}

static uint64_t fib(int n)
{
    if (n < 2)
        return (uint64_t)n;
    uint64_t numbers[] = {(uint64_t)n - 1, (uint64_t)n - 2};
    scope_run(fib_body, numbers, NULL);
    return numbers[0] + numbers[1];
}

static int blocked;

static int block(struct scope *s, void *cell)
{
    __atomic_fetch_add(&blocked, 1, __ATOMIC_RELEASE);
    int code = scope_sleep(SCOPE_FOREVER);
    tiny_task(cell);
    return code;
}

static void cancel(void)
{
    int code;
    SCOPE_BLOCK (s, &code, NULL) {
        for (int i = 0; i < BLOCKED; i++)
            scope_go(s, block, &cells[i]);
        start_clock_when_blocked(&blocked);
        scope_cancel(s, NULL);
    }
}

static SCOPE_CHANNEL(uint64_t) there, back;

static int produce(struct scope *s, void *arg)
{
    for (uint64_t i = 0; i < MESSAGES; i++)
        scope_send(there, &i);
    scope_channel_close(there);
    return 0;
}

static int consume(struct scope *s, void *arg)
{
    scope_channel_open(s, &there, CAPACITY, NULL);
    scope_go(s, produce, NULL);
    for (uint64_t message; scope_receive(there, &message) == 0;)
        cells[0] += message;
    return 0;
}

static void stream(void)
{
    scope_run(consume, NULL, NULL);
}

static int pong(struct scope *s, void *arg)
{
    for (uint64_t ball; scope_receive(there, &ball) == 0;) {
        ball++;
        scope_send(back, &ball);
    }
    return 0;
}

static int ping(struct scope *s, void *arg)
{
    scope_channel_open(s, &there, 1, NULL);
    scope_channel_open(s, &back, 1, NULL);
    scope_go(s, pong, NULL);
    for (int i = 0; i < ROUND_TRIPS; i++) {
        scope_send(there, &cells[0]);
        scope_receive(back, &cells[0]);
    }
    scope_channel_close(there);
    return 0;
}

static void ping_pong(void)
{
    scope_run(ping, NULL, NULL);
}

const struct contender contender = {spawn_all, fib, limited, cancel, stream, ping_pong};
