/* The instructions that tests and fixtures need of 64-bit Arm. Each CPU has the same names. */
#pragma once

#include <sys/syscall.h>

/* Whether a program can single-step itself, and whether the first release ran here. */
enum { TEST_CPU_STEPS_ITSELF = 0, TEST_CPU_HAD_FIRST_SHIM = 0 };

#define TEST_CPU_SAVED_REGISTER "x28"
#define TEST_CPU_RETURN_COLUMN "x30"
#define TEST_CPU_FIRST_GLIBC "GLIBC_2.17"
#define TEST_CPU_FIRST_QUICK_EXIT "GLIBC_2.17"
#define TEST_CPU_ILLEGAL "udf #0"
#define TEST_CPU_BREAKPOINT "brk #0"

/* A function that keeps a frame pointer, and calls its argument. */
#define TEST_CPU_CALLING_CODE \
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"

/* Calls _setjmp while the frame pointer's register has the only copy of `*pointer`. */
#define TEST_CPU_SAVE_IN_FRAME_POINTER(pointer, context)                                   \
    __asm__ volatile("mov x19, x29; ldr x29, [%0]; str xzr, [%0]; mov x0, %1; bl _setjmp;" \
                     "mov x29, x19"                                                        \
                     :                                                                     \
                     : "r"(pointer), "r"(context)                                          \
                     : "x0", "x1", "x2", "x3", "x4", "x5", "x16", "x17", "x19", "x30", "memory")

/* Leaves a pointer in a vector register that no call preserves. */
#define TEST_CPU_SPOIL_VECTOR(pointer) __asm__ volatile("ldr d31, %0" : : "m"(pointer) : "v31")

/* Clears the registers that no call preserves. */
static inline void test_cpu_scrub(void)
{
    __asm__ volatile(".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18\n"
                     "mov x\\n, xzr\n"
                     ".endr\n"
                     ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, "
                     "27, 28, 29, 30, 31\n"
                     "movi v\\n\\().16b, #0\n"
                     ".endr" ::
                         : "x0", "x1", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11",
                           "x12", "x13", "x14", "x15", "x16", "x17", "x18");
}

/* Moves a pointer out of memory and into a register, and sleeps for ever. It is one of the vector
 * registers that calls preserve, which x86-64 lacks. */
static inline void test_cpu_idle_holding(void *volatile *pointer)
{
    __asm__ volatile("ldr d8, [%0]\n"
                     "str xzr, [%0]\n"
                     "1: mov x0, #0; mov x1, #0; mov x2, #0; mov x3, #0; mov x8, %1\n"
                     "svc #0\n"
                     "b 1b"
                     :
                     : "r"(pointer), "i"(SYS_ppoll)
                     : "x0", "x1", "x2", "x3", "x8", "v8", "memory");
}

/* Without any function that could be wrapped. */
static inline void test_cpu_exit_group(int status)
{
    __asm__ volatile("mov w0, %w0; mov x8, %1; svc #0"
                     :
                     : "r"(status), "i"(SYS_exit_group)
                     : "x0", "x8");
}
