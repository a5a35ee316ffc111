/* glibc's threads, read through the offsets that it exports for debuggers since 2.34. */
#pragma once

#include "target/snapshot.h"

/* A struct pthread. Its address is the thread's pthread_t and its thread pointer. */
struct descriptor {
    uint64_t address;
    int32_t tid; /* as the program sees it; 0 once the thread has ended */
    uint64_t routine;
    bool cancel_disabled, cancel_asynchronous;
    bool exiting;       /* through pthread_exit or cancellation */
    struct range stack; /* with its guard and the descriptor; empty for the first thread */
    bool own_stack;     /* mapped by glibc rather than supplied by the program */
    bool cached;        /* its thread is over, and the stack awaits another */
};

struct glibc {
    const struct module *libc; /* or NULL */
    bool known;                /* what follows could be read whole */

    GArray *descriptors; /* struct descriptor, in address order */
    size_t descriptor_size, tid_offset, result_offset;

    /* Thread-local storage lies just below a descriptor. These are distances from that. */
    size_t static_tls;
    size_t libc_tls_offset, libc_tls_size;
};

void glibc_read(struct glibc *glibc, const struct snapshot *snapshot);
void glibc_clear(struct glibc *glibc);

const struct descriptor *glibc_descriptor(const struct glibc *glibc, uint64_t address);

/* The C library's own thread-local variables for a thread. */
struct range glibc_own_tls(const struct glibc *glibc, const struct descriptor *descriptor);
