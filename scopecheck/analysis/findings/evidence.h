/* What the earlier stages have found. */
#pragma once

#include "analysis/proof/conclusions.h"
#include "analysis/waits/waits.h"

struct evidence {
    const struct thread_table *threads;
    const struct runtimes *runtimes;
    const struct waits *waits;
    const struct conclusions *conclusions;
};

/* Whether a runtime started the thread, rather than the program. */
static inline bool evidence_is_pooled(const struct evidence *evidence,
                                      const struct thread_entry *thread)
{
    return runtimes_role(evidence->runtimes, thread) != ROLE_PROGRAM;
}
