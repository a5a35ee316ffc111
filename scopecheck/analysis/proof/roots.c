#include "analysis/proof/roots.h"

#include "analysis/glibc/jumps.h"
#include "base/lists.h"

void roots_init(struct roots *roots, const struct address_space *space, const struct waits *waits)
{
    *roots = (struct roots){space, waits, lists_new(), lists_new()};
    FOR_EACH_ELEMENT (const struct area, area, space->areas)
        if (area->thread && area->kind != AREA_DEAD_STACK &&
            !(area->kind == AREA_STACK && waits_of(waits, area->thread)->idle))
            lists_add(roots->areas, area->thread, area);

    FOR_EACH_ELEMENT (const struct jump, jump, space->jumps) {
        struct block block = block_at(space->areas, jump->address);
        if (!block.area)
            lists_add(roots->jumps, NULL, jump);
        else if (block.area->kind != AREA_DEAD_STACK && !block_has(block, MARK_FREE))
            lists_add(roots->jumps, block.area->thread, jump);
    }
}

void roots_clear(struct roots *roots)
{
    g_hash_table_unref(roots->areas);
    g_hash_table_unref(roots->jumps);
}

static void mark_word(struct reach *reach, uint64_t word, const char *holder)
{
    reach_from_word(reach, word, (struct root){ROOT_OTHER, .text = holder});
}

static void mark_jumps(const struct roots *roots, struct reach *reach,
                       const struct thread_entry *holder)
{
    static const char context[] = "a context that setjmp has saved";
    const GPtrArray *jumps = lists_get(roots->jumps, holder);
    FOR_EACH (const struct jump, jump, jumps) {
        mark_word(reach, jump->stack_pointer, context);
        mark_word(reach, jump->frame_pointer, context);
    }
}

void roots_mark_shared(const struct roots *roots, struct reach *reach, const GArray *kernel_words,
                       const GArray *runtime_roots)
{
    reach_from_globals(reach);
    mark_jumps(roots, reach, NULL);
    FOR_EACH_ELEMENT (const struct kernel_word, word, kernel_words)
        mark_word(reach, word->value, word->holder);
    FOR_EACH_ELEMENT (const struct area, area, roots->space->areas)
        if (area->kind == AREA_TLS && waits_of(roots->waits, area->thread)->runs_handlers)
            mark_word(reach, area->range.start, "a signal handler's thread-local storage");
    /* The ledger is no root, but it has the only copy of a thread's argument until that starts. */
    FOR_EACH_ELEMENT (const struct record, record, roots->space->stacks.threads->ledger.records)
        if (!record->inherited && record->thread.state == LEDGER_STARTING)
            mark_word(reach, record->thread.argument, "a new thread's argument");
    FOR_EACH_ELEMENT (const struct runtime_root, root, runtime_roots)
        mark_word(reach, root->pointer, root->holder);
}

GArray *roots_in_registers(const struct address_space *space, const struct waits *waits,
                           const struct thread_entry *thread)
{
    GArray *words = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), CPU_REGISTERS);
    /* On a stack that the program supplied, this and the stack pointer lead to the block that holds
     * it. */
    g_array_append_val(words, thread->kernel.thread_pointer);
    if (!thread->kernel.thread_pointer && thread->tcb)
        g_array_append_val(words, thread->tcb->address);
    struct registers registers = stacks_live_registers(&space->stacks, thread);
    for (int i = 0; i < CPU_REGISTERS && !waits_of(waits, thread)->idle; i++)
        if (registers.known >> i & 1)
            g_array_append_val(words, registers.value[i]);

    size_t size = 0;
    GBytes *vectors = stacks_live_vectors(&space->stacks, thread);
    const void *bytes = vectors ? g_bytes_get_data(vectors, &size) : NULL;
    return g_array_append_vals(words, bytes, size / sizeof(uint64_t));
}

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

static void mark_computed_pointers(const struct address_space *space, struct reach *reach,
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

void roots_mark_thread(const struct roots *roots, struct reach *reach,
                       const struct thread_entry *thread)
{
    const struct root root = {ROOT_THREAD, .thread = thread};
    struct range stale = stacks_stale_result(&roots->space->stacks, thread);
    const GPtrArray *areas = lists_get(roots->areas, thread);
    FOR_EACH (const struct area, area, areas) {
        struct range rest = area->range;
        if (range_contains(rest, stale.start)) {
            reach_from_area(reach, area, (struct range){rest.start, stale.start}, root);
            rest.start = stale.end;
        }
        reach_from_area(reach, area, rest, root);
    }
    /* Last, since a path that starts in memory can be followed again without a stop. */
    g_autoptr(GArray) words = roots_in_registers(roots->space, roots->waits, thread);
    FOR_EACH_ELEMENT (const uint64_t, word, words)
        reach_from_word(reach, *word, root);
    mark_jumps(roots, reach, thread);
    /* These are rare and slow to find, so they are left to the stop that every proof needs. */
    if (!roots->space->stacks.threads->snapshot->moving && !waits_of(roots->waits, thread)->idle)
        mark_computed_pointers(roots->space, reach, root);
}
