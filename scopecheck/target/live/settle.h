/* The wait before a check. */
#pragma once

#include "target/live/tracer.h"

/* Lets threads that are runnable go on until they block, end or prove to be busy: a thread that is
 * just finishing is no leak, and one that is just starting has yet to reach its wait. */
void settle_threads(struct tracer *tracer);
