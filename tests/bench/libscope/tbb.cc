#include "workload.h"

#include <mutex>
#include <oneapi/tbb/task_group.h>
#include <stdexcept>
#include <string>
#include <sys/socket.h>
#include <unistd.h>
#include <vector>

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

static std::runtime_error failure(size_t number)
{
    return std::runtime_error("task " + std::to_string(number) + " failed");
}

static void fail_fast()
{
    tbb::task_group group;
    for (size_t i = 0; i < REQUEST_TASKS; i++)
        group.run([=] {
            if (i == 1)
                throw failure(i);
        });
    try {
        group.wait();
    } catch (const std::runtime_error &) {
        cells[0]++;
    }
}

/* A group keeps one exception, so the tasks collect their errors themselves, without throwing. */
static void fail_all(size_t count)
{
    std::mutex lock;
    std::vector<std::runtime_error> errors;
    tbb::task_group group;
    for (size_t i = 0; i < count; i++)
        group.run([&, i] {
            std::runtime_error error = failure(i);
            std::lock_guard<std::mutex> guard(lock);
            errors.push_back(error);
        });
    group.wait();
    cells[0] = errors.size();
}

static void descend(size_t levels, tbb::task_group *to_cancel)
{
    if (levels) {
        tbb::task_group group;
        group.run([=] { descend(levels - 1, to_cancel); });
        group.wait();
    } else if (to_cancel) {
        to_cancel->cancel();
    }
    cells[0]++;
}

static void nest(size_t depth, bool cancel_from_innermost)
{
    tbb::task_group group;
    group.run([&] { descend(depth - 1, cancel_from_innermost ? &group : nullptr); });
    bool cancelled = group.wait() == tbb::canceled;
    cells[0] += cancelled;
}

static void spawn_beside(void (*task)(void *cell), void (*meanwhile)())
{
    tbb::task_group group;
    group.run([=] { task(cells); });
    meanwhile();
    group.wait();
}

static void visit(void *group, char *child, bool directory)
{
    static_cast<tbb::task_group *>(group)->run([=] {
        if (directory)
            list_directory(child, visit, group);
        else
            hash_file(child);
        free(child);
    });
}

static void hash_tree(const char *root)
{
    tbb::task_group group;
    list_directory(root, visit, &group);
    group.wait();
}

/* Serves one connection a core, while the others wait. */
static void serve_echo()
{
    tbb::task_group group;
    for (int i = 0; i < CONNECTIONS; i++)
        group.run([connection = accept(LISTENER, nullptr, nullptr)] {
            while (echo_once(connection))
                continue;
            close(connection);
        });
    group.wait();
}

const struct contender contender = {
    .spawn_all = spawn_all,
    .fib = fib,
    .fail_fast = fail_fast,
    .fail_all = fail_all,
    .nest = nest,
    .spawn_beside = spawn_beside,
    .hash_tree = hash_tree,
    .serve_echo = serve_echo,
};
