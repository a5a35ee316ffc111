/* Notices processes in which every thread is asleep for good. A healthy one is never stopped, and
 * costs one read of its CPU clock a tick. */
#pragma once

#include "monitor/check.h"

enum { HANG_TICK = 350 * 1000, HANG_NOTICED_WITHIN = 5 * HANG_TICK }; /* microseconds */

/* Whether some process seems to hang, and has yet to be quiet for long enough to be examined. */
bool hang_suspected(struct session *session);

/* A first thread that has parked itself, with no other stuck behind it, is how a program waits for
 * the signal that ends it. Takes back the proof that it is leaked. */
void hang_excuse_parking(struct process_report *process);

/* Returns whether it has ended the session's root. */
bool hang_watch(struct session *session);
