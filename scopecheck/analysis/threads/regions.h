/* Reads the regions and scopes that threads were started in. */
#pragma once

#include "analysis/threads/thread_table.h"

/* The closest that has ended around a thread. */
struct ended_region {
    bool found;
    bool asked; /* the region that is ending has to answer for the thread */
    enum scope_kind kind;
    struct site site;
};

/* `ending` is the address of a region that counts as ended already, or 0. */
struct ended_region regions_find_ended(const struct process *process, const struct subject *subject,
                                       uint64_t ending);

/* Whether the program has said that the thread may live on. */
bool is_deliberate(const struct process *process, const struct subject *subject);

/* Splits libscope's "FILE:LINE", which may be NULL or empty. */
struct site site_parse(struct texts *texts, const char *name, const char *place);
