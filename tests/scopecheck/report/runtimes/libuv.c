#include "job.h"
#include "support/fixture.h"

#include <uv.h>

static void work(uv_work_t *job)
{
    (void)job;
    job_run();
}

int main(int argc, char **argv)
{
    static uv_work_t job;
    (void)argv;
    job_prepare(argc);
    require(!uv_queue_work(uv_default_loop(), &job, work, NULL));
    job_await();
    await_others_asleep();
    /* libuv joins its pool in a destructor. */
    _exit(0);
}
