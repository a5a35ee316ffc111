/* processor.h for any other CPU. It needs libm. */
#pragma once

#include <fenv.h>

static inline void cpu_relax(void)
{
#ifdef __i386__
    __builtin_ia32_pause();
#endif
}

static inline void prefetch_to_write(const void *address)
{
    __builtin_prefetch(address, 1);
}

static inline fp_mode fp_mode_get(void)
{
    return (fp_mode)fegetround();
}

static inline void fp_mode_set(fp_mode mode)
{
    fesetround((int)mode);
}
