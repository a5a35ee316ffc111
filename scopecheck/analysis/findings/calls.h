/* Finds the threads that were started under a call which has since returned, for --scope.
 *
 * Nothing watches the call. A copy of its frame is in the creation stack, and it has returned if no
 * thread has that frame any more. */
#pragma once

#include "analysis/threads/thread_table.h"

struct calls;

/* Needs the process to be stopped. `functions` holds names, and must outlast the result. */
struct calls *calls_new(const struct process *process, const GPtrArray *functions);
void calls_free(struct calls *calls);

/* The innermost of the functions that the thread, or one that it descends from, has outlived;
 * or NULL. */
const char *calls_outlived(struct calls *calls, const struct subject *subject);
