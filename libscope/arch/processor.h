/*
 * arch/ holds all that libscope knows of a CPU. configure picks one of the other files here, which
 * defines the functions below. generic.h works anywhere.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Call in each round of a spin. */
static inline void cpu_relax(void);
static inline void prefetch_to_write(const void *address);

/*
 * The thread's floating-point mode: rounding, traps and flushing to zero, without the sticky flags.
 * It is read for each task, and <fenv.h> would cost a call and a dependency on libm.
 */
typedef uint32_t fp_mode;

static inline fp_mode fp_mode_get(void);
static inline void fp_mode_set(fp_mode mode);

/* The file may also define ARCH_HAS_BUILTIN_SETJMP, and ARCH_HAS_FP_MODE_SEEMS with its own. */
#include ARCH_HEADER

#ifndef ARCH_HAS_FP_MODE_SEEMS
static inline bool fp_mode_seems(fp_mode mode)
{
    return fp_mode_get() == mode;
}
#endif
