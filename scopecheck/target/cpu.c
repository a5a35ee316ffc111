#include "target/cpu.h"

#include "target/snapshot.h"

#include <asm/unistd.h>
#include <errno.h>
#include <string.h>

/* What the kernel leaves in rax while a call is interrupted. Programs never see these. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

static bool was_blocked(const struct user_regs_struct *from)
{
    uint64_t error = -from->rax;
    return (int64_t)from->orig_rax >= 0 &&
           (error == EINTR || error == ERESTARTSYS || error == ERESTARTNOINTR ||
            error == ERESTARTNOHAND || error == ERESTART_RESTARTBLOCK);
}

void cpu_load_registers(struct thread *thread, const struct user_regs_struct *from)
{
    thread->registers = (struct registers){
        .value = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp,
                  from->rsp, from->r8, from->r9, from->r10, from->r11, from->r12, from->r13,
                  from->r14, from->r15, from->rip},
        .known = CPU_ALL_KNOWN,
    };
    thread->thread_pointer = from->fs_base;
    thread->syscall = was_blocked(from) ? (long)from->orig_rax : NO_SYSCALL;
    const uint64_t arguments[SYSCALL_ARGUMENTS] = {from->rdi, from->rsi, from->rdx,
                                                   from->r10, from->r8,  from->r9};
    memcpy(thread->arguments, arguments, sizeof arguments);
}

const char *cpu_syscall_name(long number)
{
    static const char *const names[] = {
#include "target/syscall-names.inc"
    };
    return (unsigned long)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}
