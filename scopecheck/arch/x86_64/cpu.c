#include "cpu.h"

#include "target/snapshot.h"

#include <asm/unistd.h>
#include <errno.h>
#include <string.h>
#include <ucontext.h>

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
#include "arch/syscall-names.inc"
    };
    return (unsigned long)number < G_N_ELEMENTS(names) ? names[number] : NULL;
}

/* The kernel restarts a call by pointing the context back at its `syscall` instruction. */
void cpu_load_interrupted_wait(struct thread *thread, struct memory *memory, uint64_t context)
{
    gregset_t at;
    if (!memory_peek(memory, context + offsetof(ucontext_t, uc_mcontext.gregs), at, sizeof at) ||
        at[REG_RAX] != __NR_futex || (uint16_t)memory_u32(memory, at[REG_RIP]) != 0x050f)
        return;
    struct user_regs_struct restarted = {
        .orig_rax = __NR_futex,
        .rax = -ERESTARTSYS,
        .rip = at[REG_RIP],
        .rsp = at[REG_RSP],
        .rbx = at[REG_RBX],
        .rcx = at[REG_RCX],
        .rdx = at[REG_RDX],
        .rsi = at[REG_RSI],
        .rdi = at[REG_RDI],
        .rbp = at[REG_RBP],
        .r8 = at[REG_R8],
        .r9 = at[REG_R9],
        .r10 = at[REG_R10],
        .r11 = at[REG_R11],
        .r12 = at[REG_R12],
        .r13 = at[REG_R13],
        .r14 = at[REG_R14],
        .r15 = at[REG_R15],
        .fs_base = thread->thread_pointer,
    };
    cpu_load_registers(thread, &restarted);
}

uint64_t cpu_jump_target(const uint8_t *code, uint64_t address)
{
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)
        return address + 2 + (int8_t)code[1];
    size_t opcode = code[0] == 0xe9 ? 1 : code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 2 : 0;
    int32_t distance;
    memcpy(&distance, code + opcode, sizeof distance);
    return opcode ? address + opcode + sizeof distance + distance : 0;
}
