/* arch/ holds all that knows the CPU: one folder for each, of which configure picks one. There,
 * cpu.h has the facts, cpu.c the functions below, and shim_cpu.h the shim's own instructions. */
#pragma once

#include "cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/ucontext.h>

/* For a set of registers, by their numbers in cpu.h. */
#define CPU_BIT(number) (UINT64_C(1) << (number))
#define CPU_ALL_KNOWN (CPU_BIT(CPU_REGISTERS) - 1)

struct registers {
    uint64_t value[CPU_REGISTERS];
    uint64_t known; /* the set of those that have a value */
};

enum { NO_SYSCALL = -1, SYSCALL_ARGUMENTS = 6 };

/* The system call that a stopped thread was in, or was just leaving. */
struct cpu_call {
    long number; /* negative if there is none */
    uint64_t arguments[SYSCALL_ARGUMENTS];
    long result;  /* a negated errno on failure */
    bool blocked; /* it was asleep in the call */
};

/* ---- Where a struct cpu_state comes from ---- */

/* For a thread that the caller traces. False if it is not stopped. */
bool cpu_fetch(struct cpu_state *state, pid_t tid);
/* Adds what the stop has lost, from the call that the thread slept in before it, or NO_SYSCALL. */
void cpu_recall_call(struct cpu_state *state, long number,
                     const uint64_t arguments[SYSCALL_ARGUMENTS]);
void cpu_store(const struct cpu_state *state, pid_t tid);

/* Takes what it needs from one of a thread's notes in a core. */
void cpu_read_note(struct cpu_state *state, uint32_t type, const void *note, size_t size);

/* After the notes, the state may still need the eight bytes of code at this address. */
uint64_t cpu_code_address(const struct cpu_state *state);
void cpu_read_code(struct cpu_state *state, uint64_t code);

/* Whether such a note holds vector registers. A later one includes an earlier. */
bool cpu_is_vector_note(uint32_t type);

/* The state of a thread that is blocked in the call to which a signal handler with this context
 * will return. That holds only if cpu_is_syscall says so of the code at its pc. */
struct cpu_state cpu_before_signal(const mcontext_t *context, uint64_t thread_pointer);

/* Where that call's instruction is, if the signal has interrupted one at all: a call that will not
 * be restarted has failed with EINTR, and lies before the pc. */
uint64_t cpu_interrupted_instruction(const mcontext_t *context);

/* ---- What it says ---- */

struct registers cpu_registers(const struct cpu_state *state);
uint64_t cpu_thread_pointer(const struct cpu_state *state);
struct cpu_call cpu_call(const struct cpu_state *state);

/* From a profiler's sample of CPU_SAMPLED_REGISTERS. */
struct registers cpu_sampled_registers(const uint64_t sample[CPU_UNWOUND_REGISTERS]);

/* ---- Changing it ---- */

enum cpu_restart { CPU_RESTART_ALWAYS, CPU_RESTART_UNLESS_HANDLED /* by a signal handler */ };

/* Has the thread make the call that it is leaving again, once it is released. Without
 * CPU_HANDLER_CANCELS_RESTART, it is the caller that must cancel this if a handler is due. */
void cpu_restart_call(struct cpu_state *state, enum cpu_restart when);
void cpu_cancel_restart(struct cpu_state *state); /* the call fails with EINTR */
void cpu_set_fourth_argument(struct cpu_state *state, uint64_t value);

/* ---- Frames ---- */

/* What cpu_save stored in the ledger. */
struct registers cpu_restore(const struct cpu_saved *saved);

/* The caller's registers, given a frame pointer and the two words that it points to. */
struct registers cpu_caller(uint64_t frame, const uint64_t words[2]);

/* For a function that keeps a frame pointer and starts with `code`: at least how far above the
 * stack pointer that is. */
size_t cpu_least_frame_size(const uint8_t *code, size_t size);

/* If `code` is the eight bytes to which a signal handler returns: the address of its ucontext_t,
 * given the stack pointer there. Otherwise 0. */
uint64_t cpu_signal_context(uint64_t code, uint64_t sp);

/* ---- Instructions and system calls ---- */

/* Given the first four bytes of an instruction. */
bool cpu_is_syscall(uint32_t code);

/* Where the instruction in `code`, which lies at `address`, jumps to; or 0 if it is no jump. It
 * reads CPU_LONGEST_JUMP bytes. */
uint64_t cpu_jump_target(const uint8_t *code, uint64_t address);

/* What a call instruction names: a function, or the word that holds the address of one. */
struct cpu_callee {
    uint64_t address, slot; /* both 0 for any other instruction */
};

/* Reads CPU_LONGEST_JUMP bytes. */
struct cpu_callee cpu_callee(const uint8_t *code, uint64_t address);

/* An instruction that sets a register, as far as it takes to follow an address through a function.
 */
enum { CPU_FROM_NOTHING = -1, CPU_FROM_UNKNOWN = -2 };
struct cpu_move {
    size_t size;  /* at least; 0 for any other instruction */
    int to, from; /* registers */
    uint64_t addend;
    bool loads; /* the sum is the address of the value */
};

/* Reads CPU_LONGEST_STUB bytes. Passes over those that restore a register before a return. */
struct cpu_move cpu_move(const uint8_t *code, uint64_t address);

/* The register in which a function gets it. */
int cpu_first_argument(void);

/* A register; or if `in_memory`, the word at `offset` from where that points. */
struct cpu_place {
    int number;
    bool in_memory;
    int64_t offset;
};

/* Whether the instruction stores the first argument in the frame, and where. Reads as much. */
bool cpu_spills_argument(const uint8_t *code, uint64_t address, struct cpu_place *place);

/* Whether it loads a pointer from an offset to a register, or computes that address. Reads as much.
 */
bool cpu_uses_offset(const uint8_t *code, uint64_t address, struct cpu_place *place);

/* The word through which the linker's stub in `code` jumps to another module; or 0 if it is no
 * stub. It reads CPU_LONGEST_STUB bytes. */
uint64_t cpu_stub_slot(const uint8_t *code, uint64_t address);

/* Whether this is the call that pause() makes. */
bool cpu_is_pause(long number, const uint64_t arguments[SYSCALL_ARGUMENTS]);

/* If the C library makes this call in place of one that the CPU lacks, such as poll: the name of
 * that one, which is what programs and their suppressions know. Otherwise NULL. */
const char *cpu_replaced_call(long number, const uint64_t arguments[SYSCALL_ARGUMENTS]);

/* "futex" for SYS_futex; NULL for a number that the kernel's headers did not have at build time.
 * Every CPU shares this one, in syscall_names.c. */
const char *cpu_syscall_name(long number);
