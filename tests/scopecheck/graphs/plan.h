/* A random graph of threads, memory and locks, as indexes alone, and the true answer for it.
 * It shares no code with the analyser. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum { MAX_THREADS = 12, MAX_BLOCKS = 16, MAX_NODES = 2 * MAX_THREADS + MAX_BLOCKS };
enum { MAX_POINTERS = 4, MAX_SMALL_PADDING = 128 };
enum { NONE = -1, MAIN_THREAD = -2 };

/* Where a node lives. */
enum home {
    HOME_FRAME, /* of its thread */
    HOME_TLS,   /* of its thread */
    HOME_SMALL,
    HOME_LARGE,
    HOME_MMAPPED,
    HOME_ALIGNED,
    HOME_FREED, /* a heap block that was freed with its pointers still in it */
    HOME_GLOBAL,
    HOME_MAPPING,
    HOMES
};

/* What can be waited for in a node. */
enum primitive {
    SEMAPHORE,
    CONDITION,
    BARRIER,
    FUTEX,
    MUTEX,      /* held by the node's owner */
    WRITE_LOCK, /* held by the node's owner */
    READ_LOCK,  /* held by the main thread */
    PRIMITIVES
};

enum form {
    FORM_BASE,
    FORM_INTERIOR,
    FORM_LOW_TAG,
    FORM_HIGH_TAG,
    FORM_UNALIGNED,
    FORM_SHIFTED,
    FORMS
};

struct pointer {
    int to; /* a node, or NONE */
    enum form form;
    unsigned salt; /* picks the offset or the tag */
};

struct node {
    enum home home;
    int thread;        /* that allocates it, from its own arena, or whose frame or TLS it is */
    size_t lead, tail; /* padding around the primitive and the pointers */
    enum primitive primitive;
    int owner;
    int pointer_count;
    struct pointer pointers[MAX_POINTERS];

    bool reachable;
    int reached_from; /* a node, or NONE for a root */
};

enum role {
    WAITS,       /* in the primitive of its target node */
    JOINS,       /* its target thread */
    WAITS_TIMED, /* in its target node, and so it can run */
    IDLES,       /* with its extra pointer in a register alone */
    ENDS_JOINED,
    ENDS_DETACHED,
    ENDS_UNJOINED, /* with its extra pointer as its result */
    ROLES
};

struct thread {
    enum role role;
    int target;
    struct pointer extra; /* in thread-specific data, unless its role says otherwise */
    bool reads;           /* takes a write-held lock for reading */
    bool small_stack;

    bool can_run;
};

/* Thread t has the nodes frame_of(t) and tls_of(t); the blocks follow. */
struct plan {
    int thread_count, node_count;
    struct thread threads[MAX_THREADS];
    struct node nodes[MAX_NODES];
};

static inline int frame_of(int thread)
{
    return 2 * thread;
}

static inline int tls_of(int thread)
{
    return 2 * thread + 1;
}

static inline bool ends(const struct thread *thread)
{
    return thread->role >= ENDS_JOINED;
}

void plan_draw(struct plan *plan, unsigned seed);

/* Fills in `reachable`, `reached_from` and `can_run`. */
void plan_solve(struct plan *plan);

/* "leaked", "outlived", "unjoined", or NULL for a thread that leaves no trace. */
const char *plan_verdict(const struct plan *plan, int thread);

/* Prints what the thread waits for, and how that is reachable, on part of a line. */
void plan_explain(const struct plan *plan, int thread, FILE *out);
