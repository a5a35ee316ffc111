/* Calling the program's code so that a panic has somewhere to land. */
#pragma once

#include "state.h"

/* Returns what `fn` does, or SCOPE_EPANIC. */
int task_call(struct task *task, scope_fn *fn, void *arg);
/* Makes the innermost task_call() for `task` return SCOPE_EPANIC. */
void task_land(const struct task *task) __attribute__((noreturn));
