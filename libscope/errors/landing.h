/* Calling the program's code so that a panic has somewhere to land. */
#pragma once

#include "errors/last_error.h"

/* Returns what fn(s, arg) does, or SCOPE_EPANIC. */
int scope__landing_call(struct scope *s, void *arg, scope_fn *fn, struct error_context *context);
/* Makes the innermost scope__landing_call() for `context` return SCOPE_EPANIC. */
void scope__landing_jump(const struct error_context *context) __attribute__((noreturn));
