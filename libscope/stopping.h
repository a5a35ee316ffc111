/* Joining a task that is being cancelled. The joiner's own cancellation does not end that wait. */
#pragma once

#include "wait.h"

/*
 * Waits until `has_ended(target)` and returns true. Returns false at once if the target is not
 * being cancelled, or if it is itself waiting for the caller in this way.
 */
bool stopping_wait(struct thread *self, struct scope_task *target, attempt_fn *has_ended);
