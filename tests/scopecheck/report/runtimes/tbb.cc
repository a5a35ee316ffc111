#include "job.h"

#include <tbb/task_arena.h>
#include <tbb/task_group.h>

int main(int argc, char **)
{
    job_prepare(argc);
    auto &arena = *new tbb::task_arena;
    auto &group = *new tbb::task_group;
    arena.enqueue(group.defer([] { job_run(); }));
    job_await();
    if (argc == 1)
        arena.execute([&] { group.wait(); });
}
