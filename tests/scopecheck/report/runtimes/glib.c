/* A shared pool, and the worker behind g_unix_signal_add. */
#include "job.h"
#include "support/fixture.h"

#include <glib-unix.h>

static void work(void *job, void *data)
{
    (void)job;
    (void)data;
    job_run();
}

static gboolean on_signal(void *data)
{
    return data != NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    job_prepare(argc);
    g_unix_signal_add(SIGUSR1, on_signal, NULL);
#ifdef FORGET_EXCLUSIVE_POOL
    require(g_thread_pool_new(work, NULL, 1, TRUE, NULL));
#endif
    require(g_thread_pool_push(g_thread_pool_new(work, NULL, 1, FALSE, NULL), &argc, NULL));
    job_await();
    await_others_asleep();
    return 0;
}
