#include "shim/wrap/kill.h"

#include "base/digits.h"
#include "shim/client/stand_in.h"
#include "shim/ledger/ledger.h"
#include "shim/sys/next.h"
#include "shim/sys/proc.h"
#include "shim/wrap/interrupt.h"

#include <limits.h>
#include <string.h>

enum { NAP_NANOSECONDS = 500 * 1000, MOST_NAPS = 10000 };

/* A signal, and the call by which the program sends it. */
struct sending {
    pid_t pid; /* as kill takes it */
    int number;
    int (*send)(const struct sending *sending);
    const void *rest; /* of the call's arguments */
};

/* What the threads of a process would do with a signal. */
struct reception {
    uint64_t bit;
    bool taken;   /* one would run the handler */
    bool awaited; /* one is in sigwait, which unblocks the signal and takes it quietly */
    bool unclear; /* one may be doing either */
};

static bool lets_in(pid_t tid, uint64_t bit, char *state)
{
    uint64_t blocked = 0;
    *state = '?';
    proc_thread_signals(tid, &blocked, state);
    return !(blocked & bit) && *state != 'Z';
}

/* The number of the system call that a thread is blocked in, or -1. */
static long blocking_call(pid_t tid)
{
    char text[8];
    bool known = proc_read(tid, "syscall", text, sizeof text) && *text >= '0' && *text <= '9';
    return known ? (long)read_digits(&(const char *){text}, 10) : -1;
}

static bool consider_thread(pid_t tid, void *data)
{
    struct reception *reception = data;
    char state;
    long call = blocking_call(tid);
    if (!lets_in(tid, reception->bit, &state))
        return false;
    if (call == SYS_rt_sigtimedwait)
        reception->awaited = true;
    else if (state == 'S' && call >= 0 && call == blocking_call(tid))
        reception->taken = true;
    else
        reception->unclear = true;
    return reception->awaited;
}

static bool caller_lets_in(int number)
{
    uint64_t blocked = 0;
    kernel(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    return !(blocked & interrupt_bit(number));
}

/* The caller is kept from taking it, so that interrupt_take can decide how. */
static int send_past_caller(const struct sending *sending)
{
    uint64_t blocked = block_signals();
    int result = sending->send(sending);
    if (result != 0)
        restore_signals(blocked);
    return result;
}

static int send_to_self(const struct sending *sending)
{
    int number = sending->number;
    bool lacks_room = interrupt_lacks_room();
    struct reception reception = {interrupt_bit(number), .taken = caller_lets_in(number)};
    /* The kernel offers it to the first thread before the others. */
    if (reception.taken && own_tid() == own_pid() && !lacks_room)
        return sending->send(sending);

    int kept = errno;
    reception.unclear |= proc_find_thread(consider_thread, &reception) < 0;
    bool fatal = reception.taken && !reception.awaited;
    /* Better to lose the report than to let the caller run on. */
    if (!fatal && (reception.taken || reception.unclear))
        interrupt_step_aside(number);
    errno = kept;
    /* Sent to the process, it would wake another thread, whose wait the check could then not see.
     */
    bool is_for_us_alone = fatal && !sending->rest && sending->pid == own_pid();
    int result =
        is_for_us_alone ? 0 : (fatal && lacks_room ? send_past_caller : sending->send)(sending);
    if (fatal && result == 0)
        interrupt_take(number);
    return result;
}

/* None once the process has gone. `ledger` is the address of its own. */
static uint64_t caught_by_shim(pid_t pid, uintptr_t ledger)
{
    struct ledger theirs = {0};
    struct iovec local = {&theirs, sizeof theirs}, remote = {(void *)ledger, sizeof theirs};
    kernel(SYS_process_vm_readv, pid, &local, 1L, &remote, 1L, 0L);
    return theirs.pid == pid ? theirs.own_signals : 0;
}

/* The C library can have a signal ignored without the shim's knowledge, as `system` does. The shim
 * does the same, but only in a process that is dying. */
static bool shim_takes(pid_t pid, uintptr_t ledger, uint64_t bit)
{
    uint64_t caught = caught_by_shim(pid, ledger);
    return caught & bit && (interrupt_shows_dying(caught) || !(proc_ignored_signals(pid) & bit));
}

/* A tracer may hold the signal back, and may be the sender. */
static bool is_traced(pid_t pid)
{
    char status[256];
    return !proc_read(pid, "status", status, sizeof status) || !strstr(status, "TracerPid:\t0\n");
}

/* Returns the address of the process's ledger if its shim will take the signal, and otherwise 0. */
static uintptr_t find_doomed(pid_t pid, int number)
{
    KEEP_ERRNO;
    uintptr_t shim = proc_shim_address(pid);
    uintptr_t ledger = shim + ((uintptr_t)&scopecheck_ledger - (uintptr_t)__ehdr_start);
    if (!shim || !shim_takes(pid, ledger, interrupt_bit(number)) || is_traced(pid))
        return 0;
    struct reception reception = {.bit = interrupt_bit(number)};
    proc_visit_threads(pid, consider_thread, &reception);
    return reception.taken && !reception.awaited ? ledger : 0;
}

/* The first thread that has not exited speaks for all. */
static bool note_state(pid_t tid, void *state)
{
    return proc_thread_signals(tid, &(uint64_t){0}, state) && *(char *)state != 'Z';
}

/* A stop that was sent first can take effect later, and the sender may be the one to undo it. */
static bool is_stopped(pid_t pid)
{
    char state = '?';
    proc_visit_threads(pid, note_state, &state);
    return state == 'T';
}

/* The program can install a handler without the shim's knowledge, as through ctypes. That shows
 * once the signal is taken, since the shim's own is for one use, except with SIGPIPE. */
static bool was_handled_by_program(pid_t pid, int number)
{
    static const char pending_key[] = "\nShdPnd:\t", caught_key[] = "\nSigCgt:\t";
    char status[1536];
    if (number == SIGPIPE || !proc_read(pid, "status", status, sizeof status))
        return false;
    const char *pending = strstr(status, pending_key), *caught = strstr(status, caught_key);
    if (!pending || !caught || !strchr(caught + 1, '\n'))
        return false;
    pending += strlen(pending_key);
    caught += strlen(caught_key);
    return read_digits(&caught, 16) & ~read_digits(&pending, 16) & interrupt_bit(number);
}

static void await_end(pid_t pid, uintptr_t ledger, int number)
{
    KEEP_ERRNO;
    uint64_t bit = interrupt_bit(number);
    for (int naps = 0; naps < MOST_NAPS && caught_by_shim(pid, ledger) & bit; naps++) {
        if (is_stopped(pid) || was_handled_by_program(pid, number))
            return;
        kernel(SYS_nanosleep, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

static int send_and_await(const struct sending *sending)
{
    pid_t pid = sending->pid;
    int number = sending->number;
    if (!interrupt_bit(number) || libc_is_foreign())
        return sending->send(sending);
    if (pid == own_pid() || pid == 0 || pid == -kernel(SYS_getpgid, 0))
        return (interrupt_is_caught(number) ? send_to_self : sending->send)(sending);

    pid_t target = pid < -1 ? (pid_t)(0U - (unsigned)pid) : pid; /* of a group, its leader */
    uintptr_t ledger = target > 0 ? find_doomed(target, number) : 0;
    int result = sending->send(sending);
    if (ledger && result == 0)
        await_end(target, ledger, number);
    return result;
}

/* A launcher that is process 1 passes signals on, but keeps its user when the program changes to
 * another. Process 1 cannot be killed or stopped from within its namespace. */
static int send_by_id(struct sending sending)
{
    int result = send_and_await(&sending);
    if (result == 0 || sending.pid != 1 || libc_is_foreign() || errno != EPERM)
        return result;
    sending.pid = stand_in_first_process();
    if (sending.number == SIGKILL || sending.number == SIGSTOP)
        sending.number = 0;
    return sending.pid > 0 ? send_and_await(&sending) : result;
}

static int send_plain(const struct sending *sending)
{
    return next()->kill(sending->pid, sending->number);
}

EXPORT int kill(pid_t pid, int number)
{
    if (pid < -1 && pid != INT_MIN && !libc_is_foreign())
        pid = -stand_in_real_group(-pid);
    return send_by_id((struct sending){pid, number, send_plain, NULL});
}

static int send_queued(const struct sending *sending)
{
    return next()->sigqueue(sending->pid, sending->number, *(const union sigval *)sending->rest);
}

EXPORT int sigqueue(pid_t pid, int number, const union sigval value)
{
    struct sending sending = {pid, number, send_queued, &value};
    return pid > 0 ? send_by_id(sending) : send_queued(&sending);
}

static int send_by_pidfd(const struct sending *sending)
{
    const long *arguments = sending->rest;
    return (int)next()->syscall(SYS_pidfd_send_signal, arguments[0], arguments[1], arguments[2],
                                arguments[3]);
}

long kill_by_pidfd(const long *arguments)
{
    int number = (int)arguments[1];
    pid_t pid = interrupt_bit(number) ? proc_pid_behind((int)arguments[0]) : 0;
    struct sending sending = {pid, number, send_by_pidfd, arguments};
    return (pid > 0 ? send_and_await : send_by_pidfd)(&sending);
}

EXPORT int pidfd_send_signal(int pidfd, int number, siginfo_t *information, unsigned flags);
EXPORT int pidfd_send_signal(int pidfd, int number, siginfo_t *information, unsigned flags)
{
    return (int)kill_by_pidfd((const long[]){pidfd, number, (long)information, flags});
}

EXPORT int killpg(pid_t group, int number)
{
    if (group >= 0)
        return kill(-group, number);
    errno = EINVAL;
    return -1;
}

EXPORT int raise(int number)
{
    if (interrupt_is_caught(number) && interrupt_lacks_room() && caller_lets_in(number))
        interrupt_take(number);
    return next()->raise(number);
}
