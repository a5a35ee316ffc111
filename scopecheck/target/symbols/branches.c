#include "target/symbols/branches.h"

#include "arch/arch.h"
#include "target/elf/module_bytes.h"

/* The function or slot that the instruction at `start` calls, as an offset in the module; or 0. */
static uint64_t callee_at(const struct module *module, uint64_t start)
{
    uint64_t code = module_code_at(module, start);
    struct cpu_callee callee = cpu_callee((const uint8_t *)&code, start);
    uint64_t address = callee.address ?: callee.slot;
    return range_contains(module->range, address) ? address - module->bias : 0;
}

uint64_t branch_callee(const struct module *module, uint64_t pc)
{
    uint64_t callee = 0;
    for (size_t size = CPU_SHORTEST_DIRECT_CALL; !callee && size <= CPU_LONGEST_JUMP; size++)
        callee = callee_at(module, pc + 1 - size);
    return callee;
}

struct branches *branches_new(void)
{
    struct branches *branches = g_new(struct branches, 1);
    *branches = (struct branches){g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    return branches;
}

void branches_free(struct branches *branches)
{
    g_hash_table_unref(branches->calls);
    g_hash_table_unref(branches->jumps);
    g_free(branches);
}

void branches_add(struct branches *branches, const struct module *module, const Elf64_Sym *function)
{
    uint64_t start = function->st_value + module->bias;
    for (uint64_t at = start; at - start < function->st_size && range_contains(module->range, at);
         at++) {
        uint64_t code = module_code_at(module, at);
        uint64_t target = cpu_jump_target((const uint8_t *)&code, at),
                 callee = callee_at(module, at);
        if (target)
            g_hash_table_add(branches->jumps, (void *)(target - module->bias));
        if (callee)
            g_hash_table_add(branches->calls, (void *)callee);
    }
}
