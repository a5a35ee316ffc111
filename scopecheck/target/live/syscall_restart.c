#include "target/live/syscall_restart.h"

#include "abi/channel.h"
#include "target/futex.h"
#include "target/proc/fds.h"
#include "target/proc/procfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

static bool futex_word_changed(const struct thread *thread)
{
    uint32_t word;
    return !procfs_peek(thread->tid, futex_address(thread), &word, sizeof word) ||
           word != futex_expected(thread);
}

static enum harm socket_harm(int fd, int timeout_option)
{
    int low_water = 1;
    struct timeval timeout = {0};
    if (getsockopt(fd, SOL_SOCKET, timeout_option, &timeout, &(socklen_t){sizeof timeout}) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &low_water, &(socklen_t){sizeof low_water}) != 0 ||
        low_water > 1)
        return HARM_TRANSFER;
    return timeout.tv_sec || timeout.tv_usec ? HARM_TIMEOUT : HARM_NONE;
}

static enum harm terminal_harm(int fd)
{
    struct termios settings;
    if (tcgetattr(fd, &settings) != 0)
        return HARM_TIMEOUT;
    if (settings.c_lflag & ICANON)
        return HARM_NONE;
    if (settings.c_cc[VMIN] > 1)
        return HARM_TRANSFER;
    return settings.c_cc[VTIME] ? HARM_TIMEOUT : HARM_NONE;
}

/* O_NONBLOCK may have been set since the call began, or belong to another file with its number. */
static bool still_blocks(pid_t tid, int fd)
{
    g_autofree char *information = procfs_read(tid, "fdinfo/%d", fd);
    return information && !(strtol(procfs_field(information, "flags"), NULL, 8) & O_NONBLOCK);
}

/* The address of the shim's word about sockets, if that says that none is timed; otherwise 0. */
static uint64_t find_untimed_mark(pid_t tid, const struct modules *modules)
{
    const struct module *shim = modules ? modules_shim(modules) : NULL;
    uint64_t address = shim ? module_lookup(shim, CHANNEL_SOCKETS_SYMBOL) : 0;
    long bits;
    return address && procfs_peek(tid, address, &bits, sizeof bits) && bits == SOCKETS_WATCHED
               ? address
               : 0;
}

/* A stop fails a wait on a socket only if it has a timeout. The shim misses one that another
 * process has set, so it is told, and no later check begins that timeout again. */
static void note_if_timed_socket(pid_t tid, const struct modules *modules,
                                 const struct cpu_state *state)
{
    struct thread thread = {.tid = tid};
    thread_load(&thread, state);
    int fd = fds_awaited(&thread);
    g_autofree char *link = fd < 0 ? NULL : fds_link(tid, fd);
    uint64_t mark = link && g_str_has_prefix(link, "socket:") ? find_untimed_mark(tid, modules) : 0;
    if (mark)
        ptrace(PTRACE_POKEDATA, tid, (void *)mark, (void *)(SOCKETS_WATCHED | SOCKETS_TIMED));
}

/* Nothing else is borrowed: closing a copy of a file on NFS or FUSE would flush it. */
static enum harm fd_harm(pid_t pid, const struct modules *modules, const struct thread *thread,
                         int timeout_option)
{
    int fd = fds_awaited(thread);
    g_autofree char *link = fds_link(thread->tid, fd);
    if (!link || !still_blocks(thread->tid, fd))
        return HARM_FD;
    bool is_socket = g_str_has_prefix(link, "socket:");
    bool is_slave = g_str_has_prefix(link, "/dev/pts/") && !g_str_has_suffix(link, "ptmx");
    if (!is_socket && !is_slave && !g_str_has_prefix(link, "/dev/tty"))
        return HARM_NONE;
    int copy = is_slave ? fds_borrow_or_open(pid, fd) : fds_borrow(pid, fd);
    if (copy < 0) /* containers often forbid borrowing */
        return is_socket && timeout_option == SO_RCVTIMEO && find_untimed_mark(thread->tid, modules)
                   ? HARM_NONE
                   : HARM_TIMEOUT;
    enum harm harm = is_socket ? socket_harm(copy, timeout_option) : terminal_harm(copy);
    close(copy);
    return harm;
}

/* Only the C library's wrappers are known to clear the upper half of the timeout's register, and
 * to have callers that expect argument registers to change. */
static bool can_keep_deadline(const struct modules *modules, uint64_t pc)
{
    const struct module *module = modules ? modules_at(modules, pc) : NULL;
    return module && !module->unloaded && module_is_libc_so(module) &&
           g_strcmp0(module_export_at(module, pc), "syscall") != 0;
}

bool syscall_restart_is_late(const struct thread *thread)
{
    return (thread->syscall == CPU_SYS_EPOLL_WAIT || thread->syscall == SYS_epoll_pwait) &&
           (int)thread->arguments[3] > 0;
}

enum harm syscall_restart_harm(pid_t pid, const struct modules *modules,
                               const struct thread *thread)
{
    const uint64_t *argument = thread->arguments;
    if (thread->waits_on_closed_fd)
        return HARM_FD;
    if (syscall_restart_is_late(thread))
        return can_keep_deadline(modules, thread->registers.value[CPU_PC]) ? HARM_NONE
                                                                           : HARM_TIMEOUT;
    if (fds_of_shim(modules, thread) >= 0)
        return HARM_NONE;
    switch (thread->syscall) {
    case SYS_futex:
        return in_futex_wait(thread) && !futex_inherits_priority(thread) &&
                       futex_word_changed(thread)
                   ? HARM_FUTEX
                   : HARM_NONE;
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_recvmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_io_uring_enter:
    case SYS_close: /* lingering */
        return HARM_TRANSFER;
    case SYS_recvfrom:
    case SYS_recvmsg:
        if (argument[thread->syscall == SYS_recvfrom ? 3 : 2] & MSG_WAITALL)
            return HARM_TRANSFER;
        return fd_harm(pid, modules, thread, SO_RCVTIMEO);
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_accept:
    case SYS_accept4:
        return fd_harm(pid, modules, thread, SO_RCVTIMEO);
    case SYS_connect:
        return fd_harm(pid, modules, thread, SO_SNDTIMEO);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return argument[1] > 1 ? HARM_TRANSFER : argument[4] ? HARM_TIMEOUT : HARM_NONE;
    case SYS_rt_sigtimedwait:
        return argument[2] ? HARM_TIMEOUT : HARM_NONE;
    case SYS_semtimedop:
    case SYS_epoll_pwait2:
        return argument[3] ? HARM_TIMEOUT : HARM_NONE;
    default:
        return HARM_NONE;
    }
}

/* Until a timer tick has found a young thread in the kernel, its time counts as the user's. */
enum { DOUBTFUL_TICKS = 2 };

bool syscall_restart_lacks_ticks(const struct proc_thread_stat *stat)
{
    return !stat->kernel_ticks && stat->user_ticks <= DOUBTFUL_TICKS;
}

/* The slower end of a stream sleeps too briefly to be caught at it, if at all, but it hardly ever
 * leaves the kernel. */
enum harm syscall_restart_harm_if_running(const struct proc_thread_stat *stat, bool slept)
{
    enum { NEARLY_ALL = 9 };
    int64_t user = MAX(stat->user_ticks - DOUBTFUL_TICKS, 0), kernel = stat->kernel_ticks;
    bool computes = user > kernel * NEARLY_ALL;
    return kernel > user * NEARLY_ALL || (slept && !computes) ? HARM_TRANSFER : HARM_NONE;
}

/* The timeout is an int, so the kernel ignores the upper half of its register. The deadline is kept
 * there, in milliseconds, where the next check finds it even if that is another process. */
static uint64_t keep_deadline(uint64_t argument)
{
    int timeout = (int)argument;
    uint32_t now = (uint32_t)(g_get_monotonic_time() / 1000);
    uint32_t deadline = argument >> 32;
    if (!deadline)
        deadline = (now + timeout + 1) | 1;
    int remaining = CLAMP((int32_t)(deadline - now), 0, timeout);
    return (uint64_t)deadline << 32 | (uint32_t)remaining;
}

/* These never block, so the thread seems to be running, yet a stop ends them at the next page. They
 * use nothing up, so they can be done again. */
static bool reads_endless_bytes(pid_t tid, long call, int fd)
{
    static const char *const devices[] = {"/dev/random", "/dev/urandom", "/dev/zero", NULL};
    if (call != SYS_read && call != SYS_readv && call != SYS_pread64 && call != SYS_preadv &&
        call != SYS_preadv2)
        return call == SYS_getrandom;
    g_autofree char *link = fds_link(tid, fd);
    return link && g_strv_contains(devices, link);
}

bool syscall_restart(pid_t tid, const struct modules *modules, struct cpu_state *state)
{
    struct cpu_call call = cpu_call(state);
    if (call.result > 0 && reads_endless_bytes(tid, call.number, (int)call.arguments[0])) {
        cpu_restart_call(state, CPU_RESTART_ALWAYS);
        return true;
    }
    /* close has already let go of its descriptor. */
    if (call.number < 0 || call.number == SYS_close || call.result != -EINTR)
        return false;
    cpu_restart_call(state, CPU_RESTART_UNLESS_HANDLED);
    note_if_timed_socket(tid, modules, state);
    if ((call.number == CPU_SYS_EPOLL_WAIT || call.number == SYS_epoll_pwait) &&
        (int)call.arguments[3] > 0 &&
        can_keep_deadline(modules, cpu_registers(state).value[CPU_PC]))
        cpu_set_fourth_argument(state, keep_deadline(call.arguments[3]));
    return true;
}

void syscall_restart_yield_to_handler(pid_t tid, int signal)
{
    if (CPU_HANDLER_CANCELS_RESTART)
        return;
    g_autofree char *status = procfs_read(tid, "status");
    uint64_t own, shared, blocked, caught;
    if (!status || !procfs_signals(status, "SigPnd", &own) ||
        !procfs_signals(status, "ShdPnd", &shared) || !procfs_signals(status, "SigBlk", &blocked) ||
        !procfs_signals(status, "SigCgt", &caught))
        return;
    struct cpu_state state;
    uint64_t due = ((own | shared) & ~blocked) | (signal ? SIGNAL_BIT(signal) : 0);
    if (due & caught && cpu_fetch(&state, tid)) {
        cpu_cancel_restart(&state);
        cpu_store(&state, tid);
    }
}
