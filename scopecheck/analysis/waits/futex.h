/* Works out what each thread waits in, and which waits only another thread could end. */
#pragma once

#include "analysis/threads/thread_table.h"

/* Sets each subject's `called`, `wait_name`, `candidate` and `wait`. */
void waits_classify(struct process *process);

/* Whether a signal handler of the program's could run. */
bool handlers_can_run(const struct process *process);

/* Whether any of the program's own modules calls this function of the C library. */
bool program_imports(const struct process *process, const char *name);
