/*
 * The thread's floating-point mode: rounding, traps and flushing to zero, without the sticky flags.
 * It is read for each task, and <fenv.h> would cost a call and a dependency on libm.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef uint32_t fp_mode;

#if defined __x86_64__
enum { MXCSR_FLAGS = 0x3f };

static inline fp_mode fp_mode_get(void)
{
    uint32_t sse;
    uint16_t x87;
    __asm__ volatile("stmxcsr %0; fnstcw %1" : "=m"(sse), "=m"(x87));
    return (sse & ~MXCSR_FLAGS) << 16 | x87;
}

/* Sees every change made through <fenv.h>, for an eighth of the cost of reading MXCSR too. */
static inline bool fp_mode_seems(fp_mode mode)
{
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return x87 == (uint16_t)mode;
}

static inline void fp_mode_set(fp_mode mode)
{
    uint32_t sse = (__builtin_ia32_stmxcsr() & MXCSR_FLAGS) | mode >> 16;
    uint16_t x87 = (uint16_t)mode;
    /* An x87 flag that is left set would trap as soon as its exception is unmasked. */
    __asm__ volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(sse), "m"(x87));
}
#elif defined __aarch64__
static inline fp_mode fp_mode_get(void)
{
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return (fp_mode)control;
}

static inline void fp_mode_set(fp_mode mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"((uint64_t)mode));
}
#else
#include <fenv.h>

static inline fp_mode fp_mode_get(void)
{
    return (fp_mode)fegetround();
}

static inline void fp_mode_set(fp_mode mode)
{
    fesetround((int)mode);
}
#endif

#ifndef __x86_64__
static inline bool fp_mode_seems(fp_mode mode)
{
    return fp_mode_get() == mode;
}
#endif
