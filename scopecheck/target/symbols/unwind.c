#include "target/symbols/unwind.h"

#include "target/symbols/search.h"

static struct walk walk_of_thread(struct unwinder *unwinder, const struct registers *registers)
{
    uint64_t sp = registers->value[CPU_SP];
    GBytes *stack = g_hash_table_lookup(unwinder->moving_stacks, (void *)sp);
    size_t size = 0;
    const uint8_t *copy = stack ? g_bytes_get_data(stack, &size) : NULL;
    return (struct walk){.unwinder = unwinder,
                         .copy = copy,
                         .copy_range = {sp, sp + size / sizeof sp * sizeof sp},
                         .seeks_frame_pointer = stack && !(registers->known & CPU_BIT(CPU_FP))};
}

static struct trace collect(struct walk *walk, const struct registers *registers)
{
    struct call calls[UNWIND_MAX_FRAMES];
    size_t count = 0;
    bool more = walk_start(walk, registers, walk->copied);
    for (; more && count < UNWIND_MAX_FRAMES; more = search_step(walk))
        calls[count++] = walk->call;
    return (struct trace){g_memdup2(calls, count * sizeof *calls), count, walk->complete};
}

struct trace unwind_thread(struct unwinder *unwinder, const struct registers *registers)
{
    struct walk walk = walk_of_thread(unwinder, registers);
    return collect(&walk, registers);
}

static struct walk walk_of_copy(struct unwinder *unwinder, const struct registers *registers,
                                const void *stack, size_t size)
{
    uint64_t sp = registers->value[CPU_SP];
    return (struct walk){
        .unwinder = unwinder, .copied = true, .copy = stack, .copy_range = {sp, sp + size}};
}

struct trace unwind_copy(struct unwinder *unwinder, const struct registers *registers,
                         const void *stack, size_t size)
{
    struct walk walk = walk_of_copy(unwinder, registers, stack, size);
    return collect(&walk, registers);
}

static bool registers_at(struct walk *walk, const struct registers *registers, size_t depth,
                         struct registers *result)
{
    if (!walk_start(walk, registers, walk->copied))
        return false;
    for (size_t i = 0; i < depth; i++)
        if (!search_step(walk))
            return false;
    *result = walk_registers(walk);
    return true;
}

bool unwind_registers(struct unwinder *unwinder, const struct registers *registers, size_t depth,
                      struct registers *result)
{
    struct walk walk = walk_of_thread(unwinder, registers);
    return registers_at(&walk, registers, depth, result);
}

GArray *unwind_outer_registers(struct unwinder *unwinder, const struct registers *registers,
                               size_t depth)
{
    GArray *frames = g_array_new(FALSE, FALSE, sizeof(struct registers));
    struct walk walk = walk_of_thread(unwinder, registers);
    struct registers frame;
    if (!registers_at(&walk, registers, depth, &frame))
        return frames;
    g_array_append_val(frames, frame);
    while (frames->len < UNWIND_MAX_FRAMES && search_step(&walk)) {
        frame = walk_registers(&walk);
        g_array_append_val(frames, frame);
    }
    return frames;
}

bool unwind_copy_registers(struct unwinder *unwinder, const struct registers *registers,
                           const void *stack, size_t size, size_t depth, struct registers *result)
{
    struct walk walk = walk_of_copy(unwinder, registers, stack, size);
    return registers_at(&walk, registers, depth, result);
}

/* Then it can be unwound on a stack that holds only a return address. */
bool unwind_is_frameless(struct unwinder *unwinder, uint64_t pc)
{
    const uint64_t returns_to = CPU_SMALLEST_PAGE;
    struct registers registers = {.value[CPU_SP] = CPU_SMALLEST_PAGE, .known = CPU_ALL_KNOWN};
    registers.value[CPU_RETURN_REGISTER] = returns_to;
    registers.value[CPU_PC] = pc + 1;
    struct walk walk = walk_of_copy(unwinder, &registers, &returns_to, sizeof returns_to);
    return walk_start(&walk, &registers, true) && walk_step(&walk) &&
           walk.call.pc + 1 == returns_to;
}

uint64_t unwind_function_start(struct unwinder *unwinder, uint64_t pc)
{
    return walk_rule_at(unwinder, pc)->function_start;
}
