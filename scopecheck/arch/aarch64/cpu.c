/* Before this kernel stops a thread, it forgets which system call the thread was in. If the call is
 * to be restarted, it also points the thread back at the instruction, with its arguments restored.
 * So the code at the program counter is what tells us of a call. */
#include "arch/arch.h"

#include <errno.h>
#include <glib.h>
#include <string.h>
#include <sys/procfs.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum { INSTRUCTION = 4, ERESTARTSYS = 512, FIRST_SAVED_VECTOR = 8 };
#define SYSCALL_INSTRUCTION UINT32_C(0xd4000001) /* svc #0 */

static bool transfer(int request, pid_t tid, long set, void *registers, size_t size)
{
    return ptrace(request, tid, (void *)set, &(struct iovec){registers, size}) == 0;
}

static void keep_saved_vectors(struct cpu_state *state, const void *vectors)
{
    const __uint128_t *first = (const __uint128_t *)vectors + FIRST_SAVED_VECTOR;
    for (size_t i = 0; i < G_N_ELEMENTS(state->saved_vectors); i++)
        memcpy(&state->saved_vectors[i], first + i, sizeof *state->saved_vectors);
}

/* The return from a signal handler restores the result of a call that had ended before it. Its
 * frame, with these very registers, is then still below the stack pointer. */
static bool is_back_from_handler(const struct user_regs_struct *general, pid_t tid)
{
    enum { PIECE = 4096, PIECES = 4 };
    char below[PIECES * PIECE];
    const size_t compared = offsetof(struct user_regs_struct, pstate);
    size_t size = 0;
    while (size < sizeof below &&
           process_vm_readv(tid, &(struct iovec){below + sizeof below - size - PIECE, PIECE}, 1,
                            &(struct iovec){(void *)(general->sp - size - PIECE), PIECE}, 1,
                            0) == PIECE)
        size += PIECE;
    return memmem(below + sizeof below - size, size, general, compared);
}

/* A handler's frame on an alternate stack cannot be found, but the call may give it away. */
static bool only_a_handler_explains(const struct cpu_state *state)
{
    const unsigned long long *x = state->general.regs;
    switch (x[CPU_X8]) {
    case SYS_clock_nanosleep: /* after a mere stop, the kernel restarts these itself */
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
        return true;
    case SYS_ppoll: /* and these, unless it cannot write to their timeout */
        return !x[2];
    case SYS_pselect6:
        return !x[4];
    default:
        return false;
    }
}

bool cpu_fetch(struct cpu_state *state, pid_t tid)
{
    struct user_fpsimd_struct vectors;
    *state = (struct cpu_state){0};
    if (!transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, &state->general, sizeof state->general) ||
        !transfer(PTRACE_GETREGSET, tid, NT_FPREGSET, &vectors, sizeof vectors) ||
        !transfer(PTRACE_GETREGSET, tid, NT_ARM_TLS, &state->thread_pointer,
                  sizeof state->thread_pointer))
        return false;
    keep_saved_vectors(state, vectors.vregs);
    cpu_read_code(state, ptrace(PTRACE_PEEKTEXT, tid, cpu_code_address(state), NULL));
    if (state->place == CPU_LEAVING_CALL &&
        ((long)state->general.regs[CPU_X0] != -EINTR || only_a_handler_explains(state) ||
         is_back_from_handler(&state->general, tid)))
        state->place = CPU_OUTSIDE_CALL;
    return true;
}

/* The result has taken the first argument's register. A call that was not seen before the stop
 * cannot be made again, so it fails as it would after any other stop. */
void cpu_recall_call(struct cpu_state *state, long number,
                     const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    const unsigned long long *x = state->general.regs;
    if (state->place != CPU_LEAVING_CALL)
        return;
    if (number == (int)x[CPU_X8] && arguments[1] == x[1] && arguments[2] == x[2])
        state->first_argument = arguments[0];
    else
        state->place = CPU_OUTSIDE_CALL;
}

void cpu_store(const struct cpu_state *state, pid_t tid)
{
    transfer(PTRACE_SETREGSET, tid, NT_PRSTATUS, (void *)&state->general, sizeof state->general);
}

void cpu_read_note(struct cpu_state *state, uint32_t type, const void *note, size_t size)
{
    if (type == NT_PRSTATUS && size == sizeof(struct elf_prstatus))
        memcpy(&state->general, (const char *)note + offsetof(struct elf_prstatus, pr_reg),
               sizeof state->general);
    else if (type == NT_FPREGSET && size == sizeof(struct user_fpsimd_struct))
        keep_saved_vectors(state, note);
    else if (type == NT_ARM_TLS && size >= sizeof state->thread_pointer)
        memcpy(&state->thread_pointer, note, sizeof state->thread_pointer);
}

uint64_t cpu_code_address(const struct cpu_state *state)
{
    return state->general.pc - INSTRUCTION;
}

/* A thread that is only about to make its call looks like one that will make it again. */
void cpu_read_code(struct cpu_state *state, uint64_t code)
{
    state->place = cpu_is_syscall(code >> 32)       ? CPU_REWOUND_TO_CALL
                   : cpu_is_syscall((uint32_t)code) ? CPU_LEAVING_CALL
                                                    : CPU_OUTSIDE_CALL;
}

bool cpu_is_vector_note(uint32_t type)
{
    return type == NT_FPREGSET || type == CPU_VECTOR_NOTE;
}

struct cpu_state cpu_before_signal(const mcontext_t *context, uint64_t thread_pointer)
{
    enum { VECTORS_IN_FIRST_RECORD = 16 };
    struct cpu_state state = {.general = {.sp = context->sp, .pc = context->pc},
                              .thread_pointer = thread_pointer,
                              .place = CPU_RESUMING_CALL};
    memcpy(state.general.regs, context->regs, sizeof state.general.regs);
    keep_saved_vectors(&state, context->__reserved + VECTORS_IN_FIRST_RECORD);
    return state;
}

uint64_t cpu_interrupted_instruction(const mcontext_t *context)
{
    return context->pc - (context->regs[0] == (uint64_t)-EINTR ? sizeof(uint32_t) : 0);
}

struct registers cpu_registers(const struct cpu_state *state)
{
    struct registers registers = {.known = CPU_ALL_KNOWN};
    memcpy(registers.value, state->general.regs, sizeof state->general.regs);
    memcpy(registers.value + CPU_D8, state->saved_vectors, sizeof state->saved_vectors);
    registers.value[CPU_SP] = state->general.sp;
    /* As /proc shows it while the thread sleeps. */
    registers.value[CPU_PC] =
        state->general.pc + (state->place == CPU_REWOUND_TO_CALL ? INSTRUCTION : 0);
    return registers;
}

struct registers cpu_sampled_registers(const uint64_t sample[CPU_UNWOUND_REGISTERS])
{
    struct registers registers = {.known = CPU_SAMPLED_REGISTERS};
    memcpy(registers.value, sample, CPU_UNWOUND_REGISTERS * sizeof *sample);
    return registers;
}

uint64_t cpu_thread_pointer(const struct cpu_state *state)
{
    return state->thread_pointer;
}

struct cpu_call cpu_call(const struct cpu_state *state)
{
    const unsigned long long *x = state->general.regs;
    bool leaving = state->place == CPU_LEAVING_CALL;
    if (state->place == CPU_OUTSIDE_CALL)
        return (struct cpu_call){.number = NO_SYSCALL};
    return (struct cpu_call){
        .number = (int)x[CPU_X8],
        .arguments = {leaving ? state->first_argument : x[0], x[1], x[2], x[3], x[4], x[5]},
        .result = leaving ? (long)x[0] : -ERESTARTSYS,
        .blocked = !leaving || (long)x[0] == -EINTR,
    };
}

void cpu_restart_call(struct cpu_state *state, enum cpu_restart when)
{
    (void)when;
    state->general.regs[CPU_X0] = state->first_argument;
    state->general.pc -= INSTRUCTION;
    state->place = CPU_REWOUND_TO_CALL;
}

void cpu_cancel_restart(struct cpu_state *state)
{
    state->first_argument = state->general.regs[CPU_X0];
    state->general.regs[CPU_X0] = -EINTR;
    state->general.pc += INSTRUCTION;
    state->place = CPU_LEAVING_CALL;
}

void cpu_set_fourth_argument(struct cpu_state *state, uint64_t value)
{
    state->general.regs[CPU_X3] = value;
}

struct registers cpu_restore(const struct cpu_saved *saved)
{
    return (struct registers){
        .value =
            {[CPU_FP] = saved->saved[CPU_SAVED_FP], [CPU_SP] = saved->sp, [CPU_PC] = saved->pc},
        .known = CPU_CALLEE_SAVED | CPU_BIT(CPU_SP) | CPU_BIT(CPU_PC),
    };
}

/* The two words may lie anywhere in their frame, so the stack pointer is only a lower bound. */
struct registers cpu_caller(uint64_t frame, const uint64_t words[2])
{
    return (struct registers){
        .value = {[CPU_FP] = words[0],
                  [CPU_SP] = frame + 2 * sizeof *words,
                  [CPU_PC] = cpu_strip_signature(words[1])},
        .known = CPU_BIT(CPU_FP) | CPU_BIT(CPU_SP) | CPU_BIT(CPU_PC),
    };
}

/* A function's variables may lie above its frame pointer. */
size_t cpu_least_frame_size(const uint8_t *code, size_t size)
{
    (void)code;
    (void)size;
    return 0;
}

uint64_t cpu_signal_context(uint64_t code, uint64_t sp)
{
    const uint32_t load_number = 0xd2800008 | SYS_rt_sigreturn << 5;
    return (uint32_t)code == load_number && cpu_is_syscall(code >> 32) ? sp + sizeof(siginfo_t) : 0;
}

bool cpu_is_syscall(uint32_t code)
{
    return code == SYSCALL_INSTRUCTION;
}

/* The signed distance, in bytes, in a field of an instruction. */
static int64_t distance_in(uint32_t word, int lowest_bit, int bits)
{
    return (int64_t)((int32_t)(word << (32 - lowest_bit - bits)) >> (32 - bits)) * INSTRUCTION;
}

uint64_t cpu_jump_target(const uint8_t *code, uint64_t address)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    if (address % INSTRUCTION)
        return 0;
    if ((word & 0xfc000000) == 0x14000000) /* b */
        return address + distance_in(word, 0, 26);
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.eq, cbz */
        return address + distance_in(word, 5, 19);
    return (word & 0x7e000000) == 0x36000000 ? address + distance_in(word, 5, 14) : 0; /* tbz */
}

struct cpu_callee cpu_callee(const uint8_t *code, uint64_t address)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    bool calls = address % INSTRUCTION == 0 && (word & 0xfc000000) == 0x94000000; /* bl */
    return (struct cpu_callee){.address = calls ? address + distance_in(word, 0, 26) : 0};
}

/* What adr or adrp computes. */
static uint64_t relative_address(uint32_t word, uint64_t address)
{
    enum { ADRP_PAGE = 4096 };
    uint64_t unit = word >> 31 ? ADRP_PAGE : 1;
    return (address / unit + distance_in(word, 5, 19) + (word >> 29 & 3)) * unit;
}

struct cpu_move cpu_move(const uint8_t *code, uint64_t address)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    int to = (int)(word & 31), base = (int)(word >> 5 & 31);
    uint64_t offset = word >> 10 & 0xfff;
    bool restores = base == CPU_SP && CPU_CALLEE_SAVED & CPU_BIT(to);
    if (address % INSTRUCTION)
        return (struct cpu_move){0};
    if ((word & 0x1f000000) == 0x10000000)
        return (struct cpu_move){INSTRUCTION, to, CPU_FROM_NOTHING,
                                 .addend = relative_address(word, address)};
    if ((word & 0xffe0ffe0) == 0xaa0003e0) /* mov */
        return (struct cpu_move){INSTRUCTION, to, .from = (int)(word >> 16 & 31)};
    if ((word & 0xff800000) == 0x91000000) /* add, of a constant that may be shifted */
        return (struct cpu_move){INSTRUCTION, to, base, .addend = offset << (word >> 22 & 1) * 12};
    if ((word & 0xffc00000) == 0xf9400000 && !restores) /* ldr */
        return (struct cpu_move){INSTRUCTION, to, base, offset * sizeof offset, .loads = true};
    if ((word & 0xffe00000) == 0xf8400000 && !restores) /* ldur */
        return (struct cpu_move){INSTRUCTION, to, .from = CPU_FROM_UNKNOWN};
    return (struct cpu_move){0};
}

int cpu_first_argument(void)
{
    return CPU_X0;
}

/* str x0, or stur x0, from sp or the frame pointer */
bool cpu_spills_argument(const uint8_t *code, uint64_t address, struct cpu_place *place)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    bool scaled = (word & 0xffc0001f) == 0xf9000000;
    *place = (struct cpu_place){(int)(word >> 5 & 31), true,
                                scaled ? (int64_t)(word >> 10 & 0xfff) * 8
                                       : distance_in(word, 12, 9) / INSTRUCTION};
    return address % INSTRUCTION == 0 && (scaled || (word & 0xffe00c1f) == 0xf8000000) &&
           (place->number == CPU_SP || place->number == CPU_FP);
}

bool cpu_uses_offset(const uint8_t *code, uint64_t address, struct cpu_place *place)
{
    uint32_t word;
    memcpy(&word, code, sizeof word);
    int64_t constant = word >> 10 & 0xfff;
    *place = (struct cpu_place){.number = (int)(word >> 5 & 31), .in_memory = true};
    if ((word & 0xffc00000) == 0xf9400000) /* ldr */
        place->offset = constant * 8;
    else if ((word & 0xffe00c00) == 0xf8400000) /* ldur */
        place->offset = distance_in(word, 12, 9) / INSTRUCTION;
    else if ((word & 0xffc00000) == 0xa9400000) /* ldp */
        place->offset = distance_in(word, 15, 7) / INSTRUCTION * 8;
    else if ((word & 0xbfc00000) == 0x91000000) /* add or sub */
        place->offset = word >> 30 & 1 ? -constant : constant;
    else
        return false;
    return address % INSTRUCTION == 0;
}

/* adrp x16, PAGE; ldr x17, [x16, #OFFSET]; perhaps after a landing pad. */
uint64_t cpu_stub_slot(const uint8_t *code, uint64_t address)
{
    const uint32_t landing_pad = 0xd503245f;
    uint32_t words[CPU_LONGEST_STUB / INSTRUCTION];
    memcpy(words, code, sizeof words);
    size_t first = words[0] == landing_pad;
    uint32_t page = words[first], load = words[first + 1];
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
        return 0;
    return relative_address(page, address + first * INSTRUCTION) +
           (load >> 10 & 0xfff) * sizeof(uint64_t);
}

/* ppoll with no descriptors and no timeout. */
bool cpu_is_pause(long number, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    return number == SYS_ppoll && !arguments[1] && !arguments[2];
}

/* Each is the newer call without a mask of signals. */
const char *cpu_replaced_call(long number, const uint64_t arguments[SYSCALL_ARGUMENTS])
{
    if (number == SYS_ppoll && !arguments[3])
        return cpu_is_pause(number, arguments) ? "pause" : "poll";
    return number == SYS_epoll_pwait && !arguments[4] ? "epoll_wait" : NULL;
}
