/* For programs whose every mode has a leaking and a clean twin. */
#pragma once

#include "support/stuck.h"

static bool leaking;

/* A thread that lives until it is told to stop, and is not provably stuck. */
struct helper {
    pthread_t thread;
    int pipe[2];
};

static inline void *await_byte(void *helper)
{
    char byte;
    require(read(((struct helper *)helper)->pipe[0], &byte, 1) == 1);
    return NULL;
}

static NOINLINE __attribute__((unused)) struct helper *start_helper(void)
{
    static struct helper helpers[8];
    static int used;
    struct helper *helper = &helpers[__atomic_fetch_add(&used, 1, __ATOMIC_RELAXED)];
    require(!pipe(helper->pipe) && !pthread_create(&helper->thread, NULL, await_byte, helper));
    return helper;
}

static inline void stop_helper(struct helper *helper)
{
    require(write(helper->pipe[1], "", 1) == 1 && !pthread_join(helper->thread, NULL));
}

static inline void stop_unless_leaking(struct helper *helper)
{
    if (!leaking)
        stop_helper(helper);
}

static inline void stop_if_leaking(struct helper *helper)
{
    if (leaking)
        stop_helper(helper);
}

static inline void run_twin(const struct mode *modes, int argc, char **argv)
{
    require(argc >= 3);
    leaking = strcmp(argv[2], "leak") == 0;
    run_mode(modes, argv[1]);
}
