/* Reads what a futex wait in the C library is for, and who holds that, out of glibc's own fields.
 */
#pragma once

#include "analysis/glibc/entry_points.h"
#include "analysis/glibc/glibc.h"

struct lock {
    enum lock_kind {
        LOCK_NONE, /* such as a condition or a semaphore, which nobody holds */
        LOCK_MUTEX,
        LOCK_RWLOCK,
        LOCK_ONCE,
        LOCK_JOIN, /* which its thread holds until it ends */
    } kind;
    uint64_t address;                 /* of its start if that is known; else of the futex word */
    const struct thread_entry *owner; /* or NULL */
    pid_t lost_owner;                 /* the holder, if it no longer exists */
};

/* For a thread in a futex wait. Leaves the owner out wherever there is doubt. */
struct lock locks_read(const struct thread_table *threads, const struct glibc *glibc,
                       const struct thread_entry *thread, const struct entry_point *entry);
