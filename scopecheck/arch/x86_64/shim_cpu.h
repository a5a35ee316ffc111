/* What the shim alone needs of x86-64. */
#pragma once

#include "cpu.h"

#include <linux/audit.h>
#include <stddef.h>

/* The version of the C library's oldest symbols. */
#define CPU_BASE_VERSION "GLIBC_2.2.5"

#define CPU_AUDIT_ARCH AUDIT_ARCH_X86_64

/* QEMU 7.2 starts a signal handler with its stack out of alignment. */
#define CPU_SIGNAL_HANDLER __attribute__((force_align_arg_pointer))

/* Apart from what TLS adds, glibc puts a thread's tcb less than this far below its stack's end. */
enum { CPU_TCB_SLACK = 8192 };

/* In unwind tables: the column for the return address. */
enum { CPU_CFI_RETURN_COLUMN = CPU_PC };

/* A signal's frame is known by the word this far above the interrupted address. */
enum { CPU_PC_TO_SIGNAL_MARK = 16 };

static inline bool cpu_is_signal_mark(uintptr_t word)
{
    enum { CODE_SEGMENT = 0x33 };
    return (uint16_t)word == CODE_SEGMENT;
}

/* Calls the resolver of an STT_GNU_IFUNC symbol as the loader would. */
static inline void *cpu_resolve(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

enum { CPU_LONGEST_PROLOGUE = 48 };

/* What a function's first instructions seem to subtract from the stack pointer. */
static inline int64_t cpu_stack_reserved(const uint8_t *code, size_t size)
{
    enum { WIDE = 0x48, BY_BYTE = 0x83, BY_WORD = 0x81, SUBTRACT = 0xec, ADD = 0xc4 };
    int64_t total = 0;
    for (size_t at = 0; at + 4 <= size; at++) {
        if (code[at] != WIDE || (code[at + 2] != SUBTRACT && code[at + 2] != ADD))
            continue;
        int32_t amount = 0;
        if (code[at + 1] == BY_BYTE)
            amount = code[at + 3] - (code[at + 3] > INT8_MAX ? UINT8_MAX + 1 : 0);
        else if (code[at + 1] == BY_WORD && at + 3 + sizeof amount <= size)
            __builtin_memcpy(&amount, &code[at + 3], sizeof amount);
        total += code[at + 2] == SUBTRACT ? amount : -(int64_t)amount;
    }
    return total;
}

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

/* The caller's frame must still be there when its stack is copied. The program's registers may hold
 * pointers, which would hide leaks from other checkers. So the caller is made to save them all in
 * that frame, where an unwinder finds them, and only its own frame pointer is stored. */
__attribute__((always_inline)) static inline void cpu_save(struct cpu_saved *registers)
{
    *registers = (struct cpu_saved){.saved[CPU_SAVED_FP] = (uintptr_t)__builtin_frame_address(0)};
    __asm__ volatile("mov %%rsp, 8(%0)\n"
                     "lea 0(%%rip), %%rax\n"
                     "mov %%rax, 0(%0)\n"
                     :
                     : "D"(registers)
                     : "rax", "rbx", "r12", "r13", "r14", "r15", "memory");
}

/* Takes the address out of `*place`, and stores `value` there unless it is NULL. The address is
 * left in no register, where an idle thread would keep it and hide a leak from other checkers. */
static inline void cpu_store_once(unsigned long **place, unsigned long value)
{
    __asm__ volatile("xor %%ecx, %%ecx\n"
                     "xchg %%rcx, %0\n"
                     "jrcxz 1f\n"
                     "mov %1, (%%rcx)\n"
                     "1: xor %%ecx, %%ecx\n"
                     : "+m"(*place)
                     : "r"(value)
                     : "rcx", "cc", "memory");
}

static inline void cpu_relax(void)
{
    __builtin_ia32_pause();
}

/* Not memcpy: a sanitizer would intercept it and object to reading a whole stack. */
static inline void cpu_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

/* Valgrind takes these instructions for a request, and answers it. Elsewhere the answer is 0. */
static inline uintptr_t cpu_ask_valgrind(const uintptr_t request[6])
{
    uintptr_t answer = 0;
    __asm__ volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi\n"
                     "xchg %%rbx, %%rbx\n"
                     : "+d"(answer)
                     : "a"(request)
                     : "cc", "memory");
    return answer;
}
