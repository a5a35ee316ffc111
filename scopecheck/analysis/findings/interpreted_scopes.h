/* The part of function_scopes.h for calls of interpreted functions. */
#pragma once

#include "analysis/runtimes/interpreted.h"

/* The first of `functions` that was under way in `then` and has returned by `now`, or NULL. Both
 * are stacks of one thread; `now` is NULL if it has ended or has left the interpreter. */
const char *interpreted_call_ended(const struct interpreted_stack *then,
                                   const struct interpreted_stack *now, const GPtrArray *functions);

/* Whether one of them is in `then`, and a cut stack hides whether it has returned. */
bool interpreted_end_is_hidden(const struct interpreted_stack *then,
                               const struct interpreted_stack *now, const GPtrArray *functions);

/* Whether the innermost call, and so all, ran further out than this native stack pointer. */
bool interpreted_is_outside(const struct interpreted_stack *stack, uint64_t sp);

/* Whether one of `functions` is a coroutine in this creation stack. */
bool interpreted_has_coroutine(const struct interpreted_stack *then, const GPtrArray *functions);
