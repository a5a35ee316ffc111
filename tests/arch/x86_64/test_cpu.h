/* The instructions that tests and fixtures need of x86-64. Each CPU has the same names. */
#pragma once

#include <sys/syscall.h>

/* Whether a program can single-step itself, and whether the first release ran here. */
enum { TEST_CPU_STEPS_ITSELF = 1, TEST_CPU_HAD_FIRST_SHIM = 1 };

#define TEST_CPU_SAVED_REGISTER "r15"
#define TEST_CPU_RETURN_COLUMN "rip"
#define TEST_CPU_FIRST_GLIBC "GLIBC_2.2.5"
#define TEST_CPU_FIRST_QUICK_EXIT "GLIBC_2.10"
#define TEST_CPU_ILLEGAL "ud2"
#define TEST_CPU_BREAKPOINT "int3"

/* A function that keeps a frame pointer, and calls its argument. */
#define TEST_CPU_CALLING_CODE "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"

/* Calls _setjmp while the frame pointer's register has the only copy of `*pointer`. */
#define TEST_CPU_SAVE_IN_FRAME_POINTER(pointer, context)                           \
    __asm__ volatile("mov %%rbp, %%rbx; mov %%rsp, %%r12; sub $128, %%rsp;"        \
                     "and $-16, %%rsp; mov %0, %%rbp; movq $0, %0; lea %1, %%rdi;" \
                     "call _setjmp@PLT; mov %%rbx, %%rbp; mov %%r12, %%rsp"        \
                     : "+m"(*(pointer)), "+m"(context)                             \
                     :                                                             \
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12")

/* Leaves a pointer in a vector register that no call preserves. */
#define TEST_CPU_SPOIL_VECTOR(pointer) \
    __asm__ volatile("movq %0, %%xmm15" : : "m"(pointer) : "xmm15")

/* Clears the registers that no call preserves. */
static inline void test_cpu_scrub(void)
{
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n"
                     "xor %%\\r, %%\\r\n"
                     ".endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n"
                     "pxor %%xmm\\n, %%xmm\\n\n"
                     ".endr" ::
                         : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}

/* Moves a pointer out of memory and into a register, and sleeps for ever. */
static inline void test_cpu_idle_holding(void *volatile *pointer)
{
    __asm__ volatile("mov (%0), %%rbx\n"
                     "movq $0, (%0)\n"
                     "1: mov %1, %%eax\n"
                     "syscall\n"
                     "jmp 1b"
                     :
                     : "D"(pointer), "i"(SYS_pause)
                     : "rax", "rbx", "rcx", "r11", "memory");
}

/* Without any function that could be wrapped. */
static inline void test_cpu_exit_group(int status)
{
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(status));
}
