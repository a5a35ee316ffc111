/* Whether a stack has a frame in a library's code. The stack's thread is not stopped, and may even
 * end meanwhile. Callers hold the loader's lock, which also guards this file's buffers. */
#pragma once

#include "shim/sys/modules.h"

struct search {
    struct extent code;
    /* Narrowed around `code` until it holds none of the addresses seen. While the stack stays as it
     * is, a library inside this need not be looked for again. */
    struct extent clear;
};

struct stack {
    uintptr_t pc, sp, frame_pointer; /* the last is 0 if unknown */
    uintptr_t end;
    uintptr_t moved_by; /* for a copy: from the addresses that it had to where it is */
};

/* Both also return true if they could not look. */

/* Unwinds. Beyond a frame that is too hard for that, any return address counts. */
bool stack_is_in_code(struct search *search, struct stack stack);

/* For a thread whose registers are unknown. Counts calls that have returned too. */
bool stack_has_been_in_code(struct search *search, struct extent stack);
