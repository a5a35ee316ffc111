/* sys/ is how the shim reaches the kernel, the C library and the loader without disturbing the
 * program. This file has its system calls. */
#pragma once

#include "shim/shim.h"

#include <linux/filter.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>

enum { KERNEL_ARGUMENTS = 6 };

/* As syscall(), but no cancellation point, intercepted by nobody, and failing with EPERM where the
 * program's seccomp filter would kill it for the call. */
#define kernel(number, ...) kernel_(number, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define kernel_(number, a, b, c, d, e, f, ...) \
    kernel_call(number,                        \
                (const long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
long kernel_call(long number, const long arguments[KERNEL_ARGUMENTS]);

/* Whether kernel_call would make that call. */
bool kernel_allows_call(long number, const long arguments[KERNEL_ARGUMENTS]);

/* For the few calls that are made through the C library. Their arguments are taken to be zero. */
bool kernel_allows(long number);

static inline pid_t own_tid(void)
{
    return (pid_t)kernel(SYS_gettid);
}

/* Returns how much it copied: the kernel stops at the end of a mapping, where we would crash. */
static inline size_t copy_if_mapped(void *to, uintptr_t from, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)from, size};
    long count = kernel(SYS_process_vm_readv, own_tid(), &local, 1L, &remote, 1L, 0L);
    return count > 0 ? (size_t)count : 0;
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

/* Around the program's installation of a filter. Room for a copy must be found while that is still
 * allowed, and the filter can be read safely only once the kernel has accepted it. */
struct kernel_filter;
struct kernel_filter *kernel_filter_prepare(void);
void kernel_filter_add(struct kernel_filter *room, const struct sock_fprog *program);
void kernel_filter_cancel(struct kernel_filter *room);

/* The program has entered seccomp's strict mode. */
void kernel_forbid_all(void);
