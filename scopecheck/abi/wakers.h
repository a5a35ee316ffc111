/* What a program has asked of the kernel that could end a wait, and that /proc does not show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* One of these, which the shim exports. */
#define WAKERS_SYMBOL "scopecheck_wakers"

struct hidden_wakers {
    bool watched;           /* the shim sees the program's calls */
    bool requeues;          /* it has moved waiters from one futex to another */
    uint64_t death_signals; /* that a thread other than the first gets when the parent dies */
};
