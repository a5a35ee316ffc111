/*
 * scope_on_cancel(). A callback is the program's code and may wait for a lock that the canceller
 * holds, so the canceller only queues it, and a worker calls it.
 */
#pragma once

#include "core/task.h"

/* Waits for the callback if the task has been cancelled. Does nothing if there is none. */
void scope__callback_remove(struct task *task);
