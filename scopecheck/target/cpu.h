/* What the analyser knows about x86-64. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* In DWARF's order, which is libunwind's too. */
enum {
    CPU_AX,
    CPU_DX,
    CPU_CX,
    CPU_BX,
    CPU_SI,
    CPU_DI,
    CPU_BP,
    CPU_SP,
    CPU_R8,
    CPU_R9,
    CPU_R10,
    CPU_R11,
    CPU_R12,
    CPU_R13,
    CPU_R14,
    CPU_R15,
    CPU_PC,
    CPU_REGISTERS
};

enum {
    CPU_PAGE = 4096,
    CPU_RED_ZONE = 128, /* bytes below the stack pointer that a leaf function may use */
    CPU_ADDRESS_BITS = 47,
    CPU_ALL_KNOWN = (1 << CPU_REGISTERS) - 1,
    CPU_CALLEE_SAVED =
        1 << CPU_BX | 1 << CPU_BP | 1 << CPU_R12 | 1 << CPU_R13 | 1 << CPU_R14 | 1 << CPU_R15,
};

struct registers {
    uint64_t value[CPU_REGISTERS];
    uint32_t known; /* one bit a register */
};

struct thread;

/* Fills in the thread's registers, thread pointer and system call from what ptrace or a core's
 * NT_PRSTATUS gives. */
void cpu_load_registers(struct thread *thread, const struct user_regs_struct *from);

/* "futex" for SYS_futex; NULL for a number that the kernel's headers did not have at build time. */
const char *cpu_syscall_name(long number);
