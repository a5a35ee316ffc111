/* Names the function of the C library that each thread is in, without debug information. */
#pragma once

#include "analysis/threads/thread_table.h"

struct entry_point {
    const char *called; /* the function that the program called; or NULL */
    size_t called_depth;

    /* The innermost that has a name, which differs when the C library itself took a lock; or NULL.
     */
    const char *primitive;
    size_t depth; /* of its frame */
};

/* One for each thread, by its index. g_free it. */
struct entry_point *entry_points_find(const struct thread_table *threads);

/* The name of the function at `pc`, or of the one whose slow path that is; or NULL. */
const char *entry_points_name(const struct thread_table *threads, uint64_t pc);

/* Whether some code may pass this number to syscall(). */
bool entry_points_has_raw_call(const struct thread_table *threads, uint16_t number);
