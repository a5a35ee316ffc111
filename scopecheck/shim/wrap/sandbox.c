/* Programs that confine themselves. Under Landlock, in new namespaces or under another root, one
 * may be unable to connect to the launcher or to start an analyser, so the shim makes its
 * connection beforehand. Under seccomp a call of the shim's could be the death of the program, so
 * the shim learns the filter and obeys it. */
#include "shim/client/client.h"
#include "shim/client/lineage.h"
#include "shim/client/stand_in.h"
#include "shim/ledger/ledger.h"
#include "shim/ledger/wakers.h"
#include "shim/sys/next.h"
#include "shim/sys/readable.h"
#include "shim/wrap/closes.h"
#include "shim/wrap/exec.h"
#include "shim/wrap/exit.h"
#include "shim/wrap/interrupt.h"
#include "shim/wrap/kill.h"
#include "shim/wrap/timers.h"

#include <linux/seccomp.h>
#include <stdarg.h>

static void read_arguments(long *arguments, size_t count, va_list rest)
{
    for (size_t i = 0; i < count; i++)
        arguments[i] = va_arg(rest, long);
}

/* They come first in its struct clone_args. */
static uint64_t flags_of_clone3(const void *arguments)
{
    KEEP_ERRNO;
    bool aligned = (uintptr_t)arguments % sizeof(uint64_t) == 0;
    return aligned && byte_is_readable(arguments) ? *(const uint64_t *)arguments : 0;
}

/* An abstract socket belongs to one network namespace. An analyser needs its files; and in a new
 * PID namespace it would be the first process, whose end is the namespace's. */
static bool cuts_off(long number, long first_argument)
{
    switch (number) {
    case SYS_prctl:
        return (int)first_argument == PR_SET_NO_NEW_PRIVS;
    case SYS_clone:
        return first_argument & CLONE_NEWNET && client_has_launcher();
    case SYS_clone3:
        return client_has_launcher() && flags_of_clone3((void *)first_argument) & CLONE_NEWNET;
    case SYS_unshare:
        return first_argument &
               (client_has_launcher() ? CLONE_NEWNET : CLONE_NEWNET | CLONE_NEWPID);
    case SYS_chroot:
    case SYS_pivot_root:
        return !client_has_launcher();
    default:
        return number == SYS_setns;
    }
}

static bool hides_ancestors(long number, long first_argument)
{
    const uint64_t hiding = CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNS;
    if (number == SYS_clone3)
        return !client_has_launcher() && flags_of_clone3((void *)first_argument) & hiding;
    if (number == SYS_clone || number == SYS_unshare)
        return (uint64_t)first_argument & hiding;
    return number == SYS_setuid || number == SYS_setreuid || number == SYS_setresuid ||
           cuts_off(number, first_argument);
}

static void before_call(long number, long first_argument)
{
    if (hides_ancestors(number, first_argument))
        lineage_note_sandbox();
    if (cuts_off(number, first_argument) && ledger_is_ours())
        client_open_line();
}

/* Makes a system call that may enter seccomp's strict mode or install `program`. */
static long confine(long number, const long *arguments, bool strict,
                    const struct sock_fprog *program)
{
    bool ours = memory_is_ours(); /* a vfork child's filter is not its parent's */
    struct kernel_filter *room = ours && program && !strict ? kernel_filter_prepare() : NULL;
    if (room && ledger_is_ours())
        client_open_line();
    if (ours) /* afterwards, that may be forbidden */
        interrupt_suspend();
    long result = next()->syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                  arguments[4]);
    if (result < 0 || !ours)
        kernel_filter_cancel(room);
    else if (strict)
        kernel_forbid_all();
    else if (program)
        kernel_filter_add(room, program);
    if (ours)
        interrupt_resume();
    return result;
}

EXPORT int prctl(int option, ...)
{
    long arguments[5] = {option};
    va_list rest;
    va_start(rest, option);
    read_arguments(arguments + 1, 4, rest);
    va_end(rest);

    if (option == PR_SET_SECCOMP)
        return (int)confine(SYS_prctl, arguments, (int)arguments[1] == SECCOMP_MODE_STRICT,
                            (void *)arguments[2]);
    before_call(SYS_prctl, option);
    wakers_note_call(SYS_prctl, arguments);
    int result = next()->prctl(option, arguments[1], arguments[2], arguments[3], arguments[4]);
    if (option == PR_SET_PTRACER && result == 0 && ledger_is_ours())
        client_note_tracer(arguments[1]);
    if (option == PR_SET_PDEATHSIG && result == 0 && ledger_is_ours())
        stand_in_note_parent_death_signal((int)arguments[1]);
    return result;
}

EXPORT int unshare(int flags)
{
    before_call(SYS_unshare, flags);
    return next()->unshare(flags);
}

EXPORT int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
    long optional[3];
    va_list rest;
    va_start(rest, argument);
    read_arguments(optional, 3, rest);
    va_end(rest);

    before_call(SYS_clone, flags);
    return next()->clone(function, stack, flags, argument, optional[0], optional[1], optional[2]);
}

EXPORT int setns(int fd, int kinds)
{
    before_call(SYS_setns, fd);
    return next()->setns(fd, kinds);
}

EXPORT int chroot(const char *path)
{
    before_call(SYS_chroot, 0);
    return next()->chroot(path);
}

#define WRAP_CHANGE_OF_USER(name, parameters, arguments) \
    EXPORT int name parameters                           \
    {                                                    \
        lineage_note_sandbox();                          \
        return next()->name arguments;                   \
    }
WRAP_CHANGE_OF_USER(setuid, (uid_t user), (user))
WRAP_CHANGE_OF_USER(seteuid, (uid_t user), (user))
WRAP_CHANGE_OF_USER(setreuid, (uid_t real, uid_t effective), (real, effective))
WRAP_CHANGE_OF_USER(setresuid, (uid_t real, uid_t effective, uid_t saved), (real, effective, saved))

/* The C library has no function for seccomp(2), so libseccomp and the rest come this way. */
EXPORT long syscall(long number, ...)
{
    long arguments[KERNEL_ARGUMENTS];
    va_list rest;
    va_start(rest, number);
    read_arguments(arguments, KERNEL_ARGUMENTS, rest);
    va_end(rest);

    if (number == SYS_seccomp && (unsigned)arguments[0] <= SECCOMP_SET_MODE_FILTER)
        return confine(number, arguments, (unsigned)arguments[0] == SECCOMP_SET_MODE_STRICT,
                       (void *)arguments[2]);
    if (number == SYS_execve || number == SYS_execveat)
        return exec_by_number(number, arguments);
    if (number == SYS_pidfd_send_signal)
        return kill_by_pidfd(arguments);
    if (number == SYS_exit_group)
        arguments[0] = exit_check_now((int)arguments[0]);
    if (number == SYS_setsockopt)
        timers_note_socket_option((int)arguments[1], (int)arguments[2]);
    before_call(number, arguments[0]);
    closes_note_call(number, arguments);
    wakers_note_call(number, arguments);
    long result = next()->syscall(number, arguments[0], arguments[1], arguments[2], arguments[3],
                                  arguments[4], arguments[5]);
    if (number == CPU_SYS_ALARM || number == SYS_setitimer)
        timers_note();
    if (number == SYS_setsockopt && !result)
        closes_note_socket_option((int)arguments[1], (int)arguments[2], (void *)arguments[3]);
    return result;
}
