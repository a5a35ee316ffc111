/* Deliberate threads that have no record, because they bypassed the shim. */
#pragma once

#include <pthread.h>

void deliberate_mark_unrecorded(pthread_t thread);

/* All that are alive now. */
void deliberate_mark_all_unrecorded(void);
