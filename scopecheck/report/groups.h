/* Gathers the threads that tell the same story. */
#pragma once

#include "analysis/findings.h"

/* Threads with the same verdict, wait, reason, stacks, outlived scope and spawn site. */
struct group {
    const struct finding *first; /* speaks for all in those respects */
    GPtrArray *members;          /* const struct finding, in order of creation */
    unsigned depth;              /* the least of its members' */
};

/* Every thread of the process, as owned struct group: leaked, unjoined, outlived, background, then
 * live; root causes before the threads behind them; then larger groups first. */
GPtrArray *groups_of(const struct process_report *process);

/* Whether it is leaked, unjoined or outlived, and not suppressed. */
bool finding_is_fault(const struct finding *finding);

size_t process_faults(const struct process_report *process);

/* Orders pointers to findings by creation, for g_ptr_array_sort. */
int compare_creation(const void *left, const void *right);
