#include "shim/ledger/deliberate.h"

#include "shim/ledger/arenas.h"
#include "shim/sys/clocks.h"
#include "shim/sys/proc.h"

static void mark(long tid)
{
    uint64_t none = 0;
    if (!scopecheck_ledger.deliberate_tids)
        __atomic_compare_exchange_n(&scopecheck_ledger.deliberate_tids, &none,
                                    (uintptr_t)map_zeroes(LEDGER_TIDS / 8), false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
    uint8_t *bits = (uint8_t *)scopecheck_ledger.deliberate_tids;
    if (bits && tid > 0 && tid < LEDGER_TIDS)
        __atomic_fetch_or(&bits[tid / 8], 1 << tid % 8, __ATOMIC_RELAXED);
}

void deliberate_mark_unrecorded(pthread_t thread)
{
    mark(tid_of(thread));
}

static bool mark_unless_first(pid_t tid, void *unused)
{
    (void)unused;
    if (tid != own_pid())
        mark(tid);
    return false;
}

void deliberate_mark_all_unrecorded(void)
{
    proc_find_thread(mark_unless_first, NULL);
}
