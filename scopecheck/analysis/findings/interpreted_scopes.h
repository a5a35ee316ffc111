/* The part of function_scopes.h for calls of interpreted functions. */
#pragma once

#include "analysis/runtimes/interpreted.h"

/* The first of `functions` that was under way in `then` and has returned by `now`, or NULL. Both
 * are stacks of one thread; `now` is NULL if it has ended or has left the interpreter. */
const char *interpreted_call_ended(const struct interpreted_stack *then,
                                   const struct interpreted_stack *now, const GPtrArray *functions);

/* Whether one of `functions` is a coroutine in this creation stack. */
bool interpreted_has_coroutine(const struct interpreted_stack *then, const GPtrArray *functions);
