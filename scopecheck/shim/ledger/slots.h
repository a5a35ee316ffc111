/* Memory for records, in a few sizes. Lock-free; see records.h. */
#pragma once

#include "shim/ledger/records.h"
#include "shim/shim.h"

/* The newest record of a list that is linked through `next`. */
struct record_stack {
    _Atomic uint64_t top;
};

void record_stack_push(struct record_stack *stack, struct record *record);

/* NULL if it is empty. */
struct record *record_stack_pop(struct record_stack *stack);

/* A blank record with room for a copy of that size, or NULL without memory. */
struct record *slot_take(size_t copy_size);
void slot_give(struct record *record);

/* In a fork child, which leaves its parent's slots as they are. */
void slots_reset(void);
