/* What the shim knows about x86-64. */
#pragma once

#include "ledger.h"

#include <linux/audit.h>
#include <stddef.h>

/* The version of the C library's oldest symbols. */
#define CPU_BASE_VERSION "GLIBC_2.2.5"

#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

/* Returns the kernel's own result: a negated errno on failure. */
static inline long cpu_system_call(long number, const long arguments[6])
{
    register long fourth __asm__("r10") = arguments[3];
    register long fifth __asm__("r8") = arguments[4];
    register long sixth __asm__("r9") = arguments[5];
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(fourth),
                       "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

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
