/* processor.h for x86-64. */
#pragma once

#define ARCH_HAS_BUILTIN_SETJMP
#define ARCH_HAS_FP_MODE_SEEMS

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

static inline void prefetch_to_write(const void *address)
{
    /* The builtin only reads, unless the whole build asks for this instruction. */
    __asm__("prefetchw %0" : : "m"(*(const char *)address));
}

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
