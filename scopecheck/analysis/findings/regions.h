/* Reads the regions and scopes that threads were started in. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/threads/thread_table.h"

/* The closest that has ended around a thread. */
struct ended_region {
    bool found;
    bool asked; /* the region that is ending has to answer for the thread */
    enum scope_kind kind;
    struct site site;
};

/* `ending` is the address of a region that counts as ended already, or 0. */
struct ended_region regions_find_ended(const struct thread_table *threads,
                                       const struct thread_entry *thread, uint64_t ending);
