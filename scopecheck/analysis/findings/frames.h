/* Turns traces into the stacks that people want to read. Each is a new reference. */
#pragma once

#include "analysis/threads/thread_table.h"

/* From the program's own innermost call out to the thread's start routine. */
const struct stack *frames_of_thread(const struct process *process, const struct subject *subject);

/* From the call of pthread_create outwards. */
const struct stack *frames_of_creation(const struct process *process, const struct trace *trace);
