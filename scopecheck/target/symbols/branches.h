/* Where a module's machine code calls and jumps to, as offsets in that module. */
#pragma once

#include "target/elf/modules.h"

/* The function or slot that the instruction which ends at `pc` calls; 0 if it calls a pointer. */
uint64_t branch_callee(const struct module *module, uint64_t pc);

/* Sets of targets. Code is read at every byte, so they hold some that no instruction has. */
struct branches {
    GHashTable *calls, *jumps;
};

struct branches *branches_new(void);
void branches_free(struct branches *branches);
void branches_add(struct branches *branches, const struct module *module,
                  const Elf64_Sym *function);
