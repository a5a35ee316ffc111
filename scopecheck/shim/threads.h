/* The wrappers of thread creation, join and detach. */
#pragma once

#include "shim/records.h"

/* The calling thread's record, or NULL if the shim did not start it. */
struct record *own_record(void);

/* Whether the process has a thread besides the caller, or may have. */
bool other_threads_exist(void);

/* The same, after a moment's wait for threads that have ended to disappear. */
bool other_threads_remain(void);

/* In a fork child, whose only thread becomes its first. */
void threads_reset(void);
