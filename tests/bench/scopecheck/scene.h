/* What the actor builds for a checker to look at. */
#pragma once

#include "tree.h"

#include <stdatomic.h>
#include <sys/types.h>

enum { TICKERS = 2 };

/* In a file that inspect and the actor both map. */
struct scene {
    int threads; /* each waits in a heap block of its own */
    int sites;   /* how many functions start them, and lie in their stacks */
    int depth;   /* further frames in each stack and creation stack */
    int sparse_gigabytes;
    struct tree_shape tree; /* if it is a list, its end can wake the last thread */
    int chained;  /* each thread can be woken by the next, and the last by a global; else none */
    int unjoined; /* the threads end, and do not wait */
    int ticking;  /* the first and the last thread measure how long they are kept from running */
    int exits;    /* when the scene is ready; else the actor prints a line and stays */
    int profiles; /* before it exits, through scopecheck.h, to its stdout */

    size_t nodes;
    double start_ns, end_ns; /* of a check that the actor prompts; the end only if it sees that */
    _Atomic double longest_gap_ns[TICKERS];
    pid_t tids[];
};
