/* The shim's own system calls. */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>

enum { KERNEL_ARGUMENTS = 6 };

/* As syscall(), but no cancellation point, intercepted by nobody, and failing with EPERM where the
 * program's seccomp filter would kill it for the call. */
#define kernel(number, ...) kernel_(number, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define kernel_(number, a, b, c, d, e, f, ...) \
    kernel_call(number,                        \
                (const long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
long kernel_call(long number, const long arguments[KERNEL_ARGUMENTS]);

/* For the few calls that are made through the C library. Their arguments are taken to be zero. */
bool kernel_allows(long number);

/* Around the program's installation of a filter. Room for a copy must be found while that is still
 * allowed, and the filter can be read safely only once the kernel has accepted it. */
struct kernel_filter;
struct kernel_filter *kernel_filter_prepare(void);
void kernel_filter_add(struct kernel_filter *room, const struct sock_fprog *program);
void kernel_filter_cancel(struct kernel_filter *room);

/* The program has entered seccomp's strict mode. */
void kernel_forbid_all(void);
