/* Whether pthread_cancel could end a thread's wait. */
#pragma once

#include "analysis/glibc/glibc.h"
#include "analysis/threads/thread_table.h"

struct cancellation {
    bool possible;    /* the program may cancel threads */
    bool type_hidden; /* any thread may have made its cancellation asynchronous */
};

struct cancellation cancellation_read(const struct thread_table *threads,
                                      const struct glibc *glibc);

/* For a futex wait in `primitive`, a function of the C library or NULL, that is for no lock. */
bool cancellation_is_point(const struct thread_entry *thread, const char *primitive);

bool cancellation_ends_wait(struct cancellation cancellation, const struct thread_entry *thread,
                            bool at_point);
