/* Reads who holds the lock that a thread waits for, out of glibc's own fields. */
#pragma once

#include "analysis/threads/thread_table.h"

/* Sets the kind, object and owner of a futex wait in `primitive`, a function of the C library or
 * NULL, which is `depth` frames from the innermost. Leaves the owner out wherever there is doubt.
 */
void owners_find(const struct process *process, struct subject *subject, const char *primitive,
                 size_t depth);
