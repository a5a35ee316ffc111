/*
 * A task on a thread of its own. One job starts the thread and is done. The thread's last act is to
 * queue a second job, which joins it, so the task ends only after its thread-local destructors, and
 * no other thread waits meanwhile. Each of the two jobs runs as a proxy for the task.
 */
#pragma once

#include "state.h"

/* Passes the proxy's slot on to the thread. Returns 0, or sets the last error. */
int dedicated_start(struct thread *self, struct task *proxy);
/* Joins the thread, and returns the task's outcome, which the caller releases. */
struct outcome dedicated_collect(struct thread *self, struct task *proxy);
