/* A library for scripts to call. */
#include "scopecheck/fixtures/stuck.h"

#pragma GCC visibility push(default)
void *open_worker(void);
void deadlock(void);
#pragma GCC visibility pop

/* Returns the only way to wake a new thread. */
void *open_worker(void)
{
    static void *volatile handoff;
    start(wait_in_heap, (void *)&handoff);
    await_others_asleep();
    void *handle = handoff;
    handoff = NULL;
    return handle;
}

void deadlock(void)
{
    start_cycle();
    await_others_asleep();
}
