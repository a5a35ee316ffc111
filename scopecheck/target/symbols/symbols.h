/* symbols/ turns registers into addresses (unwind.h), and addresses into names. Naming reads files
 * only, so it works after the process has been released. */
#pragma once

#include "base/stack.h"
#include "target/elf/modules.h"
#include "target/symbols/unwind.h"

/* Names the calls, with their inlined callers. The C library's frames get their exported name or
 * none: its debug information is slow to load and tells a user nothing. The stack lasts as long as
 * `modules`, unless the caller takes a reference. */
const struct stack *symbols_stack(struct modules *modules, const struct call *calls, size_t count,
                                  bool cut);

/* The same for a creation stack, with the frames that tail calls have taken out of it. */
const struct stack *symbols_creation_stack(struct modules *modules, const struct call *calls,
                                           size_t count, bool cut);

/* The function that holds `address`, by the symbol table alone; or NULL. */
const char *symbols_function(struct modules *modules, uint64_t address);

/* A new name of the variable that holds `address`, as "lock" or "table+0x40"; or NULL. */
char *symbols_variable(struct modules *modules, uint64_t address);

/* Whether any module has a function of this name, full or short, inlined or not. */
bool symbols_has_function(struct modules *modules, const char *name);

/* The function that the call at `pc` names, if it is in the same module; else NULL. */
const char *symbols_callee(struct modules *modules, uint64_t pc);

/* Whether a function of this name has a tail call to the one that holds `pc`, in its module. */
bool symbols_may_jump_to(struct modules *modules, uint64_t pc, const char *name);

/* Whether the call at `pc` could be in an inlined copy of that function, unseen for want of debug
 * information: the module has the function too, and it makes the same call. */
bool symbols_may_be_inlined(struct modules *modules, uint64_t pc, const char *name);
