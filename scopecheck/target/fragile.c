#include "target/fragile.h"

#include "target/descriptors.h"
#include "target/futex.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* The kernel's code for "restart, unless a signal handler runs first". */
enum { ERESTARTNOHAND = 514 };

static bool futex_word_changed(const struct thread *thread)
{
    uint32_t word;
    struct iovec local = {&word, sizeof word},
                 remote = {(void *)futex_address(thread), sizeof word};
    return process_vm_readv(thread->tid, &local, 1, &remote, 1, 0) != sizeof word ||
           word != futex_expected(thread);
}

static enum fragility socket_fragility(pid_t pid, const struct thread *thread, int timeout_option)
{
    int copy = descriptor_borrow(pid, descriptor_awaited(thread)), low_water = 1;
    if (copy < 0)
        return STURDY;
    struct timeval timeout = {0};
    getsockopt(copy, SOL_SOCKET, timeout_option, &timeout, &(socklen_t){sizeof timeout});
    getsockopt(copy, SOL_SOCKET, SO_RCVLOWAT, &low_water, &(socklen_t){sizeof low_water});
    close(copy);
    if (low_water > 1)
        return FRAGILE_TRANSFER;
    return timeout.tv_sec || timeout.tv_usec ? FRAGILE_TIMEOUT : STURDY;
}

enum fragility fragility_of(pid_t pid, const struct thread *thread)
{
    const uint64_t *argument = thread->arguments;
    switch (thread->syscall) {
    case SYS_futex:
        return in_futex_wait(thread) && !futex_inherits_priority(thread) &&
                       futex_word_changed(thread)
                   ? FRAGILE_FUTEX
                   : STURDY;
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
        return FRAGILE_TRANSFER;
    case SYS_recvfrom:
    case SYS_recvmsg:
        if (argument[thread->syscall == SYS_recvfrom ? 3 : 2] & MSG_WAITALL)
            return FRAGILE_TRANSFER;
        return socket_fragility(pid, thread, SO_RCVTIMEO);
    case SYS_read:
    case SYS_readv:
    case SYS_accept:
    case SYS_accept4:
        return socket_fragility(pid, thread, SO_RCVTIMEO);
    case SYS_connect:
        return socket_fragility(pid, thread, SO_SNDTIMEO);
    case SYS_io_getevents:
    case SYS_io_pgetevents:
        return argument[1] > 1 ? FRAGILE_TRANSFER : argument[4] ? FRAGILE_TIMEOUT : STURDY;
    case SYS_rt_sigtimedwait:
        return argument[2] ? FRAGILE_TIMEOUT : STURDY;
    case SYS_semtimedop:
    case SYS_epoll_pwait2:
        return argument[3] ? FRAGILE_TIMEOUT : STURDY;
    default:
        return STURDY;
    }
}

bool fragile_restart(struct user_regs_struct *registers)
{
    long call = (long)CPU_SYSCALL_NUMBER(registers);
    /* close has already let go of its descriptor. */
    if (call < 0 || call == SYS_close || (long)CPU_SYSCALL_RESULT(registers) != -EINTR)
        return false;
    CPU_SYSCALL_RESULT(registers) = -ERESTARTNOHAND;
    return true;
}

/* The timeout is an int, so the kernel ignores the upper half of its register. The deadline is kept
 * there, in milliseconds, where the next check finds it even if that is another process. */
bool fragile_keep_deadline(struct user_regs_struct *registers)
{
    long call = (long)CPU_SYSCALL_NUMBER(registers);
    int timeout = (int)CPU_SYSCALL_FOURTH(registers);
    if ((call != SYS_epoll_wait && call != SYS_epoll_pwait) || timeout <= 0 ||
        (long)CPU_SYSCALL_RESULT(registers) != -ERESTARTNOHAND)
        return false;

    uint32_t now = (uint32_t)(g_get_monotonic_time() / 1000);
    uint32_t deadline = CPU_SYSCALL_FOURTH(registers) >> 32;
    if (!deadline)
        deadline = (now + timeout + 1) | 1;
    int remaining = CLAMP((int32_t)(deadline - now), 0, timeout);
    CPU_SYSCALL_FOURTH(registers) = (uint64_t)deadline << 32 | (uint32_t)remaining;
    return true;
}
