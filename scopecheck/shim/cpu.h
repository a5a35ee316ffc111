/* What the shim knows about x86-64. */
#pragma once

#include "ledger.h"

#include <stddef.h>

/* The version of the C library's oldest symbols. */
#define CPU_BASE_VERSION "GLIBC_2.2.5"

/* The caller's frame must still be there when its stack is copied. */
__attribute__((always_inline)) static inline void cpu_save(struct ledger_registers *registers)
{
    __asm__ volatile("mov %%rsp, 8(%0)\n"
                     "mov %%rbx, 16(%0)\n"
                     "mov %%rbp, 24(%0)\n"
                     "mov %%r12, 32(%0)\n"
                     "mov %%r13, 40(%0)\n"
                     "mov %%r14, 48(%0)\n"
                     "mov %%r15, 56(%0)\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, 0(%0)\n"
                     :
                     : "D"(registers)
                     : "rax", "memory");
}

/* Not memcpy: a sanitizer would intercept it and object to reading a whole stack. */
static inline void cpu_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}
