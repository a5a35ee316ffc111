#include "shim/excused.h"

#include "shim/arenas.h"

#include <dirent.h>
#include <fcntl.h>

static void excuse(long tid)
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

/* The kernel's ABI builds a thread's CPU clock from the complement of its id. */
void excuse_unrecorded(pthread_t thread)
{
    clockid_t clock;
    if (pthread_getcpuclockid(thread, &clock) == 0)
        excuse(~(clock >> 3));
}

void excuse_all_unrecorded(void)
{
    long fd = kernel(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    _Alignas(struct dirent64) char entries[1024];
    for (long size; (size = kernel(SYS_getdents64, fd, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            long tid = strtol(((struct dirent64 *)(entries + at))->d_name, NULL, 10);
            if (tid != own_tid() && tid != own_pid())
                excuse(tid);
        }
    kernel(SYS_close, fd);
}
