#include "shim/ledger/slots.h"

#include "shim/ledger/arenas.h"

enum { MIN_SLOT = 512, WHOLE_ARENA = 8, SIZE_CLASSES };
_Static_assert(MIN_SLOT << (WHOLE_ARENA - 1) == LEDGER_MAX_SLOT, "the classes cover every size");
_Static_assert(MIN_SLOT % PILE_ALIGNMENT == 0 && sizeof(struct ledger_arena) % PILE_ALIGNMENT == 0,
               "slots can be piled");

static struct slots {
    struct ledger_arena *_Atomic filling[SIZE_CLASSES];
    struct pile free[SIZE_CLASSES];
} slots;

static uint32_t slot_size(unsigned size_class)
{
    return size_class == WHOLE_ARENA ? LEDGER_ARENA_SIZE - sizeof(struct ledger_arena)
                                     : (size_t)MIN_SLOT << size_class;
}

static struct record *take_unused(unsigned size_class)
{
    const uint32_t size = slot_size(size_class);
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
    while (slot_size(size_class) < sizeof(struct record) + copy_size)
        size_class++;
    struct record *record =
        PILE_POP(&slots.free[size_class], struct record) ?: take_unused(size_class);
    if (record)
        *record = (struct record){.size_class = size_class};
    return record;
}

void slot_give(struct record *record)
{
    record->thread.state = LEDGER_FREE;
    PILE_PUSH(&slots.free[record->size_class], record);
}

void slots_reset(void)
{
    slots = (struct slots){.filling = {NULL}};
}
