/* Works out what each thread waits in, and which waits only another thread could end. */
#pragma once

#include "analysis/subjects.h"

/* Sets each subject's `called`, `wait_name`, `candidate` and `wait`. */
void waits_classify(struct process *process);

/* Whether a signal handler of the program's could run. */
bool handlers_can_run(const struct process *process);
