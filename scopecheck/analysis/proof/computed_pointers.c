#include "analysis/proof/computed_pointers.h"

#include "base/each.h"

static bool is_chunk(struct block block)
{
    return block.area && (block.area->kind == AREA_HEAP || block.area->kind == AREA_ALLOCATION);
}

/* For a loop that walks an array backwards, clang keeps in one register an address that is up to an
 * element before the array, and in another how many bytes are left. */
static bool is_split_pointer(const GArray *areas, uint64_t base, uint64_t bytes)
{
    if (bytes < BLOCK_ALIGNMENT || bytes % sizeof(int))
        return false;
    struct block block = block_at(areas, base + bytes);
    if (!is_chunk(block))
        return false;
    struct range array = block_contents(block);
    return base < array.start && bytes <= array.end - array.start;
}

static void mark_split_pointers(const struct address_space *space, struct reach *reach,
                                const struct registers *frame, struct root root)
{
    for (int i = 0; i < CPU_REGISTERS; i++)
        for (int j = 0; frame->known & CPU_BIT(i) && j < CPU_REGISTERS; j++)
            if (frame->known & CPU_BIT(j) &&
                is_split_pointer(space->areas, frame->value[i], frame->value[j]))
                reach_from_word(reach, frame->value[i] + frame->value[j], root);
}

/* GCC steps a loop's pointer before a call, and makes up for it with an offset after the call. In
 * the last round that pointer is outside the array. */
static void mark_stepped_pointers(const struct address_space *space, struct reach *reach,
                                  const struct registers *frame, struct root root)
{
    enum { AHEAD = 128 };
    uint8_t code[AHEAD + CPU_LONGEST_STUB];
    uint64_t pc = frame->value[CPU_PC];
    if (!memory_peek(space->index.memory, pc, code, sizeof code))
        return;
    for (size_t at = 0; at < AHEAD; at++) {
        struct cpu_place place;
        if (!cpu_uses_offset(code + at, pc + at, &place) ||
            !(frame->known & CPU_CALLEE_SAVED & CPU_BIT(place.number)))
            continue;
        uint64_t address = frame->value[place.number] + (uint64_t)place.offset;
        if (is_chunk(block_at(space->areas, address)))
            reach_from_word(reach, address, root);
    }
}

void computed_pointers_mark(const struct address_space *space, struct reach *reach,
                            struct root root)
{
    g_autoptr(GArray) frames =
        unwind_outer_registers(space->stacks.threads->unwinder, &root.thread->kernel.registers,
                               root.thread->system_frames);
    FOR_EACH_ELEMENT (const struct registers, frame, frames) {
        mark_split_pointers(space, reach, frame, root);
        mark_stepped_pointers(space, reach, frame, root);
    }
}
