/* ledger/ keeps the ledger that abi/ledger.h describes: a record for each thread, and the regions
 * that they were started in. */
#pragma once

#include "abi/ledger.h"
#include "shim/sys/kernel.h"
#include "shim/sys/libc.h"

extern struct ledger scopecheck_ledger;

static inline pid_t own_pid(void)
{
    /* A sandbox that forbids even this will not allow a fork either. */
    return kernel_allows(SYS_getpid) ? (pid_t)kernel(SYS_getpid) : scopecheck_ledger.pid;
}

/* False in a vfork child, which must leave its parent's memory alone. */
static inline bool memory_is_ours(void)
{
    return scopecheck_ledger.pid == own_pid();
}

/* Whether this process can be checked. If not, a wrapper only passes its call on. */
static inline bool ledger_is_ours(void)
{
    return !libc_is_foreign() && memory_is_ours();
}
