/* Time, in nanoseconds. scope.h has scope_now() and the larger units. */
#pragma once

#include "scope.h"

#define MICROSECONDS(n) (INT64_C(1000) * (n))

/* Saturates at SCOPE_FOREVER. */
int64_t scope__time_after(int64_t nanoseconds);
