/* Registers and stack bytes in, return addresses out. */
#pragma once

#include "arch/arch.h"
#include "target/elf/modules.h"

enum { UNWIND_MAX_FRAMES = 4096 };

struct call {
    /* Inside the calling instruction (the return address minus one), except in the innermost frame
     * and in one that a signal interrupted. */
    uint64_t pc;
    uint64_t sp; /* the frame's stack pointer at that instruction */
};

struct trace {
    struct call *calls; /* innermost first; g_free it */
    size_t count;
    /* Every step followed call frame information, up to a frame that is marked as outermost
     * (_start or clone). Proofs rely on this: a guess must leave it false. */
    bool complete;
};

struct unwinder;

struct unwinder *unwinder_new(struct memory *memory, struct modules *modules);
void unwinder_free(struct unwinder *unwinder);

/* For a moving snapshot: the stack that starts at `sp` is read from this copy as far as that goes,
 * and a frame pointer that is not known is looked for in it. Such a trace may be complete by a
 * guess, which is harmless where nothing is proven. `stack` must outlast the unwinder. */
void unwinder_add_moving_stack(struct unwinder *unwinder, uint64_t sp, GBytes *stack);

/* Unwinds a thread's present stack. Stops where it would need a register that is not known. */
struct trace unwind_thread(struct unwinder *unwinder, const struct registers *registers);

/* Unwinds a copy of `size` stack bytes that began at the registers' stack pointer, without looking
 * at the live stack. The registers' pc is a return address. */
struct trace unwind_copy(struct unwinder *unwinder, const struct registers *registers,
                         const void *stack, size_t size);

/* The registers as frame `depth` of unwind_thread's trace sees them. */
bool unwind_registers(struct unwinder *unwinder, const struct registers *registers, size_t depth,
                      struct registers *result);

/* The same for each frame from `depth` outwards, as struct registers. */
GArray *unwind_outer_registers(struct unwinder *unwinder, const struct registers *registers,
                               size_t depth);

/* Like unwind_registers, for unwind_copy's trace. */
bool unwind_copy_registers(struct unwinder *unwinder, const struct registers *registers,
                           const void *stack, size_t size, size_t depth, struct registers *result);

/* Whether the function has nothing of its own on the stack at `pc`, as at a tail call. */
bool unwind_is_frameless(struct unwinder *unwinder, uint64_t pc);

/* The first address of the function that holds `pc`, by its call frame information, or 0. */
uint64_t unwind_function_start(struct unwinder *unwinder, uint64_t pc);
