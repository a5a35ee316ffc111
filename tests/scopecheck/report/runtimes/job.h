/* Each program here gives a runtime one job. With an argument, that job never ends. */
#pragma once

#include <semaphore.h>
#include <stdbool.h>
#include <unistd.h>

static sem_t job_started, job_may_end;

static inline void job_prepare(int argc)
{
    sem_init(&job_started, 0, 0);
    sem_init(&job_may_end, 0, argc == 1);
}

static inline void job_run(void)
{
    sem_post(&job_started);
    sem_wait(&job_may_end);
    __asm__ volatile(""); /* keeps the caller's frame */
}

static inline void job_await(void)
{
    while (sem_wait(&job_started) != 0)
        continue;
}
