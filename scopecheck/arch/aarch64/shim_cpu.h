/* What the shim alone needs of 64-bit Arm. */
#pragma once

#include "cpu.h"

#include <linux/audit.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/ifunc.h>

/* The version of the C library's oldest symbols. */
#define CPU_BASE_VERSION "GLIBC_2.17"

#define CPU_AUDIT_ARCH AUDIT_ARCH_AARCH64

#define CPU_SIGNAL_HANDLER

/* Apart from what TLS adds, glibc puts a thread's tcb less than this far below its stack's end. */
enum { CPU_TCB_SLACK = 8192 };

/* In unwind tables: the column for the return address. */
enum { CPU_CFI_RETURN_COLUMN = CPU_LR };

/* A signal's frame is known by the word this far above the interrupted address. */
enum { CPU_PC_TO_SIGNAL_MARK = 24 };

static inline bool cpu_is_signal_mark(uintptr_t word)
{
    enum { VECTOR_RECORD = 0x46508001 };
    return (uint32_t)word == VECTOR_RECORD;
}

/* Calls the resolver of an STT_GNU_IFUNC symbol as the loader would. */
static inline void *cpu_resolve(void *resolver)
{
    const __ifunc_arg_t features = {
        ._size = sizeof features, ._hwcap = getauxval(AT_HWCAP), ._hwcap2 = getauxval(AT_HWCAP2)};
    return ((void *(*)(uint64_t, const __ifunc_arg_t *))resolver)(
        features._hwcap | _IFUNC_ARG_HWCAP, &features);
}

enum { CPU_LONGEST_PROLOGUE = 48 };

/* What a function's first instructions seem to subtract from the stack pointer, once they have
 * saved the registers. */
static inline int64_t cpu_stack_reserved(const uint8_t *code, size_t size)
{
    const uint32_t set_frame_pointer = 0x910003fd, subtract = 0xd10003ff, operand_bits = 0x7ffc00;
    int64_t total = 0;
    bool saved = false;
    for (uint32_t word, at = 0; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, code + at, sizeof word);
        saved |= (word & ~operand_bits) == set_frame_pointer;
        if (saved && (word & ~operand_bits) == subtract)
            total += (int64_t)(word >> 10 & 0xfff) << (word >> 22 & 1) * 12;
    }
    return total;
}

/* Returns the kernel's own result: a negated errno on failure. */
static inline long cpu_system_call(long number, const long arguments[6])
{
    register long first __asm__("x0") = arguments[0];
    register long second __asm__("x1") = arguments[1];
    register long third __asm__("x2") = arguments[2];
    register long fourth __asm__("x3") = arguments[3];
    register long fifth __asm__("x4") = arguments[4];
    register long sixth __asm__("x5") = arguments[5];
    register long call __asm__("x8") = number;
    __asm__ volatile("svc #0"
                     : "+r"(first)
                     : "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth), "r"(call)
                     : "memory");
    return first;
}

/* The caller's frame must still be there when its stack is copied. The program's registers may hold
 * pointers, which would hide leaks from other checkers. So the caller is made to save them all in
 * that frame, where an unwinder finds them, and only its own frame pointer is stored. */
__attribute__((always_inline)) static inline void cpu_save(struct cpu_saved *registers)
{
    registers->saved[CPU_SAVED_FP] = (uintptr_t)__builtin_frame_address(0);
    __asm__ volatile("mov x17, sp\n"
                     "adr x16, 1f\n"
                     "1: stp x16, x17, [%0]\n"
                     :
                     : "r"(registers)
                     : "x16", "x17", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27",
                       "x28", "x30", "memory");
}

/* Takes the address out of `*place`, and stores `value` there unless it is NULL. The address is
 * left in no register, where an idle thread would keep it and hide a leak from other checkers. */
static inline void cpu_store_once(unsigned long **place, unsigned long value)
{
    __asm__ volatile("1: ldaxr x16, %0\n"
                     "stlxr w17, xzr, %0\n"
                     "cbnz w17, 1b\n"
                     "cbz x16, 2f\n"
                     "str %1, [x16]\n"
                     "2: mov x16, xzr\n"
                     : "+Q"(*place)
                     : "r"(value)
                     : "x16", "x17", "memory");
}

static inline void cpu_relax(void)
{
    __asm__ volatile("isb");
}

/* Not memcpy: a sanitizer would intercept it and object to reading a whole stack. The compiler
 * would turn a loop in C back into that call. */
static inline void cpu_copy(void *to, const void *from, size_t size)
{
    __asm__ volatile("b 2f\n"
                     "1: ldp x16, x17, [%1], #16\n"
                     "stp x16, x17, [%0], #16\n"
                     "2: subs %2, %2, #16\n"
                     "b.hs 1b\n"
                     "adds %2, %2, #16\n"
                     "b.eq 4f\n"
                     "3: ldrb w16, [%1], #1\n"
                     "strb w16, [%0], #1\n"
                     "subs %2, %2, #1\n"
                     "b.ne 3b\n"
                     "4:\n"
                     : "+r"(to), "+r"(from), "+r"(size)
                     :
                     : "x16", "x17", "cc", "memory");
}

/* Valgrind takes these instructions for a request, and answers it. Elsewhere the answer is 0. */
static inline uintptr_t cpu_ask_valgrind(const uintptr_t request[6])
{
    register uintptr_t answer __asm__("x3") = 0;
    register const uintptr_t *words __asm__("x4") = request;
    __asm__ volatile("ror x12, x12, #3; ror x12, x12, #13; ror x12, x12, #51; ror x12, x12, #61\n"
                     "orr x10, x10, x10\n"
                     : "+r"(answer)
                     : "r"(words)
                     : "cc", "memory");
    return answer;
}
