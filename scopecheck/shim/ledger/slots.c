#include "shim/ledger/slots.h"

#include "shim/ledger/arenas.h"

enum { MIN_SLOT = 512, SIZE_CLASSES = 8 };
_Static_assert(MIN_SLOT << (SIZE_CLASSES - 1) == LEDGER_MAX_SLOT, "the classes cover every size");

static struct slots {
    struct ledger_arena *_Atomic filling[SIZE_CLASSES];
    struct record_stack free[SIZE_CLASSES];
} slots;

/* The bits that a slot's address leaves unused count the changes to a stack. Without that, a pop
 * could miss that its record was taken and put back above a different one. */
static const uint64_t address_bits = (UINT64_C(1) << 47) - _Alignof(struct ledger_arena);

static bool replace_top(struct record_stack *stack, uint64_t *seen, const struct record *record)
{
    uint64_t changes = ((*seen | address_bits) + 1) & ~address_bits;
    return atomic_compare_exchange_weak(&stack->top, seen,
                                        changes | ((uintptr_t)record & address_bits));
}

void record_stack_push(struct record_stack *stack, struct record *record)
{
    uint64_t top = stack->top;
    do
        atomic_store_explicit(&record->next, (struct record *)(top & address_bits),
                              memory_order_relaxed);
    while (!replace_top(stack, &top, record));
}

struct record *record_stack_pop(struct record_stack *stack)
{
    for (uint64_t top = stack->top;;) {
        struct record *record = (struct record *)(top & address_bits);
        if (!record || replace_top(stack, &top, record->next))
            return record;
    }
}

static struct record *take_unused(unsigned size_class)
{
    const uint32_t size = MIN_SLOT << size_class;
    for (struct ledger_arena *arena = slots.filling[size_class];;) {
        uint32_t used = arena ? __atomic_load_n(&arena->slots_used, __ATOMIC_RELAXED) : 0;
        if (!arena || used == (LEDGER_ARENA_SIZE - sizeof *arena) / size) {
            if (!(arena = arena_new(size)))
                return NULL;
            slots.filling[size_class] = arena;
        } else if (__atomic_compare_exchange_n(&arena->slots_used, &used, used + 1, false,
                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
            return (struct record *)((char *)(arena + 1) + (size_t)used * size);
        }
    }
}

struct record *slot_take(size_t copy_size)
{
    unsigned size_class = 0;
    while ((size_t)MIN_SLOT << size_class < sizeof(struct record) + copy_size)
        size_class++;
    struct record *record = record_stack_pop(&slots.free[size_class]) ?: take_unused(size_class);
    if (record)
        *record = (struct record){.size_class = size_class};
    return record;
}

void slot_give(struct record *record)
{
    record->thread.state = LEDGER_FREE;
    record_stack_push(&slots.free[record->size_class], record);
}

void slots_reset(void)
{
    slots = (struct slots){.filling = {NULL}};
}
