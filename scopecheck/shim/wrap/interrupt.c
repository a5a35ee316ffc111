#include "shim/wrap/interrupt.h"

#include "shim/client/client.h"
#include "shim/client/stand_in.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/next.h"
#include "shim/sys/proc.h"
#include "shim_cpu.h"

/* Those by which terminals, runners, harnesses and pipelines end a process. */
static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
enum { ENDINGS = sizeof endings / sizeof *endings };

/* What the program believes to be installed while our handler is. */
static struct sigaction dispositions[SIGTERM + 1];

/* The last handler that the program asked for through our wrappers. */
static _Atomic(sighandler_t) requested[SIGTERM + 1];

static _Atomic uint64_t watched;
/* Go's stacks and a coroutine's are too small for our handler, so it runs on the alternate one. */
static atomic_int stack_flag = SA_ONSTACK;
static _Atomic pid_t dying; /* a vfork child shares this */
static atomic_int dying_of;

uint64_t interrupt_bit(int number)
{
    for (size_t i = 0; i < ENDINGS; i++)
        if (endings[i] == number)
            return UINT64_C(1) << (number - 1);
    return 0;
}

static void note_caught(int number, bool by_us)
{
    uint64_t bit = UINT64_C(1) << (number - 1);
    if (by_us)
        __atomic_fetch_or(&scopecheck_ledger.own_signals, bit, __ATOMIC_RELAXED);
    else
        __atomic_fetch_and(&scopecheck_ledger.own_signals, ~bit, __ATOMIC_RELAXED);
}

static uint64_t caught_by_us(void)
{
    return __atomic_load_n(&scopecheck_ledger.own_signals, __ATOMIC_RELAXED) & watched;
}

static void on_interrupt(int number, siginfo_t *information, void *context);

void interrupt_park(int unused)
{
    (void)unused;
    block_signals();
    for (;;)
        kernel(SYS_ppoll, NULL, 0L, NULL, NULL, 0L);
}

void interrupt_park_crashes(void)
{
    static const int fatal[] = {SIGSEGV, SIGBUS,  SIGILL,  SIGFPE, SIGABRT,
                                SIGTRAP, SIGPIPE, SIGALRM, SIGSYS};
    if (!kernel_allows(SYS_rt_sigaction))
        return;
    struct sigaction action = {.sa_handler = interrupt_park, .sa_flags = SA_ONSTACK}, before;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++) {
        if (__sigaction(fatal[i], NULL, &before) != 0 || before.sa_handler == SIG_IGN)
            continue;
        if (before.sa_handler == SIG_DFL || before.sa_sigaction == on_interrupt)
            note_caught(fatal[i], true);
        else if (fatal[i] == SIGALRM || fatal[i] == SIGPIPE)
            continue;
        __sigaction(fatal[i], &action, NULL);
    }
}

bool interrupt_shows_dying(uint64_t own_signals)
{
    for (size_t i = 0; i < ENDINGS; i++)
        own_signals &= ~interrupt_bit(endings[i]);
    return own_signals;
}

/* Our handler is for one use, because the kernel then resets it in the same step in which a thread
 * takes the signal. So other threads can tell at once that it has come. SIGPIPE is the exception:
 * every writer gets its own, and the second would end the process before its check. */
static uint64_t caught_once(void)
{
    return caught_by_us() & ~interrupt_bit(SIGPIPE);
}

static bool was_reset_by_kernel(int number)
{
    const unsigned ours = SA_SIGINFO | SA_RESETHAND;
    struct sigaction current;
    return __sigaction(number, NULL, &current) == 0 && current.sa_handler == SIG_DFL &&
           (current.sa_flags & ours) == ours;
}

/* A signal that has yet to reach our handler, or 0. A pending one counts only if the caller blocks
 * it, and it is among `pending_mask`. */
static int signal_on_its_way(uint64_t pending_mask)
{
    uint64_t pending = 0;
    if (pending_mask & caught_once())
        kernel(SYS_rt_sigpending, &pending, sizeof pending);
    for (size_t i = 0; i < ENDINGS; i++) {
        uint64_t bit = caught_once() & interrupt_bit(endings[i]);
        if (bit && (bit & pending & pending_mask || was_reset_by_kernel(endings[i])))
            return endings[i];
    }
    return 0;
}

/* A harness that has sent its signal may hang up at once. Then that signal is what would have ended
 * the process. */
static int cause_of_broken_pipe(uint64_t blocked)
{
    stand_in_await_signals();
    return signal_on_its_way(~blocked) ?: SIGPIPE;
}

static void check_before_death(int number, void *context, uint64_t blocked)
{
    if (atomic_exchange(&dying, scopecheck_ledger.pid) == scopecheck_ledger.pid)
        interrupt_park(number);
    dying_of = number;
    /* A shell continues the stopped job that it kills. A thread that goes back to reading the
     * terminal must fail, and so be parked, instead of stopping the job again. */
    __sigaction(SIGTTIN, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    /* timeout(1) sends its signal twice, and the second must not wake another thread. A second
     * writer to a broken pipe is parked instead, or it would complain of EPIPE. */
    for (size_t i = 0; i < ENDINGS; i++)
        if (caught_once() & interrupt_bit(endings[i]))
            __sigaction(endings[i], &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    interrupt_park_crashes();
    struct reply reply;
    /* --scope also judges threads that have finished, and must look for its functions. */
    if (other_threads_exist() || client_wants_modules())
        client_request_blocked(number == SIGPIPE ? REQUEST_BROKEN_PIPE : REQUEST_INTERRUPT,
                               (uintptr_t)context, blocked, &reply);
    else
        client_notify(NOTICE_LEFT, number, NULL);
}

/* The signal is blocked, and does what it would have done once it is let in. */
static void pass_on(int number)
{
    __sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    kernel(SYS_tgkill, own_pid(), own_tid(), number);
}

/* A library that goes past our wrappers, as under RTLD_DEEPBIND, takes our handler for the
 * program's and may call it from its own. Natively it would have found none to call. */
static bool is_called_by_another_handler(int number)
{
    KEEP_ERRNO;
    struct sigaction current;
    return !interrupt_bit(number) ||
           (__sigaction(number, NULL, &current) == 0 && current.sa_sigaction != on_interrupt &&
            current.sa_handler != SIG_DFL && current.sa_handler != SIG_IGN &&
            current.sa_handler != interrupt_park && current.sa_handler != requested[number]);
}

CPU_SIGNAL_HANDLER static void on_interrupt(int number, siginfo_t *information, void *context)
{
    (void)information;
    if (is_called_by_another_handler(number))
        return;
    unsigned long *blocked = &((ucontext_t *)context)->uc_sigmask.__val[0];
    if (ledger_is_ours()) {
        number = number == SIGPIPE ? cause_of_broken_pipe(*blocked) : number;
        check_before_death(number, context, *blocked);
    }
    /* A call such as ppoll may have let it in only for a while, and would block it again. */
    *blocked &= ~interrupt_bit(number);
    pass_on(number);
}

/* Whether our handler could end the process. The first process of a PID namespace does not die of a
 * signal that it leaves alone, and a seccomp filter may forbid the handler's calls. */
static bool can_pass_signal_on(void)
{
    return scopecheck_ledger.pid != 1 && kernel_allows(SYS_rt_sigaction) &&
           kernel_allows(SYS_gettid) && kernel_allows(SYS_tgkill) &&
           kernel_allows(SYS_rt_sigreturn);
}

/* The kernel fills one word of the mask, and glibc the rest from its stack. A stale pointer kept
 * here would hide a leak from a memory checker. */
static void save_disposition(int number, const struct sigaction *action)
{
    struct sigaction *saved = &dispositions[number];
    saved->sa_handler = action->sa_handler;
    saved->sa_flags = action->sa_flags;
    saved->sa_restorer = action->sa_restorer;
    saved->sa_mask.__val[0] = action->sa_mask.__val[0];
}

static void catch_if_default(int number)
{
    KEEP_ERRNO;
    struct sigaction current;
    if (!can_pass_signal_on() || __sigaction(number, NULL, &current) != 0)
        return;
    if (current.sa_sigaction != on_interrupt) {
        note_caught(number, current.sa_handler == SIG_DFL);
        if (current.sa_handler != SIG_DFL)
            return;
        save_disposition(number, &current);
    } else if ((current.sa_flags & SA_ONSTACK) == stack_flag) {
        return;
    }
    int once = number == SIGPIPE ? 0 : (int)SA_RESETHAND;
    struct sigaction action = {.sa_sigaction = on_interrupt,
                               .sa_flags = SA_SIGINFO | SA_RESTART | once | stack_flag};
    /* sigfillset would leave out the signal that cancels a thread, and ours would go with it. */
    action.sa_mask.__val[0] = UINT64_MAX;
    __sigaction(number, &action, &current);
    /* Another thread has installed a handler meanwhile. */
    if (current.sa_handler != SIG_DFL && current.sa_sigaction != on_interrupt) {
        __sigaction(number, &current, NULL);
        note_caught(number, false);
    }
}

void interrupt_watch(void)
{
    for (size_t i = 0; i < ENDINGS; i++) {
        watched |= interrupt_bit(endings[i]);
        catch_if_default(endings[i]);
    }
}

/* A vfork child has its parent's last actions only if it was started after the signal had come. */
static void end_if_started_too_late(void)
{
    struct sigaction current;
    if (dying == scopecheck_ledger.pid && __sigaction(dying_of, NULL, &current) == 0 &&
        (current.sa_handler == SIG_IGN || current.sa_handler == interrupt_park))
        kernel(SYS_exit_group, 128 + dying_of);
}

/* Waits while another thread takes the signal. If they all block it none ever will, so a process
 * spends only so long on this in its whole life. */
static void let_another_take(uint64_t blocked)
{
    enum { NAP_NANOSECONDS = 500 * 1000, MOST_NAPS = 100 };
    static atomic_int naps;
    while (naps < MOST_NAPS && signal_on_its_way(blocked)) {
        naps++;
        kernel(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

void interrupt_yield(void)
{
    stand_in_await_signals_if_hung_up();
    if (!caught_by_us())
        return;
    KEEP_ERRNO;
    if (!ledger_is_ours()) {
        end_if_started_too_late();
        return;
    }
    /* Another thread may have been woken for the signal, and have yet to take it. Unblocking
     * it makes this thread look for it. */
    uint64_t mask = block_signals();
    restore_signals(mask);
    let_another_take(mask);
    if (dying == scopecheck_ledger.pid)
        interrupt_park(0);
}

/* A handler often cleans up, restores the default, and raises its signal again. */
static void note_replaced(int number)
{
    if (watched & interrupt_bit(number) && ledger_is_ours())
        catch_if_default(number);
}

bool interrupt_is_caught(int number)
{
    /* The kernel itself restores the default for a handler that was to run only once. */
    note_replaced(number);
    return caught_by_us() & interrupt_bit(number) && ledger_is_ours();
}

void interrupt_step_aside(int number)
{
    __sigaction(number, &dispositions[number], NULL);
    note_caught(number, false);
}

void interrupt_suspend(void)
{
    KEEP_ERRNO;
    struct sigaction current;
    for (size_t i = 0; i < ENDINGS; i++)
        if (caught_by_us() & interrupt_bit(endings[i]) &&
            __sigaction(endings[i], NULL, &current) == 0 && current.sa_sigaction == on_interrupt)
            interrupt_step_aside(endings[i]);
}

void interrupt_resume(void)
{
    for (size_t i = 0; i < ENDINGS; i++)
        note_replaced(endings[i]);
}

bool interrupt_lacks_room(void)
{
    KEEP_ERRNO;
    stack_t stack = {0};
    return !stack_flag && kernel(SYS_sigaltstack, NULL, &stack) == 0 && stack.ss_flags & SS_ONSTACK;
}

void interrupt_take(int number)
{
    check_before_death(number, NULL, block_signals());
    pass_on(number);
    restore_signals(~interrupt_bit(number));
    interrupt_park(0);
}

static void note_request(int number, sighandler_t handler)
{
    if (interrupt_bit(number))
        requested[number] = handler;
}

/* Programs install their own handler only if they find none, so ours stays out of sight. */
EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (action)
        note_request(number, action->sa_handler);
    int result = next()->sigaction(number, action, before);
    if (result == 0 && before && before->sa_sigaction == on_interrupt)
        *before = dispositions[number];
    if (result == 0 && action)
        note_replaced(number);
    return result;
}

/* On a stack that is too small for our handler, the signal would turn into a SIGSEGV. */
EXPORT int sigaltstack(const stack_t *stack, stack_t *before)
{
    /* The kernel's frame alone takes up to 12 KiB. */
    enum { ROOM_FOR_HANDLER = 24 * 1024 };
    int result = next()->sigaltstack(stack, before);
    if (result == 0 && stack && !(stack->ss_flags & SS_DISABLE) &&
        stack->ss_size < ROOM_FOR_HANDLER && atomic_exchange(&stack_flag, 0))
        interrupt_resume();
    return result;
}

static sighandler_t replace_handler(__typeof__(signal) *install, int number, sighandler_t handler)
{
    note_request(number, handler);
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

EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
    return replace_handler(next()->signal, number, handler);
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    return replace_handler(next()->sigset, number, handler);
}
