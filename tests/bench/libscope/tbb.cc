#include "workload.h"

#include <oneapi/tbb/task_group.h>

static void spawn_all(size_t count, void (*task)(void *cell))
{
    tbb::task_group group;
    for (size_t i = 0; i < count; i++)
        group.run([=] { task(&cells[i % TASKS]); });
    group.wait();
}

static uint64_t fib(int n)
{
    if (n < 2)
        return n;
    uint64_t left = 0, right = 0;
    tbb::task_group group;
    group.run([&] { left = fib(n - 1); });
    group.run([&] { right = fib(n - 2); });
    group.wait();
    return left + right;
}

const struct contender contender = {spawn_all, fib, nullptr, nullptr, nullptr, nullptr};
