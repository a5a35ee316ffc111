#include "arch/arch.h"

#include <asm/unistd.h>

const char *cpu_syscall_name(long number)
{
    static const char *const names[] = {
#include "arch/syscall-names.inc"
    };
    return (unsigned long)number < sizeof names / sizeof *names ? names[number] : NULL;
}
