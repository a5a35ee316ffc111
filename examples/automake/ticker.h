/* Counts milliseconds on a thread of its own. */
#pragma once

#include <stdbool.h>

struct ticker;

/* NULL on failure. */
struct ticker *ticker_start(void);
void ticker_stop(struct ticker *ticker);

/* Returns once there have been this many ticks. */
void ticker_await(struct ticker *ticker, long ticks);

/* Starts again from zero. Returns whether it could. */
bool ticker_restart(struct ticker *ticker);
