#include "shim/ledger/self.h"

#include "shim_cpu.h"

enum {
    /* The kernel leaves at least this gap under the first thread's stack. */
    MAIN_STACK_KNOWN = 1024 * 1024,
    MAIN_STACK_USUAL = 8 * 1024 * 1024,
};

THREAD_LOCAL struct self self;

static struct extent forker_stack;

size_t self_stack_above(uintptr_t sp)
{
    uintptr_t main_high = (uintptr_t)__libc_stack_end + sizeof(void *);
    if (extent_holds(self.stack, sp))
        return self.stack.end - sp;
    return sp < main_high && main_high - sp < MAIN_STACK_KNOWN ? main_high - sp : 0;
}

void self_reset(void)
{
    forker_stack = self.stack;
    self.record = NULL;
}

struct extent stack_of(const struct record *record)
{
    const struct ledger_thread *thread = &record->thread;
    return (struct extent){thread->handle + CPU_TCB_SLACK - thread->stack_bytes, thread->handle};
}

struct extent first_stack(void)
{
    uintptr_t end = (uintptr_t)__libc_stack_end;
    return forker_stack.end ? forker_stack : (struct extent){end - MAIN_STACK_USUAL, end};
}
