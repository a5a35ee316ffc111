/* The C library's list of its threads, in a form that is the same for every version of it. */
#pragma once

#include "base/ranges.h"

/* A thread control block. Its address is the thread's pthread_t. */
struct tcb {
    uint64_t address;
    int32_t tid; /* as the program sees it; 0 once the thread has ended */
    uint64_t routine;
    bool cancel_disabled, cancel_asynchronous;
    bool exiting;       /* through pthread_exit or cancellation */
    struct range stack; /* with its guard and the tcb; empty for the first thread */
    bool own_stack;     /* mapped by the C library rather than supplied by the program */
    bool cached;        /* its thread is over, and the stack awaits another */
};

struct tcb_list {
    bool known;     /* it could be read whole; if not, it is empty */
    GArray *all;    /* struct tcb */
    int64_t offset; /* from a thread pointer to its tcb */
};

/* To be called after adding. */
void tcb_list_sort(struct tcb_list *list);

/* NULL if no tcb starts at that address. */
const struct tcb *tcb_list_find(const struct tcb_list *list, uint64_t address);
