/* Without a launcher, how the first process of a tree learns that a descendant had findings.
 *
 * It holds no descriptor of ours, and a descendant may not write to its memory. But a process of
 * the same user may set its limits, and those last through exec. So the descendant's analyser puts
 * a mark in the soft limit on file locks, which Linux has ignored since 2.4.25. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#define TREE_MARK_LIMIT RLIMIT_LOCKS

/* Later children inherit the limit, so the mark says which process it is for. */
static inline uint64_t tree_mark(pid_t first)
{
    return UINT64_C(0x5c0be) << 32 | (uint32_t)first;
}

/* A descendant has left threads that could not be checked. The mark of findings outranks it. */
static inline uint64_t unchecked_mark(pid_t first)
{
    return UINT64_C(0x5c0bd) << 32 | (uint32_t)first;
}

/* The same way serves a process that starts a thread and can send its launcher no message. */
static inline uint64_t cut_off_mark(pid_t sender)
{
    return UINT64_C(0x5c0bf) << 32 | (uint32_t)sender;
}
