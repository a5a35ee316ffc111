#include "shim/interrupt.h"

#include "shim/client.h"

static const uint64_t interrupt_bit = UINT64_C(1) << (SIGINT - 1);

/* What the program believes to be installed while our handler is. */
static struct sigaction disposition;

static void on_interrupt(int number, siginfo_t *information, void *context)
{
    (void)information;
    struct reply reply;
    uint64_t blocked = ((ucontext_t *)context)->uc_sigmask.__val[0];
    /* A signal for the whole group comes again from the launcher, and must not wake another thread.
     */
    next()->signal(number, SIG_IGN);
    if (ledger_is_ours())
        client_request_blocked(REQUEST_INTERRUPT, (uintptr_t)context, blocked, &reply);
    /* The signal is blocked until we return, and then does what it would have done. */
    next()->signal(number, SIG_DFL);
    kernel(SYS_tgkill, own_pid(), own_tid(), number);
}

void interrupt_watch(void)
{
    KEEP_ERRNO;
    struct sigaction current;
    /* The first process of a PID namespace does not die of a signal that it leaves alone. */
    if (!client_has_launcher() || scopecheck_ledger.pid == 1 || !kernel_allows(SYS_rt_sigaction) ||
        next()->sigaction(SIGINT, NULL, &current) != 0 || current.sa_handler != SIG_DFL)
        return;
    struct sigaction action = {.sa_sigaction = on_interrupt,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK};
    sigfillset(&action.sa_mask);
    disposition = current;
    scopecheck_ledger.own_signals |= interrupt_bit;
    next()->sigaction(SIGINT, &action, NULL);
}

static void note_replaced(int number)
{
    if (number == SIGINT && ledger_is_ours())
        scopecheck_ledger.own_signals &= ~interrupt_bit;
}

/* Programs install their own handler only if they find none, so ours stays out of sight. */
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    int result = next()->sigaction(number, action, before);
    if (result == 0 && before && before->sa_sigaction == on_interrupt)
        *before = disposition;
    if (result == 0 && action)
        note_replaced(number);
    return result;
}

static sighandler_t replace_handler(__typeof__(signal) *install, int number, sighandler_t handler)
{
    sighandler_t before = install(number, handler);
    if (before != SIG_ERR && handler != SIG_HOLD)
        note_replaced(number);
    return (uintptr_t)before == (uintptr_t)on_interrupt ? SIG_DFL : before;
}

EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    return replace_handler(next()->signal, number, handler);
}

/* What `signal` means in a program that is compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return replace_handler(next()->__sysv_signal, number, handler);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return replace_handler(next()->__sysv_signal, number, handler);
}

/* Current headers no longer declare it. */
EXPORT __typeof__(signal) bsd_signal;
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return replace_handler(next()->signal, number, handler);
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    return replace_handler(next()->sigset, number, handler);
}
