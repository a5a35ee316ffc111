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

#define CPU_ADDRESS_MASK ((UINT64_C(1) << CPU_ADDRESS_BITS) - 1)

/* Compiles a function for each width of vector, and lets the loader choose. */
#define CPU_VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))

/* The ptrace register set that holds every vector register, and room for it. */
enum { CPU_VECTOR_NOTE = 0x202, CPU_VECTOR_STATE_SIZE = 2688 };

/* In a struct user_regs_struct. */
#define CPU_PROGRAM_COUNTER(registers) ((registers)->rip)
#define CPU_SYSCALL_NUMBER(registers) ((registers)->orig_rax)
#define CPU_SYSCALL_RESULT(registers) ((registers)->rax)
#define CPU_SYSCALL_FIRST(registers) ((registers)->rdi)
#define CPU_SYSCALL_FOURTH(registers) ((registers)->r10)

struct registers {
    uint64_t value[CPU_REGISTERS];
    uint32_t known; /* one bit a register */
};

struct memory;
struct thread;

/* Fills in the thread's registers, thread pointer and system call from what ptrace or a core's
 * NT_PRSTATUS gives. */
void cpu_load_registers(struct thread *thread, const struct user_regs_struct *from);

/* "futex" for SYS_futex; NULL for a number that the kernel's headers did not have at build time. */
const char *cpu_syscall_name(long number);

/* If the signal handler with this ucontext will return into a futex wait, puts the thread back in
 * that wait. */
void cpu_load_interrupted_wait(struct thread *thread, struct memory *memory, uint64_t context);

/* Where the instruction in `code`, which lies at `address`, jumps to; or 0 if it is no jump. */
enum { CPU_LONGEST_JUMP = 6 };
uint64_t cpu_jump_target(const uint8_t *code, uint64_t address);
