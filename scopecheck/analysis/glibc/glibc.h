/* glibc's version, and its threads, read through the offsets that it exports for debuggers. */
#pragma once

#include "analysis/glibc/layouts.h"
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
    char version[16];          /* such as "2.41" or "2.42.9000"; empty if it cannot be read */
    const struct glibc_layout *layout; /* NULL if the table does not describe that version */
    uint64_t pointer_guard;            /* the secret that setjmp scrambles with */

    bool known;          /* what follows could be read whole */
    GArray *descriptors; /* struct descriptor, in address order */
    size_t descriptor_size, tid_offset, result_offset;

    /* Thread-local storage lies just below a descriptor. These are distances from that. */
    size_t static_tls;
    size_t libc_tls_offset, libc_tls_size;
};

void glibc_read(struct glibc *glibc, const struct snapshot *snapshot);
void glibc_clear(struct glibc *glibc);

/* The row for a version such as "2.41", or NULL. */
const struct glibc_layout *glibc_layout_of(const char *version);

const struct descriptor *glibc_descriptor(const struct glibc *glibc, uint64_t address);

/* The C library's own thread-local variables for a thread. */
struct range glibc_own_tls(const struct glibc *glibc, const struct descriptor *descriptor);

/* The thread whose end a futex wait for `expected` at `address` awaits; or NULL. */
const struct descriptor *glibc_joined(const struct glibc *glibc, uint64_t address,
                                      uint32_t expected);

/* The scrambled registers of a jmp_buf. */
struct saved_context {
    uint64_t frame_pointer, sp, pc;
};
struct saved_context glibc_context_with_sp_at(const struct glibc *glibc, struct memory *memory,
                                              uint64_t address);

static inline uint64_t glibc_unscramble(uint64_t word, uint64_t pointer_guard)
{
    return (word >> 17 | word << 47) ^ pointer_guard;
}
