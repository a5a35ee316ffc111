/* Tells the live part of each thread's memory from the dead, where stale pointers hide leaks. */
#pragma once

#include "analysis/reach/areas.h"

/* Adds the stacks, TLS and descriptors whose bounds are certain. */
void stacks_add_areas(const struct process *process, GArray *areas);

/* The registers that the thread's code can still use. */
struct registers stacks_live_registers(const struct process *process,
                                       const struct subject *subject);
GBytes *stacks_live_vectors(const struct subject *subject); /* or NULL */

/* Whether the word was in a register before the thread's routine began: left by its creator, and
 * carried along only because the ABI says to preserve it. */
bool stacks_is_inherited(const struct process *process, const struct subject *subject,
                         uint64_t word);

/* The part of a thread's descriptor that still holds the result of the last thread on this stack.
 * It may be empty. */
struct range stacks_stale_result(const struct process *process, const struct subject *subject);
