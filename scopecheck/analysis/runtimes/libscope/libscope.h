/* libscope as a runtime.
 *
 * A thread parks on a word in libscope's record of it. Whoever could wake it gets to that record
 * through a channel, a future or a scope that the thread waits on or runs under, so the usual rule
 * applies. But the pool's own lists lead to every record, and records to every task's stack, and
 * those paths must not count. They are cut, and what the pool does by itself is added back. */
#pragma once

#include "analysis/runtimes/runtime.h"

extern const struct runtime libscope_runtime;
