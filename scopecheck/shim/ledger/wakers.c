#include "shim/ledger/wakers.h"

#include "abi/wakers.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/next.h"

#include <linux/futex.h>

enum { CALL_FUTEX_REQUEUE = 456 }; /* Linux 6.7's, on every CPU */

EXPORT struct hidden_wakers scopecheck_wakers;

void wakers_watch(void)
{
    scopecheck_wakers.watched = true;
}

static void note_death_signal(unsigned long number)
{
    KEEP_ERRNO;
    if (number > 0 && number < NSIG && own_tid() != own_pid())
        __atomic_fetch_or(&scopecheck_wakers.death_signals, UINT64_C(1) << (number - 1),
                          __ATOMIC_RELAXED);
}

void wakers_note_call(long number, const long *arguments)
{
    int command = number == SYS_futex ? (int)arguments[1] & FUTEX_CMD_MASK : FUTEX_WAIT;
    if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE || number == CALL_FUTEX_REQUEUE)
        __atomic_store_n(&scopecheck_wakers.requeues, true, __ATOMIC_RELAXED);
    else if (number == SYS_prctl && (int)arguments[0] == PR_SET_PDEATHSIG)
        note_death_signal(arguments[1]);
}
