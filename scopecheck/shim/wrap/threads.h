/* The wrappers of thread creation, join and detach. */
#pragma once

#include "shim/ledger/records.h"
#include "shim/sys/proc.h"

/* The calling thread's record, or NULL if the shim did not start it. */
struct record *own_record(void);

/* Roughly where a thread's stack is, and that of the process's first. Part may be unmapped. */
struct extent stack_of(const struct record *record);
struct extent first_stack(void);

/* other_threads_exist, after a moment's wait for threads that have ended to disappear. */
bool other_threads_remain(void);

/* In a fork child, whose only thread becomes its first. */
void threads_reset(void);
