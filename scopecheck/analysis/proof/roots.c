#include "analysis/proof/roots.h"

#include "analysis/glibc/jumps.h"
#include "analysis/proof/computed_pointers.h"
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
        computed_pointers_mark(roots->space, reach, root);
}
