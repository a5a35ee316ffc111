/* Proves which threads are blocked for ever. docs/proof.md has the rules and their limits. */
#pragma once

#include "analysis/threads/thread_table.h"

/* Sets `reason` for each subject that is leaked, and `waker` for each candidate that is not. */
void proof_run(struct process *process);
