#include "base/atomics.h"

#include "base/clock.h"
#include "base/parker.h"

#include <errno.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

bool scope__have_membarrier;

/* Registering is instant while the process has one thread, and slow later. Children inherit it. */
__attribute__((constructor(101))) static void register_membarrier(void)
{
    int saved = errno;
    scope__have_membarrier =
        syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
    errno = saved;
}

void scope__full_fence(void)
{
    __sync_synchronize();
}

void scope__heavy_fence(void)
{
    scope__full_fence();
    /* A sandbox that was entered since may refuse the call. No store stays buffered this long. */
    if (scope__have_membarrier &&
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        for (int64_t until = scope__time_after(SCOPE_MS(1)); scope_now() < until;)
            scope__nap(SCOPE_MS(1));
}
