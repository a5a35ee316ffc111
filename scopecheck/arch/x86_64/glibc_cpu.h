/* What glibc does differently on each CPU, for analysis/glibc/. */
#pragma once

#include "base/ranges.h"
#include "cpu.h"

/* In a jmp_buf: how far these lie from the saved stack pointer. */
enum { GLIBC_CPU_SP_TO_FRAME = -5 * 8, GLIBC_CPU_SP_TO_PC = 8 };

/* The instructions that may pass a number to syscall(): mov $number, %edi. */
#define GLIBC_CPU_PASS_SYSCALL_NUMBER(number)          \
    {                                                  \
        {                                              \
            0xbf, (number) % 256, (number) / 256, 0, 0 \
        }                                              \
    }
enum { GLIBC_CPU_PASS_SYSCALL_NUMBER_SIZE = 5 };

/* Where the secret is that setjmp scrambles with. `variable` is __pointer_chk_guard, or 0. */
static inline uint64_t glibc_cpu_pointer_guard_address(uint64_t thread_pointer, uint64_t variable)
{
    enum { IN_TCB = 0x30 };
    (void)variable;
    return thread_pointer + IN_TCB;
}

static inline uint64_t glibc_cpu_unscramble(uint64_t word, uint64_t pointer_guard)
{
    return (word >> 17 | word << 47) ^ pointer_guard;
}

static inline uint64_t glibc_cpu_unscramble_frame(uint64_t word, uint64_t pointer_guard)
{
    return glibc_cpu_unscramble(word, pointer_guard);
}

/* Whether `word`, which `next` follows, may be a saved stack pointer. */
static inline bool glibc_cpu_may_be_saved_sp(uint64_t word, uint64_t next, uint64_t pointer_guard)
{
    return (glibc_cpu_unscramble(word, pointer_guard) |
            glibc_cpu_unscramble(next, pointer_guard)) <= CPU_ADDRESS_MASK;
}

/* Where a module's thread-local variables start, given its l_tls_offset. They lie below the tcb. */
static inline uint64_t glibc_cpu_tls_start(uint64_t thread_pointer, uint64_t offset)
{
    return thread_pointer - offset;
}

/* The l_tls_offset of a program's own variables. */
static inline uint64_t glibc_cpu_first_tls_offset(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* How far from the thread pointer a module's variables reach. */
static inline uint64_t glibc_cpu_tls_reach(uint64_t offset, uint64_t size)
{
    (void)size;
    return offset;
}

/* A tcb together with its static thread-local storage. */
static inline struct range glibc_cpu_thread_data(struct range tcb, size_t tls_size)
{
    return (struct range){tcb.start - tls_size, tcb.end};
}

/* Divides that, and any padding around it, between the two. */
static inline void glibc_cpu_divide_thread_data(struct range data, struct range tcb,
                                                struct range *tls_part, struct range *tcb_part)
{
    *tls_part = (struct range){data.start, tcb.start};
    *tcb_part = (struct range){tcb.start, data.end};
}
