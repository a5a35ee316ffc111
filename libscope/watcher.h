/* The thread that fires alarms, and adds workers when tasks block where the library cannot see. */
#pragma once

#include "sync.h"

extern struct parker watcher_parker;

/* With the pool's lock held. Returns 0 if the watcher is running, or why it could not start. */
int watcher_start(void);
/* Async-signal-safe. */
void watcher_wake(void);
