/* Which threads are stopped, and in what order. */
#pragma once

#include "target/live/tracer.h"

/* Stops every thread that can be stopped unnoticed, and all of them if the tracer is final. */
void stop_threads(struct tracer *tracer);
