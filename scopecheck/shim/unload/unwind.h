/* Just enough of .eh_frame to step from a frame to its caller's, knowing only the stack and frame
 * pointers. A real unwinder cannot be loaded into the program; see docs/shim.md. */
#pragma once

#include "shim/shim.h"

/* The caller's stack pointer is `offset` above this frame's stack or frame pointer. */
struct frame_rule {
    int64_t offset;
    /* From the caller's stack pointer; 0 for one that is still in its register. */
    int64_t saved_pc, saved_frame_pointer;
    bool from_frame_pointer;
    int64_t likely_size; /* of such a frame, by its function's first instructions */
    bool outermost;
    bool obscure; /* it takes more than this to say where the caller is */
};

/* The rule for the instruction at `pc`. The caller must hold the loader's lock. */
struct frame_rule frame_rule_at(uintptr_t pc);
