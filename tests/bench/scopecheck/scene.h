/* A process for a checker to look at. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <sys/types.h>

enum { TICKERS = 2 };

/* In memory that is shared with the process. */
struct scene {
    int threads; /* each waits in a heap block of its own */
    int megabytes;
    gboolean shuffled;
    gboolean
        chained; /* each thread can be woken by the next, and the last by a global; else none */
    gboolean
        ticking; /* the first and the last thread measure how long they are kept from running */

    pid_t pid;
    size_t nodes;
    _Atomic double longest_gap_ns[TICKERS];
    pid_t tids[]; /* of the waiting threads */
};

/* Starts the process, and returns when all its threads wait. It ends when the caller does. */
struct scene *scene_start(const struct scene *wanted);
