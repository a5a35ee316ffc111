/* Signal masks, kept as one bit for each of the first 64 signals. */
#pragma once

#include "sched/thread.h"

#include <signal.h>

/* Blocks every asynchronous signal. */
uint64_t scope__sigmask_quiet(void);
/* `old` may be NULL. */
void scope__sigmask_change(uint64_t mask, sigset_t *old);
/* The same, unless the record says that the thread has this mask already. */
void scope__sigmask_set(struct thread *self, uint64_t mask);
uint64_t scope__sigmask_now(void);
/* The same, but unless `fresh`, a thread that asks very often gets the last answer. */
uint64_t scope__sigmask_read(struct thread *self, bool fresh);
