/* A plain thread, for runtimes that add their own to any program: jemalloc and the sanitizers. */
#include "job.h"
#include "support/fixture.h"

static void *work(void *argument)
{
    free(strdup("a second arena"));
    job_run();
    return argument;
}

int main(int argc, char **argv)
{
    (void)argv;
    job_prepare(argc);
    pthread_t thread = start(work, NULL);
    job_await();
    require(argc > 1 ? !pthread_detach(thread) : !pthread_join(thread, NULL));
    return 0;
}
