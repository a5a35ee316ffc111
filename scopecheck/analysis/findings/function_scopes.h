/* Finds the threads that were started under a call which has since returned, for --scope.
 *
 * Nothing watches the call. A copy of its frame is in the creation stack, and it has returned if no
 * thread has that frame any more. */
#pragma once

#include "analysis/runtimes/runtimes.h"

struct function_scopes;

/* Needs the process to be stopped. `functions` holds names, and must outlast the result. */
struct function_scopes *function_scopes_new(const struct thread_table *threads,
                                            const struct runtimes *runtimes,
                                            const GPtrArray *functions);
void function_scopes_free(struct function_scopes *scopes);

/* The innermost of the functions that the thread, or one that it descends from, has outlived;
 * or NULL. */
const char *function_scopes_outlived(struct function_scopes *scopes,
                                     const struct thread_entry *thread);

/* What a creation stack that is only partly known has left open. */
enum function_scopes_doubt {
    DOUBT_NONE,
    DOUBT_WHETHER_CALLED,
    DOUBT_WHETHER_INLINED,
    DOUBT_WHETHER_JUMPED,
    DOUBT_WHETHER_RETURNED,
    DOUBT_WHETHER_SUSPENDED,
};

/* The gravest, among the threads that have been asked about. Accepts NULL. */
enum function_scopes_doubt function_scopes_doubt(const struct function_scopes *scopes);
