/* What the shim's files share.
 *
 * The shim runs in other people's programs: in signal handlers, vfork children and sanitizers'
 * start-up. So it never calls malloc, keeps errno, and makes its system calls through kernel(). */
#pragma once

#include "abi/ledger.h"
#include "shim/sys/kernel.h"
#include "shim/sys/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* The other models may call malloc on first use. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

static inline void restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back when the enclosing block ends. */
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno = errno

void __cxa_finalize(void *module);

// clang-format off
#define WRAPPED(X) \
    X(pthread_create) X(pthread_detach) X(pthread_join) X(pthread_tryjoin_np) \
    X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(thrd_create) X(thrd_detach) X(thrd_join) \
    X(_exit) X(quick_exit) X(execve) X(execvpe) X(execveat) X(fexecve) X(posix_spawn) \
    X(posix_spawnp) X(dlclose) X(__cxa_finalize) X(close) X(fclose) X(sigaction) X(signal) \
    X(__sysv_signal) X(closefrom) X(close_range) X(prctl) X(syscall) X(unshare) X(setns) \
    X(chroot) X(daemon) X(mprotect) X(sigset) X(system) X(popen) X(alarm) X(ualarm) X(setitimer) \
    X(fork) X(kill) X(raise)
// clang-format on

/* The definitions that ours hide, some of which are deprecated. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
struct next {
#define DECLARE(name) __typeof__(name) *(name);
    WRAPPED(DECLARE)
#undef DECLARE
};
#pragma GCC diagnostic pop

/* Safe at any time: a wrapper may run before the shim's constructor. */
const struct next *next(void);

extern struct ledger scopecheck_ledger;

/* Where the shim is loaded. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));

static inline pid_t own_pid(void)
{
    /* A sandbox that forbids even this will not allow a fork either. */
    return kernel_allows(SYS_getpid) ? (pid_t)kernel(SYS_getpid) : scopecheck_ledger.pid;
}

static inline pid_t own_tid(void)
{
    return (pid_t)kernel(SYS_gettid);
}

/* False in a vfork child, which must leave its parent's memory alone. */
static inline bool memory_is_ours(void)
{
    return scopecheck_ledger.pid == own_pid();
}

/* Whether this process can be checked. If not, a wrapper only passes its call on. */
static inline bool ledger_is_ours(void)
{
    return !libc_is_foreign() && memory_is_ours();
}

/* Returns how much it copied: the kernel stops at the end of a mapping, where we would crash. */
static inline size_t copy_if_mapped(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long count = kernel(SYS_process_vm_readv, own_tid(), &local, 1L, &remote, 1L, 0L);
    return count > 0 ? (size_t)count : 0;
}

/* The kernel's ABI builds a thread's CPU clock from the complement of its id. */
enum { CLOCK_ID_SHIFT = 3, CLOCK_OF_THREAD = 6 };

static inline clockid_t clock_of(pid_t tid)
{
    return (clockid_t)(~(unsigned)tid << CLOCK_ID_SHIFT | CLOCK_OF_THREAD);
}

/* Takes no system call. 0 if the thread has ended. */
static inline pid_t tid_of(pthread_t thread)
{
    clockid_t clock;
    return pthread_getcpuclockid(thread, &clock) == 0 ? ~(clock >> CLOCK_ID_SHIFT) : 0;
}

/* In nanoseconds, or 0 if the clock cannot be read. */
static inline uint64_t cpu_time(clockid_t clock)
{
    struct timespec time = {0};
    kernel(SYS_clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Returns the mask to give back to restore_signals. */
static inline uint64_t block_signals(void)
{
    uint64_t all = UINT64_MAX, before = 0;
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
    return before;
}

static inline void restore_signals(uint64_t mask)
{
    kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}
