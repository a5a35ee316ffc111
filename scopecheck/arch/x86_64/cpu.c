#include "arch/arch.h"

#include <errno.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>

/* What the kernel leaves in rax while a call is interrupted. Programs never see these. */
enum { ERESTARTSYS = 512, ERESTARTNOINTR, ERESTARTNOHAND, ERESTART_RESTARTBLOCK = 516 };

bool cpu_fetch(struct cpu_state *state, pid_t tid)
{
    return ptrace(PTRACE_GETREGS, tid, NULL, &state->general) == 0;
}

/* A result takes no argument's register. */
void cpu_recall_call(struct cpu_state *state, long number,
                     const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    (void)state;
    (void)number;
    (void)arguments;
}

void cpu_store(const struct cpu_state *state, pid_t tid)
{
    ptrace(PTRACE_SETREGS, tid, NULL, &state->general);
}

void cpu_read_note(struct cpu_state *state, uint32_t type, const void *note, size_t size)
{
    if (type == NT_PRSTATUS && size == sizeof(struct elf_prstatus))
        memcpy(&state->general, (const char *)note + offsetof(struct elf_prstatus, pr_reg),
               sizeof state->general);
}

uint64_t cpu_code_address(const struct cpu_state *state)
{
    return state->general.rip;
}

/* The registers say all. */
void cpu_read_code(struct cpu_state *state, uint64_t code)
{
    (void)state;
    (void)code;
}

bool cpu_is_vector_note(uint32_t type)
{
    return type == NT_FPREGSET || type == CPU_VECTOR_NOTE;
}

/* The kernel restarts a call by pointing the context back at its `syscall` instruction. */
struct cpu_state cpu_before_signal(const mcontext_t *context, uint64_t thread_pointer)
{
    const greg_t *at = context->gregs;
    return (struct cpu_state){{
        .orig_rax = at[REG_RAX],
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
        .fs_base = thread_pointer,
    }};
}

uint64_t cpu_interrupted_instruction(const mcontext_t *context)
{
    enum { SYSCALL_SIZE = 2 };
    return context->gregs[REG_RIP] - (context->gregs[REG_RAX] == -EINTR ? SYSCALL_SIZE : 0);
}

struct registers cpu_registers(const struct cpu_state *state)
{
    const struct user_regs_struct *from = &state->general;
    return (struct registers){
        .value = {from->rax, from->rdx, from->rcx, from->rbx, from->rsi, from->rdi, from->rbp,
                  from->rsp, from->r8, from->r9, from->r10, from->r11, from->r12, from->r13,
                  from->r14, from->r15, from->rip},
        .known = CPU_ALL_KNOWN,
    };
}

struct registers cpu_sampled_registers(const uint64_t sample[CPU_UNWOUND_REGISTERS])
{
    static const int order[CPU_REGISTERS] = {CPU_AX,  CPU_BX,  CPU_CX,  CPU_DX,  CPU_SI, CPU_DI,
                                             CPU_BP,  CPU_SP,  CPU_PC,  CPU_R8,  CPU_R9, CPU_R10,
                                             CPU_R11, CPU_R12, CPU_R13, CPU_R14, CPU_R15};
    struct registers registers = {.known = CPU_ALL_KNOWN};
    for (int i = 0; i < CPU_REGISTERS; i++)
        registers.value[order[i]] = sample[i];
    return registers;
}

/* Finds the first `sub $size, %rsp`, in its short or its long form. */
size_t cpu_least_frame_size(const uint8_t *code, size_t size)
{
    static const uint8_t small[] = {0x48, 0x83, 0xec}, large[] = {0x48, 0x81, 0xec};
    int32_t locals = 0;
    for (size_t at = 0; !locals && at + sizeof large + sizeof locals <= size; at++)
        if (memcmp(code + at, small, sizeof small) == 0)
            locals = code[at + sizeof small] & INT8_MAX;
        else if (memcmp(code + at, large, sizeof large) == 0)
            memcpy(&locals, code + at + sizeof large, sizeof locals);
    /* One word may only have aligned the arguments of an earlier call. */
    return locals > (int32_t)sizeof(uint64_t) ? locals : 0;
}

uint64_t cpu_thread_pointer(const struct cpu_state *state)
{
    return state->general.fs_base;
}

static bool is_interruption(uint64_t error)
{
    return error == EINTR || error == ERESTARTSYS || error == ERESTARTNOINTR ||
           error == ERESTARTNOHAND || error == ERESTART_RESTARTBLOCK;
}

struct cpu_call cpu_call(const struct cpu_state *state)
{
    const struct user_regs_struct *from = &state->general;
    return (struct cpu_call){
        .number = (long)from->orig_rax,
        .arguments = {from->rdi, from->rsi, from->rdx, from->r10, from->r8, from->r9},
        .result = (long)from->rax,
        .blocked = (long)from->orig_rax >= 0 && is_interruption(-from->rax),
    };
}

void cpu_restart_call(struct cpu_state *state, enum cpu_restart when)
{
    state->general.rax = when == CPU_RESTART_ALWAYS ? -ERESTARTNOINTR : -ERESTARTNOHAND;
}

void cpu_cancel_restart(struct cpu_state *state)
{
    state->general.rax = -EINTR;
}

void cpu_set_fourth_argument(struct cpu_state *state, uint64_t value)
{
    state->general.r10 = value;
}

struct registers cpu_restore(const struct cpu_saved *saved)
{
    struct registers registers = {
        .value = {[CPU_SP] = saved->sp, [CPU_PC] = saved->pc},
        .known = CPU_CALLEE_SAVED | CPU_BIT(CPU_SP) | CPU_BIT(CPU_PC),
    };
    for (int number = 0, next = 0; number < CPU_REGISTERS; number++)
        if (CPU_CALLEE_SAVED & CPU_BIT(number))
            registers.value[number] = saved->saved[next++];
    return registers;
}

struct registers cpu_caller(uint64_t frame, const uint64_t words[2])
{
    return (struct registers){
        .value = {[CPU_FP] = words[0], [CPU_SP] = frame + 2 * sizeof *words, [CPU_PC] = words[1]},
        .known = CPU_BIT(CPU_FP) | CPU_BIT(CPU_SP) | CPU_BIT(CPU_PC),
    };
}

/* mov $SYS_rt_sigreturn, %rax; and the first byte of `syscall`. */
uint64_t cpu_signal_context(uint64_t code, uint64_t sp)
{
    return code == (UINT64_C(0x0f00000000c0c748) | SYS_rt_sigreturn << 24) ? sp : 0;
}

bool cpu_is_syscall(uint32_t code)
{
    return (uint16_t)code == 0x050f;
}

/* For an instruction that ends, `offset` bytes in, with a 32-bit distance from its end. */
static uint64_t relative_operand(const uint8_t *code, uint64_t address, size_t offset)
{
    int32_t distance;
    memcpy(&distance, code + offset, sizeof distance);
    return address + offset + sizeof distance + distance;
}

uint64_t cpu_jump_target(const uint8_t *code, uint64_t address)
{
    if (code[0] == 0xeb || (code[0] & 0xf0) == 0x70)
        return address + 2 + (int8_t)code[1];
    size_t opcode = code[0] == 0xe9 ? 1 : code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 2 : 0;
    return opcode ? relative_operand(code, address, opcode) : 0;
}

struct cpu_callee cpu_callee(const uint8_t *code, uint64_t address)
{
    return (struct cpu_callee){
        code[0] == 0xe8 ? relative_operand(code, address, 1) : 0,
        code[0] == 0xff && code[1] == 0x15 ? relative_operand(code, address, 2) : 0};
}

/* From an instruction's three bits, and the fourth in its prefix. */
static int register_numbered(unsigned bits, bool extended)
{
    static const int first[] = {CPU_AX, CPU_CX, CPU_DX, CPU_BX, CPU_SP, CPU_BP, CPU_SI, CPU_DI};
    return extended ? CPU_R8 + (int)(bits & 7) : first[bits & 7];
}

struct cpu_move cpu_move(const uint8_t *code, uint64_t address)
{
    enum { STORE = 0x89, LOAD = 0x8b, LEA = 0x8d, CONSTANT = 0xb8, WIDE = 0x48 };
    if ((code[0] & 0xf8) == CONSTANT) {
        uint32_t constant;
        memcpy(&constant, code + 1, sizeof constant);
        return (struct cpu_move){5, register_numbered(code[0], false), CPU_FROM_NOTHING,
                                 .addend = constant};
    }
    bool both_registers = code[2] >> 6 == 3;
    int named = register_numbered(code[2] >> 3, code[0] & 4);
    int operand = register_numbered(code[2], code[0] & 1);
    if ((code[0] & 0xf8) != WIDE)
        return (struct cpu_move){0};
    if (code[1] == STORE && both_registers)
        return (struct cpu_move){3, operand, .from = named};
    if (code[1] != LOAD && code[1] != LEA)
        return (struct cpu_move){0};
    if ((code[2] & 0xc7) == 5) /* relative to the next instruction */
        return (struct cpu_move){7, named, CPU_FROM_NOTHING, relative_operand(code, address, 3),
                                 .loads = code[1] == LOAD};
    /* lea's offset is left out: the result is in the same object. */
    bool indexed = (code[2] & 7) == 4, follows = both_registers || (code[1] == LEA && !indexed);
    return (struct cpu_move){3, named, .from = follows ? operand : CPU_FROM_UNKNOWN};
}

int cpu_first_argument(void)
{
    return CPU_DI;
}

/* Whether an instruction with a prefix and one byte of opcode has the operand OFFSET(REGISTER). */
static bool memory_operand(const uint8_t *code, struct cpu_place *place)
{
    enum { EXTRA_BYTE = 4, NO_INDEX = 0x24, RELATIVE = 5 };
    unsigned mode = code[2] >> 6, base = code[2] & 7;
    const uint8_t *offset = code + 3 + (base == EXTRA_BYTE);
    int32_t wide;
    memcpy(&wide, offset, sizeof wide);
    *place = (struct cpu_place){register_numbered(base, code[0] & 1), true,
                                mode == 1 ? (int8_t)*offset : 0};
    if (mode == 2)
        place->offset = wide;
    return mode != 3 && (mode || base != RELATIVE) && (base != EXTRA_BYTE || code[3] == NO_INDEX);
}

/* mov %rdi, OFFSET(%rsp) or OFFSET(%rbp) */
bool cpu_spills_argument(const uint8_t *code, uint64_t address, struct cpu_place *place)
{
    (void)address;
    return memory_operand(code, place) && code[0] == 0x48 && code[1] == 0x89 &&
           register_numbered(code[2] >> 3, false) == CPU_DI &&
           (place->number == CPU_SP || place->number == CPU_FP);
}

/* mov or lea */
bool cpu_uses_offset(const uint8_t *code, uint64_t address, struct cpu_place *place)
{
    (void)address;
    return (code[0] & 0xf8) == 0x48 && (code[1] == 0x8b || code[1] == 0x8d) &&
           memory_operand(code, place);
}

uint64_t cpu_stub_slot(const uint8_t *code, uint64_t address)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    size_t at = memcmp(code, endbr64, sizeof endbr64) == 0 ? sizeof endbr64 : 0;
    at += code[at] == 0xf2; /* the prefix bnd */
    return code[at] == 0xff && code[at + 1] == 0x25 ? relative_operand(code, address, at + 2) : 0;
}

bool cpu_is_pause(long number, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    (void)arguments;
    return number == SYS_pause;
}

const char *cpu_replaced_call(long number, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    (void)number;
    (void)arguments;
    return NULL;
}
