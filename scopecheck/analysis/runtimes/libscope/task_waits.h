/* What libscope's waits mean for the proof.
 *
 * A thread parks on a word in libscope's record of it. Whoever could wake it gets to that record
 * through a channel, a future or a scope that the thread waits on or runs under, so the usual rule
 * applies. But the pool's own lists lead to every record, and records to every task's stack, and
 * those paths must not count. They are cut, and what the pool does by itself is added back. */
#pragma once

#include "analysis/reach/areas.h"

/* Before waits_classify: sets the kind of each wait in libscope. */
void task_waits_classify(struct process *process);

/* After it: names those waits, and withdraws the candidates that the pool would wake. */
void task_waits_refine(struct process *process);

/* Hides the pool's globals. */
void task_waits_add_areas(const struct process *process, GArray *areas);

/* Hides the contents of the records, once the heap's blocks are known. */
void task_waits_mark_opaque(const struct process *process, const GArray *areas);

/* The record of a cancel callback that the pool may call for `task`, or 0. */
uint64_t task_waits_callback(const struct task *task);
