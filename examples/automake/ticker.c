#include "ticker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* One stretch of counting. */
struct run {
    pthread_t thread;
    atomic_long ticks;
    atomic_bool stopping;
};

struct ticker {
    struct run *run;
};

static void *tick(void *argument)
{
    for (struct run *run = argument; !run->stopping; run->ticks++)
        usleep(1000);
    return NULL;
}

static struct run *start_run(void)
{
    struct run *run = calloc(1, sizeof *run);
    if (run && pthread_create(&run->thread, NULL, tick, run) == 0)
        return run;
    free(run);
    return NULL;
}

static void stop_run(struct run *run)
{
    run->stopping = true;
    pthread_join(run->thread, NULL);
    free(run);
}

struct ticker *ticker_start(void)
{
    struct ticker *ticker = malloc(sizeof *ticker);
    if (ticker && (ticker->run = start_run()))
        return ticker;
    free(ticker);
    return NULL;
}

void ticker_stop(struct ticker *ticker)
{
    stop_run(ticker->run);
    free(ticker);
}

void ticker_await(struct ticker *ticker, long ticks)
{
    while (ticker->run->ticks < ticks)
        usleep(1000);
}

bool ticker_restart(struct ticker *ticker)
{
    struct run *run = start_run();
    if (!run)
        return false;
    /* The leak: this should be stop_run(ticker->run); */
    ticker->run = run;
    return true;
}
