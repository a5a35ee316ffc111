#include "analysis/glibc/jumps.h"

#include "analysis/waits/futex.h"

enum { WORD = sizeof(uint64_t) };

/* Unlike __longjmp_chk, which replaces them under _FORTIFY_SOURCE, these can go down a stack. */
static bool can_jump_downwards(const struct process *process)
{
    return program_imports(process, "longjmp") || program_imports(process, "_longjmp") ||
           program_imports(process, "siglongjmp");
}

bool jumps_are_possible(const struct process *process)
{
    return can_jump_downwards(process) || program_imports(process, "__longjmp_chk");
}

/* A saved stack pointer is followed by a program counter. */
CPU_VECTORISED bool jumps_may_be_in(const uint8_t *page, uint64_t pointer_guard)
{
    uint64_t found = 0;
    for (size_t at = 0; at < CPU_PAGE; at += WORD) {
        uint64_t sp, pc;
        __builtin_memcpy(&sp, page + at, WORD);
        __builtin_memcpy(&pc, page + at + WORD, WORD);
        found |= (glibc_unscramble(sp, pointer_guard) | glibc_unscramble(pc, pointer_guard)) <=
                 CPU_ADDRESS_MASK;
    }
    return found;
}

/* Returns whether the page also has one of glibc's own. */
static bool read_page(const struct process *process, uint64_t page, GArray *jumps)
{
    struct memory *memory = process->snapshot->memory;
    bool has_glibcs = false;
    for (uint64_t at = page; at < page + CPU_PAGE; at += WORD) {
        struct saved_context saved = glibc_context_with_sp_at(&process->glibc, memory, at);
        const struct mapping *code = memory_mapping_at(memory, saved.pc);
        if (!code || !code->executable || !memory_mapping_at(memory, saved.sp))
            continue;
        const struct module *module = modules_at(process->modules, saved.pc);
        if (module && module_is_libc(module))
            has_glibcs = true;
        else
            g_array_append_vals(jumps, &(struct jump){at, saved.sp, saved.frame_pointer}, 1);
    }
    return has_glibcs;
}

bool jumps_find(const struct process *process, const struct page_index *index, GArray *jumps)
{
    bool has_glibcs = false;
    g_array_set_size(jumps, 0);
    FOR_EACH_ELEMENT (const struct run, run, index->runs)
        for (uint64_t page = run->range.start; page < run->range.end; page += CPU_PAGE)
            if (run_page(run, page)->jump_buffer)
                has_glibcs |= read_page(process, page, jumps);
    return has_glibcs;
}

bool jumps_revive_frames(const struct process *process, const GArray *jumps, GArray *areas,
                         bool whole)
{
    bool any = false;
    if (!can_jump_downwards(process))
        return false;
    FOR_EACH_ELEMENT (const struct jump, jump, jumps) {
        struct area *dead = area_at(areas, jump->stack_pointer);
        if (!dead || dead->kind != AREA_DEAD_STACK || !dead->thread || dead->thread->finished)
            continue;
        struct area *live = area_at(areas, dead->range.end);
        if (live && live->kind == AREA_STACK && live->thread == dead->thread)
            live->range.start = dead->range.end = whole ? dead->range.start : jump->stack_pointer;
        else
            *dead = (struct area){dead->range, AREA_STACK, dead->thread, .unread = false};
        any = true;
    }
    return any;
}
